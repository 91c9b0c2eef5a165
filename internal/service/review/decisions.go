package review

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// reference points to a finding's entry in its scan's history.
type reference struct {
	decisionID int64
	// originalID is set for a carried copy, whose entry stands for copies of several originals.
	originalID int64
	// revision is the one that the entry gave the finding.
	revision int32
}

// numberedDecision is a decision with the revision that it gave a finding. Findings with the same decision share the pointer.
type numberedDecision struct {
	*apitype.Decision
	revision int32
}

// scanCopies holds carried decisions by scan.
type scanCopies map[int64][]evidence.Copy

func (r snapshot) copies() scanCopies { return scanCopies{r.ID: r.Copies} }

// decisions returns, by finding, the decision in force at the snapshot's revision.
func (r snapshot) decisions(ctx context.Context, ordinals []uint32) (map[int64]numberedDecision, error) {
	decided := slices.DeleteFunc(slices.Clone(ordinals), func(ordinal uint32) bool { return !r.Decided.Contains(ordinal) })
	return latestDecisions(ctx, r.queries, r.FindingIDs(decided), r.copies(), r.LastDecision)
}

// latestDecisions returns, by finding, the last decision whose id is at most upto.
func latestDecisions(ctx context.Context, queries *db.Queries, findingIDs []int64, copies scanCopies, upto int64) (map[int64]numberedDecision, error) {
	references, err := latestReferences(ctx, queries, findingIDs, copies, upto)
	if err != nil {
		return nil, err
	}
	return resolve(ctx, queries, references, copies)
}

// latestReferences merges the two places where a finding's history is kept: its own rows, and its scan's carried copies.
func latestReferences(ctx context.Context, queries *db.Queries, findingIDs []int64, copies scanCopies, upto int64) (map[int64]reference, error) {
	if len(findingIDs) == 0 {
		return nil, nil
	}
	links, err := queries.FindingDecisionsLatest(ctx, findingIDs, upto)
	latest := make(map[int64]reference, len(findingIDs))
	for _, link := range links {
		latest[link.FindingID] = reference{decisionID: link.DecisionID, revision: link.Revision}
	}
	wanted := map[int64]*facet.Set{}
	for _, id := range findingIDs {
		if scanID, ordinal := finding.Split(id); len(copies[scanID]) > 0 {
			if wanted[scanID] == nil {
				wanted[scanID] = roaring.New()
			}
			wanted[scanID].Add(ordinal)
		}
	}
	for scanID, ordinals := range wanted {
		for _, carried := range copies[scanID] {
			if carried.DecisionID > upto || !carried.Ordinals.Intersects(ordinals) {
				continue
			}
			for ordinal := range roaring.Values(roaring.And(carried.Ordinals, ordinals)) {
				if id := finding.ID(scanID, ordinal); latest[id].decisionID < carried.DecisionID {
					latest[id] = reference{carried.DecisionID, carried.OriginalID, max(latest[id].revision, 1) + 1}
				}
			}
		}
	}
	return latest, err
}

// resolve reads the decisions that the findings' references point to, each with the person behind it.
func resolve(ctx context.Context, queries *db.Queries, references map[int64]reference, copies scanCopies) (map[int64]numberedDecision, error) {
	if len(references) == 0 {
		return nil, nil
	}
	decisions, undone, err := loadDecisions(ctx, queries, slices.Collect(maps.Values(references)))
	if err != nil {
		return nil, err
	}
	resolved := make(map[int64]numberedDecision, len(references))
	restoredBefore := map[int64][]int64{}
	for id, ref := range references {
		// Its scan may just have been deleted.
		if decision := decisions[reference{decisionID: ref.decisionID, originalID: ref.originalID}]; decision != nil {
			if resolved[id] = (numberedDecision{decision, ref.revision}); undone[ref.decisionID] != 0 {
				restoredBefore[undone[ref.decisionID]] = append(restoredBefore[undone[ref.decisionID]], id)
			}
		}
	}
	// What an undo restored is still the decision of whoever made it before the undone one.
	for undoneID, ids := range restoredBefore {
		earlier, err := latestDecisions(ctx, queries, ids, copies, undoneID-1)
		if err != nil {
			return nil, err
		}
		credited := map[[2]*apitype.Decision]*apitype.Decision{}
		for id, before := range earlier {
			undo := resolved[id]
			if pair := [2]*apitype.Decision{undo.Decision, before.Decision}; before.State == undo.State {
				if credited[pair] == nil {
					credited[pair] = restoredFrom(*undo.Decision, before.Decision)
				}
				resolved[id] = numberedDecision{credited[pair], undo.revision}
			}
		}
	}
	return resolved, nil
}

func restoredFrom(undo apitype.Decision, earlier *apitype.Decision) *apitype.Decision {
	name, at := earlier.Decider()
	undo.OriginBy, undo.OriginAt, undo.OriginScanID, undo.OriginalID = name, &at, earlier.OriginScanID, earlier.OriginalID
	if earlier.OriginBy == "" {
		undo.OriginScanID = earlier.ScanID
	}
	return &undo
}

// loadDecisions returns the decisions by reference, without its revision, and for each undo the first decision that it took back.
func loadDecisions(ctx context.Context, queries *db.Queries, references []reference) (map[reference]*apitype.Decision, map[int64]int64, error) {
	decisions, ids, originalIDs := map[reference]*apitype.Decision{}, map[int64]bool{}, map[int64]bool{}
	for _, ref := range references {
		decisions[reference{decisionID: ref.decisionID, originalID: ref.originalID}], ids[ref.decisionID], originalIDs[ref.originalID] = nil, true, true
	}
	stored, err := queries.Decisions(ctx, slices.Collect(maps.Keys(ids)))
	if err != nil {
		return nil, nil, err
	}
	rows, undone := map[int64]db.DecisionsRow{}, map[int64]int64{}
	for _, row := range stored {
		rows[row.ID], undone[row.ID], originalIDs[row.OriginalID] = row, row.UndoneID, true
	}
	delete(originalIDs, 0)
	originals, err := loadOriginals(ctx, queries, slices.Collect(maps.Keys(originalIDs)))
	for ref := range decisions {
		row, found := rows[ref.decisionID]
		if !found {
			continue
		}
		decision := &apitype.Decision{
			ID: row.ID, ScanID: row.ScanID, Kind: row.Kind, State: row.State, Reason: row.Reason, By: row.Actor, At: row.DecidedAt, ExpiresAt: writable(row.ExpiresAt),
			OriginBy: row.OriginActor, OriginScanID: *cmp.Or(row.OriginScanID, new(int64(0))),
		}
		if original, found := originals[cmp.Or(ref.originalID, row.OriginalID)]; found {
			creditTo(decision, original)
		} else if row.Kind == evidence.KindDecision {
			decision.OriginalID = row.ID
		}
		decisions[ref] = decision
	}
	return decisions, undone, err
}

// writable bounds an expiry that an earlier version accepted although it lies past the year 9999.
func writable(expiry *time.Time) *time.Time {
	if expiry != nil && expiry.After(lastExpiry) {
		return new(lastExpiry)
	}
	return expiry
}

func loadOriginals(ctx context.Context, queries *db.Queries, ids []int64) (map[int64]db.OriginalDecision, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := queries.OriginalDecisions(ctx, ids)
	originals := make(map[int64]db.OriginalDecision, len(rows))
	for _, row := range rows {
		originals[row.ID] = row
	}
	return originals, err
}

func creditTo(decision *apitype.Decision, original db.OriginalDecision) {
	decision.Reason, decision.OriginalID = original.Reason, original.ID
	decision.OriginBy, decision.OriginAt, decision.OriginScanID = original.Actor, &original.DecidedAt, original.ScanID
	if original.ScanID == 0 {
		decision.Kind, decision.By = kindRule, original.Actor
	}
}
