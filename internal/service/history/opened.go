package history

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"vaglio/internal/service/outbox"
	"vaglio/internal/store/alertindex"
)

// openedAlerts collects what one scan brings to the default branch, to be announced as one event.
type openedAlerts struct {
	// arrived also has those that were decided already, since a later batch may add an undecided finding to them.
	arrived roaring64.Bitmap
	news    outbox.AlertSet
}

// note looks at an alert that has just been settled.
func (o *openedAlerts) note(d *draft, wasOnDefault, regressed bool) {
	if !wasOnDefault && d.OnDefaultBranch == PresentOnDefault {
		o.arrived.Add(uint64(d.ID))
	} else if !o.arrived.Contains(uint64(d.ID)) {
		return
	}
	if regressed {
		o.news.MarkRegression(d.ID)
	}
	if d.GateSeverity != alertindex.NotCounted {
		o.news.Add(d.ID, d.GateSeverity)
	}
}
