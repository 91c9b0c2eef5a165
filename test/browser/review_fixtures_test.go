package browser

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/apptest"
)

// named returns a high finding for each word, in that order. The word is its message, and its first letter its rule.
func named(words string) (findings []apptest.Finding) {
	for i, word := range strings.Fields(words) {
		findings = append(findings, apptest.Finding{Rule: word[:1], Level: "error", Line: i + 1, Message: word, Snippet: "call(" + word + ")"})
	}
	return findings
}

func (s *Site) scanNamed(words string) apitype.Scan {
	s.t.Helper()
	return s.scanOf("shop", "branch=main", apptest.SARIF(named(words)...))
}

func (s *Site) findingsOf(scanned apitype.Scan, query string) []apitype.Finding {
	s.t.Helper()
	page, err := s.Findings(scanned.ID, query)
	apptest.Check(s.t, err)
	return page.Items
}

// decideElsewhere decides the scan's nth finding through the API.
func (s *Site) decideElsewhere(scanned apitype.Scan, n int, state, reason string) {
	s.t.Helper()
	_, err := s.Decide(s.findingsOf(scanned, "")[n], state, reason)
	apptest.Check(s.t, err)
}

// expectDecisions checks what is stored for the findings that are not open.
func (s *Site) expectDecisions(scanned apitype.Scan, want ...string) {
	s.t.Helper()
	var got []string
	for _, f := range s.findingsOf(scanned, "") {
		if f.State != "open" {
			got = append(got, fmt.Sprint(f.Message, " ", f.State, ": ", f.Decision.Reason))
		}
	}
	same(s.t, "what is decided", strings.Join(got, "; "), strings.Join(want, "; "))
}

func (s *Site) configureShop(settings map[string]any) {
	s.t.Helper()
	var shop struct{ Revision int64 }
	apptest.Check(s.t, s.Call(http.MethodGet, "/projects/shop", nil, &shop))
	settings["expected_revision"] = shop.Revision
	apptest.Check(s.t, s.Call(http.MethodPatch, "/projects/shop", settings, nil))
}

func (t *Tab) settle() {
	t.site.t.Helper()
	t.WaitGone("#workbench:is([aria-busy], [data-hushed])")
}

// keys types as fast as the browser takes them, and waits for all that they set off.
func (t *Tab) keys(keys string) {
	t.site.t.Helper()
	// As from a keyboard, the text comes with the key going down. chromedp would send it apart, where no script can prevent it.
	for _, c := range keys {
		strokes := kb.Encode(c)
		down, up := strokes[0], strokes[len(strokes)-1]
		down.Text = strokes[1].Text
		for _, stroke := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(t.Context, input.DispatchKeyEvent, *stroke)
			apptest.Check(t.site.t, err)
		}
	}
	t.settle()
}

// burst delivers all the keys before any answer can arrive. The first must be one that makes a request.
func (t *Tab) burst(keys string) {
	t.site.t.Helper()
	Eval[int](t, `[...%s].map((key) => document.activeElement.dispatchEvent(
		new KeyboardEvent("keydown", {key: key === "\r" ? "Enter" : key, bubbles: true}))).length`, keys)
	t.settle()
}

// use clicks something that swaps a part of the workbench.
func (t *Tab) use(selector string) {
	t.site.t.Helper()
	t.Click(selector)
	t.settle()
}

// pickFrom opens a filter's menu and follows the line whose address contains that text.
func (t *Tab) pickFrom(menu, address string) {
	t.site.t.Helper()
	t.Click("#menu-" + menu + " summary")
	t.use(fmt.Sprintf("#menu-%s a[href*=%q]", menu, address))
}

func (t *Tab) expectRows(want string) {
	t.site.t.Helper()
	same(t.site.t, "the list", Eval[string](t, `[...document.querySelectorAll("#rows b")].map((b) => b.textContent).join(" ")`), want)
}

// fetched returns what an address of the site answers to this tab.
func (t *Tab) fetched(address string) string {
	t.site.t.Helper()
	return Eval[string](t, `fetch(%s).then((response) => response.text())`, address)
}

func (t *Tab) href(selector string) string {
	t.site.t.Helper()
	return Eval[string](t, `document.querySelector(%s).getAttribute("href")`, selector)
}
