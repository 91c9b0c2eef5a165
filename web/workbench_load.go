package web

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"vaglio/internal/model/facet"
	"vaglio/internal/service/access"
	"vaglio/internal/service/review"
	"vaglio/internal/service/secondopinion"
	"vaglio/views/workbench"
)

// countedFacets are those with few values. Rules are counted only when their menu is opened.
var countedFacets = []facet.Name{facet.Severity, facet.State, facet.Scanner, facet.Category, facet.New, facet.Regression, facet.SuppressedInSource, facet.Doubtful, facet.Exploited, review.AdviceFacet}

// workbenchLoader fills in a workbench.View from the database.
type workbenchLoader struct {
	workbench.View
	reviews *review.Service
	advisor *secondopinion.Service
}

func (b *workbenchLoader) source() (int64, review.Filter) { return b.Place.Source(b.Scan.Coverage) }

// load reads the list, and opens the finding that the place names or else the first.
func (b *workbenchLoader) load(ctx context.Context) error {
	if err := b.loadList(ctx); err != nil {
		return err
	}
	if b.Place.Finding != 0 {
		// If the finding was deleted, the list and any typed reason are still shown.
		if err := b.open(ctx, b.Place.Finding); !errors.Is(err, access.ErrNoFinding) {
			return err
		}
		b.Place.Finding, b.Refusal = 0, cmp.Or(b.Refusal, errFindingGone)
	}
	if len(b.List.Rows) == 0 {
		return nil
	}
	return b.open(ctx, b.List.Rows[0].ID)
}

func (b *workbenchLoader) loadList(ctx context.Context) error {
	scanID, filter := b.source()
	query := review.Query{Filter: filter, Sort: b.Place.Sort, Limit: workbench.PageSize, Cursor: b.Place.Cursor, From: b.Place.From, AnyRevision: true, Counts: countedFacets}
	if b.Place.Group != "" {
		query.Limit, query.Cursor, query.From = 1, "", 0
	}
	page, err := b.reviews.List(ctx, b.Actor, scanID, query)
	changed := page.Changed
	if err == nil && len(page.Items) == 0 && page.PreviousCursor != nil {
		query.Cursor = *page.PreviousCursor
		page, err = b.reviews.List(ctx, b.Actor, scanID, query)
	}
	if err != nil {
		return err
	}
	b.List = workbench.List{Total: page.Total, Offset: page.Offset, Revision: page.Revision, Changed: changed, Counts: page.Counts, Advised: page.Advised}
	if b.Place.Group != "" {
		return b.loadGroups(ctx)
	}
	for _, item := range page.Items {
		b.List.Rows = append(b.List.Rows, workbench.Row{Finding: item})
	}
	// Replace the cursor in the URL with the id of the page's first finding. A decision makes a cursor stale, but not an
	// id.
	if b.Place.Cursor, b.Place.From = "", 0; page.Offset > 0 && len(page.Items) > 0 {
		b.Place.From = page.Items[0].ID
	}
	at := func(cursor *string) *workbench.Place {
		if cursor == nil {
			return nil
		}
		place := b.Place.Top()
		place.Cursor = *cursor
		return &place
	}
	b.List.Previous, b.List.Next, b.List.Last = at(page.PreviousCursor), at(page.NextCursor), at(page.LastCursor)
	return nil
}

func (b *workbenchLoader) loadGroups(ctx context.Context) error {
	scanID, filter := b.source()
	groups, err := b.reviews.Groups(ctx, b.Actor, scanID, filter, b.Place.Group, b.Place.Offset, workbench.PageSize)
	if err != nil {
		return err
	}
	last := max(groups.Total-1, 0) / workbench.PageSize * workbench.PageSize
	if len(groups.Items) == 0 && b.Place.Offset > last {
		b.Place.Offset = last
		return b.loadGroups(ctx)
	}
	b.List.Total, b.List.Offset = groups.Total, b.Place.Offset
	for _, group := range groups.Items {
		b.List.Rows = append(b.List.Rows, workbench.Row{Finding: group.Example, Group: group.Value, Count: group.Count})
	}
	at := func(offset int) *workbench.Place {
		place := b.Place.Top()
		place.Offset = offset
		return &place
	}
	if b.Place.Offset > 0 {
		b.List.Previous = at(max(b.Place.Offset-workbench.PageSize, 0))
	}
	if next := b.Place.Offset + workbench.PageSize; next < groups.Total {
		b.List.Next, b.List.Last = at(next), at(last)
	}
	return nil
}

// open reads a finding, and how many findings each wider decision would reach.
func (b *workbenchLoader) open(ctx context.Context, id int64) error {
	scanID, _ := b.source()
	detail, err := b.reviews.Get(ctx, b.Actor, id)
	if err != nil || detail.ScanID != scanID {
		return cmp.Or[error](err, access.ErrNoFinding)
	}
	b.Open = &workbench.Open{Detail: detail, Chosen: b.Place.Finding != 0, ScopeCounts: map[string]int{}}
	if b.Open.Advisor, err = b.advisor.PanelState(ctx, b.Actor, detail); err != nil || !b.Decides() {
		return err
	}
	scopes := b.Place.Scopes(detail)
	names := slices.Collect(maps.Keys(scopes))
	filters := make([]review.Filter, len(names))
	for i, name := range names {
		filters[i] = scopes[name]
	}
	counts, _, err := b.reviews.Count(ctx, b.Actor, scanID, filters...)
	for i, count := range counts {
		b.Open.ScopeCounts[names[i]] = count
	}
	return err
}

// advance reads the list after a decision, and opens the first row that follows.
func (b *workbenchLoader) advance(ctx context.Context, follows func(workbench.Row) bool) error {
	if err := b.loadList(ctx); err != nil {
		return err
	}
	if !slices.ContainsFunc(b.List.Rows, follows) && b.List.Next != nil {
		b.Place = *b.List.Next
		if err := b.loadList(ctx); err != nil {
			return err
		}
		b.List.Changed = false
	}
	if b.Place.Finding = 0; len(b.List.Rows) == 0 {
		return nil
	}
	at := slices.IndexFunc(b.List.Rows, follows)
	if b.Place.Finding = b.List.Rows[len(b.List.Rows)-1].ID; at >= 0 {
		b.Place.Finding = b.List.Rows[at].ID
	}
	if err := b.open(ctx, b.Place.Finding); err != nil {
		return err
	}
	b.Open.Wrapped = at < 0
	return nil
}
