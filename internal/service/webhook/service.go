package webhook

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/vault"
)

const recentDeliveries = 50

var errNone = fault.NotFound.New("This project has no webhook.")

// Service holds the use cases, which are for admins, and sends the deliveries.
type Service struct {
	Pool      *pgxpool.Pool
	Key       *vault.Key
	JobLimits job.Limits
	PublicURL string
}

// Webhook is all that can be learnt of a project's once it is set.
type Webhook struct {
	Set   bool      `json:"set"`
	SetBy string    `json:"set_by,omitempty"`
	SetAt time.Time `json:"set_at,omitzero"`
	// Secret is there only in the answer to the request that set it.
	Secret string `json:"secret,omitempty"`
	// Deliveries are the latest, the last first.
	Deliveries []Delivery `json:"deliveries"`
}

// Delivery is an event and how its job stands. The job's id is the event's sequence number.
type Delivery struct {
	JobID      int64      `json:"job_id"`
	Event      Event      `json:"event"`
	Status     string     `json:"status"`
	Attempt    int32      `json:"attempt"`
	FinishedAt *time.Time `json:"finished_at"`
	// Error is why the delivery failed, or why it will be tried again.
	Error *fault.Error `json:"error,omitempty"`
}

// find is project.Find for admins. That package depends on this one.
func (s *Service) find(ctx context.Context, actor auth.Actor, name string) (db.Project, error) {
	project, err := db.New(s.Pool).ProjectByName(ctx, safetext.Clean(name))
	if errors.Is(err, pgx.ErrNoRows) || err == nil && !actor.Can(project.ID, auth.Viewer) {
		return project, auth.ErrNoProject
	} else if err != nil {
		return project, err
	}
	return project, actor.RequireAdmin()
}

// change runs an admin's work in a transaction, and returns the webhook as it then stands.
func (s *Service) change(ctx context.Context, actor auth.Actor, name string, work func(*db.Queries, db.Project) error) (Webhook, error) {
	project, err := s.find(ctx, actor, name)
	if err == nil {
		err = postgres.InTx(ctx, s.Pool, func(tx pgx.Tx) error { return work(db.New(tx), project) })
	}
	if err != nil {
		return Webhook{}, err
	}
	return s.Get(ctx, actor, name)
}

// Get returns whether the project has a webhook, and its latest deliveries.
func (s *Service) Get(ctx context.Context, actor auth.Actor, name string) (Webhook, error) {
	project, err := s.find(ctx, actor, name)
	if err != nil {
		return Webhook{}, err
	}
	queries := db.New(s.Pool)
	row, err := queries.WebhookOf(ctx, project.ID)
	if errors.Is(err, pgx.ErrNoRows) {
		return Webhook{Deliveries: []Delivery{}}, nil
	} else if err != nil {
		return Webhook{}, err
	}
	rows, err := queries.WebhookDeliveries(ctx, project.ID, recentDeliveries)
	hook := Webhook{Set: true, SetBy: row.SetBy, SetAt: row.SetAt, Deliveries: make([]Delivery, len(rows))}
	for i, row := range rows {
		delivery := Delivery{JobID: row.Job.ID, Status: row.Job.Status, Attempt: row.Job.Attempt, FinishedAt: row.Job.FinishedAt, Error: job.ErrorOf(row.Job)}
		err = errors.Join(err, json.Unmarshal(row.Event, &delivery.Event))
		hook.Deliveries[i] = delivery
	}
	return hook, err
}

// Set sends the project's events to that URL from now on, pending ones too, under a new secret.
func (s *Service) Set(ctx context.Context, actor auth.Actor, name, url string) (Webhook, error) {
	var to destination
	hook, err := s.change(ctx, actor, name, func(tx *db.Queries, project db.Project) (err error) {
		if to, err = newDestination(url); err != nil {
			return err
		}
		sealed, err := to.seal(s.Key)
		if err != nil {
			return err
		}
		if err := tx.WebhookSet(ctx, db.WebhookSetParams{ProjectID: project.ID, Sealed: sealed, PublicURL: s.PublicURL, SetBy: actor.Name}); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Did("webhook.set", &project, "Set the webhook, with a new secret."))
	})
	if err == nil {
		hook.Secret = to.secret()
	}
	return hook, err
}

// Remove deletes the webhook with its deliveries. Those still pending are not sent.
func (s *Service) Remove(ctx context.Context, actor auth.Actor, name string) error {
	_, err := s.change(ctx, actor, name, func(tx *db.Queries, project db.Project) error {
		if removed, err := tx.WebhookDelete(ctx, project.ID); err != nil {
			return err
		} else if removed == 0 {
			return errNone
		}
		return audit.Record(ctx, tx, actor.Did("webhook.remove", &project, "Removed the webhook."))
	})
	return err
}

// Test queues a delivery that is about no scan, and is tried once.
func (s *Service) Test(ctx context.Context, actor auth.Actor, name, key string) (Webhook, error) {
	return s.change(ctx, actor, name, func(tx *db.Queries, project db.Project) error {
		queued, err := queue(ctx, tx, actor, key, project, Event{Type: Test})
		if err == nil && queued.ID == 0 {
			return errNone
		}
		return err
	})
}
