package verdict

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/service/outbox"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// RejudgeOverdue announces the verdicts that have changed only because a due date has passed.
// Projects without a webhook for that need nothing, since whoever reads a scan gets its verdict from Of.
func RejudgeOverdue(ctx context.Context, pool *pgxpool.Pool) error {
	ids, err := db.New(pool).ProjectsWantingEvent(ctx, outbox.VerdictChanged)
	if err != nil {
		return err
	}
	projects, err := db.New(pool).ProjectsByID(ctx, ids)
	for _, project := range projects {
		if !project.Policy.FailOnOverdue || project.FirstDueAt == nil || project.FirstDueAt.After(time.Now()) {
			continue
		}
		failure := postgres.InProjectTx(ctx, pool, project.ID, func(tx pgx.Tx) error {
			locked, err := db.New(tx).ProjectLock(ctx, project.ID)
			if err != nil {
				return err
			}
			return Rejudge(ctx, db.New(tx), locked)
		})
		if !errors.Is(failure, pgx.ErrNoRows) { // The project may be gone by now.
			err = errors.Join(err, failure)
		}
	}
	return err
}
