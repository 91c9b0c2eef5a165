package report

import (
	"cmp"
	"fmt"
	"strings"

	"vaglio/internal/model/finding"
)

var gosecFormat = format{name: "gosec", marks: []string{"/Issues /Stats", "/Issues/*/rule_id", "/GosecVersion"}, read: readGosec}

// gosecCredentials is the rule for hard-coded credentials.
const gosecCredentials = "G101"

type gosecIssue struct {
	RuleID       string        `json:"rule_id"`
	Severity     string        `json:"severity"`
	Details      string        `json:"details"`
	File         string        `json:"file"`
	Code         string        `json:"code"`
	Lines        word          `json:"line"`
	Column       ordinal       `json:"column"`
	NoSec        bool          `json:"nosec"`
	Suppressions few[struct{}] `json:"suppressions"`
	CWE          struct {
		ID  word `json:"id,case:ignore"`
		URL word `json:"url,case:ignore"`
	} `json:"cwe"`
}

type gosecError struct {
	Error string `json:"error"`
}

func readGosec(d *document) error {
	coverage, listed, issues := finding.Coverage{Scanner: "gosec"}, false, 0
	var stats struct {
		Files *int `json:"files"`
		Found int  `json:"found"`
	}
	err := d.object(func(key string) error {
		switch key {
		case "GosecVersion":
			return d.decode((*word)(&coverage.Version))
		case "Stats":
			return d.decode(&stats)
		case "Issues":
			listed = true
			return entries(d, func(e *gosecIssue) error {
				issues++
				return e.send(d)
			})
		case "Golang errors":
			if d.peek() == 'n' {
				return nil
			}
			return d.object(func(file string) error {
				return entries(d, func(e *gosecError) error {
					coverage.Problems = addNotes(coverage.Problems, joinTexts(": ", d.roots.relative(file), firstText(e.Error, "not loaded")))
					return nil
				})
			})
		}
		return nil
	})
	coverage.Remedy = "Make sure that the packages build where gosec runs, with their modules downloaded, and run it again."
	switch {
	case err == nil && !listed:
		return d.missing("Issues")
	case issues == 0 && stats.Found > 0:
		coverage.Problems = addNotes(coverage.Problems, fmt.Sprintf("The report counts %d issues and lists none.", stats.Found))
	case issues == 0 && stats.Files != nil && *stats.Files == 0:
		d.noteNoFiles(&coverage)
	}
	if stats.Files != nil {
		coverage.Files = max(0, *stats.Files)
	}
	d.cover(coverage)
	return err
}

func (e *gosecIssue) send(d *document) error {
	from, to, _ := strings.Cut(string(e.Lines), "-")
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: "gosec", Rule: e.RuleID, Category: finding.Code, Severity: severityOrHigh(e.Severity),
		Path: d.roots.relative(e.File), Line: parseOrdinal(from), Column: int32(e.Column), EndLine: parseOrdinal(to),
		Message: e.Details, SuppressedInSource: e.NoSec || len(e.Suppressions) > 0,
		Metadata: finding.Metadata{CWE: cwes(e.CWE.ID), HelpURL: string(e.CWE.URL)},
	}}
	if isBlank(draft.Rule) {
		return d.missing("rule_id")
	}
	setNumberedSnippet(draft, e.Code, ":")
	if e.RuleID == gosecCredentials {
		identifySecretInCode(draft, cmp.Or(draft.Content, draft.Snippet), "")
	}
	title, _, _ := strings.Cut(e.Details, ": ") // What follows is about this issue alone.
	return d.emitWithRule(draft, title)
}
