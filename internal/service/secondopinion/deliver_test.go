package secondopinion_test

import (
	"crypto/rand"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/secondopinion"
	"vaglio/internal/testkit/advisortest"
	"vaglio/internal/testkit/apptest"
)

func (w *world) wantSent(jobID int64, status string, sent bool) {
	w.t.Helper()
	w.WaitJob(jobID)
	if ended, err := w.Admin.Job(w.t.Context(), w.viewer, jobID); err != nil || ended.Status != status || ended.Progress["sent"] != sent {
		w.t.Errorf("the job is %s with %v (%v), want %s and sent=%t", ended.Status, ended.Progress, err, status, sent)
	}
}

func TestDeliveryIsRecordedFirstAndCancellingDoesNotTakeItBack(t *testing.T) {
	w := start(t, func(c *app.Config) { c.Advice.Slots = 1 }, advisortest.Silence())
	id := w.ask(w.ids...)
	w.model.Await(1)
	if w.Count("SELECT count(*) FROM audit_events WHERE action = 'advice.send' AND actor = 'reviewer' AND project = 'shop' AND strpos(detail, $1) > 0", w.model.URL) != 1 ||
		w.Count("SELECT sum(deliveries) FROM advice") != 1 {
		t.Error("the text arrived without a record")
	}
	batch, err := w.Advisor.Cancel(t.Context(), w.reviewer, id)
	check(t, err)
	for i, item := range batch.Items {
		w.wantSent(item.Job.ID, job.Cancelled, i == 0)
	}
	if len(w.model.Requests()) != 1 || w.audited("advice.send") != 1 || w.detail(w.ids[0]).Advice != nil {
		t.Errorf("%d requests were sent", len(w.model.Requests()))
	}
	w.wantUntouched()
}

func TestNothingIsSentWithoutItsRecord(t *testing.T) {
	w := start(t, nil, advisortest.Advise(review.TruePositive))
	w.Exec("ALTER TABLE audit_events ADD CHECK (action <> 'advice.send')")
	if w.wantSent(w.ask(w.ids[0]), job.Failed, false); len(w.model.Requests()) != 0 {
		t.Error("the text was sent")
	}
}

func TestAnUnreachableEndpointGetsNothing(t *testing.T) {
	w := start(t, nil)
	w.point(advisortest.Unreachable(t), w.key)
	ended := w.advise()
	if ended.ErrorCode != string(fault.AdvisorUnreachable) || ended.Attempt != 3 || w.audited("advice.unsent") != 3 {
		t.Errorf("attempt %d ended with %s: %s", ended.Attempt, ended.ErrorCode, ended.ErrorDetail)
	}
	w.wantSent(ended.ID, job.Failed, false)
	w.wantUntouched()
}

func TestASlowEndpointTimesOut(t *testing.T) {
	w := start(t, func(c *app.Config) { c.Advice.Timeout = 50 * time.Millisecond }, advisortest.Silence())
	if ended := w.advise(); ended.ErrorCode != string(fault.AdvisorTimeout) || ended.Attempt != 3 || !strings.Contains(ended.ErrorDetail, "--advisor-timeout") {
		t.Errorf("attempt %d ended with %s: %s", ended.Attempt, ended.ErrorCode, ended.ErrorDetail)
	}
	w.wantUntouched()
}

func TestRetryAfterIsHonoured(t *testing.T) {
	w := start(t, nil)
	for _, delay := range []string{"600", time.Now().Add(20 * time.Minute).UTC().Format(http.TimeFormat)} {
		w.model.Reply(advisortest.Fail(http.StatusTooManyRequests, "rate_limit_exceeded", "Slow down.", "Retry-After", delay), advisortest.Advise(review.TruePositive))
		id := w.ask(w.ids[0])
		apptest.Eventually(t, "the job is queued again", func() bool { return w.Job(id).ErrorCode == string(fault.AdvisorRateLimited) })
		if waiting := w.Job(id); waiting.AvailableAt.Sub(waiting.CreatedAt) < 10*time.Minute {
			t.Errorf("after Retry-After: %s the job is due at %s", delay, waiting.AvailableAt)
		}
		w.Exec("UPDATE jobs SET available_at = now(), revision = revision + 1 WHERE id = $1", id)
		w.wantSent(id, job.Completed, true)
	}
	if w.audited("advice.send") != 4 {
		t.Errorf("%d of 4 deliveries were audited", w.audited("advice.send"))
	}
}

func TestScansGoOnWhileEveryAdvisorSlotWaits(t *testing.T) {
	w := start(t, func(c *app.Config) { c.Advice.Slots = 20 }, advisortest.Silence())
	for range 8 {
		w.ask(w.ids...)
	}
	w.model.Await(20) // That is more than there are scan slots or database connections.
	w.Scan("shop", "main", apptest.Finding{})
	if active := w.Count("SELECT count(*) FROM jobs WHERE kind = 'advice' AND finished_at IS NULL"); active != 24 || len(w.model.Requests()) != 20 {
		t.Errorf("%d jobs are active and %d requests open", active, len(w.model.Requests()))
	}
}

func TestAnotherWorkerFinishesTheQuestion(t *testing.T) {
	w := start(t, nil, advisortest.Silence(), advisortest.Advise(review.TruePositive))
	id := w.ask(w.ids[0])
	w.model.Await(1)
	w.StopWorker()
	w.StartWorker(nil)
	if w.wantSent(id, job.Completed, true); w.audited("advice.send") != 2 || w.detail(w.ids[0]).Advice == nil {
		t.Errorf("%d of 2 deliveries were audited", w.audited("advice.send"))
	}
}

func TestTextGoesOnlyWhereTheReviewerAgreed(t *testing.T) {
	for name, c := range map[string]struct {
		code   fault.Code
		change func(w *world, elsewhere string)
	}{
		"moved by an admin": {fault.AdvisorChanged, func(w *world, elsewhere string) { w.point(elsewhere, "") }},
		"turned off": {fault.AdvisorOff, func(w *world, _ string) {
			_, err := w.Advisor.TurnOff(w.t.Context(), operator)
			check(w.t, err)
		}},
		"a worker with other flags": {fault.AdvisorChanged, func(w *world, elsewhere string) {
			w.Advisor = secondopinion.New(secondopinion.Settings{Fixed: endpoint(elsewhere, "")}, w.Pool, w.Key, w.Review, w.Admin, w.JobLimits)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w, elsewhere := start(t, nil, advisortest.Advise(review.TruePositive)), advisortest.Start(t, advisortest.Advise(review.TruePositive))
			w.StopWorker()
			id := w.ask(w.ids[0])
			c.change(w, elsewhere.URL)
			w.StartWorker(nil)
			if w.wantSent(id, job.Failed, false); w.Job(id).ErrorCode != string(c.code) || len(w.model.Requests())+len(elsewhere.Requests()) != 0 {
				t.Errorf("the job ended with %s", w.Job(id).ErrorCode)
			}
		})
	}
}

func TestAQueuedQuestionNeedsItsAskersRights(t *testing.T) {
	w := start(t, nil, advisortest.Advise(review.TruePositive))
	ctx := t.Context()
	w.StopWorker()
	askAs := func(name string, withToken bool) (jobID int64) {
		link, err := w.Auth.Invite(ctx, operator, auth.NewInvitation{Role: auth.Reviewer, Project: "shop"})
		check(t, err)
		session, err := w.Auth.Redeem(ctx, link.Secret, name, rand.Text(), netip.IPv6Loopback())
		check(t, err)
		w.reviewer, err = w.Auth.ActorForSession(ctx, session.UserID, session.Epoch)
		check(t, err)
		if withToken {
			token, err := w.Auth.CreateToken(ctx, w.reviewer, auth.NewToken{Name: "script", Role: auth.Reviewer, Project: "shop"})
			check(t, err)
			w.reviewer, err = w.Auth.ActorForToken(ctx, token.Secret)
			check(t, err)
		}
		return w.ask(w.ids[0])
	}
	dropped := []int64{askAs("disabled", false), askAs("demoted", false), askAs("disabled-owner", true)}
	sent := []int64{askAs("stays", false), askAs("owner", true)}
	for _, name := range []string{"disabled", "disabled-owner"} {
		_, err := w.Auth.SetDisabled(ctx, operator, name, true)
		check(t, err)
	}
	check(t, w.Auth.SetMember(ctx, operator, "shop", "demoted", auth.Viewer))

	w.StartWorker(nil)
	for _, id := range dropped {
		if ended := w.WaitJob(id); ended.ErrorCode != string(fault.Forbidden) || ended.Attempt != 1 {
			t.Errorf("attempt %d ended with %q: %s", ended.Attempt, ended.ErrorCode, ended.ErrorDetail)
		}
	}
	for _, id := range sent {
		w.wantSent(id, job.Completed, true)
	}
	if got := len(w.model.Requests()); got != len(sent) {
		t.Errorf("%d requests were sent, want %d", got, len(sent))
	}
}
