// Package retention deletes the old scans and jobs that nothing needs any more.
package retention

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
	"vaglio/internal/store/postgres"
)

// Shortest is the least time for which an operator may keep things. Jobs are also the memory
// of idempotency keys and of the last advisory update.
const Shortest = 24 * time.Hour

// One transaction deletes no more than this, since decisions in the project wait for it.
const (
	batchScans    = 50
	batchBranches = 200
	batchFindings = 50_000
	batchJobs     = 5000
)

// Sweep deletes what ended more than keep ago. It spares scans that stand for a live branch and their baselines, releases,
// and scans with a person's decision or an active job. Any number of workers may call it at once.
func Sweep(ctx context.Context, pool *pgxpool.Pool, scans *evidence.Cache, keep time.Duration) error {
	queries := db.New(pool)
	projects, err := queries.Projects(ctx, true, nil)
	if err != nil {
		return err
	}
	for _, project := range projects {
		// Looking first spares the lock where there is nothing to do.
		expired, err := queries.RetentionExpiredScans(ctx, project.ID, keep, 1)
		if err == nil && len(expired) > 0 && !project.HistoryPending {
			err = inBatches(ctx, pool, func(tx *db.Queries) (bool, error) { return prune(ctx, tx, scans, project.ID, keep) })
		}
		if err != nil && !errors.Is(err, pgx.ErrNoRows) { // The project may be gone by now.
			return fmt.Errorf("%s: %w", project.Name, err)
		}
	}
	if err := deleteUnusedRows(ctx, pool); err != nil {
		return err
	}
	return inBatches(ctx, pool, func(tx *db.Queries) (bool, error) {
		deleted, err := tx.RetentionDeleteJobs(ctx, keep, batchJobs)
		if err != nil || deleted == 0 {
			return false, err
		}
		return true, audit.Record(ctx, tx, auth.System().Did("retention.jobs", nil, "Deleted %d jobs without a scan that ended over %s ago.", deleted, keep))
	})
}

// deleteUnusedRows comes after all batches of scans, since it reads every remaining scan's layout.
func deleteUnusedRows(ctx context.Context, pool *pgxpool.Pool) error {
	projectIDs, err := db.New(pool).ProjectsWithReleasedRows(ctx)
	for _, id := range projectIDs {
		err := postgres.InTx(ctx, pool, func(tx pgx.Tx) error {
			if _, err := db.New(tx).ProjectLock(ctx, id); err != nil {
				return err
			}
			return evidence.Sweep(ctx, db.New(tx), id)
		})
		if err != nil && !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
	}
	return err
}

func inBatches(ctx context.Context, pool *pgxpool.Pool, batch func(*db.Queries) (more bool, err error)) (err error) {
	for more := true; more && err == nil; {
		err = postgres.InTx(ctx, pool, func(tx pgx.Tx) (err error) {
			more, err = batch(db.New(tx))
			return err
		})
	}
	return err
}

// prune does one batch. It chooses under the project's lock, which keeps out every decision, deletion and end of a scan.
// Dead branches leave the standings first, so that no scan is deleted while it stands.
func prune(ctx context.Context, tx *db.Queries, scans *evidence.Cache, projectID int64, keep time.Duration) (more bool, err error) {
	project, err := tx.ProjectLock(ctx, projectID)
	if err != nil {
		return false, err
	}
	dead, err := tx.RetentionDeadRefs(ctx, projectID, keep, batchBranches)
	if err != nil {
		return false, err
	}
	if len(dead) == 0 {
		return deleteScans(ctx, tx, scans, project, keep)
	}
	changing, err := history.Begin(ctx, tx, scans, project)
	if err != nil {
		return false, err
	}
	if err := changing.RetireBranches(ctx, dead); err != nil {
		return false, err
	}
	branches := make([]string, len(dead))
	for i, ref := range dead {
		branch, _ := history.SplitRef(ref)
		branches[i] = strconv.Quote(branch)
	}
	return true, audit.Record(ctx, tx, auth.System().Did("retention.branches", &project,
		"Retired branches that have not reported for %s: %s.", keep, strings.Join(branches, ", ")))
}

func deleteScans(ctx context.Context, tx *db.Queries, scans *evidence.Cache, project db.Project, keep time.Duration) (bool, error) {
	expired, err := tx.RetentionExpiredScans(ctx, project.ID, keep, batchScans)
	if err != nil {
		return false, err
	}
	var deleted []string
	findings := 0
	for _, id := range expired {
		locked, err := tx.ScanLock(ctx, id)
		if err != nil {
			return false, err
		}
		// Submissions do not take the project's lock, so one may have made a branch dead since that was asked.
		if active, err := tx.JobsActiveOn(ctx, &id); err != nil {
			return false, err
		} else if active > 0 || !locked.Scan.Superseded {
			continue
		}
		if err := evidence.Delete(ctx, tx, scans, project.ID, id); err != nil {
			return false, err
		}
		if err := tx.JobsDeleteOn(ctx, &id); err != nil {
			return false, err
		}
		deleted = append(deleted, fmt.Sprint(id))
		if findings += locked.Scan.Summary.Total; findings > batchFindings {
			break
		}
	}
	if len(deleted) == 0 {
		return false, nil
	}
	return true, audit.Record(ctx, tx, auth.System().Did("retention.scans", &project,
		"Deleted scans that ended over %s ago, with %d findings: %s.", keep, findings, strings.Join(deleted, ", ")))
}
