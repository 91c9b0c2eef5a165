package finding

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// Bounds in bytes. Names and paths are keys in indexes; the rest shares the finding's limit.
const (
	MaxName  = 500
	MaxPath  = 2000
	MaxTitle = 500
	MaxHelp  = 32 << 10
	// MinSize is the smallest limit on a finding that still holds its names and a little text.
	MinSize = 4 << 10

	ellipsis = "…"
)

// Clean replaces what PostgreSQL cannot store: NUL and bytes that are not UTF-8.
func Clean(text string) string {
	if isClean(text) {
		return text
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func isClean(text string) bool { return strings.IndexByte(text, 0) < 0 && utf8.ValidString(text) }

// Fit cleans the text and cuts it, at a character, to at most size bytes.
func Fit(text string, size int) string { return cut(Clean(text), size) }

func cut(text string, size int) string {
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
	return cut(name, size-8) + hex.EncodeToString(digest[:4])
}

// Fit cuts the rule to its bounds.
func (r *Rule) Fit() {
	r.Scanner, r.ID = FitName(r.Scanner, MaxName), FitName(r.ID, MaxName)
	r.Title, r.Help = Fit(r.Title, MaxTitle), Fit(r.Help, MaxHelp)
}

// AppendFitted cuts the finding until it encodes in size bytes, which is at least MinSize, and
// appends that encoding. It belongs after redaction, which could not recognise half a secret.
func (f *Finding) AppendFitted(b []byte, size int) []byte {
	f.Scanner, f.Rule, f.Path = FitName(f.Scanner, MaxName), FitName(f.Rule, MaxName), FitName(f.Path, MaxPath)
	f.Message, f.Snippet = Clean(f.Message), Clean(f.Snippet)
	f.Metadata.eachText(Clean)
	start := len(b)
	for room := size; ; room = room * 3 / 4 {
		if b = f.Append(b[:start]); len(b)-start <= size {
			return b
		}
		f.Message, f.Snippet = cut(f.Message, room), cut(f.Snippet, room)
		m := &f.Metadata
		m.eachText(func(text string) string { return cut(text, room/4) })
		most := room / 64
		m.CWE, m.Advisories = m.CWE[:min(len(m.CWE), most)], m.Advisories[:min(len(m.Advisories), most)]
		m.Related = m.Related[:min(len(m.Related), most)]
		if len(m.Flow) > most {
			// The ends of a flow, source and sink, matter most.
			m.Flow = append(m.Flow[:most/2:most/2], m.Flow[len(m.Flow)-most/2:]...)
		}
	}
}
