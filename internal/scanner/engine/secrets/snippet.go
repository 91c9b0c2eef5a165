package secrets

import (
	"sort"
	"strings"
)

const (
	contextLines = 2
	// contextBytes bounds each side of a snippet, for the sake of minified files.
	contextBytes = 240
	mask         = "[REDACTED]"
	// delimiters are where a line may be cut without splitting a value, whose rest redaction would not recognise.
	delimiters = " \t\n\"'`,;(){}"
)

// snippet shows the lines around a secret. Every secret in it is masked here, where their places
// are known: one that the snippet's edge cuts could no longer be found by its value.
func (ms *matches) snippet(secret span) (text string, firstLine int32) {
	start := ms.lineStarts[max(0, ms.lineAt(secret.start)-contextLines)]
	if earliest := secret.start - contextBytes; start < earliest {
		start = secret.start
		if gap := strings.IndexAny(ms.text[earliest:secret.start], delimiters); gap >= 0 {
			start = earliest + gap + 1
		}
	}
	end := ms.lineStarts[min(len(ms.lineStarts)-1, ms.lineAt(secret.end-1)+contextLines+1)]
	if latest := secret.end + contextBytes; end > latest {
		end = secret.end + 1 + strings.LastIndexAny(ms.text[secret.end:latest], delimiters)
	}
	if strings.Contains(ms.text[secret.start:secret.end], "\n") {
		end = secret.start + 1
	}

	var shown strings.Builder
	at := start
	first := sort.Search(len(ms.hidden), func(i int) bool { return ms.hidden[i].end > start })
	for _, hidden := range ms.hidden[first:] {
		if hidden.start >= end {
			break
		}
		from, to := max(at, hidden.start), min(end, hidden.end)
		shown.WriteString(ms.text[at:from] + mask + strings.Repeat("\n", strings.Count(ms.text[from:to], "\n")))
		at = to
	}
	shown.WriteString(ms.text[at:end])
	return strings.TrimRight(strings.ReplaceAll(shown.String(), "\r\n", "\n"), "\n"), ms.number(ms.lineAt(start))
}
