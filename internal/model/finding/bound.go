package finding

import "vaglio/internal/model/safetext"

// Bounds in bytes. Names and paths are keys in indexes; the rest shares the finding's limit.
const (
	MaxName  = 500
	MaxPath  = 2000
	MaxTitle = 500
	MaxHelp  = 32 << 10
	// MinSize is the smallest limit on a finding that still holds its names and a little text.
	MinSize = 4 << 10
)

// Fit cuts the rule to its bounds.
func (r *Rule) Fit() {
	r.Scanner, r.ID = safetext.FitName(r.Scanner, MaxName), safetext.FitName(r.ID, MaxName)
	r.Title, r.Help = safetext.Fit(r.Title, MaxTitle), safetext.Fit(r.Help, MaxHelp)
}

// AppendFitted cuts the finding until it encodes in size bytes, which is at least MinSize, and
// appends that encoding. Call it after redaction, which would not recognise a secret that was cut in half.
func (f *Finding) AppendFitted(b []byte, size int) []byte {
	f.Scanner, f.Rule, f.Path = safetext.FitName(f.Scanner, MaxName), safetext.FitName(f.Rule, MaxName), safetext.FitName(f.Path, MaxPath)
	f.Message, f.Snippet = safetext.Clean(f.Message), safetext.Clean(f.Snippet)
	f.Metadata.eachText(safetext.Clean)
	start := len(b)
	for room := size; ; room = room * 3 / 4 {
		if b = f.Append(b[:start]); len(b)-start <= size {
			return b
		}
		f.Message, f.Snippet = safetext.Cut(f.Message, room), safetext.Cut(f.Snippet, room)
		m := &f.Metadata
		m.eachText(func(text string) string { return safetext.Cut(text, room/4) })
		most := room / 64
		m.CWE, m.Advisories = m.CWE[:min(len(m.CWE), most)], m.Advisories[:min(len(m.Advisories), most)]
		m.Dependency.Via = m.Dependency.Via[:min(len(m.Dependency.Via), most)]
		m.Related = m.Related[:min(len(m.Related), most)]
		if len(m.Flow) > most {
			// The ends of a flow, source and sink, matter most.
			m.Flow = append(m.Flow[:most/2:most/2], m.Flow[len(m.Flow)-most/2:]...)
		}
	}
}

// Redacted stands where a secret was removed from a text.
const Redacted = "[REDACTED]"
