package browser

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
)

// slowLine is a proxy that can hold back the server's answer to a form until the browser gives that request up.
type slowLine struct {
	url      string
	holdNext atomic.Bool
	// held receives when the server has answered, and the browser has not heard of it.
	held  chan struct{}
	posts atomic.Int32
}

func newSlowLine(t *testing.T, site *Site) *slowLine {
	target, err := url.Parse(site.URL)
	apptest.Check(t, err)
	line, proxy := &slowLine{held: make(chan struct{}, 1)}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.Request.Method != http.MethodPost {
			return nil
		}
		if line.posts.Add(1); !line.holdNext.Swap(false) {
			return nil
		}
		line.held <- struct{}{}
		<-answer.Request.Context().Done()
		return context.Canceled
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	line.url = server.URL
	return line
}

// doubleClick clicks with the mouse, and again once the server has handled the first click. It waits for the next page.
func (line *slowLine) doubleClick(tab *Tab, selector string) {
	t := tab.site.t
	t.Helper()
	x, y := tab.aim(selector)
	Eval[bool](tab, `window.leftBehind = true`)
	line.posts.Store(0)
	line.holdNext.Store(true)
	tab.Do(chromedp.MouseClickXY(x, y))
	apptest.Eventually(t, "the server has answered the first click", func() bool { return len(line.held) > 0 })
	<-line.held
	tab.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	tab.Until(`!window.leftBehind`)
	same(t, "the requests that "+selector+" sent", line.posts.Load(), 2)
}

func TestADoubleClickWithoutScriptsTakesEffectOnce(t *testing.T) {
	site := startWithShop(t)
	line, tab := newSlowLine(t, site), site.Visitor()
	tab.WithoutScripts()
	tab.Go(strings.Replace(site.Invitation("", "admin"), site.URL, line.url, 1))
	tab.Fill("#name", "second")
	tab.Fill("#password", site.Password)
	line.doubleClick(tab, "button.primary")
	tab.Wait(".account")

	tab.Go(line.url + "/account")
	tab.Fill("#new-token [name=name]", "ci")
	line.doubleClick(tab, "#new-token button.primary")
	withShownToken := site.Client
	withShownToken.Token = tab.Text("#issued pre")
	apptest.Check(t, withShownToken.Call(http.MethodGet, "/projects/shop", nil, nil))
	tab.Fill("#current", site.Password)
	tab.Fill("#password", site.Password+"2")
	line.doubleClick(tab, "#change-password button")
	tab.WaitText("#toasts", "Changed your password")
	same(t, "the tokens", tab.Count("form[action$='/revoke']"), 1)

	tab.Go(line.url + "/admin/users")
	line.doubleClick(tab, "#invite button.primary")
	same(t, "the status of the link that is shown", site.Visitor().Go(tab.Text("#issued pre")), http.StatusOK)
	tab.Go(line.url + "/admin/users")
	same(t, "the invitations", tab.Count("#invitations tbody tr"), 1)
	line.doubleClick(tab, "#invitations button")
	tab.WaitText("#toasts", "Withdrew the invitation")

	for _, advisories := range [][]osvtest.Advisory{{mirror.Gin}, {mirror.Gin, mirror.Django}} {
		_, err := site.Operate("advisories", "import", osvtest.Folder(t, advisories...))
		apptest.Check(t, err)
	}
	tab.Go(line.url + "/admin/advisories")
	line.doubleClick(tab, "form[action$=rollback] button")
	tab.WaitText("#toasts", "Rolled back")
	tab.WaitText("#advisory-data", "Active: generation 1")
}

// clickTwice clicks again while the first click's request is under way, and waits for the next page.
func (t *Tab) clickTwice(selector string) {
	t.site.t.Helper()
	t.Wait(selector)
	Eval[bool](t, `(() => {
		const button = document.querySelector(%s);
		button.click();
		setTimeout(() => button.click(), 10);
		return window.leftBehind = true;
	})()`, selector)
	t.Until(`!window.leftBehind`)
}

func TestADoubleClickWithScriptsSendsAFormOnce(t *testing.T) {
	site := startWithShop(t)
	admin := site.Admin
	admin.Go("/admin/users")
	admin.clickTwice("#invite button.primary")
	link := admin.Text("#issued pre")
	admin.Go("/admin/users")
	same(t, "the invitations made with the form's defaults", admin.Count("#invitations tbody tr"), 1)

	tab := site.Visitor()
	tab.Go(link)
	tab.Fill("#name", "reviewer")
	tab.Fill("#password", site.Password)
	tab.clickTwice("button.primary")
	same(t, "the page after joining", tab.Address(), "/projects/shop")

	tab.Go("/account")
	tab.Fill("#current", site.Password)
	tab.Fill("#password", site.Password+"2")
	tab.clickTwice("#change-password button")
	tab.WaitText("#toasts", "Changed your password")

	tab.Go(site.Invitation("shop", "maintainer"))
	tab.Inspect("accept-invitation")
	tab.clickTwice("#accept")
	same(t, "a maintainer's status for the settings", tab.Go("/projects/shop/settings"), 200)
}
