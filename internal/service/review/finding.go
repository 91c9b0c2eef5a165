package review

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
)

// load returns the findings with those ordinals, in order, as they stood at the snapshot's revision.
func (r snapshot) load(ctx context.Context, ordinals []uint32) ([]apitype.Finding, error) {
	if len(ordinals) == 0 {
		return []apitype.Finding{}, nil
	}
	rows, err := r.Rows(ctx, r.queries, ordinals)
	if err != nil {
		return nil, err
	}
	inForce, err := r.decisions(ctx, ordinals)
	if err != nil {
		return nil, err
	}
	// Reading takes no lock. If the scan was deleted meanwhile, what is left of it must not pass for all.
	if len(rows) < len(ordinals) || uint64(len(inForce)) < roaring.BitmapOf(ordinals...).AndCardinality(r.Decided) {
		if _, err := r.queries.ScanHead(ctx, r.ID); errors.Is(err, pgx.ErrNoRows) {
			return nil, access.ErrNoScan
		} else if err != nil {
			return nil, err
		}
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
	return findings, r.addThreats(ctx, findings)
}
