package automaton

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// closure follows every instruction that reads nothing, but $ only at the end of the text.
func (a *Automaton) closure(pending []uint32, atEnd bool) (places []uint32) {
	seen := make([]bool, len(a.program.Inst))
	for len(pending) > 0 {
		place := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[place] {
			continue
		}
		seen[place] = true
		switch inst := &a.program.Inst[place]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstEmptyWidth:
			if inst.Arg == uint32(syntax.EmptyEndText) && !atEnd {
				places = append(places, place)
			} else {
				pending = append(pending, inst.Out)
			}
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		default:
			places = append(places, place)
		}
	}
	slices.Sort(places)
	return places
}

func accepts(inst *syntax.Inst, c byte) bool {
	switch {
	case len(inst.Rune) == 0:
		return false
	case c < utf8.RuneSelf:
		return inst.MatchRune(rune(c))
	default:
		return inst.Rune[len(inst.Rune)-1] >= utf8.RuneSelf || inst.MatchRune(longS) || inst.MatchRune(kelvin)
	}
}

// The only characters beyond ASCII that are another case of an ASCII letter.
const longS, kelvin = '\u017f', '\u212a'

func (a *Automaton) classify() {
	// Counted repeats share their ranges, so few instructions differ.
	var distinct []*syntax.Inst
	for i := range a.program.Inst {
		inst := &a.program.Inst[i]
		same := func(other *syntax.Inst) bool { return inst.Arg == other.Arg && slices.Equal(inst.Rune, other.Rune) }
		if len(inst.Rune) > 0 && !slices.ContainsFunc(distinct, same) {
			distinct = append(distinct, inst)
		}
	}
	numbers := map[string]uint8{}
	for c := range byte(len(a.class)) {
		signature := make([]byte, len(distinct))
		for i, inst := range distinct {
			if accepts(inst, c) {
				signature[i] = 1
			}
		}
		number, known := numbers[string(signature)]
		if !known {
			number = uint8(len(numbers)) //nolint:gosec // At most 129.
			numbers[string(signature)] = number
		}
		a.class[c] = number
	}
	a.classes = len(numbers)
}

// spellsKeyword reports whether every way on from these places completes the prefix to a keyword.
func (a *Automaton) spellsKeyword(places []uint32, prefix string, keywords []string) bool {
	if slices.Contains(keywords, prefix) {
		return true
	}
	if a.matches(places) || !slices.ContainsFunc(keywords, func(word string) bool { return strings.HasPrefix(word, prefix) }) {
		return false
	}
	// Both cases of a letter go on together, since keywords ignore case.
	next := map[rune][]uint32{}
	for c := range byte(utf8.RuneSelf) {
		if stepped := a.step(places, c); stepped != nil {
			next[unicode.ToLower(rune(c))] = append(next[unicode.ToLower(rune(c))], stepped...)
		}
	}
	for c, stepped := range next {
		if !a.spellsKeyword(a.closure(stepped, true), prefix+string(c), keywords) {
			return false
		}
	}
	return len(next) > 0
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
