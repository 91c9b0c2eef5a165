package review_test

import (
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/standing"
	"vaglio/internal/testkit/apptest"
)

func TestNoGatePassesOnWhatWasTakenBack(t *testing.T) {
	for reason, excuse := range map[string]func(world, apitype.Scan) (takeBack func() error, by string){
		"The original decision was undone.": func(w world, first apitype.Scan) (func() error, string) {
			w.decide(first, 0, finding.FalsePositive)
			return func() error {
				_, err := w.Review.Undo(w.t.Context(), w.reviewer, first.ID, 2)
				return err
			}, w.reviewer.Name
		},
		"The rule was removed.": func(w world, _ apitype.Scan) (func() error, string) {
			made, err := w.Rules.Create(w.t.Context(), w.maintainer, "shop", ignoreInTests)
			apptest.Check(w.t, err)
			return func() error { return w.Rules.Remove(w.t.Context(), w.maintainer, "shop", made.ID) }, w.maintainer.Name
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			w.reapplyAlways()
			push := func(branch, commit string) apitype.Scan {
				return w.Wait(w.Submit("shop", apitype.Submission{Branch: branch, Commit: commit}, apptest.SARIF(inFiles("tests/a.py")...)).ID)
			}
			expectGates := func(want gate.Outcome) {
				t.Helper()
				for _, subject := range []standing.Subject{{}, {Branch: "topic"}, {Branch: "dormant"}, {Commit: "bbbbbbb"}} {
					if judged, err := w.Standing.Gate(t.Context(), w.reviewer, "shop", subject); err != nil || judged.Outcome != want {
						t.Errorf("the gate of %+v is %s, not %s: %v", subject, judged.Outcome, want, err)
					}
				}
			}
			takeBack, by := excuse(w, push("main", "aaaaaaa"))
			push("main", "bbbbbbb")
			unread, listed, latest := push("main", "ccccccc"), push("main", "ddddddd"), push("main", "eeeeeee")
			push("topic", "fffffff")
			w.Exec("UPDATE scans SET dormant = true WHERE id = $1", push("dormant", "0000000").ID)
			expectGates(gate.Pass)

			apptest.Check(t, takeBack())
			detail, err := w.Review.Get(t.Context(), w.reviewer, finding.ID(latest.ID, 0))
			apptest.Check(t, err)
			for _, other := range detail.Occurrences {
				if other.State != finding.Open {
					t.Errorf("the finding is shown as %s in scan %d", other.State, other.ScanID)
				}
			}
			if w.Count("SELECT findings_revision FROM scans WHERE id = $1", unread.ID) != int(unread.FindingsRevision) {
				t.Error("a superseded scan was rewritten although nobody read it")
			}
			expectGates(gate.Fail)
			if now := w.now(unread); now.Gate.Outcome != gate.Fail || now.FirstGate.Outcome != gate.Pass {
				t.Errorf("a superseded scan is %s, and first was %s", now.Gate.Outcome, now.FirstGate.Outcome)
			}
			if got := w.list(listed, "")[0]; got.State != finding.Open || got.Decision.By != by || got.Decision.Reason != reason {
				t.Errorf("a superseded scan lists %+v with %+v", got, got.Decision)
			}
		})
	}
}

func TestAnUndoLeavesTheScansFromBeforeItsDecisionAlone(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	w.decide(w.scan("main", "a b"), 0, finding.FalsePositive)
	w.scan("topic", "a b")
	latest := w.scan("main", "a b")
	w.decide(latest, 1, finding.FalsePositive)
	_, err := w.Review.Undo(t.Context(), w.reviewer, latest.ID, w.now(latest).FindingsRevision)
	apptest.Check(t, err)
	if n := w.Count("SELECT count(*) FROM scans WHERE undone_since(project_id, copies_checked_at)"); n != 0 {
		t.Errorf("%d scans will be settled for nothing", n)
	}
}
