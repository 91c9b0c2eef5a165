package browser

import (
	"context"
	"os"
	"testing"
	"testing/fstest"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"vaglio/internal/testkit/apptest"
	"vaglio/views"
)

const slowEngines = `
[[engine]]
name = "slow"
command = ["sh", "-c", "exec sleep 3600", "{source}"]

[[engine]]
name = "absent"
command = ["no-such-scanner", "{source}"]
install = "Ask <b>the vendor</b>"
`

// startSlowScan starts a site whose first scan, of a project named shop, runs until it is cancelled.
func startSlowScan(t *testing.T) *Site {
	folder := t.TempDir() + "/shop"
	apptest.Check(t, os.CopyFS(folder, fstest.MapFS{"notes.txt": {Data: []byte("Nothing to see.\n")}}))
	return Start(t, folder, "--engines", fileWith(t, "engines.toml", []byte(slowEngines)), "--lease", "6s")
}

func TestCancelARunningJob(t *testing.T) {
	site := startSlowScan(t)
	tab, watcher, list := site.Admin, site.Admin.NewTab(), site.Admin.NewTab()
	list.Go("/projects/shop")
	list.WaitText("#scans", "Running")
	tab.Go("/admin/jobs?status=running&kind=scan")
	tab.Inspect("jobs")
	tab.Follow("#jobs tbody a")
	tab.WaitText("#job-head", "Running")
	tab.WaitText("#lease", "1 of 3")
	tab.Until(`document.querySelector("#lease").innerText !== %s`, tab.Text("#lease"))
	tab.Inspect("job")

	watcher.Go(tab.Address())
	Eval[bool](watcher, `window.neverReloaded = true`)
	tab.Follow("#cancel")
	watcher.WaitText("#job-head", "Cancelled")
	same(t, "the watcher's page being the first one", Eval[bool](watcher, `window.neverReloaded`), true)
	list.WaitText("#scans", "Incomplete")
	tab.Go("/admin/jobs?status=running")
	tab.WaitText("#jobs", "No job matches")

	watcher.Follow("#again")
	same(t, "the page after running again", watcher.Address(), views.ScanURL(2))
	list.Go("/admin/audit?action=job.cancel")
	same(t, "the audited cancellations", list.Count("tbody tr"), 1)

	list.Go("/admin/status")
	list.WaitText("[data-engine=secrets]", "Ready")
	list.WaitText("[data-engine=absent]", "Ask <b>the vendor</b>")
	list.WaitText("#storage", "would delete no scan today")
	list.Inspect("status")
	list.Go("/projects/shop/settings")
	list.WaitText("[data-engine=absent]", "the program no-such-scanner was not found")
	list.WaitText("[data-engine=absent]", "Ask <b>the vendor</b>")
	same(t, "the absent engine being off", list.Count("[data-engine=absent] :checked"), 0)
}

func TestALiveUpdateDoesNotSwallowAClick(t *testing.T) {
	tab := startSlowScan(t).Admin
	holdAcross := func(selector, update string) {
		t.Helper()
		x, y := tab.aim(selector)
		tab.Do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
		Eval[bool](tab, `Boolean(window.pressed = document.querySelector(%s))`, selector)
		if !Eval[bool](tab, `new Promise((done) => {`+update+`}).then(() => pressed.isConnected)`) {
			t.Fatalf("%s was replaced under the pressed button", selector)
		}
		tab.Do(chromedp.MouseEvent(chromedp.MouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	}
	tab.Go("/admin/jobs?kind=scan")
	holdAcross("#jobs tbody a", `document.addEventListener("htmx:afterRequest", done)`)
	tab.WaitText("#job-head", "Running")
	// Once a second stream has had the current state and two heartbeats, the page's own has had one.
	holdAcross("#lease", `let seen = 0; new EventSource(location.pathname + "/events").addEventListener("body", () => ++seen === 3 && done())`)
	tab.Until(`!pressed.isConnected`)
}

func TestAStreamRestsWhileHiddenAndEndsWithTheSession(t *testing.T) {
	site := startSlowScan(t)
	tab, list := site.Admin.NewTab(), site.Admin.NewTab()
	list.Go("/projects/shop")
	tab.Go("/admin/jobs?kind=scan")
	ctx, cancel := context.WithTimeout(tab.Context, 2*patience)
	defer cancel()
	opened, closed := chromedp.Events(ctx, network.EventSourceMessageReceived), chromedp.Events(ctx, network.LoadingFailed)
	tab.Follow("#jobs tbody a")
	var stream network.RequestID
	for event, err := range opened {
		apptest.Check(t, err)
		stream = event.RequestID
		break
	}
	const setHidden = `Object.defineProperty(document, "hidden", {value: %s, configurable: true}).dispatchEvent(new Event("visibilitychange"))`
	Eval[bool](tab, setHidden, true)
	for event, err := range closed {
		if apptest.Check(t, err); event.RequestID == stream {
			break
		}
	}
	lease := tab.Text("#lease")
	Eval[bool](tab, setHidden, false)
	tab.Until(`document.querySelector("#lease").innerText !== %s`, lease)

	site.Admin.Go("/account")
	site.Admin.signOut()
	tab.WaitText("#toasts", "Your session has ended")
	list.Until(`location.href.endsWith("/sign-in?next=%2Fprojects%2Fshop")`)
}
