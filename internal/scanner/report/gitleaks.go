package report

import (
	"cmp"
	"strings"

	"vaglio/internal/model/finding"
)

var gitleaksFormat = format{
	name:   "gitleaks",
	marks:  []string{"/*/RuleID /*/Secret", "/*/RuleID /*/Match", "/*/Description /*/Secret", "/*/offender"},
	blanks: []string{"null", "[]"},
	read:   readGitleaks,
}

type gitleaksLeak struct {
	RuleID, Description, Match, Secret, File, Commit string
	StartLine, EndLine, StartColumn                  ordinal
	// Version 7 and earlier wrote these.
	OldRule     string  `json:"rule"`
	OldMatch    string  `json:"line"`
	OldSecret   string  `json:"offender"`
	OldFile     string  `json:"file"`
	OldCommit   string  `json:"commit"`
	OldPosition ordinal `json:"lineNumber"`
}

func readGitleaks(d *document) error {
	d.cover(finding.Coverage{Scanner: "gitleaks"})
	return entries(d, func(e *gitleaksLeak) error { return e.send(d) })
}

func (e *gitleaksLeak) send(d *document) error {
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: "gitleaks", Rule: firstText(e.RuleID, e.OldRule, e.Description), Severity: finding.High,
		Path: d.roots.relative(cmp.Or(e.File, e.OldFile)), Message: e.Description,
		Line: int32(cmp.Or(e.StartLine, e.OldPosition)), Column: int32(e.StartColumn), EndLine: int32(e.EndLine),
		Metadata: finding.Metadata{Commit: realCommit(cmp.Or(e.Commit, e.OldCommit))},
	}}
	if draft.Rule == "" {
		return d.missing("RuleID")
	}
	secret, match := cmp.Or(e.Secret, e.OldSecret), cmp.Or(e.Match, e.OldMatch)
	switch {
	case secret == "" && strings.HasPrefix(match, "file detected: "), strings.HasPrefix(secret, "Filename/path offender: "):
		draft.Category, draft.Content = finding.Secret, "file" // The rule matched the file's name.
	case secret == "":
		identifySecret(draft, match)
	default:
		identifySecret(draft, secret)
		if strings.Contains(match, secret) { // Otherwise redaction could not find it there.
			draft.Snippet = match
		}
	}
	return d.emitWithRule(draft, e.Description)
}
