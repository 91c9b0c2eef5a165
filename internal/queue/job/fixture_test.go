package job_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/queue/job"
	"vaglio/internal/service/app"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/testkit/apptest"
)

func TestMain(m *testing.M) { apptest.MainWithoutLeaks(m) }

// kind is the kind of job whose runs a test steers.
const kind = "steered"

var check = apptest.Check

// queue is an application whose workers, once started, hand each run to the test.
type queue struct {
	*apptest.World
	t    *testing.T
	runs chan run
	// slots and finish apply to workers that start later.
	slots  int
	finish func(context.Context, *job.Lease, error) error
}

// run is one call of Kind.Run, which lasts until the test ends it.
type run struct {
	*job.Lease
	ctx    context.Context
	result chan error
}

func (r run) end(err error) { r.result <- err }

// endWhenInterrupted does as a well-behaved Run would, and returns why.
func (r run) endWhenInterrupted() error {
	<-r.ctx.Done()
	r.end(r.ctx.Err())
	return context.Cause(r.ctx)
}

func newQueue(t *testing.T, change func(*job.Limits)) *queue {
	t.Parallel()
	q := &queue{t: t, runs: make(chan run, 100), slots: 1}
	q.World = apptest.New(t, apptest.Options{
		NoWorker: true,
		Config: func(config *app.Config) {
			if config.JobLimits.Backoff = 0; change != nil {
				change(&config.JobLimits)
			}
		},
		Kinds: func(*app.App) []job.Kind {
			return []job.Kind{
				{Name: kind, Slots: q.slots, Run: q.handOver, Finish: q.finish},
				{Name: "instant", Slots: 4, Run: func(context.Context, *job.Lease) error { return nil }},
				{Name: "panicking", Slots: 1, Run: func(context.Context, *job.Lease) error { panic("on purpose") }},
			}
		},
	})
	return q
}

func (q *queue) handOver(ctx context.Context, lease *job.Lease) error {
	r := run{lease, ctx, make(chan error, 1)}
	q.runs <- r
	select {
	case err := <-r.result:
		return err
	case <-q.t.Context().Done():
		return nil
	}
}

func (q *queue) next() run {
	q.t.Helper()
	select {
	case r := <-q.runs:
		return r
	case <-time.After(time.Minute):
		q.t.Fatal("no job was run")
		return run{}
	}
}

func (q *queue) tryAccept(request job.Request) (accepted db.Job, fresh bool, err error) {
	err = postgres.InTx(q.t.Context(), q.Pool, func(tx pgx.Tx) (err error) {
		accepted, fresh, err = q.JobLimits.Accept(q.t.Context(), db.New(tx), request)
		return err
	})
	return accepted, fresh, err
}

func (q *queue) accept(request job.Request) int64 {
	q.t.Helper()
	if request.Kind == "" {
		request.Kind = kind
	}
	accepted, _, err := q.tryAccept(request)
	check(q.t, err)
	return accepted.ID
}

// running starts a worker and returns its run of a new job.
func (q *queue) running() run {
	q.t.Helper()
	q.accept(job.Request{})
	q.StopWorker = q.StartWorker(nil)
	return q.next()
}

// claim is a worker that takes a job and is never heard of again.
func (q *queue) claim() (db.JobClaimRow, error) {
	return q.Queries.JobClaim(q.t.Context(), db.JobClaimParams{Kind: kind, Worker: "dead", Host: apptest.Host, Lease: time.Hour, MayWork: true})
}

func (q *queue) mustClaim() db.Job {
	q.t.Helper()
	claimed, err := q.claim()
	check(q.t, err)
	return claimed.Job
}

// set changes a job behind the workers' backs, and wakes them as the passing of time would.
func (q *queue) set(id int64, assignments string) {
	q.t.Helper()
	q.Exec("UPDATE jobs SET "+assignments+" WHERE id = $1", id)
	q.Exec("SELECT pg_notify('vaglio', $1)", "queue "+kind+","+postgres.Topic("cancel", id))
}

const expired = "lease_expires_at = clock_timestamp()"

func (q *queue) requeued(id int64) (row db.Job) {
	q.t.Helper()
	apptest.Eventually(q.t, "the job is queued again", func() bool {
		row = q.Job(id)
		return row.Status == job.Queued
	})
	return row
}

// expectEnd takes the status, the attempts spent and the error's code.
func (q *queue) expectEnd(id int64, status string, attempts int, code any) db.Job {
	q.t.Helper()
	row := q.WaitJob(id)
	if row.Status != status || int(row.Attempt) != attempts || row.ErrorCode != fmt.Sprint(code) {
		q.t.Errorf("the job ended %s after %d attempts with %q, not %s after %d with %q", row.Status, row.Attempt, row.ErrorCode, status, attempts, code)
	}
	return row
}

func (q *queue) expectNoRun() {
	q.t.Helper()
	if len(q.runs) > 0 {
		q.t.Errorf("job %d was run", (<-q.runs).Job.ID)
	}
}
