package secrets

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
)

// span is a range of bytes in a piece's text.
type span struct{ start, end int }

// match is a rule's match, with the place of its secret.
type match struct {
	span
	rule, description string
	severity          finding.Severity
	reason            finding.SecretReason
	// secret is empty if the rule knows the file by its name. identity is what the fingerprint covers.
	secret, identity string
	// values are the secret, its encoded form if it had one, and the secrets that it is paired with.
	values []string
}

// matches are all the findings in one piece.
type matches struct {
	*piece
	reported []match
	// hidden are the places that snippets must not show, in order and apart.
	hidden     []span
	lineStarts []int
}

// newMatches leaves out what is no secret, and what a better rule or a neighbouring piece reports.
func newMatches(p *piece, all []match, hidden []span) *matches {
	ms := &matches{piece: p, lineStarts: []int{0}}
	if len(all) == 0 {
		return ms
	}
	for line := range strings.Lines(p.text) {
		ms.lineStarts = append(ms.lineStarts, ms.lineStarts[len(ms.lineStarts)-1]+len(line))
	}
	for _, m := range all {
		hidden = append(hidden, m.span)
	}
	ms.hidden = joined(hidden)
	all = slices.DeleteFunc(all, func(m match) bool { return m.reason == finding.NotASecret })
	ms.reported = slices.DeleteFunc(onePerSecret(all), func(m match) bool { return m.secret != "" && (m.start < p.from || m.start >= p.to) })
	return ms
}

// joined sorts the spans, joins those that overlap and drops the empty ones.
func joined(spans []span) (apart []span) {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	for _, s := range spans {
		if last := len(apart) - 1; last >= 0 && s.start < apart[last].end {
			apart[last].end = max(apart[last].end, s.end)
		} else if s.start < s.end {
			apart = append(apart, s)
		}
	}
	return apart
}

func (ms *matches) draft(m match, root string) (*finding.Draft, error) {
	draft := &finding.Draft{Content: m.identity, SecretValue: m.secret, Secrets: m.values, Finding: finding.Finding{
		Rule: m.rule, Category: finding.Secret, Severity: m.severity, Path: ms.path,
		Message: titleOf(m.rule) + " in the source", Metadata: finding.Metadata{CWE: []int{hardCoded}, SecretReason: m.reason},
	}}
	if m.reason.Doubtful() {
		draft.Severity = finding.Info
	}
	if m.secret == "" {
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
