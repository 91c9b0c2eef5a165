package task

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// Tail keeps the end of what a program wrote to standard error.
type Tail struct{ end []byte }

const (
	tailBytes   = 8 << 10
	maxLineSize = 500
)

func (t *Tail) Write(p []byte) (int, error) {
	t.end = append(t.end, p[max(0, len(p)-tailBytes):]...)
	t.end = t.end[max(0, len(t.end)-tailBytes):]
	return len(p), nil
}

// Explain adds the last line to a sentence. A long line is left out: cutting it could leave part
// of a secret, which redaction would not recognise.
func (t *Tail) Explain(sentence string) string {
	text := strings.TrimSpace(string(t.end))
	line := text[strings.LastIndexAny(text, "\r\n")+1:]
	if line == "" || len(line) > maxLineSize {
		return sentence
	}
	return sentence + " Its last line was: " + line
}

var (
	controls = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\x1b\[[0-9;]*[A-Za-z]|[\x00-\x1f\x7f])+`) })
	absolute = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[\s"'(\[=]|file://|\w:)(?:/[^\s"'/:]+)+/`) })
)

// Relative rewrites the paths in text that lie in the task's folders so that they name no host.
func (t *Task) Relative(text string) string {
	if t.Root != "" && strings.Contains(text, t.Root) {
		text = strings.ReplaceAll(strings.ReplaceAll(text, t.Root+"/", ""), t.Root, ".")
	}
	if t.View == "" || !strings.Contains(text, filepath.Base(t.View)) {
		return text
	}
	// Programs print the view as a URL, from the root, from their own folder or from its parent.
	fromWork, _ := filepath.Rel(t.Work, t.View)
	for _, folder := range [...]string{"file://" + t.View, t.View, t.View[1:], t.Work, fromWork, strings.TrimPrefix(fromWork, "../"), filepath.Base(t.View)} {
		text = strings.ReplaceAll(strings.ReplaceAll(text, folder+"/", ""), folder, ".")
	}
	return text
}

// Presentable makes a program's message fit for coverage: plain text, with no folder of the host.
func (t *Task) Presentable(text string) string {
	return absolute().ReplaceAllString(controls().ReplaceAllString(t.Relative(text), " "), "$1…/")
}
