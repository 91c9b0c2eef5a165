package auth

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/fault"
)

func TestOperatorsTokensHaveTheirScope(t *testing.T) {
	w := newWorld(t)
	token := w.token(Operator(), Admin, "")
	equal(t, "prefix, no owner", strings.HasPrefix(token.Secret, "vaglio_") && token.Owner == "", true)
	equal(t, "client", w.bearer(token).Client, fmt.Sprint("token:", token.ID))
	w.hasRoles("admin", w.bearer(token), true, Maintainer, Maintainer)
	for _, role := range ProjectRoles() {
		w.hasRoles("everywhere", w.bearer(w.token(Operator(), role, "")), false, role, role)
		w.hasRoles("in shop", w.bearer(w.token(Operator(), role, "shop")), false, role, "")
	}
	scoped := w.token(Operator(), Viewer, "shop")
	w.exec("DELETE FROM projects WHERE name = 'shop'")
	for _, secret := range []string{scoped.Secret, "", "\x00", TokenPrefix, token.Secret + "A"} {
		w.refused("no token", fault.Unauthenticated, errOf(w.ActorForToken(w.ctx, secret)))
	}
	for _, bad := range []NewToken{
		{Name: " ", Role: Viewer}, {Name: "a\x1b[0m", Role: Viewer}, {Name: strings.Repeat("a", 256), Role: Viewer}, {Name: "ci"},
		{Name: "ci", Role: Admin, Project: "blog"}, {Name: "ci", Role: Viewer, ExpiresAt: new(time.Now())},
	} {
		w.refused(fmt.Sprint(bad), fault.InvalidRequest, errOf(w.CreateToken(w.ctx, Operator(), bad)))
	}
	member := Member("member", map[int64]Role{w.blog: Viewer})
	w.refused("no owner, no operator", fault.Forbidden, errOf(w.CreateToken(w.ctx, member, NewToken{Name: "ci", Role: Viewer})))
}

func TestATokenNeverHasMoreThanItsOwnerHasNow(t *testing.T) {
	w := newWorld(t)
	w.user("admin", Admin)
	session := w.user("owner", Admin)
	owner := w.actor(session)
	full, wide, narrow := w.token(owner, Admin, ""), w.token(owner, Submitter, ""), w.token(owner, Reviewer, "blog")
	w.hasRoles("wide", w.bearer(wide), false, Submitter, Submitter)
	w.hasRoles("narrow", w.bearer(narrow), false, "", Reviewer)
	equal(t, "name", w.bearer(full).Name, "owner (token ci)")

	must(w.SetAdmin(w.ctx, Operator(), "owner", false))
	check(w.SetMember(w.ctx, Operator(), "shop", "owner", Reviewer))
	w.hasRoles("full", w.bearer(full), false, Reviewer, "")
	w.hasRoles("wide", w.bearer(wide), false, Submitter, "")
	every, ids := w.bearer(narrow).Visible()
	equal(t, "narrow sees nothing", !every && len(ids) == 0, true)
	check(w.SetMember(w.ctx, Operator(), "blog", "owner", Viewer))
	w.hasRoles("narrow", w.bearer(narrow), false, "", Viewer)
	for _, role := range []Role{Maintainer, Admin} {
		w.refused(string(role), fault.Forbidden, errOf(w.CreateToken(w.ctx, w.actor(session), NewToken{Name: "ci", Role: role})))
	}
}

func TestATokenMintsNothingWiderOrLongerLived(t *testing.T) {
	w := newWorld(t)
	for _, maker := range []Actor{Operator(), w.actor(w.user("admin", Admin))} {
		parent := must(w.CreateToken(w.ctx, maker, NewToken{Name: "ci", Role: Submitter, Project: "shop", ExpiresAt: new(time.Now().Add(time.Hour))}))
		actor := w.bearer(parent)
		for _, wider := range []NewToken{
			{Role: Reviewer, Project: "shop"}, {Role: Viewer}, {Role: Admin}, {Role: Viewer, Project: "shop", ExpiresAt: new(parent.ExpiresAt.Add(time.Second))},
		} {
			wider.Name = "wider"
			w.refused(fmt.Sprint(wider), fault.Forbidden, errOf(w.CreateToken(w.ctx, actor, wider)))
		}
		w.refused("another project", fault.NotFound, errOf(w.CreateToken(w.ctx, actor, NewToken{Name: "ci", Role: Viewer, Project: "blog"})))
		child := w.token(actor, Viewer, "shop")
		equal(t, "inherits", child.ExpiresAt.Equal(*parent.ExpiresAt) && child.Owner == parent.Owner, true)
		check(w.RevokeToken(w.ctx, maker, parent.ID))
		for _, token := range []IssuedToken{parent, child} {
			w.refused("revoked", fault.Unauthenticated, errOf(w.ActorForToken(w.ctx, token.Secret)))
		}
		w.refused("in flight", fault.Unauthenticated, errOf(w.CreateToken(w.ctx, actor, NewToken{Name: "late", Role: Viewer, Project: "shop"})))
	}
}

func TestTokensAreListedAndRevokedOnlyByTheirOwn(t *testing.T) {
	w := newWorld(t)
	owner, other := w.actor(w.user("owner", Viewer)), w.actor(w.user("other", Maintainer))
	first, second, operators := w.token(owner, Viewer, "shop"), w.token(owner, Viewer, ""), w.token(Operator(), Viewer, "")
	for actor, want := range map[*Actor]int{new(Operator()): 3, &owner: 2, &other: 0, {}: 0, new(w.bearer(first)): 1, new(w.bearer(operators)): 1} {
		equal(t, actor.Name, len(must(w.Tokens(w.ctx, *actor))), want)
	}
	for _, actor := range []Actor{other, {}, w.bearer(first), w.bearer(operators)} {
		w.refused(actor.Name, fault.NotFound, w.RevokeToken(w.ctx, actor, second.ID))
	}
	w.refused("id 0", fault.NotFound, w.RevokeToken(w.ctx, owner, 0))
	check(w.RevokeToken(w.ctx, owner, second.ID))
	equal(t, "left", must(w.Tokens(w.ctx, owner))[0].ID, first.ID)
}

func TestLastUseAndExpiry(t *testing.T) {
	w := newWorld(t)
	token := w.token(Operator(), Viewer, "")
	use := func() time.Time {
		w.bearer(token)
		return *must(w.Tokens(w.ctx, Operator()))[0].LastUsedAt
	}
	first := use()
	equal(t, "within the minute", use().Equal(first), true)
	w.exec("UPDATE tokens SET last_used_at = last_used_at - interval '61 seconds'")
	equal(t, "after it", use().After(first), true)
	w.exec("UPDATE tokens SET expires_at = now()")
	w.refused("expired", fault.Unauthenticated, errOf(w.ActorForToken(w.ctx, token.Secret)))
}

func TestEachRequestCostsOneTripToTheDatabase(t *testing.T) {
	w := newWorld(t)
	session := w.user("reviewer", Reviewer)
	token := w.token(w.actor(session), Viewer, "")
	before := w.pool.Stat().AcquireCount()
	w.actor(session)
	w.bearer(token)
	equal(t, "trips", w.pool.Stat().AcquireCount()-before, 2)
}
