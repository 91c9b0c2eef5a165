package browser

import (
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/testkit/apptest"
	"vaglio/views"
)

func TestFiltersPagesAndLinksLiveInTheURL(t *testing.T) {
	site := startWithShop(t)
	scanned, tab := site.scanOf("shop", "", syntheticReport(t, 400)), site.Admin
	tab.Go(views.ScanURL(scanned.ID))
	for _, step := range [][2]string{{"next", "51–100"}, {"last", "351–400"}, {"prev", "301–350"}, {"first", "1–50"}} {
		tab.use("[rel=" + step[0] + "]")
		same(t, "the "+step[0]+" page", tab.Text("#range"), step[1]+" of 400")
	}
	tab.keys("]k")
	same(t, "the row above the second page", tab.Count("#rows li:nth-child(50) [aria-current]"), 1)

	tab.pickFrom("severity", "severity=low")
	tab.keys("j")
	open := tab.Text("#path")
	tab.Go(tab.Address())
	same(t, "the total after a reload", tab.Text("#total"), "100 findings")
	same(t, "the finding after a reload", tab.Text("#path"), open)
	tab.pickFrom("severity", "severity=high")
	same(t, "the total of two severities", tab.Text("#total"), "200 findings")
	Eval[bool](tab, `history.back(), true`)
	tab.WaitText("#total", "100 findings")

	last := site.findingsOf(scanned, "limit=400")[399]
	tab.Go(fmt.Sprint("/findings/", last.ID))
	same(t, "the linked finding's row", tab.Count(fmt.Sprintf("#row-%d [aria-current]", last.ID)), 1)
	tab.Click("#menu-more summary")
	tab.Fill("[name=path]", last.Path)
	tab.use(".wb-refine.path button")
	tab.pickFrom("rule", "rule=")
	matches := site.findingsOf(scanned, strings.SplitN(tab.Address(), "?", 2)[1])
	same(t, "the rows under a path and a rule", tab.Count("#rows li"), len(matches))
	same(t, "the exported lines", strings.Count(tab.fetched(tab.href("[href*='format=jsonl']")), "\n"), len(matches))
	tab.Click("#menu-state summary")
	tab.Inspect("filtered")

	tab.Follow("#gate a[href*=critical]")
	same(t, "the findings behind the gate's reason", tab.Text("#total"), "100 findings")
	same(t, "the status of a bad filter", tab.Go(views.ScanURL(scanned.ID)+"?severity=dire"), 422)
}

func TestComparingAndReapplying(t *testing.T) {
	site := startWithShop(t)
	tab, oldest := site.Admin, site.scanNamed("a1 z1")
	unseen := apptest.Finding{Tool: "other", Message: "unseen"}
	before := site.scanOf("shop", "branch=main", apptest.SARIF(append(named("a1 b1 c1 d1"), unseen)...))
	site.decideElsewhere(before, 0, "false_positive", "A fixture")
	site.decideElsewhere(before, 1, "fixed", "Patched")
	now := site.scanNamed("a1 b1 c1 e1")

	tab.Go(views.ScanURL(now.ID))
	tab.WaitText("#occurrences", "A fixture")
	tab.WaitText("#offer", "1 finding")
	tab.Inspect("offer")
	tab.pickFrom("more", "regression=true")
	tab.expectRows("b1")
	tab.use(".wb-chip")
	tab.pickFrom("compare", "new=true")
	tab.expectRows("e1")
	tab.pickFrom("compare", "new=false")
	tab.expectRows("a1 b1 c1")
	tab.pickFrom("compare", "gone=true")
	tab.expectRows("d1") // The scanner that did not run this time says nothing of its finding.
	same(t, "the decision forms on what is gone", tab.Count("#decision"), 0)
	tab.Inspect("gone")
	tab.pickFrom("compare", fmt.Sprintf("against=%d&new=true", oldest.ID))
	tab.expectRows("b1 c1 e1")

	tab.Follow("#offer a")
	tab.WaitText("[data-obstacle='']", "A fixture")
	tab.WaitText("[data-obstacle=regression]", "marked fixed")
	tab.Inspect("reapply")
	site.decideElsewhere(now, 3, "ignore", "Meanwhile")
	tab.Follow("#reapply")
	tab.Wait("[data-code=collection_changed]")
	site.expectDecisions(now, "e1 ignore: Meanwhile")
	site.decideElsewhere(before, 2, "ignore", "Not previewed")
	tab.Follow("#reapply")
	site.expectDecisions(now, "e1 ignore: Meanwhile")
	tab.WaitText("[data-code=collection_changed]", "earlier decisions have changed")
	same(t, "the renewed offer", tab.Text("#reapply"), "Reapply to 2 findings")
	tab.Inspect("reapply-changed")
	tab.Follow("#reapply")
	site.expectDecisions(now, "a1 false_positive: A fixture", "c1 ignore: Not previewed", "e1 ignore: Meanwhile")
	tab.Go(fmt.Sprint("/findings/", site.findingsOf(now, "")[0].ID))
	tab.WaitText("#history", "reapplied by admin")
}

func TestReviewWithoutJavaScript(t *testing.T) {
	site := startWithShop(t)
	scanned, tab := site.scanNamed("a1 a2 b1 b2 c1"), site.Admin
	tab.WithoutScripts()
	decide := func(scope, state, reason string) {
		tab.Click("[name=scope][value=" + scope + "]")
		tab.Click("[name=state][value=" + state + "]")
		tab.Fill("#reason", reason)
		tab.Follow("#save")
	}
	tab.Go(views.ScanURL(scanned.ID))
	tab.Follow("#rows li:nth-child(2) a")
	decide("finding", "ignore", "One")
	same(t, "the next finding", tab.Text("#message"), "b1")
	decide("rule", "fixed", "Two")
	tab.expectRows("a1 c1")
	tab.Follow("#undo")
	tab.Click("#menu-rule summary")
	tab.Follow("#menu-rule a")
	tab.Follow("a[href*='rule=b']")
	tab.expectRows("b1 b2")

	tab.Click("#rows li:nth-child(1) input")
	tab.Click("#rows li:nth-child(2) input")
	site.decideElsewhere(scanned, 3, "gate_exempt", "Theirs")
	decide("selected", "false_positive", "Three")
	tab.WaitText("#refusal", "Theirs")
	tab.Follow("#save")
	site.expectDecisions(scanned, "a2 ignore: One", "b1 false_positive: Three", "b2 gate_exempt: Theirs")
}
