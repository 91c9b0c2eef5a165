package review_test

import (
	"fmt"
	"sync"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/project"
	"vaglio/internal/testkit/apptest"
)

const failedRun = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint"}}, "invocations": [{"executionSuccessful": false}], "results": []}]}`

func TestNewIsJudgedAgainstTheDefaultBranchsStanding(t *testing.T) {
	w := newWorld(t)
	w.configure(func(s *project.Settings) { s.Policy.OnlyNew = true })
	w.expectGate(w.scan("topic", "a"), gate.Fail)
	audit := apptest.Finding{Tool: "audit", Level: "error", Line: 9, Snippet: "x"}
	both := w.Scan("shop", "main", append(high("a gone"), audit)...)
	lint := w.scan("main", "a b")
	w.expect(lint, "new=true", "b")
	w.expectGate(w.scan("main", "a b"), gate.Fail)
	lint = w.scan("main", "a b")
	w.Wait(w.Submit("shop", apitype.Submission{Branch: "main"}, apptest.SARIF(high("partial")...), []byte(failedRun)).ID)
	unnamed := w.scan("", "a b unnamed")
	w.expectGate(w.scan("", "a b"), gate.Fail)

	topic := w.Scan("shop", "topic", append(high("a b gone partial unnamed"), audit)...)
	w.expect(topic, "new=true", "gone unnamed")
	if topic.Baselines["lint"] != lint.ID || topic.Baselines["audit"] != both.ID {
		t.Errorf("baselines %v", topic.Baselines)
	}
	w.expect(topic, topic.Gate.Reasons[0].Filter, "gone unnamed")
	w.expect(topic, fmt.Sprint("new=false&against=", unnamed.ID), "a b unnamed")
	w.expect(both, fmt.Sprint("new=true&against=", lint.ID), "gone x")

	unchanged := w.scan("topic", "b a")
	w.expectGate(unchanged, gate.Pass)
	w.configure(func(s *project.Settings) { s.DefaultBranch = "topic" })
	w.expectGate(unchanged, gate.Fail)
}

func TestNoDecisionOrPolicyRepairsAnIncompleteScan(t *testing.T) {
	w := newWorld(t)
	partial := w.Wait(w.Submit("shop", apitype.Submission{}, apptest.SARIF(high("a")...), []byte(failedRun)).ID)
	failed := w.Wait(w.Submit("shop", apitype.Submission{}, []byte("<html>")).ID)
	completed := w.scan("main", "a")
	w.decide(partial, 0, finding.Ignore)
	w.expectGate(partial, gate.Incomplete)
	w.configure(func(s *project.Settings) { s.Policy.RequiredScanners = []string{"audit"} })
	w.expectGate(completed, gate.Incomplete)
	w.configure(func(s *project.Settings) { s.Policy.Off = true })
	w.expectGate(completed, gate.NotConfigured)
	w.expectGate(partial, gate.Incomplete)
	w.expectGate(failed, gate.Incomplete)
}

func TestNoRaceLeavesAVerdictFromTheOldPolicy(t *testing.T) {
	w := newWorld(t)
	decided := w.scan("main", "a b")
	for round := range 12 {
		var racers sync.WaitGroup
		racers.Go(func() { w.scan("main", "a") })
		racers.Go(func() { w.decide(decided, 1, finding.States[round%2]) })
		allowed := round % 2 * 2
		w.configure(func(s *project.Settings) { s.Policy.Most[finding.High] = allowed })
		racers.Wait()
		if n := w.Count("SELECT count(*) FROM scans WHERE NOT superseded AND (gate ->> 'outcome' = 'pass') <> $1", allowed > 0); n != 0 {
			t.Fatalf("round %d left %d verdicts from the old policy", round, n)
		}
		w.expectGate(decided, []gate.Outcome{gate.Fail, gate.Pass}[round%2])
	}
}

func TestSettingsAreCheckedAndNeverOverwritten(t *testing.T) {
	w := newWorld(t)
	current, err := w.Projects.Get(t.Context(), w.reviewer, "shop")
	apptest.Check(t, err)
	_, err = w.Projects.Save(t.Context(), w.reviewer, "shop", 1, current.Settings)
	w.refused(err, fault.Forbidden)
	for _, spoil := range []func(*project.Settings){
		func(s *project.Settings) { s.DefaultBranch = " " }, func(s *project.Settings) { s.Engines = []string{"unheard-of"} },
		func(s *project.Settings) { s.ForgeURL = "javascript:alert(1)" }, func(s *project.Settings) { s.ForgeURL = "https://user@example.org/a" },
		func(s *project.Settings) { s.Exclusions = []string{"["} },
	} {
		settings := current.Settings
		spoil(&settings)
		_, err = w.Projects.Save(t.Context(), w.maintainer, "shop", 1, settings)
		w.refused(err, fault.InvalidRequest)
	}
	w.configure(func(*project.Settings) {})
	_, err = w.Projects.Save(t.Context(), w.maintainer, "shop", 1, current.Settings)
	w.refused(err, fault.RevisionConflict)
}
