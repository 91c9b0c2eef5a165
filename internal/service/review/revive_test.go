package review_test

import (
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/project"
	"vaglio/internal/service/standing"
	"vaglio/internal/testkit/apptest"
)

func (w world) deleteScan(s apitype.Scan) {
	w.t.Helper()
	apptest.Check(w.t, w.Scans.Delete(w.t.Context(), w.maintainer, s.ID, w.now(s).FindingsRevision, "A mistake."))
}

func TestAScanThatStandsAgainLosesWhatWasTakenBackMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	push := func() apitype.Scan { return w.Scan("shop", "main", inFiles("kept.py", "undone.py", "tests/a.py")...) }
	first := push()
	w.decide(first, 0, finding.FalsePositive)
	w.decide(first, 2, finding.FalsePositive)
	revision := w.now(first).FindingsRevision
	made, err := w.Rules.Create(t.Context(), w.maintainer, "shop", ignoreInTests)
	apptest.Check(t, err)
	second, third := push(), push()
	w.expectGate(second, gate.Pass)

	_, err = w.Review.Undo(t.Context(), w.reviewer, first.ID, revision)
	apptest.Check(t, err)
	apptest.Check(t, w.Rules.Remove(t.Context(), w.maintainer, "shop", made.ID))
	w.deleteScan(third)
	w.expect(second, "state=open", "tests/a.py undone.py")
	if judged, err := w.Standing.Gate(t.Context(), w.reviewer, "shop", standing.Subject{}); err != nil || judged.Outcome != gate.Fail || judged.Counted != 2 {
		t.Errorf("the branch's gate is %+v, %v", judged, err)
	}
}

func TestANewDefaultBranchLosesWhatWasUndoneOnTheFormerOne(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	first := w.scan("main", "a")
	w.decide(first, 0, finding.FalsePositive)
	next := w.scan("next", "a")
	w.expectGate(next, gate.Pass)
	_, err := w.Review.Undo(t.Context(), w.reviewer, first.ID, w.now(first).FindingsRevision)
	apptest.Check(t, err)
	w.configure(func(s *project.Settings) { s.DefaultBranch = "next" })
	w.expectGate(next, gate.Fail)
}

// The stored verdict decides whether the next change is announced.
func TestAScanThatStandsAgainIsJudgedUnderThePresentPolicy(t *testing.T) {
	w := newWorld(t)
	first, second := w.scan("main", "a"), w.scan("main", "a")
	w.configure(func(s *project.Settings) { s.Policy.Most[finding.High] = 1 })
	w.deleteScan(second)
	if w.Count("SELECT count(*) FROM scans WHERE id = $1 AND gate->>'outcome' = 'pass'", first.ID) != 1 {
		t.Error("the stored verdict is that of the former policy")
	}
}
