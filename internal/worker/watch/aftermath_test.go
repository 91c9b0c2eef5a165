package watch_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/outbox"
	"vaglio/internal/service/review"
	"vaglio/internal/service/webhook"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/osvtest"
	"vaglio/internal/worker/retention"
)

func TestADeletedFindingStaysDeletedUntilTheNextPush(t *testing.T) {
	w := newWorld(t)
	w.activate(leftPad)
	pushed := w.push(onMain, "npm/left", "npm/right")
	apptest.Check(t, w.Review.Delete(w.Context(), operator, review.Expected{ID: finding.ID(pushed.ID, 0), Revision: 1}, "Not ours."))
	mild := rightPad
	for n, vector := range []string{osvtest.Low, osvtest.Medium} {
		mild.Vector = vector
		w.update(leftPad, mild)
		w.equal("gate, rechecks, closed and open alerts",
			[]any{w.outcome(), w.rechecks(), w.alerts("closed_because = 'finding_deleted'"), w.alerts("status = 'open'")}, []any{gate.Pass, n + 1, 1, 1})
		w.equal("rows of the deleted finding", w.Count("SELECT count(*) FROM findings WHERE rule = 'TEST-1'"), 0)
	}
	w.push(onMain, "npm/left", "npm/right")
	w.equal("after a push", w.outcome(), gate.Fail)
}

// addWebhook subscribes to verdicts and new alerts. It returns a function that takes those which have arrived, each as its type and number of alerts.
func (w world) addWebhook() (received func() []string) {
	arrived := make(chan string, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct {
			Type   string
			Alerts struct{ Count int }
		}
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			w.Error(err)
		}
		arrived <- fmt.Sprint(event.Type, " ", event.Alerts.Count)
	}))
	w.Cleanup(receiver.Close)
	choices := webhook.Choices{Events: []string{outbox.VerdictReached, outbox.VerdictChanged, outbox.AlertsOpened}}
	must(w.Webhooks.Set(w.Context(), operator, "shop", webhook.DefaultName, webhook.Settings{URL: receiver.URL, Choices: choices}))
	return func() (events []string) {
		for w.settle(); len(arrived) > 0; {
			events = append(events, <-arrived)
		}
		return events
	}
}

func TestAnUpdateSendsOneEvent(t *testing.T) {
	w := newWorld(t)
	received := w.addWebhook()
	w.push(onMain, "npm/left", "npm/right")
	w.equal("for the push", received(), "[verdict.reached 0]")
	w.update(leftPad, rightPad)
	w.equal("for two new advisories", received(), "[alerts.opened 2]")
	milder := rightPad
	milder.Vector = osvtest.Low
	w.update(leftPad, milder)
	w.equal("for a changed rating, and rechecks so far", []any{received(), w.rechecks()}, "[[] 2]")
}

func TestAListedCVEIsAnnouncedOnce(t *testing.T) {
	w := newWorld(t)
	w.failOnExploited(true)
	mild := leftPad
	mild.Vector = osvtest.Low
	w.activate(mild)
	w.push(onMain, "npm/left")
	received := w.addWebhook()
	w.listAsExploited("1111")
	w.equal("gate and events", []any{w.outcome(), received()}, "[fail [verdict.changed 0]]")
}

func TestRetentionKeepsWhatWatchingNeeds(t *testing.T) {
	w := newWorld(t)
	scans := func() []int64 {
		time.Sleep(2 * time.Millisecond)
		apptest.Check(t, retention.Sweep(w.Context(), w.Pool, w.Evidence, time.Millisecond))
		return must(pgx.CollectRows(must(w.Pool.Query(w.Context(), "SELECT id FROM scans ORDER BY id")), pgx.RowTo[int64]))
	}
	w.push(onMain, "npm/left", "npm/right")
	mild := rightPad
	for _, vector := range []string{osvtest.Low, osvtest.Medium, osvtest.High} {
		mild.Vector = vector
		w.update(mild)
	}
	w.equal("the submitted scan, the standing recheck and its baseline", scans(), "[1 3 4]")
	w.update(mild, leftPad)
	w.equal("open alerts after a further update", w.alerts("status = 'open'"), 2)

	w.push(onMain, "npm/right")
	w.push(onMain, "npm/right")
	w.equal("after two pushes", scans(), "[6 7]")
	w.equal("open alerts, and upgrades", []int{w.alerts("status = 'open'"), len(must(w.Upgrades.List(w.Context(), operator, "shop", "", "")).Upgrades)}, "[1 1]")
}

func TestARecheckThatAPushOvertookCopiesNothingUndone(t *testing.T) {
	w := newWorld(t)
	w.activate(leftPad)
	must(w.Projects.TurnOnAutoReapply(w.Context(), operator, "shop"))
	first := w.push(onMain, "npm/left", "npm/right")
	must(w.Review.Decide(w.Context(), operator, review.Expected{ID: finding.ID(first.ID, 0), Revision: 1}, review.Choice{State: finding.Ignore, Reason: "Unused."}))
	carried := w.push(onMain, "npm/left", "npm/right")
	w.activate(leftPad, rightPad)
	w.StopWorker()
	w.equal("accepted", must(w.Scans.Recheck(w.Context(), carried.ID, 2)), true)
	w.Exec("UPDATE jobs SET available_at = now() + interval '1 hour' WHERE kind = 'recheck'")
	w.StartWorker(nil)
	w.push(onMain, "npm/left", "npm/right")
	must(w.Review.Undo(w.Context(), operator, first.ID, 2))

	w.Exec("UPDATE jobs SET available_at = now() WHERE kind = 'recheck'")
	recheck := w.Wait(int64(w.Count("SELECT id FROM scans WHERE rechecks = $1", carried.ID)))
	w.equal("findings, and those that count", []int{recheck.Summary.Total, recheck.Summary.Counted}, []int{2, 2})
}
