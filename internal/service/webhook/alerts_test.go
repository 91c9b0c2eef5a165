package webhook_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/outbox"
	"vaglio/internal/service/review"
	"vaglio/internal/service/verdict"
	"vaglio/internal/service/webhook"
	"vaglio/internal/testkit/apptest"
)

var (
	injection = apptest.Finding{Level: "error", Rule: "injection", Snippet: "query(input)"}
	weakHash  = apptest.Finding{Level: "note", Rule: "weak-hash", Snippet: "md5(data)"}
)

// newWorldWanting is a world whose webhook wants only those events.
func newWorldWanting(t *testing.T, events ...string) *world {
	w := newWorld(t)
	w.choose(webhook.DefaultName, webhook.Choices{Events: events})
	return w
}

func manyFindings(count int) (findings []apptest.Finding) {
	for n := range count {
		findings = append(findings, apptest.Finding{Level: "error", Snippet: fmt.Sprint("call", n)})
	}
	return findings
}

func (w *world) handOver(id int64, wanted alert.Handover) {
	_, err := w.Alerts.HandOver(w.Context(), admin, id, int32(w.Count("SELECT revision FROM alerts WHERE id = $1", id)), wanted)
	apptest.Check(w, err)
}

func (w *world) alertID(rule string) int64 {
	return int64(w.Count("SELECT id FROM alerts WHERE rule = $1", rule))
}

// remind does the chore as several workers would at once, and returns what that sent.
func (w *world) remind() []post {
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			if err := w.Webhooks.Remind(w.Context()); err != nil {
				w.Error(err)
			}
		})
	}
	workers.Wait()
	return w.received()
}

func TestAScanAnnouncesWhatItOpensOnTheDefaultBranch(t *testing.T) {
	w := newWorldWanting(t, outbox.AlertsOpened)
	w.Scan("shop", "feature", injection, weakHash)
	w.equal(w.received(), "[]")

	w.Scan("shop", "main", injection, weakHash)
	posts := w.received()
	w.equal(posts, "[alerts.opened 2]")
	worst := posts[0].Alerts.Items[0]
	w.equal([]any{posts[0].Scan.ID, posts[0].Alerts.Severities, worst.Rule, worst.URL}, fmt.Sprintf("[2 map[high:1 low:1] injection https://vaglio.test/alerts/%d]", w.alertID("injection")))

	w.Scan("shop", "main", injection, weakHash)
	w.Scan("shop", "main", weakHash)
	w.equal(w.received(), "[]")

	w.Scan("shop", "main", injection, weakHash)
	posts = w.received()
	w.equal(posts, "[alerts.opened 1]")
	headline, _, _ := strings.Cut(posts[0].Text, "\n")
	w.equal(headline, "`shop`, scan 5 of `main`: 1 alert opened (1 high; 1 regression)")
}

func TestAnAlertThatArrivesDecidedIsNoNews(t *testing.T) {
	w := newWorldWanting(t, outbox.AlertsOpened)
	w.Exec("UPDATE projects SET auto_reapply_by = 'admin'")
	w.Scan("shop", "main")
	apptest.Check(t, w.decideAll(w.Scan("shop", "feature", injection).ID, 1, finding.FalsePositive))
	w.Scan("shop", "main", injection, weakHash)
	posts := w.received()
	w.equal([]any{posts, posts[0].Alerts.Items[0].Rule, w.Count("SELECT count(*) FROM alerts")}, "[[alerts.opened 1] weak-hash 2]")
}

func TestEachWebhookGetsItsOwnEventsAndSeverities(t *testing.T) {
	w := newWorld(t)
	w.choose("all", webhook.Choices{Events: []string{outbox.AlertsOpened}})
	w.choose("serious", webhook.Choices{Events: []string{outbox.AlertsOpened}, MinSeverity: finding.High})
	w.choose("worst", webhook.Choices{Events: []string{outbox.AlertsOpened}, MinSeverity: finding.Critical})
	w.Scan("shop", "main", injection, weakHash)
	var got []string
	for _, post := range w.received() {
		got = append(got, fmt.Sprint(post.query.Get("to"), ":", post))
	}
	slices.Sort(got)
	w.equal(got, "[:verdict.reached 1 >fail all:alerts.opened 2 serious:alerts.opened 1]")
}

func TestReplayingOldScansAnnouncesNothing(t *testing.T) {
	w := newWorld(t)
	w.Scan("shop", "main", injection)
	w.Scan("shop", "main", injection, weakHash)
	w.received()
	w.choose(webhook.DefaultName, webhook.Choices{Events: outbox.Types})
	w.Exec(`TRUNCATE alerts, alert_sets, alert_events, gate_counts, parts, part_scans, scan_identities;
		INSERT INTO history_backlog (project_id, scan_id) SELECT project_id, id FROM scans; UPDATE projects SET history_pending = true`)
	apptest.Check(t, history.CatchUp(t.Context(), w.Pool, w.Evidence, func(int64) bool { return true }))
	w.equal([]any{w.Count("SELECT count(*) FROM alerts"), w.received()}, "[2 []]")
}

func TestAnAssignmentIsAnnouncedWithItsCause(t *testing.T) {
	w := newWorldWanting(t, outbox.AlertsAssigned)
	w.Exec("INSERT INTO users (name, password_hash, admin) VALUES ('ada', '', true)")
	w.Scan("shop", "main", injection)
	id := w.alertID("injection")

	w.Exec("CREATE TRIGGER broken BEFORE INSERT ON webhook_deliveries EXECUTE FUNCTION refuse_change()")
	_, err := w.Alerts.HandOver(t.Context(), admin, id, 1, alert.Handover{Owner: new("ada")})
	w.equal([]any{fault.From(err).Code, w.Count("SELECT owner_id FROM alerts")}, []any{fault.Internal, 0})
	w.Exec("DROP TRIGGER broken ON webhook_deliveries")

	w.handOver(id, alert.Handover{Owner: new("ada")})
	posts := w.received()
	w.equal(posts, "[alerts.assigned 1]")
	w.equal([]string{posts[0].Owner, posts[0].By}, []string{"ada", admin.Name})

	w.handOver(id, alert.Handover{Owner: new("ada"), TicketURL: new("https://tickets.test/1")})
	w.handOver(id, alert.Handover{Owner: new("")})
	w.equal(w.received(), "[]")
}

func TestManyAlertsAreOneMessageWhenTheyOpenAndOneWhenTheyFallDue(t *testing.T) {
	w := newWorldWanting(t, outbox.AlertsOpened, outbox.AlertsOverdue)
	w.Scan("shop", "main", manyFindings(10_050)...)
	w.equal(w.remind(), "[alerts.opened 10050]")
	w.Exec("UPDATE alert_sets SET due_at = now()")
	posts := w.remind()
	w.equal(posts, "[alerts.overdue 10050]")
	w.equal([]any{len(posts[0].Alerts.Items), strings.Contains(posts[0].Text, "\nand 10040 more\n")}, "[10 true]")
	w.equal(w.remind(), "[]")
}

func TestAnAlertIsOverdueOnceForEachDate(t *testing.T) {
	w := newWorldWanting(t, outbox.AlertsOverdue)
	w.choose("serious", webhook.Choices{Events: []string{outbox.AlertsOverdue}, MinSeverity: finding.High})
	w.Scan("shop", "main", injection, weakHash)
	yesterday := time.Now().Add(-24 * time.Hour)
	w.handOver(w.alertID("weak-hash"), alert.Handover{DueAt: &yesterday})
	w.equal(w.remind(), "[alerts.overdue 1]")
	w.handOver(w.alertID("injection"), alert.Handover{DueAt: &yesterday})
	w.equal(w.remind(), "[alerts.overdue 1 alerts.overdue 1]")

	// The decision does not carry over, so the rescan makes the alerts overdue again.
	apptest.Check(t, w.decideAll(1, 1, finding.Ignore))
	w.equal(w.remind(), "[]")
	w.Scan("shop", "main", injection, weakHash)
	w.equal(w.remind(), "[]")

	w.handOver(w.alertID("weak-hash"), alert.Handover{DueAt: new(yesterday.Add(time.Hour))})
	w.equal(w.remind(), "[alerts.overdue 1]")
	apptest.Check(t, w.decideAll(2, 1, finding.Ignore))
	w.handOver(w.alertID("weak-hash"), alert.Handover{DueAt: new(yesterday.Add(2 * time.Hour))})
	w.equal(w.remind(), "[]")
}

func TestAnAcceptanceIsAnnouncedOnceBeforeItEnds(t *testing.T) {
	w := newWorldWanting(t, outbox.AcceptancesExpiring)
	id := w.Scan("shop", "main", injection, weakHash).ID
	for i, c := range []struct {
		days int
		want string
	}{{8, "[]"}, {6, "[acceptances.expiring 2]"}, {3, "[acceptances.expiring 2]"}} {
		choice := review.Choice{State: finding.AcceptedRisk, Reason: "For now.", ExpiresAt: new(time.Now().AddDate(0, 0, c.days))}
		_, err := w.Review.DecideMatching(t.Context(), auth.Operator(), id, review.Filter{}, int64(i+1), choice)
		apptest.Check(t, err)
		w.equal(w.remind(), c.want)
		w.equal(w.remind(), "[]")
	}
}

func TestADueDateThatFailsTheGateIsAnnounced(t *testing.T) {
	w := newWorldWanting(t, outbox.VerdictChanged)
	shop, err := w.Projects.Get(t.Context(), admin, "shop")
	apptest.Check(t, err)
	shop.Policy.FailOnOverdue = true
	_, err = w.Projects.Save(t.Context(), admin, "shop", shop.Revision, shop.Settings)
	apptest.Check(t, err)
	w.Scan("shop", "main", weakHash)
	w.Exec("UPDATE projects SET first_due_at = now()")
	for _, want := range []string{"[verdict.changed 1 pass>fail]", "[]"} {
		apptest.Check(t, verdict.RejudgeOverdue(t.Context(), w.Pool))
		w.equal(w.received(), want)
	}
}
