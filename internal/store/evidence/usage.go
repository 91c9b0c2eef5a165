package evidence

import (
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"vaglio/internal/store/db"
)

const layoutsPerQuery = 500

// EachScanRows hands over the rows of findings that each of a project's published scans uses, the latest scan first, until use returns false.
func EachScanRows(ctx context.Context, queries *db.Queries, projectID int64, use func(scanID int64, rows *roaring64.Bitmap) (more bool)) error {
	for before := int64(math.MaxInt64); ; {
		scans, err := queries.Layouts(ctx, projectID, before, layoutsPerQuery)
		if err != nil || len(scans) == 0 {
			return err
		}
		for _, scan := range scans {
			rows, err := rowsInUse(scan)
			if err != nil || !use(scan.ID, rows) {
				return err
			}
			before = scan.ID
		}
	}
}

func rowsInUse(scan db.LayoutsRow) (*roaring64.Bitmap, error) {
	layout, err := decodeLayout(scan.ID, scan.Layout, uint32(scan.OwnRows))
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
