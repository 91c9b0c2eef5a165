package assess

import (
	"math/bits"
	"strings"
)

const (
	// No shorter value is taken for random.
	minRandomLength = 10
	// A part of a value is random if it has minStretchLength characters and surprises by minSurprise bits.
	minStretchLength = 12
	minSurprise      = 10
	minHexLength     = 16
	// examinedBytes bounds the work on a long value.
	examinedBytes = 256
)

// IsRandom reports whether the value, or a good part of it, looks drawn by a machine.
//
// Each character costs some bits to guess if a person wrote the value: few where it continues a
// word, a number or a sequence such as "abc", and many where it does not. It costs a fixed number
// if a machine drew it. A stretch is random where the first sum clearly exceeds the second.
func IsRandom(value string) bool {
	value = value[:min(len(value), examinedBytes)]
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		if len(word) >= minRandomLength && (hasRandomHex(word) || hasRandomStretch(word)) {
			return true
		}
	}
	return false
}

func hasRandomStretch(word string) bool {
	drawn := drawnBits(word)
	total, surprise, start := 0.0, 0.0, 0
	for i := range len(word) {
		extra := writtenBits(word, i) - drawn
		total, surprise = total+extra, surprise+extra
		switch {
		case surprise < 0:
			surprise, start = 0, i+1
		case surprise >= minSurprise && i+1-start >= minStretchLength:
			return true
		}
	}
	// A generated password may be too short for such a stretch, and is judged as a whole.
	// One that meets the usual rules for passwords is given the benefit of the doubt.
	needed := minSurprise / 2.0
	if len(word) >= minStretchLength && kindsIn(word) >= 3 && has(word, isDigit) {
		needed = -minSurprise / 2.0
	}
	return len(word) <= 20 && total >= needed
}

// hasRandomHex finds 16 hexadecimal digits in a row, dashes aside. So small an alphabet needs its
// own test, because its letters make likely pairs.
func hasRandomHex(word string) bool {
	for start := 0; start < len(word); start++ {
		end := start
		for end < len(word) && isHexOrDash[word[end]] {
			end++
		}
		if end-start >= minHexLength && isRandomHex(word[:end], start) {
			return true
		}
		start = end
	}
	return false
}

var isHexOrDash = func() (table [256]bool) {
	for _, c := range "0123456789abcdefABCDEF-" {
		table[c] = true
	}
	return table
}()

// isRandomHex judges the word from start on, where it has only hexadecimal digits and dashes.
func isRandomHex(word string, start int) bool {
	length, letters, predictable := 0, 0, 0
	for i := start; i < len(word); i++ {
		if word[i] == '-' {
			continue
		}
		if length++; isLetter(word[i]) {
			letters++
		}
		if isPredictable(word, i) {
			predictable++
		}
		if length >= minHexLength && letters >= 2 && length-letters >= 3 && 4*predictable < length {
			return true
		}
	}
	return false
}

// drawnBits is about what a character costs if it is drawn from the kinds that the word has.
func drawnBits(word string) float64 {
	switch kindsIn(word) {
	case 1:
		return 4.7
	case 2:
		return 5.2
	default:
		return 5.6
	}
}

// writtenBits is about what the character at i costs to guess, after those before it, if a person wrote the word.
func writtenBits(word string, i int) float64 {
	if i == 0 {
		return 5
	}
	before, c := word[i-1], word[i]
	switch {
	case isPredictable(word, i):
		return 1
	case isSeparator(c):
		return 3
	case isSeparator(before):
		return 4.5
	case isDigit(before) && isDigit(c):
		return 3.3
	case isSign(c) || isSign(before):
		return 6 // Code is full of signs, so they say little.
	case !isLetter(before) || !isLetter(c):
		return 8
	case isUpper(c) && !isUpper(before):
		return 8 // A new word starts, as in camelCase.
	}
	cost := float64(letterPairBits[before|0x20-'a'][c|0x20-'a'] - '0')
	// Words are Capitalised or in CAPITALS. Two capitals followed by a small letter, or after one, are rare.
	if i >= 2 && isUpper(before) && isLetter(word[i-2]) && isUpper(word[i-2]) != isUpper(c) {
		cost += 5
	}
	return cost
}

// isPredictable reports whether the character at i continues a run such as "aaa", "123" or
// "AbCd", or repeats four characters from earlier in the word.
func isPredictable(word string, i int) bool {
	if i < 2 {
		return false
	}
	step := func(at int) int { return int(word[at]|0x20) - int(word[at-1]|0x20) }
	if step(i) == step(i-1) && step(i) >= -1 && step(i) <= 1 {
		return true
	}
	return i >= 4 && strings.Contains(word[:i], word[i-3:i+1])
}

// kindsIn counts which of small letters, capitals, digits and signs the value has. Separators are none of them.
func kindsIn(value string) int {
	var kinds uint8
	for i := range len(value) {
		kinds |= kindOf[value[i]]
	}
	return bits.OnesCount8(kinds)
}

// kindOf has one bit for each kind. Tests on random characters are slow, since the processor cannot predict them.
var kindOf = func() (table [256]uint8) {
	for c := range table {
		for kind, is := range [...]func(byte) bool{isLower, isUpper, isDigit, isSign} {
			if is(byte(c)) {
				table[c] = 1 << kind
			}
		}
	}
	return table
}()

func has(value string, is func(byte) bool) bool {
	for i := range len(value) {
		if is(value[i]) {
			return true
		}
	}
	return false
}

func isLower(c byte) bool  { return c >= 'a' && c <= 'z' }
func isUpper(c byte) bool  { return c >= 'A' && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isSeparator(c byte) bool {
	return c == '_' || c == '-' || c == '.' || c == ' ' || c == '/' || c == ':'
}
func isSign(c byte) bool {
	return c > ' ' && c <= '~' && !isLetter(c) && !isDigit(c) && !isSeparator(c)
}
