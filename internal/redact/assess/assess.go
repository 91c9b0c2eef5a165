// Package assess tells whether a match of a generic rule, such as "something is assigned to a
// password", is a secret. It goes by the value, by its name and by the kind of file.
package assess

import (
	"encoding/base64"
	"strings"

	"vaglio/internal/model/finding"
)

// Candidate is a value that a generic rule has matched.
type Candidate struct {
	Value   string
	Role    Role
	Setting Setting
	// Nearby is the text around the value, without the value. It may be empty.
	Nearby string
}

// Within returns the candidate at text[start:end], with the role of the name that precedes it on its line.
func Within(text string, start, end int, setting Setting) Candidate {
	const nameBytes, nearbyBytes = 80, 300
	name := text[max(0, start-nameBytes):start]
	name = name[strings.LastIndexByte(strings.TrimRight(name, " \t\r\n\"'"), '\n')+1:]
	nearby := text[max(0, start-nearbyBytes):start] + "\n" + text[end:min(len(text), end+nearbyBytes)]
	return Candidate{Value: text[start:end], Role: RoleOf(name), Setting: setting, Nearby: nearby}
}

// Reason says why the candidate counts as a secret, is doubtful, or is none.
//
// Only the value and the setting can make it none. Equal values in one file are therefore all
// reported or all left out, and keep the numbers that they have as twins.
func (c Candidate) Reason() finding.SecretReason {
	// Which letter an escape stands for does not matter here.
	value := escapedLetter().ReplaceAllString(decoded(strings.TrimSpace(c.Value)), "é")
	switch {
	case len(value) < 4 || notLiteral().MatchString(value):
		return finding.NotASecret
	case c.isRandom(value):
		return c.reasonForRandom(value)
	case c.Setting == Translation, isPlaceholder(value), isProse(value):
		return finding.NotASecret
	case c.Setting == Deployment:
		return c.reasonInSettings(value)
	case isStockWithAnyDigits(value) && (c.Setting == Example || IsStock(value)), isIdentifier(value):
		return finding.NotASecret
	case c.Setting == Example:
		return reasonInExample(value)
	case c.Role == Password && len(value) >= 6 && isDecorated(value) && !trialWords.hasAny(wordsOf(value)):
		return finding.ChosenPassword
	}
	return finding.MaybeOrdinary
}

// decoded returns the text behind a value in Base64, as a Kubernetes Secret has them, since any text
// looks random in Base64. Of "user:password" it returns the password. Other values stay as they are.
func decoded(value string) string {
	plain, err := base64.StdEncoding.Strict().DecodeString(value)
	text := strings.TrimSuffix(string(plain), "\n")
	if err != nil || len(text) < 5 || has(text, func(c byte) bool { return c < ' ' || c > '~' }) || IsRandom(text) {
		return value
	}
	return text[strings.IndexByte(text, ':')+1:]
}

func (c Candidate) isRandom(value string) bool {
	// Words of other languages have unlikely pairs of letters too.
	if c.Setting == Translation && !has(value, isDigit) && len(wordsOf(value)) < len(value)/4 {
		return false
	}
	return !isStockWithAnyDigits(value) && IsRandom(value)
}

func (c Candidate) reasonForRandom(value string) finding.SecretReason {
	switch {
	case containsAny(value, "example", "xxxxx", "...", "notareal"), c.Setting == Example && containsAny(value, "12345", "abcde", "abc123", "aabbcc", "fake", "dummy"):
		return finding.MaybeExample
	case c.Role != Password && c.Setting != Deployment && len(value) < 16:
		return finding.MaybeOrdinary
	case c.Role == Public, c.Role == Unclear && c.Setting == Example:
		return finding.MaybeOrdinary
	}
	return finding.RandomValue
}

// reasonInSettings lets no password pass that may be in use, but for the defaults that everyone knows.
func (c Candidate) reasonInSettings(value string) finding.SecretReason {
	switch {
	case isIdentifier(value) && !has(value, isLower), !has(value, isLetter) && !has(value, isDigit):
		return finding.NotASecret
	case c.Role != Password && c.Role != Key, isIdentifier(value) && !IsStock(value):
		return finding.MaybeOrdinary
	case IsStock(value), trialWords.hasAny(wordsOf(value)), !has(value, isLetter) && isSequence(value):
		return finding.MaybeExample
	// A password that is also the name of the user or database is a default.
	case !isDecorated(value) && c.namesSomethingNearby(value):
		return finding.MaybeExample
	case c.Role == Key && (len(value) < 8 || len(value) < 12 && !isDecorated(value)):
		return finding.MaybeOrdinary
	}
	return finding.ChosenPassword
}

// namesSomethingNearby reports whether the value recurs close by, other than as a password or key.
func (c Candidate) namesSomethingNearby(value string) bool {
	for rest := c.Nearby; ; {
		before, after, found := strings.Cut(rest, value)
		if !found {
			return false
		}
		role := RoleOf(before[strings.LastIndexByte(before, '\n')+1:])
		if role != Password && role != Key && !strings.HasPrefix(after, "@") {
			return true
		}
		rest = after
	}
}

// reasonInExample leaves out the values that were plainly written for a test or a manual.
func reasonInExample(value string) finding.SecretReason {
	if containsAny(value, "pass", "secret", "test", "token") || len(value) < 8 || !isDecorated(value) && len(value) < 20 {
		return finding.NotASecret
	}
	return finding.MaybeExample
}

// isDecorated reports whether the value has digits or signs beside its letters, as password rules demand.
func isDecorated(value string) bool {
	return has(value, isLetter) && (has(value, isDigit) || has(value, isSign))
}

func isSequence(value string) bool {
	const counting = "01234567890"
	return strings.Contains(counting, value) || strings.Trim(value, value[:1]) == ""
}

// Describe says how a value looks, too roughly to help anyone guess it.
func Describe(value string) finding.SecretLook {
	return finding.LookOf(IsRandom(value), len(value))
}

// IsEverydayText reports whether the value is so common in ordinary text that hiding it protects nothing.
func IsEverydayText(value string) bool {
	return IsStock(value) || isProse(value) && credentialWords.hasAny(wordsOf(value)) && !has(value, isDigit)
}
