package secrets

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/betterleaks/betterleaks/report"

	"vaglio/internal/model/finding"
)

// span is a range of bytes in a piece's text.
type span struct{ start, end int }

// match is a finding of betterleaks with the place of its secret.
type match struct {
	*report.Finding
	span
	// values are the secret, its encoded form if it had one, and the secrets that it is paired with.
	values []string
}

// matches are all the findings in one piece.
type matches struct {
	*piece
	all []match
	// hidden are the places of all their secrets, in order.
	hidden     []span
	lineStarts []int
}

func locate(p *piece, found []report.Finding) *matches {
	ms := &matches{piece: p, lineStarts: []int{0}}
	if len(found) == 0 {
		return ms
	}
	for line := range strings.Lines(p.text) {
		ms.lineStarts = append(ms.lineStarts, ms.lineStarts[len(ms.lineStarts)-1]+len(line))
	}
	for i := range found {
		f := &found[i]
		m := match{Finding: f}
		if f.Secret != "" {
			m.span = ms.hide(&m, f.Secret, f.StartLine, f.StartColumn, f.EndLine, f.EndColumn)
		}
		for _, set := range f.ComponentSets {
			for _, part := range set.Components {
				// Optional parts are user and host names, which should stay readable.
				if !part.Optional {
					ms.hide(&m, part.Secret, part.StartLine, part.StartColumn, part.EndLine, part.EndColumn)
				}
			}
		}
		ms.all = append(ms.all, m)
	}
	slices.SortFunc(ms.hidden, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return ms
}

// hide finds a secret within its match. One that is not there as it reads was decoded, and then the whole match is secret.
func (ms *matches) hide(m *match, secret string, startLine, startColumn, endLine, endColumn int) span {
	at := span{ms.lineStarts[startLine-1] + startColumn - 1, min(ms.lineStarts[endLine-1]+endColumn, len(ms.text))}
	if offset := strings.LastIndex(ms.text[at.start:at.end], secret); offset >= 0 {
		at = span{at.start + offset, at.start + offset + len(secret)}
	}
	for _, value := range [...]string{secret, ms.text[at.start:at.end]} {
		if !slices.Contains(m.values, value) {
			m.values = append(m.values, value)
		}
	}
	ms.hidden = append(ms.hidden, at)
	return at
}

// owned leaves out the matches that a neighbouring piece or a better rule reports.
func (ms *matches) owned() []match {
	return slices.DeleteFunc(slices.Clone(ms.all), func(m match) bool {
		if m.Secret == "" {
			return false
		}
		covers := func(other match) bool { return !isExtra(other.RuleID) && other.start < m.end && m.start < other.end }
		return m.start < ms.from || m.start >= ms.to || isExtra(m.RuleID) && slices.ContainsFunc(ms.all, covers)
	})
}

func (ms *matches) draft(m match, root string) (*finding.Draft, error) {
	draft := &finding.Draft{Content: m.Secret, SecretValue: m.Secret, Secrets: m.values, Finding: finding.Finding{
		Rule: m.RuleID, Category: finding.Secret, Severity: severityOf(m.Finding), Path: ms.path,
		Message: titleOf(m.RuleID) + " in the source", Metadata: finding.Metadata{CWE: []int{hardCoded}},
	}}
	if m.Secret == "" {
		// The rule knows the file by its name, so all of the file is the secret.
		var err error
		draft.Content, err = digest(filepath.Join(root, ms.path))
		return draft, err
	}
	index := ms.lineAt(m.start)
	column := m.start - ms.lineStarts[index]
	if index == 0 {
		column += ms.column
	}
	draft.Line, draft.Column, draft.EndLine = ms.number(index), int32(column+1), ms.number(ms.lineAt(m.end-1))
	draft.Snippet, draft.SnippetLine = ms.snippet(m.span)
	return draft, nil
}

func (ms *matches) lineAt(offset int) int {
	next, _ := slices.BinarySearch(ms.lineStarts, offset+1)
	return next - 1
}

func (ms *matches) number(index int) int32 { return int32(ms.line + index + 1) }

func digest(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), err
}
