package report

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/language"
)

var semgrepFormat = format{
	name:  "semgrep",
	marks: []string{"/results/*/check_id", "/results /paths/scanned", "/results /skipped_rules"},
	hints: []string{"/results /errors"},
	read:  readSemgrep,
}

// semgrepPlaceholder is what Semgrep writes for the matched code when it is not logged in.
const semgrepPlaceholder = "requires login"

type semgrepPosition struct {
	Line   ordinal `json:"line"`
	Column ordinal `json:"col"`
}

type semgrepResult struct {
	CheckID string          `json:"check_id"`
	Path    string          `json:"path"`
	Start   semgrepPosition `json:"start"`
	End     semgrepPosition `json:"end"`
	Extra   struct {
		Message  string `json:"message"`
		Severity string `json:"severity"`
		Lines    string `json:"lines"`
		Ignored  bool   `json:"is_ignored"`
		Metadata struct {
			CWE        words `json:"cwe"`
			CVE        word  `json:"cve"`
			Advisory   word  `json:"sca-vuln-database-identifier"`
			Product    word  `json:"product"`
			Source     word  `json:"source"`
			References words `json:"references"`
			Score      word  `json:"security-severity"`
		} `json:"metadata"`
		History struct {
			Commit string `json:"git_commit"`
		} `json:"historical_info"`
		Supply struct {
			Match struct {
				Found struct {
					Package   string `json:"package"`
					Version   string `json:"version"`
					Ecosystem word   `json:"ecosystem"`
				} `json:"found_dependency"`
			} `json:"dependency_match"`
		} `json:"sca_info"`
		Trace struct {
			Source jsontext.Value   `json:"taint_source"`
			Steps  few[semgrepStep] `json:"intermediate_vars"`
			Sink   jsontext.Value   `json:"taint_sink"`
		} `json:"dataflow_trace"`
	} `json:"extra"`
	Added *apitype.AddedCode `json:"vaglioCode"`
}

type semgrepLocation struct {
	Path  string          `json:"path"`
	Start semgrepPosition `json:"start"`
}

type semgrepStep struct {
	Location semgrepLocation `json:"location"`
	Content  string          `json:"content"`
}

type semgrepError struct {
	Level   string `json:"level"`
	Type    words  `json:"type"`
	Path    word   `json:"path"`
	Message word   `json:"message"`
	Long    word   `json:"long_msg"`
}

func readSemgrep(d *document) error {
	coverage, listsFiles, results := finding.Coverage{Scanner: "semgrep"}, false, 0
	err := d.listing("results", &coverage, func() error {
		return entries(d, func(e *semgrepResult) error {
			results++
			return e.send(d)
		})
	}, func(key string) error {
		switch key {
		case "version":
			return d.decode((*word)(&coverage.Version))
		case "paths":
			return d.object(func(key string) error {
				if key != "scanned" {
					return nil
				}
				listsFiles = true
				return entries(d, func(file *word) error {
					coverage.Files++
					coverage.Languages = language.Add(coverage.Languages, language.Of(string(*file)))
					return nil
				})
			})
		case "errors":
			return entries(d, func(e *semgrepError) error {
				e.note(d, &coverage)
				return nil
			})
		}
		return nil
	})
	if listsFiles && coverage.Files == 0 && results == 0 {
		d.noteNoFiles(&coverage)
	}
	d.cover(coverage)
	return err
}

func (e *semgrepError) note(d *document, coverage *finding.Coverage) {
	kind, file := firstText(string(append(e.Type, "")[0]), "Error"), d.roots.relative(string(e.Path))
	level := strings.ToLower(e.Level)
	if semgrepAborts.MatchString(kind) {
		level, coverage.Remedy = "error", remedySemgrepAborted
	}
	switch level {
	case "warn", "warning":
		coverage.Unchecked = addNotes(coverage.Unchecked, joinTexts(": ", file, kind))
	case "info":
	default:
		coverage.Problems = addNotes(coverage.Problems, joinTexts(": ", file, kind, string(cmp.Or(e.Message, e.Long))))
	}
}

func (e *semgrepResult) send(d *document) error {
	if isBlank(e.CheckID) {
		return d.missing("check_id")
	}
	extra, about := &e.Extra, &e.Extra.Metadata
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: "semgrep", Rule: e.CheckID, Category: categoryOfCodeRule(e.CheckID), Severity: semgrepSeverity(extra.Severity),
		Path: d.roots.relative(e.Path), Line: int32(e.Start.Line), Column: int32(e.Start.Column), EndLine: int32(e.End.Line),
		Message: extra.Message, SuppressedInSource: extra.Ignored,
		Metadata: finding.Metadata{CWE: cwes(about.CWE...), HelpURL: string(about.Source), Commit: extra.History.Commit, Flow: e.flow(d)},
	}}
	m := &draft.Metadata
	if extra.Lines != semgrepPlaceholder {
		draft.Snippet = extra.Lines
	}
	if score, ok := about.Score.score(); ok {
		draft.Severity, m.Score = finding.SeverityOfScore(score), score
	}
	if found := extra.Supply.Match.Found; found.Package != "" {
		m.Package, m.Version, m.Ecosystem = found.Package, found.Version, string(found.Ecosystem)
		m.Advisories = addIDs(nil, string(about.Advisory), string(about.CVE))
		identifyPackage(draft)
	} else if about.Product == "secrets" || d.isSecretRule(e.CheckID, m.CWE) {
		identifySecretInCode(draft, draft.Snippet, markedText(draft, draft.Snippet, int32(e.End.Column)))
	}
	takeAddedCode(draft, e.Added)
	// The message is no help text: it quotes the code of one match.
	help := make([]string, len(about.References))
	for i, reference := range about.References {
		help[i] = "- " + string(reference)
	}
	title := e.CheckID
	if !d.described[e.CheckID] {
		title = withoutSecrets(title)
	}
	return d.emitWithRule(draft, title[strings.LastIndexByte(title, '.')+1:], strings.Join(help, "\n"))
}

// semgrepSeverity agrees with Semgrep's SARIF, where INFO is a note.
func semgrepSeverity(label string) finding.Severity {
	switch strings.ToUpper(label) {
	case "INFO":
		return finding.Low
	case "EXPERIMENT", "INVENTORY":
		return finding.Info
	}
	return severityOrHigh(label)
}

func (e *semgrepResult) flow(d *document) (flow []finding.Step) {
	trace := &e.Extra.Trace
	for _, step := range append(append(semgrepEnd(trace.Source), trace.Steps...), semgrepEnd(trace.Sink)...) {
		flow = append(flow, finding.Step{Path: d.roots.relative(step.Location.Path), Line: int32(step.Location.Start.Line), Message: step.Content})
	}
	return flow
}

// semgrepEnd reads one end of a trace: a step in old versions, else ["CliLoc", [location, code]]
// or ["CliCall", [[location, code], …]].
func semgrepEnd(raw jsontext.Value) []semgrepStep {
	var step semgrepStep
	read := func(raw jsontext.Value, into any) bool {
		return json.Unmarshal(raw, into, jsontext.AllowInvalidUTF8(true)) == nil
	}
	if len(raw) == 0 || raw.Kind() == 'n' {
		return nil
	}
	if raw.Kind() == '{' && read(raw, &step) {
		return []semgrepStep{step}
	}
	for range 3 {
		var parts few[jsontext.Value]
		if !read(raw, &parts) || len(parts) < 2 {
			break
		}
		if raw = parts[0]; raw.Kind() == '"' {
			raw = parts[1]
		} else if raw.Kind() == '{' && read(raw, &step.Location) && read(parts[1], &step.Content) {
			return []semgrepStep{step}
		}
	}
	return nil
}
