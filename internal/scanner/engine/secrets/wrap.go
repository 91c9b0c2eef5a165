package secrets

import "strings"

// betterleaks copies and searches the whole line for each match, so time and memory would grow with
// the square of a minified file's length. It is therefore given long lines in parts of about wrapBytes.
const wrapBytes = 4 << 10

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
		for from := at + wrapBytes; from+wrapBytes < end; from += wrapBytes {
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
	// A private key's armour has spaces, and a break inside its body would change the value.
	if strings.Contains(text, "-----") {
		return 0
	}
	return strings.IndexByte(text, ' ') + 1
}

// offset turns betterleaks' line and column, which count from 1, into a position in the original.
func (w wrapped) offset(line, column int) int {
	return min(w.lineStarts[line-1]+column-1, w.lineStarts[len(w.lineStarts)-1])
}
