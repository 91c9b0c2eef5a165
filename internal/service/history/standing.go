package history

import (
	"context"
	"math"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/outbox"
	"vaglio/internal/store/db"
)

// Enter takes a finished scan into the standing of its branch and its release, and brings the alerts up to date.
func (t *Tx) Enter(ctx context.Context, scan db.Scan) error {
	attempts, err := attemptsOf(ctx, t.Queries, scan)
	if err != nil {
		return err
	}
	if scan.Release != "" {
		if _, err := t.Queries.ReleaseAdd(ctx, t.Project.ID, scan.Release, scan.AcceptedAt); err != nil {
			return err
		}
	}
	update := standingUpdate{Tx: t, touched: []int64{scan.ID}}
	for _, ref := range refsOf(scan) {
		if err := update.enter(ctx, ref, scan.ID, attempts); err != nil {
			return err
		}
	}
	cause := occasion{scanID: scan.ID, at: scan.AcceptedAt}
	var scope *scope
	for i, c := range update.changes {
		if !c.gone {
			continue
		}
		if scope == nil {
			if scope, err = scopeOf(ctx, t.Queries, scan); err != nil {
				return err
			}
		}
		if update.changes[i].why, err = scope.whyNotFound(ctx, c.from.Scan, c.Ordinal); err != nil {
			return err
		}
		cause.keyReplaced = cause.keyReplaced || update.changes[i].why == apitype.ClosedAsKeyReplaced
	}
	if t.replaying {
		return update.finish(ctx, cause) // What an old scan found is no news.
	}
	cause.opened = &openedAlerts{}
	if err := update.finish(ctx, cause); err != nil {
		return err
	}
	return outbox.AddOpened(ctx, t.Queries, t.Project, scan, &cause.opened.news)
}

// Withdraw takes a scan that is about to be deleted out of every standing. It returns the scans before it that stand again.
func (t *Tx) Withdraw(ctx context.Context, scanID int64, by string) (revived []int64, err error) {
	parts, err := t.Queries.PartsAttemptedBy(ctx, scanID)
	if err != nil {
		return nil, err
	}
	if err := t.Queries.PartScansDelete(ctx, scanID); err != nil {
		return nil, err
	}
	update := standingUpdate{Tx: t}
	for _, part := range pointers(parts) {
		if scanID < part.WholeScanID {
			continue
		}
		next, err := t.partBefore(ctx, *part, math.MaxInt64)
		if err != nil {
			return nil, err
		}
		// An earlier failure of that upload may have been made up for long ago.
		if next.LatestScanID == 0 || part.Failed && part.LatestScanID == scanID {
			err = update.remove(ctx, part)
		} else {
			stood := part.ScanIds
			err = update.replace(ctx, part, next)
			for _, id := range part.ScanIds {
				if !slices.Contains(stood, id) && !slices.Contains(revived, id) {
					revived = append(revived, id)
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return revived, update.close(ctx, apitype.ClosedAsScanDeleted, by)
}

// partBefore works out what a part was, by its attempts before that scan.
func (r *Reader) partBefore(ctx context.Context, part db.Part, scanID int64) (db.Part, error) {
	attempts, err := r.Queries.PartScansBefore(ctx, part.ID, scanID)
	part.LatestScanID, part.WholeScanID, part.ScanIds = 0, 0, []int64{}
	for _, attempt := range attempts {
		if part.LatestScanID = max(part.LatestScanID, attempt.ScanID); !part.Failed {
			part.ScanIds = append(part.ScanIds, attempt.ScanID)
		}
		if attempt.Whole {
			part.WholeScanID = attempt.ScanID
		}
	}
	return part, err
}

// RetirePart takes a part out of its standing. A later report for it starts it anew.
func (t *Tx) RetirePart(ctx context.Context, part db.Part, by string) error {
	update := standingUpdate{Tx: t}
	if err := update.remove(ctx, &part); err != nil {
		return err
	}
	// A failed upload may only have been waiting for this part to report.
	rest, err := t.Queries.PartsOfRefs(ctx, t.Project.ID, []string{part.Ref})
	if err != nil {
		return err
	}
	if err := update.removeObsolete(ctx, pointers(rest)); err != nil {
		return err
	}
	return update.close(ctx, apitype.ClosedAsRetired, by)
}

// RetireBranches takes branches other than the default one out of the standings. A later scan of one starts it anew.
func (t *Tx) RetireBranches(ctx context.Context, refs []string) error {
	parts, err := t.Queries.PartsOfRefs(ctx, t.Project.ID, refs)
	if err != nil {
		return err
	}
	update := standingUpdate{Tx: t}
	for _, part := range pointers(parts) {
		if err := update.remove(ctx, part); err != nil {
			return err
		}
	}
	return update.finish(ctx, occasion{})
}

// RetireRelease stops watching a release. It keeps its scans and its verdict.
func (t *Tx) RetireRelease(ctx context.Context, name, by string) (retired bool, err error) {
	if count, err := t.Queries.ReleaseRetire(ctx, t.Project.ID, name); err != nil || count == 0 {
		return false, err
	}
	update := standingUpdate{Tx: t}
	if update.changes, err = t.allOf(ctx, ReleaseRef(name), true); err != nil {
		return false, err
	}
	return true, update.close(ctx, apitype.ClosedAsReleaseRetired, by)
}

// DefaultBranchChanged moves the alerts and decisions from the former default branch to the project's present one.
func (t *Tx) DefaultBranchChanged(ctx context.Context, former, by string) error {
	if err := t.Queries.ScansWakeBranch(ctx, t.Project.ID, t.Project.DefaultBranch); err != nil {
		return err
	}
	// Those that were dormant may have been counted under an earlier policy.
	if _, err := t.recountScans(ctx); err != nil {
		return err
	}
	leaving, err := t.allOf(ctx, BranchRef(former), true)
	if err != nil {
		return err
	}
	coming, err := t.allOf(ctx, BranchRef(t.Project.DefaultBranch), false)
	if err != nil {
		return err
	}
	// The former default branch's decisions carried over to every branch, this one included, and must go on doing so.
	if err := t.Queries.DecidedIdentitiesCopyBranch(ctx, t.Project.DefaultBranch, t.Project.ID, former); err != nil {
		return err
	}
	update := standingUpdate{Tx: t, changes: append(coming, leaving...)}
	return update.close(ctx, apitype.ClosedAsBranchChanged, by)
}

// allOf returns a change for every finding of a standing.
func (t *Tx) allOf(ctx context.Context, ref string, gone bool) (changes []change, err error) {
	parts, err := t.Queries.PartsOfRefs(ctx, t.Project.ID, []string{ref})
	for _, part := range pointers(parts) {
		findings, _, err := t.findingsOf(ctx, part)
		if err != nil {
			return nil, err
		}
		for _, f := range findings {
			changes = append(changes, change{part: part, standingFinding: f, gone: gone})
		}
	}
	return changes, err
}

// isWatched reports whether a standing's findings are alerts: those of the default branch, and of releases that are not retired.
func (r *Reader) isWatched(ctx context.Context, ref string) (bool, error) {
	branch, name := SplitRef(ref)
	if name == "" {
		return branch == r.Project.DefaultBranch, nil
	}
	release, err := r.Queries.Release(ctx, r.Project.ID, name)
	return release.RetiredAt == nil, err
}
