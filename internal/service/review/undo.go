package review

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/evidence"
)

var errNothingToUndo = fault.NotFound.New("That is not a decision of yours, so you cannot undo it. Make a new one instead.")

// Undo answers the actor's own decision or reapply that made that collection revision with further entries, which give
// each finding what it had before. Reapplying then goes on as if that decision had never been made, and
// all copies of it are withdrawn.
// It changes nothing if any of the findings has been decided again since.
func (s *Service) Undo(ctx context.Context, actor auth.Actor, scanID, revision int64) (applied Applied, err error) {
	applied.Revision, err = s.change(ctx, actor, auth.Reviewer, scanID, access.ErrNoScan, func(e *edit) error {
		applied.Applied, err = e.undo(ctx, actor, revision)
		return err
	})
	return applied, err
}

// undo returns the number of findings that it changed.
func (e *edit) undo(ctx context.Context, actor auth.Actor, revision int64) (int, error) {
	rows, err := e.queries.DecisionsBetween(ctx, e.ID, revision-1, revision)
	if err != nil {
		return 0, err
	}
	if len(rows) == 0 {
		return 0, errNothingToUndo
	}
	ordinals, undone := roaring.New(), make([]int64, len(rows))
	for i, row := range rows {
		undone[i] = row.ID
		if err := addStored(ordinals, row.Ordinals); err != nil {
			return 0, err
		}
	}
	if ordinals.And(e.Present); ordinals.IsEmpty() {
		return 0, access.ErrNoFinding
	}
	ids := e.FindingIDs(ordinals.ToArray())
	if err := e.checkStillOwn(ctx, actor, ordinals, rows[len(rows)-1].ID); err != nil {
		return 0, err
	}
	before, err := latestDecisions(ctx, e.queries, ids, e.copies(), rows[0].ID-1)
	if err != nil {
		return 0, err
	}
	if err := forgetUndone(ctx, e.queries, before); err != nil {
		return 0, err
	}
	if err := e.record(ctx, actor, e.restore(ids, before, revision)...); err != nil {
		return 0, err
	}
	// Undoing a reapply takes back only the copies. Their originals still hold.
	if rows[0].Kind == evidence.KindReapplied {
		return len(ids), nil
	}
	if err := e.session.TakeBack(ctx, actor, &e.now, undone); err != nil {
		return 0, err
	}
	return len(ids), e.settleWatchedScans(ctx)
}

// restore makes one entry for each earlier decision, and one for the findings that had none.
func (e *edit) restore(ids []int64, before map[int64]numberedDecision, revision int64) (entries []entry) {
	sets := map[*apitype.Decision]*facet.Set{}
	for _, id := range ids {
		earlier := before[id].Decision
		if sets[earlier] == nil {
			again := apitype.Decision{Kind: evidence.KindUndo, State: finding.Open, Reason: "Undone."}
			switch {
			case earlier == nil || earlier.Kind == evidence.KindWithdrawal:
				again.Kind = evidence.KindWithdrawal
			case earlier.ExpiredBy(e.now):
				again.State, again.Reason = finding.NeedsReview, "Undone. The earlier decision has expired."
			default:
				again.State, again.Reason, again.ExpiresAt = earlier.State, earlier.Reason, earlier.ExpiresAt
			}
			sets[earlier] = roaring.New()
			entries = append(entries, entry{Decision: again, ordinals: sets[earlier], undoes: &revision})
		}
		_, ordinal := finding.Split(id)
		sets[earlier].Add(ordinal)
	}
	return entries
}

// checkStillOwn refuses unless the actor's decisions, the last of which has that id, are in force on all the findings.
func (e *edit) checkStillOwn(ctx context.Context, actor auth.Actor, ordinals *facet.Set, last int64) error {
	inForce, err := e.decisions(ctx, ordinals.ToArray())
	for _, id := range slices.Sorted(maps.Keys(inForce)) {
		switch current := inForce[id]; {
		case current.ID > last:
			return fault.RevisionConflict.New("Nothing was undone: %s has since set finding %d to %s.", current.By, id, current.State).At(int64(current.revision))
		case current.Kind != evidence.KindDecision && current.Kind != evidence.KindReapplied || current.By != actor.Name:
			return errNothingToUndo
		}
	}
	return err
}
