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
	// ErrLeaseLost means that this worker no longer owns the job, and may write nothing more for it.
	ErrLeaseLost = errors.New("the job's lease was lost")
	// ErrCancelled means that someone asked for the job to stop.
	ErrCancelled = fault.Cancelled.New("The job was cancelled.")

	errDeadlineExceeded = fault.DeadlineExceeded.New("The job did not finish in the time that --job-deadline allows.")
)

// Lease is one worker's ownership of one job. Every write through it checks that ownership under the row's lock.
type Lease struct {
	// Job is the row as it was claimed.
	Job    db.Job
	worker *Worker
	// freeSlot lets the worker claim another job before this one has ended.
	freeSlot func()

	// mutex guards the next three fields, which the heartbeat reads.
	mutex           sync.Mutex
	stage           string
	progress        []byte
	progressChanged bool

	// checkpoint is the latest one that is known to be committed.
	checkpoint []byte
	// pendingCheckpoint replaces it if the open transaction commits.
	pendingCheckpoint []byte
	// finishedJob is the row as Finish left it.
	finishedJob db.Job
	// jobLocked is set once the open transaction has locked the job's row and checked that this worker owns it.
	jobLocked bool
	// lastTxFailed is set if the previous transaction failed, or its outcome is unknown.
	lastTxFailed bool
	// releasing is set while this worker finishes or requeues the job, which a heartbeat could mistake for a lost lease.
	releasing atomic.Bool
}

// Step is a point in a job's progress that is stored in a transaction, unlike what Report sends.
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

// Reload locks the job and reads its stored checkpoint. Call it inside InTx after a commit whose outcome is unknown.
func (l *Lease) Reload(ctx context.Context, tx *db.Queries) error {
	stored, err := tx.JobHold(ctx, db.JobHoldParams{ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim})
	if l.jobLocked = err == nil; l.jobLocked && l.pendingCheckpoint == nil {
		l.pendingCheckpoint = stored
	}
	return orLeaseLost(err)
}

// InTx runs work in a transaction that commits only if this worker still owns the job. The connection is
// tagged with the job and claim, so that another worker can end the transaction once the lease has expired.
// A lease has one transaction at a time.
func (l *Lease) InTx(ctx context.Context, work func(tx *db.Queries) error) error {
	return l.inTx(ctx, "", work)
}

// inTx begins the transaction with those further statements.
func (l *Lease) inTx(ctx context.Context, settings string, work func(tx *db.Queries) error) error {
	l.pendingCheckpoint, l.jobLocked = nil, false
	tag := fmt.Sprintf("'vaglio job %d claim %d'", l.Job.ID, l.Job.Claim)
	begin := "BEGIN; SET LOCAL application_name = " + tag + settings
	if l.lastTxFailed {
		// If the previous transaction's connection broke, PostgreSQL may not have noticed. That transaction
		// would keep its locks for as long as heartbeats keep the lease alive, so it is ended here.
		begin += "; SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND application_name = " + tag
	}
	err := pgx.BeginTxFunc(ctx, l.worker.Pool, pgx.TxOptions{BeginQuery: begin}, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		if err := work(tx); err != nil || l.jobLocked {
			return err
		}
		return l.Reload(ctx, tx)
	})
	if l.lastTxFailed = err != nil; !l.lastTxFailed && l.pendingCheckpoint != nil {
		l.checkpoint = l.pendingCheckpoint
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
		l.pendingCheckpoint = checkpoint
	}
	l.Report(step.Stage, nil)
	_, progress := l.currentProgress()
	status, err := tx.JobAdvance(ctx, db.JobAdvanceParams{
		ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim,
		Stage: step.Stage, Progress: progress, Checkpoint: checkpoint, Protected: step.Protected, TimeAllowed: l.worker.Limits.Deadline,
	})
	if l.jobLocked = err == nil; l.jobLocked && status == Cancelling {
		return ErrCancelled
	}
	return orLeaseLost(err)
}

// Advance is Save in a transaction of its own.
func (l *Lease) Advance(ctx context.Context, step Step) error {
	return l.InTx(ctx, func(tx *db.Queries) error { return l.Save(ctx, tx, step) })
}

// Finish ends the job and deletes its input. Call it inside InTx. The job becomes cancelled if that was
// requested, failed if there is a cause, and completed otherwise.
func (l *Lease) Finish(ctx context.Context, tx *db.Queries, cause error) (db.Job, error) {
	code, detail, raw := describeError(cause)
	_, progress := l.currentProgress()
	job, err := tx.JobFinish(ctx, db.JobFinishParams{
		ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim,
		ErrorCode: code, ErrorDetail: detail, Cause: raw, Progress: progress,
	})
	l.jobLocked = err == nil
	l.finishedJob = job
	l.releasing.Store(l.jobLocked)
	return job, orLeaseLost(err)
}

// orLeaseLost translates "no rows", which is what a query gives when its ownership check fails.
func orLeaseLost(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrLeaseLost
	}
	return err
}

// describeError returns an error's code and detail, which a project's members see, and its full text, which only admins see.
func describeError(cause error) (code, detail, raw string) {
	if cause == nil {
		return "", "", ""
	}
	coded, redactor := fault.From(cause), redact.New(nil)
	return string(coded.Code), safetext.Fit(redactor.Text(coded.Detail), maxErrorLength), safetext.Fit(redactor.Text(cause.Error()), maxErrorLength)
}
