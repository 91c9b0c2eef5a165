package publish_test

import (
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/app"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/worker/publish"
)

// orphanAt starts a worker that sees its connection break at that statement, while the server sees nothing.
func (g *rig) orphanAt(statement string) (taken <-chan func() error) {
	deliver := make(chan func() error, 1)
	var done atomic.Bool
	h := &wire{choose: func(name string) sabotage {
		if name != statement || done.Swap(true) {
			return nil
		}
		return func(conn net.Conn, message []byte) error {
			g.t.Cleanup(func() { _ = conn.Close() })
			message = []byte(string(message))
			deliver <- func() error {
				_ = conn.SetDeadline(time.Time{}) // The driver left one.
				_, err := conn.Write(message)
				return err
			}
			return errOrphan
		}
	}}
	g.StartWorker(h.use(g))
	return deliver
}

func oneAttempt(config *app.Config) { config.JobLimits.Attempts = 1 }

func TestTransactionThatTheServerStillHoldsDoesNotBlockTheEnd(t *testing.T) {
	for _, statement := range []string{"copyPages: COPY findings", "run: commit"} {
		t.Run(statement, func(t *testing.T) {
			t.Parallel()
			g := newRig(t, apptest.Options{Config: oneAttempt})
			g.orphanAt(statement)
			g.expectEnd(g.submit(apitype.Submission{}).ID, "failed", fault.Internal, absent)
			g.expectNothingLeft()
		})
	}
}

func TestAnEndThatTheServerStillHoldsDoesNotBlockItsProject(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	var accepted []apitype.Scan
	for range 4 {
		accepted = append(accepted, g.submit(apitype.Submission{}))
	}
	g.orphanAt("end: commit")
	for _, scan := range accepted {
		if ended := g.Wait(scan.ID); ended.Status != "completed" {
			t.Errorf("scan %d became %+v", scan.ID, ended)
		}
	}
}

func TestCommitThatArrivesLateIsFoundByTheNextAttempt(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	taken := g.orphanAt("run: commit")
	accepted := g.submit(apitype.Submission{})
	deliver := receive(t, taken)
	apptest.Eventually(t, "the worker waits for the commit's locks", func() bool {
		return g.Count("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%JobRelease%'") > 0
	})
	check(t, deliver())
	if g.expectEnd(accepted.ID, "completed", "", whole); g.called("sbom") != 1 {
		t.Errorf("the result was read %d times", g.called("sbom"))
	}
}

func TestUnknownCommitIsSettledBeforeAnyCleanup(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{Config: oneAttempt})
	var reads atomic.Int32
	h := &wire{choose: func(name string) sabotage {
		if name == "run: commit" || strings.HasSuffix(name, "JobHold") && reads.Add(1) < 3 {
			return loseReply
		}
		return nil
	}}
	g.StartWorker(h.use(g))
	if g.expectEnd(g.submit(apitype.Submission{}).ID, "completed", "", whole); reads.Load() != 3 || g.called("discard") > 0 {
		t.Errorf("the state was read %d times, and the result discarded %d", reads.Load(), g.called("discard"))
	}
	g.expectNothingLeft()
}

func TestAScanWhoseEndWasCommittedUnheardIsNotEndedAgain(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	var lost atomic.Bool
	hook := (&wire{choose: func(name string) sabotage {
		if name == "end: commit" && !lost.Swap(true) {
			return loseReply
		}
		return nil
	}}).use(g)
	var log strings.Builder
	left := make(chan string, 1)
	g.StartWorker(func(w *job.Worker, p *publish.Publisher) {
		hook(w, p)
		w.Log, w.LeaseLost = slog.New(slog.NewTextHandler(&log, nil)), func() { left <- log.String() }
	})
	g.expectEnd(g.submit(apitype.Submission{}).ID, "completed", "", whole)
	if logged := receive(t, left); strings.Contains(logged, "SQLSTATE") {
		t.Errorf("the worker tried to enter the scan a second time:\n%s", logged)
	}
}

// freezeAt starts a worker that stands still at that statement, unaware that its lease is running out.
func (g *rig) freezeAt(statement string, act sabotage) (frozen <-chan struct{}, thaw func()) {
	reached, thawed := make(chan struct{}), make(chan struct{})
	var done atomic.Bool
	h := &wire{choose: func(name string) sabotage {
		if name != statement || done.Swap(true) {
			return nil
		}
		return func(conn net.Conn, message []byte) error {
			err := act(conn, message)
			close(reached)
			select {
			case <-thawed:
			case <-g.t.Context().Done():
			}
			return err
		}
	}}
	silent := &wire{}
	silent.choose = func(string) sabotage { return cut }
	hook, silence := h.use(g), silent.use(g)
	left := make(chan struct{})
	g.StartWorker(func(w *job.Worker, p *publish.Publisher) {
		silence(w, p)
		w.Heartbeats, w.Host, w.Limits.Lease, w.LeaseLost = w.Pool, "first", time.Hour, func() { close(left) }
		hook(w, p)
	})
	return reached, func() {
		close(thawed)
		receive(g.t, left)
	}
}

func TestFrozenWorkerNeitherBlocksNorHarmsItsSuccessor(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{Config: func(config *app.Config) { config.JobLimits.Attempts = 2 }})
	frozen, thaw := g.freezeAt("copyPages: COPY findings", func(conn net.Conn, command []byte) error {
		_, err := conn.Write(command) // The server now waits for rows.
		return err
	})
	accepted := g.submit(apitype.Submission{})
	receive(t, frozen)
	reached, release := g.hold("sbom", 1)
	g.Exec("UPDATE jobs SET host = $2 WHERE id = $1", accepted.JobID, apptest.Host)
	g.expire(g.Job(accepted.JobID).Worker, accepted.JobID)
	g.StartWorker(nil)
	reached()
	thaw()
	release()
	g.expectEnd(accepted.ID, "completed", "", whole)
	g.expectNothingLeft()
}

func TestFormerOwnerDiscardsNothing(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{Config: oneAttempt})
	frozen, thaw := g.freezeAt("run: ProjectByID", cut) // On thawing it has a failure to clean up after.
	accepted := g.submit(apitype.Submission{})
	receive(t, frozen)
	g.Exec("UPDATE jobs SET worker = 'successor', claim = claim + 1 WHERE id = $1", accepted.JobID)
	if thaw(); len(g.Scanner.Spooled()) != 1 {
		t.Error("the successor's result is gone")
	}
}
