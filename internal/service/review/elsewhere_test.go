package review_test

import (
	"fmt"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
	"vaglio/internal/testkit/apptest"
)

func TestAFormerDefaultBranchIsNoBaseline(t *testing.T) {
	w := newWorld(t)
	w.configure(func(s *project.Settings) { s.Policy.OnlyNew = true })
	w.scan("main", "a")
	again, topic := w.scan("main", "a"), w.scan("topic", "a")
	w.expectGate(topic, gate.Pass)

	w.configure(func(s *project.Settings) { s.DefaultBranch = "release" })
	w.expectGate(again, gate.Fail)
	w.expectGate(topic, gate.Fail)
	w.expect(topic, w.now(topic).Gate.Reasons[0].Filter, "a")

	w.configure(func(s *project.Settings) { s.DefaultBranch = "main" })
	w.expectGate(topic, gate.Pass)
}

func TestAReleaseFromAnotherBranchCountsAllItsFindings(t *testing.T) {
	w := newWorld(t)
	w.configure(func(s *project.Settings) { s.Policy.OnlyNew = true })
	w.scan("main", "a")
	w.expectGate(w.scan("stable", "a"), gate.Pass)
	release := w.Submit("shop", apitype.Submission{Branch: "stable", Release: "v1"}, apptest.SARIF(high("a")...))
	w.expectGate(w.Wait(release.ID), gate.Fail)
}

// After a rename on the forge, CI usually scans the new name before a maintainer changes the setting.
func TestDecisionsFollowADefaultBranchThatWasScannedUnderItsNewName(t *testing.T) {
	w := newWorld(t)
	w.configure(func(s *project.Settings) { s.AutoReapply = true })
	w.decide(w.scan("main", "a b"), 0, finding.Ignore)
	w.expect(w.scan("trunk", "a b"), "state=open", "b")

	w.configure(func(s *project.Settings) { s.DefaultBranch = "trunk" })
	w.expect(w.scan("trunk", "a b"), "state=open", "b")
	w.expect(w.scan("topic", "a b"), "state=open", "b")
}

func TestAnOccurrenceShowsThatItsDecisionHasExpired(t *testing.T) {
	w := newWorld(t)
	first, second := w.scan("main", "a"), w.scan("main", "a")
	w.exemptBriefly(first, 0)
	detail, err := w.Review.Get(t.Context(), w.reviewer, w.list(second, "")[0].ID)
	apptest.Check(t, err)
	if got := detail.Occurrences[0]; got.State != finding.NeedsReview || got.Decision.Kind != "expiry" {
		t.Errorf("got %+v", got)
	}
}

func TestDeletingAFindingDoesNotMakeItNewElsewhere(t *testing.T) {
	w := newWorld(t)
	first, second := w.scan("main", "a b"), w.scan("main", "a b")
	absent := fmt.Sprint("new=true&against=", first.ID)
	w.expect(second, absent, "")
	apptest.Check(t, w.Review.Delete(t.Context(), w.maintainer, expected(w.list(first, "")[0]), "It was sent by mistake."))
	w.expect(second, absent, "")
	apptest.Check(t, w.Review.Delete(t.Context(), w.maintainer, expected(w.list(second, "")[0]), "It was sent by mistake."))
	w.expect(w.scan("topic", "a b"), "new=true", "")
}

func TestADeletedFindingLeavesGroupsCountsAndComponents(t *testing.T) {
	w := newWorld(t)
	const versionless = `{"bomFormat": "CycloneDX", "specVersion": "1.6",
		"components": [{"bom-ref": "pad", "type": "library", "name": "left-pad"}],
		"vulnerabilities": [{"id": "CVE-2020-0001", "affects": [{"ref": "pad"}]}]}`
	ended := w.Wait(w.Submit("shop", apitype.Submission{}, []byte(versionless)).ID)
	shownEverywhere := func(want int) {
		t.Helper()
		for _, by := range review.Groupings {
			groups, err := w.Review.Groups(t.Context(), w.reviewer, ended.ID, review.Filter{}, by, 0, 10)
			if err != nil || groups.Total != want || len(groups.Items) != want {
				t.Errorf("by %s: got %+v, %v, want %d", by, groups, err, want)
			}
		}
		page, err := w.Review.List(t.Context(), w.reviewer, ended.ID, review.Query{Counts: []facet.Name{facet.Scanner}})
		if err != nil || len(page.Counts[facet.Scanner]) != want {
			t.Errorf("counts: got %+v, %v, want %d", page.Counts, err, want)
		}
		vulnerable, err := w.Scans.Components(t.Context(), w.reviewer, ended.ID, scan.ComponentQuery{OnlyVulnerable: true})
		if err != nil || len(vulnerable.Items) != want {
			t.Errorf("components: got %+v, %v, want %d", vulnerable, err, want)
		}
	}
	shownEverywhere(1)
	apptest.Check(t, w.Review.Delete(t.Context(), w.maintainer, expected(w.list(ended, "")[0]), "It was sent by mistake."))
	shownEverywhere(0)
}
