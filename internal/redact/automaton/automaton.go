// Package automaton quickly rules out texts that a regular expression cannot match. Go's regexp
// takes some tens of nanoseconds a byte, and most texts that redaction sees hold no secret.
package automaton

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// maxStates bounds one automaton's memory. Past it, the automaton answers "may match" and starts afresh.
const maxStates = 3000

// Automaton is a regexp's program as a deterministic automaton, whose states are made as texts
// need them. It is looser than the regexp in two ways, which only add matches: assertions other
// than $ always hold, and all characters beyond ASCII count as one. It is safe for concurrent use.
type Automaton struct {
	program *syntax.Prog
	// class numbers the characters that the program tells apart. The last stands for all beyond ASCII.
	class   [utf8.RuneSelf + 1]uint8
	classes int
	// Anchored says that every match starts with one of the keywords.
	Anchored bool
	start    atomic.Pointer[state]

	mutex  sync.Mutex
	states map[string]*state
}

// state is a set of places (instructions) in the program. The empty set is a dead end.
type state struct {
	places []uint32
	// matches holds wherever the text goes on, matchesAtEnd if it ends here.
	matches, matchesAtEnd bool
	next                  []atomic.Pointer[state]
}

// MustCompile panics if the pattern is invalid. Every match must contain one of the keywords, which are in lower case.
func MustCompile(pattern string, keywords []string) *Automaton {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	must(err)
	program, err := syntax.Compile(parsed.Simplify())
	must(err)
	a := &Automaton{program: program, states: map[string]*state{}}
	a.classify()
	start := a.closure([]uint32{a.entry()}, false)
	a.Anchored = a.spellsKeyword(start, "", keywords)
	a.start.Store(a.intern(start))
	return a
}

func (a *Automaton) entry() uint32 { return uint32(a.program.Start) } //nolint:gosec // An index of the program.

// MayMatch reports whether a match may begin at the start of the text or, if the automaton is not
// anchored, anywhere in it. It also returns how many bytes it read: no anchored match is longer.
func (a *Automaton) MayMatch(text string) (mayMatch bool, read int) {
	s := a.start.Load()
	for read < len(text) && len(s.places) > 0 {
		c := text[read]
		if read++; c >= utf8.RuneSelf {
			_, size := utf8.DecodeRuneInString(text[read-1:])
			c, read = utf8.RuneSelf, read-1+size
		}
		next := s.next[a.class[c]].Load()
		if next == nil {
			if next = a.grow(s, c); next == nil {
				return true, len(text)
			}
		}
		if s = next; s.matches {
			if mayMatch = true; !a.Anchored {
				return true, len(text)
			}
		}
	}
	return mayMatch || s.matchesAtEnd, read
}

func (a *Automaton) grow(from *state, c byte) *state {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	places := a.step(from.places, c)
	if !a.Anchored {
		places = append(places, a.entry())
	}
	to := a.intern(a.closure(places, false))
	if to == nil {
		a.states = map[string]*state{}
		a.start.Store(a.intern(a.start.Load().places))
	}
	from.next[a.class[c]].Store(to)
	return to
}

// intern returns the one state for these places, or nil when there is no room for it.
func (a *Automaton) intern(places []uint32) *state {
	var key []byte
	for _, place := range places {
		key = binary.AppendUvarint(key, uint64(place))
	}
	s := a.states[string(key)]
	if s == nil && len(a.states) < maxStates {
		s = &state{places: places, matches: a.matches(places), next: make([]atomic.Pointer[state], a.classes)}
		s.matchesAtEnd = a.matches(a.closure(slices.Clone(places), true))
		a.states[string(key)] = s
	}
	return s
}

func (a *Automaton) matches(places []uint32) bool {
	return slices.ContainsFunc(places, func(place uint32) bool { return a.program.Inst[place].Op == syntax.InstMatch })
}

func (a *Automaton) step(places []uint32, c byte) (next []uint32) {
	for _, place := range places {
		if inst := &a.program.Inst[place]; accepts(inst, c) {
			next = append(next, inst.Out)
		}
	}
	return next
}

// FoldToASCII replaces the two characters beyond ASCII that a case-insensitive pattern takes for ASCII letters.
func FoldToASCII(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, string(longS), "s"), string(kelvin), "k")
}
