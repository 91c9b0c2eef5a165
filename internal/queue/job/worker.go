package job

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

const pollInterval = time.Second

// Kind is one sort of job. Each has its own slots, so that none delays another.
type Kind struct {
	Name  string
	Slots int
	// Ready, when set, may delay the next claim for work.
	Ready func(ctx context.Context)
	// Run does the work, perhaps again after a crash. An error with a code fails the job, unless the
	// code's kind is "unavailable"; those and all other errors are retried. See also Wait.
	Run func(ctx context.Context, lease *Lease) error
	// Finish reconciles, cleans up and calls Lease.Finish with the cause, which is nil when Run succeeded.
	// It is also called without Run, for a job that can no longer run. Nil just finishes the job.
	Finish func(ctx context.Context, lease *Lease, cause error) error
}

// Worker claims jobs and sees each through to its end or its return to the queue.
type Worker struct {
	// Name is unique among all workers, past ones too.
	Name, Host string
	Pool       *pgxpool.Pool
	// Heartbeats is a pool of its own, which busy jobs cannot drain.
	Heartbeats *pgxpool.Pool
	Notifier   *postgres.Notifier
	Limits     Limits
	Log        *slog.Logger
	// LeaseLost, when set, is told of each job that was taken away.
	LeaseLost func()
	// Ended, when set, is told of each job that this worker finished.
	Ended func(kind, status string)
}

// Run works until ctx ends, and then hands its jobs back without spending their attempts.
func (w *Worker) Run(ctx context.Context, kinds ...Kind) {
	var group sync.WaitGroup
	for _, kind := range kinds {
		group.Go(func() { w.dispatch(ctx, kind, kind.Slots, true) })
		// A cancelled job ends promptly even while every slot is busy.
		group.Go(func() { w.dispatch(ctx, kind, 1, false) })
	}
	group.Go(func() { w.reap(ctx) })
	group.Wait()
}

func (w *Worker) dispatch(ctx context.Context, kind Kind, slots int, mayWork bool) {
	topic, interval := "queue "+kind.Name, pollInterval
	if !mayWork {
		topic, interval = "recover "+kind.Name, 3*pollInterval
	}
	wake, release := w.Notifier.Subscribe(topic)
	defer release()
	var working sync.WaitGroup
	defer working.Wait()
	busy := make(chan struct{}, slots)
	for ctx.Err() == nil {
		select {
		case busy <- struct{}{}:
		case <-ctx.Done():
			return
		}
		if mayWork && kind.Ready != nil {
			if kind.Ready(ctx); ctx.Err() != nil {
				return
			}
		}
		claimed, err := w.claim(ctx, kind.Name, mayWork)
		if err == nil {
			working.Go(func() {
				defer func() { <-busy }()
				w.work(ctx, kind, claimed)
			})
			continue
		}
		<-busy
		if !errors.Is(err, pgx.ErrNoRows) && mayWork {
			w.Log.Warn("cannot claim a job", "kind", kind.Name, "error", err)
		}
		select {
		case <-wake:
		case <-time.After(interval):
		case <-ctx.Done():
		}
	}
}

func (w *Worker) claim(ctx context.Context, kind string, mayWork bool) (db.JobClaimRow, error) {
	// Breaking a claim off at shutdown could leave a job leased to nobody.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	return db.New(w.Pool).JobClaim(ctx, db.JobClaimParams{Kind: kind, Worker: w.Name, Host: w.Host, Lease: w.Limits.Lease, MayWork: mayWork})
}

// A frozen worker keeps its transaction's locks, which would stop any other from taking its job.
// sqlc does not know this view. A claim newer than the statement's snapshot matches neither condition.
const endStaleTransactions = `
SELECT pg_terminate_backend(pid)
FROM pg_stat_activity, regexp_match(application_name, '^vaglio job (\d+) claim (\d+)$') AS tag
WHERE datname = current_database() AND application_name LIKE 'vaglio job %' AND EXISTS (
    SELECT FROM jobs WHERE id = tag[1]::bigint
        AND (claim > tag[2]::int OR claim = tag[2]::int AND lease_expires_at <= statement_timestamp()))`

func (w *Worker) reap(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		ended, err := w.Heartbeats.Exec(ctx, endStaleTransactions)
		if err == nil && ended.RowsAffected() > 0 {
			w.Log.Warn("ended transactions whose lease had expired", "count", ended.RowsAffected())
		}
	}
}
