package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
)

type result struct {
	report.Outcome
	finding.List
}

func fixture(t testing.TB, format string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", format+".json"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func try(t testing.TB, text string, options report.Options) (r result, err error) {
	r.Outcome, err = report.Read(t.Context(), strings.NewReader(text), options, &r.List)
	return r, err
}

func read(t testing.TB, text string) result {
	t.Helper()
	r, err := try(t, text, report.Options{Root: "/ci/shop"})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func wantFault(t *testing.T, err error, code fault.Code, detail string) {
	t.Helper()
	if !fault.Is(err, code) || !strings.Contains(err.Error(), detail) {
		t.Errorf("got %v, want %s with %q", err, code, detail)
	}
}

// describe gives the parts of a draft that are set, in one line.
func describe(d finding.Draft) string {
	line := fmt.Sprintf("%s %s %s %s %s:%d:%d-%d %q", d.Scanner, d.Rule, d.Category, d.Severity, d.Path, d.Line, d.Column, d.EndLine, d.Message)
	m := d.Metadata
	for _, part := range [][2]any{
		{"snippet", d.Snippet}, {"from", d.SnippetLine}, {"content", d.Content}, {"secrets", d.Secrets}, {"unrecognisable", d.Unrecognisable},
		{"suppressed", d.SuppressedInSource}, {"cwe", m.CWE}, {"ids", m.Advisories}, {"fixed", m.FixedVersion}, {"match", m.Match},
		{"score", m.Score}, {"unrated", m.Unrated}, {"commit", m.Commit}, {"flow", m.Flow}, {"related", m.Related},
	} {
		if value := fmt.Sprint(part[1]); !slices.Contains([]string{"", "0", "[]", "false"}, value) {
			line += fmt.Sprintf(" %s=%q", part[0], value)
		}
	}
	return line
}

// summary is everything that was read, whatever its order.
func (r result) summary() string {
	lines := []string{fmt.Sprint(r.Coverage)}
	for _, draft := range r.Drafts {
		lines = append(lines, describe(draft))
	}
	for _, rule := range r.Rules {
		lines = append(lines, fmt.Sprint(rule))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// sarif wraps results, and any other keys of the run, in a report.
func sarif(tool, rules, results string, keys ...string) string {
	return fmt.Sprintf(`{"version":"2.1.0","runs":[{"tool":{"driver":{"name":%q,"rules":[%s]}},%s}]}`,
		tool, rules, strings.Join(append([]string{`"results":[` + results + `]`}, keys...), ","))
}
