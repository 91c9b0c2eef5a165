// Package history keeps a project's lasting state in step with its scans: the standing of each branch and
// release, the alerts, and the decisions that carry over. It checks no permission; the use cases that call it do.
//
// Every change runs in its caller's transaction under the project's lock. It therefore stands or falls with
// the end of a scan, the decision or the deletion that caused it, and happens exactly once.
package history

import (
	"context"
	"math"

	"vaglio/internal/model/identity"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// Reader reads a project's scans, and remembers what it has read for one request or transaction.
type Reader struct {
	Queries *db.Queries
	Project db.Project
	cache   *evidence.Cache
	// edited holds the scans that this transaction has changed. The shared cache must not see them before the commit.
	edited  map[int64]*evidence.Scan
	entries map[int64][]identity.Entry
}

// NewReader returns a Reader for one project.
func NewReader(queries *db.Queries, cache *evidence.Cache, project db.Project) *Reader {
	return &Reader{Queries: queries, Project: project, cache: cache, edited: map[int64]*evidence.Scan{}, entries: map[int64][]identity.Entry{}}
}

// Scan returns a scan as it is now.
func (r *Reader) Scan(ctx context.Context, id int64) (*evidence.Scan, error) {
	if scan := r.edited[id]; scan != nil {
		return scan, nil
	}
	return r.cache.Latest(ctx, r.Queries, id)
}

// ScanAt is Scan for a caller that has just read the scan's revision.
func (r *Reader) ScanAt(ctx context.Context, id, revision int64) (*evidence.Scan, error) {
	if scan := r.edited[id]; scan != nil {
		return scan, nil
	}
	return r.cache.Scan(ctx, r.Queries, id, revision)
}

// Entries returns the identities of all of a scan's findings, sorted by key.
func (r *Reader) Entries(ctx context.Context, scanID int64) (entries []identity.Entry, err error) {
	entries, known := r.entries[scanID]
	if !known {
		if entries, err = evidence.Entries(ctx, r.Queries, scanID); err == nil {
			r.entries[scanID] = entries
		}
	}
	return entries, err
}

// Tx changes a project's history inside a transaction that holds the project's lock.
type Tx struct {
	*Reader
	// parts holds, by id, those that alerts have needed the names of.
	parts map[int64]*db.Part
	// replaying is set while scans from before the history was kept are being entered.
	replaying bool
}

// Begin takes a project that the transaction has locked. If its history is not complete yet, it completes it first.
func Begin(ctx context.Context, tx *db.Queries, cache *evidence.Cache, project db.Project) (*Tx, error) {
	t := newTx(tx, cache, project)
	return t, t.replayBacklog(ctx, math.MaxInt)
}

func newTx(tx *db.Queries, cache *evidence.Cache, project db.Project) *Tx {
	return &Tx{Reader: NewReader(tx, cache, project), parts: map[int64]*db.Part{}}
}

// Edited notes a scan's new, uncommitted revision.
func (t *Tx) Edited(scan *evidence.Scan) { t.edited[scan.ID] = scan }

// Committed shares the edited scans with other requests. Call it only once the transaction is known to have committed.
func (t *Tx) Committed() {
	for _, scan := range t.edited {
		t.cache.Remember(scan)
	}
}

// In returns a Reader for the same project that reads inside a transaction.
func (r *Reader) In(tx *db.Queries) *Reader { return NewReader(tx, r.cache, r.Project) }
