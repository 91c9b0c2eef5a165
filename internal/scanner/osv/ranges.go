package osv

import (
	"cmp"
	"slices"
	"strings"
)

// event is one point on a range's timeline; exactly one field is set.
type event struct {
	Introduced   string `json:"introduced,omitempty"`
	Fixed        string `json:"fixed,omitempty"`
	LastAffected string `json:"last_affected,omitempty"`
	Limit        string `json:"limit,omitempty"`
}

// beginning, as an introduced version, lies before all others, pre-releases of 0.0.0 included.
const beginning = "0"

func (e event) version() string { return cmp.Or(e.Introduced, e.Fixed, e.LastAffected) }

// span is an unbroken run of affected versions. Without an end it goes on for ever.
type span struct {
	from string
	end  event
}

// spans sorts a range's events and pairs them.
func (o *order) spans(events []event) []span {
	var spans []span
	open := slices.Contains(events, event{Introduced: beginning})
	if open {
		spans = append(spans, span{from: beginning})
	}
	events = slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.version() == "" || e.Introduced == beginning })
	slices.SortStableFunc(events, func(a, b event) int { return o.compare(a.version(), b.version()) })
	for i := range events {
		// Among events at one version, the one that changes the state goes first: an open
		// span ends before the next begins, and a span of one version begins before it ends.
		for j := i; j < len(events) && o.compare(events[i].version(), events[j].version()) == 0; j++ {
			if (events[j].Introduced == "") == open {
				events[i], events[j] = events[j], events[i]
				break
			}
		}
		switch e := events[i]; {
		case e.Introduced != "" && !open:
			spans, open = append(spans, span{from: e.Introduced}), true
		case e.Introduced == "" && open:
			spans[len(spans)-1].end, open = e, false
		}
	}
	return spans
}

func (o *order) within(version string, s span) bool {
	return (s.from == beginning || o.compare(version, s.from) >= 0) &&
		(s.end.Fixed == "" || o.compare(version, s.end.Fixed) < 0) &&
		(s.end.LastAffected == "" || o.compare(version, s.end.LastAffected) <= 0)
}

func (o *order) beforeLimits(version string, events []event) bool {
	limited := false
	for _, e := range events {
		if e.Limit == "" {
			continue
		}
		if strings.Contains(e.Limit, "*") || o.compare(version, e.Limit) < 0 {
			return true
		}
		limited = true
	}
	return !limited
}

func (s span) String() string {
	var bounds []string
	if s.from != beginning {
		bounds = append(bounds, ">= "+s.from)
	}
	if s.end.Fixed != "" {
		bounds = append(bounds, "< "+s.end.Fixed)
	} else if s.end.LastAffected != "" {
		bounds = append(bounds, "<= "+s.end.LastAffected)
	}
	return cmp.Or(strings.Join(bounds, ", "), "of all versions")
}

const listedReason = "is listed as affected"

// why says how the entry covers the version, or returns "" when it does not.
func (o *order) why(version string, entry *affected) string {
	for _, events := range entry.Ranges {
		if !o.beforeLimits(version, events) {
			continue
		}
		for _, s := range o.spans(events) {
			if o.within(version, s) {
				if last := events[len(events)-1]; s.end == (event{}) && !strings.Contains(last.Limit, "*") {
					s.end.Fixed = last.Limit // Both are exclusive, and read the same.
				}
				return "is in the affected range " + s.String()
			}
		}
	}
	if slices.ContainsFunc(entry.Versions, func(listed string) bool { return o.compare(version, listed) == 0 }) {
		return listedReason
	}
	return ""
}

// whyUnordered is why for a version that has no place in the order, such as a branch.
func whyUnordered(version string, entry *affected) string {
	if slices.Contains(entry.Versions, version) {
		return listedReason
	}
	for _, events := range entry.Ranges {
		if slices.Equal(events, []event{{Introduced: beginning}}) {
			return "is in the affected range " + span{from: beginning}.String()
		}
	}
	return ""
}

// fixesAbove returns, lowest first, the fixes that the entries name above the version.
func (o *order) fixesAbove(version string, entries []*affected) (fixes []string) {
	for _, entry := range entries {
		for _, e := range slices.Concat(entry.Ranges...) {
			if e.Fixed != "" && o.compare(e.Fixed, version) > 0 {
				fixes = append(fixes, e.Fixed)
			}
		}
	}
	slices.SortStableFunc(fixes, o.compare)
	return slices.Compact(fixes)
}

func (o *order) affects(version string, entries []*affected) bool {
	return slices.ContainsFunc(entries, func(entry *affected) bool { return o.why(version, entry) != "" })
}

// firstFix returns the lowest fix above the version that none of the entries calls affected.
// Where they disagree so that there is none, it returns the lowest fix that any of them names.
func (o *order) firstFix(version string, entries []*affected) string {
	fixes := o.fixesAbove(version, entries)
	if len(fixes) == 0 {
		return ""
	}
	return fixes[max(0, slices.IndexFunc(fixes, func(fix string) bool { return !o.affects(fix, entries) }))]
}
