package facet

import (
	"maps"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/finding"
)

// View is a scan's evidence together with the states of review at one collection revision.
// It never changes, so any number of readers may share it.
type View struct {
	*Index
	Revision int64
	// LastDecision is the id of the latest change that the view includes.
	LastDecision int64
	// Present leaves out deleted findings. Decided holds those with any history.
	Present, Decided *Set
	// Withdrawn holds those of Decided whose every decision was undone.
	Withdrawn *Set
	states    map[string]*Set
	expiring  map[int64]*Set // by Unix microsecond
}

// Change is one decision, undo, expiry or deletion, with the findings that it applies to.
type Change struct {
	ID       int64
	Ordinals *Set
	// State is empty for a deletion.
	State     finding.State
	ExpiresAt *time.Time
	// Withdraws says that the findings are left without a decision.
	Withdraws bool
}

// Published returns the view in which every finding is open.
func Published(index *Index) *View {
	all := roaring.New()
	all.AddRange(0, uint64(index.Size))
	view := &View{Index: index, Revision: 1, Present: all, Decided: roaring.New(), Withdrawn: roaring.New(), states: map[string]*Set{}, expiring: map[int64]*Set{}}
	for _, state := range finding.States {
		view.states[string(state)] = roaring.New()
	}
	view.states[string(finding.Open)] = all
	return view
}

// After returns the view at a later revision, reached by the changes in order.
func (v *View) After(revision int64, changes ...Change) *View {
	next := *v
	next.Revision, next.states, next.expiring = revision, maps.Clone(v.states), maps.Clone(v.expiring)
	// Each set is copied when it is first changed, and only then.
	copies := map[*Set]bool{}
	own := func(set *Set) *Set {
		if !copies[set] {
			set = set.Clone()
			copies[set] = true
		}
		return set
	}
	with := func(set, ordinals *Set) *Set {
		if set == nil {
			set = roaring.New()
		}
		set = own(set)
		set.Or(ordinals)
		return set
	}
	without := func(set, ordinals *Set) *Set {
		if set.Intersects(ordinals) {
			set = own(set)
			set.AndNot(ordinals)
		}
		return set
	}
	for _, change := range changes {
		next.LastDecision = max(next.LastDecision, change.ID)
		for state, set := range next.states {
			next.states[state] = without(set, change.Ordinals)
		}
		for at, set := range next.expiring {
			if next.expiring[at] = without(set, change.Ordinals); next.expiring[at].IsEmpty() {
				delete(next.expiring, at)
			}
		}
		if change.State == "" {
			next.Present = without(next.Present, change.Ordinals)
			continue
		}
		next.Decided = with(next.Decided, change.Ordinals)
		if change.Withdraws {
			next.Withdrawn = with(next.Withdrawn, change.Ordinals)
		} else {
			next.Withdrawn = without(next.Withdrawn, change.Ordinals)
		}
		next.states[string(change.State)] = with(next.states[string(change.State)], change.Ordinals)
		if change.ExpiresAt != nil && !change.Ordinals.IsEmpty() {
			at := change.ExpiresAt.UnixMicro()
			next.expiring[at] = with(next.expiring[at], change.Ordinals)
		}
	}
	return &next
}

// With returns the view with a facet added or replaced, whose sets come from outside the evidence.
func (v *View) With(name Name, sets map[string]*Set) *View {
	next, index := *v, *v.Index
	index.Sets = map[Name]map[string]*Set{}
	maps.Copy(index.Sets, v.Sets)
	index.Sets[name] = sets
	next.Index = &index
	return &next
}

// NextExpiry is when the first decision in force ends, or nil.
func (v *View) NextExpiry() *time.Time {
	var first *time.Time
	for at := range v.expiring {
		if moment := time.UnixMicro(at); first == nil || moment.Before(*first) {
			first = &moment
		}
	}
	return first
}

// Expiries returns, by ordinal, when each decision that has an end ends, in Unix microseconds.
func (v *View) Expiries() map[uint32]int64 {
	expiries := map[uint32]int64{}
	for at, set := range v.expiring {
		for ordinal := range roaring.Values(set) {
			expiries[ordinal] = at
		}
	}
	return expiries
}

// Expired returns the findings whose decision had ended by now.
func (v *View) Expired(now time.Time) *Set {
	expired := roaring.New()
	for at, set := range v.expiring {
		if at <= now.UnixMicro() {
			expired.Or(set)
		}
	}
	return expired
}

func (v *View) sets(name Name) map[string]*Set {
	if name == State {
		return v.states
	}
	if column := v.Columns[name]; column != nil {
		return column.sets()
	}
	return v.Sets[name]
}

// Has reports whether the finding has that value.
func (v *View) Has(name Name, value string, ordinal uint32) bool {
	set := v.sets(name)[value]
	return set != nil && set.Contains(ordinal)
}

// Any returns the findings that have one of the values, deleted ones included.
func (v *View) Any(name Name, values ...string) *Set {
	if name == Secret {
		return v.secrets.find(values)
	}
	var sets []*Set
	for _, value := range values {
		if set := v.sets(name)[value]; set != nil {
			sets = append(sets, set)
		}
	}
	if len(sets) == 1 {
		return sets[0]
	}
	return roaring.FastOr(sets...)
}

// Counted returns the findings that the gate counts.
func (v *View) Counted() *Set { return v.Any(State, finding.CountedStates()...) }
