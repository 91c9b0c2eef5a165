package history

import (
	"context"
	"slices"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/store/alertindex"
	"vaglio/internal/store/db"
)

// dueDate is the date that a person gave the alert, or else the one that the project's settings give it.
func (t *Tx) dueDate(alert *db.Alert) *time.Time {
	if alert.OwnDueDate {
		return alert.DueAt
	}
	return t.Project.FixDays.Due(finding.Severities[alert.Severity], alert.FirstSeenAt)
}

// nextAlertsRevision is the alerts_revision that the project has once the change under way is saved.
func (t *Tx) nextAlertsRevision() int64 { return t.Project.AlertsRevision + 1 }

// SaveHandover stores an alert's new owner, due date and ticket, as its next revision.
func (t *Tx) SaveHandover(ctx context.Context, before, after db.Alert) error {
	after.DueAt = t.dueDate(&after)
	err := t.Queries.AlertSaveHandover(ctx, db.AlertSaveHandoverParams{
		ID: after.ID, Revision: before.Revision + 1, ChangedIn: t.nextAlertsRevision(),
		OwnerID: after.OwnerID, DueAt: after.DueAt, OwnDueDate: after.OwnDueDate, TicketURL: after.TicketURL,
	})
	if err != nil {
		return err
	}
	var index alertindex.Update
	index.Remove(&before)
	index.Add(&after)
	return index.Save(ctx, t.Queries, &t.Project)
}

// FixDaysChanged gives the open alerts the due dates that follow from the project's present settings.
func (t *Tx) FixDaysChanged(ctx context.Context) error {
	ids, err := t.Queries.AlertIDsOfProject(ctx, t.Project.ID)
	if err != nil {
		return err
	}
	var index alertindex.Update
	for batch := range slices.Chunk(ids, alertBatch) {
		alerts, err := t.Queries.AlertsByID(ctx, batch)
		if err != nil {
			return err
		}
		var moved []int64
		var rows []*db.Alert
		for _, alert := range alerts {
			if due := t.dueDate(&alert); alert.EndedAt == nil && !SameTime(due, alert.DueAt) {
				index.Remove(&alert)
				alert.DueAt = due
				index.Add(&alert)
				moved, rows = append(moved, alert.ID), append(rows, &alert)
			}
		}
		if err := t.replaceAlerts(ctx, moved, slices.Values(rows)); err != nil {
			return err
		}
	}
	return index.Save(ctx, t.Queries, &t.Project)
}

// SameTime reports whether two optional times are equal.
func SameTime(a, b *time.Time) bool { return a == b || a != nil && b != nil && a.Equal(*b) }
