package facet_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// A web process shares one view among all requests. Under the race detector, this also
// shows that no bitmap operation writes to the sets that it reads.
func TestAViewCanBeSharedBetweenGoroutines(t *testing.T) {
	const size = 70_000 // More than one of Roaring's containers.
	built := facet.NewIndex()
	for i := range size {
		built.Add(&finding.Finding{Severity: finding.Severities[i%3], Rule: fmt.Sprint("rule", i%7), Path: fmt.Sprint("file", i/1000)})
	}
	shared := facet.Published(decoded(t, encoded(t, built))).After(2, facet.Change{Ordinals: roaring.BitmapOf(size - 1), State: finding.Ignore})

	var requests sync.WaitGroup
	for request := range uint32(8) {
		requests.Go(func() {
			own := shared.After(3, facet.Change{Ordinals: roaring.BitmapOf(request), State: finding.Ignore})
			rules := own.Any(facet.Rule, "rule0", "rule1")
			own.Counts(facet.Severity, rules)
			own.FileCounts(rules)
			if before, after := shared.Summary().Counted, own.Summary().Counted; before != size-1 || after != size-2 {
				t.Errorf("the shared view counts %d findings, and the one after a decision %d", before, after)
			}
		})
	}
	requests.Wait()
}
