package review_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
)

// expectPreview compares the preview, as "state/obstacle:count" per group.
func (w world) expectPreview(s apitype.Scan, want string) review.Preview {
	w.t.Helper()
	preview, err := w.Review.Preview(w.t.Context(), w.reviewer, s.ID)
	apptest.Check(w.t, err)
	var got []string
	for _, group := range preview.Groups {
		got = append(got, fmt.Sprintf("%s/%s:%d", group.State, group.Obstacle, group.Count))
	}
	if strings.Join(got, " ") != want {
		w.t.Errorf("scan %d: the preview is %q, want %q", s.ID, got, want)
	}
	return preview
}

// reapply checks the preview, and that reapplying then does what it said.
func (w world) reapply(s apitype.Scan, want string) {
	w.t.Helper()
	preview := w.expectPreview(s, want)
	applied, err := w.Review.Reapply(w.t.Context(), w.maintainer, s.ID, preview.Revision, preview.Digest)
	if err != nil || applied.Applied != preview.Carried {
		w.t.Errorf("the preview carried %d; reapplying gave %+v, %v", preview.Carried, applied, err)
	}
}

func TestANewScanInheritsNothingUntilSomeoneReapplies(t *testing.T) {
	w := newWorld(t)
	first := w.scan("main", "ignored accepted fixed lapsed undone taken")
	until := time.Now().Add(time.Hour).Truncate(time.Second)
	w.decide(first, 0, finding.Ignore)
	w.choose(first, 1, review.Choice{State: finding.AcceptedRisk, Reason: "For an hour.", ExpiresAt: &until})
	w.decide(first, 2, finding.Fixed)
	w.exemptBriefly(first, 3)
	w.decide(first, 4, finding.Ignore)
	w.decide(first, 4, finding.Open)
	taken := w.decide(first, 5, finding.NeedsReview)

	second := w.scan("main", "fresh ignored accepted fixed lapsed undone taken")
	w.expect(second, "state=open", "fresh ignored accepted fixed lapsed undone taken")
	w.expect(second, "regression=true", "fixed")
	detail, err := w.Review.Get(t.Context(), w.reviewer, w.list(second, "")[1].ID)
	if err != nil || len(detail.Occurrences) != 1 || detail.Occurrences[0].ScanID != first.ID || detail.Occurrences[0].Decision.State != finding.Ignore {
		t.Errorf("occurrences %+v, %v", detail.Occurrences, err)
	}
	w.decide(second, 6, finding.Open)
	_, err = w.Review.Decide(t.Context(), w.reviewer, expected(taken), ignore)
	apptest.Check(t, err)

	_, err = w.Review.Reapply(t.Context(), w.reviewer, second.ID, 1, "")
	w.refused(err, fault.CollectionChanged)
	_, err = w.Review.Reapply(t.Context(), w.submitter, second.ID, 2, "")
	w.refused(err, fault.Forbidden)
	w.reapply(second, "accepted_risk/:1 ignore/:1 ignore/already_decided:1 accepted_risk/expired:1 fixed/regression:1")
	w.expect(second, "state=open", "fresh fixed lapsed undone taken")

	third := w.scan("main", "accepted")
	w.reapply(third, "accepted_risk/:1")
	if d := w.list(third, "")[0].Decision; d.Kind != "reapplied" || d.By != "maintainer" || d.OriginBy != "reviewer" || d.OriginScanID != first.ID ||
		d.Reason != "For an hour." || !d.ExpiresAt.Equal(until) {
		t.Errorf("carried as %+v", d)
	}
	w.expectGate(third, gate.Pass)
}

func TestReapplyTakesTheLatestOfTheSameAndTheDefaultBranch(t *testing.T) {
	w := newWorld(t)
	trunk, topic, other := w.scan("main", "a b c"), w.scan("topic", "a b c"), w.scan("other", "a b c")
	w.decide(trunk, 0, finding.Ignore)
	w.decide(topic, 0, finding.FalsePositive)
	w.decide(topic, 1, finding.FalsePositive)
	w.decide(trunk, 1, finding.GateExempt)
	w.decide(other, 2, finding.Ignore)

	merged := w.scan("main", "a b c")
	preview, err := w.Review.Preview(t.Context(), w.reviewer, merged.ID)
	if err != nil || preview.Carried != 2 || preview.Groups[1].State != finding.Ignore || preview.Groups[1].Examples[0].Finding.Snippet != "a" {
		t.Errorf("a topic's decisions reach the default branch: %+v, %v", preview, err)
	}
	again := w.scan("topic", "a b c")
	w.reapply(again, "false_positive/:1 gate_exempt/:1")
	w.expect(again, "state=false_positive", "a")
	w.expect(again, "state=open", "c")

	apptest.Check(t, w.Scans.Delete(t.Context(), w.maintainer, again.ID, 2, "A mistake."))
	w.reapply(w.scan("topic", "a b c"), "false_positive/:1 gate_exempt/:1")
}

func TestASubmissionMayAskForReapplyingOnlyWhereThatIsAllowed(t *testing.T) {
	w := newWorld(t)
	w.decide(w.scan("main", "a"), 0, finding.Ignore)
	asking, report := apitype.Submission{Branch: "topic", Reapply: true}, apptest.SARIF(high("a")...)
	_, err := w.TrySubmit(w.submitter, "shop", asking, report)
	w.refused(err, fault.ReapplyNotAllowed)

	w.configure(func(s *project.Settings) { s.AllowReapply = true })
	accepted, err := w.TrySubmit(w.submitter, "shop", asking, report)
	apptest.Check(t, err)
	ended := w.Wait(accepted.ID)
	if d := w.list(ended, "")[0].Decision; ended.Gate.Outcome != gate.Pass || d == nil || d.By != "submitter" || d.OriginBy != "reviewer" {
		t.Errorf("the first verdict is %s, after %+v", ended.Gate.Outcome, d)
	}
	w.expectGate(w.scan("topic", "a"), gate.Fail)

	w.StopWorker()
	accepted = w.Submit("shop", asking, report)
	w.configure(func(s *project.Settings) { s.AllowReapply = false })
	w.StartWorker(nil)
	w.expectGate(w.Wait(accepted.ID), gate.Fail)
}

func TestConfirmingAppliesOnlyWhatThePreviewShowed(t *testing.T) {
	w := newWorld(t)
	first, second := w.scan("main", "a b"), w.scan("main", "a b")
	w.decide(first, 0, finding.FalsePositive)
	later := time.Now().Add(time.Hour)
	for _, meanwhile := range []review.Choice{
		{State: finding.GateExempt, Reason: "One more."},
		{State: finding.AcceptedRisk, Reason: "One more."},
		{State: finding.AcceptedRisk, Reason: "Another reason."},
		{State: finding.AcceptedRisk, Reason: "Another reason.", ExpiresAt: &later},
		{State: finding.Open},
	} {
		seen, err := w.Review.Preview(t.Context(), w.reviewer, second.ID)
		apptest.Check(t, err)
		w.choose(first, 1, meanwhile)
		_, err = w.Review.Reapply(t.Context(), w.reviewer, second.ID, seen.Revision, seen.Digest)
		w.refused(err, fault.CollectionChanged)
		w.expect(second, "state=open", "a b")
	}

	// Neither of these changes what would be written.
	seen := w.expectPreview(second, "false_positive/:1")
	w.reapply(w.scan("main", "a"), "false_positive/:1")
	w.decide(first, 1, finding.Fixed)
	_, err := w.Review.Reapply(t.Context(), w.reviewer, second.ID, seen.Revision, seen.Digest)
	apptest.Check(t, err)
	w.expect(second, "state=false_positive", "a")
}

func TestEachTwinKeepsItsOwnDecision(t *testing.T) {
	w := newWorld(t)
	first := w.scan("main", "twin other twin")
	w.decide(first, 0, finding.Ignore)
	w.decide(first, 2, finding.FalsePositive)
	second := w.scan("main", "twin other twin last twin")
	w.reapply(second, "false_positive/:1 ignore/:1")
	if twins := w.list(second, "q=twin"); twins[0].State != finding.Ignore || twins[1].State != finding.FalsePositive || twins[2].State != finding.Open ||
		twins[0].New || twins[1].New || !twins[2].New {
		t.Errorf("got %+v", twins)
	}
}

func (w world) reapplyAlways() { w.configure(func(s *project.Settings) { s.AutoReapply = true }) }

func TestACopyNeverOutranksAPerson(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	w.decide(w.scan("main", "a"), 0, finding.FalsePositive)
	w.decide(w.scan("release", "a"), 0, finding.Open)
	w.expectGate(w.scan("main", "a"), gate.Pass)
	w.expectGate(w.scan("release", "a"), gate.Fail)
}

func TestAnUndoAfterAPushTakesTheCopyBack(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	first := w.scan("main", "a")
	revision := w.mistake(first)
	second := w.scan("main", "a")
	if d := w.list(second, "")[0].Decision; second.Gate.Outcome != gate.Pass || d.By != "maintainer" || d.OriginBy != "reviewer" || !d.OriginAt.Before(d.At) {
		t.Fatalf("the gate is %s after %+v", second.Gate.Outcome, d)
	}
	w.undo(first, revision)
	w.expectGate(second, gate.Fail)
	w.expectGate(w.scan("main", "a"), gate.Fail)
	if told := w.now(second).FirstGate.Outcome; told != gate.Pass {
		t.Errorf("the first verdict became %s", told)
	}
}

func TestAMergeBringsDecisionsOnlyOnWhatTheBranchIntroduced(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	w.scan("main", "old")
	w.mistake(w.scan("topic", "old added"))
	for _, branch := range []string{"queue", "main", "main", "later"} {
		w.expect(w.scan(branch, "old added"), "state=ignore", "added")
	}
}

func TestAnUndoRestoresTheDecidersName(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a")
	decided, err := w.Review.Decide(t.Context(), w.maintainer, expected(w.list(s, "")[0]), ignore)
	apptest.Check(t, err)
	w.undo(s, w.mistake(s))
	w.undo(s, w.mistake(s))
	if name, at := w.list(s, "")[0].Decision.Decider(); name != "maintainer" || !at.Equal(decided.Decision.At) {
		t.Errorf("decided by %s at %v", name, at)
	}
}
