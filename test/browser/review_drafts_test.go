package browser

import (
	"fmt"
	"strings"
	"testing"

	"vaglio/views"
)

// numbered returns that many words with one rule, for named.
func numbered(count int) string {
	words := make([]string, count)
	for i := range words {
		words[i] = fmt.Sprint("a", i)
	}
	return strings.Join(words, " ")
}

func TestAScansGroupIsNotDecidedOverSomeoneElsesDecision(t *testing.T) {
	site := startWithShop(t)
	tab, scanned := site.Admin, site.scanNamed("a1 a2 a3 b1 b2 c1")
	tab.Go(views.ScanURL(scanned.ID) + "?group=rule")
	tab.keys("jj5Noise.\r")
	tab.keys("k")
	site.decideElsewhere(scanned, 4, "needs_review", "Look again.")
	tab.keys("j")
	for range 2 {
		tab.keys(".")
		tab.WaitText("#refusal", "Look again.")
	}
	tab.Inspect("group-refusal")
	tab.use("#leave-out")
	site.expectDecisions(scanned, "b1 ignore: Noise.", "b2 needs_review: Look again.", "c1 ignore: Noise.")

	tab.Go(views.ScanURL(scanned.ID) + "?severity=high")
	tab.Click("#menu-recent summary")
	tab.use("#menu-recent form:last-of-type button")
	tab.expectRows("a1 a2 a3 b2 c1")
	tab.Click("#menu-recent summary")
	tab.WaitText("#menu-recent form:last-of-type", "Undone")
}

func TestAScanKeepsASelectionAndAReason(t *testing.T) {
	site := startWithShop(t)
	tab, scanned := site.Admin, site.scanNamed(numbered(55))
	tab.Go(views.ScanURL(scanned.ID))
	tab.keys("jx]x5Noise.")
	site.decideElsewhere(scanned, 7, "fixed", "Done.")
	tab.use("#refresh")
	same(t, "the button", tab.Text("#save"), "Save for 2")

	Eval[int](tab, `fetch("/sign-out", {method: "POST"}).then((response) => response.status)`)
	tab.Click("#save")
	tab.WaitText("#unsaved", "nothing was saved")
	tab.SignIn("admin", site.Password)
	same(t, "the reason after signing in again", tab.Value("#reason"), "Noise.")
	// Copying this style to the next form would violate the CSP, which fails the test.
	Eval[string](tab, `document.querySelector("#reason").style.caretColor = "red"`)
	tab.use("#save")
	site.expectDecisions(scanned, "a1 ignore: Noise.", "a7 fixed: Done.")
	same(t, "the row of the second page", site.findingsOf(scanned, "state=ignore")[1].Message, "a50")
}

func TestASaveWhoseAnswerWasLostIsNotBlamedOnOthers(t *testing.T) {
	site := startWithShop(t)
	tab := site.Admin
	for _, scope := range []string{"t", "r", "X"} {
		tab.Go(views.ScanURL(site.scanNamed("a1 a2 b1").ID))
		tab.keys(scope + "2Later.")
		Eval[int](tab, `((form) => fetch(form.action, {method: "POST", body: new URLSearchParams(new FormData(form))}))(document.querySelector("#decision")).then((response) => response.status)`)
		tab.use("#save")
		tab.WaitText("#refusal", "You had saved this decision already")
		tab.Fill("#reason", "")
	}

	// The very same request gets the answer that was lost.
	scanned := site.scanNamed("a1 a2 b1")
	tab.Go(views.ScanURL(scanned.ID))
	tab.keys("t5Noise.")
	Eval[bool](tab, `(document.addEventListener("htmx:beforeOnLoad", (event) => (window.lost = !event.preventDefault()), {once: true}), true)`)
	tab.Click("#save")
	tab.Until(`window.lost`)
	tab.Click("#save")
	tab.Wait("#undo-form")
	tab.expectRows("a2 b1")
	same(t, "the refusals", tab.Count("#refusal"), 0)
}

func TestAReapplyIsPreviewedWholeAndCanBeUndone(t *testing.T) {
	site := startWithShop(t)
	tab := site.Admin
	tab.Go(views.ScanURL(site.scanNamed(numbered(25)).ID))
	tab.keys("a4For now.")
	tab.Fill("[name=expires]", "2999-01-02")
	tab.use("#save")
	next := site.scanNamed(numbered(25))
	preview := views.ScanURL(next.ID) + "/reapply"
	tab.Go(preview)
	tab.WaitText(".wb-preview li", "until 2999-01-02")
	tab.Follow(".wb-preview [rel=next]")
	same(t, "the findings after the first twenty", tab.Count(".wb-preview li"), 5)
	tab.Follow("#reapply")
	tab.Go(preview)
	tab.WaitText("[data-obstacle=already_decided]", "25 findings")

	tab.Go(views.ScanURL(next.ID))
	tab.Click("#menu-recent summary")
	tab.use("#menu-recent form button")
	site.expectDecisions(next)
	tab.Go(preview)
	same(t, "the offer after the undo", tab.Text("#reapply"), "Reapply to 25 findings")
}
