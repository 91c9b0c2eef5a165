package review

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

var errNothingToUndo = fault.NotFound.New("That is not a decision of yours, so you cannot undo it. Make a new one instead.")

// Undo answers the actor's own decision that made that collection revision with further entries, which give
// each finding what it had before. Reapplying then goes on as if that decision had never been made.
// It changes nothing if any of the findings has been decided again since.
func (s *Service) Undo(ctx context.Context, actor auth.Actor, scanID, revision int64) (applied Applied, err error) {
	applied.Revision, err = s.change(ctx, actor, auth.Reviewer, scanID, access.ErrNoScan, func(e *edit) error {
		rows, err := e.queries.DecisionsBetween(ctx, scanID, revision-1, revision)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return errNothingToUndo
		}
		ordinals, undone := roaring.New(), make([]int64, len(rows))
		for i, row := range rows {
			undone[i] = row.ID
			part := roaring.New()
			if err := part.UnmarshalBinary(row.Ordinals); err != nil {
				return err
			}
			ordinals.Or(part)
		}
		if ordinals.And(e.Present); ordinals.IsEmpty() {
			return access.ErrNoFinding
		}
		ids := e.ids(ordinals.ToArray())
		if err := e.checkStillOwn(ctx, actor, ids, rows[len(rows)-1].ID); err != nil {
			return err
		}
		before, err := latestDecisions(ctx, e.queries, ids, rows[0].ID-1)
		if err != nil {
			return err
		}
		applied.Applied = len(ids)
		if err := e.record(ctx, actor, e.restore(ids, before, revision)...); err != nil {
			return err
		}
		return e.queries.StandingDecisionsRestore(ctx, e.projectID, e.branch, undone)
	})
	return applied, err
}

// checkStillOwn refuses unless the actor's decisions, the last of which has that id, are in force on all the findings.
func (e *edit) checkStillOwn(ctx context.Context, actor auth.Actor, ids []int64, last int64) error {
	links, err := e.queries.FindingDecisionsLatest(ctx, ids, e.LastDecision)
	if err != nil {
		return err
	}
	decisions, err := loadDecisions(ctx, e.queries, links, func(link db.FindingDecision) int64 { return link.DecisionID })
	if err != nil {
		return err
	}
	for _, link := range links {
		switch current := decisions[link.DecisionID]; {
		case link.DecisionID > last:
			return fault.RevisionConflict.New("Nothing was undone: %s has since set finding %d to %s.", current.By, link.FindingID, current.State).At(int64(link.Revision))
		case current.Kind != kindDecision || current.By != actor.Name:
			return errNothingToUndo
		}
	}
	return nil
}

// restore makes one entry for each earlier decision, and one for the findings that had none.
func (e *edit) restore(ids []int64, before map[int64]numberedDecision, revision int64) (entries []entry) {
	sets := map[*apitype.Decision]*facet.Set{}
	for _, id := range ids {
		earlier := before[id].Decision
		if sets[earlier] == nil {
			again := apitype.Decision{Kind: kindUndo, State: finding.Open, Reason: "Undone."}
			switch {
			case earlier == nil || earlier.Kind == kindWithdrawal:
				again.Kind = kindWithdrawal
			case earlier.ExpiredBy(e.now):
				again.State, again.Reason = finding.NeedsReview, "Undone. The earlier decision has expired."
			default:
				again.State, again.Reason, again.ExpiresAt = earlier.State, earlier.Reason, earlier.ExpiresAt
			}
			sets[earlier] = roaring.New()
			entries = append(entries, entry{again, sets[earlier], &revision})
		}
		_, ordinal := finding.Split(id)
		sets[earlier].Add(ordinal)
	}
	return entries
}
