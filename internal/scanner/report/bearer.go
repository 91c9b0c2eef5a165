package report

import (
	"cmp"

	"vaglio/internal/model/finding"
)

var bearerFormat = format{
	name: "bearer",
	marks: []string{
		"/findings/*/cwe_ids", "/critical/*/cwe_ids", "/high/*/cwe_ids", "/medium/*/cwe_ids", "/low/*/cwe_ids", "/warning/*/cwe_ids",
	},
	hints:  []string{"/source /version /findings"},
	blanks: []string{"{}"},
	read:   readBearer,
}

type bearerFinding struct {
	ID          string  `json:"id"`
	Title       string  `json:"title"`
	Description string  `json:"description"`
	HelpURL     string  `json:"documentation_url"`
	CWE         words   `json:"cwe_ids"`
	Severity    string  `json:"severity"`
	File        string  `json:"filename"`
	FullFile    string  `json:"full_filename"`
	Line        ordinal `json:"line_number"`
	Snippet     string  `json:"snippet"`
	Extract     string  `json:"code_extract"`
	Context     string  `json:"detailed_context"`
	DataType    struct {
		Name string `json:"name"`
	} `json:"data_type"`
	Source bearerSpan `json:"source"`
	Sink   bearerSpan `json:"sink"`
}

type bearerSpan struct {
	Start  ordinal `json:"start"`
	End    ordinal `json:"end"`
	Column struct {
		Start ordinal `json:"start"`
		End   ordinal `json:"end"`
	} `json:"column"`
}

type bearerError struct {
	File  string `json:"filename"`
	Error string `json:"error"`
}

// readBearer reads the format jsonv2, and json, which lists findings under their severity.
func readBearer(d *document) error {
	coverage, listed := finding.Coverage{Scanner: "bearer"}, false
	err := d.object(func(key string) error {
		switch key {
		case "source":
			var source string
			if err := d.decode(&source); err != nil || toolNamed(source).scanner == "bearer" {
				return err
			}
			return d.invalid(`its "source" is not Bearer`)
		case "version":
			return d.decode((*word)(&coverage.Version))
		case "findings", "critical", "high", "medium", "low", "warning":
			listed = true
			return entries(d, func(e *bearerFinding) error { return e.send(d, cmp.Or(e.Severity, key)) })
		case "errors":
			return entries(d, func(e *bearerError) error {
				coverage.Problems = addNotes(coverage.Problems, firstText(joinTexts(": ", d.roots.relative(e.File), e.Error), "Bearer reported an error."))
				return nil
			})
		}
		return nil
	})
	if err == nil && !listed {
		return d.missing("findings")
	}
	d.cover(coverage)
	return err
}

func (e *bearerFinding) send(d *document, severity string) error {
	if isBlank(e.ID) {
		return d.missing("id")
	}
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: "bearer", Rule: e.ID, Category: finding.Code, Severity: severityOrHigh(severity),
		Path: d.roots.relative(cmp.Or(e.File, e.FullFile)), Line: int32(cmp.Or(e.Sink.Start, e.Line)),
		Column: int32(e.Sink.Column.Start), EndLine: int32(e.Sink.End),
		Message: joinTexts(": ", e.Title, e.DataType.Name, e.Context), Snippet: cmp.Or(e.Extract, e.Snippet),
		Metadata: finding.Metadata{CWE: cwes(e.CWE...), HelpURL: e.HelpURL},
	}}
	if draft.Path == "" && e.FullFile != "" { // Bearer names a file that was scanned alone ".".
		draft.Path = d.roots.relative(e.FullFile)
	}
	if severity == "warning" { // Bearer ranks it below low.
		draft.Severity = finding.Info
	}
	if source := int32(e.Source.Start); source != 0 && source != draft.Line {
		draft.Metadata.Flow = []finding.Step{{Path: draft.Path, Line: source, Message: e.DataType.Name}, {Path: draft.Path, Line: draft.Line}}
	}
	if d.isSecretRule(e.ID, draft.Metadata.CWE) {
		identifySecretInCode(draft, draft.Snippet, markedText(draft, e.Extract, int32(e.Sink.Column.End)))
	}
	return d.emitWithRule(draft, e.Title, e.Description)
}
