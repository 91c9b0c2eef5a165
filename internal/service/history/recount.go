package history

import (
	"context"
	"time"

	"vaglio/internal/model/facet"
	"vaglio/internal/store/evidence"
)

// Summarise counts a scan under the project's present policy.
func (r *Reader) Summarise(ctx context.Context, scan *evidence.Scan) (facet.Summary, error) {
	summary := scan.Summary()
	blocked, err := scan.Blocked(ctx, r.Queries, r.Project.Policy.AlwaysBlock)
	if err != nil {
		return summary, err
	}
	blocked.And(scan.Counted())
	summary.CountedAll.Blocked, summary.CountedNew.Blocked = int(blocked.GetCardinality()), int(blocked.AndCardinality(scan.Any(facet.New, facet.Yes)))
	return summary, nil
}

// BlocklistChanged counts the scans that stand and the default branch's alerts again. Other scans are counted when they are read.
func (t *Tx) BlocklistChanged(ctx context.Context) error {
	standing, err := t.Queries.ScansStanding(ctx, t.Project.ID)
	if err != nil {
		return err
	}
	for _, row := range standing {
		scan, err := t.Scan(ctx, row.ID)
		if err != nil {
			return err
		}
		summary, err := t.Summarise(ctx, scan)
		if err != nil {
			return err
		}
		if err := t.Queries.ScanRecount(ctx, row.ID, summary, t.Project.Policy.AlwaysBlock.Key()); err != nil {
			return err
		}
	}
	return t.rewriteDefaultAlerts(ctx)
}

// rewriteDefaultAlerts works out again what each finding of the default branch gives its alert.
func (t *Tx) rewriteDefaultAlerts(ctx context.Context) error {
	changes, err := t.allOf(ctx, BranchRef(t.Project.DefaultBranch), false)
	if err != nil {
		return err
	}
	return t.updateAlerts(ctx, changes, occasion{at: time.Now()})
}
