package webhook_test

import (
	"testing"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/app"
	"vaglio/internal/service/history"
	"vaglio/internal/service/review"
	"vaglio/internal/service/standing"
	"vaglio/internal/testkit/apptest"
)

// withLongHistory accepts a high finding, and carries that to superseded scans, a dormant branch and a live one.
func withLongHistory(t *testing.T) *world {
	w := newWorld(t)
	_, err := w.Projects.TurnOnAutoReapply(t.Context(), admin, "shop")
	apptest.Check(t, err)
	risk := apptest.Finding{Level: "error"}
	choice := review.Choice{State: finding.AcceptedRisk, Reason: "For now.", ExpiresAt: new(time.Now().Add(time.Hour))}
	_, err = w.Review.DecideMatching(t.Context(), admin, w.Scan("shop", "main", risk).ID, review.Filter{}, 1, choice)
	apptest.Check(t, err)
	for _, branch := range []string{"main", "merged", "main"} {
		w.Scan("shop", branch, risk)
	}
	w.Exec("UPDATE scans SET finished_at = finished_at - interval '15 days'")
	w.Scan("shop", "live", risk)
	apptest.Check(t, history.MarkDormant(t.Context(), w.Pool))
	return w
}

func (w *world) deliveriesOf(work func()) int {
	const count = "SELECT count(*) FROM webhook_deliveries"
	before := w.Count(count)
	work()
	return w.Count(count) - before
}

func (w *world) expectGate(branch string, want gate.Outcome) {
	w.Helper()
	judged, err := w.Standing.Gate(w.Context(), admin, "shop", standing.Subject{Branch: branch})
	if err != nil || judged.Outcome != want {
		w.Errorf("the gate of %s is %s, not %s: %v", branch, judged.Outcome, want, err)
	}
}

func (w *world) expectAllScans(want gate.Outcome) {
	w.Helper()
	for id := range int64(5) {
		if scan := w.Wait(id + 1); scan.Gate.Outcome != want {
			w.Errorf("scan %d of %s is %s, not %s", scan.ID, scan.Branch, scan.Gate.Outcome, want)
		}
	}
}

func TestAPolicyIsAnnouncedOnlyForLiveStandings(t *testing.T) {
	w := withLongHistory(t)
	sent := w.deliveriesOf(func() {
		shop, err := w.Projects.Get(t.Context(), admin, "shop")
		apptest.Check(t, err)
		shop.Policy.RequiredScanners = []string{"absent"}
		_, err = w.Projects.Save(t.Context(), admin, "shop", shop.Revision, shop.Settings)
		apptest.Check(t, err)
		w.expectGate("merged", gate.Incomplete)
		w.expectAllScans(gate.Incomplete)
	})
	if sent != 2 {
		t.Errorf("%d deliveries, not one each for main and the live branch", sent)
	}
}

// expireNow ends the acceptance and all its copies, as if the hour had passed.
func (w *world) expireNow() {
	w.Exec(`ALTER TABLE decisions DISABLE TRIGGER append_only;
		UPDATE decisions SET expires_at = now() WHERE expires_at IS NOT NULL;
		UPDATE scans SET next_expiry = now();
		ALTER TABLE decisions ENABLE TRIGGER append_only`)
	// A new process, since this one remembers when the decisions end.
	w.App = app.New(w.Config)
}

func TestAnExpiryIsAnnouncedOnlyForLiveStandings(t *testing.T) {
	w := withLongHistory(t)
	w.expectGate("merged", gate.Pass)
	sent := w.deliveriesOf(func() {
		w.expireNow()
		apptest.Check(t, w.Review.ExpireAll(t.Context()))
		w.expectGate("merged", gate.Fail)
		w.expectAllScans(gate.Fail)
	})
	if sent != 2 {
		t.Errorf("%d deliveries, not one each for main and the live branch", sent)
	}
}

func TestADormantBranchThatBecomesTheDefaultHeedsExpiriesAgain(t *testing.T) {
	w := withLongHistory(t)
	w.expireNow()
	shop, err := w.Projects.Get(t.Context(), admin, "shop")
	apptest.Check(t, err)
	shop.DefaultBranch = "merged"
	_, err = w.Projects.Save(t.Context(), admin, "shop", shop.Revision, shop.Settings)
	apptest.Check(t, err)
	w.expectGate("", gate.Fail)
}

func TestAnUndoReachesEveryCopyAndIsAnnouncedOnlyForLiveStandings(t *testing.T) {
	w := withLongHistory(t)
	sent := w.deliveriesOf(func() {
		_, err := w.Review.Undo(t.Context(), admin, 1, 2)
		apptest.Check(t, err)
		apptest.Check(t, w.Review.SpreadUndos(t.Context()))
	})
	if sent != 3 {
		t.Errorf("%d deliveries, not one each for the scan of the undo, main and the live branch", sent)
	}
	sent = w.deliveriesOf(func() {
		w.expectGate("merged", gate.Fail)
		w.expectAllScans(gate.Fail)
	})
	if unsettled := w.Count("SELECT count(*) FROM scans WHERE undone_since(project_id, copies_checked_at)"); sent != 0 || unsettled != 0 {
		t.Errorf("reading the old scans sent %d deliveries, and left %d to be settled again", sent, unsettled)
	}
}
