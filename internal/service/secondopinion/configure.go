package secondopinion

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// Status tells an admin which endpoint is in force. Nothing ever returns its key.
func (s *Service) Status(ctx context.Context, actor auth.Actor) (Status, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Status{}, err
	}
	return s.status(ctx, s.queries)
}

// Set turns the Advisor on or moves it. Without a new key the stored one stays, unless dropKey is set or the URL changes.
func (s *Service) Set(ctx context.Context, actor auth.Actor, given Endpoint, dropKey bool) (Status, error) {
	return s.configure(ctx, actor, func(tx *db.Queries) error {
		endpoint, err := given.Check()
		if err != nil {
			return err
		}
		sealed, err := s.seal(endpoint.Key)
		if err != nil {
			return err
		}
		err = tx.AdvisorEndpointSet(ctx, db.AdvisorEndpointSetParams{URL: endpoint.URL, Model: endpoint.Model, SealedKey: sealed, KeepKey: sealed == nil && !dropKey})
		if err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Did("advisor.set", nil, "%s at %s", endpoint.Model, endpoint.URL))
	})
}

// TurnOff forgets the endpoint and its key. Jobs that have not sent their text yet will fail.
func (s *Service) TurnOff(ctx context.Context, actor auth.Actor) (Status, error) {
	return s.configure(ctx, actor, func(tx *db.Queries) error {
		if deleted, err := tx.AdvisorEndpointDelete(ctx); err != nil || deleted == 0 {
			return err
		}
		return audit.Record(ctx, tx, actor.Did("advisor.off", nil, "The endpoint and its key were removed."))
	})
}

func (s *Service) configure(ctx context.Context, actor auth.Actor, change func(tx *db.Queries) error) (status Status, err error) {
	if err := actor.RequireAdmin(); err != nil {
		return Status{}, err
	}
	if s.settings.Fixed.URL != "" {
		return Status{}, fault.AdvisorFixed.New("The operator set the endpoint with --advisor-url. Change it there.")
	}
	defer s.availability.Store(nil)
	err = postgres.InTx(ctx, s.pool, func(tx pgx.Tx) (err error) {
		if err = change(db.New(tx)); err == nil {
			status, err = s.status(ctx, db.New(tx))
		}
		return err
	})
	return status, err
}

// Trial is the outcome of a successful test.
type Trial struct {
	review.Opinion
	Milliseconds int64 `json:"milliseconds"`
}

// Test asks the endpoint in force, once and from this process, about a made-up finding.
func (s *Service) Test(ctx context.Context, actor auth.Actor) (Trial, error) {
	status, err := s.Status(ctx, actor)
	if err != nil {
		return Trial{}, err
	} else if !status.On {
		return Trial{}, errOff
	}
	endpoint, err := s.unlock(status)
	if err != nil {
		return Trial{}, err
	}
	text, err := describe(review.Detail{Finding: apitype.Finding{
		Scanner: "example", Rule: "sql-injection", Category: finding.Code, Severity: finding.High, Path: "orders.go", Line: 12, SnippetLine: 12,
		Message: "A query is built from a request's parameter.", Snippet: `db.Query("SELECT * FROM orders WHERE id = " + r.FormValue("id"))`,
	}})
	if err != nil {
		return Trial{}, err
	}
	if err := audit.Record(ctx, s.queries, actor.Did("advisor.test", nil, "A made-up finding to %s at %s", endpoint.Model, endpoint.URL)); err != nil {
		return Trial{}, err
	}
	began := time.Now()
	opinion, err := (&exchange{Endpoint: endpoint, timeout: s.settings.Timeout}).ask(ctx, instructions, text)
	return Trial{opinion, time.Since(began).Milliseconds()}, err
}
