package workbench

import (
	"fmt"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/views/rich"
)

// A long snippet is shown from a little before the finding's line.
const snippetLines, linesBefore, snippetBytes = 24, 8, 2500

// unbounded is more than any part of a finding can be.
const unbounded = 1 << 24

// excerpt shortens long text and lists to keep a page small, and records whether anything was cut.
type excerpt struct{ whole, cut bool }

func (x *excerpt) size(usual int) int { return max(usual, when(x.whole, unbounded)) }

func (x *excerpt) text(text string, size int) string {
	text, cut := rich.Clip(text, x.size(size))
	x.cut = x.cut || cut
	return text
}

// limitFor returns the size limit for a text that the caller shortens itself, and records whether it exceeds that.
func (x *excerpt) limitFor(text string, size int) int {
	x.text(text, size)
	return x.size(size)
}

func (x *excerpt) place(file string, line int32, size int) string {
	return rich.End(file, x.limitFor(file, size)) + when(line > 0, fmt.Sprint(":", line))
}

func (x *excerpt) markdown(source string, size int) string {
	html, cut := rich.Markdown(source, x.size(size))
	x.cut = x.cut || cut
	return html
}

func firstItems[T any](x *excerpt, all []T, most int) []T {
	x.cut = x.cut || len(all) > x.size(most)
	return all[:min(len(all), x.size(most))]
}

// ends returns the indexes of a list's first and last entries. In a data flow those are the source and the sink.
func (x *excerpt) ends(length, most int) (indexes []int) {
	half := x.size(most) / 2
	for i := range length {
		if i < half || i >= length-half {
			indexes = append(indexes, i)
		}
	}
	x.cut = x.cut || len(indexes) < length
	return indexes
}

type codeLine struct {
	// number is 0 where the report does not say.
	number int
	html   string
	hit    bool
}

func (x *excerpt) code(f apitype.Finding) []codeLine {
	lines, first := strings.SplitAfter(f.Snippet, "\n"), int(f.SnippetLine)
	if skip := int(f.Line) - first - linesBefore; first > 0 && len(lines) > x.size(snippetLines) && skip > 0 && skip < len(lines) {
		lines, first, x.cut = lines[skip:], first+skip, true
	}
	var shown []codeLine
	for i, html := range rich.Code(f.Path, x.text(strings.TrimRight(strings.Join(firstItems(x, lines, snippetLines), ""), "\r\n"), snippetBytes)) {
		number := when(first > 0, first+i)
		shown = append(shown, codeLine{number, html, number > 0 && number >= int(f.Line) && number <= int(max(f.Line, f.EndLine))})
	}
	return shown
}
