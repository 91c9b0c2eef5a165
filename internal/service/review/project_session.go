package review

import (
	"context"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// InProject runs work in a transaction that holds the lock of the project with that name, if the actor has the role in it.
func (s *Service) InProject(ctx context.Context, actor auth.Actor, projectName string, role auth.Role, work func(*Session) error) error {
	found, err := access.Project(ctx, s.queries, actor, projectName, role)
	if err != nil {
		return err
	}
	var session *Session
	err = postgres.InProjectTx(ctx, s.pool, found.ID, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		project, err := tx.ProjectLock(ctx, found.ID)
		if err := access.Check(actor, project.ID, role, err, auth.ErrNoProject); err != nil {
			return err
		}
		if session, err = s.Open(ctx, tx, project); err != nil {
			return err
		}
		return work(session)
	})
	if err == nil {
		session.Committed()
	}
	return err
}
