package auth

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
)

func TestDisablingEndsSessionsAndTokensForGood(t *testing.T) {
	w := newWorld(t)
	session := w.user("reviewer", Reviewer)
	actor := w.actor(session)
	token, reset := w.token(actor, Viewer, ""), must(w.ResetLink(w.ctx, Operator(), "reviewer"))
	for _, disabled := range []bool{true, false} {
		equal(t, "disabled", must(w.SetDisabled(w.ctx, Operator(), "reviewer", disabled)).Disabled, disabled)
		w.refused("session", fault.Unauthenticated, errOf(w.resume(session)))
		w.refused("token", fault.Unauthenticated, errOf(w.ActorForToken(w.ctx, token.Secret)))
		w.refused("reset link", fault.LinkInvalid, errOf(w.Link(w.ctx, reset.Secret)))
		equal(t, "sign-in refused", errOf(w.SignIn(w.ctx, "reviewer", password, home)) != nil, disabled)
		equal(t, "a request in flight refused", errOf(w.CreateToken(w.ctx, actor, NewToken{Name: "late", Role: Viewer})) != nil, disabled)
	}
}

func TestTheLastAdminStaysInARace(t *testing.T) {
	w := newWorld(t)
	const admins = 6
	for i := range admins {
		w.user(fmt.Sprint("admin", i), Admin)
	}
	for range 10 {
		outcomes := race(admins, func(i int) error {
			if i%2 == 0 {
				return errOf(w.SetAdmin(w.ctx, Operator(), fmt.Sprint("admin", i), false))
			}
			return errOf(w.SetDisabled(w.ctx, Operator(), fmt.Sprint("admin", i), true))
		})
		equal(t, "refused", outcomes[fault.LastAdmin], 1)
		equal(t, "left", w.number("SELECT count(*) FROM users WHERE admin AND NOT disabled"), 1)
		w.exec("UPDATE users SET admin = true, disabled = false")
	}
}

func TestARequestInFlightCannotUndoADemotion(t *testing.T) {
	w := newWorld(t)
	w.user("admin", Admin)
	session := w.user("former", Admin)
	stale := w.actor(session)
	must(w.SetAdmin(w.ctx, Operator(), "former", false))
	w.refused("promote", fault.Forbidden, errOf(w.SetAdmin(w.ctx, stale, "former", true)))
	w.hasRoles("now", w.actor(session), false, "", "")
}

func TestMembersChangeAtOnce(t *testing.T) {
	w := newWorld(t)
	maintainer, session := w.actor(w.user("maintainer", Maintainer)), w.user("colleague", "")
	for _, role := range []Role{Reviewer, Viewer} {
		check(w.SetMember(w.ctx, maintainer, "shop", "colleague", role))
		w.hasRoles("set", w.actor(session), false, role, "")
		equal(t, "listed", must(w.Members(w.ctx, maintainer, "shop"))[0], Membership{User: "colleague", Role: role, GrantedRole: role})
	}
	w.refused("admin", fault.InvalidRequest, w.SetMember(w.ctx, maintainer, "shop", "colleague", Admin))
	w.refused("no such name", fault.NotFound, w.SetMember(w.ctx, maintainer, "shop", "nobody\x00", Viewer))
	w.refused("no such project", fault.NotFound, w.SetMember(w.ctx, maintainer, "shop\x00", "colleague", Viewer))
	check(w.RemoveMember(w.ctx, maintainer, "shop", "colleague"))
	w.hasRoles("removed", w.actor(session), false, "", "")
	w.refused("twice", fault.NotFound, w.RemoveMember(w.ctx, maintainer, "shop", "colleague"))
}

func (w *world) actions(actor Actor, filter AuditFilter) string {
	var actions []string
	for {
		page := must(w.AuditLog(w.ctx, actor, filter))
		for _, entry := range page.Items {
			actions = append(actions, entry.Action)
		}
		if filter.Cursor = page.NextCursor; filter.Cursor == 0 {
			slices.Reverse(actions)
			return strings.Join(actions, " ")
		}
	}
}

func TestAuditLogTellsEveryChange(t *testing.T) {
	w := newWorld(t)
	admin := w.actor(must(w.Redeem(w.ctx, must(w.SetupLink(w.ctx)), "admin", password, home)))
	maintainer := w.actor(w.user("maintainer", Maintainer))
	check(w.RevokeToken(w.ctx, admin, w.token(maintainer, Viewer, "shop").ID))
	check(w.RevokeInvitation(w.ctx, admin, must(w.Invite(w.ctx, admin, NewInvitation{})).ID))
	must(w.ChangePassword(w.ctx, maintainer, password, otherPassword, home))
	must(w.ResetLink(w.ctx, admin, "maintainer"))
	for _, on := range []bool{true, true, false} {
		must(w.SetAdmin(w.ctx, admin, "maintainer", on))
		must(w.SetDisabled(w.ctx, admin, "maintainer", on))
	}
	w.refused("last", fault.LastAdmin, errOf(w.SetAdmin(w.ctx, admin, "admin", false)))
	check(w.RemoveMember(w.ctx, admin, "shop", "maintainer"))

	equal(t, "all", w.actions(admin, AuditFilter{Limit: 3}), "user.create setup.accept user.promote session.start "+
		"invitation.create user.create invitation.accept member.set session.start token.create token.revoke invitation.create invitation.revoke "+
		"user.password user.reset user.promote user.disable user.demote user.enable member.remove")
	equal(t, "by noun", w.actions(admin, AuditFilter{Action: "token"}), "token.create token.revoke")
	equal(t, "by action", w.actions(admin, AuditFilter{Action: "token.revoke"}), "token.revoke")
	const ofShop = "invitation.create invitation.accept member.set token.create token.revoke member.remove"
	equal(t, "a maintainer's", w.actions(maintainer, AuditFilter{Project: "shop"}), ofShop)

	w.exec("DELETE FROM projects WHERE name = 'shop'; DELETE FROM users WHERE name = 'maintainer'")
	successor := Member("successor", map[int64]Role{w.project("shop"): Maintainer})
	equal(t, "after deletion", w.actions(admin, AuditFilter{Project: "shop"}), ofShop)
	equal(t, "a new project of that name", w.actions(successor, AuditFilter{Project: "shop"}), "")
	for _, bad := range []AuditFilter{{Limit: -1}, {Limit: 1001}, {Action: "\x00"}, {Project: "\xff"}} {
		w.refused(fmt.Sprint(bad), fault.InvalidRequest, errOf(w.AuditLog(w.ctx, admin, bad)))
	}
}

func TestNoSecretIsStoredOrListed(t *testing.T) {
	w := newWorld(t)
	admin := w.actor(w.user("admin", Admin))
	secrets := []string{password, w.token(admin, Admin, "").Secret, must(w.Invite(w.ctx, admin, NewInvitation{})).Secret, must(w.ResetLink(w.ctx, admin, "admin")).Secret}
	w.mistype(password, home, 1)
	for _, secret := range secrets {
		for _, table := range []string{"users", "tokens", "links", "password_attempts", "audit_events"} {
			equal(t, table, w.number("SELECT count(*) FROM "+table+" r WHERE strpos(r::text, $1) + strpos(r::text, $2) > 0", secret, fmt.Sprintf("%x", secret)), 0)
		}
	}
	listed := string(must(json.Marshal([]any{
		must(w.Account(w.ctx, admin)), must(w.Users(w.ctx, admin)), must(w.Tokens(w.ctx, admin)), must(w.Invitations(w.ctx, admin)),
	})))
	for _, word := range append(secrets, "argon2", "digest") {
		equal(t, "listed", strings.Contains(listed, word), false)
	}
}
