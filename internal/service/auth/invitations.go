package auth

import (
	"cmp"
	"context"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

const (
	invitationDays    = 7
	maxInvitationDays = 30
)

// NewInvitation asks for an invitation. With no role, the account starts without rights.
type NewInvitation struct {
	// Note reminds admins whom it is for.
	Note string `json:"note,omitzero"`
	// Role is admin, or a role in Project.
	Role    Role   `json:"role,omitzero"`
	Project string `json:"project,omitzero"`
	// Days is how long the link works: 7 unless set, and at most 30.
	Days int `json:"days,omitzero"`
}

func (n NewInvitation) check() error {
	if n.Role != "" || n.Project != "" {
		if err := checkGrant(n.Role, n.Project != ""); err != nil {
			return err
		}
		if n.Role != Admin && n.Project == "" {
			return fault.InvalidRequest.New("Name the project in which they are to be a %s.", n.Role)
		}
	}
	if n.Days < 0 || n.Days > maxInvitationDays {
		return fault.InvalidRequest.New("An invitation lasts 1 to %d days.", maxInvitationDays)
	}
	return checkText("note", n.Note)
}

// Invite lets an admin issue a link that makes one account. It works only while they stay an admin.
func (s *Service) Invite(ctx context.Context, actor Actor, request NewInvitation) (IssuedLink, error) {
	return changeAsAdmin(ctx, s, actor, func(q *db.Queries) (link IssuedLink, err error) {
		if err := request.check(); err != nil {
			return link, err
		}
		var project *db.Project
		if request.Project != "" {
			if project, err = projectFor(ctx, q, actor, request.Project, Maintainer); err != nil {
				return link, err
			}
		}
		link, err = issueLink(ctx, q, actor, LinkInvitation, db.LinkCreateParams{
			Note: request.Note, Role: string(request.Role), ProjectID: idOf(project),
			Lifetime: time.Duration(cmp.Or(request.Days, invitationDays)) * day,
		})
		if err != nil {
			return link, err
		}
		return link, audit.Record(ctx, q, actor.Did("invitation.create", project,
			"Issued invitation %d %q with role %s", link.ID, link.Note, cmp.Or(link.Role, "none")))
	})
}

// Invitations lists those that still work, newest first, for an admin.
func (s *Service) Invitations(ctx context.Context, actor Actor) ([]Link, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	rows, err := s.q.LinksInviting(ctx)
	links := make([]Link, len(rows))
	for i, row := range rows {
		links[i] = linkOf(row.Link, "", row.Project)
	}
	return links, err
}

// RevokeInvitation lets an admin withdraw an invitation.
func (s *Service) RevokeInvitation(ctx context.Context, actor Actor, id int64) error {
	if err := actor.RequireAdmin(); err != nil {
		return err
	}
	return s.change(ctx, func(q *db.Queries) error {
		link, err := q.LinkDelete(ctx, id, string(LinkInvitation))
		if err != nil {
			return replaceNoRows(err, fault.NotFound.New("There is no such invitation."))
		}
		project, err := projectByID(ctx, q, link.ProjectID)
		if err != nil {
			return err
		}
		return audit.Record(ctx, q, actor.Did("invitation.revoke", project, "Withdrew invitation %d %q", link.ID, link.Note))
	})
}
