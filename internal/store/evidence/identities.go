package evidence

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/db"
)

const (
	// A chunk of this many entries fits a quarter of a database page, unless their identities differ from their keys.
	entriesPerChunk = 72
	// Up to this many findings are looked up one by one. For more, reading all of a scan's entries is quicker.
	maxLookups = 100
)

// WriteEntries stores a scan's entries, which are sorted by key.
func WriteEntries(ctx context.Context, tx *db.Queries, scanID int64, entries []identity.Entry) error {
	var chunks []db.ScanIdentitiesCopyParams
	for chunk := range slices.Chunk(entries, entriesPerChunk) {
		chunks = append(chunks, db.ScanIdentitiesCopyParams{ScanID: scanID, FirstKey: chunk[0].Key, Entries: identity.Encode(chunk)})
	}
	if len(chunks) == 0 {
		return nil
	}
	_, err := tx.ScanIdentitiesCopy(ctx, chunks)
	return err
}

// Entries returns all of a scan's entries, sorted by key. Deleted findings keep theirs.
func Entries(ctx context.Context, queries *db.Queries, scanID int64) ([]identity.Entry, error) {
	chunks, err := queries.ScanIdentities(ctx, scanID)
	entries := make([]identity.Entry, 0, len(chunks)*entriesPerChunk)
	for _, chunk := range chunks {
		if entries, err = identity.Decode(entries, chunk); err != nil {
			return nil, err
		}
	}
	return entries, err
}

// Place is a key in one scan.
type Place struct {
	ScanID int64
	Key    identity.ID
}

// Find returns the entries at those of the places that have one.
func Find(ctx context.Context, queries *db.Queries, places []Place) (map[Place]identity.Entry, error) {
	scanIDs, keys := make([]int64, len(places)), make([][16]byte, len(places))
	for i, place := range places {
		scanIDs[i], keys[i] = place.ScanID, place.Key
	}
	chunks, err := queries.ScanIdentitiesAround(ctx, scanIDs, keys)
	found := map[Place]identity.Entry{}
	var entries []identity.Entry
	for _, chunk := range chunks {
		if entries, err = identity.Decode(entries[:0], chunk.Entries); err != nil {
			return nil, err
		}
		if entry, ok := identity.Find(entries, chunk.WantedKey); ok {
			found[Place{chunk.WantedScanID, chunk.WantedKey}] = entry
		}
	}
	return found, err
}

// EntriesOf returns the entries of some of the scan's findings, in no particular order.
func (s *Scan) EntriesOf(ctx context.Context, queries *db.Queries, ordinals *facet.Set) ([]identity.Entry, error) {
	unwanted := func(entry identity.Entry) bool { return !ordinals.Contains(entry.Ordinal) }
	if ordinals.GetCardinality() <= maxLookups {
		var places []Place
		err := s.Each(ctx, queries, ordinals.ToArray(), func(_ uint32, f *finding.Finding) { places = append(places, Place{s.ID, identity.KeyOf(f)}) })
		if err != nil {
			return nil, err
		}
		found, err := Find(ctx, queries, places)
		// A deleted finding, or one that shares its key with another, is not found this way.
		if entries := slices.DeleteFunc(slices.Collect(maps.Values(found)), unwanted); err != nil || uint64(len(entries)) == ordinals.GetCardinality() {
			return entries, err
		}
	}
	entries, err := Entries(ctx, queries, s.ID)
	return slices.DeleteFunc(entries, unwanted), err
}

// SetOf builds a set from ordinals in the order of their keys, which is random. It sorts them in place, since inserting in order is much quicker.
func SetOf(ordinals []uint32) *facet.Set {
	slices.Sort(ordinals)
	return roaring.BitmapOf(ordinals...)
}
