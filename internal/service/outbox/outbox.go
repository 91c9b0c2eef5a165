// Package outbox stores what has happened in a project, once for each webhook that wants to hear of it. It does so
// in the transaction of the cause, so neither exists without the other. Package webhook does the sending.
//
// Callers hold the project's lock, which numbers a project's events in the order of their commits.
package outbox

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// JobKind is the kind of the jobs that deliver an event.
const JobKind = "webhook"

const deliveryAttempts = 8

// AddVerdict announces a scan's verdict if its outcome differs from the stored one.
func AddVerdict(ctx context.Context, tx *db.Queries, project db.Project, scan db.Scan, verdict gate.Verdict) error {
	if verdict.Outcome == scan.Gate.Outcome {
		return nil
	}
	event := Event{Type: VerdictReached, Gate: &verdict, Scan: describeScan(scan)}
	if scan.Gate.Outcome != gate.Pending {
		event.Type, event.Previous = VerdictChanged, scan.Gate.Outcome
	}
	return add(ctx, tx, project, event, nil)
}

// AddOpened announces, as one event, the alerts that a scan opened on the default branch.
func AddOpened(ctx context.Context, tx *db.Queries, project db.Project, scan db.Scan, opened *AlertSet) error {
	return add(ctx, tx, project, Event{Type: AlertsOpened, Scan: describeScan(scan)}, opened)
}

// AddAssigned announces, as one event, the alerts that someone gave to an owner.
func AddAssigned(ctx context.Context, tx *db.Queries, project db.Project, owner, by string, assigned *AlertSet) error {
	return add(ctx, tx, project, Event{Type: AlertsAssigned, Owner: owner, By: by}, assigned)
}

// add queues the event for each webhook that wants it. If it is about alerts, each webhook hears of those of its severities.
func add(ctx context.Context, tx *db.Queries, project db.Project, event Event, alerts *AlertSet) error {
	if alerts != nil && alerts.IsEmpty() {
		return nil
	}
	hooks, err := tx.WebhooksWanting(ctx, project.ID, event.Type)
	for _, hook := range hooks {
		if alerts != nil {
			if event.Alerts = alerts.Summary(finding.Severity(hook.MinSeverity)); event.Alerts.Count == 0 {
				continue
			}
		}
		if err := AddFor(ctx, tx, project, hook, event, auth.System(), ""); err != nil {
			return err
		}
	}
	return err
}

// AddFor queues an event for one webhook. An actor who repeats an idempotency key queues nothing more.
func AddFor(ctx context.Context, tx *db.Queries, project db.Project, hook db.Webhook, event Event, actor auth.Actor, key string) error {
	event.Project, event.Timestamp = project.Name, time.Now().UTC()
	stored, err := json.Marshal(event)
	if err != nil {
		return err
	}
	about := map[string]string{"project": project.Name, "webhook": hook.Name, "type": event.Type}
	accepted, fresh, err := job.DefaultLimits().Accept(ctx, tx, job.Request{
		Kind: JobKind, ProjectID: project.ID, Client: actor.Client, By: actor.Name, Key: key, Command: about, Payload: about, Attempts: deliveryAttempts,
	})
	if err != nil || !fresh {
		return err
	}
	return tx.WebhookDeliveryCreate(ctx, accepted.ID, hook.ID, stored)
}
