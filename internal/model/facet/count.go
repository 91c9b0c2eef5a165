package facet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
)

// Summary is a scan's counts at one revision.
type Summary struct {
	Total int `json:"total"`
	// Counted is the number that are open or need review.
	Counted    int                      `json:"counted"`
	New        int                      `json:"new"`
	Components int                      `json:"components"`
	Severities map[finding.Severity]int `json:"severities"`
	States     map[finding.State]int    `json:"states"`
	CountedAll gate.Counts              `json:"counted_all"`
	CountedNew gate.Counts              `json:"counted_new"`
}

// Summary counts the view.
func (v *View) Summary() Summary {
	counted, fresh := v.Counted(), v.Any(New, Yes)
	return Summary{
		Total: int(v.Present.GetCardinality()), Counted: int(counted.GetCardinality()),
		New: int(v.Present.AndCardinality(fresh)), Components: v.Components,
		Severities: countEach(v, Severity, finding.Severities, v.Present), States: countEach(v, State, finding.States, v.Present),
		CountedAll: v.gateCounts(counted), CountedNew: v.gateCounts(roaring.And(counted, fresh)),
	}
}

func (v *View) gateCounts(within *Set) gate.Counts {
	return gate.Counts{
		Severities: countEach(v, Severity, finding.Severities, within),
		Secrets:    int(within.AndCardinality(v.GateSecrets())),
		Exploited:  int(within.AndCardinality(v.Any(Exploited, Yes))),
	}
}

// GateSecrets returns the findings that "any secret fails" counts, whatever their state.
// The doubtful mark decides, not the severity: a secret that its own tool rated as info still counts.
func (v *View) GateSecrets() *Set {
	return roaring.AndNot(v.Any(Category, string(finding.Secret)), v.Any(Doubtful, Yes))
}

func countEach[T ~string](v *View, name Name, values []T, within *Set) map[T]int {
	counts := make(map[T]int, len(values))
	for _, value := range values {
		counts[value] = int(within.AndCardinality(v.Any(name, string(value))))
	}
	return counts
}

// Count is how many findings have one value.
type Count struct {
	Value string `json:"value"`
	Count int    `json:"count"`
	// from is the ordinal at which to look for a file's first counted finding.
	from uint32
}

// Counts returns the facet's values that occur within the set, commonest first.
func (v *View) Counts(name Name, within *Set) []Count {
	counts := []Count{}
	for value, set := range v.sets(name) {
		if n := set.AndCardinality(within); n > 0 {
			counts = append(counts, Count{Value: value, Count: int(n)})
		}
	}
	return commonestFirst(counts)
}

// FileCounts returns the paths that occur within the set, commonest first.
func (v *View) FileCounts(within *Set) []Count {
	counts, place := []Count{}, map[string]int{}
	v.eachFile(func(path string, start, end uint64) {
		n := int(within.CardinalityInRange(start, end))
		if n == 0 {
			return
		}
		if _, seen := place[path]; !seen {
			place[path] = len(counts)
			counts = append(counts, Count{Value: path, from: uint32(start)})
		}
		counts[place[path]].Count += n
	})
	return commonestFirst(counts)
}

// First returns the first finding within the set that was counted, by Counts for that facet or by FileCounts.
func (v *View) First(name Name, count Count, within *Set) uint32 {
	if set := v.sets(name)[count.Value]; set != nil {
		return roaring.And(set, within).Minimum()
	}
	return uint32(within.NextValue(count.from))
}

func commonestFirst(counts []Count) []Count {
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Value, b.Value)) })
	return counts
}
