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
	maxDoublings  = 8
)

var errStopping = Wait{Cause: fault.Unavailable.New("The worker stopped and handed the job back.")}

// Wait is an error that returns a job to the queue without spending its attempt.
type Wait struct {
	Cause error
	Delay time.Duration
	// Limit, when not 0, ends the job with wait_exceeded that long after it began to wait.
	Limit time.Duration
}

func (w Wait) Error() string { return w.Cause.Error() }
func (w Wait) Unwrap() error { return w.Cause }

// RetryAfter is a retryable error that names the least delay before the next attempt.
type RetryAfter struct {
	Cause error
	Delay time.Duration
}

func (r RetryAfter) Error() string { return r.Cause.Error() }
func (r RetryAfter) Unwrap() error { return r.Cause }

// work sees one claim through. stopping ends when the worker shuts down.
func (w *Worker) work(stopping context.Context, kind Kind, claimed db.JobClaimRow) {
	lease := &Lease{Job: claimed.Job, worker: w, stage: claimed.Job.Stage, progress: claimed.Job.Progress, checkpoint: claimed.Job.Checkpoint}
	// owning lasts as long as the lease does; running, until the work should stop.
	owning, lose := context.WithCancelCause(context.WithoutCancel(stopping))
	running, interrupt := context.WithCancelCause(owning)
	var keeping sync.WaitGroup
	keeping.Go(func() { lease.keep(owning, interrupt, lose) })
	defer keeping.Wait()
	defer lose(nil)
	defer context.AfterFunc(stopping, func() {
		interrupt(errStopping)
		time.AfterFunc(shutdownGrace, func() { lose(errStopping) })
	})()

	cause, again := ending(claimed), false
	if cause == nil {
		if cause = guarded(func() error { return kind.Run(running, lease) }); cause != nil && running.Err() != nil {
			cause = context.Cause(running)
		}
		_, waits := errors.AsType[Wait](cause)
		again = waits || retryable(cause) && lease.Job.Attempt < lease.Job.MaxAttempts
	}
	if cause != nil && !errors.As(cause, new(Wait)) {
		w.Log.Warn("job did not succeed", "job", lease.Job.ID, "kind", kind.Name, "attempt", lease.Job.Attempt, "retry", again, "error", cause)
	}
	err := cause
	if !errors.Is(cause, ErrLeaseLost) {
		err = persist(owning, func() error {
			switch {
			case again:
				return lease.release(owning, cause, 1)
			case kind.Finish != nil:
				return kind.Finish(owning, lease, cause)
			}
			return lease.InTx(owning, func(tx *db.Queries) error {
				_, err := lease.Finish(owning, tx, cause)
				return err
			})
		})
	}
	if err != nil {
		w.abandon(stopping, lease, claimed, err)
	} else if lease.ended.FinishedAt != nil {
		w.tellEnd(lease.ended)
	}
}

func (w *Worker) tellEnd(job db.Job) {
	began := cmp.Or(job.StartedAt, job.FinishedAt)
	facts := []any{
		"job", job.ID, "kind", job.Kind, "status", job.Status, "attempt", job.Attempt, "by", job.SubmittedBy,
		"waited", began.Sub(job.CreatedAt).Round(time.Millisecond), "took", job.FinishedAt.Sub(*began).Round(time.Millisecond),
	}
	if job.Subject != nil {
		facts = append(facts, "scan", *job.Subject)
	}
	if job.ErrorCode != "" {
		facts = append(facts, "code", job.ErrorCode)
	}
	w.Log.Info("job ended", facts...)
	if w.Ended != nil {
		w.Ended(job.Kind, job.Status)
	}
}

// abandon leaves a job that could be neither finished nor requeued to whoever claims it next.
func (w *Worker) abandon(stopping context.Context, lease *Lease, claimed db.JobClaimRow, err error) {
	if stopping.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(stopping), time.Second)
		defer cancel()
		spent := int32(1)
		if claimed.Ending != "" {
			spent = 0
		}
		if lease.release(ctx, errStopping, spent) == nil {
			return
		}
	}
	w.Log.Warn("left a job to its next owner", "job", lease.Job.ID, "error", err)
	if w.LeaseLost != nil {
		w.LeaseLost()
	}
}

// ending is why a claimed job may only be finished, or nil when it may run.
func ending(claimed db.JobClaimRow) error {
	switch last := claimed.Job.ErrorDetail; fault.Code(claimed.Ending) {
	case fault.Cancelled:
		return ErrCancelled
	case fault.DeadlineExceeded:
		return errOverdue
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

// release returns the job to the queue. A wait gets back what the claim spent.
func (l *Lease) release(ctx context.Context, cause error, spent int32) error {
	code, detail, raw := describe(cause)
	params := db.JobReleaseParams{
		ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim, ErrorCode: code, ErrorDetail: detail, Cause: raw,
		Stage: "retrying", Delay: l.worker.Limits.Backoff << min(max(l.Job.Attempt-1, 0), maxDoublings), TimeAllowed: l.worker.Limits.Deadline,
	}
	if wait, ok := errors.AsType[Wait](cause); ok {
		params.Stage, params.Refund, params.Delay, params.MaxWait = "waiting", spent, wait.Delay, wait.Limit
	} else if after, ok := errors.AsType[RetryAfter](cause); ok {
		params.Delay = max(params.Delay, after.Delay)
	}
	l.leaving.Store(true)
	released, err := db.New(l.worker.Pool).JobRelease(ctx, params)
	if err == nil && released == 0 {
		return ErrLeaseLost
	}
	return err
}

// persist repeats a write through a short outage, which is quicker than waiting for the lease to expire.
func persist(ctx context.Context, write func() error) (err error) {
	for delay := 50 * time.Millisecond; ; delay *= 2 {
		if err = guarded(write); err == nil || errors.Is(err, ErrLeaseLost) || delay > 2*time.Second {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}

// guarded keeps one job's panic from ending the others.
func guarded(work func() error) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("panic: %v\n%s", reason, debug.Stack())
		}
	}()
	return work()
}
