package job

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/redact"
	"vaglio/internal/store/db"
)

const maxErrorLength = 2000

var (
	// ErrLeaseLost says that the job is no longer this worker's, which may write nothing more.
	ErrLeaseLost = errors.New("the job's lease was lost")
	// ErrCancelled says that someone asked for the job to stop.
	ErrCancelled = fault.Cancelled.New("The job was cancelled.")

	errOverdue = fault.DeadlineExceeded.New("The job did not finish in the time that --job-deadline allows.")
)

// Lease is one worker's ownership of one job. Every write through it checks that ownership under the row's lock.
type Lease struct {
	// Job is the row as it was claimed.
	Job    db.Job
	worker *Worker

	mutex    sync.Mutex
	stage    string
	progress []byte
	unsent   bool
	// checkpoint is the latest one that is known to be committed, and saving the one in the open transaction.
	checkpoint, saving []byte
	// ended is the row as Finish left it.
	ended db.Job
	// held says that the open transaction has locked the job as its owner; failed, that the last one did not commit for certain.
	held, failed bool
	// leaving says that the worker is giving the job up itself, which a heartbeat may see first.
	leaving atomic.Bool
}

// Step is a durable advance of a job.
type Step struct {
	Stage string
	// Checkpoint replaces the stored one unless it is nil.
	Checkpoint any
	// Protected makes the job refuse to be cancelled until its next step.
	Protected bool
}

// Payload decodes the job's payload.
func (l *Lease) Payload(into any) error { return json.Unmarshal(l.Job.Payload, into) }

// Checkpoint decodes the latest checkpoint that is known to be committed.
func (l *Lease) Checkpoint(into any) error { return json.Unmarshal(l.checkpoint, into) }

// Reload learns the stored checkpoint inside InTx, after a commit whose outcome is unknown.
func (l *Lease) Reload(ctx context.Context, tx *db.Queries) error {
	stored, err := tx.JobHold(ctx, db.JobHoldParams{ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim})
	if l.held = err == nil; l.held && l.saving == nil {
		l.saving = stored
	}
	return owned(err)
}

// InTx runs work in a transaction that commits only for the job's owner, and that names this claim
// so that others can end it once the lease has expired. A lease has one transaction at a time.
func (l *Lease) InTx(ctx context.Context, work func(tx *db.Queries) error) error {
	l.saving, l.held = nil, false
	tag := fmt.Sprintf("'vaglio job %d claim %d'", l.Job.ID, l.Job.Claim)
	begin := "BEGIN; SET LOCAL application_name = " + tag
	if l.failed {
		// The server may not know that the last one's connection broke, and would keep its locks while we renew the lease.
		begin += "; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND application_name = " + tag
	}
	err := pgx.BeginTxFunc(ctx, l.worker.Pool, pgx.TxOptions{BeginQuery: begin}, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		if err := work(tx); err != nil || l.held {
			return err
		}
		return l.Reload(ctx, tx)
	})
	if l.failed = err != nil; !l.failed && l.saving != nil {
		l.checkpoint = l.saving
	}
	return err
}

// Save records the step inside InTx. The first step starts the job's deadline. Its errors,
// ErrLeaseLost and ErrCancelled among them, must roll the transaction back.
func (l *Lease) Save(ctx context.Context, tx *db.Queries, step Step) (err error) {
	var checkpoint []byte
	if step.Checkpoint != nil {
		if checkpoint, err = l.worker.Limits.encode("checkpoint", step.Checkpoint); err != nil {
			return err
		}
		l.saving = checkpoint
	}
	l.Report(step.Stage, nil)
	_, progress := l.reported()
	status, err := tx.JobAdvance(ctx, db.JobAdvanceParams{
		ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim,
		Stage: step.Stage, Progress: progress, Checkpoint: checkpoint, Protected: step.Protected, TimeAllowed: l.worker.Limits.Deadline,
	})
	if l.held = err == nil; l.held && status == Cancelling {
		return ErrCancelled
	}
	return owned(err)
}

// Advance is Save in a transaction of its own.
func (l *Lease) Advance(ctx context.Context, step Step) error {
	return l.InTx(ctx, func(tx *db.Queries) error { return l.Save(ctx, tx, step) })
}

// Finish ends the job inside InTx and deletes its input: cancelled if that was asked, else failed with the cause, else completed.
func (l *Lease) Finish(ctx context.Context, tx *db.Queries, cause error) (db.Job, error) {
	code, detail, raw := describe(cause)
	_, progress := l.reported()
	job, err := tx.JobFinish(ctx, db.JobFinishParams{
		ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim,
		ErrorCode: code, ErrorDetail: detail, Cause: raw, Progress: progress,
	})
	l.held = err == nil
	l.ended = job
	l.leaving.Store(l.held)
	return job, owned(err)
}

func owned(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrLeaseLost
	}
	return err
}

// describe gives a cause's code and detail, which a project's members see, and its raw text, which only admins do.
func describe(cause error) (code, detail, raw string) {
	if cause == nil {
		return "", "", ""
	}
	coded, redactor := fault.From(cause), redact.New(nil)
	return string(coded.Code), safetext.Fit(redactor.Text(coded.Detail), maxErrorLength), safetext.Fit(redactor.Text(cause.Error()), maxErrorLength)
}
