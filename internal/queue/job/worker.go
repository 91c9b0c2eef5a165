package job

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"

	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

const pollInterval = time.Second

// Kind is one type of job. Each has its own slots, so a busy kind does not delay the others.
type Kind struct {
	Name  string
	Slots int
	// Ready, when set, is called before each claim, and may block until the worker can take more work.
	Ready func(ctx context.Context)
	// Run does the work, and may be called again after a crash. An error with a code fails the job.
	// Errors without a code, and those whose kind is "unavailable", are retried. See also Wait.
	Run func(ctx context.Context, lease *Lease) error
	// Finish cleans up and calls Lease.Finish with the cause, which is nil if Run succeeded. It is also called
	// without Run, for a job that is cancelled or out of time or attempts. If it is nil, the job is just finished.
	Finish func(ctx context.Context, lease *Lease, cause error) error
}

// Worker claims jobs and runs each until it ends or goes back to the queue.
type Worker struct {
	// Name is unique among all workers, past ones too.
	Name, Host string
	Pool       *pgxpool.Pool
	// Heartbeats is a separate pool, so that leases are renewed even while jobs use every other connection.
	Heartbeats *pgxpool.Pool
	Notifier   *postgres.Notifier
	Limits     Limits
	Log        *slog.Logger
	// LeaseLost, when set, is called for each job that this worker lost before finishing it.
	LeaseLost func()
	// Ended, when set, is called for each job that this worker finished.
	Ended func(kind, status string)

	waitingConnections *semaphore.Weighted
}

// Run works until ctx ends, and then hands its jobs back without spending their attempts.
func (w *Worker) Run(ctx context.Context, kinds ...Kind) {
	w.waitingConnections = semaphore.NewWeighted(maxWaitingConnections)
	var group sync.WaitGroup
	for _, kind := range kinds {
		group.Go(func() { w.dispatch(ctx, kind, kind.Slots, true) })
		// One more slot only finishes jobs that can no longer run, so a cancel takes effect even while all slots are busy.
		group.Go(func() { w.dispatch(ctx, kind, 1, false) })
	}
	group.Go(func() { w.reapStaleTransactions(ctx) })
	group.Wait()
}

// dispatch claims jobs of one kind whenever a slot is free. Unless mayWork is set, it claims only those that can no longer run.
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
				freeSlot := sync.OnceFunc(func() { <-busy })
				defer freeSlot()
				w.runClaim(ctx, kind, claimed, freeSlot)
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
	// A claim is not cancelled at shutdown: it might still commit, and leave the job idle until its lease expires.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	return db.New(w.Pool).JobClaim(ctx, db.JobClaimParams{Kind: kind, Worker: w.Name, Host: w.Host, Lease: w.Limits.Lease, MayWork: mayWork})
}

// A frozen worker keeps its transaction's locks, which would stop other workers from taking over its job.
// This ends each transaction whose lease has expired or whose job has been claimed again. It is safe
// against a claim made after the statement began: that one's number is higher than any that it can see.
// The SQL is here because sqlc does not know pg_stat_activity.
const endStaleTransactions = `
SELECT pg_terminate_backend(pid)
FROM pg_stat_activity, regexp_match(application_name, '^vaglio job (\d+) claim (\d+)$') AS tag
WHERE datname = current_database() AND application_name LIKE 'vaglio job %' AND EXISTS (
    SELECT FROM jobs WHERE id = tag[1]::bigint
        AND (claim > tag[2]::int OR claim = tag[2]::int AND lease_expires_at <= statement_timestamp()))`

func (w *Worker) reapStaleTransactions(ctx context.Context) {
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
