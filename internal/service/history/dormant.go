package history

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// StaleAfter is how long a part may go without a report before it is shown as stale.
const StaleAfter = 14 * 24 * time.Hour

// MarkDormant marks the stale scans of branches other than the default one. Nobody tells Vaglio that a branch was merged,
// so without this every policy and every expiry would rewrite and announce the verdict of each branch that there ever was.
// A dormant scan still stands, and is brought up to date when it is read.
func MarkDormant(ctx context.Context, pool *pgxpool.Pool) error {
	ids, err := db.New(pool).ProjectsWithQuietBranches(ctx, StaleAfter)
	for _, id := range ids {
		failure := postgres.InProjectTx(ctx, pool, id, func(tx pgx.Tx) error {
			project, err := db.New(tx).ProjectLock(ctx, id)
			if err != nil {
				return err
			}
			return db.New(tx).ScansMarkDormant(ctx, id, project.DefaultBranch, StaleAfter)
		})
		if !errors.Is(failure, pgx.ErrNoRows) { // The project may be gone by now.
			err = errors.Join(err, failure)
		}
	}
	return err
}
