package publish_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/worker/publish"
)

// lane runs trials one after another, on a project with a baseline and a decision to reapply.
type lane struct {
	*rig
	wire     wire
	hook     func(*job.Worker, *publish.Publisher)
	baseline apitype.Scan

	state sync.Mutex
	trial trial
	// seen counts the uses of each name, and order has the points as they came.
	seen     map[string]int
	order    []point
	healed   bool
	injected int
	worker   string
	jobID    int64
}

func newLane(t *testing.T) *lane {
	l := &lane{rig: newRig(t, apptest.Options{})}
	l.wire.choose, l.hook = l.onStatement, l.wire.use(l.rig)
	stop := l.StartWorker(nil)
	l.baseline = l.expectEnd(l.submit(apitype.Submission{Branch: "main"}).ID, "completed", "", whole)
	stop()
	_, err := l.Review.Decide(t.Context(), auth.Operator(), review.Expected{ID: finding.ID(l.baseline.ID, 0), Revision: 1}, review.Choice{State: finding.Ignore, Reason: "Unused."})
	check(t, err)
	l.Exec("UPDATE projects SET allow_reapply = true")
	l.Exec(`CREATE TABLE ends (scan_id bigint);
		CREATE FUNCTION note_end() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO ends VALUES (NEW.id); RETURN NULL; END';
		CREATE TRIGGER note_end AFTER UPDATE OF finished_at ON scans FOR EACH ROW EXECUTE FUNCTION note_end()`)
	l.setIntercept(l.onCall)
	return l
}

func (l *lane) discover() (statements, calls []point) {
	l.try(trial{})
	for _, p := range l.order {
		switch name, isCall := strings.CutPrefix(p.name, "call "); {
		case p.n > 1 && (name == claim || strings.HasPrefix(name, "status")): // How often these poll is a matter of timing.
		case isCall:
			calls = append(calls, p)
		default:
			statements = append(statements, p)
		}
	}
	for _, p := range []point{{claim, 1}, {"copyPages: COPY findings", 1}, {"run: commit", 1}, {"end: commit", 1}, {"call page", 4}, {"call sbom", 1}, {"call pack", 1}} {
		if !slices.Contains(l.order, p) {
			l.t.Fatalf("the publication has no %v among %v", p, l.order)
		}
	}
	return statements, calls
}

// due reports whether this use of the name is to fail, and how.
func (l *lane) due(name string) (failure, bool) {
	l.state.Lock()
	defer l.state.Unlock()
	l.seen[name]++
	n := l.seen[name]
	l.order = append(l.order, point{name, n})
	// No worker gives up claiming, so that failure ends when it has outlasted the attempts.
	lasts := l.trial.persistent && !l.healed && n > l.trial.n && (name != claim || n <= l.JobLimits.Attempts+1)
	return l.trial.failure, name == l.trial.point.name && (n == l.trial.n || lasts)
}

func (l *lane) locked(change func()) {
	l.state.Lock()
	defer l.state.Unlock()
	change()
}

func (l *lane) onStatement(name string) sabotage {
	f, due := l.due(name)
	if !due {
		return nil
	}
	return func(conn net.Conn, statement []byte) error {
		l.locked(func() { l.injected++ })
		err := f.statement(conn, statement)
		if l.wire.down.Store(f.forGood); name == claim {
			l.expire(l.worker, l.jobID)
		}
		return err
	}
}

func (l *lane) onCall(call string, w http.ResponseWriter, r *http.Request, scanner http.Handler) {
	f, due := l.due("call " + call)
	serve := func(w http.ResponseWriter) { scanner.ServeHTTP(w, r) }
	if call == "status" && !due {
		reply := httptest.NewRecorder()
		serve(reply)
		serve = func(w http.ResponseWriter) { relay(w, reply) }
		for _, state := range []string{"awaiting_advisories", "sealed"} {
			if strings.Contains(reply.Body.String(), `"state":"`+state+`"`) {
				f, due = l.due("call status " + state)
			}
		}
	}
	if !due {
		serve(w)
		return
	}
	l.locked(func() { l.injected++ })
	f.call(l, w, serve)
}

func (l *lane) try(next trial) {
	packs, _ := filepath.Glob(filepath.Join(l.Scanner.Options.StateDir, "advisories", "*"))
	for _, pack := range packs {
		_ = os.Remove(pack)
	}
	accepted := l.submit(apitype.Submission{Branch: fmt.Sprint("after-", l.jobID), Reapply: true})
	l.locked(func() {
		l.trial, l.seen, l.order, l.healed, l.injected = next, map[string]int{}, nil, false, 0
		l.jobID, l.worker = accepted.JobID, fmt.Sprint("worker of ", accepted.JobID)
	})
	stop := l.StartWorker(func(w *job.Worker, p *publish.Publisher) {
		l.hook(w, p)
		w.Name, p.AcknowledgeFor = l.worker, 300*time.Millisecond
		w.LeaseLost = func() {
			l.locked(func() { l.healed = true })
			l.expire(w.Name, accepted.JobID)
		}
	})
	apptest.Eventually(l.t, "every job ends", func() bool {
		if l.wire.down.Load() {
			l.expire(l.worker, accepted.JobID)
			stop()
			l.wire.down.Store(false)
			stop = l.StartWorker(nil)
		}
		return l.hurry()
	})
	stop()
	l.judge(next, accepted.ID)
}

// hurry spares the jobs their delays, and reports whether all have ended.
func (l *lane) hurry() bool {
	var scans, cleanups int
	check(l.t, l.Pool.QueryRow(l.t.Context(), `SELECT count(*) FILTER (WHERE kind = 'scan'), count(*) FILTER (WHERE kind = 'cleanup'),
		count(CASE WHEN lease_expires_at IS NULL OR lease_expires_at < clock_timestamp() THEN pg_notify('vaglio', 'queue ' || kind)::text END)
		FROM jobs WHERE finished_at IS NULL`).Scan(&scans, &cleanups, new(int)))
	if cleanups > 0 {
		l.locked(func() { l.healed = true })
		l.Exec("UPDATE jobs SET available_at = now() WHERE status = 'queued'")
	}
	time.Sleep(25 * time.Millisecond)
	return scans+cleanups == 0
}

func (l *lane) judge(tried trial, id int64) {
	l.locked(func() {
		if (l.injected == 0) != (tried.n == 0) {
			l.t.Errorf("the failure was injected %d times in %v", l.injected, l.order)
		}
	})
	ended := l.Wait(id)
	if tried.persistent && ended.PublishedAt == nil {
		if l.expectEnd(id, "failed", ended.Error.Code, absent); ended.Attempt != 3 {
			l.t.Errorf("the job gave up after %d attempts: %v", ended.Attempt, ended.Error)
		}
	} else {
		l.expectEnd(id, "completed", "", whole)
		different := l.Count(`SELECT count(*) FROM (SELECT id % $3, fingerprint, message, metadata FROM findings WHERE scan_id = $1
			EXCEPT SELECT id % $3, fingerprint, message, metadata FROM findings WHERE scan_id = $2) AS different`, id, l.baseline.ID, finding.MaxPerScan)
		reapplied := l.Count("SELECT count(*) FROM decisions WHERE scan_id = $1", id)
		if different > 0 || reapplied != 1 || ended.FindingsRevision != 2 || ended.Cleanup != "done" {
			l.t.Errorf("%d findings differ and %d decisions were reapplied in %+v", different, reapplied, ended)
		}
	}
	if ends := l.Count("SELECT count(*) FROM ends WHERE scan_id = $1", id); ends != 1 {
		l.t.Errorf("the scan ended %d times", ends)
	}
	l.expectNothingLeft()
}
