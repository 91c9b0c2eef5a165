package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// Service holds the use cases. Each checks permission itself and audits what it changes.
type Service struct {
	pool      *pgxpool.Pool
	q         *db.Queries
	passwords hasher
}

// New returns a Service. It does no work until it is asked.
func New(pool *pgxpool.Pool) *Service {
	return &Service{pool: pool, q: db.New(pool), passwords: newHasher()}
}

// Sweep deletes expired links, tokens, sessions and counts of attempts. Nothing relies on it to refuse them.
func (s *Service) Sweep(ctx context.Context) error {
	return errors.Join(
		s.change(ctx, func(q *db.Queries) error { return q.TokensSweep(ctx) }),
		s.q.SessionsSweep(ctx),
		s.q.PasswordAttemptsSweep(ctx),
		s.q.KnownAddressesSweep(ctx))
}

func (s *Service) inTx(ctx context.Context, work func(*db.Queries) error) error {
	return postgres.InTx(ctx, s.pool, func(tx pgx.Tx) error { return work(db.New(tx)) })
}

// change runs a change of accounts or rights, one at a time across all processes. Links that
// lose their ground by it go with it: the set-up link once there is an admin, and a former admin's.
func (s *Service) change(ctx context.Context, work func(*db.Queries) error) error {
	return s.inTx(ctx, func(q *db.Queries) error {
		if err := q.UsersLock(ctx); err != nil {
			return err
		}
		if err := work(q); err != nil {
			return err
		}
		return q.LinksSweep(ctx)
	})
}

// changed is change for work that has a result, which is withheld unless the change was committed.
func changed[T any](ctx context.Context, s *Service, work func(*db.Queries) (T, error)) (T, error) {
	var result, none T
	err := s.change(ctx, func(q *db.Queries) (err error) {
		result, err = work(q)
		return err
	})
	if err != nil {
		return none, err
	}
	return result, nil
}

// changedByAdmin is changed for an admin who still is one under the lock: a request that began
// before their demotion must not undo it.
func changedByAdmin[T any](ctx context.Context, s *Service, actor Actor, work func(*db.Queries) (T, error)) (none T, err error) {
	if err := actor.RequireAdmin(); err != nil {
		return none, err
	}
	return changed(ctx, s, func(q *db.Queries) (T, error) {
		if actor.TokenID != 0 {
			if _, err := q.TokenByID(ctx, actor.TokenID); err != nil {
				return none, whenMissing(err, errToken)
			}
		}
		if actor.UserID != 0 {
			user, err := q.UserByID(ctx, actor.UserID)
			if err != nil {
				return none, err
			}
			actor.Admin = isActiveAdmin(user)
		}
		if err := actor.RequireAdmin(); err != nil {
			return none, err
		}
		return work(q)
	})
}

// projectFor returns the named project, if the actor has the role in it.
func projectFor(ctx context.Context, q *db.Queries, actor Actor, name string, role Role) (*db.Project, error) {
	if checkText("project", name) != nil {
		return nil, ErrNoProject
	}
	project, err := q.ProjectByName(ctx, name)
	if err != nil {
		return nil, whenMissing(err, ErrNoProject)
	}
	if err := actor.Require(project.ID, role); err != nil {
		return nil, err
	}
	return &project, nil
}

// projectByID returns nil for no id.
func projectByID(ctx context.Context, q *db.Queries, id *int64) (*db.Project, error) {
	if id == nil {
		return nil, nil
	}
	project, err := q.ProjectByID(ctx, *id)
	return &project, whenMissing(err, ErrNoProject)
}

// whenMissing replaces the error of a query that found no row, and no other.
func whenMissing(err, replacement error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return replacement
	}
	return err
}

// newSecret returns 52 base32 characters.
func newSecret() string { return rand.Text() + rand.Text() }

// digest is what the database holds of a secret. Secrets are random, so a fast hash is enough.
func digest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func nullable(id int64) *int64 {
	if id == 0 {
		return nil
	}
	return &id
}

func idOf(project *db.Project) *int64 {
	if project == nil {
		return nil
	}
	return &project.ID
}
