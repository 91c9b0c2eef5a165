package evidence

import (
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

const layoutsPerQuery = 200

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
	released, err := tx.ReleasedRowsTake(ctx, projectID)
	if err != nil {
		return err
	}
	unused := roaring64.New()
	for _, stored := range released {
		rows := roaring64.New()
		if err := rows.UnmarshalBinary(stored); err != nil {
			return err
		}
		unused.Or(rows)
	}
	for before := int64(math.MaxInt64); !unused.IsEmpty(); {
		scans, err := tx.Layouts(ctx, projectID, before, layoutsPerQuery)
		if err != nil {
			return err
		}
		if len(scans) == 0 {
			break
		}
		for _, scan := range scans {
			used, err := rowsInUse(scan)
			if err != nil {
				return err
			}
			unused.AndNot(used)
			before = scan.ID
		}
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

func rowsInUse(scan db.LayoutsRow) (*roaring64.Bitmap, error) {
	layout, err := decodeLayout(scan.ID, scan.Layout, finding.MaxPerScan)
	if err != nil {
		return nil, err
	}
	used := roaring64.New()
	for _, run := range layout {
		used.AddRange(uint64(run.FirstRow), uint64(run.LastRow())+1)
	}
	for _, stored := range scan.Deleted {
		deleted := roaring.New()
		if err := deleted.UnmarshalBinary(stored); err != nil {
			return nil, err
		}
		for ordinal := range roaring.Values(deleted) {
			used.Remove(uint64(layout.Row(ordinal)))
		}
	}
	return used, nil
}

// DeleteAll removes every scan of a project with all its rows.
func DeleteAll(ctx context.Context, tx *db.Queries, cache *Cache, projectID int64) error {
	ids, err := tx.ScanIDs(ctx, projectID, math.MaxInt64, math.MaxInt32)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := Delete(ctx, tx, cache, projectID, id); err != nil {
			return err
		}
	}
	return Sweep(ctx, tx, projectID)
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
