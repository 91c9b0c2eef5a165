package auth

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
)

const (
	maxName = 100
	maxText = 255
)

// checkText accepts one short line of valid text.
func checkText(what, text string) error {
	switch {
	case utf8.RuneCountInString(text) > maxText:
		return fault.InvalidRequest.New("The %s is longer than %d characters.", what, maxText)
	case !utf8.ValidString(text):
		return fault.InvalidRequest.New("The %s is not valid UTF-8.", what)
	case strings.ContainsFunc(text, safetext.IsControl):
		return fault.InvalidRequest.New("The %s holds a line break or another control character.", what)
	}
	return nil
}

// checkName validates an account's name. Histories show it, so it must be plain ASCII without spaces:
// then it cannot imitate another name with look-alike letters, or be mistaken for a token's.
func checkName(name string) error {
	switch {
	case name == "" || len(name) > maxName:
		return fault.InvalidRequest.New("A name has 1 to %d characters.", maxName)
	case !isAlphanumeric(rune(name[0])) || strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(".-_+@", r) }):
		return fault.InvalidRequest.New("A name starts with a letter or digit and holds only a-z, A-Z, 0-9 and . - _ + @")
	case strings.EqualFold(name, systemName) || strings.EqualFold(name, operatorName):
		return fault.InvalidRequest.New("The name %s is reserved. Choose another.", name)
	}
	return nil
}

func isAlphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}
