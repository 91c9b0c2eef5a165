package history

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/evidence"
)

// Summarise counts a scan under the project's present policy.
func (r *Reader) Summarise(ctx context.Context, scan *evidence.Scan) (facet.Summary, error) {
	summary := scan.Summary()
	blocked, exploited, err := r.policyMarks(ctx, scan)
	if err != nil {
		return summary, err
	}
	count := func(marked *facet.Set) (all, fresh int) {
		counted := roaring.And(marked, scan.Counted())
		return int(counted.GetCardinality()), int(counted.AndCardinality(scan.Any(facet.New, facet.Yes)))
	}
	summary.CountedAll.Blocked, summary.CountedNew.Blocked = count(blocked)
	summary.CountedAll.Exploited, summary.CountedNew.Exploited = count(exploited)
	return summary, nil
}

// policyMarks returns the findings that the policy always blocks, and those that are known to be exploited.
// Asking today's KEV list takes the findings' rows, so that is done only for a policy that heeds the answer.
func (r *Reader) policyMarks(ctx context.Context, scan *evidence.Scan) (blocked, exploited *facet.Set, err error) {
	blocked, err = scan.Blocked(ctx, r.Queries, r.Project.Policy.AlwaysBlock)
	if err != nil || !r.Project.Policy.FailOnExploited {
		return blocked, scan.Any(facet.Exploited, facet.Yes), err
	}
	exploited, err = advisory.ExploitedIn(ctx, r.Queries, scan)
	return blocked, exploited, err
}

// Recount counts the scans that stand and the default branch's alerts under a new policy. Dormant and other scans are counted when they are read.
func (t *Tx) Recount(ctx context.Context) error {
	if _, err := t.recountScans(ctx); err != nil {
		return err
	}
	return t.rewriteDefaultAlerts(ctx)
}

// CatalogueChanged is Recount for a new KEV list. Most projects have nothing on it, before or after, and their alerts are left alone.
func (t *Tx) CatalogueChanged(ctx context.Context, digest string) error {
	t.Project.KevDigest = digest
	if err := t.Queries.ProjectSetCatalogue(ctx, t.Project.ID, digest); err != nil {
		return err
	}
	exploited, err := t.recountScans(ctx)
	if err != nil {
		return err
	}
	before, err := t.Queries.GateCounts(ctx, []int64{t.Project.ID})
	if err != nil || exploited == 0 && (len(before) == 0 || before[0].Counts.Exploited == 0) {
		return err
	}
	return t.rewriteDefaultAlerts(ctx)
}

// recountScans also returns how many findings of the standing scans count as known to be exploited.
func (t *Tx) recountScans(ctx context.Context) (exploited int, err error) {
	standing, err := t.Queries.ScansAwake(ctx, t.Project.ID)
	if err != nil {
		return 0, err
	}
	for _, row := range standing {
		scan, err := t.Scan(ctx, row.ID)
		if err != nil {
			return 0, err
		}
		summary, err := t.Summarise(ctx, scan)
		if err != nil {
			return 0, err
		}
		if err := t.Queries.ScanRecount(ctx, row.ID, summary, verdict.CountingKey(t.Project)); err != nil {
			return 0, err
		}
		exploited += summary.CountedAll.Exploited
	}
	return exploited, nil
}

// rewriteDefaultAlerts works out again what each finding of the default branch gives its alert.
func (t *Tx) rewriteDefaultAlerts(ctx context.Context) error {
	changes, err := t.allOf(ctx, BranchRef(t.Project.DefaultBranch), false)
	if err != nil {
		return err
	}
	return t.updateAlerts(ctx, changes, occasion{at: time.Now()})
}
