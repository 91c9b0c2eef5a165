package client

import (
	"testing"
	"time"

	"vaglio/internal/model/apitype"
)

func TestAScanThatWaitsForAdvisoriesShowsTheirDownload(t *testing.T) {
	const download = "Fetching Go (1 of 10): 1 MiB of 3 MiB"
	scan := apitype.Scan{ID: 7, Stage: "waiting_for_advisories", StartedAt: new(time.Now()), Progress: apitype.Progress{Files: 3, Advisories: download}}
	if step, detail := describeProgress(scan); step != "Scan 7: waiting for advisories" || detail != download {
		t.Errorf("it shows %q and %q", step, detail)
	}
}
