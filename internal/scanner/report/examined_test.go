package report_test

import (
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
)

func wantOutcome(t *testing.T, name, text string, options report.Options, want finding.Outcome, remedy string) {
	t.Helper()
	r, err := try(t, text, options)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	if got := r.Coverage[0]; got.Outcome != want || !strings.Contains(got.Remedy, remedy) {
		t.Errorf("%s with %+v gave %+v, want %s with a remedy of %q", name, options, got, want, remedy)
	}
}

func TestAReportOfNoFilesIsPartialUnlessAllowed(t *testing.T) {
	for name, text := range map[string]string{
		"bandit":            `{"errors":[],"generated_at":"2026","metrics":{"_totals":{"loc":0}},"results":[]}`,
		"bandit, rewritten": `{"errors":[],"generated_at":"2026","metrics":{"_totals":{"loc":"0"}},"results":[]}`,
		"bandit, as floats": `{"errors":[],"generated_at":"2026","metrics":{"_totals":{"loc":0.0}},"results":[]}`,
		"bandit SARIF":      sarif("Bandit", "", "", `"properties":{"metrics":{"_totals":{"loc":0}}}`),
		"semgrep":           `{"results":[],"errors":[],"paths":{"scanned":[]}}`,
		"gosec":             `{"Issues":[],"Stats":{"files":0,"found":0}}`,
	} {
		wantOutcome(t, name, text, report.Options{}, finding.Partial, "allow_empty")
		wantOutcome(t, name, text, report.Options{AllowEmpty: true}, finding.Covered, "")
	}
	for name, text := range map[string]string{
		"bandit of an empty file": `{"errors":[],"generated_at":"2026","metrics":{"./a.py":{"loc":0},"_totals":{"loc":0}},"results":[]}`,
		"bandit with only totals": `{"errors":[],"generated_at":"2026","metrics":{"_totals":{"loc":120}},"results":[]}`,
		"bandit SARIF":            sarif("Bandit", "", "", `"properties":{"metrics":{"_totals":{"loc":3},"./a.py":{"loc":3}}}`),
		"another tool's metrics":  sarif("lint", "", "", `"properties":{"metrics":{"_totals":"none"}}`),
		"semgrep without paths":   `{"results":[],"errors":[]}`,
	} {
		wantOutcome(t, name, text, report.Options{}, finding.Covered, "")
	}
}

func TestSemgrepGivingUpMakesItsReportPartial(t *testing.T) {
	withWarning := func(kind string) string {
		return `{"results":[],"paths":{"scanned":["a.js"]},"errors":[{"level":"warn","type":` + kind + `,"path":"a.js","message":"m"}]}`
	}
	for _, kind := range []string{`"Timeout"`, `"Out of memory"`, `"OutOfMemory"`, `"OOM during interfile analysis"`, `"Stack overflow"`, `"Too many matches"`} {
		wantOutcome(t, kind, withWarning(kind), report.Options{AllowEmpty: true}, finding.Partial, "--timeout")
	}
	for _, kind := range []string{`"Syntax error"`, `["PartialParsing",[]]`} {
		wantOutcome(t, kind, withWarning(kind), report.Options{}, finding.Covered, "")
	}
}

func TestAReportNamesTheLanguagesThatItAnalysed(t *testing.T) {
	for text, want := range map[string][]string{
		`{"results":[],"errors":[],"paths":{"scanned":["b.ts","a.js","c.js","README.md"]}}`: {"JavaScript", "TypeScript"},
		sarif("Bandit", "", ""): {"Python"},
		sarif("lint", "", ""):   nil,
	} {
		if got := read(t, text).Coverage[0].Languages; !slices.Equal(got, want) {
			t.Errorf("%s analysed %v, want %v", text, got, want)
		}
	}
}

func TestSemgrepGivingUpMakesItsSARIFPartial(t *testing.T) {
	withWarning := func(kind string) string {
		return sarif("Semgrep OSS", "", "", `"invocations":[{"executionSuccessful":true,"toolExecutionNotifications":[`+
			`{"descriptor":{"id":"`+kind+`"},"level":"warning","message":{"text":"When running a rule on a.js"}}]}]`)
	}
	wantOutcome(t, "a timeout", withWarning("Timeout"), report.Options{}, finding.Covered, "")
	wantOutcome(t, "a syntax error", withWarning("Syntax error"), report.Options{}, finding.Covered, "")
}
