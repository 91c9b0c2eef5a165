package review

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// Finding is a piece of evidence together with where review has put it.
type Finding struct {
	ID          int64            `json:"id"`
	ScanID      int64            `json:"scan_id"`
	Scanner     string           `json:"scanner"`
	Rule        string           `json:"rule"`
	Category    finding.Category `json:"category"`
	Severity    finding.Severity `json:"severity"`
	Path        string           `json:"path"`
	Line        int32            `json:"line"`
	Column      int32            `json:"column"`
	EndLine     int32            `json:"end_line"`
	Message     string           `json:"message"`
	Snippet     string           `json:"snippet"`
	SnippetLine int32            `json:"snippet_line"`
	Fingerprint string           `json:"fingerprint"`
	// Twins is the size of the group that only position tells apart, or 0.
	Twins              int32            `json:"twins"`
	Metadata           finding.Metadata `json:"metadata"`
	New                bool             `json:"new"`
	Regression         bool             `json:"regression"`
	SuppressedInSource bool             `json:"suppressed_in_source"`
	State              finding.State    `json:"state"`
	Suppressed         bool             `json:"suppressed"`
	Revision           int32            `json:"revision"`
	// Decision is the one in force, if there has been any.
	Decision *Decision `json:"decision,omitempty"`

	fingerprint finding.Fingerprint
}

// Decision is one entry of a finding's history.
type Decision struct {
	// Kind is decision, reapplied, expiry, undo or withdrawal.
	Kind      string        `json:"kind"`
	State     finding.State `json:"state"`
	Reason    string        `json:"reason"`
	By        string        `json:"by"`
	At        time.Time     `json:"at"`
	ExpiresAt *time.Time    `json:"expires_at,omitempty"`
	// OriginBy and OriginScanID say where a reapplied decision was first made.
	OriginBy     string `json:"origin_by,omitempty"`
	OriginScanID int64  `json:"origin_scan_id,omitzero"`

	scanID int64
	// undoes is the collection revision whose decision an undo or a withdrawal is to take back.
	undoes *int64
}

func (d *Decision) expiredBy(now time.Time) bool {
	return d.ExpiresAt != nil && !d.ExpiresAt.After(now)
}

// load returns the findings with those ordinals, in order, as they stood at the reading's revision.
func (r reading) load(ctx context.Context, ordinals []uint32) ([]Finding, error) {
	if len(ordinals) == 0 {
		return []Finding{}, nil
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
	findings := make([]Finding, len(rows))
	for i := range rows {
		row, f := &rows[i], &findings[i]
		_, ordinal := finding.Split(row.ID)
		*f = Finding{
			ID: row.ID, ScanID: row.ScanID, Scanner: row.Scanner, Rule: row.Rule,
			Category: finding.Category(row.Category), Severity: finding.Severity(row.Severity),
			Path: row.Path, Line: row.Line, Column: row.StartColumn, EndLine: row.EndLine,
			Message: row.Message, Snippet: row.Snippet, SnippetLine: row.SnippetLine,
			Fingerprint: finding.Fingerprint(row.Fingerprint).String(), fingerprint: row.Fingerprint, Twins: row.Twins,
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
	*Decision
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
func loadDecisions[Row any](ctx context.Context, queries *db.Queries, rows []Row, id func(Row) int64) (map[int64]*Decision, error) {
	decisions := map[int64]*Decision{}
	for _, row := range rows {
		decisions[id(row)] = nil
	}
	if len(decisions) == 0 {
		return decisions, nil
	}
	stored, err := queries.Decisions(ctx, slices.Collect(maps.Keys(decisions)))
	for _, row := range stored {
		decision := &Decision{
			Kind: row.Kind, State: row.State, Reason: row.Reason, By: row.Actor, At: row.DecidedAt, ExpiresAt: row.ExpiresAt,
			OriginBy: row.OriginActor, scanID: row.ScanID,
		}
		if row.OriginScanID != nil {
			decision.OriginScanID = *row.OriginScanID
		}
		decisions[row.ID] = decision
	}
	return decisions, err
}
