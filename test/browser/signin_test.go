package browser

import (
	"net"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"vaglio/internal/testkit/apptest"
)

func (t *Tab) signOut() {
	t.Click(".account summary")
	t.Follow("[action='/sign-out'] button")
}

func TestSignInAndOut(t *testing.T) {
	site := Start(t)
	link, err := site.SetupLink()
	apptest.Check(t, err)
	tab := site.Visitor()
	same(t, "the used set-up link's status", tab.Go(link), 404)
	tab.Inspect("error")

	tab.Go("/packages?q=left-pad")
	tab.SignIn("admin", "not the password")
	tab.WaitText("[role=alert]", "The name or the password is wrong")
	tab.Inspect("sign-in")
	tab.SignIn("admin", site.Password)
	same(t, "the page after sign-in", tab.Address(), "/packages?q=left-pad")

	background := func() string { return Eval[string](tab, `getComputedStyle(document.body).backgroundColor`) }
	tab.SystemTheme("dark")
	dark := background()
	tab.SystemTheme("light")
	if background() == dark {
		t.Error("the theme does not follow the system")
	}
	tab.Click(".account summary")
	tab.Inspect("menu")
	tab.Follow("[name=theme][value=dark]")
	same(t, "the page after choosing a theme", tab.Address(), "/packages?q=left-pad")
	same(t, "the chosen theme's background", background(), dark)

	tab.signOut()
	tab.Go("/")
	tab.WaitText("h1", "Sign in")
}

func TestSingleSignOn(t *testing.T) {
	provider, err := mockoidc.NewServer(nil)
	apptest.Check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	apptest.Check(t, err)
	apptest.Check(t, provider.Start(listener, nil))
	t.Cleanup(func() { _ = provider.Server.Close() })
	site := startWithShop(t, "--oidc-issuer", provider.Issuer(), "--oidc-client-id="+provider.ClientID,
		"--oidc-client-secret="+provider.ClientSecret, "--oidc-group", "team=shop:reviewer")
	tab := site.Visitor()
	arrive := func(address, name string, groups ...string) {
		provider.QueueUser(&mockoidc.MockUser{Subject: name, PreferredUsername: name, Groups: groups})
		tab.Go(address)
		tab.Follow("a[href^='/sign-in/oidc']")
	}

	arrive("/projects/shop", "outsider", "guests")
	tab.WaitText("[role=alert]", "None of your groups has access")
	tab.Inspect("sign-in-provider")

	arrive("/projects/shop", "colleague", "team")
	same(t, "the page after sign-in", tab.Address(), "/projects/shop")
	same(t, "the group's role", tab.Text("[title='Your role']"), "Reviewer")
	same(t, "the cookies that scripts see", Eval[string](tab, `document.cookie`), "")
	tab.Go("/account")
	tab.WaitText("main", "have no password here")
	tab.signOut()

	arrive("/projects/shop", "colleague")
	tab.WaitText("[role=alert]", "None of your groups has access")

	arrive(site.Invitation("shop", "viewer"), "guest")
	tab.Go("/projects/shop")
	same(t, "the invitation's role", tab.Text("[title='Your role']"), "Viewer")
	tab.signOut()

	same(t, "the status of a callback that began elsewhere", tab.Go("/sign-in/oidc/callback?code=a&state=b"), 401)
}
