package publish_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/worker/publish"
)

type binding struct {
	Scanner    string               `json:"scanner"`
	Identity   protocol.Identity    `json:"identity"`
	Artifacts  string               `json:"artifacts_digest"`
	Provenance *protocol.Provenance `json:"provenance"`
}

func (g *rig) binding(s apitype.Scan) (bound binding) {
	check(g.t, json.Unmarshal(g.Job(s.JobID).Checkpoint, &bound))
	return bound
}

// abandonAt submits the sample to a worker that loses its lease at that call, and is gone when this returns.
func (g *rig) abandonAt(call string, n int) apitype.Scan {
	reached, _ := g.hold(call, n)
	accepted := g.submit(apitype.Submission{})
	stop := g.StartWorker(nil)
	reached()
	// It is queued nowhere but here, so that this worker does not take it again.
	g.Exec("UPDATE jobs SET available_at = now() + '1h' WHERE id = $1", accepted.JobID)
	g.expire(g.Job(accepted.JobID).Worker, accepted.JobID)
	stop()
	g.Exec("UPDATE jobs SET available_at = now() WHERE id = $1", accepted.JobID)
	return accepted
}

func (g *rig) cleanupJobs() int { return g.Count("SELECT count(*) FROM jobs WHERE kind = 'cleanup'") }

func TestAnotherWorkerResumesFromTheBoundScanner(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	accepted := g.abandonAt("page", 3)
	bound := g.binding(accepted)
	offer, err := g.Scanner.Client.Manifest(t.Context(), bound.Identity)
	check(t, err)
	if artifacts := offer.Manifest.Artifacts; bound.Scanner != g.Scanner.Client.Address || bound.Artifacts != protocol.DigestOf(artifacts) || *bound.Provenance != artifacts[0].Provenance {
		t.Errorf("the checkpoint binds %+v", bound)
	}
	own := apptest.StartScanner(t, nil, func(http.Handler) http.Handler {
		return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			t.Errorf("the worker's own scanner was asked for %s", r.URL)
		})
	})
	g.StartWorker(func(_ *job.Worker, p *publish.Publisher) { p.Scanner = own.Client })
	if g.expectEnd(accepted.ID, "completed", "", whole); g.called("input") != 1 || g.binding(accepted).Identity != bound.Identity {
		t.Errorf("the input was sent %d times, and the checkpoint binds %+v", g.called("input"), g.binding(accepted))
	}
	g.expectNothingLeft()
}

func TestLostResultIsMadeAgainAndRebound(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	accepted := g.abandonAt("page", 3)
	lost := g.binding(accepted)
	g.Scanner.Restart()
	own := apptest.StartScanner(t, nil, nil)
	g.StartWorker(func(_ *job.Worker, p *publish.Publisher) {
		p.Scanner = own.Client
		p.Limits.Files++ // Another request gives another result.
	})
	g.expectEnd(accepted.ID, "completed", "", whole)
	if bound := g.binding(accepted); bound.Scanner != own.Client.Address || bound.Identity.Run != lost.Identity.Run || bound.Identity.Result == lost.Identity.Result {
		t.Errorf("the checkpoint bound %+v, and then %+v", lost, bound)
	}
}

func TestRecoveryOnlyAcknowledgesAndKeepsDecisions(t *testing.T) {
	for name, state := range map[string]string{
		"with attempts left": "attempt = 1", "out of attempts": "attempt = 3", "cancelling": "status = 'cancelling', cancel_requested_at = now()",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newRig(t, apptest.Options{})
			accepted := g.abandonAt("acknowledge", 1)
			bound := g.binding(accepted)
			_, err := g.Review.Decide(t.Context(), auth.Operator(), review.Expected{ID: finding.ID(accepted.ID, 0), Revision: 1}, review.Choice{State: finding.Ignore, Reason: "Unused."})
			check(t, err)
			g.Exec("UPDATE jobs SET "+state+" WHERE id = $1", accepted.JobID)
			g.Scanner.Restart()
			g.StartWorker(nil)
			status := "completed"
			if name == "cancelling" {
				status = "cancelled"
			}
			ended := g.expectEnd(accepted.ID, status, "", whole)
			if ended.Cleanup != "done" || g.cleanupJobs() != 0 || ended.FindingsRevision != 2 || g.binding(accepted).Identity != bound.Identity {
				t.Errorf("after a 404 in recovery there are %d clean-up jobs and %+v", g.cleanupJobs(), ended)
			}
		})
	}
}

func TestNotFoundOutsideRecoveryIsNotCleaned(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	var restart sync.Once
	recovered := make(chan struct{})
	g.setIntercept(func(call string, w http.ResponseWriter, r *http.Request, scanner http.Handler) {
		if call == "acknowledge" {
			if restart.Do(g.Scanner.Restart); g.called(call) > 1 {
				<-recovered
			}
		}
		scanner.ServeHTTP(w, r)
	})
	g.StartWorker(nil)
	ended := g.expectEnd(g.submit(apitype.Submission{}).ID, "completed", "", whole)
	close(recovered)
	if g.expectNothingLeft(); ended.Cleanup != "pending" || g.Wait(ended.ID).Cleanup != "done" {
		t.Errorf("the clean-up was %s, and then %s", ended.Cleanup, g.Wait(ended.ID).Cleanup)
	}
}

func TestUnreachableScannerLeavesCleanupPendingUntilTheSpoolsTimeLimit(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{
		Scanner: func(o *scanner.Options) { o.SpoolTime = 24 * time.Hour }, Publisher: func(p *publish.Publisher) { p.AcknowledgeFor = 100 * time.Millisecond },
	})
	g.StartWorker(nil)
	for _, c := range []struct{ then, want string }{{"available_at = now()", "done"}, {"wait_deadline = now()", "unconfirmed"}} {
		g.setIntercept(func(call string, w http.ResponseWriter, r *http.Request, scanner http.Handler) {
			if call == "acknowledge" {
				scanner = http.NotFoundHandler() // A gateway's 404 is not the scanner's.
			}
			scanner.ServeHTTP(w, r)
		})
		ended := g.expectEnd(g.submit(apitype.Submission{}).ID, "completed", "", whole)
		apptest.Eventually(t, "the clean-up waits to try again, for as long as the spool keeps the result", func() bool {
			return g.Count("SELECT count(*) FROM jobs WHERE subject = $1 AND stage = 'waiting' AND attempt = 0 AND wait_deadline > now() + '23h'", ended.ID) == 1
		})
		if now := g.Wait(ended.ID); now.Cleanup != "pending" || len(g.Scanner.Spooled()) != 1 {
			t.Errorf("the clean-up is %s and the spool has %v", now.Cleanup, g.Scanner.Spooled())
		}
		if c.want == "done" {
			g.setIntercept(nil)
		}
		g.Exec("UPDATE jobs SET " + c.then + " WHERE finished_at IS NULL")
		apptest.Eventually(t, "the clean-up is "+c.want, func() bool { return g.Wait(ended.ID).Cleanup == c.want })
	}
}
