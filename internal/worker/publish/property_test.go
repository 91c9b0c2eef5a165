package publish_test

import (
	"bytes"
	"errors"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/planted"
	"vaglio/internal/worker/publish"
)

func init() { _ = flag.Set("rapid.seed", "1") } // A seed on the command line is parsed later and wins.

// awkwardFinding draws from few values, so that twins are common, and names that redaction or cutting makes equal or reorders.
func awkwardFinding(t *rapid.T) apptest.Finding {
	other := planted.Secrets(2)[2].Value
	long := strings.Repeat("é/", finding.MaxPath/3+1)
	name := rapid.SampledFrom([]string{"a", "B", "a\x00b", "a\uFFFDb", "h", "é", leaked, other, long + "1", long + "2"})
	text := rapid.OneOf(rapid.SampledFrom([]string{"", "run(x)", "  run(x)\r\n", "key = " + leaked, strings.Repeat("ü ", 1500)}), rapid.String())
	return apptest.Finding{
		Tool: name.Draw(t, "tool"), Rule: name.Draw(t, "rule"), Path: name.Draw(t, "path"), Line: rapid.IntRange(0, 3).Draw(t, "line"),
		Level:   rapid.SampledFrom([]string{"error", "warning", "note", "none"}).Draw(t, "level"),
		Message: text.Draw(t, "message"), Snippet: text.Draw(t, "snippet"), Suppressed: rapid.Bool().Draw(t, "suppressed"),
	}
}

func TestSealedStreamPassesTheChecksWhateverTheOrderOfArrival(t *testing.T) {
	t.Parallel()
	scanner, ctx := apptest.StartScanner(t, nil, nil).Client, t.Context()
	request := protocol.Request{FingerprintKey: []byte("key"), Limits: protocol.DefaultLimits()}
	request.Limits.FindingBytes, request.Limits.PageBytes = finding.MinSize, 2*finding.MinSize
	seal := func(t *rapid.T, findings []apptest.Finding) protocol.Manifest {
		var input bytes.Buffer
		files := protocol.NewInputWriter(&input)
		file, _ := files.File("") // A buffer does not fail.
		_, _ = file.Write(apptest.SARIF(findings...))
		status, err := scanner.Start(ctx, "run", request)
		defer scanner.Discard(ctx, status.Identity) //nolint:errcheck // The next run would show it.
		err = errors.Join(err, files.Close(), scanner.SendInput(ctx, status.Identity, &input))
		for err == nil && status.State != protocol.Sealed && status.Error == nil {
			status, err = scanner.Status(ctx, "run", status.Version)
		}
		sealed, refusal := publish.CheckResult(ctx, scanner, status.Identity, request.Limits)
		if err != nil || refusal != nil {
			t.Fatalf("the run gave %v, %v and the checks %v", err, status.Error, refusal)
		}
		return sealed
	}
	rapid.Check(t, func(t *rapid.T) {
		findings := rapid.SliceOfN(rapid.Custom(awkwardFinding), 0, 12).Draw(t, "findings")
		for n, twin := range findings[:len(findings)/2] {
			twin.Line, twin.Message = n%2+1, twin.Message+" again"
			findings = append(findings, twin)
		}
		a, b := seal(t, findings), seal(t, rapid.Permutation(findings).Draw(t, "shuffled"))
		if a.StreamDigest != b.StreamDigest || a.Findings < len(findings)/3 {
			t.Fatalf("sealed %+v, and then %+v", a, b)
		}
	})
}
