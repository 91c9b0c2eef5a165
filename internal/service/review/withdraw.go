package review

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// A copy ends with its original, in every scan. There may be thousands of those, so an undo changes only the ones
// behind the project's alerts. A chore does the live branches, and every other scan is settled when it is next read.

// TakeBack ends decisions or rules at that moment, or now if it is nil. No scan is read or changed afterwards without losing its copies of them.
func (n *Session) TakeBack(ctx context.Context, actor auth.Actor, at *time.Time, originalIDs []int64) error {
	if err := n.Queries.OriginalDecisionsUndo(ctx, at, actor.Name, originalIDs); err != nil {
		return err
	}
	return n.Queries.UndoCreate(ctx, originalIDs)
}

// settleWatchedScans keeps the alerts and the project's gate in step with an undo in this scan.
func (e *edit) settleWatchedScans(ctx context.Context) error {
	scanIDs, err := e.queries.ScansWatchedWithUndoneCopies(ctx, e.projectID, e.session.Project.DefaultBranch)
	if err != nil {
		return err
	}
	return e.session.settle(ctx, slices.DeleteFunc(scanIDs, func(id int64) bool { return id == e.ID }))
}

// SpreadUndos settles the live branches of projects that had an undo, so that a changed verdict is announced even if nobody reads it.
func (s *Service) SpreadUndos(ctx context.Context) error {
	unspread, err := s.queries.UndosUnspread(ctx)
	for _, undos := range unspread {
		err = errors.Join(err, s.spread(ctx, undos))
	}
	return err
}

func (s *Service) spread(ctx context.Context, undos db.UndosUnspreadRow) error {
	scanIDs, err := s.queries.ScansUnsettledAwake(ctx, undos.ProjectID)
	if err != nil {
		return err
	}
	if err := s.SettleEach(ctx, scanIDs); err != nil {
		return err
	}
	return s.queries.UndosMarkSpread(ctx, undos.Ids)
}

// withdrawUndoneCopies leaves undecided the findings on which the copy of an undone decision or a removed rule is in force.
func (e *edit) withdrawUndoneCopies(ctx context.Context) error {
	suspects, err := e.possiblyUndone(ctx)
	if err != nil {
		return err
	}
	inForce, err := e.decisions(ctx, suspects.ToArray())
	if err != nil {
		return err
	}
	originals, err := originalsOf(ctx, e.queries, inForce)
	if err != nil {
		return err
	}
	type cause struct{ by, reason string }
	var causes []cause
	withdrawn := map[cause]*facet.Set{}
	for _, id := range slices.Sorted(maps.Keys(inForce)) {
		original := originals[inForce[id].OriginalID]
		if !isUndoneSince(original, e.row.CopiesCheckedAt) {
			continue
		}
		why := cause{original.UndoneBy, "The original decision was undone."}
		if original.ScanID == 0 {
			why.reason = "The rule was removed."
		}
		if withdrawn[why] == nil {
			causes, withdrawn[why] = append(causes, why), roaring.New()
		}
		_, ordinal := finding.Split(id)
		withdrawn[why].Add(ordinal)
	}
	for _, why := range causes {
		withdrawal := apitype.Decision{Kind: evidence.KindWithdrawal, State: finding.Open, Reason: why.reason}
		actor := auth.Actor{Name: why.by, Client: auth.System().Client}
		if err := e.record(ctx, actor, entry{Decision: withdrawal, ordinals: withdrawn[why], undoes: new(e.Revision)}); err != nil {
			return err
		}
	}
	return nil
}

// possiblyUndone returns the findings that ever got a copy of what has been undone, and those whose copy does not name its original.
func (e *edit) possiblyUndone(ctx context.Context) (*facet.Set, error) {
	ids := make([]int64, len(e.Copies))
	for i, carried := range e.Copies {
		ids[i] = carried.OriginalID
	}
	originals, err := loadOriginals(ctx, e.queries, ids)
	if err != nil {
		return nil, err
	}
	suspects := roaring.New()
	for _, carried := range e.Copies {
		if isUndoneSince(originals[carried.OriginalID], e.row.CopiesCheckedAt) {
			suspects.Or(carried.Ordinals)
		}
	}
	unnamed, err := e.queries.DecisionsCopiedByEarlierVersion(ctx, e.ID)
	for _, ordinals := range unnamed {
		if err := addStored(suspects, ordinals); err != nil {
			return nil, err
		}
	}
	return roaring.And(suspects, e.Present), err
}

// isUndoneSince passes over earlier undos. Their copies are withdrawn already, or were left in force by an earlier version.
func isUndoneSince(original db.OriginalDecision, checkedAt *time.Time) bool {
	return original.UndoneAt != nil && checkedAt != nil && original.UndoneAt.After(*checkedAt)
}

// forgetUndone drops the copies whose original has been undone.
func forgetUndone(ctx context.Context, queries *db.Queries, decisions map[int64]numberedDecision) error {
	originals, err := originalsOf(ctx, queries, decisions)
	maps.DeleteFunc(decisions, func(_ int64, decision numberedDecision) bool { return originals[decision.OriginalID].UndoneAt != nil })
	return err
}

func originalsOf(ctx context.Context, queries *db.Queries, decisions map[int64]numberedDecision) (map[int64]db.OriginalDecision, error) {
	ids := map[int64]bool{}
	for _, decision := range decisions {
		ids[decision.OriginalID] = true
	}
	return loadOriginals(ctx, queries, slices.Collect(maps.Keys(ids)))
}
