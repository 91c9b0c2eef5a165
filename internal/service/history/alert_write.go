package history

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/store/db"
)

// write stores the batch's alerts. Replacing whole rows lets new and changed ones share one COPY.
func (u *alertUpdate) write(ctx context.Context) error {
	if err := cmp.Or(u.describeDrafts(ctx), u.loadParts(ctx)); err != nil {
		return err
	}
	var replaced []int64
	for _, d := range u.order {
		if d.Status != "" {
			replaced = append(replaced, d.ID)
		}
	}
	var events []db.AlertEventsCopyParams
	// Drafts are completed while PostgreSQL takes in the ones before.
	err := u.replaceAlerts(ctx, replaced, func(store func(*db.Alert) bool) {
		for _, d := range u.order {
			if kind := u.complete(d); kind != "" {
				events = append(events, db.AlertEventsCopyParams{AlertID: d.ID, HappenedAt: u.at, ScanID: u.scanID, Kind: kind, Actor: u.by, Detail: string(d.ClosedBecause)})
			}
			if !store(&d.Alert) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	if err := copyIfAny(ctx, u.Queries.AlertIdentitiesCopy, u.identities); err != nil {
		return err
	}
	return copyIfAny(ctx, u.Queries.AlertEventsCopy, events)
}

// complete settles a draft, and enters it in the index, the counts and the news. It returns the kind of event that this was, if any.
func (u *alertUpdate) complete(d *draft) (event string) {
	revisionBefore, wasOnDefault := d.Revision, d.OnDefaultBranch == PresentOnDefault
	event = d.settle(u.occasion)
	if u.opened != nil {
		u.opened.note(d, wasOnDefault, event == apitype.EventRegressed)
	}
	if d.Revision != revisionBefore {
		d.ChangedIn = u.nextAlertsRevision()
	}
	d.DueAt = u.dueDate(&d.Alert)
	u.nameParts(d)
	u.index.Add(&d.Alert)
	d.weightBefore.addTo(&u.counts, -1)
	weightOnDefault(d.members).addTo(&u.counts, 1)
	return event
}

// replaceAlerts deletes the alerts with those ids, and stores the rows.
func (t *Tx) replaceAlerts(ctx context.Context, ids []int64, rows iter.Seq[*db.Alert]) error {
	if len(ids) > 0 {
		if err := t.Queries.AlertsDelete(ctx, ids); err != nil {
			return err
		}
	}
	return t.Queries.AlertsCopy(ctx, rows)
}

func copyIfAny[Row any](ctx context.Context, copyRows func(context.Context, []Row) (int64, error), rows []Row) (err error) {
	if len(rows) > 0 {
		_, err = copyRows(ctx, rows)
	}
	return err
}

func (u *alertUpdate) describeDrafts(ctx context.Context) error {
	waiting := map[int64][]*draft{}
	for _, d := range u.order {
		if row := d.textRow(); row != 0 {
			waiting[row] = append(waiting[row], d)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	rows, err := u.Queries.Findings(ctx, slices.Collect(maps.Keys(waiting)))
	for i := range rows {
		for _, d := range waiting[rows[i].ID] {
			if err := d.describe(&rows[i]); err != nil {
				return err
			}
		}
	}
	return err
}

// loadParts reads the parts of findings that this update did not change.
func (u *alertUpdate) loadParts(ctx context.Context) error {
	missing := map[int64]bool{}
	for _, d := range u.order {
		for _, m := range d.members {
			if u.parts[m.part] == nil {
				missing[m.part] = true
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}
	parts, err := u.Queries.PartsByID(ctx, slices.Collect(maps.Keys(missing)))
	for _, part := range pointers(parts) {
		u.parts[part.ID] = part
	}
	return err
}

// nameParts lists the scanners and targets that report the alert. One that has ended keeps the last ones.
func (u *alertUpdate) nameParts(d *draft) {
	if len(d.members) == 0 {
		return
	}
	d.Scanners, d.Targets = nil, nil
	for _, m := range d.members {
		d.Scanners, d.Targets = append(d.Scanners, u.parts[m.part].Scanner), append(d.Targets, u.parts[m.part].Target)
	}
	slices.Sort(d.Scanners)
	slices.Sort(d.Targets)
	d.Scanners, d.Targets = slices.Compact(d.Scanners), slices.Compact(d.Targets)
}
