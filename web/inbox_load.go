package web

import (
	"context"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/review"
	"vaglio/views/workbench"
)

// inboxLoader fills in the inbox for its place.
type inboxLoader struct {
	workbench.Inbox
	server *server
	// listed says that the list has been loaded.
	listed bool
}

// load reads the list, and opens the place's alert or else the first.
func (b *inboxLoader) load(ctx context.Context) error {
	if err := b.loadList(ctx); err != nil {
		return err
	}
	if b.Place.Alert != 0 || b.Place.Alone {
		// A link to a list still works when the alert that was open in it has gone with its project.
		if err := b.open(ctx, b.Place.Alert); b.Place.Alone || !fault.Is(err, fault.NotFound) {
			return err
		}
		b.Place.Alert = 0
	}
	if len(b.List.Rows) == 0 {
		return nil
	}
	return b.open(ctx, b.List.Rows[0].First.ID)
}

func (b *inboxLoader) loadList(ctx context.Context) (err error) {
	alerts := b.server.Alerts
	b.List, b.listed = workbench.AlertList{}, true
	// This is read first, so that a change during the rest is reported as one.
	if b.List.Revision, err = alerts.Revision(ctx, b.Actor); err != nil || b.Place.Alone {
		return err
	}
	if b.Place.Group != "" {
		err = b.loadGroups(ctx)
	} else {
		err = b.loadAlerts(ctx)
	}
	switch {
	case err != nil || len(b.List.Rows) > 0:
	case b.Place.Cursor != "" || b.Place.Offset > 0:
		// The page has been emptied, so the list starts again.
		b.Place.Cursor, b.Place.Offset = "", 0
		return b.loadList(ctx)
	case b.Place.Group != alert.ByPackage:
		b.List.Elsewhere, _, err = alerts.Count(ctx, b.Actor, b.Place.Widened().Filter)
	}
	return err
}

func (b *inboxLoader) loadAlerts(ctx context.Context) error {
	page, err := b.server.Alerts.List(ctx, b.Actor, alert.Query{Filter: b.Place.Filter, Sort: b.Place.Sort, Cursor: b.Place.Cursor, Limit: workbench.PageSize})
	at := func(cursor *string) *workbench.InboxPlace {
		if cursor == nil {
			return nil
		}
		return &workbench.InboxPlace{Filter: b.Place.Filter, Sort: b.Place.Sort, Cursor: *cursor}
	}
	b.List.Total, b.List.Offset, b.List.Extent, b.List.Previous, b.List.Next = page.Total, page.Offset, page.Extent, at(page.PreviousCursor), at(page.NextCursor)
	for _, item := range page.Items {
		b.List.Rows = append(b.List.Rows, alert.Group{First: item})
	}
	return err
}

func (b *inboxLoader) loadGroups(ctx context.Context) error {
	offset := b.Place.Offset
	page, err := b.server.Alerts.Groups(ctx, b.Actor, b.Place.Filter, b.Place.Group, offset, workbench.PageSize)
	b.List.Rows, b.List.Total, b.List.Offset, b.List.Extent = page.Items, page.Total, offset, page.Extent
	if offset > 0 {
		b.List.Previous = &workbench.InboxPlace{Filter: b.Place.Filter, Group: b.Place.Group, Offset: max(offset-workbench.PageSize, 0)}
	}
	if offset+workbench.PageSize < page.Total {
		b.List.Next = &workbench.InboxPlace{Filter: b.Place.Filter, Group: b.Place.Group, Offset: offset + workbench.PageSize}
	}
	return err
}

func (b *inboxLoader) open(ctx context.Context, id int64) (err error) {
	s, opened := b.server, &workbench.OpenAlert{Chosen: id == b.Place.Alert, PublicURL: b.server.PublicURL}
	if opened.AlertDetail, err = s.Alerts.Get(ctx, b.Actor, id); err != nil {
		return err
	}
	if opened.Project, err = s.Projects.Get(ctx, b.Actor, opened.Alert.Project); err != nil {
		return err
	}
	if err := b.loadLead(ctx, opened); err != nil {
		return err
	}
	if b.Reviews(opened.Alert) {
		if opened.OwnerChoices, err = s.Alerts.OwnerChoices(ctx, b.Actor, opened.ProjectID); err != nil {
			return err
		}
	}
	if b.Open = opened; b.Decides(opened.Alert) && !b.Place.Alone {
		return b.countScopes(ctx)
	}
	return nil
}

func (b *inboxLoader) loadLead(ctx context.Context, opened *workbench.OpenAlert) (err error) {
	if len(opened.Findings) == 0 {
		opened.Lead = review.Detail{Finding: workbench.FindingOf(opened.Alert)}
		return nil
	}
	lead := opened.Findings[max(slices.IndexFunc(opened.Findings, func(f apitype.AlertFinding) bool { return f.Rule == opened.Rule && f.Path == opened.Path }), 0)]
	if opened.Lead, err = b.server.Review.Get(ctx, b.Actor, lead.ID); err != nil || opened.Project.ForgeURL == "" {
		return err
	}
	scanned, err := b.server.Scans.Get(ctx, b.Actor, lead.ScanID)
	opened.Commit = scanned.Commit
	return err
}

func (b *inboxLoader) countScopes(ctx context.Context) (err error) {
	counts := map[string]int{workbench.ScopeAll: b.List.Decidable}
	b.Open.ScopeCounts = counts
	if !b.listed {
		if _, counts[workbench.ScopeAll], err = b.server.Alerts.Count(ctx, b.Actor, b.Place.Filter); err != nil {
			return err
		}
	}
	if by, value := b.Place.Group, alert.GroupOf(b.Place.Group, b.Open.Alert); value != "" {
		_, counts[by], err = b.server.Alerts.Count(ctx, b.Actor, b.Place.Into(by, value).Filter)
	}
	return err
}

// loadDone looks up one of the actor's recent decisions, for a page that is shown after a redirect.
func (b *inboxLoader) loadDone(ctx context.Context, id int64) error {
	if id == 0 {
		return nil
	}
	recent, err := b.server.Alerts.Recent(ctx, b.Actor)
	if at := slices.IndexFunc(recent, func(made apitype.AlertDecision) bool { return made.ID == id }); at >= 0 {
		b.Done = recent[at]
	}
	return err
}

// advance reads the list after a decision, and opens the first row that comes after the decided ones.
func (b *inboxLoader) advance(ctx context.Context, isAfter func(alert.Group) bool) error {
	if b.Place.Alone {
		return b.load(ctx)
	}
	if err := b.loadList(ctx); err != nil {
		return err
	}
	if !slices.ContainsFunc(b.List.Rows, isAfter) && b.List.Next != nil {
		b.Place = *b.List.Next
		if err := b.loadList(ctx); err != nil {
			return err
		}
	}
	if b.Place.Alert = 0; len(b.List.Rows) == 0 {
		return nil
	}
	at := slices.IndexFunc(b.List.Rows, isAfter)
	b.Place.Alert = b.List.Rows[max(at, 0)].First.ID
	if err := b.open(ctx, b.Place.Alert); err != nil {
		return err
	}
	b.Open.Wrapped = at < 0
	return nil
}
