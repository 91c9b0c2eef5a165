package report

import (
	"cmp"
	"slices"

	"vaglio/internal/model/finding"
)

var banditFormat = format{
	name:  "bandit",
	marks: []string{"/results/*/test_id", "/results/*/issue_text", "/generated_at /metrics/_totals", "/generated_at /errors /results"},
	read:  readBandit,
}

type banditResult struct {
	TestID   string       `json:"test_id"`
	TestName string       `json:"test_name"`
	Text     string       `json:"issue_text"`
	Severity string       `json:"issue_severity"`
	File     string       `json:"filename"`
	Line     ordinal      `json:"line_number"`
	Lines    few[ordinal] `json:"line_range"`
	Offset   index        `json:"col_offset"`
	Code     string       `json:"code"`
	HelpURL  string       `json:"more_info"`
	CWE      struct {
		ID word `json:"id"`
	} `json:"issue_cwe"`
}

type banditError struct {
	File   string `json:"filename"`
	Reason string `json:"reason"`
}

func readBandit(d *document) error {
	coverage, hasMetrics, results := finding.Coverage{Scanner: "bandit"}, false, 0
	err := d.listing("results", &coverage, func() error {
		return entries(d, func(e *banditResult) error {
			results++
			return e.send(d)
		})
	}, func(key string) error {
		switch key {
		case "errors":
			return entries(d, func(e *banditError) error {
				coverage.Problems = addNotes(coverage.Problems, joinTexts(": ", d.roots.relative(e.File), firstText(e.Reason, "not analysed")))
				coverage.Remedy = "Mend or exclude the files that Bandit could not read, or run it under the Python version that they need."
				return nil
			})
		case "metrics":
			var err error
			coverage.Files, hasMetrics, err = readBanditMetrics(d)
			return err
		}
		return nil
	})
	if hasMetrics && coverage.Files == 0 && results == 0 {
		d.noteNoFiles(&coverage)
	}
	d.cover(coverage)
	return err
}

// readBanditMetrics counts the files in Bandit's metrics, which have an entry for each and one of totals.
// known is false if the totals are missing, or count lines of files that the report leaves out.
func readBanditMetrics(d *document) (files int, known bool, err error) {
	err = d.object(func(name string) error {
		if name != "_totals" {
			files++
			return d.skipEntry()
		}
		var totals struct {
			Lines ordinal `json:"loc"`
		}
		err := d.decode(&totals)
		known = totals.Lines == 0
		return err
	})
	return files, known || files > 0, err
}

func (e *banditResult) send(d *document) error {
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: "bandit", Rule: firstText(e.TestID, e.TestName), Category: finding.Code, Severity: severityOrHigh(e.Severity),
		Path: d.roots.relative(e.File), Line: int32(e.Line), Column: int32(e.Offset), EndLine: int32(slices.Max(append(e.Lines, e.Line))),
		Message: e.Text, Metadata: finding.Metadata{CWE: cwes(e.CWE.ID), HelpURL: e.HelpURL},
	}}
	if draft.Rule == "" {
		return d.missing("test_id")
	}
	// For a call over several lines, Bandit points at the argument that it objects to.
	draft.Begins = int32(slices.Min(append(e.Lines, e.Line)))
	setNumberedSnippet(draft, e.Code, "")
	code := cmp.Or(draft.Content, draft.Snippet)
	if password, ok := quotedPassword(e.Text); ok {
		identifyPassword(draft, password, code)
	} else if isBanditPassword(e.TestID) {
		identifySecretInCode(draft, code, "")
	}
	if e.TestName == "blacklist" { // One name for dozens of tests.
		return d.emitWithRule(draft, firstSentence(e.Text))
	}
	return d.emitWithRule(draft, e.TestName)
}

// isBanditPassword reports whether a test looks for hard-coded passwords.
func isBanditPassword(id string) bool { return id == "B105" || id == "B106" || id == "B107" }
