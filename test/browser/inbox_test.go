package browser

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/apptest"
)

func TestTheOverviewLeadsToAnAlertThatIsHandedOver(t *testing.T) {
	site := startWithShop(t)
	tab := site.Admin
	tab.Go("/alerts")
	tab.WaitText(".empty", "No alerts yet")
	site.scanNamed("a1 a2 b1")
	tab.Go("/")
	tab.Inspect("overview")
	tab.Follow("#unresolved")
	tab.expectRows("a1 a2 b1")
	tab.Inspect("inbox")
	tab.Follow("#alert-link")
	tab.Fill("#owner", "admin")
	tab.Fill("#due", "2020-01-01")
	tab.use("#handover button")
	tab.WaitText("#dates", "Overdue")
	tab.Fill("#comment textarea", hostileText)
	tab.use("#comment button")
	tab.WaitText("#timeline", hostileText)
	tab.WaitText("#timeline", "Assigned to admin")
	tab.Inspect("alert")
	if copied := Eval[string](tab, `document.querySelector("#markdown pre").textContent`); !strings.Contains(copied, "`main.go:1`") || !strings.Contains(copied, "```\ncall(a1)\n```") {
		t.Errorf("the Markdown is %s", copied)
	}
	tab.Go("/alerts?owner=mine")
	tab.keys("4Not reachable.\r")
	tab.WaitText(".empty", "Nothing matches here")
	tab.Go("/")
	tab.Follow("#accepted")
	tab.WaitText("#register", "Not reachable.")
	tab.Inspect("register")
}

func TestAGroupIsNotDecidedOverSomeoneElsesDecision(t *testing.T) {
	site := startWithShop(t)
	tab, scanned := site.Admin, site.scanNamed("a1 a2 a3 b1 b2")
	tab.Go("/alerts?group=rule")
	site.decideElsewhere(scanned, 4, "needs_review", "Look again.")
	tab.Wait("#refresh")
	tab.keys("5Noise.\r")
	for range 2 {
		tab.keys(".")
		tab.WaitText("#refusal", "Look again.")
	}
	tab.Inspect("inbox-refusal")
	tab.use("#leave-out")
	site.expectDecisions(scanned, "a1 ignore: Noise.", "a2 ignore: Noise.", "a3 ignore: Noise.", "b1 ignore: Noise.", "b2 needs_review: Look again.")

	tab.Go("/alerts?severity=high")
	tab.Click("#menu-recent summary")
	tab.use("#menu-recent form:last-of-type button")
	tab.expectRows("a1 a2 a3 b2")
}

func TestTheInboxKeepsASelectionAndAReason(t *testing.T) {
	site := startWithShop(t)
	tab, scanned := site.Admin, site.scanNamed(numbered(55))
	tab.Go("/alerts")
	tab.keys("jx]x5Noise.")
	site.decideElsewhere(scanned, 7, "fixed", "Done.")
	tab.use("#refresh")
	same(t, "the button", tab.Text("#save"), "Save for 2")

	Eval[int](tab, `fetch("/sign-out", {method: "POST"}).then((response) => response.status)`)
	tab.Click("#save")
	tab.SignIn("admin", site.Password)
	same(t, "the reason after signing in again", tab.Value("#reason"), "Noise.")
	tab.use("#save")
	site.expectDecisions(scanned, "a1 ignore: Noise.", "a7 fixed: Done.")
	same(t, "the row of the second page", site.findingsOf(scanned, "state=ignore")[1].Message, "a50")
}

func TestAnAlertIsHandedOverThroughTheAPI(t *testing.T) {
	site := startWithShop(t)
	path := fmt.Sprint("/alerts/", site.findingsOf(site.scanNamed("a1"), "")[0].ID)
	patch := func(body map[string]any) (patched apitype.Alert) {
		apptest.Check(t, site.Call(http.MethodPatch, path, body, &patched))
		return patched
	}
	patch(map[string]any{"expected_revision": 1, "owner": "admin", "due_at": "2020-01-01T00:00:00Z", "ticket_url": "https://tickets.example/7"})
	cleared := patch(map[string]any{"expected_revision": 2, "owner": nil, "due_at": nil})
	same(t, "owner, overdue and ticket", fmt.Sprintf("%v %v %s", cleared.Owner, cleared.Overdue, *cleared.TicketURL), "<nil> false https://tickets.example/7")
}
