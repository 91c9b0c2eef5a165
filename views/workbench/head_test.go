package workbench

import (
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
)

// A browser test cannot hold a real scan in these states.
func TestTheHeaderTellsWhatTheStatusDoesNot(t *testing.T) {
	now := new(time.Now())
	for want, shown := range map[string]apitype.Scan{
		"Waiting for a worker":                 {Status: "pending"},
		"The spool is full.":                   {Status: "pending", Stage: "waiting", Waiting: "The spool is full."},
		"Cancelling":                           {Status: "running", StartedAt: now, CancelRequested: true},
		"Waiting for a worker to stop it":      {Status: "running", Stage: "scanning", StartedAt: now, CancelRequested: true},
		"Published, clean-up pending":          {Status: "completed", PublishedAt: now, FinishedAt: now, Cleanup: "pending"},
		"had been published by then":           {Status: "cancelled", PublishedAt: now, FinishedAt: now, Cleanup: "done"},
		"attempt 2 · 1,200 files · 7 findings": {Status: "running", StartedAt: now, Attempt: 2, Progress: apitype.Progress{Files: 1200, Findings: 7}},
	} {
		var html strings.Builder
		if err := Header(Head{Scan: shown}, FindingsTab, false).Render(t.Context(), &html); err != nil || !strings.Contains(html.String(), want) {
			t.Errorf("%q is not in %s (%v)", want, &html, err)
		}
	}
}
