package redact

import (
	"slices"
	"strings"
)

const digits = "0123456789"

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }

func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

// isName reports whether the value has only letters and what joins the parts of a name.
func isName(value string) bool {
	for i := range len(value) {
		if c := value[i]; !isLetter(c) && c != '_' && c != '.' && c != '-' {
			return false
		}
	}
	return true
}

// isScrambled reports whether the case of the letters changes more often than in camelCase.
func isScrambled(value string) bool {
	humps := 0
	for i := 1; i < len(value); i++ {
		if isLetter(value[i-1]) && isLetter(value[i]) && value[i-1] >= 'a' && value[i] < 'a' {
			humps++
		}
	}
	return humps >= 3 && humps*6 > len(value)
}

// isExpression reports whether the value reads as a selector, a short number or a constant: cfg.key2, 0x1f, SHA256_KEY.
func isExpression(value string) bool {
	value = strings.TrimRight(value, ")}].:")
	for i := range len(value) {
		if c := value[i]; !isAlphanumeric(c) && c != '_' && c != '.' {
			return false
		}
	}
	if strings.Contains(value, ".") || strings.HasPrefix(value, "0x") {
		return len(value) < 32
	}
	return strings.Contains(value, "_") && value == strings.ToUpper(value) ||
		slices.ContainsFunc([]string{"int", "uint", "float"}, func(kind string) bool { return strings.TrimRight(value, digits) == kind })
}

// isVersion reports whether the value is a range such as ^1.2.0 or the rest of a CPE,
// which follow package names like "parse-passwd".
func isVersion(value string) bool {
	return strings.HasSuffix(value, ":*:*") || (value[0] == '^' || value[0] == '~') && strings.Count(value, ".") == 2 && strings.Trim(value[1:], digits+".") == ""
}

// isWordy reports whether the value could be a word or two of prose, or a small number.
func isWordy(value string) bool {
	if strings.Trim(value, digits+".") == "" {
		return len(value) < distinctLength
	}
	if len(value) >= 20 || !isName(value) || value[1:] != strings.ToLower(value[1:]) && value != strings.ToUpper(value) {
		return false
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == '_' || r == '.' || r == '-' }) {
		if len(word) > 11 {
			return false
		}
	}
	return true
}

// commonWords are what reports say about secrets. Removing one from every message would give it away.
var commonWords = strings.Fields(`password passwd pass secret token tokens credentials header value string
	user username admin root test example default true false null none redacted`)

func isCommonWord(value string) bool {
	return slices.ContainsFunc(commonWords, func(word string) bool { return strings.EqualFold(word, value) })
}
