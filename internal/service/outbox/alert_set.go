package outbox

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"vaglio/internal/model/finding"
)

// maxItems is how many alerts an event names. It only counts the others.
const maxItems = 10

// AlertSet collects the alerts of one event, at a few bits each. The zero value is empty.
type AlertSet struct {
	// byRank has the ids for each of finding.Severities.
	byRank      []roaring64.Bitmap
	regressions roaring64.Bitmap
}

// Add includes an alert. One that is added with several severities has the worst of them.
func (s *AlertSet) Add(id int64, severityRank int16) {
	if s.byRank == nil {
		s.byRank = make([]roaring64.Bitmap, len(finding.Severities))
	}
	s.byRank[severityRank].Add(uint64(id))
}

// MarkRegression notes that an alert had been fixed before.
func (s *AlertSet) MarkRegression(id int64) { s.regressions.Add(uint64(id)) }

// IsEmpty reports whether no alert was added.
func (s *AlertSet) IsEmpty() bool { return s.byRank == nil }

// Summary counts the alerts of that severity or a worse one, and names the worst.
func (s *AlertSet) Summary(least finding.Severity) *Alerts {
	summary, worse := &Alerts{Severities: map[finding.Severity]int{}}, roaring64.New()
	for rank := range min(least.Rank()+1, len(s.byRank)) {
		severity, ids := finding.Severities[rank], roaring64.AndNot(&s.byRank[rank], worse)
		if ids.IsEmpty() {
			continue
		}
		worse.Or(ids)
		summary.Severities[severity] = int(ids.GetCardinality())
		for each := ids.Iterator(); each.HasNext() && len(summary.Items) < maxItems; {
			id := each.Next()
			summary.Items = append(summary.Items, Alert{ID: int64(id), Severity: severity, Regression: s.regressions.Contains(id)})
		}
	}
	summary.Count, summary.Regressions = int(worse.GetCardinality()), int(worse.AndCardinality(&s.regressions))
	return summary
}
