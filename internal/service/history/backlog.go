package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
	"vaglio/internal/store/postgres"
)

// backlogBatch is how many old scans one transaction enters, while the project's decisions wait.
const backlogBatch = 20

// CatchUp works out the history of scans that were stored before it was kept, for the projects that the filter picks.
// It commits as it goes, so it can be stopped at any moment, and any number of processes may call it at once.
func CatchUp(ctx context.Context, pool *pgxpool.Pool, cache *evidence.Cache, wanted func(projectID int64) bool) error {
	ids, err := db.New(pool).ProjectsWithHistoryPending(ctx)
	for _, id := range ids {
		for pending := wanted(id); pending; {
			err := postgres.InProjectTx(ctx, pool, id, func(transaction pgx.Tx) error {
				tx := db.New(transaction)
				project, err := tx.ProjectLock(ctx, id)
				if err != nil {
					return err
				}
				t := newTx(tx, cache, project)
				err = t.replayBacklog(ctx, backlogBatch)
				pending = t.Project.HistoryPending
				return err
			})
			if errors.Is(err, pgx.ErrNoRows) {
				break // The project was deleted.
			} else if err != nil {
				return fmt.Errorf("working out the history of project %d: %w", id, err)
			}
		}
	}
	return err
}

// replayBacklog enters up to that many old scans, in the order in which they were accepted.
func (t *Tx) replayBacklog(ctx context.Context, most int) error {
	t.replaying = true
	defer func() { t.replaying = false }()
	for ; t.Project.HistoryPending && most > 0; most-- {
		scanID, err := t.Queries.HistoryBacklogTake(ctx, t.Project.ID)
		if errors.Is(err, pgx.ErrNoRows) {
			return t.finishBacklog(ctx)
		}
		if err == nil {
			err = t.replay(ctx, scanID)
		}
		if err != nil {
			return err
		}
		clear(t.entries)
	}
	return nil
}

func (t *Tx) replay(ctx context.Context, scanID int64) error {
	rows, err := t.Queries.ScansByID(ctx, []int64{scanID})
	if err != nil {
		return err
	}
	row := rows[0]
	if row.PublishedAt != nil {
		if err := t.replayEvidence(ctx, row); err != nil {
			return err
		}
	}
	if row.FinishedAt == nil {
		return nil // Its job will enter it.
	}
	if err := t.BringAlong(ctx, row); err != nil {
		return err
	}
	return t.Enter(ctx, row)
}

func (t *Tx) replayEvidence(ctx context.Context, row db.Scan) error {
	scan, err := t.ScanAt(ctx, row.ID, row.FindingsRevision)
	if err != nil {
		return err
	}
	var entries []identity.Entry
	var encoded []byte
	err = scan.Each(ctx, t.Queries, scan.Present.ToArray(), func(ordinal uint32, f *finding.Finding) {
		encoded = f.Append(encoded[:0])
		entries = append(entries, identity.NewEntry(f, ordinal, encoded))
	})
	if err != nil {
		return err
	}
	predecessors, err := t.Predecessors(ctx, row)
	if err != nil {
		return err
	}
	if err := predecessors.Recognise(ctx, scan, entries); err != nil {
		return err
	}
	t.entries[row.ID] = entries
	return t.replayDecisions(ctx, row, entries)
}

// replayDecisions keeps the decisions that people made on the scan. Copies are left out, unless their original went with a deleted scan.
func (t *Tx) replayDecisions(ctx context.Context, scan db.Scan, entries []identity.Entry) error {
	decisions, err := t.Queries.DecisionsBetween(ctx, scan.ID, 1, scan.FindingsRevision)
	if err != nil || len(decisions) == 0 {
		return err
	}
	byOrdinal := make(map[uint32]identity.Entry, len(entries))
	for _, entry := range entries {
		byOrdinal[entry.Ordinal] = entry
	}
	byRevision := map[int64][]int64{}
	// kept has, by scan of origin, the identities whose decision needs no copy to stand in. It is nil for a scan that still exists.
	kept := map[int64]map[identity.ID]bool{}
	for _, decision := range decisions {
		if decision.UndoneRevision != nil {
			if err := t.Queries.OriginalDecisionsUndo(ctx, &decision.DecidedAt, decision.Actor, byRevision[*decision.UndoneRevision]); err != nil {
				return err
			}
		}
		var known map[identity.ID]bool
		if origin := decision.OriginScanID; origin != nil {
			if _, loaded := kept[*origin]; !loaded {
				if kept[*origin], err = t.keptFromDeletedScan(ctx, *origin); err != nil {
					return err
				}
			}
			known = kept[*origin]
		}
		if decision.Kind != evidence.KindDecision && known == nil {
			continue
		}
		ordinals := roaring.New()
		if err := ordinals.UnmarshalBinary(decision.Ordinals); err != nil {
			return err
		}
		var decided []identity.Entry
		for ordinal := range roaring.Values(ordinals) {
			if entry, present := byOrdinal[ordinal]; present && !known[entry.Identity] {
				decided = append(decided, entry)
			}
		}
		if len(decided) > 0 {
			if err := t.Decided(ctx, decision.ID, scan.Branch, decided); err != nil {
				return err
			}
		}
		byRevision[decision.ScanRevision] = append(byRevision[decision.ScanRevision], decision.ID)
	}
	return nil
}

func (t *Tx) keptFromDeletedScan(ctx context.Context, scanID int64) (map[identity.ID]bool, error) {
	if existing, err := t.Queries.ScansByID(ctx, []int64{scanID}); err != nil || len(existing) > 0 {
		return nil, err
	}
	packed, err := t.Queries.DecidedIdentitiesFromScan(ctx, scanID)
	kept := map[identity.ID]bool{}
	for id := range identity.Unpack(slices.Concat(packed...)) {
		kept[id] = true
	}
	return kept, err
}

// finishBacklog points every alert to the rows of the scans that now stand. Old scans have no releases.
func (t *Tx) finishBacklog(ctx context.Context) error {
	if err := t.rewriteDefaultAlerts(ctx); err != nil {
		return err
	}
	t.Project.HistoryPending = false
	return t.Queries.HistoryCaughtUp(ctx, t.Project.ID)
}
