package synthetic_test

import (
	"bytes"
	"io"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
	"vaglio/internal/testkit/synthetic"
)

func write(t *testing.T, format string, count int, seed uint64, shape synthetic.Shape) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := synthetic.Write(&out, format, count, seed, shape); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestEveryReportHasCountDistinctFindings(t *testing.T) {
	const count = 1200
	check := func(format string, shape synthetic.Shape) {
		t.Run(format+"/"+string(shape), func(t *testing.T) {
			text := write(t, format, count, 1, shape)
			if !bytes.Equal(text, write(t, format, count, 1, shape)) || bytes.Equal(text, write(t, format, count, 2, shape)) {
				t.Error("the bytes must depend on the seed alone")
			}
			var list finding.List
			outcome, err := report.Read(t.Context(), bytes.NewReader(text), report.Options{TempDir: t.TempDir()}, &list)
			if err != nil || !finding.Complete(outcome.Coverage) || outcome.Coverage[0].Format != format {
				t.Fatalf("read as %+v, %v", outcome.Coverage, err)
			}
			seen, fingerprinter := map[finding.Fingerprint]bool{}, finding.NewFingerprinter([]byte("key"), "run")
			for i := range list.Drafts {
				seen[fingerprinter.Of(&list.Drafts[i])] = true
			}
			if got := len(seen) + bytes.Count(outcome.SBOM, []byte(`"purl"`)); got != count || len(seen) != len(list.Drafts) {
				t.Errorf("%d distinct entries among %d findings, want %d", got, len(list.Drafts), count)
			}
		})
	}
	for _, format := range report.Formats() {
		check(format, synthetic.Plain)
	}
	for _, shape := range synthetic.Shapes[1:] {
		check("sarif", shape)
	}
}

func TestPlainHasAQuarterOfEachSeverity(t *testing.T) {
	var list finding.List
	if _, err := report.Read(t.Context(), bytes.NewReader(write(t, "sarif", 400, 1, synthetic.Plain)), report.Options{}, &list); err != nil {
		t.Fatal(err)
	}
	counts := map[finding.Severity]int{}
	for _, draft := range list.Drafts {
		counts[draft.Severity]++
	}
	for _, severity := range finding.Severities[:4] {
		if counts[severity] != 100 {
			t.Errorf("%d findings are %s, want 100", counts[severity], severity)
		}
	}
}

func TestUnknownFormatOrShapeIsRefused(t *testing.T) {
	for format, shape := range map[string]synthetic.Shape{"other": synthetic.Plain, "sarif": "round", "trivy": synthetic.ManyRules} {
		if synthetic.Write(io.Discard, format, 1, 1, shape) == nil {
			t.Errorf("wrote %s as %s", format, shape)
		}
	}
}
