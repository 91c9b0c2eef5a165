// Package evidence reads and writes the stored form of a scan's findings: their facets, the rows that
// hold their text, their identities, and the decisions made on them. It checks no permission.
package evidence

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	lru "github.com/hashicorp/golang-lru/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// The kinds of entry in a scan's history.
const (
	KindDecision  = "decision"
	KindReapplied = "reapplied"
	KindExpiry    = "expiry"
	KindDeletion  = "deletion"
	// An undo gives findings the decision that they had before. A withdrawal is for those that had none.
	KindUndo       = "undo"
	KindWithdrawal = "withdrawal"
)

const cachedScans = 64

// Scan is a scan's findings with their states at one collection revision. It never changes, so any number of readers may share it.
type Scan struct {
	*facet.View
	ID     int64
	Layout Layout
	// Copies are the reapplied decisions, in the order in which they were made.
	Copies []Copy
	*fromRows
}

// fromRows caches what the facets lack and was read from the rows. All revisions of a scan share it.
type fromRows struct {
	oldCWEs         atomic.Pointer[map[string]*facet.Set]
	vulnerabilities atomic.Pointer[knownVulnerabilities]
}

// Cache holds committed scans only. A reader first learns the scan's revision from the database, so none is ever stale.
type Cache struct {
	scans *lru.Cache[int64, *atomic.Pointer[Scan]]
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	scans, _ := lru.New[int64, *atomic.Pointer[Scan]](cachedScans)
	return &Cache{scans}
}

// Scan returns the scan at that committed revision, or at a later one that this process has seen.
func (c *Cache) Scan(ctx context.Context, queries *db.Queries, id, revision int64) (scan *Scan, err error) {
	if revision == 0 {
		return &Scan{View: facet.Published(facet.NewIndex()).After(0), ID: id}, nil
	}
	if cached, ok := c.scans.Get(id); ok {
		scan = cached.Load()
	}
	if scan == nil {
		if scan, err = published(ctx, queries, id); err != nil {
			return nil, err
		}
	}
	if scan.Revision < revision {
		rows, err := queries.DecisionsBetween(ctx, id, scan.Revision, revision)
		if err != nil {
			return nil, err
		}
		if scan, err = scan.After(revision, rows); err != nil {
			return nil, err
		}
	}
	c.Remember(scan)
	return scan, nil
}

// Latest returns the scan at its last committed revision.
func (c *Cache) Latest(ctx context.Context, queries *db.Queries, id int64) (*Scan, error) {
	head, err := queries.ScanHead(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.Scan(ctx, queries, id, head.FindingsRevision)
}

func published(ctx context.Context, queries *db.Queries, id int64) (*Scan, error) {
	stored, err := queries.Facets(ctx, id)
	if err != nil {
		return nil, err
	}
	index, err := facet.Decode(stored.Data)
	if err != nil {
		return nil, err
	}
	layout, err := decodeLayout(id, stored.Layout, index.Size)
	return &Scan{View: facet.Published(index), ID: id, Layout: layout, fromRows: &fromRows{}}, err
}

// Remember keeps a scan whose revision is committed, unless a later one is known.
func (c *Cache) Remember(scan *Scan) {
	if scan.Revision == 0 {
		return
	}
	slot := new(atomic.Pointer[Scan])
	if earlier, ok, _ := c.scans.PeekOrAdd(scan.ID, slot); ok {
		slot = earlier
	}
	for {
		if known := slot.Load(); known != nil && known.Revision >= scan.Revision || slot.CompareAndSwap(known, scan) {
			return
		}
	}
}

// After returns the scan at a later revision, reached by those entries of its history.
func (s *Scan) After(revision int64, rows []db.DecisionsBetweenRow) (*Scan, error) {
	next := *s
	next.Copies = slices.Clip(s.Copies)
	changes := make([]facet.Change, len(rows))
	for i, row := range rows {
		changes[i] = facet.Change{ID: row.ID, Ordinals: roaring.New(), State: row.State, ExpiresAt: row.ExpiresAt, Withdraws: row.Kind == KindWithdrawal}
		if err := changes[i].Ordinals.UnmarshalBinary(row.Ordinals); err != nil {
			return nil, err
		}
		copies, err := DecodeCopies(row.ID, row.Copies, nil)
		if err != nil {
			return nil, err
		}
		next.Copies = append(next.Copies, copies...)
	}
	next.View = s.View.After(revision, changes...)
	return &next, nil
}

// FindingIDs returns the public ids of the findings with those ordinals.
func (s *Scan) FindingIDs(ordinals []uint32) []int64 {
	ids := make([]int64, len(ordinals))
	for i, ordinal := range ordinals {
		ids[i] = finding.ID(s.ID, ordinal)
	}
	return ids
}
