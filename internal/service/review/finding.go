package review

import (
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// load returns the findings with those ordinals, in order, as they stood at the snapshot's revision.
func (r snapshot) load(ctx context.Context, ordinals []uint32) ([]apitype.Finding, error) {
	if len(ordinals) == 0 {
		return []apitype.Finding{}, nil
	}
	rows, err := r.queries.Findings(ctx, r.ids(ordinals))
	if err != nil {
		return nil, err
	}
	decided := slices.DeleteFunc(slices.Clone(ordinals), func(ordinal uint32) bool { return !r.Decided.Contains(ordinal) })
	inForce, err := latestDecisions(ctx, r.queries, r.ids(decided), r.LastDecision)
	if err != nil {
		return nil, err
	}
	fresh, regressions := r.Any(facet.New, facet.Yes), r.Any(facet.Regression, facet.Yes)
	findings := make([]apitype.Finding, len(rows))
	for i := range rows {
		row, f := &rows[i], &findings[i]
		_, ordinal := finding.Split(row.ID)
		*f = apitype.Finding{
			ID: row.ID, ScanID: row.ScanID, Scanner: row.Scanner, Rule: row.Rule,
			Category: finding.Category(row.Category), Severity: finding.Severity(row.Severity),
			Path: row.Path, Line: row.Line, Column: row.StartColumn, EndLine: row.EndLine,
			Message: row.Message, Snippet: row.Snippet, SnippetLine: row.SnippetLine,
			Fingerprint: finding.Fingerprint(row.Fingerprint).String(), Twins: row.Twins,
			New: fresh.Contains(ordinal), Regression: regressions.Contains(ordinal), SuppressedInSource: row.SuppressedInSource,
			State: finding.Open, Revision: 1,
		}
		if err := json.Unmarshal([]byte(row.Metadata), &f.Metadata); err != nil {
			return nil, err
		}
		if latest, ok := inForce[row.ID]; ok {
			f.Decision, f.Revision, f.State, f.Suppressed = latest.Decision, latest.revision, latest.State, latest.State.Suppressed()
		}
	}
	return findings, nil
}

type numberedDecision struct {
	*apitype.Decision
	revision int32
}

// latestDecisions returns, by finding, the last decision whose id is at most upto.
func latestDecisions(ctx context.Context, queries *db.Queries, findingIDs []int64, upto int64) (map[int64]numberedDecision, error) {
	if len(findingIDs) == 0 {
		return nil, nil
	}
	links, err := queries.FindingDecisionsLatest(ctx, findingIDs, upto)
	if err != nil {
		return nil, err
	}
	decisions, err := loadDecisions(ctx, queries, links, func(link db.FindingDecision) int64 { return link.DecisionID })
	latest := make(map[int64]numberedDecision, len(links))
	for _, link := range links {
		if decision := decisions[link.DecisionID]; decision != nil { // Its scan may just have been deleted.
			latest[link.FindingID] = numberedDecision{decision, link.Revision}
		}
	}
	return latest, err
}

// loadDecisions reads, by id, the decisions that the rows refer to.
func loadDecisions[Row any](ctx context.Context, queries *db.Queries, rows []Row, id func(Row) int64) (map[int64]*apitype.Decision, error) {
	decisions := map[int64]*apitype.Decision{}
	for _, row := range rows {
		decisions[id(row)] = nil
	}
	if len(decisions) == 0 {
		return decisions, nil
	}
	stored, err := queries.Decisions(ctx, slices.Collect(maps.Keys(decisions)))
	for _, row := range stored {
		decision := &apitype.Decision{
			Kind: row.Kind, State: row.State, Reason: row.Reason, By: row.Actor, At: row.DecidedAt, ExpiresAt: row.ExpiresAt,
			OriginBy: row.OriginActor, ScanID: row.ScanID,
		}
		if row.OriginScanID != nil {
			decision.OriginScanID = *row.OriginScanID
		}
		decisions[row.ID] = decision
	}
	return decisions, err
}
