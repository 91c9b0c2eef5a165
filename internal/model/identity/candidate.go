package identity

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"unique"

	"vaglio/internal/model/finding"
)

// kind says what a finding can be recognised by, apart from its fingerprint.
type kind uint8

const (
	withCode kind = iota
	// withoutCode has only its message, its place and perhaps the tool's hash of its line.
	withoutCode
	dependency
	secret
	maskedSecret
)

// candidate is a finding that its key did not match. Texts are hashed, since there may be a million candidates.
type candidate struct {
	// index is the place of its entry.
	index int
	// fingerprint has no twin number.
	fingerprint  finding.Fingerprint
	path         string
	line, column int32
	kind         kind
	paired       bool
	// addedTwin marks a finding that the earlier scan's twins were all tried for. No weaker pass may pair it.
	addedTwin   bool
	hasLineHash bool
	// rule covers the scanner too.
	rule, message uint64
	// content is what the finding is about, whatever the formatting, or 0 if that is unknown.
	// context also covers the lines that the report shows around it.
	content, context uint64
	// statement is the whole statement, however it is wrapped, or 0. With startsEarlier, only that tells the code from other code.
	statement     uint64
	startsEarlier bool
}

var seed = maphash.MakeSeed()

func hash(texts ...string) uint64 { return maphash.String(seed, strings.Join(texts, "\x00")) }

// describe loads the wanted entries as candidates, in the order of their positions.
func describe(scan Scan, wanted func(index int) bool) ([]*candidate, error) {
	indexes := map[uint32]int{}
	for i, entry := range scan.Entries {
		if wanted(i) {
			indexes[entry.Ordinal] = i
		}
	}
	if len(indexes) == 0 {
		return nil, nil
	}
	candidates := make([]*candidate, 0, len(indexes))
	err := scan.Load(slices.Sorted(maps.Keys(indexes)), func(ordinal uint32, f *finding.Finding) {
		candidates = append(candidates, newCandidate(indexes[ordinal], f))
	})
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column), cmp.Compare(a.index, b.index))
	})
	return candidates, err
}

func newCandidate(index int, f *finding.Finding) *candidate {
	c := &candidate{
		index: index, fingerprint: f.Fingerprint.Twin(0), path: unique.Make(f.Path).Value(), line: f.Line, column: f.Column,
		rule: hash(f.Scanner, f.Rule), message: hash(f.Message), hasLineHash: f.Metadata.LineHash != "",
	}
	switch {
	case f.Metadata.Masked:
		c.kind = maskedSecret
	case f.Category == finding.Secret:
		// Different secrets look alike once they are redacted.
		if c.kind = secret; f.Metadata.SecretID != "" {
			c.content = hash(f.Metadata.SecretID)
		}
	case f.Metadata.Package != "":
		c.kind, c.content = dependency, hash(f.Metadata.Ecosystem, f.Metadata.Package)
	case strings.TrimSpace(f.Snippet) == "":
		if c.kind, c.content = withoutCode, hash(f.Message, fmt.Sprint(f.Line, f.Column)); c.hasLineHash {
			c.content = hash(f.Metadata.LineHash)
		}
	case f.Metadata.StartsEarlier:
		c.content, c.startsEarlier = hash(f.Metadata.LineHash), true
	default:
		if code := flaggedCode(f); !strings.Contains(code, finding.Redacted) && !strings.HasSuffix(code, "…") {
			c.content = hash(withoutFormatting(code))
		}
	}
	if c.context = c.content; c.kind == withCode || c.kind == secret {
		c.context = hash(withoutFormatting(f.Snippet))
	} else if c.kind == dependency {
		c.context = hash(f.Metadata.Version) // Its twins are other versions in the same lock file.
	}
	if c.kind == withCode && c.hasLineHash {
		c.statement = hash(f.Metadata.LineHash)
	}
	return c
}

// flaggedCode returns the lines of the snippet that the finding points at.
func flaggedCode(f *finding.Finding) string {
	lines := strings.Split(f.Snippet, "\n")
	first, last := int(f.Line-f.SnippetLine), int(max(f.Line, f.EndLine)-f.SnippetLine)
	if f.SnippetLine == 0 || first < 0 || first >= len(lines) {
		return f.Snippet
	}
	return strings.Join(lines[first:min(last+1, len(lines))], "\n")
}

// withoutFormatting removes what a formatter changes: white space and line continuations outside
// strings, the choice of quotes, and a comma or semicolon that ends a list or the code.
func withoutFormatting(code string) string {
	kept := make([]byte, 0, len(code))
	var quote byte
	for i := 0; i < len(code); i++ {
		switch c := code[i]; {
		case c == '\n':
			// A snippet can begin inside a string, so no quote is trusted beyond its line.
			quote = 0
		case quote != 0 && c == '\\' && i+1 < len(code):
			i++
			if code[i] != '\'' && code[i] != '"' {
				kept = append(kept, c)
			}
			kept = append(kept, code[i])
		case c == quote:
			kept, quote = append(kept, '"'), 0
		case quote != 0:
			kept = append(kept, c)
		case c == '"' || c == '\'':
			kept, quote = append(kept, '"'), c
		case c == ')' || c == ']' || c == '}':
			kept = append(bytes.TrimSuffix(kept, []byte{','}), c)
		case c > ' ' && c != '\\':
			kept = append(kept, c)
		}
	}
	return string(bytes.TrimRight(kept, ",;"))
}
