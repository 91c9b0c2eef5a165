package job_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/queue/job"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/worker/publish"
)

func TestExpiredLeaseIsTakenOverWithItsRunAndCheckpoint(t *testing.T) {
	q := newQueue(t, nil)
	id := q.accept(job.Request{})
	first := q.mustClaim()
	q.set(id, "checkpoint = '7', "+expired)
	q.StartWorker(nil)
	r := q.next()
	var checkpoint int
	check(t, r.Checkpoint(&checkpoint))
	if r.Job.RunID != first.RunID || checkpoint != 7 || r.Job.Revision <= first.Revision || !strings.Contains(string(r.Job.History), "expired") {
		t.Errorf("took over %+v", r.Job)
	}
	r.end(nil)
	q.expectEnd(id, job.Completed, 2, "")
}

func TestEveryWriteNeedsEveryPartOfTheOwnership(t *testing.T) {
	q := newQueue(t, nil)
	for _, loss := range []string{
		expired, "worker = 'other'", "attempt = attempt + 1", "claim = claim + 1", "status = 'queued', lease_expires_at = NULL, available_at = now() + '1h'",
	} {
		id := q.accept(job.Request{})
		j := q.mustClaim()
		// A lease that expires after the transaction began has expired all the same.
		transaction, err := q.Pool.Begin(t.Context())
		check(t, err)
		q.set(id, loss)
		before, tx, ctx, empty := q.Job(id), db.New(transaction), t.Context(), []byte("{}")
		_, renew := tx.JobRenew(ctx, db.JobRenewParams{ID: id, Worker: j.Worker, Attempt: j.Attempt, Claim: j.Claim, Lease: time.Hour, Progress: empty})
		_, hold := tx.JobHold(ctx, db.JobHoldParams{ID: id, Worker: j.Worker, Attempt: j.Attempt, Claim: j.Claim})
		_, advance := tx.JobAdvance(ctx, db.JobAdvanceParams{ID: id, Worker: j.Worker, Attempt: j.Attempt, Claim: j.Claim, Progress: empty})
		_, finish := tx.JobFinish(ctx, db.JobFinishParams{ID: id, Worker: j.Worker, Attempt: j.Attempt, Claim: j.Claim, Progress: empty})
		_, release := tx.JobRelease(ctx, db.JobReleaseParams{ID: id, Worker: j.Worker, Attempt: j.Attempt, Claim: j.Claim})
		check(t, errors.Join(release, transaction.Commit(ctx)))
		for _, err := range []error{renew, hold, advance, finish} {
			if !errors.Is(err, pgx.ErrNoRows) {
				t.Errorf("after %s a write gave %v", loss, err)
			}
		}
		if after := q.Job(id); !reflect.DeepEqual(before, after) {
			t.Errorf("after %s the job changed to %+v", loss, after)
		}
		q.Exec("DELETE FROM jobs")
	}
}

func TestFormerOwnerCommitsNothing(t *testing.T) {
	q := newQueue(t, nil)
	q.slots = 2 // The same worker takes the job again, which must not revive its first lease.
	former := q.running()
	q.set(former.Job.ID, expired)
	current, ctx := q.next(), t.Context()
	<-former.ctx.Done()
	if cause := context.Cause(former.ctx); !errors.Is(cause, job.ErrLeaseLost) {
		t.Errorf("the former owner was stopped by %v", cause)
	}
	for route, last := range map[string]func(*db.Queries) error{
		"a step":         func(tx *db.Queries) error { return former.Save(ctx, tx, job.Step{Stage: "stale"}) },
		"an unread step": func(tx *db.Queries) error { _ = former.Save(ctx, tx, job.Step{Stage: "stale"}); return nil },
		"finishing":      func(tx *db.Queries) error { _, err := former.Finish(ctx, tx, nil); return err },
		"reloading":      func(tx *db.Queries) error { return former.Reload(ctx, tx) },
		"no step":        func(*db.Queries) error { return nil },
	} {
		// Once a second the worker ends stale transactions, which may cut a try short before it is refused.
		var err error
		for try := 0; try < 5 && !errors.Is(err, job.ErrLeaseLost); try++ {
			err = former.InTx(ctx, func(tx *db.Queries) error {
				_, err := tx.BlobCreate(ctx, []byte{1}, true)
				return errors.Join(err, last(tx))
			})
		}
		if !errors.Is(err, job.ErrLeaseLost) || q.Count("SELECT count(*) FROM blobs") != 0 {
			t.Errorf("%s gave %v", route, err)
		}
	}
	former.end(errors.New("too late"))
	current.end(nil)
	q.expectEnd(current.Job.ID, job.Completed, 2, "")
}

func TestCheckpointIsOnlyWhatWasCommitted(t *testing.T) {
	q := newQueue(t, nil)
	r := q.running()
	expect := func(known int, stored string) {
		t.Helper()
		var got int
		check(t, r.Checkpoint(&got))
		if row := q.Job(r.Job.ID); got != known || string(row.Checkpoint) != stored {
			t.Errorf("the lease knows %d and the row has %s", got, row.Checkpoint)
		}
	}
	check(t, r.Advance(r.ctx, job.Step{Checkpoint: 1}))
	_ = r.InTx(r.ctx, func(tx *db.Queries) error {
		return errors.Join(r.Save(r.ctx, tx, job.Step{Checkpoint: 2}), errors.New("roll back"))
	})
	expect(1, "1")
	q.set(r.Job.ID, "checkpoint = '3'") // As by a commit whose reply was lost.
	check(t, r.Advance(r.ctx, job.Step{Stage: "next"}))
	expect(1, "3")
	check(t, r.InTx(r.ctx, func(tx *db.Queries) error { return r.Reload(r.ctx, tx) }))
	expect(3, "3")
}

func TestHeartbeatRenewsTheLeaseAndShowsProgress(t *testing.T) {
	q := newQueue(t, nil)
	r := q.running()
	r.Report("counting", 5)
	apptest.Eventually(t, "a heartbeat comes", func() bool {
		row := q.Job(r.Job.ID)
		return row.Stage == "counting" && string(row.Progress) == "5" && row.LeaseExpiresAt.After(*r.Job.LeaseExpiresAt) && row.Revision > r.Job.Revision
	})
}

// cutOff starts a worker whose heartbeats reach nobody.
func (q *queue) cutOff(lease time.Duration) {
	closed, err := pgxpool.NewWithConfig(q.t.Context(), q.Pool.Config())
	check(q.t, err)
	closed.Close()
	q.StartWorker(func(w *job.Worker, _ *publish.Publisher) { w.Heartbeats, w.Limits.Lease = closed, lease })
}

func TestWorkStopsWhenTheLeaseCannotBeRenewed(t *testing.T) {
	q := newQueue(t, nil)
	q.accept(job.Request{})
	q.cutOff(100 * time.Millisecond)
	if cause := q.next().endWhenInterrupted(); !errors.Is(cause, job.ErrLeaseLost) {
		t.Errorf("stopped by %v", cause)
	}
}

func TestFrozenTransactionIsEndedOnceItsLeaseExpires(t *testing.T) {
	q := newQueue(t, nil)
	id := q.accept(job.Request{})
	q.cutOff(time.Hour)
	frozen := q.next()
	err := frozen.InTx(t.Context(), func(tx *db.Queries) error {
		q.set(id, "lease_expires_at = clock_timestamp() + '3s'")
		// The step locks the job's row, over which every claim passes.
		check(t, frozen.Save(t.Context(), tx, job.Step{Checkpoint: "frozen"}))
		q.StartWorker(nil)
		q.next().end(nil)
		return nil
	})
	if row := q.expectEnd(id, job.Completed, 2, ""); err == nil || string(row.Checkpoint) != "{}" {
		t.Errorf("the frozen transaction ended with %v and left %s", err, row.Checkpoint)
	}
}

func TestOnlyStaleTransactionsAreEnded(t *testing.T) {
	q := newQueue(t, nil)
	live := q.running()
	q.accept(job.Request{})
	stale := q.mustClaim()
	check(t, live.InTx(live.ctx, func(*db.Queries) error {
		q.set(stale.ID, expired)
		err := postgres.InTx(t.Context(), q.Pool, func(tx pgx.Tx) error {
			_, err := tx.Exec(t.Context(), "SELECT set_config('application_name', 'vaglio job ' || $1::bigint || ' claim 1', true), pg_sleep(60)", stale.ID)
			return err
		})
		if err == nil {
			t.Error("the stale transaction was left alone")
		}
		return nil
	}))
}

func TestHeartbeatThatSeesTheEndFirstIsNoLostLease(t *testing.T) {
	q := newQueue(t, nil)
	interrupted := make(chan error, 1)
	q.finish = func(ctx context.Context, lease *job.Lease, cause error) error {
		err := lease.InTx(ctx, func(tx *db.Queries) error {
			_, err := lease.Finish(ctx, tx, cause)
			return err
		})
		lease.Report("finished", nil)
		select { // As if the commit's reply were slow. A heartbeat is due long before this ends.
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
		interrupted <- context.Cause(ctx)
		return err
	}
	q.running().end(nil)
	if cause := <-interrupted; cause != nil {
		t.Errorf("finishing was interrupted by %v", cause)
	}
}
