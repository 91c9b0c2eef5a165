package publish_test

import (
	"net/http"
	"strings"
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
	g.setIntercept(hangUp)
	g.StartWorker(nil)
	accepted := g.submit(apitype.Submission{})
	apptest.Eventually(t, "the job has waited more often than it has attempts", func() bool {
		row := g.Job(accepted.JobID)
		return row.Claim > 4 && row.ErrorCode == string(fault.ScannerUnreachable) || row.FinishedAt != nil
	})
	g.setIntercept(nil)
	if ended := g.expectEnd(accepted.ID, "completed", "", whole); ended.Attempt != 1 {
		t.Errorf("it took %d attempts", ended.Attempt)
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
