package external

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
)

const (
	snippetLines = 8
	// A longer line is left out whole, because redaction would not recognise a secret that was cut.
	snippetLineBytes = 2000
	snippetFileBytes = 16 << 20
)

// finisher is the sink between an engine's report and the parent. It takes out what depends on
// where the engine ran, which would change fingerprints from one scan to the next.
type finisher struct {
	job  *task.Task
	sink finding.Sink
	// path and lines are the last file that a snippet came from.
	path  string
	lines []string
	// statements are those of that file, once a finding has needed them.
	statements []statement
}

func (f *finisher) Rule(rule finding.Rule) error {
	rule.EachText(f.job.Relative)
	return f.sink.Rule(rule)
}

func (f *finisher) Finding(draft *finding.Draft) error {
	draft.EachText(f.job.Relative)
	draft.Content, draft.Category = f.job.Relative(draft.Content), cmp.Or(f.job.Row.Category, draft.Category)
	if f.job.Row.Severity != "" {
		draft.Severity, draft.Metadata.Unrated = f.job.Row.Severity, true
		if slices.Contains(f.job.Row.HighRules, draft.Rule) {
			draft.Severity = finding.High
		}
	}
	// A secret's lines stay out: its tool may have masked it, and then nothing could redact them.
	// Otherwise a snippet that the tool took from a disarmed file is replaced by the real lines.
	if draft.Category != finding.Secret && (draft.Snippet == "" || len(f.job.Row.Markers) > 0) {
		f.quote(draft)
	}
	if draft.Category == finding.Code && strings.HasSuffix(draft.Path, ".py") {
		draft.ToolLineHash = cmp.Or(draft.ToolLineHash, f.statementOf(draft))
	}
	return f.sink.Finding(draft)
}

func (f *finisher) statementOf(draft *finding.Draft) string {
	if lines := f.linesOf(draft.Path); f.statements == nil {
		f.statements = pythonStatements(strings.Join(lines, "\n"))
	}
	return statementAround(f.statements, draft.Line, draft.EndLine)
}

func (f *finisher) quote(draft *finding.Draft) {
	lines := f.linesOf(draft.Path)
	first := int(draft.Line) - 1
	if first < 0 || first >= len(lines) {
		return
	}
	lines = lines[first:min(len(lines), first+snippetLines, int(max(draft.Line, draft.EndLine)))]
	if long := slices.IndexFunc(lines, func(line string) bool { return len(line) > snippetLineBytes }); long >= 0 {
		lines = lines[:long]
	}
	if len(lines) == 0 {
		return
	}
	if draft.Content == "" && draft.Snippet == "" {
		// The region can be a whole resource, and an edit elsewhere in it does not make this another finding.
		draft.Content = lines[0]
	}
	draft.Snippet, draft.SnippetLine = strings.Join(lines, "\n"), draft.Line
}

func (f *finisher) linesOf(path string) []string {
	if path == f.path {
		return f.lines
	}
	f.path, f.lines, f.statements = path, nil, nil
	name := filepath.Join(f.job.Root, path)
	if info, err := os.Stat(name); err != nil || !filepath.IsLocal(path) || info.Size() > snippetFileBytes {
		return nil
	}
	if text, err := task.ReadText(name); err == nil && !task.IsBinary(text) {
		f.lines = strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	}
	return f.lines
}
