package decisionimport

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
)

const maxLabel = 200

// entry is what a file says about one finding. Any part of the description may be unknown.
type entry struct {
	// names are the rule's id or the advisory's, and then its aliases.
	names                []string
	fingerprint, scanner string
	path                 string
	line, column         int32
	code, message        string
	dependency           dependency

	// state is Open for an entry without a decision. Such an entry keeps its finding from taking a neighbour's.
	state     finding.State
	reason    string
	expiresAt *time.Time
	// source names the tool or format, and reference the entry within it.
	source, reference string
	by, at            string
}

// label describes the entry to a person.
func (e *entry) label(redactor *redact.Redactor) string {
	place := e.path
	if e.line > 0 {
		place += fmt.Sprint(":", e.line)
	}
	return oneLine(redactor, join(" ", cmp.Or(e.names...), e.dependency.name, e.dependency.version, place))
}

// storedReason is the file's reason, redacted and cut to fit, with a last line that says where it came from.
func (e *entry) storedReason(redactor *redact.Redactor, limit safetext.ReasonLimit) string {
	origin := "Imported from " + join(" ", e.source, e.reference)
	if e.by != "" {
		origin += ", decided by " + e.by
	}
	if at := parseTime(e.at); at != nil {
		origin += ", " + at.UTC().Format(time.DateOnly)
	}
	origin = oneLine(redactor, origin) + "."
	reason := strings.TrimSpace(redactor.Text(safetext.Clean(e.reason)))
	if room := int(limit) - utf8.RuneCountInString(origin) - len("\n\n"); room > 0 {
		reason = cutToCharacters(reason, room)
	}
	return cutToCharacters(join("\n\n", reason, origin), int(limit))
}

// oneLine shortens last, because half a secret would not be recognised.
func oneLine(redactor *redact.Redactor, text string) string {
	return safetext.Cut(safetext.OneLine(redactor.Text(safetext.Clean(text))), maxLabel)
}

func cutToCharacters(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return string([]rune(text)[:max(most-1, 0)]) + "…"
}

// join leaves out the empty parts.
func join[T ~string](separator string, parts ...T) string {
	var kept []string
	for _, part := range parts {
		if trimmed := strings.TrimSpace(string(part)); trimmed != "" {
			kept = append(kept, trimmed)
		}
	}
	return strings.Join(kept, separator)
}

// parseTime takes a time without a zone for UTC, and returns nil for what is no time.
func parseTime[T ~string](value T) *time.Time {
	written := strings.Replace(strings.TrimSpace(string(value)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
		if at, err := time.Parse(layout, written); err == nil {
			return &at
		}
	}
	return nil
}

// parseExpiry takes an unreadable expiry for one that has passed, so that a temporary decision never becomes permanent.
func parseExpiry(value text) *time.Time {
	if value == "" {
		return nil
	}
	return cmp.Or(parseTime(value), new(time.Time))
}

// stateOr returns the state that Vaglio's own export names, or else the fallback.
func stateOr(own text, fallback finding.State) finding.State {
	if state := finding.State(own); state.Valid() {
		return state
	}
	return fallback
}
