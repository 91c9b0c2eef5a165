package secrets

import "strings"

// betterleaks copies and searches the whole line for each match, so time and memory would grow with
// the square of a minified file's length. A line of more than longLine bytes is therefore given to it
// in parts of about wrapBytes.
const longLine, wrapBytes = 8 << 10, 256

// wrapped is a text with more line breaks than its original.
type wrapped struct {
	text string
	// lineStarts says where each of its lines starts in the original.
	lineStarts []int
}

func wrap(original string) wrapped {
	var text strings.Builder
	var lineStarts []int
	at, copied := 0, 0
	for line := range strings.Lines(original) {
		lineStarts = append(lineStarts, at)
		end := at + len(line)
		for from := at + wrapBytes; len(line) > longLine && from+wrapBytes < end; from += wrapBytes {
			if cut := breakIn(original[from : from+wrapBytes]); cut > 0 {
				from += cut
				text.WriteString(original[copied:from])
				text.WriteByte('\n')
				lineStarts, copied = append(lineStarts, from), from
			}
		}
		at = end
	}
	if copied == 0 {
		return wrapped{original, append(lineStarts, at)}
	}
	return wrapped{text.String() + original[copied:], append(lineStarts, at)}
}

// breakIn returns the place where a line break is least likely to split a secret, or 0 if there is none.
func breakIn(text string) int {
	for _, gap := range [...]string{`},`, `);`, `",`, `',`, ",", ";"} {
		if i := strings.Index(text, gap); i >= 0 {
			return i + len(gap)
		}
	}
	// A private key may have spaces in its markers and between its lines. A break there would change its value.
	if strings.Contains(text, "-----") || keyLine().MatchString(text) {
		return 0
	}
	return strings.IndexByte(text, ' ') + 1
}

// offset turns betterleaks' line and column, which count from 1, into a position in the original.
func (w wrapped) offset(line, column int) int {
	return min(w.lineStarts[line-1]+column-1, w.lineStarts[len(w.lineStarts)-1])
}
