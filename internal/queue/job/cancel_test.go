package job_test

import (
	"errors"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/store/db"
)

func (q *queue) cancel(id int64) error {
	_, err := job.Cancel(q.t.Context(), q.Queries, id)
	return err
}

func TestCancelIsStoredWithoutAWorker(t *testing.T) {
	q := newQueue(t, nil)
	id := q.accept(job.Request{})
	check(t, q.cancel(id))
	first := q.Job(id)
	check(t, q.cancel(id))
	if again := q.Job(id); first.Status != job.Cancelling || again.Revision != first.Revision {
		t.Errorf("the job is %s, at revisions %d and %d", first.Status, first.Revision, again.Revision)
	}
	q.StartWorker(nil)
	q.expectEnd(id, job.Cancelled, 0, "")
	q.expectNoRun()
	check(t, q.cancel(id))
}

func TestCancelStopsALeasedOrRunningJob(t *testing.T) {
	for _, status := range []string{job.Leased, job.Running} {
		t.Run(status, func(t *testing.T) {
			q := newQueue(t, nil)
			r := q.running()
			if status == job.Running {
				check(t, r.Advance(r.ctx, job.Step{}))
			}
			if row := q.Job(r.Job.ID); row.Status != status {
				t.Fatalf("the job is %s", row.Status)
			}
			check(t, q.cancel(r.Job.ID))
			step := r.Advance(t.Context(), job.Step{Checkpoint: 1, Protected: true})
			if cause := r.endWhenInterrupted(); !errors.Is(cause, job.ErrCancelled) || !errors.Is(step, job.ErrCancelled) {
				t.Errorf("the work was stopped by %v, and its step gave %v", cause, step)
			}
			if row := q.expectEnd(r.Job.ID, job.Cancelled, 1, ""); string(row.Checkpoint) != "{}" {
				t.Errorf("a step after the request stored %s", row.Checkpoint)
			}
		})
	}
}

func TestCancelWinsOverWhateverTheWorkReturns(t *testing.T) {
	q := newQueue(t, func(limits *job.Limits) { limits.Backoff = time.Hour })
	q.StartWorker(nil)
	for _, result := range []error{nil, errPassing, fault.ReportInvalid.New("No."), job.Wait{Cause: errPassing, Delay: time.Hour}} {
		id := q.accept(job.Request{})
		r := q.next()
		// Without a new revision nothing is announced, so the work ends before it hears of the request.
		q.Exec("UPDATE jobs SET status = 'cancelling', cancel_requested_at = now() WHERE id = $1", id)
		r.end(result)
		if row := q.WaitJob(id); row.Status != job.Cancelled {
			t.Errorf("after %v the job ended %s", result, row.Status)
		}
	}
}

func TestCancelEitherWinsItsRaceOrIsRefused(t *testing.T) {
	q := newQueue(t, nil)
	q.StartWorker(nil)
	for n := range 40 {
		id := q.accept(job.Request{})
		q.next().end(nil)
		for range n % 5 {
			q.Job(id) // Each round trip shifts the race.
		}
		err := q.cancel(id)
		if status := q.WaitJob(id).Status; !(err == nil && status == job.Cancelled || fault.Is(err, fault.CancelRefused) && status == job.Completed) {
			t.Errorf("cancelling gave %v, and the job ended %s", err, status)
		}
	}
}

func TestProtectedStageAndEndedJobRefuse(t *testing.T) {
	q := newQueue(t, nil)
	expectRefusal := func(id int64) {
		t.Helper()
		if err := q.cancel(id); !fault.Is(err, fault.CancelRefused) || q.Job(id).CancelRequestedAt != nil {
			t.Errorf("cancelling a job that is %s gave %v", q.Job(id).Status, err)
		}
	}
	r := q.running()
	for _, result := range []error{nil, fault.ReportInvalid.New("No.")} {
		check(t, r.Advance(r.ctx, job.Step{Protected: true}))
		expectRefusal(r.Job.ID)
		r.end(result)
		expectRefusal(q.WaitJob(r.Job.ID).ID)
		q.accept(job.Request{})
		r = q.next()
	}
	check(t, r.Advance(r.ctx, job.Step{Protected: true}))
	check(t, r.Advance(r.ctx, job.Step{}))
	check(t, q.cancel(r.Job.ID))
}

func TestCancelDoesNotWaitForTheWorksTransaction(t *testing.T) {
	q := newQueue(t, nil)
	r := q.running()
	check(t, r.InTx(t.Context(), func(*db.Queries) error { return q.cancel(r.Job.ID) }))
}
