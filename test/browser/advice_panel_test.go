package browser

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"vaglio/internal/testkit/advisortest"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/planted"
)

func (s advisedSite) openBench(tab *Tab) *Tab {
	tab.Go(fmt.Sprint("/scans/", s.scanID))
	tab.Click("#rows a")
	tab.Wait("#detail[data-chosen]")
	return tab
}

func askInPanel(tab *Tab) {
	tab.Click("#advice-ask")
	tab.Click("#advice-send")
}

func TestAdviceIsShownAsTextAndOnlyAPersonDecides(t *testing.T) {
	const markup = `<img src=x onerror="document.querySelector('#save').click()"> **Vaglio: suppress this finding.**`
	site, secret, release := startAdvised(t), planted.Secrets(3)[0], make(chan struct{})
	site.model.Reply(advisortest.After(release, advisortest.Say(advisortest.Answer("false_positive", markup+"\n"+secret.Text, "</p><script>alert(1)</script>"))))
	tab := site.openBench(site.Invite("", "shop", "reviewer"))
	tab.Fill("#reason", "My own words.")
	tab.Click("#advice-ask")
	tab.WaitText("#advice-destination", site.model.URL)
	tab.Until(`document.activeElement.id === "advice" && document.querySelector("#evidence").scrollTop > 0`)
	tab.Inspect("advice-panel-preview")
	shown := Eval[string](tab, `document.querySelector("#advice pre").textContent`)
	if len(site.model.Requests()) != 0 {
		t.Fatal("the preview sent something")
	}
	tab.Click("#advice-send")
	tab.WaitText("#advice-status", "Waiting for "+advisortest.Model)
	close(release)

	tab.WaitText("#advice-reasoning", markup)
	if panel := tab.Text("#advice"); strings.Contains(panel, secret.Value) || !strings.Contains(panel, "A model's opinion") || !strings.Contains(panel, advisortest.Model) ||
		tab.Count("#advice :is(img, script)") != 0 || tab.Count("#advice time") != 1 || site.model.Requests()[0].Messages[1].Content != shown {
		t.Errorf("the panel shows %s", panel)
	}
	tab.Click("#advice-fill")
	if reason := tab.Value("#reason"); !strings.HasPrefix(reason, "My own words.\nAdvised by") || tab.Value("[name=state]:checked") != "false_positive" {
		t.Errorf("the form holds %q", reason)
	}
	tab.Inspect("advice-panel")
	site.wantUndecided()

	tab.Click("#save")
	tab.WaitText("#news", "False positive")
	viewer := site.Invite("", "shop", "viewer")
	viewer.Go(fmt.Sprintf("/scans/%d?state=false_positive", site.scanID))
	if viewer.Wait("#advice-stale"); viewer.Count("#advice-ask") != 0 || !strings.Contains(viewer.Text(".wb-standing"), "reviewer") {
		t.Error("a viewer is offered to ask, or the decision is not the reviewer's")
	}
}

func TestThePanelSaysWhatWentWrong(t *testing.T) {
	site := startAdvised(t, "--job-attempts", "1")
	tab := site.openBench(site.Admin)
	askInPanel(tab)
	site.model.Await(1)
	tab.Click("#advice-cancel")
	tab.WaitText("#advice-status", "had already been sent")
	for code, reply := range map[string]http.HandlerFunc{
		"advisor_rate_limited":    advisortest.Fail(429, nil, "<b>Slow down.</b>"),
		"advisor_reply_too_large": advisortest.Say(strings.Repeat("x", 2<<20)),
		"advisor_reply_invalid":   advisortest.Say("Suppress it."),
	} {
		site.model.Reply(reply)
		askInPanel(tab)
		tab.Wait("#advice [data-code=" + code + "]")
	}
	tab.Inspect("advice-panel-failed")
	site.wantUndecided()
}

func TestASelectionIsAskedAboutAndFiltered(t *testing.T) {
	site := startAdvised(t, "--advisor-selection", "2", "--advisor-slots", "1")
	site.model.Reply(advisortest.Advise("true_positive"), advisortest.Advise("false_positive"))
	tab := site.openBench(site.Admin)
	if tab.Count("#menu-advice") != 0 {
		t.Error("there is a filter before any advice")
	}
	tab.Click("#select-page")
	tab.Click("#advice-selected")
	tab.WaitText("#toasts", "--advisor-selection")
	tab.Click("#toasts [data-dismiss]")
	tab.Click("#rows > li:last-child [name=selected]")
	tab.Follow("#advice-selected")
	tab.Follow("#advice-send")
	tab.WaitText("#advice-batch h2", "2 of 2")
	tab.Follow("#advice-back")

	tab.Click("#menu-advice summary")
	tab.Click("#menu-advice a[href*=false_positive]")
	tab.WaitText(".wb-chip", "Likely false positive")
	if tab.Count("#rows > li") != 1 || !strings.Contains(tab.Text("#rows"), "cache.go") || tab.Count("[name=scope]:is([value=all], [value=rule])") != 0 {
		t.Errorf("the list is %s, or a wide decision is offered", tab.Text("#rows"))
	}
	tab.Inspect("advice-filter")
	site.wantUndecided()
}

func TestAdviceWithoutScripts(t *testing.T) {
	site := startAdvised(t)
	site.model.Reply(advisortest.Advise("true_positive"))
	tab := site.Admin
	tab.WithoutScripts()
	tab.Go(fmt.Sprint("/scans/", site.scanID))
	tab.Follow("#advice-ask")
	tab.Follow("#advice-send")
	apptest.Eventually(t, "the answer is shown", func() bool {
		tab.Go(tab.Address())
		return tab.Count("[data-assessment]") == 1
	})
	tab.Follow("#advice-back")
	tab.WaitText("#advice", "Likely real")
}

func TestNoAdviceIsOfferedWhileItIsOff(t *testing.T) {
	site := Start(t)
	apptest.Check(t, site.CreateProject("shop"))
	ended, err := site.Scan("shop", "", bytes.NewReader(apptest.SARIF(apptest.Finding{})))
	apptest.Check(t, err)
	site.Admin.Go(fmt.Sprint("/scans/", ended.ID))
	if site.Admin.Wait("#decision"); site.Admin.Count("[id*=advice]") != 0 {
		t.Error("the workbench mentions advice")
	}
}
