package evidence

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
)

// Copy is one person's decision, carried over to some findings of a scan.
type Copy struct {
	// DecisionID is the entry in the scan's history, and OriginalID the person's decision.
	DecisionID, OriginalID int64
	Ordinals               *facet.Set
}

// EncodeCopies returns the stored form of one entry's copies: for each original its id, how many findings it has, and the steps between their ordinals.
func EncodeCopies(byOriginal map[int64]*facet.Set) []byte {
	b := []byte{storedVersion}
	for _, original := range slices.Sorted(maps.Keys(byOriginal)) {
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(original)), byOriginal[original].GetCardinality())
		previous := uint32(0)
		for ordinal := range roaring.Values(byOriginal[original]) {
			b, previous = binary.AppendUvarint(b, uint64(ordinal-previous)), ordinal
		}
	}
	return b
}

// DecodeCopies reads the stored form, which is nil for an entry without copies. If only is given, it keeps just that finding's.
func DecodeCopies(decisionID int64, stored []byte, only *uint32) (copies []Copy, err error) {
	if stored == nil {
		return nil, nil
	}
	if len(stored) == 0 || stored[0] != storedVersion {
		return nil, errMalformed
	}
	rest := stored[1:]
	next := func() uint64 {
		n, size := binary.Uvarint(rest)
		if size <= 0 {
			err, size = errMalformed, len(rest)
		}
		rest = rest[size:]
		return n
	}
	var ordinals []uint32
	for len(rest) > 0 {
		original, count := next(), next()
		ordinals = ordinals[:0]
		for ordinal := uint32(0); count > 0 && err == nil; count-- {
			if ordinal += uint32(next()); only == nil || ordinal == *only {
				ordinals = append(ordinals, ordinal)
			}
		}
		if len(ordinals) > 0 {
			copies = append(copies, Copy{decisionID, int64(original), roaring.BitmapOf(ordinals...)})
		}
	}
	return copies, err
}
