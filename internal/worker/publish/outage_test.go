package publish_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/app"
	"vaglio/internal/testkit/apptest"
)

func hangUp(string, http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

func TestAScanOutlastsAScannerThatIsAway(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{})
	// It returns as a run is started. Between a failed start and the question whether it is there, that would cost an attempt.
	var starts atomic.Int32
	g.setIntercept(func(call string, w http.ResponseWriter, r *http.Request, scanner http.Handler) {
		if call == "start" {
			starts.Add(1)
		}
		if int(starts.Load()) <= 2*g.JobLimits.Attempts {
			hangUp(call, w, r, scanner)
		}
		scanner.ServeHTTP(w, r)
	})
	g.StartWorker(nil)
	accepted := g.submit(apitype.Submission{})
	if ended := g.expectEnd(accepted.ID, "completed", "", whole); ended.Attempt != 1 || int(g.Job(accepted.JobID).Claim) <= g.JobLimits.Attempts {
		t.Errorf("it took %d attempts and %d claims", ended.Attempt, g.Job(accepted.JobID).Claim)
	}
	g.expectNothingLeft()
}

func TestAScanFailsIfItsScannerStaysAway(t *testing.T) {
	t.Parallel()
	g := newRig(t, apptest.Options{Config: func(config *app.Config) { config.JobLimits.MaxWait = time.Millisecond }})
	g.setIntercept(hangUp)
	g.StartWorker(nil)
	accepted := g.submit(apitype.Submission{})
	g.expectEnd(accepted.ID, "failed", fault.WaitExceeded, absent)
	if cause := g.Job(accepted.JobID).ErrorDetail; !strings.Contains(cause, "scanner did not answer") {
		t.Errorf("the cause is %q", cause)
	}
	g.expectNothingLeft()
}
