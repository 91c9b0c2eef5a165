package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"vaglio/internal/model/finding"
	"vaglio/views"
)

func TestAFindingGoesThroughAllSevenStatesAndTheGateFollows(t *testing.T) {
	site := startWithShop(t)
	scanned, tab := site.scanNamed("a1"), site.Admin
	tab.Go(views.ScanURL(scanned.ID) + "?state=all")
	tab.Click("[name=state][value=ignore]")
	tab.use("#save")
	tab.Wait("#refusal[data-code=reason_required]")

	until := time.Now().AddDate(0, 0, 30).Format(time.DateOnly)
	for _, state := range []finding.State{"gate_exempt", "needs_review", "accepted_risk", "ignore", "open", "false_positive", "fixed"} {
		tab.Click(fmt.Sprintf("[name=state][value=%s]", state))
		tab.Fill("#reason", "Because "+string(state))
		if state.MayExpire() {
			tab.Fill("[name=expires]", until)
		}
		tab.use("#save")
		same(t, "the state", tab.Text("#state"), views.Words(state))
		same(t, "the gate failing", tab.Count("#gate[data-outcome=fail]") == 1, state.Counts())
		same(t, "the gate passing", tab.Count("#gate[data-outcome=pass]") == 1, !state.Counts())
		same(t, "the expiry showing", strings.Contains(tab.Text(".wb-standing"), "expires "+until), state.MayExpire())
	}
	tab.Follow("#whole")
	same(t, "the length of the history", tab.Count("#history li"), 7)
	tab.Inspect("finding-whole")
}

func TestTriageByKeyboardAlone(t *testing.T) {
	site := startWithShop(t)
	scanned, tab := site.scanNamed("a1 a2 a3 b1 b2 b3 c1 c2 d1 e1"), site.Admin
	tab.Go(views.ScanURL(scanned.ID))
	tab.Inspect("workbench")

	// The reason is typed before the finding has arrived, and holds letters that are keys.
	tab.burst("j6just a fixture\r6\r")
	site.expectDecisions(scanned, "a2 false_positive: just a fixture", "a3 false_positive: just a fixture")
	same(t, "the open finding", tab.Text("#message"), "b1")
	tab.keys("u")
	site.expectDecisions(scanned, "a2 false_positive: just a fixture")
	same(t, "the open finding after undoing", tab.Text("#message"), "a3")

	tab.keys("jr5generated\r")
	tab.expectRows("a1 a3 c1 c2 d1 e1")
	tab.keys("xjjx4vendor\r")
	tab.expectRows("a1 a3 c2 e1")
	tab.keys("/C2\r")
	tab.expectRows("c2")
	tab.keys(".")
	tab.keys("/" + kb.Backspace + "\r")
	tab.keys("g")
	tab.expectRows("a e")
	tab.Inspect("groups")
	tab.keys("7patched\r")
	tab.keys("og")
	tab.expectRows("e")
	tab.keys("o")
	tab.expectRows("e1")
	tab.keys("3later\r")
	tab.WaitText("#list", "Nothing left to review")
	tab.Wait("#gate[data-outcome=pass]")
	site.expectDecisions(scanned, "a1 fixed: patched", "a2 false_positive: just a fixture", "a3 fixed: patched",
		"b1 ignore: generated", "b2 ignore: generated", "b3 ignore: generated",
		"c1 accepted_risk: vendor", "c2 accepted_risk: vendor", "d1 accepted_risk: vendor", "e1 gate_exempt: later")
	tab.Inspect("all-reviewed")

	// Typing past the end of the list must not reach the finding that was skipped.
	scanned = site.scanNamed("f1 f2")
	tab.Go(views.ScanURL(scanned.ID))
	tab.burst("j..")
	site.expectDecisions(scanned, "f2 gate_exempt: later")

	tab.keys("?")
	tab.Inspect("keys")
	tab.Click("#keys-on")
	tab.Go(tab.Address())
	tab.keys(".5")
	same(t, "the states picked with the keys off", tab.Count("[name=state]:checked"), 0)
	site.expectDecisions(scanned, "f2 gate_exempt: later")
}
