package auth

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
)

func TestEachRoleIncludesThoseBeforeIt(t *testing.T) {
	roles := []Role{Viewer, Submitter, Reviewer, Maintainer}
	for i, held := range roles {
		actor := Member("member", map[int64]Role{1: held})
		for j, needed := range roles {
			err := actor.Require(1, needed)
			equal(t, string(held+" as "+needed), err == nil, i >= j)
			if i < j && (!fault.Is(err, fault.Forbidden) || !strings.Contains(err.Error(), string(needed))) {
				t.Errorf("%s as %s: %v", held, needed, err)
			}
			equal(t, "another project is hidden", errors.Is(actor.Require(2, needed), ErrNoProject), true)
			equal(t, "nobody", Actor{}.Can(1, needed), false)
			equal(t, "operator and system", Operator().Can(1, needed) && System().Can(1, needed), true)
		}
		equal(t, "an unknown role", actor.Can(1, "owner") || actor.Can(1, ""), false)
		equal(t, "admin", fault.Is(actor.RequireAdmin(), fault.Forbidden), true)
	}
}

func TestVisible(t *testing.T) {
	every, ids := Member("member", map[int64]Role{3: Viewer, 1: Maintainer, 2: ""}).Visible()
	equal(t, "a member", !every && slices.Equal(ids, []int64{1, 3}), true)
	every, ids = Actor{}.Visible()
	equal(t, "nobody", !every && len(ids) == 0, true)
	every, _ = Operator().Visible()
	equal(t, "an admin", every, true)
}

func TestEveryUseCaseChecksPermission(t *testing.T) {
	w := newWorld(t)
	w.user("admin", Admin)
	w.user("target", "")
	actors := map[Role]Actor{"": Member("outsider", map[int64]Role{w.blog: Maintainer})}
	for _, role := range ProjectRoles() {
		actors[role] = w.actor(w.user(string(role), role))
	}
	for role, actor := range actors {
		for what, err := range map[string]error{
			"users":       errOf(w.Users(w.ctx, actor)),
			"promote":     errOf(w.SetAdmin(w.ctx, actor, "target", true)),
			"disable":     errOf(w.SetDisabled(w.ctx, actor, "target", true)),
			"reset":       errOf(w.ResetLink(w.ctx, actor, "target")),
			"invite":      errOf(w.Invite(w.ctx, actor, NewInvitation{})),
			"invitations": errOf(w.Invitations(w.ctx, actor)),
			"withdraw":    w.RevokeInvitation(w.ctx, actor, 1),
			"whole log":   errOf(w.AuditLog(w.ctx, actor, AuditFilter{})),
		} {
			w.refused(actor.Name+": "+what, fault.Forbidden, err)
		}
		for _, project := range []string{"shop", "missing"} {
			for i, err := range []error{
				errOf(w.Members(w.ctx, actor, project)),
				w.SetMember(w.ctx, actor, project, "target", Viewer),
				w.RemoveMember(w.ctx, actor, project, "target"),
				errOf(w.AuditLog(w.ctx, actor, AuditFilter{Project: project})),
				errOf(w.CreateToken(w.ctx, actor, NewToken{Name: "ci", Role: Maintainer, Project: project})),
			} {
				right := fault.Is(err, fault.Forbidden)
				if role == "" || project == "missing" {
					right = errors.Is(err, ErrNoProject)
				} else if role == Maintainer {
					right = err == nil
				}
				if !right {
					t.Errorf("%s in %s, call %d: %v", actor.Name, project, i, err)
				}
			}
		}
	}
}
