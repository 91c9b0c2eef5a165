package report

import (
	"cmp"
	"fmt"
	"strings"

	"vaglio/internal/model/finding"
)

var checkovFormat = format{
	name:  "checkov",
	marks: []string{"/check_type", "/results/failed_checks", "/*/check_type", "/*/results/failed_checks", "/checkov_version"},
	read:  readCheckov,
}

type checkovCheck struct {
	ID          string `json:"check_id"`
	Name        string `json:"check_name"`
	Severity    word   `json:"severity"`
	Description word   `json:"description"`
	Guideline   word   `json:"guideline"`
	Resource    string `json:"resource"`
	// File is relative to the scanned folder and RepositoryFile to the working one. Both begin with a slash.
	File           string       `json:"file_path"`
	RepositoryFile string       `json:"repo_file_path"`
	AbsoluteFile   string       `json:"file_abs_path"`
	Lines          few[word]    `json:"file_line_range"`
	Code           few[[2]word] `json:"code_block"`
	Caller         string       `json:"caller_file_path"`
	CallerLines    first[word]  `json:"caller_file_line_range"`
	Package        *struct {
		Advisory word `json:"id"`
		Name     word `json:"package_name"`
		Version  word `json:"package_version"`
		Type     word `json:"package_type"`
		Score    word `json:"cvss"`
		Fixed    word `json:"lowest_fixed_version"`
		Link     word `json:"link"`
	} `json:"vulnerability_details"`
}

// checkovRun gathers the reports of one run, which has one for each framework that found files.
type checkovRun struct {
	coverage finding.Coverage
	reports  int
}

func readCheckov(d *document) error {
	run := checkovRun{coverage: finding.Coverage{Scanner: "checkov"}}
	err := d.oneOrMany(func() error { return run.readReport(d) })
	if run.reports == 0 {
		d.noteNoFiles(&run.coverage)
	}
	d.cover(run.coverage)
	return err
}

func (r *checkovRun) readReport(d *document) error {
	var hasResults, isBareSummary bool
	var named int
	var summary struct {
		Failed   ordinal `json:"failed"`
		Unparsed ordinal `json:"parsing_errors"`
		Version  word    `json:"checkov_version"`
	}
	err := d.object(func(key string) (err error) {
		switch key {
		case "results":
			hasResults = true
			named, err = r.readResults(d)
		case "summary":
			return d.decode(&summary)
		case "checkov_version": // With nothing to check, the summary is the whole report.
			isBareSummary = true
			return d.decode(&summary.Version)
		case "parsing_errors":
			return d.decode(&summary.Unparsed)
		case "failed":
			return d.decode(&summary.Failed)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case hasResults:
		r.reports++
	case !isBareSummary || summary.Failed > 0:
		return d.missing("results")
	}
	if int(summary.Unparsed) > named { // --quiet leaves their names out.
		r.noteUnparsed(fmt.Sprintf("Files that could not be parsed: %d.", summary.Unparsed))
	}
	r.coverage.Version = cmp.Or(r.coverage.Version, string(summary.Version))
	return nil
}

// readResults returns the number of files that it names as not parsed.
func (r *checkovRun) readResults(d *document) (unparsed int, err error) {
	checks := func(skipped bool) error {
		return entries(d, func(e *checkovCheck) error { return e.send(d, skipped) })
	}
	err = d.listing("failed_checks", &r.coverage, func() error { return checks(false) }, func(key string) error {
		switch key {
		case "passed_checks":
			return d.array(d.skipEntry)
		case "skipped_checks":
			return checks(true)
		case "parsing_errors":
			return entries(d, func(file *string) error {
				unparsed++
				r.noteUnparsed(d.roots.relative(*file) + ": could not be parsed")
				return nil
			})
		}
		return nil
	})
	return unparsed, err
}

func (r *checkovRun) noteUnparsed(problem string) {
	r.coverage.Problems = addNotes(r.coverage.Problems, problem)
	r.coverage.Remedy = "Mend the files that Checkov could not parse, or leave them out with --skip-path."
}

// path prefers the absolute path where it lies under the project's root, since Checkov may have run in any folder.
func (e *checkovCheck) path(d *document) string {
	if inProject := d.roots.relative(e.AbsoluteFile); len(d.roots) > 0 && inProject != (roots{}).relative(e.AbsoluteFile) {
		return inProject
	}
	return roots{}.relative(cmp.Or(e.RepositoryFile, e.File))
}

func (e *checkovCheck) send(d *document, skipped bool) error {
	if isBlank(e.ID) {
		return d.missing("check_id")
	}
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: "checkov", Rule: e.ID, Category: finding.Configuration, Path: e.path(d), SuppressedInSource: skipped,
		Message: e.Name, Metadata: finding.Metadata{HelpURL: string(e.Guideline)},
	}}
	if len(e.Lines) == 2 {
		draft.Line, draft.EndLine = parseOrdinal(string(e.Lines[0])), parseOrdinal(string(e.Lines[1]))
	}
	var code strings.Builder
	for _, line := range e.Code {
		draft.SnippetLine = cmp.Or(draft.SnippetLine, parseOrdinal(string(line[0])))
		code.WriteString(strings.TrimRight(string(line[1]), "\r\n"))
		code.WriteByte('\n')
	}
	var score word
	switch {
	case strings.HasPrefix(e.ID, "CKV_SECRET_"):
		e.identifySecret(draft, code.String())
	case e.Package != nil && e.Package.Name != "":
		score = e.Package.Score
		e.identifyPackage(draft)
	default:
		if strings.Contains(e.ID, "_SAST_") {
			draft.Category = finding.Code
		}
		draft.Message, draft.Snippet = joinTexts(": ", e.Resource, e.Name), strings.TrimRight(code.String(), "\n")
		draft.Content = e.Resource + "\n" + draft.Snippet
	}
	for _, line := range e.CallerLines {
		if e.Caller != "" {
			draft.Metadata.Related = []finding.Step{{Path: roots{}.relative(e.Caller), Line: parseOrdinal(string(line)), Message: "The module is used here."}}
		}
	}
	rateByLabel(draft, string(e.Severity), opinionOf(score))
	return d.emitWithRule(draft, e.Name, string(e.Description))
}

// identifySecret keeps no code, since Checkov leaves the start of a secret unmasked. The resource is a plain hash
// of the secret: it identifies the finding, and is not shown because it could confirm a guess.
func (e *checkovCheck) identifySecret(draft *finding.Draft, code string) {
	draft.Category, draft.EndLine = finding.Secret, 0
	draft.Content, draft.Unrecognisable = e.Resource, e.Resource == ""
	if !strings.Contains(code, "***") {
		addSecrets(draft, secretsInCode(code)...)
	}
}

func (e *checkovCheck) identifyPackage(draft *finding.Draft) {
	m, p := &draft.Metadata, e.Package
	m.Ecosystem, m.Package, m.Version = string(p.Type), string(p.Name), string(p.Version)
	identifyPackage(draft)
	if strings.HasPrefix(e.ID, "BC_LIC_") {
		draft.Category, draft.Message = finding.Licence, joinTexts(": ", m.Package, e.Name)
		return
	}
	draft.Rule = firstText(string(p.Advisory), e.ID)
	m.Advisories, m.HelpURL = addIDs(nil, string(p.Advisory)), cmp.Or(string(p.Link), m.HelpURL)
	if p.Fixed != "N/A" {
		m.FixedVersion = string(p.Fixed)
	}
	draft.Message = packageMessage(m, draft.Rule, string(e.Description))
}
