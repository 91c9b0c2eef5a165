package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

// The harness decodes with the server's own types, so only this test would notice a changed name.
func TestThePublishedNames(t *testing.T) {
	s := start(t, apptest.Options{})
	s.scanOf("", threeFindings())
	s.scanOf("", []byte("not a report"))
	const findingNames = "id scanner rule category severity path line message snippet fingerprint metadata state suppressed revision"
	for route, names := range map[string]string{
		"GET /scans/1":          "id job_id status findings_revision summary.total summary.counted summary.components gate.outcome gate.reasons",
		"GET /scans/2":          "error.code error.detail",
		"GET /scans/1/findings": "items next_cursor findings_revision",
		"GET /scans/1/export?format=jsonl&rule=injection": findingNames,
		"GET /findings/10000000":                          findingNames,
		"GET /jobs/1":                                     "id status stage attempt",
	} {
		answer := get[object](s, route, nil)
		for name := range strings.FieldsSeq(names) {
			within := answer
			if outer, inner, nested := strings.Cut(name, "."); nested {
				within, _ = answer[outer].(object)
				name = inner
			}
			if _, ok := within[name]; !ok {
				t.Errorf("%s has no %s", route, name)
			}
		}
	}
	if created, accepted := s.open("POST /projects", strings.NewReader(`{"name":"other"}`)), s.open(submit, strings.NewReader("{}")); created.StatusCode != http.StatusCreated ||
		accepted.StatusCode != http.StatusAccepted || accepted.Header.Get("Location") != "/api/v1/scans/3" {
		t.Errorf("got %s and %s, %v", created.Status, accepted.Status, accepted.Header)
	}
	if answer := s.do("GET /scans/1/findings", nil); strings.Contains(answer, "<x>") {
		t.Errorf("markup is not escaped in %s", answer)
	}
}

func TestADecisionNeedsItsReasonAndRevision(t *testing.T) {
	s := start(t, apptest.Options{})
	id := s.scanOf("", threeFindings()).ID
	route := fmt.Sprintf("POST /findings/%d/decision", s.page(id, "").Items[0].ID)
	s.refused(422, "reason_required", route, object{"state": "ignore", "expected_revision": 1})
	for _, reason := range []any{nil, "", " \n"} {
		s.refused(422, "reason_required", route, object{"state": "ignore", "reason": reason, "expected_revision": 1})
	}
	s.refused(422, "invalid_request", route, object{"state": "ignore", "reason": "Noise."})
	s.refused(422, "invalid_request", route, object{"state": "ignore", "reason": "Noise.", "expected_revision": nil})
	s.refused(422, "invalid_request", route, object{"state": "accepted_risk", "reason": "For now.", "expected_revision": 1, "expires": "2099-01-01T00:00:00Z"})
	s.refused(422, "invalid_request", "POST /scans/1/reapply", object{})

	choice := object{"state": "accepted_risk", "reason": "For now.", "expected_revision": 1, "expires_at": "2099-01-01T00:00:00Z"}
	if decided := get[apitype.Finding](s, route, choice); decided.Revision != 2 || decided.Decision.ExpiresAt.Year() != 2099 {
		t.Errorf("got %+v", decided)
	}
	if conflict := s.refused(409, "revision_conflict", route, choice); conflict.Revision != 2 {
		t.Errorf("the conflict is at %d", conflict.Revision)
	}
	if judged := get[apitype.Scan](s, "GET /scans/1", nil); judged.Gate.Outcome != "pass" {
		t.Errorf("the gate is %s", judged.Gate.Outcome)
	}
}

func TestACursorGoesOnOnlyKnowingly(t *testing.T) {
	s := start(t, apptest.Options{})
	first := s.page(s.scanOf("", threeFindings()).ID, "limit=1")
	_, err := s.Decide(first.Items[0], "needs_review", "")
	apptest.Check(t, err)
	next := "limit=1&cursor=" + *first.NextCursor
	var problem struct {
		Code             string
		Revision         int64
		FindingsRevision int64 `json:"findings_revision"`
	}
	apptest.Check(t, json.NewDecoder(s.open("GET /scans/1/findings?"+next, nil).Body).Decode(&problem))
	if problem.Code != "collection_changed" || problem.Revision != first.Revision+1 || problem.FindingsRevision != problem.Revision {
		t.Fatalf("got %+v", problem)
	}
	if second := s.page(1, fmt.Sprint(next, "&revision=", problem.Revision)); second.Items[0].Path != "src/b.go" {
		t.Errorf("it went on at %+v", second.Items[0])
	}
}

func TestBulkDecisionsAndReapplying(t *testing.T) {
	s := start(t, apptest.Options{})
	items := s.page(s.scanOf("branch=main", threeFindings()).ID, "").Items
	matching := object{"state": "ignore", "reason": "Style.", "expected_revision": 1}
	for _, query := range []string{"rul=style", "rule=", "severity=,", "q=+"} {
		s.refused(422, "invalid_request", "POST /scans/1/decisions/matching?"+query, matching)
	}
	if done := get[review.Applied](s, "POST /scans/1/decisions/matching?rule=style", matching); done.Applied != 2 {
		t.Errorf("got %+v", done)
	}
	s.refused(409, "collection_changed", "POST /scans/1/decisions/matching", matching)
	selection := []review.Expected{{ID: items[0].ID, Revision: 1}, {ID: items[1].ID, Revision: 1}}
	s.refused(409, "revision_conflict", "POST /scans/1/decisions", object{"state": "needs_review", "findings": selection})
	s.do("POST /scans/1/decisions", object{"state": "false_positive", "reason": "Checked.", "findings": selection[:1]})
	if counts := s.page(1, "counts=state,rule").Counts; fmt.Sprint(counts["rule"]) != "[{style 2 0} {injection 1 0}]" || counts["state"][0].Count != 0 {
		t.Errorf("got %v", counts)
	}
	if groups := get[review.Groups](s, "GET /scans/1/groups?by=file&path=src/", nil); groups.Total != 2 {
		t.Errorf("got %+v", groups)
	}

	s.scanOf("branch=main", threeFindings())
	preview := get[review.Preview](s, "GET /scans/2/reapply", nil)
	s.refused(409, "collection_changed", "POST /scans/2/reapply", object{"expected_revision": preview.Revision + 1})
	if done := get[object](s, "POST /scans/2/reapply", object{"expected_revision": preview.Revision}); preview.Carried != 3 || done["applied"] != 3.0 {
		t.Errorf("%d were previewed, and then %v", preview.Carried, done)
	}

	s.scanOf("branch=main", threeFindings())
	preview = get[review.Preview](s, "GET /scans/3/reapply", nil)
	s.do("POST /scans/2/decisions/matching?rule=style", object{"state": "open", "expected_revision": 2})
	s.refused(409, "collection_changed", "POST /scans/3/reapply", object{"expected_revision": 1, "expected_digest": preview.Digest})
	s.refused(422, "invalid_request", "POST /scans/3/reapply", object{"expected_revision": 1, "expected_digest": ""})
	preview = get[review.Preview](s, "GET /scans/3/reapply", nil)
	if done := get[review.Applied](s, "POST /scans/3/reapply", object{"expected_revision": 1, "expected_digest": preview.Digest}); done.Applied != 1 {
		t.Errorf("got %+v", done)
	}
}

func TestDeletions(t *testing.T) {
	s := start(t, apptest.Options{})
	s.scanOf("", threeFindings())
	for _, c := range []struct {
		path, conflict string
		revision       int
	}{{"/findings/10000000", "revision_conflict", 1}, {"/scans/1", "collection_changed", 2}, {"/projects/shop", "revision_conflict", 1}} {
		s.refused(422, "reason_required", "DELETE "+c.path, object{"expected_revision": c.revision})
		s.refused(422, "invalid_request", "DELETE "+c.path, object{"reason": "A mistake."})
		s.refused(409, c.conflict, "DELETE "+c.path, object{"expected_revision": 7, "reason": "A mistake."})
		s.do("DELETE "+c.path, object{"expected_revision": c.revision, "reason": "A mistake."})
		s.refused(404, "not_found", "GET "+c.path, nil)
	}
}
