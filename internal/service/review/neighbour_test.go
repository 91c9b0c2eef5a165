package review_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

// The lock is the one that deleting a project holds, so submissions wait for it as decisions do.
func TestRequestsThatWaitForOneProjectLeaveConnectionsForTheOthers(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{})
	w.Project("slow")
	w.Project("other")
	slow, other := w.Scan("slow", "main", apptest.Finding{}), w.Scan("other", "main", apptest.Finding{})
	decide := func(ctx context.Context, scanID int64) error {
		_, err := w.Review.DecideMatching(ctx, auth.Operator(), scanID, review.Filter{}, 1, review.Choice{State: finding.NeedsReview})
		return err
	}
	holder, err := w.Pool.Begin(t.Context())
	apptest.Check(t, err)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer func() { apptest.Check(t, holder.Rollback(t.Context())) }()
	_, err = holder.Exec(t.Context(), "SELECT FROM projects WHERE name = 'slow' FOR UPDATE")
	apptest.Check(t, err)

	for range w.Pool.Config().MaxConns {
		waiting.Go(func() { _ = decide(t.Context(), slow.ID) }) // All but the first find the scan changed.
		waiting.Go(func() {
			if _, err := w.TrySubmit(auth.Operator(), "slow", apitype.Submission{}, apptest.SARIF()); err != nil {
				t.Error(err)
			}
		})
	}
	apptest.Eventually(t, "requests waiting for the lock", func() bool {
		var n int
		_, _ = holder.Exec(t.Context(), "SELECT pg_stat_clear_snapshot()")
		apptest.Check(t, holder.QueryRow(t.Context(), "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan(&n))
		return n >= 4
	})
	patience, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := decide(patience, other.ID); err != nil {
		t.Fatalf("a decision in another project: %v", err)
	}
	w.Scan("other", "main")
}

// The locks are those of a decision in the inbox. Scans are accepted and published meanwhile, and wait to be finished.
func TestScansThatWaitForTheirProjectsLeaveTheWorkerToTheOthers(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{})
	w.Project("other")
	slow := make([]string, w.Pool.Config().MaxConns)
	for i := range slow {
		slow[i] = w.Project(fmt.Sprint("slow", i)).Name
		w.Scan(slow[i], "main")
	}
	holder, err := w.Pool.Begin(t.Context())
	apptest.Check(t, err)
	defer func() { _ = holder.Rollback(t.Context()) }()
	_, err = holder.Exec(t.Context(), "SELECT FROM projects WHERE name <> 'other' FOR NO KEY UPDATE")
	apptest.Check(t, err)

	var waiting []apitype.Scan
	for _, name := range append(slow, slow[0], slow[0]) {
		waiting = append(waiting, w.Submit(name, apitype.Submission{Branch: "main"}, apptest.SARIF(apptest.Finding{})))
	}
	apptest.Eventually(t, "more waiting scans than slots or connections", func() bool {
		return w.Count("SELECT count(*) FROM scans WHERE published_at IS NOT NULL AND finished_at IS NULL") == len(waiting)
	})
	w.Scan("other", "main")

	apptest.Check(t, holder.Rollback(t.Context()))
	for _, accepted := range waiting {
		if ended := w.Wait(accepted.ID); ended.Status != "completed" || ended.Attempt != 1 {
			t.Errorf("a scan that waited became %+v", ended)
		}
	}
}
