package report_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
	"vaglio/internal/testkit/synthetic"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	for _, format := range report.Formats() {
		text := fixture(t, format)
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
		for i, saved := range []string{gzipped(text), "\ufeff" + text, little, big, gzipped(little), "\n \n" + text + "\n\n"} {
			if got := read(t, saved).summary(); got != read(t, text).summary() {
				t.Errorf("%s in form %d gives\n%s", format, i, got)
			}
		}
	}
}

func TestRawBytesInsideStringsLoseNothing(t *testing.T) {
	// The padding moves the odd bytes across every boundary of the eight-byte scan.
	for padding := range 17 {
		start := strings.Repeat("x", padding)
		text := sarif("t", "", "{\"ruleId\":\"a\",\n\"message\":{\"text\":\""+start+"\\\"\x00\t\n\x1b\xff\\ud800\\\\\"}},\n\t{\"ruleId\":\"b\"}")
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var list finding.List
			_, err := report.Read(t.Context(), r, report.Options{}, &list)
			if err != nil || len(list.Drafts) != 2 || list.Drafts[0].Message != start+"\"\x00\t\n\x1b\ufffd\ufffd\\" {
				t.Fatalf("got %+v, %v", list.Drafts, err)
			}
		}
	}
	r := read(t, "{\"bomFormat\":\"CycloneDX\",\"specVersion\":\"1.2\",\"a\":\"\x00\xff\"}")
	if !bytes.HasSuffix(r.SBOM, []byte("\"\\u0000\ufffd\"}")) {
		t.Errorf("the SBOM is %q", r.SBOM)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	whole := gzipped(fixture(t, "sarif"))
	for _, c := range []struct {
		text, format string
		code         fault.Code
		detail       string
	}{
		{"INFO seen: []\n{}", "", fault.ReportUnknown, "log lines"},
		{"[INFO] start\n[]", "gitleaks", fault.ReportUnknown, "log lines"},
		{"<!DOCTYPE html><p>502", "sarif", fault.ReportUnknown, "HTML page"},
		{`{"spdxVersion":"SPDX-3.0"}`, "", fault.ReportUnknown, "SPDX 3"},
		{`{"results":[]}`, "", fault.ReportUnknown, "name its format"},
		{"[]", "", fault.ReportUnknown, "Name the format"},
		{"null", "", fault.ReportUnknown, "Name the format"},
		{"[]", "sarif", fault.ReportInvalid, "must be an object"},
		{"{}", "trivy", fault.ReportInvalid, "SchemaVersion"},
		{"[] []", "gitleaks", fault.ReportInvalid, "more follows"},
		{"", "", fault.ReportEmpty, "allow_empty"},
		{"\n", "trufflehog", fault.ReportEmpty, "allow_empty"},
		{"{}", "xml", fault.InvalidRequest, "cyclonedx"},
		{fixture(t, "bandit"), "semgrep", fault.ReportInvalid, "content is bandit"},
		{`{"version":"1.0.0","runs":[]}`, "", fault.ReportInvalid, "only 2.1.0"},
		{`{"bomFormat":"CycloneDX","specVersion":"1.1"}`, "", fault.ReportInvalid, "1.2 to 1.7"},
		{`{"runs":[{"results":[]}]}`, "", fault.ReportInvalid, `no "tool"`},
		{"{\"runs\":[\n{\"results\":[\n{\"ruleId\":5}\n],\n\"tool\":{\"driver\":{\"name\":\"t\"}}}]}", "", fault.ReportInvalid, `line 3 (byte 34): "ruleId"`},
		{"{\"runs\":[\n\n}\n\n", "", fault.ReportInvalid, "line 3 (byte 11)"},
		{whole[:len(whole)-4], "", fault.ReportInvalid, "gzip"},
		{`{"a":` + strings.Repeat("[", 1e5), "", fault.ReportInvalid, "nested"},
		{sarif("t", "", `{"a":`+strings.Repeat("[", 1e5)), "", fault.ReportInvalid, "depth"},
	} {
		_, err := try(t, c.text, report.Options{Format: c.format})
		wantFault(t, err, c.code, c.detail)
	}
}

func TestShapelessReportsAreCleanOnlyWhenNamed(t *testing.T) {
	for _, c := range [][2]string{{"gitleaks", "[]"}, {"gitleaks", "null\n"}, {"trivy", "null"}, {"bearer", "{}"}, {"trufflehog", ""}, {"osv-scanner", `{"results":[]}`}} {
		r, err := try(t, c[1], report.Options{Format: c[0], AllowEmpty: c[1] == ""})
		if err != nil || !finding.Complete(r.Coverage) || r.Coverage[0].Scanner != c[0] {
			t.Errorf("%v gives %+v, %v", c, r.Coverage, err)
		}
	}
	for _, format := range []string{"", "sarif", "cyclonedx"} {
		_, err := try(t, "", report.Options{Format: format, AllowEmpty: true})
		wantFault(t, err, fault.ReportEmpty, "empty")
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestLimits(t *testing.T) {
	text := fixture(t, "cyclonedx")
	size := int64(len(text))
	if _, err := try(t, gzipped(text), report.Options{MaxBytes: size, MaxSBOMBytes: size}); err != nil {
		t.Errorf("a report at its limits is refused: %v", err)
	}
	_, err := try(t, gzipped(text), report.Options{MaxBytes: size - 1})
	wantFault(t, err, fault.UploadTooLarge, "--max-upload")
	_, err = try(t, text, report.Options{MaxSBOMBytes: size - 1})
	wantFault(t, err, fault.SBOMTooLarge, "--max-sbom")
	_, err = report.Read(t.Context(), io.MultiReader(strings.NewReader(`{"runs":[{"a":"`), endless('x')), report.Options{}, &finding.List{})
	wantFault(t, err, fault.UploadTooLarge, "16 MiB")
	_, err = try(t, `{"runs":[{"tool":{"extensions":[`+strings.Repeat("{},", 100_000), report.Options{})
	wantFault(t, err, fault.UploadTooLarge, "128 MiB")
}

type sinkFunc func(*finding.Draft) error

func (f sinkFunc) Finding(draft *finding.Draft) error { return f(draft) }
func (sinkFunc) Rule(finding.Rule) error              { return nil }

func TestErrorsOfOthersPassThrough(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, format := range report.Formats() {
		text, own := fixture(t, format), errors.New("own")
		check := func(ctx context.Context, r io.Reader, sink finding.Sink, want error) {
			if _, err := report.Read(ctx, r, report.Options{}, sink); err != want { //nolint:errorlint // It must not be wrapped.
				t.Errorf("%s gives %v, want %v", format, err, want)
			}
		}
		withFinding := strings.Replace(text, `"referenceType": "purl"`, `"referenceType": "advisory"`, 1) // The SPDX sample has none.
		check(t.Context(), strings.NewReader(withFinding), sinkFunc(func(*finding.Draft) error { return own }), own)
		check(cancelled, strings.NewReader(text), &finding.List{}, context.Canceled)
		for _, part := range []string{"", text[:40], text, gzipped(text)[:40], gzipped(text)} {
			check(t.Context(), io.MultiReader(strings.NewReader(part), iotest.ErrReader(io.ErrUnexpectedEOF)), &finding.List{}, io.ErrUnexpectedEOF)
		}
	}
}

func TestResultsBeforeToolWaitOnDiskAndLeaveNoFile(t *testing.T) {
	const count = 40_000
	var whole bytes.Buffer
	if err := synthetic.Write(&whole, "sarif", count, 1, synthetic.Plain); err != nil {
		t.Fatal(err)
	}
	_, results, _ := bytes.Cut(whole.Bytes(), []byte(`"results": `))
	text := io.MultiReader(strings.NewReader(`{"runs":[{"results":`), bytes.NewReader(bytes.TrimSuffix(results, []byte("}]}\n"))),
		strings.NewReader(`,"tool":{"driver":{"name":"t"}}}]}`))
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	dir, before, seen := t.TempDir(), heap(), 0
	_, err := report.Read(t.Context(), text, report.Options{TempDir: dir}, sinkFunc(func(*finding.Draft) error {
		if seen++; seen%(count/4) != 1 {
			return nil
		}
		if files, _ := os.ReadDir(dir); len(files) > 0 || heap()-before > len(results)/4 {
			t.Errorf("%d files are linked and %d bytes held", len(files), heap()-before)
		}
		return nil
	}))
	if runtime.KeepAlive(&whole); err != nil || seen != count {
		t.Errorf("read %d findings, %v", seen, err)
	}
}
