package finding

import "slices"

// State is where review has put a finding.
type State string

// The seven states.
const (
	Open          State = "open"
	NeedsReview   State = "needs_review"
	GateExempt    State = "gate_exempt"
	AcceptedRisk  State = "accepted_risk"
	Ignore        State = "ignore"
	FalsePositive State = "false_positive"
	Fixed         State = "fixed"
)

// States lists them all.
var States = []State{Open, NeedsReview, GateExempt, AcceptedRisk, Ignore, FalsePositive, Fixed}

// Valid reports whether s is one of the seven.
func (s State) Valid() bool { return slices.Contains(States, s) }

// Counts reports whether the gate counts a finding in this state. Every other state needs a reason.
func (s State) Counts() bool { return s == Open || s == NeedsReview }

// CountedStates names the states that the gate counts, as filters and facets spell them.
func CountedStates() (names []string) {
	for _, state := range States {
		if state.Counts() {
			names = append(names, string(state))
		}
	}
	return names
}

// Suppressed reports whether the state says that there is nothing left to act on.
func (s State) Suppressed() bool { return s == Ignore || s == FalsePositive || s == Fixed }

// MayExpire reports whether a decision for this state may have an end.
func (s State) MayExpire() bool { return s == GateExempt || s == AcceptedRisk }
