package review_test

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/review"
	"vaglio/internal/store/evidence"
	"vaglio/internal/testkit/apptest"
)

func TestUndoGivesEachFindingWhatItHadBefore(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a b c")
	until := time.Now().Add(time.Hour).Truncate(time.Second)
	w.choose(s, 0, review.Choice{State: finding.AcceptedRisk, Reason: "Until the upgrade.", ExpiresAt: &until})
	w.decide(s, 1, finding.Fixed)
	all, err := w.Review.DecideMatching(t.Context(), w.reviewer, s.ID, review.Filter{}, w.now(s).FindingsRevision, ignore)
	apptest.Check(t, err)
	w.expectGate(s, gate.Pass)

	undone, err := w.Review.Undo(t.Context(), w.reviewer, s.ID, all.Revision)
	apptest.Check(t, err)
	now := w.list(s, "")
	if first := now[0].Decision; undone.Applied != 3 || first.State != finding.AcceptedRisk || first.Reason != "Until the upgrade." ||
		!first.ExpiresAt.Equal(until) || now[0].Revision != 4 || now[1].State != finding.Fixed || now[2].State != finding.Open {
		t.Errorf("%+v left %+v", undone, now)
	}
	w.expectGate(s, gate.Fail)
}

func TestUndoOverwritesNobody(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a b")
	all, err := w.Review.DecideMatching(t.Context(), w.reviewer, s.ID, review.Filter{}, 1, ignore)
	apptest.Check(t, err)
	_, err = w.Review.Undo(t.Context(), w.maintainer, s.ID, all.Revision)
	w.refused(err, fault.NotFound)
	_, err = w.Review.Undo(t.Context(), w.submitter, s.ID, all.Revision)
	w.refused(err, fault.Forbidden)
	_, err = w.Review.Undo(t.Context(), w.reviewer, s.ID, all.Revision+1)
	w.refused(err, fault.NotFound)

	_, err = w.Review.Decide(t.Context(), w.maintainer, expected(w.list(s, "")[1]), review.Choice{State: finding.NeedsReview})
	apptest.Check(t, err)
	_, err = w.Review.Undo(t.Context(), w.reviewer, s.ID, all.Revision)
	w.refused(err, fault.RevisionConflict)
	w.expect(s, "state=ignore", "a")
	w.expect(s, "state=needs_review", "b")
}

// mistake ignores all of the scan's findings, and returns the revision by which that is undone.
func (w world) mistake(s apitype.Scan) int64 {
	w.t.Helper()
	all, err := w.Review.DecideMatching(w.t.Context(), w.reviewer, s.ID, review.Filter{}, w.now(s).FindingsRevision, ignore)
	apptest.Check(w.t, err)
	return all.Revision
}

func (w world) undo(s apitype.Scan, revision int64) {
	w.t.Helper()
	_, err := w.Review.Undo(w.t.Context(), w.reviewer, s.ID, revision)
	apptest.Check(w.t, err)
}

func TestAnUndoneDecisionLeavesEarlierOnesToReapply(t *testing.T) {
	w := newWorld(t)
	first := w.scan("main", "harmless fixed reopened fresh")
	w.decide(first, 0, finding.FalsePositive)
	w.decide(first, 1, finding.Fixed)
	w.decide(first, 2, finding.FalsePositive)
	second := w.scan("main", "harmless fixed reopened fresh")
	w.decide(second, 2, finding.Open)
	w.undo(second, w.mistake(second))
	w.undo(second, w.mistake(second))

	third := w.scan("main", "harmless fixed reopened fresh")
	w.expect(third, "regression=true", "fixed")
	w.expectPreview(third, "false_positive/:1 fixed/regression:1")

	// Another process has only the stored history to go by.
	w.Review = review.New(w.Pool, evidence.NewCache(), safetext.DefaultReasonLimit)
	w.decide(first, 2, finding.FalsePositive)
	w.reapply(second, "false_positive/:1 false_positive/already_decided:1 fixed/regression:1")
	w.expect(second, "state=false_positive", "harmless")
	detail, err := w.Review.Get(t.Context(), w.reviewer, w.list(second, "")[0].ID)
	if err != nil || len(detail.History) != 5 || detail.Revision != 6 {
		t.Errorf("the history is %+v at revision %d, %v", detail.History, detail.Revision, err)
	}
	w.decide(first, 0, finding.GateExempt)
	w.expectPreview(second, "false_positive/already_decided:1 gate_exempt/already_decided:1 fixed/regression:1")
}

func TestAnUndoInAnOldScanDisplacesNoLaterDecision(t *testing.T) {
	w := newWorld(t)
	first, second := w.scan("main", "a b"), w.scan("main", "a b")
	w.decide(first, 0, finding.GateExempt)
	w.decide(first, 1, finding.GateExempt)
	w.decide(second, 0, finding.NeedsReview)
	w.undo(first, w.mistake(first))
	w.expect(first, "state=gate_exempt", "a b")
	w.expectPreview(w.scan("main", "a b"), "gate_exempt/:1 needs_review/:1")
}

func TestAnUndoOnABranchUncoversTheDefaultBranch(t *testing.T) {
	w := newWorld(t)
	w.decide(w.scan("main", "a"), 0, finding.FalsePositive)
	topic := w.scan("topic", "a")
	w.undo(topic, w.mistake(topic))
	w.reapply(topic, "false_positive/:1")
}

func TestADecisionOutlivesItsScan(t *testing.T) {
	w := newWorld(t)
	first, second, third := w.scan("main", "a"), w.scan("main", "a"), w.scan("main", "a")
	w.decide(first, 0, finding.FalsePositive)
	revision := w.mistake(second)
	w.decide(third, 0, finding.GateExempt)
	w.undo(second, revision)
	w.expectPreview(second, "gate_exempt/:1")
	apptest.Check(t, w.Scans.Delete(t.Context(), w.maintainer, third.ID, 2, "A mistake."))
	w.expectPreview(w.scan("main", "a"), "gate_exempt/:1")
}

func TestUndosAtOnceReviveNeitherDecision(t *testing.T) {
	w := newWorld(t)
	w.decide(w.scan("main", "a"), 0, finding.FalsePositive)
	scans := []apitype.Scan{w.scan("main", "a"), w.scan("main", "a")}
	for range 20 {
		var group errgroup.Group
		for i, revision := range []int64{w.mistake(scans[0]), w.mistake(scans[1])} {
			group.Go(func() error {
				_, err := w.Review.Undo(t.Context(), w.reviewer, scans[i].ID, revision)
				return err
			})
		}
		apptest.Check(t, group.Wait())
		w.expectPreview(scans[1], "false_positive/:1")
	}
}

func TestAnUndoCannotBeUndone(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a")
	revision := w.mistake(s)
	w.undo(s, revision)
	_, err := w.Review.Undo(t.Context(), w.reviewer, s.ID, revision+1)
	w.refused(err, fault.NotFound)
	w.expect(s, "state=open", "a")
}

func TestADecisionThatHoldsOnTwoBranchesIsCopiedWhole(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	origin := w.scan("feature", "a b")
	both := w.list(origin, "")
	made, err := w.Review.DecideEach(t.Context(), w.reviewer, origin.ID, []review.Expected{expected(both[0]), expected(both[1])}, ignore)
	apptest.Check(t, err)
	// One finding comes along to the default branch, and the other to the release's.
	w.scan("main", "a")
	shipped := w.Wait(w.Submit("shop", apitype.Submission{Branch: "next", Release: "v1"}, apptest.SARIF(high("a b")...)).ID)
	for _, f := range w.list(shipped, "") {
		if f.State != finding.Ignore || f.Decision == nil {
			t.Errorf("%s is %s by %+v", f.Snippet, f.State, f.Decision)
		}
	}
	_, err = w.Review.Undo(t.Context(), w.reviewer, origin.ID, made.Revision)
	apptest.Check(t, err)
	w.expect(shipped, "state=open", "a b")
}
