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

// Sweep deletes expired links, tokens, sessions and sign-in counters, whose expiry is also checked at each use, and the
// answers to forms that were sent more than an hour ago.
func (s *Service) Sweep(ctx context.Context) error {
	return errors.Join(
		s.change(ctx, func(q *db.Queries) error { return q.TokensSweep(ctx) }),
		s.q.SessionsSweep(ctx),
		s.q.SentFormsSweep(ctx),
		s.q.PasswordAttemptsSweep(ctx),
		s.q.KnownAddressesSweep(ctx))
}

func (s *Service) inTx(ctx context.Context, work func(*db.Queries) error) error {
	return postgres.InTx(ctx, s.pool, func(tx pgx.Tx) error { return work(db.New(tx)) })
}

// change runs a change of accounts or rights under a lock that all processes share. It then deletes the links
// that the change made invalid, such as the set-up link once there is an admin, or a former admin's invitations.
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

// changeReturning is change for work with a result. The result is returned only if the transaction committed.
func changeReturning[T any](ctx context.Context, s *Service, work func(*db.Queries) (T, error)) (T, error) {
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

// changeAsAdmin is changeReturning for admins. It checks the role again under the lock, so that a request
// which began before its sender was demoted cannot undo the demotion.
func changeAsAdmin[T any](ctx context.Context, s *Service, actor Actor, work func(*db.Queries) (T, error)) (none T, err error) {
	if err := actor.RequireAdmin(); err != nil {
		return none, err
	}
	return changeReturning(ctx, s, func(q *db.Queries) (T, error) {
		if actor.TokenID != 0 {
			if _, err := q.TokenByID(ctx, actor.TokenID); err != nil {
				return none, replaceNoRows(err, errTokenInvalid)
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
		return nil, replaceNoRows(err, ErrNoProject)
	}
	if err := actor.Require(project.ID, role); err != nil {
		return nil, err
	}
	return &project, nil
}

// projectByID returns nil if the id is nil.
func projectByID(ctx context.Context, q *db.Queries, id *int64) (*db.Project, error) {
	if id == nil {
		return nil, nil
	}
	project, err := q.ProjectByID(ctx, *id)
	return &project, replaceNoRows(err, ErrNoProject)
}

// replaceNoRows returns the replacement if a query found no row, and any other error unchanged.
func replaceNoRows(err, replacement error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return replacement
	}
	return err
}

// newSecret returns 52 base32 characters.
func newSecret() string { return rand.Text() + rand.Text() }

// digest is the hash under which a secret is stored. Secrets are random, so a fast hash is enough.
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
