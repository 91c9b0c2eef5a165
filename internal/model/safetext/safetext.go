// Package safetext makes outside text fit to store and to show: valid, bounded and, where needed, on one line.
package safetext

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "…"

// Clean replaces what PostgreSQL cannot store: NUL and bytes that are not UTF-8.
func Clean(text string) string {
	if isClean(text) {
		return text
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func isClean(text string) bool { return strings.IndexByte(text, 0) < 0 && utf8.ValidString(text) }

// Fit cleans the text and cuts it, at a character, to at most size bytes.
func Fit(text string, size int) string { return Cut(Clean(text), size) }

// Cut shortens clean text, at a character, to at most size bytes, and marks that with an ellipsis.
func Cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	end := size - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:max(end, 0)] + ellipsis
}

// FitName is Fit for a key: two long names that begin alike stay apart.
func FitName(name string, size int) string {
	if name = Clean(name); len(name) <= size {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	return Cut(name, size-8) + hex.EncodeToString(digest[:4])
}

// IsControl reports whether a character can break a line, reorder it or command a terminal.
func IsControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// OneLine replaces control characters with spaces, so that quoted text cannot pass for another line.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
