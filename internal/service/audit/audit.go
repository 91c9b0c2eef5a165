// Package audit appends to the log of who changed what.
package audit

import (
	"context"

	"vaglio/internal/model/safetext"
	"vaglio/internal/store/db"
)

// Event is one entry of the audit log. It holds names as well as ids, so it can still be read after a deletion.
type Event struct {
	Actor  string `json:"actor"`
	Client string `json:"client"`
	// Action is a noun and a verb, such as "token.create".
	Action string `json:"action"`
	// ProjectID is 0 for an event that concerns no project.
	ProjectID int64  `json:"project_id,omitzero"`
	Project   string `json:"project,omitzero"`
	Detail    string `json:"detail"`
}

// Record appends the event in the caller's transaction, so it is stored only if the change that it describes is.
func Record(ctx context.Context, q *db.Queries, event Event) error {
	return q.AuditEventAppend(ctx, db.AuditEventAppendParams{
		Actor:     safetext.OneLine(event.Actor),
		Client:    event.Client,
		Action:    event.Action,
		ProjectID: event.ProjectID,
		Project:   event.Project,
		Detail:    safetext.OneLine(event.Detail),
	})
}
