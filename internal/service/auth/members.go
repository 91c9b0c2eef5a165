package auth

import (
	"context"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

// Membership is an account's role in a project.
type Membership struct {
	User string `json:"user"`
	// Role is the effective one: the higher of GrantedRole and ProviderRole.
	Role         Role `json:"role"`
	GrantedRole  Role `json:"granted_role,omitzero"`
	ProviderRole Role `json:"provider_role,omitzero"`
	Disabled     bool `json:"disabled"`
}

// Members lists the accounts with a role in a project, for its maintainers. Admins have access without being listed.
func (s *Service) Members(ctx context.Context, actor Actor, projectName string) ([]Membership, error) {
	project, err := projectFor(ctx, s.q, actor, projectName, Maintainer)
	if err != nil {
		return nil, err
	}
	grants, err := s.q.Members(ctx, project.ID)
	members := []Membership{}
	for i, grant := range grants {
		if i == 0 || grants[i-1].Name != grant.Name {
			members = append(members, Membership{User: grant.Name, Disabled: grant.Disabled})
		}
		member, role := &members[len(members)-1], Role(grant.Role)
		member.Role = higher(member.Role, role)
		if grant.FromProvider {
			member.ProviderRole = higher(member.ProviderRole, role)
		} else {
			member.GrantedRole = role
		}
	}
	return members, err
}

// SetMember lets a maintainer give an account a role in the project, in place of the one granted before.
func (s *Service) SetMember(ctx context.Context, actor Actor, projectName, userName string, role Role) error {
	return s.changeMember(ctx, actor, projectName, userName, func(q *db.Queries, m membership) error {
		if err := checkGrant(role, true); err != nil {
			return err
		}
		return m.set(ctx, q, actor, role)
	})
}

// RemoveMember lets a maintainer take back a role that was granted by hand.
func (s *Service) RemoveMember(ctx context.Context, actor Actor, projectName, userName string) error {
	return s.changeMember(ctx, actor, projectName, userName, func(q *db.Queries, m membership) error {
		return m.remove(ctx, q, actor)
	})
}

// ReplaceGrant changes the role that was granted by hand, provided that it is still the one that the maintainer saw.
// An empty role stands for none. Repeating a change is no conflict. It returns the account's role from all sources.
func (s *Service) ReplaceGrant(ctx context.Context, actor Actor, projectName, userName string, seen, next Role) (effective Role, err error) {
	err = s.changeMember(ctx, actor, projectName, userName, func(q *db.Queries, m membership) error {
		if err := m.replace(ctx, q, actor, seen, next); err != nil {
			return err
		}
		if m.user.Disabled {
			effective = next
			return nil
		}
		member, err := sessionActor(ctx, q, m.user.ID, m.user.SessionEpoch)
		effective = member.RoleIn(m.project.ID)
		return err
	})
	return effective, err
}

func (s *Service) changeMember(ctx context.Context, actor Actor, projectName, userName string, edit func(*db.Queries, membership) error) error {
	return s.change(ctx, func(q *db.Queries) error {
		project, err := projectFor(ctx, q, actor, projectName, Maintainer)
		if err != nil {
			return err
		}
		user, err := userNamed(ctx, q, userName)
		if err != nil {
			return err
		}
		return edit(q, membership{project: project, user: user})
	})
}

// membership identifies one row of the members table.
type membership struct {
	project      *db.Project
	user         db.User
	fromProvider bool
}

func (m membership) set(ctx context.Context, q *db.Queries, actor Actor, role Role) error {
	written, err := q.MemberSet(ctx, db.MemberSetParams{UserID: m.user.ID, ProjectID: m.project.ID, FromProvider: m.fromProvider, Role: string(role)})
	if err != nil || written == 0 {
		return err
	}
	return audit.Record(ctx, q, actor.Did("member.set", m.project, "Made %s a %s%s", m.user.Name, role, m.origin()))
}

func (m membership) replace(ctx context.Context, q *db.Queries, actor Actor, seen, next Role) error {
	stored, err := q.MemberRole(ctx, m.user.ID, m.project.ID, m.fromProvider)
	if err := replaceNoRows(err, nil); err != nil {
		return err
	}
	switch held := Role(stored); {
	case held == next:
		return nil
	case held != seen && seen == "":
		return fault.AlreadyExists.New("%s is already a %s. Change the role in their row.", m.user.Name, held)
	case held != seen && held == "":
		return fault.RevisionConflict.New("%s was removed meanwhile, so nothing was changed.", m.user.Name)
	case held != seen:
		return fault.RevisionConflict.New("%s was made a %s meanwhile, so nothing was changed.", m.user.Name, held)
	case next == "":
		return m.remove(ctx, q, actor)
	}
	if err := checkGrant(next, true); err != nil {
		return err
	}
	return m.set(ctx, q, actor, next)
}

// raise gives the role unless the account already has a higher one.
func (m membership) raise(ctx context.Context, q *db.Queries, actor Actor, role Role) error {
	held, err := q.MemberRole(ctx, m.user.ID, m.project.ID, m.fromProvider)
	if err := replaceNoRows(err, nil); err != nil {
		return err
	}
	return m.set(ctx, q, actor, higher(Role(held), role))
}

func (m membership) remove(ctx context.Context, q *db.Queries, actor Actor) error {
	removed, err := q.MemberRemove(ctx, m.user.ID, m.project.ID, m.fromProvider)
	if err != nil {
		return err
	}
	if removed == 0 {
		return fault.NotFound.New("%s was granted no role in this project. A role that comes from a group ends at the identity provider.", m.user.Name)
	}
	return audit.Record(ctx, q, actor.Did("member.remove", m.project, "Removed %s%s", m.user.Name, m.origin()))
}

func (m membership) origin() string {
	if m.fromProvider {
		return " by their groups"
	}
	return ""
}
