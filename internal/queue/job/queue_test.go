package job_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
)

func TestKeyIsBoundToClientAndKind(t *testing.T) {
	q := newQueue(t, nil)
	request := job.Request{Kind: kind, Client: "user:1", Key: "k", Command: "a"}
	first := q.accept(request)
	for name, c := range map[string]struct {
		change func(*job.Request)
		want   string
	}{
		"the same":        {func(*job.Request) {}, "repeat"},
		"another payload": {func(r *job.Request) { r.Payload = "settings changed" }, "repeat"},
		"another command": {func(r *job.Request) { r.Command = "b" }, string(fault.IdempotencyConflict)},
		"another project": {func(r *job.Request) { r.ProjectID = q.Project("shop").ID }, string(fault.IdempotencyConflict)},
		"another client":  {func(r *job.Request) { r.Client = "token:1" }, "new"},
		"another kind":    {func(r *job.Request) { r.Kind = "instant" }, "new"},
		"another key":     {func(r *job.Request) { r.Key = "l" }, "new"},
		"no key":          {func(r *job.Request) { r.Key = "" }, "new"},
		"no key again":    {func(r *job.Request) { r.Key = "" }, "new"},
		"a long key":      {func(r *job.Request) { r.Key = strings.Repeat("k", 201) }, string(fault.InvalidRequest)},
		"a key with NUL":  {func(r *job.Request) { r.Key = "k\x00" }, string(fault.InvalidRequest)},
	} {
		changed := request
		c.change(&changed)
		got := "new"
		if accepted, fresh, err := q.tryAccept(changed); err != nil {
			got = string(fault.From(err).Code)
		} else if !fresh && accepted.ID == first {
			got = "repeat"
		}
		if got != c.want {
			t.Errorf("%s: %s, not %s", name, got, c.want)
		}
	}
}

func TestRaceUnderOneKeyMakesOneJob(t *testing.T) {
	q := newQueue(t, nil)
	for _, key := range strings.Split("abcdefghij", "") {
		var created, repeats, conflicts atomic.Int32
		var racers sync.WaitGroup
		for n := range 8 {
			racers.Go(func() {
				switch _, fresh, err := q.tryAccept(job.Request{Kind: kind, Key: key, Command: n % 2}); {
				case fault.Is(err, fault.IdempotencyConflict):
					conflicts.Add(1)
				case err != nil:
					t.Error(err)
				case fresh:
					created.Add(1)
				default:
					repeats.Add(1)
				}
			})
		}
		racers.Wait()
		if created.Load() != 1 || repeats.Load() != 3 || conflicts.Load() != 4 {
			t.Errorf("%d created, %d repeats and %d conflicts", created.Load(), repeats.Load(), conflicts.Load())
		}
	}
}

func TestPayloadAndCheckpointAreBounded(t *testing.T) {
	q := newQueue(t, func(limits *job.Limits) { limits.PayloadBytes = 100 })
	fits := strings.Repeat("x", 98) // With its quotes.
	_, _, err := q.tryAccept(job.Request{Kind: kind, Payload: fits + "x"})
	if !fault.Is(err, fault.PayloadTooLarge) || !strings.Contains(err.Error(), "--max-payload") {
		t.Errorf("a payload past the limit gave %v", err)
	}
	q.accept(job.Request{Payload: fits})
	q.StartWorker(nil)
	r := q.next()
	check(t, r.Advance(r.ctx, job.Step{Checkpoint: fits}))
	if err := r.Advance(r.ctx, job.Step{Checkpoint: fits + "x"}); !fault.Is(err, fault.PayloadTooLarge) {
		t.Errorf("a checkpoint past the limit gave %v", err)
	}
	var payload, checkpoint string
	check(t, errors.Join(r.Payload(&payload), r.Checkpoint(&checkpoint)))
	if payload != fits || checkpoint != fits {
		t.Errorf("the payload is %q and the checkpoint %q", payload, checkpoint)
	}
}

func TestDatabaseEnforcesFinalStatesAndTheDeadline(t *testing.T) {
	q := newQueue(t, nil)
	refused := func(id int64, assignments string) {
		t.Helper()
		_, err := q.Pool.Exec(t.Context(), "UPDATE jobs SET "+assignments+" WHERE id = $1", id)
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || !strings.HasPrefix(failure.Code, "23") {
			t.Errorf("%s gave %v", assignments, err)
		}
	}
	for _, end := range []string{"'completed'", "'failed', error_code = 'internal'", "'cancelled', cancel_requested_at = now()"} {
		id := q.accept(job.Request{})
		refused(id, "status = "+end)
		q.set(id, "finished_at = now(), status = "+end)
		refused(id, "status = 'queued', finished_at = NULL, cancel_requested_at = NULL")
		refused(id, "checkpoint = '1'")
	}
	id := q.accept(job.Request{})
	refused(id, "status = 'paused'")
	refused(id, "status = 'running'")
	q.set(id, "started_at = now(), deadline = now()")
	refused(id, "deadline = deadline + '1s'")
	refused(id, "started_at = NULL, deadline = NULL")
}

func TestClaimPassesLockedLeasedDelayedAndForeignJobs(t *testing.T) {
	q := newQueue(t, nil)
	q.accept(job.Request{})
	q.mustClaim()
	locked := q.accept(job.Request{})
	q.set(q.accept(job.Request{}), "available_at = now() + '1h'")
	q.accept(job.Request{Host: "elsewhere"})
	q.accept(job.Request{Kind: "instant"})
	free := q.accept(job.Request{Host: "test"})

	tx, err := q.Pool.Begin(t.Context())
	check(t, err)
	defer tx.Rollback(t.Context())
	_, err = tx.Exec(t.Context(), "SELECT FROM jobs WHERE id = $1 FOR UPDATE", locked)
	check(t, err)
	if claimed := q.mustClaim(); claimed.ID != free || claimed.Status != job.Leased || claimed.Attempt != 1 {
		t.Errorf("claimed %+v", claimed)
	}
	if claimed, err := q.claim(); !errors.Is(err, pgx.ErrNoRows) {
		t.Errorf("claimed job %d, %v", claimed.Job.ID, err)
	}
	check(t, tx.Rollback(t.Context()))
	if claimed := q.mustClaim(); claimed.ID != locked {
		t.Errorf("claimed job %d once the lock was gone", claimed.ID)
	}
}

func TestProjectsTakeTurns(t *testing.T) {
	q := newQueue(t, nil)
	projects := map[rune]int64{'a': q.Project("a").ID, 'b': q.Project("b").ID, 'c': q.Project("c").ID}
	names := map[int64]rune{}
	submit := func(jobs string) {
		for _, name := range jobs {
			names[q.accept(job.Request{ProjectID: projects[name]})] = name
		}
	}
	expect := func(want string) {
		t.Helper()
		var got []rune
		for range want {
			id := q.mustClaim().ID
			q.set(id, "status = 'completed', finished_at = now(), lease_expires_at = NULL")
			got = append(got, names[id])
		}
		if !slices.Equal(got, []rune(want)) {
			t.Errorf("served %s, not %s", string(got), want)
		}
	}
	submit("c")
	q.mustClaim() // It runs throughout, and must not make the front seem further ahead than it is.
	submit("aaaaaaaaaaaa")
	expect("aaaaa")
	submit("b")
	expect("aba")
	submit("bbbbccc")
	expect("abcabcabcaba")
}
