package alert_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
	"vaglio/internal/store/alertindex"
	"vaglio/internal/testkit/apptest"
)

func TestAnIndexThatFollowsChangesEqualsOneReadAfresh(t *testing.T) {
	w := newWorld(t)
	read := func(cache *alertindex.Cache) string {
		var lines []string
		for _, kind := range must(cache.Projects(t.Context(), w.Queries, false, []int64{w.shop}))[0].Kinds {
			for _, set := range kind.Sets {
				lines = append(lines, fmt.Sprint(kind.Traits, kind.Count, set))
			}
		}
		return strings.Join(slices.Sorted(slices.Values(lines)), "\n")
	}
	var always, sometimes, seldom alertindex.Cache
	random, words := rand.New(rand.NewPCG(1, 1)), strings.Fields("ha hb hc la lb ma mb mc")
	var latest int64
	// There are more steps than the log of changes keeps, so the reader that looks seldom has to start again.
	const steps = 240
	for step := range steps {
		if step%12 == 0 {
			random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
			latest = w.Scan("shop", "main", findings(strings.Join(words[:5], " "))...).ID
		} else {
			f := must(w.Review.List(t.Context(), operator, latest, review.Query{})).Items[random.IntN(5)]
			next := finding.States[(slices.Index(finding.States, f.State)+1)%len(finding.States)]
			_, err := w.Review.Decide(t.Context(), operator, review.Expected{ID: f.ID, Revision: f.Revision}, review.Choice{State: next, Reason: "Checked."})
			apptest.Check(t, err)
		}
		want := read(new(alertindex.Cache))
		for cache, looks := range map[*alertindex.Cache]bool{&always: true, &sometimes: step%7 == 0, &seldom: step%(steps-1) == 0} {
			if looks {
				same(t, fmt.Sprint("the index at step ", step), read(cache), want)
			}
		}
	}
}
