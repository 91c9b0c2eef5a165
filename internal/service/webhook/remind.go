package webhook

import (
	"context"
	"errors"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/outbox"
	"vaglio/internal/store/db"
)

// NoticeDays is how long before its end an acceptance is announced.
const NoticeDays = 7

// Remind tells each webhook of the alerts that have fallen due and the acceptances that end soon, in one event for each.
// A webhook hears once of an alert's deadline, however many processes call this.
func (s *Service) Remind(ctx context.Context) error {
	var failures error
	for _, eventType := range []string{outbox.AlertsOverdue, outbox.AcceptancesExpiring} {
		projectIDs, err := db.New(s.Pool).ProjectsWantingEvent(ctx, eventType)
		failures = errors.Join(failures, err)
		for _, id := range projectIDs {
			if err := s.remindProject(ctx, id, eventType); !errors.Is(err, pgx.ErrNoRows) { // The project may be gone by now.
				failures = errors.Join(failures, err)
			}
		}
	}
	return failures
}

func (s *Service) remindProject(ctx context.Context, projectID int64, eventType string) error {
	// There is seldom any news, so the first look is without the project's lock.
	if due, err := remindersDue(ctx, db.New(s.Pool), projectID, eventType); err != nil || len(due) == 0 {
		return err
	}
	return s.withProjectLocked(ctx, projectID, func(tx *db.Queries, project db.Project) error {
		due, err := remindersDue(ctx, tx, projectID, eventType)
		if err != nil {
			return err
		}
		for _, reminder := range due {
			if err := reminder.send(ctx, tx, project); err != nil {
				return err
			}
		}
		return nil
	})
}

// reminder is one event for one webhook.
type reminder struct {
	hook      db.Webhook
	eventType string
	alerts    outbox.AlertSet
	// told has the rows of webhook_reminders that this reminder changes.
	told map[deadlineInScan]*roaring.Bitmap
}

type deadlineInScan struct{ unixMicro, scanID int64 }

func remindersDue(ctx context.Context, queries *db.Queries, projectID int64, eventType string) (due []*reminder, err error) {
	hooks, err := queries.WebhooksWanting(ctx, projectID, eventType)
	for _, hook := range hooks {
		sets, err := queries.WebhookRemindersDue(ctx, db.WebhookRemindersDueParams{
			ProjectID: projectID, WebhookID: hook.ID, Event: eventType, LeastSevere: int16(finding.Severity(hook.MinSeverity).Rank()),
			Expiring: eventType == outbox.AcceptancesExpiring, Notice: NoticeDays * 24 * time.Hour, CountedStates: finding.CountedStates(),
		})
		if err != nil {
			return nil, err
		}
		next := &reminder{hook: hook, eventType: eventType, told: map[deadlineInScan]*roaring.Bitmap{}}
		for _, set := range sets {
			if err := next.include(set); err != nil {
				return nil, err
			}
		}
		if !next.alerts.IsEmpty() {
			due = append(due, next)
		}
	}
	return due, err
}

// include adds those alerts of the set that the webhook has not been told of.
func (r *reminder) include(set db.WebhookRemindersDueRow) error {
	news, told := roaring.New(), roaring.New()
	if err := news.UnmarshalBinary(set.Ordinals); err != nil {
		return err
	}
	if set.Told != nil {
		if err := told.UnmarshalBinary(set.Told); err != nil {
			return err
		}
	}
	if news.AndNot(told); news.IsEmpty() {
		return nil
	}
	for ordinal := range roaring.Values(news) {
		r.alerts.Add(finding.ID(set.ScanID, ordinal), set.Severity)
	}
	key := deadlineInScan{set.Deadline.UnixMicro(), set.ScanID}
	if r.told[key] == nil {
		r.told[key] = told
	}
	r.told[key].Or(news)
	return nil
}

func (r *reminder) send(ctx context.Context, tx *db.Queries, project db.Project) error {
	rows := db.WebhookRemindersSaveParams{WebhookID: r.hook.ID, Event: r.eventType}
	for key, told := range r.told {
		ordinals, err := told.ToBytes()
		if err != nil {
			return err
		}
		rows.Deadlines, rows.ScanIds = append(rows.Deadlines, time.UnixMicro(key.unixMicro)), append(rows.ScanIds, key.scanID)
		rows.Ordinals = append(rows.Ordinals, ordinals)
	}
	if err := tx.WebhookRemindersSave(ctx, rows); err != nil {
		return err
	}
	event := outbox.Event{Type: r.eventType, Alerts: r.alerts.Summary(finding.Severity(r.hook.MinSeverity))}
	return outbox.AddFor(ctx, tx, project, r.hook, event, auth.System(), "")
}
