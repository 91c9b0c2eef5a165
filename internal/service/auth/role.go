package auth

import (
	"slices"

	"vaglio/internal/model/fault"
)

// Role is what someone may do in a project. Each includes the ones before it.
type Role string

// The roles, lowest first.
const (
	Viewer     Role = "viewer"
	Submitter  Role = "submitter"
	Reviewer   Role = "reviewer"
	Maintainer Role = "maintainer"
	// Admin is global, not a role in a project. A token, an invitation or a group can grant it.
	Admin Role = "admin"
)

var rolesByRank = []Role{Viewer, Submitter, Reviewer, Maintainer, Admin}

// ProjectRoles lists the roles that a member can have, lowest first.
func ProjectRoles() []Role { return slices.Clone(rolesByRank[:Admin.rank()]) }

// rank is -1 for no role and for an unknown one.
func (r Role) rank() int { return slices.Index(rolesByRank, r) }

func (r Role) includes(other Role) bool { return other.rank() >= 0 && r.rank() >= other.rank() }

func higher(a, b Role) Role {
	if b.rank() > a.rank() {
		return b
	}
	return a
}

func lower(a, b Role) Role {
	if b.rank() < a.rank() {
		return b
	}
	return a
}

// checkGrant validates a role that is about to be granted, either in one project or globally.
func checkGrant(role Role, inProject bool) error {
	switch {
	case role.rank() < 0:
		return fault.InvalidRequest.New("%.40q is not a role. Use viewer, submitter, reviewer, maintainer or, without a project, admin.", role)
	case role == Admin && inProject:
		return fault.InvalidRequest.New("The admin role covers every project. For one project, use maintainer.")
	}
	return nil
}
