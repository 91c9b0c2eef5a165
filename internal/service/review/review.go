// Package review reads a scan's findings and records what people decide about them.
package review

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

const cachedScans, cachedSelections = 64, 256

// Service holds the use cases of review.
type Service struct {
	pool      *pgxpool.Pool
	queries   *db.Queries
	maxReason safetext.ReasonLimit
	// views holds committed views only. Each use first reads the scan's revision, so none is ever stale.
	views *lru.Cache[int64, *atomic.Pointer[facet.View]]
	// selections holds the matches of searches, paths and comparisons, which no decision changes.
	selections *lru.Cache[selection, *facet.Set]
}

// New returns the service.
func New(pool *pgxpool.Pool, maxReason safetext.ReasonLimit) *Service {
	views, _ := lru.New[int64, *atomic.Pointer[facet.View]](cachedScans)
	selections, _ := lru.New[selection, *facet.Set](cachedSelections)
	return &Service{pool: pool, queries: db.New(pool), maxReason: maxReason, views: views, selections: selections}
}

// snapshot is one scan at one revision. Everything read through it agrees, without a transaction.
type snapshot struct {
	*facet.View
	queries           *db.Queries
	scanID, projectID int64
	branch            string
	// advised says that advice was asked for on the scan. An edit leaves it false.
	advised bool
}

func (s *Service) read(ctx context.Context, actor auth.Actor, scanID int64, missing error) (snapshot, error) {
	head, err := s.queries.ScanHead(ctx, scanID)
	if err := access.Check(actor, head.ProjectID, auth.Viewer, err, missing); err != nil {
		return snapshot{}, err
	}
	if head.ExpiryDue {
		if head.FindingsRevision, err = s.Expire(ctx, scanID); err != nil {
			return snapshot{}, err
		}
	}
	view, err := s.view(ctx, s.queries, scanID, head.FindingsRevision)
	if errors.Is(err, pgx.ErrNoRows) {
		err = missing
	}
	return snapshot{view, s.queries, scanID, head.ProjectID, head.Branch, head.Advised}, err
}

// view returns the scan at that committed revision, or at a later one that this process has seen.
func (s *Service) view(ctx context.Context, queries *db.Queries, scanID, revision int64) (*facet.View, error) {
	if revision == 0 {
		return facet.Published(facet.NewIndex()).After(0), nil
	}
	var view *facet.View
	if cached, ok := s.views.Get(scanID); ok {
		view = cached.Load()
	}
	if view == nil {
		data, err := queries.Facets(ctx, scanID)
		if err != nil {
			return nil, err
		}
		index, err := facet.Decode(data)
		if err != nil {
			return nil, err
		}
		view = facet.Published(index)
	}
	if view.Revision < revision {
		rows, err := queries.DecisionsBetween(ctx, scanID, view.Revision, revision)
		if err != nil {
			return nil, err
		}
		changes := make([]facet.Change, len(rows))
		for i, row := range rows {
			changes[i] = facet.Change{ID: row.ID, Ordinals: roaring.New(), State: row.State, ExpiresAt: row.ExpiresAt, Withdraws: row.Kind == kindWithdrawal}
			if err := changes[i].Ordinals.UnmarshalBinary(row.Ordinals); err != nil {
				return nil, err
			}
		}
		view = view.After(revision, changes...)
	}
	s.remember(scanID, view)
	return view, nil
}

func (s *Service) remember(scanID int64, view *facet.View) {
	slot := new(atomic.Pointer[facet.View])
	if earlier, ok, _ := s.views.PeekOrAdd(scanID, slot); ok {
		slot = earlier
	}
	for {
		if known := slot.Load(); known != nil && known.Revision >= view.Revision || slot.CompareAndSwap(known, view) {
			return
		}
	}
}

func (r snapshot) ids(ordinals []uint32) []int64 {
	ids := make([]int64, len(ordinals))
	for i, ordinal := range ordinals {
		ids[i] = finding.ID(r.scanID, ordinal)
	}
	return ids
}

func setOf(ids []int64) *facet.Set {
	set := roaring.New()
	for _, id := range ids {
		_, ordinal := finding.Split(id)
		set.Add(ordinal)
	}
	return set
}
