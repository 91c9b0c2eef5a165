package auth

import (
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"vaglio/internal/model/fault"
)

// federation is a world with a provider on loopback.
type federation struct {
	*world
	mock     *mockoidc.MockOIDC
	oidc     *OIDC
	down     atomic.Bool
	requests atomic.Int64
}

func federate(w *world) *federation {
	f := &federation{world: w, mock: must(mockoidc.NewServer(nil))}
	check(f.mock.AddMiddleware(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if f.requests.Add(1); f.down.Load() {
				http.Error(rw, "private words", http.StatusServiceUnavailable)
				return
			}
			next.ServeHTTP(rw, r)
		})
	}))
	check(f.mock.Start(must(net.Listen("tcp", "127.0.0.1:0")), nil))
	w.t.Cleanup(func() { check(f.mock.Server.Close()) })
	f.oidc = must(w.OIDC(OIDCSettings{
		Issuer: f.mock.Issuer(), ClientID: f.mock.ClientID, ClientSecret: f.mock.ClientSecret, RedirectURL: f.mock.Addr() + "/back",
		Groups: []string{"security=admin", "team-a=shop:reviewer", "cn=leads,ou=groups=shop:maintainer", "staff=*:viewer", "team-a=later:viewer"},
	}))
	return f
}

// visit plays the browser up to the redirect back.
func (f *federation) visit(user mockoidc.User, invitation string) (pending string, callback url.Values) {
	f.mock.QueueUser(user)
	address, pending, err := f.oidc.Begin(f.ctx, invitation)
	check(err)
	response := must(http.DefaultTransport.RoundTrip(must(http.NewRequestWithContext(f.ctx, http.MethodGet, address, nil))))
	defer response.Body.Close()
	return pending, must(response.Location()).Query()
}

func (f *federation) arrive(user mockoidc.User, invitation string) (Session, error) {
	pending, callback := f.visit(user, invitation)
	return f.oidc.Finish(f.ctx, pending, callback)
}

func person(groups ...string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: "subject", PreferredUsername: "colleague", Groups: groups}
}

func TestGroupsAreAppliedAtEachSignIn(t *testing.T) {
	f := federate(newWorld(t))
	f.refused("no mapped group", fault.Forbidden, errOf(f.arrive(person("guests"), "")))
	equal(t, "accounts", len(must(f.Users(f.ctx, Operator()))), 0)

	session := must(f.arrive(person("security"), ""))
	f.hasRoles("admin", f.actor(session), true, Maintainer, Maintainer)
	equal(t, "set-up link", must(f.SetupLink(f.ctx)), "")
	f.refused("demotion by hand", fault.InvalidRequest, errOf(f.SetAdmin(f.ctx, Operator(), "colleague", false)))
	token := f.token(f.actor(session), Admin, "")

	must(f.arrive(person("team-a", "cn=leads,ou=groups", "staff"), ""))
	f.hasRoles("the highest", f.actor(session), false, Maintainer, Viewer)
	later := f.project("later")
	must(f.arrive(person("team-a"), ""))
	f.hasRoles("lowered", f.bearer(token), false, Reviewer, "")
	equal(t, "a later project", f.actor(session).RoleIn(later), Viewer)

	f.refused("no group any more", fault.Forbidden, errOf(f.arrive(person(), "")))
	f.refused("the earlier session", fault.Unauthenticated, errOf(f.resume(session)))
	f.hasRoles("the earlier token", f.bearer(token), false, "", "")
	equal(t, "audited", f.actions(Operator(), AuditFilter{Project: "shop"}), "member.set member.set member.remove")
}

func TestRolesGrantedByHandOutlastGroups(t *testing.T) {
	f := federate(newWorld(t))
	session := must(f.arrive(person("team-a"), ""))
	check(f.SetMember(f.ctx, Operator(), "shop", "colleague", Submitter))
	must(f.arrive(person("team-a", "staff"), ""))
	f.hasRoles("both", f.actor(session), false, Reviewer, Viewer)
	members := must(f.Members(f.ctx, Operator(), "shop"))
	equal(t, "listed once", len(members), 1)
	equal(t, "listed", members[0], Membership{User: "colleague", Role: Reviewer, GrantedRole: Submitter, ProviderRole: Reviewer})
	f.hasRoles("by hand alone", f.actor(must(f.arrive(person(), ""))), false, Submitter, "")

	must(f.SetDisabled(f.ctx, Operator(), "colleague", true))
	f.refused("disabled", fault.Forbidden, errOf(f.arrive(person("security"), "")))
}

func TestAnInvitationAdmitsSomeoneWithoutAGroup(t *testing.T) {
	f := federate(newWorld(t))
	bare := must(f.Invite(f.ctx, Operator(), NewInvitation{}))
	f.refused("no role either", fault.Forbidden, errOf(f.arrive(person(), bare.Secret)))
	must(f.Link(f.ctx, bare.Secret))
	for _, role := range []Role{Reviewer, Viewer} {
		link := must(f.Invite(f.ctx, Operator(), NewInvitation{Role: role, Project: "blog"}))
		f.hasRoles("invited, never lowered", f.actor(must(f.arrive(person(), link.Secret))), false, "", Reviewer)
		f.refused("used", fault.LinkInvalid, errOf(f.Link(f.ctx, link.Secret)))
	}
	f.user("admin", Admin)
	f.refused("a reset link", fault.LinkInvalid, errOf(f.arrive(person(), must(f.ResetLink(f.ctx, Operator(), "admin")).Secret)))
}

func TestAccountsAreKeyedByIssuerAndSubject(t *testing.T) {
	f := federate(newWorld(t))
	f.user("colleague", Admin)
	first := f.actor(must(f.arrive(person("staff"), "")))
	f.hasRoles("not the password account", first, false, Viewer, Viewer)
	equal(t, "name", first.Name, "colleague-2")
	renamed := person("staff")
	renamed.PreferredUsername = "renamed"
	equal(t, "the same subject", must(f.arrive(renamed, "")).UserID, first.UserID)
	equal(t, "another issuer", f.actor(must(federate(f.world).arrive(person("staff"), ""))).Name, "colleague-3")
	odd := &mockoidc.MockUser{Subject: "odd", PreferredUsername: "a\x00b", Email: "odd@example.com", Groups: []string{"staff"}}
	equal(t, "an unfit name", f.actor(must(f.arrive(odd, ""))).Name, odd.Email)
	f.refused("no password", fault.Unauthenticated, errOf(f.SignIn(f.ctx, first.Name, "", home)))
	f.refused("no reset", fault.InvalidRequest, errOf(f.ResetLink(f.ctx, Operator(), first.Name)))
}

// edited is a person whose ID token has no groups and is changed before signing.
type edited struct {
	*mockoidc.MockUser
	edit func(*mockoidc.IDTokenClaims)
}

func (e edited) Claims(_ []string, claims *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	e.edit(claims)
	return claims, nil
}

func TestFinishChecksTheAnswer(t *testing.T) {
	f := federate(newWorld(t))
	for part, what := range []string{"state", "nonce", "verifier"} {
		pending, callback := f.visit(person("staff"), "")
		parts := strings.Split(pending, ".")
		parts[part] += "A"
		f.refused(what, fault.Unauthenticated, errOf(f.oidc.Finish(f.ctx, strings.Join(parts, "."), callback)))
	}
	for what, edit := range map[string]func(*mockoidc.IDTokenClaims){
		"audience": func(c *mockoidc.IDTokenClaims) { c.Audience = []string{"another"} },
		"issuer":   func(c *mockoidc.IDTokenClaims) { c.Issuer += "/another" },
		"expiry":   func(c *mockoidc.IDTokenClaims) { c.ExpiresAt = jwt.NewNumericDate(time.Now().Add(-time.Hour)) },
		"subject":  func(c *mockoidc.IDTokenClaims) { c.Subject = "" },
	} {
		f.refused(what, fault.Unauthenticated, errOf(f.arrive(edited{person("staff"), edit}, "")))
	}
	pending, callback := f.visit(person("staff"), "")
	f.refused("never begun", fault.Unauthenticated, errOf(f.oidc.Finish(f.ctx, "", url.Values{"code": callback["code"]})))
	f.refused("denied", fault.Unauthenticated, errOf(f.oidc.Finish(f.ctx, pending, url.Values{"state": callback["state"], "error": {"access_denied"}})))
	equal(t, "accounts", len(must(f.Users(f.ctx, Operator()))), 0)
	must(f.oidc.Finish(f.ctx, pending, callback))
	f.refused("twice", fault.Unauthenticated, errOf(f.oidc.Finish(f.ctx, pending, callback)))
}

// informed is a person whose groups are only in the user information, under the given subject.
type informed struct {
	edited
	subject string
}

func (i informed) Userinfo([]string) ([]byte, error) {
	return []byte(`{"sub": "` + i.subject + `", "groups": "team-a"}`), nil
}

func TestGroupsMayComeFromTheUserInformation(t *testing.T) {
	f := federate(newWorld(t))
	bare := edited{person(), func(*mockoidc.IDTokenClaims) {}}
	f.refused("another subject's", fault.Unavailable, errOf(f.arrive(informed{bare, "another"}, "")))
	f.hasRoles("its own", f.actor(must(f.arrive(informed{bare, "subject"}, ""))), false, Reviewer, "")
}

// inTooManyGroups is a person whose ID token only points to their groups, as Microsoft Entra's does.
type inTooManyGroups struct{ *mockoidc.MockUser }

func (inTooManyGroups) Claims(_ []string, claims *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	return struct {
		*mockoidc.IDTokenClaims
		Elsewhere map[string]string `json:"_claim_names"`
		Sources   map[string]any    `json:"_claim_sources"`
	}{claims, map[string]string{"groups": "src1"}, map[string]any{"src1": map[string]string{"endpoint": claims.Issuer + "/groups"}}}, nil
}

func (inTooManyGroups) Userinfo([]string) ([]byte, error) { return []byte(`{"sub": "subject"}`), nil }

func TestGroupsThatWereLeftOutChangeNoRole(t *testing.T) {
	f := federate(newWorld(t))
	session := must(f.arrive(person("team-a"), ""))
	_, err := f.arrive(inTooManyGroups{person()}, "")
	equal(t, "the refusal", fault.From(err).Detail, errGroupsWithheld.Detail)
	f.hasRoles("afterwards", f.actor(session), false, Reviewer, "")
}

func TestAGroupsNameMayHaveCommas(t *testing.T) {
	rules := must(parseGroupRules(`CN=sec,OU=x=admin,staff=*:viewer,CN=ops\,OU=admin\,DC=y=shop:reviewer`))
	equal(t, "rules", len(rules), 3)
	equal(t, "an LDAP name", rules[0], groupRule{"CN=sec,OU=x", "", Admin})
	equal(t, "escaped commas", rules[2].group, "CN=ops,OU=admin,DC=y")
	f := errOf(parseGroupRules("staff=*:viewer,CN=sec,OU=x"))
	equal(t, "an unfinished mapping", fault.Is(f, fault.InvalidRequest), true)
}

func TestAProviderThatIsDownStopsOnlyItsSignIns(t *testing.T) {
	f := federate(newWorld(t))
	equal(t, "requests at start", f.requests.Load(), 0)
	f.down.Store(true)
	_, _, err := f.oidc.Begin(f.ctx, "")
	f.refused("begin", fault.Unavailable, err)
	equal(t, "cause logged, not shown", strings.Contains(err.Error(), "private words") && !strings.Contains(fault.From(err).Detail, "private"), true)
	f.down.Store(false)
	pending, callback := f.visit(person("staff"), "")
	f.down.Store(true)
	f.refused("finish", fault.Unavailable, errOf(f.oidc.Finish(f.ctx, pending, callback)))
	f.down.Store(false)
	must(f.arrive(person("staff"), ""))
}

func TestBadProviderSettingsAreRefused(t *testing.T) {
	good := OIDCSettings{Issuer: "https://provider.invalid", ClientID: "vaglio", RedirectURL: "https://vaglio.invalid/back"}
	must(New(nil).OIDC(good))
	bad := []OIDCSettings{good, good, good}
	bad[0].Issuer, bad[1].ClientID, bad[2].RedirectURL = "http://provider.invalid", "", "/back"
	for _, rule := range []string{"", "staff", "=admin", "staff=viewer", "staff=shop:admin", "staff=*:admin", "staff=shop:owner", "staff=:viewer"} {
		settings := good
		settings.Groups = []string{rule}
		bad = append(bad, settings)
	}
	for _, settings := range bad {
		if _, err := New(nil).OIDC(settings); !fault.Is(err, fault.InvalidRequest) {
			t.Errorf("%+v: got %v", settings, err)
		}
	}
}
