package review

import (
	"context"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/evidence"
)

// lastExpiry leaves room for every time zone below the year 10000, which JSON's dates cannot write.
var lastExpiry = time.Date(9999, time.December, 30, 0, 0, 0, 0, time.UTC)

// Choice is what a reviewer decides.
type Choice struct {
	State     finding.State
	Reason    string
	ExpiresAt *time.Time
}

// Expected names a finding and the revision at which the reviewer saw it.
type Expected struct {
	ID       int64 `json:"id"`
	Revision int32 `json:"expected_revision"`
}

// Applied is the outcome of a decision on several findings.
type Applied struct {
	Applied  int   `json:"applied"`
	Revision int64 `json:"findings_revision"`
}

// Decide records a decision on one finding and returns the finding as it then stands.
func (s *Service) Decide(ctx context.Context, actor auth.Actor, target Expected, choice Choice) (decided apitype.Finding, err error) {
	scanID, _ := finding.Split(target.ID)
	_, err = s.decide(ctx, actor, scanID, access.ErrNoFinding, choice, func(e *edit) (*facet.Set, error) { return e.expect(ctx, target) },
		func(e *edit) (err error) {
			decided, err = e.one(ctx, target.ID)
			return err
		})
	return decided, err
}

// DecideEach records one decision on all the findings, or on none if any has changed.
func (s *Service) DecideEach(ctx context.Context, actor auth.Actor, scanID int64, targets []Expected, choice Choice) (Applied, error) {
	return s.decide(ctx, actor, scanID, access.ErrNoScan, choice, func(e *edit) (*facet.Set, error) { return e.expect(ctx, targets...) }, nil)
}

// DecideMatching records one decision on all that match, provided that the scan is still at that collection revision.
func (s *Service) DecideMatching(ctx context.Context, actor auth.Actor, scanID int64, filter Filter, revision int64, choice Choice) (Applied, error) {
	return s.decide(ctx, actor, scanID, access.ErrNoScan, choice, func(e *edit) (*facet.Set, error) {
		if e.Revision != revision {
			return nil, fault.FindingsChanged(e.Revision)
		}
		if filter.ByAdvice() {
			return nil, errDecideByAdvice
		}
		m, err := s.match(ctx, e.snapshot, filter)
		if err != nil {
			return nil, err
		}
		return m.all(), nil
	}, nil)
}

func (s *Service) decide(ctx context.Context, actor auth.Actor, scanID int64, missing error, choice Choice,
	choose func(*edit) (*facet.Set, error), then func(*edit) error,
) (applied Applied, err error) {
	applied.Revision, err = s.change(ctx, actor, auth.Reviewer, scanID, missing, func(e *edit) error {
		decision, err := e.session.Check(choice, e.now)
		if err != nil {
			return err
		}
		chosen, err := choose(e)
		if err != nil || chosen.IsEmpty() {
			return err
		}
		applied.Applied = int(chosen.GetCardinality())
		if err := e.record(ctx, actor, entry{Decision: decision, ordinals: chosen}); err != nil || then == nil {
			return err
		}
		return then(e)
	})
	return applied, err
}

// Check returns the decision that a choice makes at that time, or says what the project has against it.
func (n *Session) Check(choice Choice, now time.Time) (apitype.Decision, error) {
	decision := apitype.Decision{Kind: evidence.KindDecision, State: choice.State}
	if !choice.State.Valid() {
		return decision, fault.InvalidRequest.New("%q is not a state; use %s.", choice.State, strings.Join(texts(finding.States), ", "))
	}
	if choice.ExpiresAt != nil {
		// The database keeps microseconds, and a replay must give the same moment.
		decision.ExpiresAt = new(choice.ExpiresAt.Truncate(time.Microsecond))
		if !choice.State.MayExpire() {
			return decision, fault.InvalidRequest.New("Only gate_exempt and accepted_risk can expire.")
		}
		if !decision.ExpiresAt.After(now) {
			return decision, fault.InvalidRequest.New("The expiry must lie in the future.")
		}
		if decision.ExpiresAt.After(lastExpiry) {
			return decision, fault.InvalidRequest.New("The expiry must lie before 9999-12-30. Leave it out for a decision that never ends.")
		}
	}
	if err := n.Project.Policy.CheckAcceptance(choice.State, decision.ExpiresAt, now); err != nil {
		return decision, err
	}
	checkReason := n.service.maxReason.Required
	if choice.State.Counts() {
		checkReason = n.service.maxReason.Optional
	}
	var err error
	decision.Reason, err = checkReason(choice.Reason)
	return decision, err
}

// expect returns the targets if every one is still at its expected revision.
func (e *edit) expect(ctx context.Context, targets ...Expected) (*facet.Set, error) {
	chosen := roaring.New()
	for _, target := range targets {
		scanID, ordinal := finding.Split(target.ID)
		if scanID != e.ID || !e.Present.Contains(ordinal) {
			return nil, access.ErrNoFinding
		}
		chosen.Add(ordinal)
	}
	latest, err := e.decisions(ctx, chosen.ToArray())
	if err != nil {
		return nil, err
	}
	for _, target := range targets {
		switch current, ok := latest[target.ID]; {
		case ok && current.revision != target.Revision:
			return nil, fault.RevisionConflict.New("Finding %d is at revision %d, not %d: %s set it to %s. Nothing was changed.",
				target.ID, current.revision, target.Revision, current.By, current.State).At(int64(current.revision))
		case !ok && target.Revision != 1:
			return nil, fault.RevisionConflict.New("Finding %d is at revision 1, not %d. Nothing was changed.", target.ID, target.Revision).At(1)
		}
	}
	return chosen, nil
}
