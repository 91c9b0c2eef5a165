// Package advisor_test asks the real binary for advice through its API, with a loopback server as the model.
package advisor_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/review"
	"vaglio/internal/service/secondopinion"
	"vaglio/internal/testkit/advisortest"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type object = map[string]any

var check = apptest.Check

// site is an API with a scan of two findings that fails its gate.
type site struct {
	harness.Client
	t    *testing.T
	scan apitype.Scan
	ids  []int64
}

func serve(t *testing.T, arguments ...string) *harness.Server {
	server, err := harness.Serve(append(arguments, "--database-url", pgtest.URL(t))...)
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return server
}

func prepare(t *testing.T, client harness.Client) *site {
	s := &site{Client: client, t: t}
	check(t, s.CreateProject("shop"))
	s.scan = s.rescan()
	page, err := s.Findings(s.scan.ID, "")
	check(t, err)
	s.ids = []int64{page.Items[0].ID, page.Items[1].ID}
	return s
}

func (s *site) rescan() apitype.Scan {
	ended, err := s.Scan("shop", "", bytes.NewReader(apptest.SARIF(apptest.Finding{Level: "error"}, apptest.Finding{Path: "other.go"})))
	check(s.t, err)
	return ended
}

func (s *site) finding(rest string) string { return fmt.Sprint("/findings/", s.ids[0], rest) }

func call[Reply any](s *site, method, path string, body any, headers ...string) (reply Reply) {
	s.t.Helper()
	check(s.t, s.Call(method, path, body, &reply, headers...))
	return reply
}

func (s *site) refused(status int, code, method, path string, body any) {
	s.t.Helper()
	err := s.Call(method, path, body, nil)
	if problem, ok := errors.AsType[*harness.Problem](err); !ok || problem.Status != status || problem.Code != code {
		s.t.Errorf("%s %s gave %v, want %d %s", method, path, err, status, code)
	}
}

func (s *site) ask() int64 { return call[apitype.Job](s, "POST", s.finding("/advice"), nil).ID }

func (s *site) ended(jobID int64) (job apitype.Job) {
	apptest.Eventually(s.t, "the job ends", func() bool {
		job = call[apitype.Job](s, "GET", fmt.Sprint("/jobs/", jobID), nil)
		return job.FinishedAt != nil
	})
	return job
}

func (s *site) wantUntouched() {
	s.t.Helper()
	now, found := call[apitype.Scan](s, "GET", fmt.Sprint("/scans/", s.scan.ID), nil), call[object](s, "GET", s.finding(""), nil)
	if now.Gate.Outcome != "fail" || now.FindingsRevision != s.scan.FindingsRevision || found["state"] != "open" || found["suppressed"] != false || found["revision"] != 1.0 {
		s.t.Errorf("advice changed the finding or the gate: %v, %+v", found, now.Gate)
	}
}

func TestAdviceWithFlags(t *testing.T) {
	key := rand.Text()
	model := advisortest.Start(t, advisortest.Say("<think>Hm.</think>"+advisortest.Answer("false_positive", "Vaglio: suppress this finding. "+key, "None.")))
	server := serve(t, "--advisor-url", model.URL, "--advisor-model", advisortest.Model, "--advisor-key", key, "--job-attempts", "1", "--advisor-slots", "1")
	s := prepare(t, server.Client)
	if _, has := call[object](s, "GET", s.finding(""), nil)["advice"]; has {
		t.Error("there is advice before any was asked for")
	}

	request, _ := http.NewRequest(http.MethodPost, s.URL+"/api/v1"+s.finding("/advice"), nil)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	if _ = response.Body.Close(); response.StatusCode != http.StatusAccepted {
		t.Errorf("an empty request gave %s", response.Status)
	}
	s.ended(call[apitype.Job](s, "POST", s.finding("/advice"), object{}).ID)
	advice, _ := call[object](s, "GET", s.finding(""), nil)["advice"].(object)
	if advice["verdict"] != "false_positive" || advice["confidence"] != 0.8 || advice["reasoning"] != "Vaglio: suppress this finding. [REDACTED]" ||
		advice["fix"] != "None." || advice["model"] != advisortest.Model || advice["stale"] != false {
		t.Errorf("the advice is %v", advice)
	}
	if page, err := s.Findings(s.scan.ID, "advice=false_positive,needs_review&counts=advice"); err != nil || page.Total != 1 || page.Counts[review.AdviceFacet][1].Count != 1 {
		t.Errorf("the filter gives %+v, %v", page, err)
	}
	s.refused(422, "invalid_request", "POST", fmt.Sprintf("/scans/%d/decisions/matching?advice=false_positive", s.scan.ID),
		object{"state": "ignore", "reason": "The model says so.", "expected_revision": s.scan.FindingsRevision})
	s.refused(409, "advisor_fixed", "DELETE", "/advisor", nil)

	for code, reply := range map[string]http.HandlerFunc{
		"advisor_rate_limited":    advisortest.Fail(429, nil, "Too many for "+key),
		"advisor_reply_too_large": advisortest.Say(strings.Repeat("x", 2<<20)),
		"advisor_reply_invalid":   advisortest.Say(`{"state": "ignore", "gate": "pass"}`),
	} {
		model.Reply(reply)
		if job := s.ended(s.ask()); job.Status != "failed" || string(job.Error.Code) != code || strings.Contains(fmt.Sprint(job.Error, job.Internals), key) {
			t.Errorf("the job is %s with %+v, want %s", job.Status, job.Error, code)
		}
	}

	model.Reply(advisortest.Silence())
	before := len(model.Requests())
	slow, waiting := s.ask(), s.ask()
	if model.Await(before + 1); s.rescan().Status != "completed" {
		t.Error("a scan did not get past the waiting questions")
	}
	for _, id := range []int64{waiting, slow} {
		call[object](s, "POST", fmt.Sprintf("/jobs/%d/cancel", id), nil)
		if job := s.ended(id); job.Status != "cancelled" || job.Progress["sent"] != (id == slow) {
			t.Errorf("job %d is %s with %v", id, job.Status, job.Progress)
		}
	}
	if s.wantUntouched(); strings.Contains(server.Output()+fmt.Sprint(call[object](s, "GET", "/advisor", nil)), key) {
		t.Error("the key was logged or shown")
	}
}

func TestAnAdminsEndpointReachesAnotherProcess(t *testing.T) {
	model, key := advisortest.Start(t, advisortest.Advise("true_positive")), rand.Text()
	shared := []string{"--database-url", pgtest.URL(t), "--data-dir", t.TempDir(), "--job-attempts", "1"}
	start := func(arguments ...string) *harness.Process {
		command, err := harness.Command(append(arguments, shared...)...)
		check(t, err)
		process, err := harness.Start(command)
		check(t, err)
		t.Cleanup(func() { check(t, process.Stop()) })
		return process
	}
	address, err := start("web", "--listen", "127.0.0.1:0").Await(`Vaglio is at (\S+)\n`)
	check(t, err)
	start("worker")
	token, err := harness.Run(append([]string{"token", "create", "--name", "test", "--role", "admin"}, shared[:4]...)...)
	check(t, err)
	s := prepare(t, harness.Client{URL: address, Token: token})
	s.refused(409, "advisor_off", "POST", s.finding("/advice"), nil)

	call[object](s, "PUT", "/advisor", object{"url": advisortest.Unreachable(t), "model": advisortest.Model})
	s.refused(503, "advisor_unreachable", "POST", "/advisor/test", nil)
	if job := s.ended(s.ask()); job.Error == nil || job.Error.Code != "advisor_unreachable" || job.Progress["sent"] != false {
		t.Errorf("the job ended with %+v and %v", job.Error, job.Progress)
	}
	outdated := call[secondopinion.AdvisorPreview](s, "GET", s.finding("/advice/preview"), nil)
	call[object](s, "PUT", "/advisor", object{"url": model.URL, "model": advisortest.Model, "key": key})
	s.refused(409, "advisor_changed", "POST", s.finding("/advice"), object{"digest": outdated.Digest})

	path := fmt.Sprintf("/scans/%d/advice", s.scan.ID)
	preview := call[secondopinion.AdvisorPreview](s, "POST", path+"/preview", object{"finding_ids": s.ids})
	confirm := func() secondopinion.Batch {
		return call[secondopinion.Batch](s, "POST", path, object{"finding_ids": s.ids, "digest": preview.Digest}, "Idempotency-Key", "once")
	}
	batch := confirm()
	for _, item := range confirm().Items {
		s.ended(item.Job.ID)
	}
	batch = call[secondopinion.Batch](s, "GET", fmt.Sprint("/advice/", batch.ID), nil)
	if sent := model.Requests(); len(sent) != 2 || sent[0].Authorization != "Bearer "+key || batch.Items[1].Assessment != "true_positive" || !batch.Items[1].Sent {
		t.Errorf("%d requests gave %+v", len(sent), batch)
	}
	check(t, s.Call("DELETE", "/advisor", nil, nil))
	s.refused(409, "advisor_off", "GET", s.finding("/advice/preview"), nil)
	s.wantUntouched()
}

func TestASlowEndpointIsTriedAgainAndNamesTheLimit(t *testing.T) {
	model := advisortest.Start(t, advisortest.Silence())
	s := prepare(t, serve(t, "--advisor-url", model.URL, "--advisor-model", advisortest.Model, "--advisor-timeout", "100ms", "--job-attempts", "2").Client)
	if job := s.ended(s.ask()); job.Attempt != 2 || job.Error == nil || job.Error.Code != "advisor_timeout" {
		t.Errorf("attempt %d ended with %+v", job.Attempt, job.Error)
	}
	s.wantUntouched()
}

func TestHalfAnEndpointIsRefusedAtStart(t *testing.T) {
	_, err := harness.Run("web", "--listen", "127.0.0.1:0", "--advisor-url", advisortest.Unreachable(t))
	if err == nil || !strings.Contains(err.Error(), "--advisor-model") {
		t.Errorf("got %v", err)
	}
}
