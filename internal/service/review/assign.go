package review

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/evidence"
)

// Assignment is one choice for some findings.
type Assignment struct {
	Choice
	FindingIDs []int64
}

// IsUndecided reports whether a finding never had a decision, or only one that was taken back.
func IsUndecided(f *apitype.Finding) bool {
	return f.Decision == nil || f.Decision.Kind == evidence.KindWithdrawal
}

// DecideUndecided records many different decisions as one collection revision, which one undo takes back.
// It changes nothing unless the scan is still at the given revision and every finding is undecided.
func (s *Service) DecideUndecided(ctx context.Context, actor auth.Actor, scanID, revision int64, assignments []Assignment) (applied Applied, err error) {
	applied.Revision, err = s.change(ctx, actor, auth.Reviewer, scanID, access.ErrNoScan, func(e *edit) error {
		if e.Revision != revision {
			return fault.FindingsChanged(e.Revision)
		}
		undecided := roaring.AndNot(e.Present, roaring.AndNot(e.Decided, e.Withdrawn))
		var entries []entry
		for _, assignment := range assignments {
			decision, err := e.session.Check(assignment.Choice, e.now)
			if err != nil {
				return err
			}
			chosen := roaring.New()
			for _, id := range assignment.FindingIDs {
				owner, ordinal := finding.Split(id)
				if owner != scanID || !undecided.CheckedRemove(ordinal) {
					return fault.InvalidRequest.New("Finding %d is not an undecided finding of scan %d. Nothing was changed.", id, scanID)
				}
				chosen.Add(ordinal)
			}
			if !chosen.IsEmpty() {
				entries, applied.Applied = append(entries, entry{Decision: decision, ordinals: chosen}), applied.Applied+len(assignment.FindingIDs)
			}
		}
		if len(entries) == 0 {
			return nil
		}
		return e.record(ctx, actor, entries...)
	})
	return applied, err
}
