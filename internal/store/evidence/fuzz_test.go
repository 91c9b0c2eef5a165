package evidence

import (
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
)

// A stored layout is refused, or gives each run's findings their own rows and means the same when it is stored again.
func FuzzLayout(f *testing.F) {
	var layout Layout
	for _, row := range []int64{20_000_000, 20_000_001, 10_000_005, 10_000_006, 20_000_004} {
		layout.Add(row)
	}
	f.Add(layout.Encode())
	f.Add(Layout{{Count: 5, FirstRow: 1}, {Count: 1<<32 - 1, FirstRow: 100}}.Encode()) // Its ordinals would wrap around.
	f.Fuzz(func(t *testing.T, stored []byte) {
		layout, err := decodeLayout(2, stored, 1)
		if err != nil {
			return
		}
		if again, err := decodeLayout(2, layout.Encode(), 1); err != nil || !slices.Equal(again, layout) {
			t.Errorf("%v came back as %v, %v", layout, again, err)
		}
		for _, run := range layout {
			if run.Count > 0 && (layout.Row(run.Start) != run.FirstRow || layout.Row(run.Start+run.Count-1) != run.LastRow()) {
				t.Errorf("in %v, the findings of %v have other rows", layout, run)
			}
		}
	})
}

// Stored copies are refused, or mean the same when they are stored again, and when they are read for one finding.
func FuzzCopies(f *testing.F) {
	f.Add(EncodeCopies(map[int64]*facet.Set{3: roaring.BitmapOf(0, 1, 70_000), 900: roaring.BitmapOf(5)}), uint32(5))
	f.Fuzz(func(t *testing.T, stored []byte, ordinal uint32) {
		copies, err := DecodeCopies(1, stored, nil)
		if err != nil {
			return
		}
		having := 0
		for _, carried := range copies {
			again, err := DecodeCopies(1, EncodeCopies(map[int64]*facet.Set{carried.OriginalID: carried.Ordinals}), nil)
			if err != nil || len(again) != 1 || again[0].OriginalID != carried.OriginalID || !again[0].Ordinals.Equals(carried.Ordinals) {
				t.Errorf("%v came back as %v, %v", carried, again, err)
			}
			if carried.Ordinals.Contains(ordinal) {
				having++
			}
		}
		if ofOne, err := DecodeCopies(1, stored, &ordinal); err != nil || len(ofOne) != having {
			t.Errorf("finding %d is in %d copies, but was read with %v, %v", ordinal, having, ofOne, err)
		}
	})
}
