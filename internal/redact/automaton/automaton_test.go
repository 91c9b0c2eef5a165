package automaton

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAFullAutomatonStillMissesNoMatch(t *testing.T) {
	a := MustCompile(`a[ab]{20}c`, nil)
	random := rand.New(rand.NewPCG(3, 4))
	var text strings.Builder
	for range 4 * maxStates {
		text.WriteByte("ab"[random.IntN(2)])
	}
	if mayMatch, _ := a.MayMatch(text.String() + strings.Repeat("a", 21) + "c"); !mayMatch || len(a.states) > maxStates {
		t.Errorf("may match: %v, with %d states", mayMatch, len(a.states))
	}
	if mayMatch, _ := a.MayMatch("abc"); mayMatch {
		t.Error("it did not recover")
	}
}
