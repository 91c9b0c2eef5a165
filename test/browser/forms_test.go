package browser

import "testing"

// doubleClick clicks again while the first click's request is under way, and waits for the next page.
func (t *Tab) doubleClick(selector string) {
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

func TestADoubleClickSendsAFormOnce(t *testing.T) {
	site := startWithShop(t)
	admin := site.Admin
	admin.Go("/admin/users")
	admin.doubleClick("#invite button.primary")
	link := admin.Text("#issued pre")
	admin.Go("/admin/users")
	same(t, "the invitations made with the form's defaults", admin.Count("#invitations tbody tr"), 1)

	tab := site.Visitor()
	tab.Go(link)
	tab.Fill("#name", "reviewer")
	tab.Fill("#password", site.Password)
	tab.doubleClick("button.primary")
	same(t, "the page after joining", tab.Address(), "/projects/shop")

	tab.Go("/account")
	tab.Fill("#current", site.Password)
	tab.Fill("#password", site.Password+"2")
	tab.doubleClick("#change-password button")
	tab.WaitText("#toasts", "Changed your password")

	tab.Go(site.Invitation("shop", "maintainer"))
	tab.Inspect("accept-invitation")
	tab.doubleClick("#accept")
	same(t, "a maintainer's status for the settings", tab.Go("/projects/shop/settings"), 200)
}
