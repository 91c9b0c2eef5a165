package redact

import "strings"

const (
	// distinctLength is the length from which a value that is no word occurs nowhere by chance.
	distinctLength = 8
	// A value shorter than these is left alone in other findings, and in its own goes only as a whole word.
	sharedLength, ownLength = 4, 3
)

// values finds reported secrets. The less distinct a value is, the more context it needs,
// or a password such as "admin" would be cut out of every path and rule id.
type values struct {
	// anywhere match even inside a word, tokens only as a whole word, and words never in a path or an id.
	anywhere, tokens, words prefixSet
	// choose returns the set for a value, if any.
	choose func(*values, string) *prefixSet
	// special marks the bytes of the values that an encoder might escape.
	special [256]bool
}

// sharedValues is for the secrets of a whole result.
func sharedValues() *values {
	return &values{
		anywhere: prefixSet{width: distinctLength}, tokens: prefixSet{width: sharedLength}, words: prefixSet{width: sharedLength},
		choose: func(v *values, value string) *prefixSet {
			switch {
			case len(value) < sharedLength || isCommonWord(value) || strings.Trim(value, "*") == "":
				return nil
			case isWordy(value):
				return &v.words
			case len(value) < distinctLength:
				return &v.tokens
			default:
				return &v.anywhere
			}
		},
	}
}

// removesAnywhere reports whether the secret, in the only form that it can take, needs no context to be found.
func (v *values) removesAnywhere(secret string) bool {
	return v != nil && len(secret) >= distinctLength && len(secret) <= pieceLength && !strings.ContainsAny(secret, " \n\\") &&
		len(v.anywhere.heads) > 0 && v.anywhere.holds(digest(secret))
}

// distinct returns the first few of the spans that hold a value which goes wherever it occurs. The rules need not look at those.
func distinct(text string, spans []span) (kept []span) {
	for _, s := range spans[:min(len(spans), 8)] {
		if value := text[s.start:s.end]; len(value) >= distinctLength && !isWordy(value) {
			kept = append(kept, s)
		}
	}
	return kept
}

// ownValues is for the secrets of one finding, in whose texts even the shortest is no coincidence.
func ownValues() *values {
	return &values{
		anywhere: prefixSet{width: ownLength}, tokens: prefixSet{width: 1},
		choose: func(v *values, value string) *prefixSet {
			if len(value) < ownLength {
				return &v.tokens
			}
			return &v.anywhere
		},
	}
}

// index returns values of that kind with the secrets, or nil for none.
func index(kind func() *values, secrets []string) *values {
	if len(secrets) == 0 {
		return nil
	}
	v := kind()
	for _, secret := range secrets {
		v.add(secret)
	}
	v.seal()
	return v
}

// add takes a secret in each form in which it may recur.
func (v *values) add(secret string) {
	v.addForm(secret)
	if strings.Contains(secret, " ") {
		v.addForm(strings.ReplaceAll(secret, " ", "+"))
	}
	if lines := strings.ReplaceAll(secret, `\n`, "\n"); strings.Contains(lines, "\n") {
		for line := range strings.Lines(lines) {
			// Armour and lone brackets are not secret.
			if line = strings.TrimSpace(line); len(line) >= 4 && !strings.HasPrefix(line, "-----") {
				v.addForm(line)
			}
		}
	}
}

// addForm takes a long value in pieces, which also catches most of one that was cut.
func (v *values) addForm(value string) {
	if value = strings.TrimSpace(value); value == "" {
		return
	}
	set := v.choose(v, value)
	if set == nil {
		return
	}
	for i := range len(value) {
		v.special[value[i]] = !isAlphanumeric(value[i])
	}
	for start := 0; start+pieceLength < len(value); start += pieceLength {
		set.add(value[start : start+pieceLength])
	}
	set.add(value[max(0, len(value)-pieceLength):])
}

func (v *values) seal() {
	v.anywhere.seal()
	v.tokens.seal()
	v.words.seal()
}

// find returns where the values are, plain or escaped. Unless the caller knows the text for prose,
// one without spaces, quotes or assignments is taken for a path or an id.
func (v *values) find(text string, prose bool) []span {
	if v == nil {
		return nil
	}
	prose = len(v.words.heads) > 0 && (prose || strings.ContainsAny(text, " \t\n\"'="))
	found := v.findPlain(text, prose)
	for _, scheme := range escapeSchemes {
		if decoded, origins := scheme.decode(text, &v.special); origins != nil {
			for _, s := range v.findPlain(decoded, prose) {
				found = append(found, span{origins[s.start], origins[s.end]})
			}
		}
	}
	return found
}

func (v *values) findPlain(text string, prose bool) []span {
	isToken := func(s span) bool { return isEdge(text, s.start) && isEdge(text, s.end) }
	found := v.anywhere.find(text, func(span) bool { return true })
	found = append(found, v.tokens.find(text, isToken)...)
	if prose {
		found = append(found, v.words.find(text, func(s span) bool {
			isFolder := strings.HasSuffix(text[:s.start], "/") && strings.HasPrefix(text[s.end:], "/")
			return (s.end-s.start >= distinctLength || isToken(s)) && !isFolder
		})...)
	}
	return found
}

// isEdge reports whether the position splits no word. An escape such as \n or %20 is no part of one.
func isEdge(text string, at int) bool {
	return at == 0 || at == len(text) || !isAlphanumeric(text[at-1]) || !isAlphanumeric(text[at]) ||
		at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%'
}
