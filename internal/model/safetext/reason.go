package safetext

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"vaglio/internal/model/fault"
)

// ReasonLimit is the most characters in a reason.
type ReasonLimit int

// DefaultReasonLimit applies unless the operator sets another.
const DefaultReasonLimit ReasonLimit = 4000

// Optional returns a reason as it is stored, or says that it is too long.
func (limit ReasonLimit) Optional(reason string) (string, error) {
	// A browser sends each line break as two characters.
	reason = Clean(strings.TrimSpace(strings.ReplaceAll(reason, "\r\n", "\n")))
	if length := utf8.RuneCountInString(reason); length > int(limit) {
		return "", fault.ReasonTooLong.New("The reason has %d characters, and --max-reason allows %d.", length, limit)
	}
	return reason, nil
}

// Required is Optional, but also refuses a reason without a visible character.
func (limit ReasonLimit) Required(reason string) (string, error) {
	reason, err := limit.Optional(reason)
	visible := func(c rune) bool { return unicode.IsGraphic(c) && !unicode.IsSpace(c) && c != utf8.RuneError }
	if err == nil && !strings.ContainsFunc(reason, visible) {
		return "", fault.ReasonRequired.New("Give a reason, so that others can see why.")
	}
	return reason, err
}
