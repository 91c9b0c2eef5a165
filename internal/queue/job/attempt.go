package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/db"
)

const (
	// shutdownGrace is how long a stopping worker may take to finish a job or hand it back.
	shutdownGrace = 5 * time.Second
	// maxDoublings is how often the delay between attempts may double.
	maxDoublings = 8
)

var errStopping = Wait{Cause: fault.Unavailable.New("The worker stopped and handed the job back.")}

// Wait is an error that puts a job back in the queue without using up an attempt.
type Wait struct {
	Cause error
	Delay time.Duration
	// Limit is the longest that the job may wait in all before it fails with wait_exceeded. 0 means no limit.
	Limit time.Duration
}

func (w Wait) Error() string { return w.Cause.Error() }
func (w Wait) Unwrap() error { return w.Cause }

// RetryAfter is a retryable error with a minimum delay before the next attempt.
type RetryAfter struct {
	Cause error
	Delay time.Duration
}

func (r RetryAfter) Error() string { return r.Cause.Error() }
func (r RetryAfter) Unwrap() error { return r.Cause }

// runClaim runs a claimed job, and then finishes it or puts it back in the queue. stopping ends when the worker shuts down.
func (w *Worker) runClaim(stopping context.Context, kind Kind, claimed db.JobClaimRow, freeSlot func()) {
	lease := &Lease{Job: claimed.Job, worker: w, freeSlot: freeSlot, stage: claimed.Job.Stage, progress: claimed.Job.Progress, checkpoint: claimed.Job.Checkpoint}
	// leaseCtx ends when the lease is lost. runCtx also ends on a cancel request, the deadline or a shutdown,
	// after which the worker still owns the job and records how it ended.
	leaseCtx, loseLease := context.WithCancelCause(context.WithoutCancel(stopping))
	runCtx, interrupt := context.WithCancelCause(leaseCtx)
	var heartbeating sync.WaitGroup
	heartbeating.Go(func() { lease.heartbeat(leaseCtx, interrupt, loseLease) })
	defer heartbeating.Wait()
	defer loseLease(nil)
	defer context.AfterFunc(stopping, func() {
		interrupt(errStopping)
		time.AfterFunc(shutdownGrace, func() { loseLease(errStopping) })
	})()

	cause, requeue := reasonNotToRun(claimed), false
	if cause == nil {
		if cause = catchPanic(func() error { return kind.Run(runCtx, lease) }); cause != nil && runCtx.Err() != nil {
			cause = context.Cause(runCtx)
		}
		_, waits := errors.AsType[Wait](cause)
		requeue = waits || retryable(cause) && lease.Job.Attempt < lease.Job.MaxAttempts
	}
	if cause != nil && !errors.As(cause, new(Wait)) {
		w.Log.Warn("job did not succeed", "job", lease.Job.ID, "kind", kind.Name, "attempt", lease.Job.Attempt, "retry", requeue, "error", cause)
	}
	err := cause
	if !errors.Is(cause, ErrLeaseLost) {
		err = retryWrite(leaseCtx, func() error {
			switch {
			case requeue:
				return lease.release(leaseCtx, cause, 1)
			case kind.Finish != nil:
				return kind.Finish(leaseCtx, lease, cause)
			}
			return lease.InTx(leaseCtx, func(tx *db.Queries) error {
				_, err := lease.Finish(leaseCtx, tx, cause)
				return err
			})
		})
	}
	if err != nil {
		w.abandon(stopping, lease, claimed, err)
	} else if lease.finishedJob.FinishedAt != nil {
		w.reportEnd(lease.finishedJob)
	}
}

func (w *Worker) reportEnd(job db.Job) {
	began := cmp.Or(job.StartedAt, job.FinishedAt)
	attributes := []any{
		"job", job.ID, "kind", job.Kind, "status", job.Status, "attempt", job.Attempt, "by", job.SubmittedBy,
		"waited", began.Sub(job.CreatedAt).Round(time.Millisecond), "took", job.FinishedAt.Sub(*began).Round(time.Millisecond),
	}
	if job.Subject != nil {
		attributes = append(attributes, "scan", *job.Subject)
	}
	if job.ErrorCode != "" {
		attributes = append(attributes, "code", job.ErrorCode)
	}
	w.Log.Info("job ended", attributes...)
	if w.Ended != nil {
		w.Ended(job.Kind, job.Status)
	}
}

// abandon handles a job whose result could not be written. A stopping worker tries once more to hand it back.
// Otherwise its lease expires and the job is claimed again.
func (w *Worker) abandon(stopping context.Context, lease *Lease, claimed db.JobClaimRow, err error) {
	if stopping.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(stopping), time.Second)
		defer cancel()
		attemptsSpent := int32(1)
		if claimed.Ending != "" {
			attemptsSpent = 0
		}
		if lease.release(ctx, errStopping, attemptsSpent) == nil {
			return
		}
	}
	w.Log.Warn("left a job to its next owner", "job", lease.Job.ID, "error", err)
	if w.LeaseLost != nil {
		w.LeaseLost()
	}
}

// reasonNotToRun returns why a claimed job must be finished without running, or nil if it may run.
func reasonNotToRun(claimed db.JobClaimRow) error {
	switch last := claimed.Job.ErrorDetail; fault.Code(claimed.Ending) {
	case fault.Cancelled:
		return ErrCancelled
	case fault.DeadlineExceeded:
		return errDeadlineExceeded
	case fault.WaitExceeded:
		if last == "" {
			last = "No worker on " + claimed.Job.Host + " took it."
		}
		return fault.WaitExceeded.New("The job waited longer than it may. %s", last)
	case fault.AttemptsExhausted:
		return fault.AttemptsExhausted.New("The job was interrupted in each of its %d attempts. %s", claimed.Job.Attempt, last)
	}
	return nil
}

func retryable(err error) bool {
	coded, ok := errors.AsType[*fault.Error](err)
	return err != nil && (!ok || coded.Code.Kind() == fault.KindUnavailable)
}

// release puts the job back in the queue. If the cause is a Wait, the attempts that this claim spent are refunded.
func (l *Lease) release(ctx context.Context, cause error, attemptsSpent int32) error {
	code, detail, raw := describeError(cause)
	params := db.JobReleaseParams{
		ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim, ErrorCode: code, ErrorDetail: detail, Cause: raw,
		Stage: "retrying", Delay: l.worker.Limits.Backoff << min(max(l.Job.Attempt-1, 0), maxDoublings), TimeAllowed: l.worker.Limits.Deadline,
	}
	if wait, ok := errors.AsType[Wait](cause); ok {
		params.Stage, params.Refund, params.Delay, params.MaxWait = "waiting", attemptsSpent, wait.Delay, wait.Limit
	} else if after, ok := errors.AsType[RetryAfter](cause); ok {
		params.Delay = max(params.Delay, after.Delay)
	}
	l.releasing.Store(true)
	released, err := db.New(l.worker.Pool).JobRelease(ctx, params)
	if err == nil && released == 0 {
		return ErrLeaseLost
	}
	return err
}

// retryWrite retries a write during a short database outage, which is quicker than letting the lease expire.
func retryWrite(ctx context.Context, write func() error) (err error) {
	for delay := 50 * time.Millisecond; ; delay *= 2 {
		if err = catchPanic(write); err == nil || errors.Is(err, ErrLeaseLost) || delay > 2*time.Second {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}

// catchPanic turns a panic into an error, so that one job cannot crash the worker and its other jobs.
func catchPanic(work func() error) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("panic: %v\n%s", reason, debug.Stack())
		}
	}()
	return work()
}
