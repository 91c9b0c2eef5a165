package browser

import (
	"net/http"
	"testing"

	"vaglio/internal/testkit/apptest"
	"vaglio/test/harness"
)

func TestInvitationsMembersAndAccounts(t *testing.T) {
	site := startWithShop(t)
	admin := site.Admin
	admin.Go("/admin/users")
	admin.Fill("#note", hostileText)
	admin.Fill("#project", "")
	admin.Follow("#invite button.primary")
	admin.WaitText("#invite [role=alert]", "Name the project")
	same(t, "the refused note", admin.Value("#note"), hostileText)
	admin.Fill("#project", "shop")
	admin.Follow("#invite button.primary")
	link := admin.Text("#issued pre")
	admin.WaitText("#invitations", hostileText)
	admin.Inspect("users")
	same(t, "the address to reload", admin.Address(), "/admin/users")

	tab := site.Visitor()
	tab.Go(link)
	tab.WaitText("main", "admin invited you to shop as a reviewer")
	tab.SignIn("admin", site.Password)
	tab.WaitText("[role=alert]", "is taken")
	tab.Inspect("join")
	tab.SignIn("reviewer", site.Password)
	same(t, "the page after joining", tab.Address(), "/projects/shop")
	same(t, "a reviewer's status for the settings", tab.Go("/projects/shop/settings"), 403)

	admin.Go("/projects/shop/members")
	admin.Fill("#user", hostileText)
	admin.Follow("#add-member button")
	admin.WaitText("[role=alert]", "<img src=x")
	admin.Fill("[data-user=reviewer] select", "maintainer")
	admin.Follow("[data-user=reviewer] button")
	admin.WaitText("#toasts", "reviewer is now a maintainer")
	admin.Inspect("members")
	same(t, "a maintainer's status for the settings", tab.Go("/projects/shop/settings"), 200)
	admin.Follow("[data-user=reviewer] [name=remove]")
	same(t, "a former member's status for the project", tab.Go("/projects/shop"), 404)

	admin.Go("/admin/users")
	admin.Follow("[data-user=admin] [value=demote]")
	admin.WaitText("[role=alert]", "last admin")
	admin.Follow("[data-user=reviewer] [value=reset]")
	other := site.Visitor()
	other.Go(admin.Text("#issued pre"))
	other.Fill("#password", site.Password+"2")
	other.Follow("button.primary")
	other.WaitText("main", "You have no project yet")
	tab.Go("/")
	tab.WaitText("h1", "Sign in")

	admin.Follow("[data-user=reviewer] [value=disable]")
	other.Go("/")
	other.SignIn("reviewer", site.Password+"2")
	other.WaitText("[role=alert]", "disabled")

	withdrawn := site.Invitation("", "admin")
	admin.Go("/admin/users")
	admin.Follow("#invitations button")
	same(t, "a withdrawn invitation's status", other.Go(withdrawn), 404)

	admin.Go("/admin/audit")
	admin.WaitText("tbody", "<img src=x")
	admin.Inspect("audit")
	admin.Fill("[name=action]", "member")
	admin.Follow(".list-filters button")
	same(t, "the entries about members", admin.Count("tbody tr"), 3)
}

func TestTokensAndPassword(t *testing.T) {
	site := startWithShop(t)
	tab := site.Invite("", "shop", "submitter")
	tab.Follow("a[href^='/account?project']")
	tab.Fill("#name", hostileText)
	tab.Follow("#new-token button")
	client := harness.Client{URL: site.URL, Token: tab.Text("#issued pre")}
	apptest.Check(t, client.Call(http.MethodGet, "/projects/shop", nil, nil))
	tab.WaitText("tbody", "Submitter in shop")
	tab.WaitText("tbody", "in 3 months")
	tab.Inspect("account")
	tab.Go("/account")
	same(t, "the secrets on the next page", tab.Count("#issued"), 0)

	site.Admin.Go("/admin/tokens")
	site.Admin.WaitText("tbody", hostileText)
	site.Admin.Inspect("tokens")
	tab.Follow("tbody button")
	if err := client.Call(http.MethodGet, "/projects/shop", nil, nil); err == nil {
		t.Error("a revoked token still works")
	}

	elsewhere := site.Visitor()
	elsewhere.Go("/")
	elsewhere.SignIn("submitter", site.Password)
	change := func(current string) {
		tab.Fill("#current", current)
		tab.Fill("#password", site.Password+"2")
		tab.Follow("#change-password button")
	}
	change("not the password")
	tab.WaitText("#change-password [role=alert]", "current password is wrong")
	change(site.Password)
	tab.WaitText("#toasts", "Changed your password")
	elsewhere.Go("/")
	elsewhere.SignIn("submitter", site.Password+"2")
	elsewhere.WaitText("h1", "Overview")
}
