package auth

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/fault"
)

func TestOnlyTheLatestSetupLinkMakesOneFirstAdmin(t *testing.T) {
	w := newWorld(t)
	w.token(Operator(), Admin, "") // A token is no account.
	old, latest := must(w.SetupLink(w.ctx)), must(w.SetupLink(w.ctx))
	w.refused("an earlier link", fault.LinkInvalid, errOf(w.Redeem(w.ctx, old, "admin", password, home)))
	outcomes := race(6, func(i int) error { return errOf(w.Redeem(w.ctx, latest, fmt.Sprint("admin", i), password, home)) })
	equal(t, "refused", outcomes[fault.LinkInvalid], 5)
	users := must(w.Users(w.ctx, Operator()))
	equal(t, "one admin", len(users) == 1 && users[0].Admin, true)
	equal(t, "the link at the next start", must(w.SetupLink(w.ctx)), "")
}

func TestSetupLinkEndsWhenAnAdminComesAnotherWay(t *testing.T) {
	w := newWorld(t)
	secret := must(w.SetupLink(w.ctx))
	w.user("viewer", Viewer)
	equal(t, "kind", must(w.Link(w.ctx, secret)).Kind, LinkSetup)
	must(w.SetAdmin(w.ctx, Operator(), "viewer", true))
	w.refused("set-up", fault.LinkInvalid, errOf(w.Link(w.ctx, secret)))
}

func TestInvitationSurvivesBadInputAndWorksOnce(t *testing.T) {
	w := newWorld(t)
	link := must(w.Invite(w.ctx, w.actor(w.user("admin", Admin)), NewInvitation{Role: Reviewer, Project: "shop", Days: 2}))
	equal(t, "lifetime", link.ExpiresAt.Sub(link.CreatedAt), 48*time.Hour)
	equal(t, "listed", must(w.Invitations(w.ctx, Operator()))[0], link.Link)
	for _, name := range []string{"", "a b", "a\x00", "a\n1", "-a", "System", "operator", "\u0430dmin", "\xff", strings.Repeat("a", 101)} {
		w.refused("name "+name, fault.InvalidRequest, errOf(w.Redeem(w.ctx, link.Secret, name, password, home)))
	}
	for _, bad := range []string{"", strings.Repeat("é", 11), password + "\x00", strings.Repeat("a", 256)} {
		w.refused("password", fault.InvalidRequest, errOf(w.Redeem(w.ctx, link.Secret, "reviewer", bad, home)))
	}
	w.refused("a taken name", fault.AlreadyExists, errOf(w.Redeem(w.ctx, link.Secret, "ADMIN", password, home)))
	actor := w.actor(must(w.Redeem(w.ctx, link.Secret, " reviewer ", password, home)))
	w.hasRoles("invited", actor, false, Reviewer, "")
	equal(t, "who", actor.Name+" "+actor.Client, fmt.Sprint("reviewer user:", actor.UserID))
	w.refused("again", fault.LinkInvalid, errOf(w.Redeem(w.ctx, link.Secret, "another", password, home)))

	for _, bad := range []NewInvitation{
		{Role: Viewer}, {Project: "shop"}, {Role: Admin, Project: "shop"}, {Role: "owner", Project: "shop"}, {Days: 31}, {Days: -1}, {Note: "a\x00"},
	} {
		w.refused(fmt.Sprint(bad), fault.InvalidRequest, errOf(w.Invite(w.ctx, Operator(), bad)))
	}
}

func TestWhatEndsAnInvitation(t *testing.T) {
	w := newWorld(t)
	w.user("admin", Admin)
	token := w.token(Operator(), Admin, "")
	for what, c := range map[string]struct {
		maker Actor
		end   func(id int64)
	}{
		"expiry":     {Operator(), func(id int64) { w.exec("UPDATE links SET expires_at = now() WHERE id = $1", id) }},
		"withdrawal": {Operator(), func(id int64) { check(w.RevokeInvitation(w.ctx, Operator(), id)) }},
		"demotion":   {w.actor(w.user("demoted", Admin)), func(int64) { must(w.SetAdmin(w.ctx, Operator(), "demoted", false)) }},
		"disabling":  {w.actor(w.user("disabled", Admin)), func(int64) { must(w.SetDisabled(w.ctx, Operator(), "disabled", true)) }},
		"revocation": {w.bearer(token), func(int64) { check(w.RevokeToken(w.ctx, Operator(), token.ID)) }},
	} {
		link := must(w.Invite(w.ctx, c.maker, NewInvitation{Role: Admin}))
		must(w.Link(w.ctx, link.Secret))
		c.end(link.ID)
		w.refused(what, fault.LinkInvalid, errOf(w.Redeem(w.ctx, link.Secret, what, password, home)))
	}
	equal(t, "still listed", len(must(w.Invitations(w.ctx, Operator()))), 0)

	brief := must(w.CreateToken(w.ctx, Operator(), NewToken{Name: "brief", Role: Admin, ExpiresAt: new(time.Now().Add(time.Hour))}))
	equal(t, "ends with its token", must(w.Invite(w.ctx, w.bearer(brief), NewInvitation{})).ExpiresAt.Equal(*brief.ExpiresAt), true)
}

func TestResetLinkSetsThePasswordAndEndsSessions(t *testing.T) {
	w := newWorld(t)
	before := w.user("reviewer", Reviewer)
	old, latest := must(w.ResetLink(w.ctx, Operator(), "reviewer")), must(w.ResetLink(w.ctx, Operator(), "reviewer"))
	w.refused("an earlier link", fault.LinkInvalid, errOf(w.Link(w.ctx, old.Secret)))
	equal(t, "whose", must(w.Link(w.ctx, latest.Secret)).User, "reviewer")
	w.hasRoles("after", w.actor(must(w.Redeem(w.ctx, latest.Secret, "", otherPassword, home))), false, Reviewer, "")
	w.refused("the old session", fault.Unauthenticated, errOf(w.resume(before)))
	w.refused("the old password", fault.Unauthenticated, errOf(w.SignIn(w.ctx, "reviewer", password, home)))
	w.refused("again", fault.LinkInvalid, errOf(w.Link(w.ctx, latest.Secret)))
	must(w.SignIn(w.ctx, "reviewer", otherPassword, home))
}
