// Package auth knows who is asking and what they may do: accounts, roles, tokens and sign-in.
package auth

import (
	"fmt"
	"maps"
	"slices"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

// ErrNoProject is returned both for a missing project and for one that the actor may not see, so that names do not leak.
var ErrNoProject error = fault.NotFound.New("There is no such project, or you have no role in it.")

const (
	systemName   = "system"
	operatorName = "operator"
)

// Actor is the person, token or process behind a request, with their rights when it began. The zero Actor may do nothing.
type Actor struct {
	// Client identifies the actor, for idempotency keys and the audit log: "user:7", "token:3", "system" or "operator".
	Client string
	// Name is shown in histories.
	Name string
	// UserID is the account, or a token's owner. TokenID is 0 in a session.
	UserID, TokenID int64
	Admin           bool

	roleInEveryProject Role
	roles              map[int64]Role
}

// System is Vaglio acting by itself.
func System() Actor { return Actor{Client: systemName, Name: systemName, Admin: true} }

// Operator is whoever runs commands on the host.
func Operator() Actor { return Actor{Client: operatorName, Name: operatorName, Admin: true} }

// Member returns an actor with the given roles, by project id, and no other right.
func Member(name string, roles map[int64]Role) Actor {
	return Actor{Client: "member:" + name, Name: name, roles: roles}
}

// RoleIn returns the actor's role in a project, or "". An admin maintains every project.
func (a Actor) RoleIn(projectID int64) Role {
	if a.Admin {
		return Maintainer
	}
	return higher(a.roleInEveryProject, a.roles[projectID])
}

// Can reports whether the actor has at least the role in the project.
func (a Actor) Can(projectID int64, role Role) bool { return a.RoleIn(projectID).includes(role) }

// Require returns ErrNoProject if the actor may not see the project, and Forbidden if their role is too low.
func (a Actor) Require(projectID int64, role Role) error {
	switch {
	case a.Can(projectID, role):
		return nil
	case !a.Can(projectID, Viewer):
		return ErrNoProject
	}
	return fault.Forbidden.New("This needs the %s role in the project, and yours is %s.", role, a.RoleIn(projectID))
}

// RequireAdmin returns Forbidden unless the actor is an admin.
func (a Actor) RequireAdmin() error {
	if !a.Admin {
		return fault.Forbidden.New("This needs the admin role.")
	}
	return nil
}

// Visible says which projects the actor may see: every one, or those listed.
func (a Actor) Visible() (every bool, projectIDs []int64) {
	if a.Admin || a.roleInEveryProject != "" {
		return true, nil
	}
	return false, slices.DeleteFunc(slices.Sorted(maps.Keys(a.roles)), func(id int64) bool { return !a.Can(id, Viewer) })
}

// Did builds the audit event for something that this actor did. The project may be nil.
func (a Actor) Did(action string, project *db.Project, format string, args ...any) audit.Event {
	event := audit.Event{Actor: a.Name, Client: a.Client, Action: action, Detail: fmt.Sprintf(format, args...)}
	if project != nil {
		event.ProjectID, event.Project = project.ID, project.Name
	}
	return event
}
