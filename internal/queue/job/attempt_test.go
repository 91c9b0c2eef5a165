package job_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/store/db"
	"vaglio/internal/testkit/planted"
)

var errPassing = fault.Unavailable.New("Try later.")

func TestRetriesBackOffWithinOneDeadlineAndThreeAttempts(t *testing.T) {
	q := newQueue(t, func(limits *job.Limits) { limits.Backoff = 5 * time.Minute })
	r := q.running()
	id, runID := r.Job.ID, r.Job.RunID
	var deadline time.Time
	for attempt, c := range []struct {
		err   error
		delay time.Duration
	}{{errors.New("no code"), 5 * time.Minute}, {errPassing, 10 * time.Minute}} {
		r.end(c.err)
		row := q.requeued(id)
		if attempt == 0 && row.Deadline != nil {
			deadline = *row.Deadline
		}
		if delay := time.Until(row.AvailableAt); delay > c.delay || delay < c.delay-time.Minute {
			t.Errorf("attempt %d is followed by a delay of %s", attempt+1, delay)
		}
		q.expectNoRun()
		q.set(id, "available_at = now()")
		r = q.next()
		check(t, r.Advance(r.ctx, job.Step{}))
	}
	r.end(errPassing)
	row := q.expectEnd(id, job.Failed, 3, fault.Unavailable)
	if !row.Deadline.Equal(deadline) || deadline.Sub(*row.StartedAt).Round(time.Minute) != 30*time.Minute || row.RunID != runID {
		t.Errorf("the first attempt set the deadline %s, and the job ended as %+v", deadline, row)
	}
}

func TestRetryAfterLengthensTheDelay(t *testing.T) {
	q := newQueue(t, nil)
	r := q.running()
	r.end(job.RetryAfter{Cause: errPassing, Delay: 10 * time.Minute})
	if row := q.requeued(r.Job.ID); time.Until(row.AvailableAt) < 9*time.Minute || row.Attempt != 1 {
		t.Errorf("requeued as %+v", row)
	}
}

func TestCodedErrorFailsAtOnceAndIsRedacted(t *testing.T) {
	q := newQueue(t, nil)
	secret := planted.Secrets(1)[2]
	r := q.running()
	r.end(fault.ReportInvalid.New("%s \x00\xff %s", secret.Text, strings.Repeat("long ", 1000)))
	row := q.expectEnd(r.Job.ID, job.Failed, 1, fault.ReportInvalid)
	if strings.Contains(row.ErrorDetail+string(row.History), secret.Value) || len(row.ErrorDetail) > 2000 {
		t.Errorf("stored %q and %s", row.ErrorDetail, row.History)
	}
}

func TestPanicFailsOnlyItsJob(t *testing.T) {
	q := newQueue(t, nil)
	r := q.running()
	row := q.expectEnd(q.accept(job.Request{Kind: "panicking", Attempts: 2}), job.Failed, 2, fault.Internal)
	if strings.Contains(row.ErrorDetail, "on purpose") || !strings.Contains(string(row.History), "on purpose") {
		t.Errorf("members see %q and admins %s", row.ErrorDetail, row.History)
	}
	r.end(nil)
	q.expectEnd(r.Job.ID, job.Completed, 1, "")
}

func TestWaitingSpendsNoAttemptAndHasItsOwnLimit(t *testing.T) {
	q := newQueue(t, nil)
	r := q.running()
	var limit *time.Time
	for range 5 {
		r.end(job.Wait{Cause: errPassing, Limit: time.Hour})
		if r = q.next(); limit == nil {
			limit = r.Job.WaitDeadline
		}
		if r.Job.Attempt != 1 || r.Job.Deadline != nil || !r.Job.WaitDeadline.Equal(*limit) {
			t.Fatalf("after a wait the job is %+v", r.Job)
		}
	}
	r.end(job.Wait{Cause: errPassing, Delay: time.Hour, Limit: time.Hour})
	q.requeued(r.Job.ID)
	q.set(r.Job.ID, "wait_deadline = now()")
	if row := q.expectEnd(r.Job.ID, job.Failed, 0, fault.WaitExceeded); !strings.Contains(row.ErrorDetail, errPassing.Detail) {
		t.Errorf("the error is %q", row.ErrorDetail)
	}
}

func TestDeadlineStopsRunningWork(t *testing.T) {
	for name, steps := range map[string]bool{"after a step": true, "without one": false} {
		t.Run(name, func(t *testing.T) {
			q := newQueue(t, func(limits *job.Limits) { limits.Deadline = time.Millisecond })
			r := q.running()
			if steps {
				check(t, r.Advance(t.Context(), job.Step{}))
			}
			r.Report("working", nil)
			_ = r.endWhenInterrupted()
			q.expectEnd(r.Job.ID, job.Failed, 1, fault.DeadlineExceeded)
		})
	}
}

func TestRecoveryCandidatesAreOnlyFinishedEvenWhileEverySlotIsBusy(t *testing.T) {
	q := newQueue(t, nil)
	var causes sync.Map
	q.finish = func(ctx context.Context, lease *job.Lease, cause error) error {
		causes.Store(lease.Job.ID, cause)
		return lease.InTx(ctx, func(tx *db.Queries) error {
			_, err := lease.Finish(ctx, tx, cause)
			return err
		})
	}
	q.running()
	for _, c := range []struct {
		state, status string
		cause, stored fault.Code
	}{
		{"status = 'cancelling', cancel_requested_at = now()", job.Cancelled, fault.Cancelled, ""},
		{"max_attempts = 1", job.Failed, fault.AttemptsExhausted, fault.AttemptsExhausted},
		{"started_at = now(), deadline = now()", job.Failed, fault.DeadlineExceeded, fault.DeadlineExceeded},
		{"wait_deadline = now()", job.Failed, fault.WaitExceeded, fault.WaitExceeded},
	} {
		id := q.accept(job.Request{})
		q.mustClaim()
		q.set(id, c.state+", host = 'elsewhere', "+expired)
		q.Exec("SELECT pg_notify('vaglio', $1)", "recover "+kind)
		q.expectEnd(id, c.status, 1, c.stored)
		if cause, _ := causes.Load(id); !fault.Is(cause.(error), c.cause) {
			t.Errorf("%s: Finish was told %v", c.state, cause)
		}
	}
	q.expectNoRun()
}

func TestShutdownHandsTheJobBackWithItsAttempt(t *testing.T) {
	q := newQueue(t, func(limits *job.Limits) { limits.Attempts = 1 })
	r := q.running()
	check(t, r.Advance(r.ctx, job.Step{Checkpoint: 1}))
	go func() { _ = r.endWhenInterrupted() }()
	q.StopWorker()
	if row := q.Job(r.Job.ID); row.Status != job.Queued || row.Attempt != 0 || string(row.Checkpoint) != "1" {
		t.Errorf("the worker left %+v", row)
	}
	q.StartWorker(nil)
	q.next().end(nil)
	q.expectEnd(r.Job.ID, job.Completed, 1, "")
}

func TestOneKindDoesNotDelayAnotherAndNoJobRunsTwice(t *testing.T) {
	q := newQueue(t, nil)
	for range 3 {
		q.running()
	}
	waiting := q.accept(job.Request{})
	var ids []int64
	for range 60 {
		ids = append(ids, q.accept(job.Request{Kind: "instant"}))
	}
	for _, id := range ids {
		if row := q.expectEnd(id, job.Completed, 1, ""); row.Claim != 1 {
			t.Errorf("job %d was claimed %d times", id, row.Claim)
		}
	}
	if row := q.Job(waiting); row.Status != job.Queued {
		t.Errorf("a job past the slots is %s", row.Status)
	}
}
