package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/store/db"
)

// standingUpdate gathers what one event does to several parts, so that the alerts see its net effect.
type standingUpdate struct {
	*Tx
	changes []change
	saves   []db.PartsSaveParams
	// touched are the scans that may have entered or left a standing.
	touched []int64
}

// enter records a scan's attempts in one standing.
func (u *standingUpdate) enter(ctx context.Context, ref string, scanID int64, attempts []attempt) error {
	stored, err := u.Queries.PartsOfRefs(ctx, u.Project.ID, []string{ref})
	if err != nil {
		return err
	}
	parts := pointers(stored)
	ids, whole := make([]int64, len(attempts)), make([]bool, len(attempts))
	for i, attempt := range attempts {
		at := slices.IndexFunc(parts, func(part *db.Part) bool { return keyOf(*part) == attempt.partKey })
		if at < 0 {
			created, err := u.Queries.PartCreate(ctx, db.PartCreateParams{
				ProjectID: u.Project.ID, Ref: ref, Target: attempt.target, Source: attempt.source, Failed: attempt.failed, Scanner: attempt.scanner,
			})
			if err != nil {
				return err
			}
			at, parts = len(parts), append(parts, &created)
		}
		next := *parts[at]
		record(&next, scanID, attempt.whole)
		if err := u.replace(ctx, parts[at], next); err != nil {
			return err
		}
		ids[i], whole[i] = next.ID, attempt.whole
	}
	if err := u.Queries.PartScansAdd(ctx, ids, scanID, whole); err != nil {
		return err
	}
	return u.removeObsolete(ctx, parts)
}

// replace gives the part other scans.
func (u *standingUpdate) replace(ctx context.Context, part *db.Part, next db.Part) error {
	watched, err := u.isWatched(ctx, part.Ref)
	if err != nil {
		return err
	}
	u.touched = slices.Concat(u.touched, part.ScanIds, next.ScanIds, []int64{part.LatestScanID, next.LatestScanID})
	if !slices.Equal(part.ScanIds, next.ScanIds) && (watched || len(next.ScanIds) > 1) {
		var before, after []standingFinding
		if after, next.ScanIds, err = u.findingsOf(ctx, &next); err != nil {
			return err
		}
		if watched {
			if before, _, err = u.findingsOf(ctx, part); err != nil {
				return err
			}
			u.changes = append(u.changes, u.differences(part, before, after)...)
		}
	}
	*part = next
	u.saves = append(u.saves, db.PartsSaveParams{ID: part.ID, LatestScanID: part.LatestScanID, WholeScanID: part.WholeScanID, ScanIds: part.ScanIds})
	return nil
}

func (u *standingUpdate) remove(ctx context.Context, part *db.Part) error {
	emptied := *part
	emptied.ScanIds = []int64{}
	if err := u.replace(ctx, part, emptied); err != nil {
		return err
	}
	return u.Queries.PartDelete(ctx, part.ID)
}

func (u *standingUpdate) removeObsolete(ctx context.Context, parts []*db.Part) error {
	gone, err := obsolete(ctx, u.Queries, parts)
	for _, part := range gone {
		if err := u.remove(ctx, part); err != nil {
			return err
		}
	}
	return err
}

// close is finish for a person's action, by which no finding counts as fixed.
func (u *standingUpdate) close(ctx context.Context, why apitype.ClosedBecause, by string) error {
	for i := range u.changes {
		u.changes[i].why = why
	}
	return u.finish(ctx, occasion{at: time.Now(), by: by})
}

func (u *standingUpdate) finish(ctx context.Context, cause occasion) (err error) {
	if len(u.saves) > 0 {
		batch := u.Queries.PartsSave(ctx, u.saves)
		batch.Exec(func(_ int, failure error) { err = cmp.Or(err, failure) })
		if err = cmp.Or(err, batch.Close()); err != nil {
			return err
		}
		if err := u.Queries.ScansMarkSuperseded(ctx, u.touched); err != nil {
			return err
		}
	}
	return u.updateAlerts(ctx, u.changes, cause)
}
