package browser

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/testkit/advisortest"
	"vaglio/internal/testkit/apptest"
)

// advisedSite has the Advisor on, and a scan of three findings that fails its gate.
type advisedSite struct {
	*Site
	model  *advisortest.Server
	scanID int64
}

func startAdvised(t *testing.T, arguments ...string) advisedSite {
	model := advisortest.Start(t, advisortest.Silence())
	site := Start(t, append(arguments, "--advisor-url", model.URL, "--advisor-model", advisortest.Model)...)
	apptest.Check(t, site.CreateProject("shop"))
	ended, err := site.Scan("shop", "", bytes.NewReader(apptest.SARIF(
		apptest.Finding{Rule: "sql-injection", Level: "error", Path: "store/orders.go", Line: 41, Message: "A query is built from <b>input</b>.",
			Snippet: "id := r.FormValue(\"id\")\nrows, err := db.Query(\"SELECT * FROM orders WHERE id = \" + id)"},
		apptest.Finding{Rule: "weak-hash", Path: "store/cache.go", Line: 9}, apptest.Finding{Rule: "open-redirect", Path: "web/login.go", Line: 77})))
	apptest.Check(t, err)
	return advisedSite{site, model, ended.ID}
}

func (s advisedSite) previewPath(count uint32) string {
	path := fmt.Sprintf("/scans/%d/advice?", s.scanID)
	for ordinal := range count {
		path += fmt.Sprint("&finding=", finding.ID(s.scanID, ordinal))
	}
	return path
}

func (s advisedSite) wantUndecided() {
	s.t.Helper()
	if now, err := s.Wait(s.scanID); err != nil || now.FindingsRevision != 1 || now.Summary.Counted != 3 || now.Gate.Outcome != "fail" {
		s.t.Errorf("advice changed the scan: %+v, %v", now, err)
	}
}

func TestAnAdminSetsTestsAndTurnsOffTheAdvisor(t *testing.T) {
	key := rand.Text()
	// A refusal with 400 is followed by a second request, for plain JSON.
	refusal := advisortest.Fail(400, nil, "I do not like "+key)
	model, tab := advisortest.Start(t, refusal, refusal, advisortest.Advise("true_positive")), Start(t).Admin
	save := func(url, key string) {
		tab.Fill("#url", url)
		tab.Fill("#model", advisortest.Model)
		tab.Fill("#key", key)
		tab.Follow("#endpoint button.primary")
	}
	wantNoKey := func() {
		if strings.Contains(Eval[string](tab, `document.documentElement.outerHTML`), key) {
			t.Errorf("%s shows the key", tab.Address())
		}
	}
	tab.Go("/admin/advisor")
	tab.WaitText("#advisor .badge", "Off")
	save(model.URL+"/chat/completions", key)
	tab.WaitText("[role=alert]", "Leave /chat/completions off")
	wantNoKey()

	save(model.URL, key)
	tab.Click("#test")
	tab.WaitText("#trial", "I do not like [REDACTED]")
	wantNoKey()
	tab.Click("#test")
	tab.WaitText("#trial", "Likely real")
	tab.Inspect("advisor-settings")

	save(advisortest.Unreachable(t), "")
	tab.WaitText("#toasts", "without a key")
	tab.Click("#test")
	tab.Wait("#trial [data-code=advisor_unreachable]")
	tab.Follow("#turn-off")
	tab.WaitText("#advisor .badge", "Off")
}

func TestOneConfirmationSendsASelection(t *testing.T) {
	site := startAdvised(t, "--advisor-slots", "1")
	release := make(chan struct{})
	site.model.Reply(advisortest.After(release, advisortest.Advise("true_positive")), advisortest.Silence())
	tab := site.Admin
	tab.Go(site.previewPath(3))
	tab.WaitText("#advice-destination", site.model.URL)
	tab.Inspect("advice-preview")
	shown := Eval[[]string](tab, `[...document.querySelectorAll(".advice-text pre")].map((e) => e.textContent)`)

	tab.Follow("#advice-send")
	tab.WaitText(".advice-list li:first-child", "Sent. Waiting")
	tab.WaitText(".advice-list li:last-child", "Not sent yet")
	close(release)
	tab.WaitText("#advice-batch h2", "1 of 3")
	site.model.Await(2)
	tab.Click("#advice-cancel")
	tab.WaitText("#advice-batch h2", "3 of 3")
	for i, text := range []string{"Likely real", "had already been sent", "Nothing was sent"} {
		tab.WaitText(fmt.Sprintf(".advice-list li:nth-child(%d)", i+1), text)
	}
	tab.Inspect("advice-batch")
	for i, sent := range site.model.Requests() {
		if i > 1 || sent.Messages[0].Content != shown[3] || sent.Messages[1].Content != shown[i] {
			t.Errorf("request %d is not what the page showed", i)
		}
	}
	site.wantUndecided()
}

func TestAPageSendsOnlyWhatItShowed(t *testing.T) {
	site := startAdvised(t)
	site.model.Reply(advisortest.Advise("needs_review"))
	tab := site.Admin
	tab.Go(site.previewPath(1))
	Eval[bool](tab, `document.querySelector("[name=digest]").remove(), true`)
	tab.Follow("#advice-send")
	if tab.Wait("[data-code=advisor_changed]"); len(site.model.Requests()) != 0 {
		t.Error("a form without its digest was sent")
	}
	tab.Follow("#advice-send")
	tab.WaitText(".advice-list", "Cannot tell")
}
