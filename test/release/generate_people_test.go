package release

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/oauth2-proxy/mockoidc"

	"vaglio/internal/testkit/advisortest"
	"vaglio/test/harness"
)

const farFuture = "2120-01-01T00:00:00Z"

type identityProvider struct {
	*mockoidc.MockOIDC
	flags []string
}

func (g *generator) startIdentityProvider() identityProvider {
	mock, err := mockoidc.NewServer(nil)
	check(g.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(g.t, err)
	check(g.t, mock.Start(listener, nil))
	g.t.Cleanup(func() { _ = mock.Server.Close() })
	return identityProvider{mock, []string{
		"--oidc-issuer", mock.Issuer(), "--oidc-client-id=" + mock.ClientID, "--oidc-client-secret=" + mock.ClientSecret,
		"--oidc-group", "team=shop:reviewer,staff=*:viewer",
	}}
}

// addPeople makes accounts of every kind, their tokens, and links that are still unused.
func (g *generator) addPeople(web *harness.Process, provider identityProvider) {
	g.Secrets.Password = rand.Text()
	setupLink, err := web.Await(`one-time link:\s+(\S+)\n`)
	check(g.t, err)
	g.join(g.pathOf(setupLink), "owner")

	reviewer := g.join(g.invite(object{"role": "reviewer", "project": "shop"}), "reviewer")
	maintainer := g.join(g.invite(object{"role": "maintainer", "project": "shop"}), "maintainer")
	check(g.t, g.admin.Call(http.MethodPut, "/projects/images/members/maintainer", object{"role": "viewer"}, nil))
	g.join(g.invite(object{"role": "admin"}), "former")
	g.call(g.admin, "PATCH /users/former", object{"disabled": true})
	provider.QueueUser(&mockoidc.MockUser{Subject: "1001", PreferredUsername: "federated", Groups: []string{"team", "staff"}})
	g.browser(g.t).get(g.t, "/sign-in/oidc")
	wrong, err := g.browser(g.t).PostForm(g.admin.URL+"/sign-in", url.Values{"name": {"former"}, "password": {"wrong"}})
	check(g.t, err)
	check(g.t, wrong.Body.Close())

	for role, signedIn := range map[string]*browser{"reviewer": reviewer, "maintainer": maintainer} {
		page := signedIn.post(g.t, "/account/tokens", url.Values{"name": {"laptop"}, "role": {role}, "days": {"never"}})
		g.Secrets.Tokens[role] = regexp.MustCompile(`vaglio_[\w-]{20,}`).FindString(page)
	}
	ci := g.call(g.admin, "POST /tokens", object{"name": "ci", "role": "submitter", "project": "shop", "expires_at": farFuture})
	revoked := g.call(g.admin, "POST /tokens", object{"name": "revoked", "role": "viewer"})
	g.call(g.admin, fmt.Sprint("DELETE /tokens/", revoked["id"]), nil)
	g.Secrets.Tokens["ci"], g.Secrets.Tokens["revoked"] = ci["secret"].(string), revoked["secret"].(string)

	for _, cookie := range reviewer.Jar.Cookies(reviewer.home) {
		if cookie.Name == "vaglio_session" {
			g.Secrets.ReviewerSession = cookie.Value
		}
	}
	g.Secrets.InvitationPath = g.invite(object{"role": "viewer", "project": "library", "note": "Starts next month."})
	g.Secrets.ResetPath = g.pathOf(g.call(g.admin, "POST /users/owner/reset-link", nil)["url"].(string))
}

func (g *generator) pathOf(link string) string { return strings.TrimPrefix(link, g.admin.URL) }

func (g *generator) invite(invitation object) (path string) {
	return g.pathOf(g.call(g.admin, "POST /invitations", invitation)["url"].(string))
}

func (g *generator) join(linkPath, name string) *browser {
	b := g.browser(g.t)
	b.post(g.t, linkPath, url.Values{"name": {name}, "password": {g.Secrets.Password}})
	return b
}

// addIntegrations sets what is stored encrypted: webhooks and the Advisor's key.
func (g *generator) addIntegrations() {
	for _, project := range []string{"shop", "queue"} {
		g.Secrets.Webhooks[project] = g.call(g.admin, "PUT /projects/"+project+"/webhook", object{"url": webhookURL})["secret"].(string)
	}
	g.Secrets.AdvisorKey = rand.Text()
	g.call(g.admin, "PUT /advisor", object{"url": g.advisor.URL, "model": advisortest.Model, "key": g.Secrets.AdvisorKey})
}
