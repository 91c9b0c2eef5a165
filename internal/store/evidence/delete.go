package evidence

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// Release notes that the scan no longer uses the rows of those findings. Sweep then deletes the ones that no other scan uses.
func (s *Scan) Release(ctx context.Context, tx *db.Queries, projectID int64, ordinals *facet.Set) error {
	rows := roaring64.New()
	for ordinal := range roaring.Values(ordinals) {
		rows.Add(uint64(s.Layout.Row(ordinal)))
	}
	if rows.IsEmpty() {
		return nil
	}
	rows.RunOptimize()
	stored, err := rows.ToBytes()
	if err != nil {
		return err
	}
	return tx.ReleasedRowsAdd(ctx, projectID, stored)
}

// Sweep deletes the released rows that none of the project's scans uses. The caller holds the project's lock.
// A publication that is under way cannot lose a row: it locks the scans whose rows it shares, so those still use them.
func Sweep(ctx context.Context, tx *db.Queries, projectID int64) error {
	unused, err := takeReleased(ctx, tx, projectID)
	if err != nil || unused.IsEmpty() {
		return err
	}
	err = EachScanRows(ctx, tx, projectID, func(_ int64, used *roaring64.Bitmap) bool {
		unused.AndNot(used)
		return !unused.IsEmpty()
	})
	if err != nil {
		return err
	}
	for rows := unused.Iterator(); rows.HasNext(); {
		ids := make([]int64, 0, rowBatch)
		for rows.HasNext() && len(ids) < rowBatch {
			ids = append(ids, int64(rows.Next()))
		}
		if err := tx.FindingsDelete(ctx, ids); err != nil {
			return err
		}
	}
	return nil
}

func takeReleased(ctx context.Context, tx *db.Queries, projectID int64) (*roaring64.Bitmap, error) {
	released, err := tx.ReleasedRowsTake(ctx, projectID)
	all := roaring64.New()
	for _, stored := range released {
		rows := roaring64.New()
		if err := rows.UnmarshalBinary(stored); err != nil {
			return nil, err
		}
		all.Or(rows)
	}
	return all, err
}

// DeleteAllRows removes the rows of all findings of a project that is being deleted.
func DeleteAllRows(ctx context.Context, tx *db.Queries, projectID int64) error {
	rows, err := takeReleased(ctx, tx, projectID)
	if err != nil {
		return err
	}
	err = EachScanRows(ctx, tx, projectID, func(_ int64, used *roaring64.Bitmap) bool {
		rows.Or(used)
		return true
	})
	if err != nil {
		return err
	}
	// Projects share no rows, so all that one scan stored can go as a range.
	var firsts, lasts []int64
	for next := rows.Iterator(); next.HasNext(); {
		storedBy, _ := finding.Split(int64(next.Next()))
		first, last := finding.IDRange(storedBy)
		firsts, lasts = append(firsts, first), append(lasts, last)
		next.AdvanceIfNeeded(uint64(last) + 1)
	}
	return tx.FindingsDeleteRanges(ctx, firsts, lasts)
}

// Delete removes a scan and releases its rows.
func Delete(ctx context.Context, tx *db.Queries, cache *Cache, projectID, scanID int64) error {
	scan, err := cache.Latest(ctx, tx, scanID)
	if err != nil {
		return err
	}
	if err := scan.Release(ctx, tx, projectID, scan.Present); err != nil {
		return err
	}
	return tx.ScanDelete(ctx, scanID)
}
