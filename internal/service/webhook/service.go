// Package webhook lets admins say where a project's events go, and sends them there from the outbox.
package webhook

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/access"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/outbox"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/vault"
)

const recentDeliveries = 50

// ErrNone is the answer for a webhook that the project does not have.
var ErrNone = fault.NotFound.New("This project has no such webhook.")

// Service holds the use cases, which are for admins, and sends the deliveries.
type Service struct {
	Pool      *pgxpool.Pool
	Key       *vault.Key
	JobLimits job.Limits
	PublicURL string
}

// Webhook is all that can be learnt of one once it is set.
type Webhook struct {
	// Set is false only in the answer of the API's path without a name, if there is no default webhook.
	Set  bool   `json:"set"`
	Name string `json:"name,omitempty"`
	Choices
	SetBy string    `json:"set_by,omitempty"`
	SetAt time.Time `json:"set_at,omitzero"`
	// Secret is there only in the answer to a request that set the URL.
	Secret string `json:"secret,omitempty"`
	// Deliveries are the latest, the last first. A list of webhooks has only the last of each.
	Deliveries []Delivery `json:"deliveries"`
}

// Delivery is an event and how its job stands. The job's id is the event's sequence number.
type Delivery struct {
	JobID      int64        `json:"job_id"`
	Event      outbox.Event `json:"event"`
	Status     string       `json:"status"`
	Attempt    int32        `json:"attempt"`
	FinishedAt *time.Time   `json:"finished_at"`
	// Error is why the delivery failed, or why it will be tried again.
	Error *fault.Error `json:"error,omitempty"`
}

func (s *Service) findProject(ctx context.Context, actor auth.Actor, name string) (db.Project, error) {
	project, err := access.Project(ctx, db.New(s.Pool), actor, name, auth.Viewer)
	if err != nil {
		return project, err
	}
	return project, actor.RequireAdmin()
}

func findWebhook(ctx context.Context, queries *db.Queries, projectID int64, name string) (db.Webhook, error) {
	row, err := queries.WebhookByName(ctx, projectID, safetext.Clean(name))
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNone
	}
	return row, err
}

// withProjectLocked runs work in a transaction. The lock keeps a project's webhooks as they are while events are queued for them.
func (s *Service) withProjectLocked(ctx context.Context, projectID int64, work func(*db.Queries, db.Project) error) error {
	return postgres.InProjectTx(ctx, s.Pool, projectID, func(tx pgx.Tx) error {
		project, err := db.New(tx).ProjectLock(ctx, projectID)
		if err != nil {
			return err
		}
		return work(db.New(tx), project)
	})
}

// change runs an admin's work under the project's lock.
func (s *Service) change(ctx context.Context, actor auth.Actor, projectName string, work func(*db.Queries, db.Project) error) error {
	project, err := s.findProject(ctx, actor, projectName)
	if err != nil {
		return err
	}
	return access.Check(actor, project.ID, auth.Viewer, s.withProjectLocked(ctx, project.ID, work), auth.ErrNoProject)
}

func choicesOf(row db.Webhook) Choices {
	return Choices{Format: Format(row.Format), Events: row.Events, MinSeverity: finding.Severity(row.MinSeverity)}
}

func (s *Service) describe(ctx context.Context, row db.Webhook, mostDeliveries int32) (Webhook, error) {
	rows, err := db.New(s.Pool).WebhookDeliveries(ctx, row.ID, mostDeliveries)
	hook := Webhook{Set: true, Name: row.Name, Choices: choicesOf(row), SetBy: row.SetBy, SetAt: row.SetAt, Deliveries: make([]Delivery, len(rows))}
	for i, row := range rows {
		delivery := Delivery{JobID: row.Job.ID, Status: row.Job.Status, Attempt: row.Job.Attempt, FinishedAt: row.Job.FinishedAt, Error: job.ErrorOf(row.Job)}
		err = errors.Join(err, json.Unmarshal(row.Event, &delivery.Event))
		hook.Deliveries[i] = delivery
	}
	return hook, err
}

// List returns the project's webhooks by name, each with its last delivery.
func (s *Service) List(ctx context.Context, actor auth.Actor, projectName string) ([]Webhook, error) {
	project, err := s.findProject(ctx, actor, projectName)
	if err != nil {
		return nil, err
	}
	rows, err := db.New(s.Pool).Webhooks(ctx, project.ID)
	hooks := make([]Webhook, len(rows))
	for i, row := range rows {
		if hooks[i], err = s.describe(ctx, row, 1); err != nil {
			return nil, err
		}
	}
	return hooks, err
}

// Get returns a webhook with its latest deliveries.
func (s *Service) Get(ctx context.Context, actor auth.Actor, projectName, name string) (Webhook, error) {
	project, err := s.findProject(ctx, actor, projectName)
	if err != nil {
		return Webhook{}, err
	}
	row, err := findWebhook(ctx, db.New(s.Pool), project.ID, name)
	if err != nil {
		return Webhook{}, err
	}
	return s.describe(ctx, row, recentDeliveries)
}

// Add is Set for a name that the project does not have yet.
func (s *Service) Add(ctx context.Context, actor auth.Actor, projectName, name string, settings Settings) (Webhook, error) {
	return s.save(ctx, actor, projectName, name, settings, false)
}

// Set adds a webhook or changes it. Deliveries that are still waiting go to its new URL, in its new format.
func (s *Service) Set(ctx context.Context, actor auth.Actor, projectName, name string, settings Settings) (Webhook, error) {
	return s.save(ctx, actor, projectName, name, settings, true)
}

func (s *Service) save(ctx context.Context, actor auth.Actor, projectName, name string, settings Settings, mayExist bool) (Webhook, error) {
	var secret string
	err := s.change(ctx, actor, projectName, func(tx *db.Queries, project db.Project) error {
		earlier, sealed, err := startingPoint(ctx, tx, project.ID, name, mayExist)
		if err != nil {
			return err
		}
		choices, err := settings.over(earlier)
		if err != nil {
			return err
		}
		var note string
		if settings.URL != "" || sealed == nil {
			to, err := newDestination(settings.URL)
			if err != nil {
				return err
			}
			if sealed, err = to.seal(s.Key); err != nil {
				return err
			}
			secret, note = to.secret(), " It has a new URL and secret."
		}
		err = tx.WebhookSave(ctx, db.WebhookSaveParams{
			ProjectID: project.ID, Name: name, Sealed: sealed, PublicURL: s.PublicURL, SetBy: actor.Name,
			Format: string(choices.Format), Events: choices.Events, MinSeverity: string(choices.MinSeverity),
		})
		if err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Did("webhook.set", &project, "Set the webhook %s: %s, from severity %s, as %s.%s",
			name, strings.Join(choices.Events, ", "), choices.MinSeverity, choices.Format, note))
	})
	if err != nil {
		return Webhook{}, err
	}
	hook, err := s.Get(ctx, actor, projectName, name)
	hook.Secret = secret
	return hook, err
}

// startingPoint returns the choices and the destination that the webhook has. A new one has the defaults and no destination.
func startingPoint(ctx context.Context, tx *db.Queries, projectID int64, name string, mayExist bool) (_ Choices, sealed []byte, err error) {
	rows, err := tx.Webhooks(ctx, projectID)
	at := slices.IndexFunc(rows, func(row db.Webhook) bool { return row.Name == name })
	switch {
	case err != nil:
	case at >= 0 && mayExist:
		return choicesOf(rows[at]), rows[at].Sealed, nil
	case at >= 0:
		err = fault.AlreadyExists.New("This project already has a webhook named %s.", name)
	case !validName.MatchString(name):
		err = fault.InvalidRequest.New("A webhook's name has up to 40 lower-case letters, digits, dots, hyphens and underscores, and starts with a letter or a digit.")
	case len(rows) >= maxPerProject:
		err = fault.InvalidRequest.New("A project has at most %d webhooks. Remove one first.", maxPerProject)
	}
	return DefaultChoices(), nil, err
}

// Remove deletes a webhook with its deliveries. Those still waiting are not sent.
func (s *Service) Remove(ctx context.Context, actor auth.Actor, projectName, name string) error {
	return s.change(ctx, actor, projectName, func(tx *db.Queries, project db.Project) error {
		if removed, err := tx.WebhookDelete(ctx, project.ID, safetext.Clean(name)); err != nil {
			return err
		} else if removed == 0 {
			return ErrNone
		}
		return audit.Record(ctx, tx, actor.Did("webhook.remove", &project, "Removed the webhook %s.", name))
	})
}

// Test queues a delivery that is about nothing, and is tried once.
func (s *Service) Test(ctx context.Context, actor auth.Actor, projectName, name, key string) (Webhook, error) {
	err := s.change(ctx, actor, projectName, func(tx *db.Queries, project db.Project) error {
		hook, err := findWebhook(ctx, tx, project.ID, name)
		if err != nil {
			return err
		}
		return outbox.AddFor(ctx, tx, project, hook, outbox.Event{Type: outbox.Test}, actor, key)
	})
	if err != nil {
		return Webhook{}, err
	}
	return s.Get(ctx, actor, projectName, name)
}
