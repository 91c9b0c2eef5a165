package alert

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// change runs work in one transaction, with a session for each of the projects. The actor must be a reviewer of them all.
// Projects are locked in the order of their ids, so two such changes cannot deadlock.
func (s *Service) change(ctx context.Context, actor auth.Actor, projectIDs []int64, work func(tx *db.Queries, sessions map[int64]*review.Session) error) error {
	projectIDs = slices.Compact(slices.Sorted(slices.Values(projectIDs)))
	for _, id := range projectIDs {
		if err := access.Check(actor, id, auth.Reviewer, nil, errNoAlert); err != nil {
			return err
		}
	}
	sessions := map[int64]*review.Session{}
	err := postgres.InProjectsTx(ctx, s.pool, projectIDs, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		for _, id := range projectIDs {
			project, err := tx.ProjectLock(ctx, id)
			if err := access.Check(actor, id, auth.Reviewer, err, errNoAlert); err != nil {
				return err
			}
			if sessions[id], err = s.review.Open(ctx, tx, project); err != nil {
				return err
			}
		}
		return work(tx, sessions)
	})
	if err == nil {
		for _, session := range sessions {
			session.Committed()
		}
	}
	return err
}

// changeOne is change for one alert, which work gets as it is under the lock.
func (s *Service) changeOne(ctx context.Context, actor auth.Actor, id int64, work func(*review.Session, db.Alert) error) error {
	found, err := s.find(ctx, actor, id, auth.Reviewer)
	if err != nil {
		return err
	}
	return s.change(ctx, actor, []int64{found.ProjectID}, func(tx *db.Queries, sessions map[int64]*review.Session) error {
		alert, err := one(ctx, tx, id)
		if err != nil {
			return err
		}
		return work(sessions[found.ProjectID], alert)
	})
}
