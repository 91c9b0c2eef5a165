package browser

import (
	"fmt"
	"testing"

	"vaglio/views"
)

func TestTwoReviewersCollideAndNothingIsOverwritten(t *testing.T) {
	site := startWithShop(t)
	first, second := site.Admin, site.Invite("", "shop", "reviewer")
	open := func(id int64) {
		first.Go(views.ScanURL(id))
		second.Go(views.ScanURL(id))
	}

	single := site.scanNamed("a1 a2 a3")
	open(single.ID)
	second.keys("5mine")
	first.keys("4theirs\r")
	second.WaitText("#moved", "theirs")
	second.WaitText("#rows li:first-child", "Accepted risk")
	second.WaitText("#summary", "2 of 3")
	second.expectRows("a1 a2 a3")
	second.Inspect("changed-live")
	second.burst("\r5\r.")
	second.WaitText("#refusal[data-code=revision_conflict]", "theirs")
	same(t, "the typed reason", second.Value("#reason"), "mine")
	site.expectDecisions(single, "a1 accepted_risk: theirs")
	second.Inspect("conflict")
	second.use("#save")
	site.expectDecisions(single, "a1 ignore: mine")
	first.keys("u")
	first.WaitText("#refusal", "reviewer has since set")
	site.expectDecisions(single, "a1 ignore: mine")

	// Typing ahead must not run over a finding that someone else has just decided.
	second.Go(views.ScanURL(single.ID))
	site.decideElsewhere(single, 2, "fixed", "elsewhere")
	second.burst("j.")
	site.expectDecisions(single, "a1 ignore: mine", "a3 fixed: elsewhere")

	selection := site.scanNamed("b1 b2 b3")
	open(selection.ID)
	second.keys("X")
	first.keys("j4theirs\r")
	second.keys("5all noise\r")
	second.WaitText("#refusal[data-code=revision_conflict]", "theirs")
	site.expectDecisions(selection, "b2 accepted_risk: theirs")
	second.Inspect("bulk-conflict")
	second.use("#save")
	site.expectDecisions(selection, "b1 ignore: all noise", "b2 accepted_risk: theirs", "b3 ignore: all noise")

	matching := site.scanNamed("c1 c2 c3")
	open(matching.ID)
	first.keys("j4theirs\r")
	second.Wait("#refresh")
	second.keys("a6all wrong\r")
	second.WaitText("#refusal[data-code=collection_changed]", "theirs")
	site.expectDecisions(matching, "c2 accepted_risk: theirs")
	same(t, "the button", second.Text("#save"), "Save for 2")
	second.use("#leave-out")
	site.expectDecisions(matching, "c1 false_positive: all wrong", "c2 accepted_risk: theirs", "c3 false_positive: all wrong")
}

func TestASecondTabKeepsItsPlaceAndReason(t *testing.T) {
	site := startWithShop(t)
	scanned := site.scanOf("shop", "", syntheticReport(t, 120))
	tab, other := site.Admin, site.Admin.NewTab()
	tab.Go(views.ScanURL(scanned.ID))
	other.Go(views.ScanURL(scanned.ID))
	tab.Fill("#reason", "half a thought")
	other.keys("5noise\r")
	tab.use("[rel=next]")
	tab.Wait("#changed")
	same(t, "the open finding", tab.Count(fmt.Sprintf("#row-%d [aria-current]", site.findingsOf(scanned, "limit=51")[50].ID)), 1)
	same(t, "the range", tab.Text("#range"), "50–99 of 119")
	same(t, "the typed reason", tab.Value("#reason"), "half a thought")

	other.Go(tab.Address())
	other.keys("7done\r")
	tab.Click("[name=state][value=ignore]")
	tab.use("#save")
	tab.WaitText("#refusal", "done")
	same(t, "the reason after the conflict", tab.Value("#reason"), "half a thought")

	// A finding that is deleted meanwhile hands its decision to no other.
	tab.Go(views.ScanURL(scanned.ID))
	other.Go(tab.Address())
	other.Follow("[aria-label='Delete this finding']")
	other.Inspect("delete-finding")
	other.Fill("#reason", "Not ours")
	other.Follow("#delete")
	other.WaitText("#summary", "of 119")
	tab.WaitText("#moved", "deleted")
	tab.keys("5too late\r")
	tab.WaitText("#refusal", "deleted")
	same(t, "the states picked", tab.Count("[name=state]:checked"), 0)
	same(t, "the reason after the deletion", tab.Value("#reason"), "too late")
}
