package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"vaglio/internal/redact/automaton"
)

// rule finds one kind of secret: the first group of its pattern that is not empty, or else the whole match.
type rule struct {
	pattern  string
	keywords []string
	// group overrides which group is the secret.
	group int
	// accept decides whether a match is a secret. Nil accepts all.
	accept func(m match) bool

	number    int
	automaton func() *automaton.Automaton
	regexp    func() *regexp.Regexp
}

// match is one place where a rule's pattern matched.
type match struct {
	text          string
	whole, secret span
	// after is where the rule's previous match ended.
	after int
	// ordinal counts the rule's earlier matches in this text.
	ordinal int
}

func (m match) value() string { return m.text[m.secret.start:m.secret.end] }

// unquoted returns the secret without the quotes that some patterns take with it.
func (m match) unquoted() span {
	if value := m.value(); len(value) > 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return span{m.secret.start + 1, m.secret.end - 1}
	}
	return m.secret
}

// lead returns the part of the match before the secret.
func (m match) lead() string { return m.text[m.whole.start:m.secret.start] }

// maxRules sizes a set of rules that fits on the stack.
const maxRules = 1024

// ruleSet finds secrets in three steps, each much slower than the last and needed less often:
// a keyword, the rule's automaton, and its regexp on the bytes that the automaton could not rule out.
type ruleSet struct{ keywords keywords }

var loadRules = sync.OnceValue(func() *ruleSet {
	set := new(ruleSet)
	for number, r := range append(engineRules(), structureRules()...) {
		r.number = number
		r.automaton = sync.OnceValue(func() *automaton.Automaton { return automaton.MustCompile(r.pattern, r.keywords) })
		r.regexp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.pattern) })
		for _, word := range r.keywords {
			set.keywords.add(word, r)
		}
	}
	return set
})

// window is a stretch of text in which a rule may match.
type window struct {
	rule *rule
	span
}

// find returns where the rules find secrets. It skips those that are exactly one of the known spans:
// they are removed anyway, and asking a rule's filter about them is slow.
func (set *ruleSet) find(text string, known []span) []span {
	found := pemBodies(text)
	windows := set.windows(text, make([]window, 0, 8))
	slices.SortStableFunc(windows, func(a, b window) int { return a.rule.number - b.rule.number })
	m := match{text: text}
	for i := 0; i < len(windows); {
		w := windows[i]
		if i > 0 && windows[i-1].rule != w.rule {
			m = match{text: text}
		}
		for i++; i < len(windows) && windows[i].rule == w.rule && windows[i].start <= w.end; i++ {
			w.end = max(w.end, windows[i].end)
		}
		if !slices.ContainsFunc(known, func(s span) bool { return w.holdsOnly(s, text) }) {
			found = w.search(&m, known, found)
		}
	}
	return found
}

// windows appends the stretches of the text in which a rule has a keyword and may match.
func (set *ruleSet) windows(text string, windows []window) []window {
	var done [maxRules / 64]uint64
	// Running an automaton from every keyword could take quadratic time. After this many bytes,
	// each rule's regexp is run once on all the rest of the text instead.
	budget := 1024 + 16*len(text)
	// Folding may shorten the text. The keywords' positions are then too early, and the regexp gets all the rest.
	folded := automaton.FoldToASCII(text)
	set.keywords.each(folded, func(r *rule, at int) {
		word, bit := &done[r.number/64], uint64(1)<<(r.number%64)
		if *word&bit != 0 {
			return
		}
		switch a := r.automaton(); {
		case !a.Anchored:
			*word |= bit
			if mayMatch, _ := a.MayMatch(text); mayMatch {
				windows = append(windows, window{r, span{0, len(text)}})
			}
		case budget < 0 || len(folded) != len(text):
			*word |= bit
			windows = append(windows, window{r, span{max(0, at-1), len(text)}})
		default:
			mayMatch, read := a.MayMatch(text[at:])
			if budget -= read; mayMatch {
				// One more byte at each end lets assertions such as \b see what is there.
				windows = append(windows, window{r, span{max(0, at-1), min(len(text), at+read+1)}})
			}
		}
	})
	return windows
}

// holdsOnly reports whether the window has nothing but the span, which is a whole word, and a byte or two around it.
func (w window) holdsOnly(s span, text string) bool {
	return s.start == w.start+1 && w.end <= s.end+2 && s.end < len(text) && strings.IndexByte(" \n\"'", text[s.end]) >= 0 &&
		strings.IndexByte(" \n\"'=", text[w.start]) >= 0 && (w.end <= s.end+1 || w.rule.automaton().Anchored && w.end < len(text)) &&
		!strings.ContainsAny(text[s.start:s.end], "=: ")
}

func (w window) search(m *match, known, found []span) []span {
	for _, groups := range w.rule.regexp().FindAllStringSubmatchIndex(m.text[w.start:w.end], -1) {
		group := w.rule.group
		for g := 1; group == 0 && 2*g < len(groups); g++ {
			if groups[2*g] < groups[2*g+1] {
				group = g
			}
		}
		m.whole = span{w.start + groups[0], w.start + groups[1]}
		m.secret = span{w.start + groups[2*group], w.start + groups[2*group+1]}
		if m.secret.start < m.secret.end && m.value() != Mark && !slices.Contains(known, m.unquoted()) && (w.rule.accept == nil || w.rule.accept(*m)) {
			found = append(found, m.unquoted())
		}
		m.after, m.ordinal = m.whole.end, m.ordinal+1
	}
	return found
}
