package webhook_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	jobadmin "vaglio/internal/service/admin"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/webhook"
	"vaglio/internal/store/vault"
	"vaglio/internal/testkit/apptest"
)

var high = apptest.Finding{Level: "error"}

func (w *world) decideAll(scanID, revision int64, state finding.State) error {
	_, err := w.Review.DecideMatching(w.Context(), admin, scanID, review.Filter{}, revision, review.Choice{State: state, Reason: "Looked at it."})
	return err
}

func TestEachNewOutcomeIsDeliveredSignedAndNumbered(t *testing.T) {
	w, began := newWorld(t), time.Now().Unix()
	var last int64
	expect := func(want string) post {
		t.Helper()
		posts := w.received()
		if fmt.Sprint(posts) != "["+want+"]" {
			t.Fatalf("got %v, want %s", posts, want)
		}
		sent, _ := strconv.ParseInt(posts[0].header.Get("webhook-timestamp"), 10, 64)
		w.equal([]bool{posts[0].signedWith(w.secret), posts[0].Sequence > last, sent >= began && sent <= time.Now().Unix()}, "[true true true]")
		last = posts[0].Sequence
		return posts[0]
	}
	id := w.Scan("shop", "main", high).ID
	first := expect("verdict.reached 1 >fail")
	w.equal([]string{first.Project, first.Scan.Branch, first.URL}, "[shop main https://vaglio.test/scans/1]")

	apptest.Check(t, w.decideAll(id, 1, finding.NeedsReview))
	w.equal(w.received(), "[]")
	apptest.Check(t, w.decideAll(id, 2, finding.Ignore))
	expect("verdict.changed 1 fail>pass")

	shop, err := w.Projects.Get(t.Context(), admin, "shop")
	apptest.Check(t, err)
	shop.Policy.Off = true
	_, err = w.Projects.Save(t.Context(), admin, "shop", shop.Revision, shop.Settings)
	apptest.Check(t, err)
	expect("verdict.changed 1 pass>not_configured")

	former := w.secret
	w.set(w.receiver.URL + secretPath)
	w.Wait(w.Submit("shop", apitype.Submission{}, []byte("no report")).ID)
	w.equal(expect("verdict.reached 2 >incomplete").signedWith(former), false)

	w.Project("other")
	w.Scan("other", "main", high)
	w.equal(w.received(), "[]")
}

func TestAVerdictAndItsDeliveryStandOrFallTogether(t *testing.T) {
	w := newWorld(t)
	id := w.Scan("shop", "main", high).ID
	w.received()
	for _, table := range []string{"webhook_deliveries", "scans"} {
		w.Exec("CREATE TRIGGER broken BEFORE INSERT OR UPDATE ON " + table + " EXECUTE FUNCTION refuse_change()")
		w.equal(fault.From(w.decideAll(id, 1, finding.Ignore)).Code, fault.Internal)
		w.equal([]any{w.Wait(id).Gate.Outcome, w.received()}, "[fail []]")
		w.Exec("DROP TRIGGER broken ON " + table)
	}
	w.StopWorker()
	apptest.Check(t, w.decideAll(id, 1, finding.Ignore))
	w.StartWorker(nil)
	w.equal(w.received(), "[verdict.changed 1 fail>pass]")
}

func TestUsersTextIsInertInTheChatMessage(t *testing.T) {
	w := newWorld(t)
	const branch = "x`<!channel>&@here<https://example.test|y>"
	w.Scan("shop", branch, high)
	got := w.received()[0]
	head, _, _ := strings.Cut(got.Text, "\n")
	w.equal(head, "`shop`, scan 1 of `x'&lt;!channel&gt;&amp;@\u200bhere&lt;https://example.test|y&gt;`: fail")
	w.equal(got.Scan.Branch, branch)
	w.equal(strings.Contains(got.Text, "\nCovers: lint report.\n```"), true)
}

func TestOnlyPassingTroubleIsRetried(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		statuses []int
		want     string
	}{
		{[]int{503, 429, 408}, "completed 4 <nil>"},
		{[]int{500, 500, 500, 500, 500, 500, 500, 500}, "failed 8 The receiver answered with status 500."},
		{[]int{404}, "failed 1 The receiver refused it with status 404."},
		{[]int{307}, "failed 1 The receiver answered with a redirect (status 307), which is not followed. Set the URL that it leads to."},
	} {
		for _, status := range c.statuses {
			w.statuses <- status
		}
		w.Scan("shop", "main")
		posts, delivery := w.received(), w.latest()
		w.equal(fmt.Sprintf("%s %d %v", delivery.Status, len(posts), delivery.Error), c.want)
		for _, again := range posts {
			w.equal([]any{again.header.Get("webhook-id"), again.body, again.signedWith(w.secret)}, []any{posts[0].header.Get("webhook-id"), posts[0].body, true})
		}
	}
}

func TestAReceiverMayAskForTimeAndDelaysNoDeletion(t *testing.T) {
	w := newWorld(t)
	busy := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, _ *http.Request) {
		answer.Header().Set("Retry-After", "300")
		answer.WriteHeader(http.StatusTooManyRequests)
	}))
	defer busy.Close()
	w.set(busy.URL)
	w.Scan("shop", "main")
	apptest.Eventually(t, "the first attempt has failed", func() bool { return w.latest().Error != nil })
	id := w.latest().JobID
	w.equal(w.Count("SELECT count(*) FROM jobs WHERE id = $1 AND available_at >= heartbeat_at + interval '300 seconds'", id), 1)

	apptest.Check(t, w.Projects.Delete(t.Context(), admin, "shop", 1, "Done with it."))
	w.equal(w.Count("SELECT count(*) FROM jobs"), 0)
}

func TestAProjectIsDeletedWhileAReceiverIsSilent(t *testing.T) {
	w := newWorld(t)
	reached, released := make(chan struct{}), make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		close(reached)
		<-released
	}))
	defer silent.Close()
	w.set(silent.URL)
	w.test("")
	<-reached
	err := w.Projects.Delete(t.Context(), admin, "shop", 1, "Done with it.")
	close(released)
	apptest.Check(t, err)

	w.Project("shop")
	w.set(w.receiver.URL + secretPath)
	w.test("")
	w.equal(w.received(), "[test 0 >]")
}

func TestARemovedWebhookIsSentNothingThatWasWaiting(t *testing.T) {
	w := newWorld(t)
	w.StopWorker()
	w.test("")
	id := w.latest().JobID
	apptest.Check(t, w.Webhooks.Remove(t.Context(), admin, "shop", webhook.DefaultName))
	w.StartWorker(nil)
	w.equal([]any{w.WaitJob(id).ErrorCode, w.received()}, []any{fault.WebhookLost, "[]"})
}

func TestADeliveryIsListedUnderItsProjectForAdminsOnly(t *testing.T) {
	w := newWorld(t)
	w.StopWorker()
	w.test("")
	jobs, err := w.Admin.Jobs(t.Context(), admin, jobadmin.JobFilter{Project: "shop"})
	apptest.Check(t, err)
	if len(jobs) != 1 || jobs[0].Project != "shop" {
		t.Fatalf("the project's jobs are %+v", jobs)
	}
	maintainer := auth.Member("member", map[int64]auth.Role{1: auth.Maintainer})
	_, shown := w.Admin.Job(t.Context(), maintainer, jobs[0].ID)
	_, cancelled := w.Admin.Cancel(t.Context(), maintainer, jobs[0].ID)
	w.equal([]bool{fault.Is(shown, fault.NotFound), fault.Is(cancelled, fault.NotFound)}, "[true true]")
}

func TestTheURLAndTheSecretAreNeverShownAgain(t *testing.T) {
	w := newWorld(t)
	w.statuses <- http.StatusInternalServerError
	w.test("key")
	w.test("key")
	w.equal([]any{w.received(), w.latest().Status}, "[[test 0 >] failed]")
	w.receiver.Close()
	w.test("")
	w.received()
	w.equal(w.latest().Error, "The receiver was not reached: it refused the connection.")

	hook, err := w.Webhooks.Get(t.Context(), admin, "shop", webhook.DefaultName)
	apptest.Check(t, err)
	w.equal(hook.Secret, "")
	for _, hidden := range []string{secretPath, strings.TrimPrefix(w.receiver.URL, "http://"), strings.TrimPrefix(w.secret, "whsec_")} {
		w.equal(w.Count(`SELECT count(*) FROM (SELECT jobs::text FROM jobs UNION ALL SELECT audit_events::text FROM audit_events
			UNION ALL SELECT event::text FROM webhook_deliveries UNION ALL SELECT encode(sealed, 'escape') FROM webhooks) AS stored (text)
			WHERE strpos(text, $1) > 0`, hidden), 0)
	}
}

func TestAReplacedKeyAsksForTheWebhookAgain(t *testing.T) {
	w := newWorld(t)
	w.StopWorker()
	path := filepath.Join(t.TempDir(), "key")
	_, err := vault.Replace(t.Context(), w.Queries, path)
	apptest.Check(t, err)
	w.Webhooks.Key, err = vault.Open(t.Context(), w.Queries, path)
	apptest.Check(t, err)
	w.StartWorker(nil)
	w.test("")
	w.equal(w.received(), "[]")
	w.equal([]any{w.latest().Status, w.latest().Error.Code}, []any{job.Failed, fault.WebhookLost})
}

func TestOnlyAdminsHandleWebhooks(t *testing.T) {
	w := newWorld(t)
	code := func(_ any, err error) fault.Code { return fault.From(err).Code }
	for role, want := range map[auth.Role]fault.Code{auth.Maintainer: fault.Forbidden, "": fault.NotFound} {
		actor := auth.Member("member", map[int64]auth.Role{1: role})
		w.equal(code(w.Webhooks.List(t.Context(), actor, "shop")), want)
		w.equal(code(w.Webhooks.Get(t.Context(), actor, "shop", webhook.DefaultName)), want)
		w.equal(code(w.Webhooks.Set(t.Context(), actor, "shop", webhook.DefaultName, webhook.Settings{URL: w.receiver.URL})), want)
		w.equal(code(w.Webhooks.Test(t.Context(), actor, "shop", webhook.DefaultName, "")), want)
		w.equal(code(nil, w.Webhooks.Remove(t.Context(), actor, "shop", webhook.DefaultName)), want)
	}
	for _, url := range []string{"", "chat.test/hook", "ftp://chat.test/", "https://", "https://chat.test/" + strings.Repeat("a", 2000)} {
		w.equal(code(w.Webhooks.Set(t.Context(), admin, "shop", "other", webhook.Settings{URL: url})), fault.InvalidRequest)
	}
	apptest.Check(t, w.Webhooks.Remove(t.Context(), admin, "shop", webhook.DefaultName))
	w.equal(code(w.Webhooks.Test(t.Context(), admin, "shop", webhook.DefaultName, "")), fault.NotFound)
	w.Scan("shop", "main")
	w.equal([]int{w.Count("SELECT count(*) FROM jobs WHERE kind = 'webhook'"), w.Count("SELECT count(*) FROM audit_events WHERE action LIKE 'webhook.%'")}, "[0 2]")
}
