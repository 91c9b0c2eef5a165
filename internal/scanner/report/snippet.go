package report

import (
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
)

// setNumberedSnippet takes code whose lines are numbered. Only the finding's own lines, not those around them, are its identity.
func setNumberedSnippet(draft *finding.Draft, code, separator string) {
	if draft.Snippet, draft.SnippetLine = withoutLineNumbers(code, separator); draft.SnippetLine > 0 {
		draft.Content = linesOf(draft.Snippet, draft.SnippetLine, draft.Line, draft.EndLine)
	}
}

// linesOf returns lines from to to of a snippet whose first line has the number start, or nothing if it lacks them.
func linesOf(snippet string, start, from, to int32) string {
	begin, end, number := -1, 0, start
	for line := range strings.Lines(snippet) {
		if number == from {
			begin = end
		}
		if end += len(line); number >= max(from, to) {
			break
		}
		number++
	}
	if begin < 0 {
		return ""
	}
	return strings.TrimRight(snippet[begin:end], "\r\n")
}

// withoutLineNumbers strips the number and separator that begin each line, and returns the first
// number. Code whose lines are not numbered in sequence is returned as it is, with zero.
func withoutLineNumbers(code, separator string) (string, int32) {
	var out strings.Builder
	out.Grow(len(code))
	start := parseOrdinal(code)
	next := start
	for line := range strings.Lines(code) {
		rest := strings.TrimLeft(line, "0123456789")
		if start == 0 || parseOrdinal(line) != next || !strings.HasPrefix(rest, separator) && !isBlank(rest) {
			return code, 0
		}
		if rest = strings.TrimPrefix(rest, separator); rest != "" && (rest[0] == ' ' || rest[0] == '\t') {
			rest = rest[1:]
		}
		out.WriteString(rest)
		next++
	}
	return strings.TrimRight(out.String(), "\r\n"), start
}

// markedText returns what a one-line finding's columns mark in its line, unless that is too short to be a secret.
func markedText(draft *finding.Draft, line string, endColumn int32) string {
	const shortest = 8
	if draft.EndLine > draft.Line || draft.Column < 1 || endColumn-draft.Column < shortest {
		return ""
	}
	characters := []rune(line[:min(len(line), 64<<10)])
	if int(endColumn) > len(characters)+1 {
		return ""
	}
	return string(characters[draft.Column-1 : endColumn-1])
}

// takeAddedCode gives a finding without code the lines that the client read from its checkout. They
// are then its identity. A secret or a package is recognised in its own way, and takes none.
func takeAddedCode(draft *finding.Draft, added *apitype.AddedCode) {
	isAboutCode := draft.Category == finding.Code || draft.Category == finding.Configuration
	if added != nil && isAboutCode && draft.Snippet == "" && added.Path == draft.Path && !isBlank(added.Lines) {
		draft.Snippet, draft.SnippetLine, draft.Content = added.Lines, draft.Line, ""
	}
}
