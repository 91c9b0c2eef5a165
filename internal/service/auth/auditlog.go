package auth

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

const (
	auditPageSize    = 50
	maxAuditPageSize = 1000
)

// AuditFilter chooses a page of the audit log.
type AuditFilter struct {
	// Action is a full name, such as "token.create", or only the part before the dot.
	Action  string
	Project string
	// Actor is a name, in any case. A person's name also finds what their tokens did.
	Actor string
	// Cursor is the NextCursor of the page before.
	Cursor int64
	// Limit is 50 unless set, and at most 1,000.
	Limit int
}

// AuditEntry is a recorded event.
type AuditEntry struct {
	ID int64     `json:"id"`
	At time.Time `json:"at"`
	audit.Event
}

// AuditPage holds entries, newest first. NextCursor is 0 on the last page.
type AuditPage struct {
	Items      []AuditEntry `json:"items"`
	NextCursor int64        `json:"next_cursor,omitzero"`
}

// AuditLog shows an admin everything, deleted projects included, and a maintainer their project.
func (s *Service) AuditLog(ctx context.Context, actor Actor, filter AuditFilter) (AuditPage, error) {
	if err := cmp.Or(checkText("action", filter.Action), checkText("project", filter.Project), checkText("actor", filter.Actor)); err != nil {
		return AuditPage{}, err
	}
	if filter.Limit < 0 || filter.Limit > maxAuditPageSize {
		return AuditPage{}, fault.InvalidRequest.New("The limit is 1 to %d.", maxAuditPageSize)
	}
	limit := cmp.Or(filter.Limit, auditPageSize)
	query := db.AuditEventsParams{Before: cmp.Or(filter.Cursor, math.MaxInt64), PageSize: int32(limit + 1)}
	query.Action, query.Actor = strings.ToLower(filter.Action), filter.Actor
	switch {
	case actor.Admin:
		query.Project = filter.Project
	case filter.Project == "":
		return AuditPage{}, fault.Forbidden.New("The whole audit log needs the admin role. Name a project that you maintain.")
	default:
		// Filter by id, not by name: a deleted project may have had this name and other maintainers.
		project, err := projectFor(ctx, s.q, actor, filter.Project, Maintainer)
		if err != nil {
			return AuditPage{}, err
		}
		query.ProjectID = project.ID
	}
	rows, err := s.q.AuditEvents(ctx, query)
	page := AuditPage{Items: []AuditEntry{}}
	if len(rows) > limit {
		rows, page.NextCursor = rows[:limit], rows[limit-1].ID
	}
	for _, row := range rows {
		page.Items = append(page.Items, AuditEntry{ID: row.ID, At: row.HappenedAt, Event: audit.Event{
			Actor: row.Actor, Client: row.Client, Action: row.Action, ProjectID: row.ProjectID, Project: row.Project, Detail: row.Detail,
		}})
	}
	return page, err
}
