package review_test

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/service/rule"
	"vaglio/internal/service/standing"
	"vaglio/internal/testkit/apptest"
)

func inFiles(paths ...string) (findings []apptest.Finding) {
	for _, path := range paths {
		findings = append(findings, apptest.Finding{Level: "error", Path: path, Snippet: path})
	}
	return findings
}

var ignoreInTests = rule.Draft{RuleMatch: review.RuleMatch{Scanner: "lint", Rule: "rule", Path: "tests"}, Choice: ignore}

func TestARuleDecidesWhatNoPersonHas(t *testing.T) {
	w := newWorld(t)
	first := w.Scan("shop", "main", inFiles("app.py", "tests/a.py", "tests/real.py")...)
	w.decide(first, 2, finding.Open)
	preview, err := w.Rules.Preview(t.Context(), w.reviewer, "shop", ignoreInTests)
	if err != nil || preview.Undecided != 1 || preview.Decided != 1 || preview.Examples[0].Path != "tests/a.py" {
		t.Fatalf("the preview is %+v, %v", preview, err)
	}
	_, err = w.Rules.Create(t.Context(), w.reviewer, "shop", ignoreInTests)
	w.refused(err, fault.Forbidden)
	made, err := w.Rules.Create(t.Context(), w.maintainer, "shop", ignoreInTests)
	apptest.Check(t, err)
	if again, err := w.Rules.Create(t.Context(), w.maintainer, "shop", ignoreInTests); err != nil || again.ID != made.ID {
		t.Errorf("sending it twice gave %+v, %v", again, err)
	}
	w.expect(first, "state=ignore", "tests/a.py")

	second := w.Scan("shop", "topic", inFiles("app.py", "tests/a.py", "tests/new.py", "tests/real.py")...)
	w.expect(second, "state=ignore", "tests/a.py tests/new.py")
	if d := w.list(second, "state=ignore")[0].Decision; d.Kind != "rule" || d.By != "maintainer" || d.Reason != ignore.Reason {
		t.Errorf("decided as %+v", d)
	}
	if rules, err := w.Rules.List(t.Context(), w.submitter, "shop"); err != nil || len(rules) != 1 || rules[0].Hits != 3 {
		t.Errorf("the rules are %+v, %v", rules, err)
	}

	w.decide(second, 2, finding.FalsePositive)
	apptest.Check(t, w.Rules.Remove(t.Context(), w.maintainer, "shop", made.ID))
	w.expect(first, "state=open", "app.py tests/a.py tests/real.py")
	w.expect(second, "state=open", "app.py tests/a.py tests/real.py")
	w.reapplyAlways()
	w.expect(w.Scan("shop", "topic", inFiles("tests/a.py", "tests/new.py")...), "state=open", "tests/a.py")
	if n := w.Count("SELECT count(*) FROM audit_events WHERE action IN ('rule.create', 'rule.remove')"); n != 2 {
		t.Errorf("%d audit entries", n)
	}
}

func TestAnExpiredRuleDecidesNothing(t *testing.T) {
	w := newWorld(t)
	draft := ignoreInTests
	draft.State, draft.ExpiresAt = finding.AcceptedRisk, new(time.Now().Add(time.Hour))
	_, err := w.Rules.Create(t.Context(), w.maintainer, "shop", draft)
	apptest.Check(t, err)
	if covered := w.Scan("shop", "main", inFiles("tests/a.py")...); covered.FirstGate.Outcome != gate.Pass || w.list(covered, "")[0].Decision.ExpiresAt == nil {
		t.Errorf("before its end the rule gave %+v", covered.FirstGate)
	}
	w.Exec("UPDATE original_decisions SET expires_at = now()")
	w.expectGate(w.Scan("shop", "main", inFiles("tests/a.py")...), gate.Fail)
}

const mediumInjection = `{"results": [
	{"test_id": "B608", "filename": "a.py", "line_number": 1, "issue_severity": "MEDIUM", "issue_text": "SQL", "issue_cwe": {"id": 89}, "code": "1 query\n"},
	{"test_id": "B404", "filename": "a.py", "line_number": 2, "issue_severity": "LOW", "issue_text": "Import", "issue_cwe": {"id": 78}, "code": "2 import\n"}],
	"errors": [], "metrics": {"_totals": {"loc": 2}, "a.py": {"loc": 2}}, "generated_at": "2027-01-01T00:00:00Z"}`

func TestWhatAlwaysBlocksFailsEveryGate(t *testing.T) {
	w := newWorld(t)
	push := func(branch string) apitype.Scan {
		return w.Wait(w.Submit("shop", apitype.Submission{Branch: branch, Commit: "abc"}, []byte(mediumInjection)).ID)
	}
	expectGates := func(want gate.Outcome, scans ...apitype.Scan) {
		t.Helper()
		for _, s := range scans {
			w.expectGate(s, want)
		}
		for _, subject := range []standing.Subject{{}, {Commit: "abc"}} {
			if judged, err := w.Standing.Gate(t.Context(), w.reviewer, "shop", subject); err != nil || judged.Outcome != want {
				t.Errorf("the gate of %+v is %+v, %v, want %s", subject, judged.Verdict, err, want)
			}
		}
	}
	old, latest := push("main"), push("main")
	expectGates(gate.Pass, old, latest)
	for _, test := range []struct {
		list gate.Blocklist
		want string
	}{
		{gate.Blocklist{Rules: []string{"B404"}}, "import"}, {gate.Blocklist{CWEs: []int{78}}, "import"},
		{gate.Blocklist{Categories: []finding.Category{finding.Code}}, "query import"}, {gate.Blocklist{Injection: true}, "query"},
	} {
		w.configure(func(s *project.Settings) { s.Policy.AlwaysBlock = test.list })
		expectGates(gate.Fail, old, latest)
		w.expect(latest, w.now(latest).Gate.Reasons[0].Filter, test.want)
	}
	latest = push("main")
	if latest.FirstGate.Outcome != gate.Fail {
		t.Errorf("a new scan got %+v", latest.FirstGate)
	}
	w.decide(latest, 0, finding.FalsePositive)
	expectGates(gate.Pass, latest)
}

func TestFindingsAtOnePlaceAreShownTogether(t *testing.T) {
	w := newWorld(t)
	s := w.Scan("shop", "main", apptest.Finding{Line: 3, Snippet: "near"}, apptest.Finding{Tool: "audit", Line: 3, Snippet: "too"}, apptest.Finding{Tool: "audit", Line: 9, Snippet: "far"})
	detail, err := w.Review.Get(t.Context(), w.reviewer, w.list(s, "q=near")[0].ID)
	if err != nil || detail.SamePlace == nil || len(detail.SamePlace.Items) != 1 || detail.SamePlace.Items[0].Snippet != "too" || detail.SameSecret != nil {
		t.Fatalf("got %+v, %v", detail, err)
	}
	w.expect(s, detail.SamePlace.Filter.Query().Encode(), "too near")
}

func TestOneSecretIsFoundInAllItsPlaces(t *testing.T) {
	w := newWorld(t)
	one, other := rand.Text(), rand.Text()
	leak := func(file, secret string) string {
		return fmt.Sprintf(`{"RuleID": "generic-api-key", "File": %q, "StartLine": 1, "Secret": %q, "Match": "key = %s"}`, file, secret, secret)
	}
	s := w.Wait(w.Submit("shop", apitype.Submission{Format: "gitleaks"}, []byte("["+leak("a", one)+","+leak("b", other)+","+leak("c", one)+"]")).ID)
	detail, err := w.Review.Get(t.Context(), w.reviewer, w.list(s, "file=a")[0].ID)
	if err != nil || detail.SameSecret == nil || detail.SameSecret.Total != 2 || detail.SameSecret.Items[0].Path != "c" {
		t.Fatalf("got %+v, %v", detail.SameSecret, err)
	}
}
