package review

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
)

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
func (s *Service) Decide(ctx context.Context, actor auth.Actor, target Expected, choice Choice) (decided Finding, err error) {
	scanID, _ := finding.Split(target.ID)
	_, err = s.decide(ctx, actor, scanID, ErrNoFinding, choice, func(a *act) (*facet.Set, error) { return a.expect(ctx, target) },
		func(a *act) (err error) {
			decided, err = a.one(ctx, target.ID)
			return err
		})
	return decided, err
}

// DecideEach records one decision on all the findings, or on none if any has changed.
func (s *Service) DecideEach(ctx context.Context, actor auth.Actor, scanID int64, targets []Expected, choice Choice) (Applied, error) {
	return s.decide(ctx, actor, scanID, ErrNoScan, choice, func(a *act) (*facet.Set, error) { return a.expect(ctx, targets...) }, nil)
}

// DecideMatching records one decision on all that match, provided that the scan is still at that collection revision.
func (s *Service) DecideMatching(ctx context.Context, actor auth.Actor, scanID int64, filter Filter, revision int64, choice Choice) (Applied, error) {
	return s.decide(ctx, actor, scanID, ErrNoScan, choice, func(a *act) (*facet.Set, error) {
		if a.Revision != revision {
			return nil, CollectionChanged(a.Revision)
		}
		if filter.ByAdvice() {
			return nil, errDecideByAdvice
		}
		m, err := s.match(ctx, a.reading, filter)
		if err != nil {
			return nil, err
		}
		return m.all(), nil
	}, nil)
}

func (s *Service) decide(ctx context.Context, actor auth.Actor, scanID int64, missing error, choice Choice,
	choose func(*act) (*facet.Set, error), then func(*act) error,
) (applied Applied, err error) {
	applied.Revision, err = s.change(ctx, actor, auth.Reviewer, scanID, missing, func(a *act) error {
		decision, err := s.check(choice, a.now)
		if err != nil {
			return err
		}
		chosen, err := choose(a)
		if err != nil || chosen.IsEmpty() {
			return err
		}
		applied.Applied = int(chosen.GetCardinality())
		if err := a.record(ctx, actor, entry{decision, chosen}); err != nil || then == nil {
			return err
		}
		return then(a)
	})
	return applied, err
}

func (s *Service) check(choice Choice, now time.Time) (Decision, error) {
	decision := Decision{Kind: kindDecision, State: choice.State}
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
	}
	var err error
	decision.Reason, err = s.Reason(choice.Reason, !choice.State.Counts())
	return decision, err
}

// Reason returns a reason as it is stored, or says what is wrong with it.
func (s *Service) Reason(reason string, required bool) (string, error) {
	// A browser sends each line break as two characters.
	reason = finding.Clean(strings.TrimSpace(strings.ReplaceAll(reason, "\r\n", "\n")))
	if length := utf8.RuneCountInString(reason); length > s.MaxReason {
		return "", fault.ReasonTooLong.New("The reason has %d characters, and --max-reason allows %d.", length, s.MaxReason)
	}
	visible := func(c rune) bool { return unicode.IsGraphic(c) && !unicode.IsSpace(c) && c != utf8.RuneError }
	if required && !strings.ContainsFunc(reason, visible) {
		return "", fault.ReasonRequired.New("Give a reason, so that others can see why.")
	}
	return reason, nil
}

// expect returns the targets if every one is still at its expected revision.
func (a *act) expect(ctx context.Context, targets ...Expected) (*facet.Set, error) {
	chosen := roaring.New()
	var decided []int64
	for _, target := range targets {
		scanID, ordinal := finding.Split(target.ID)
		if scanID != a.scanID || !a.Present.Contains(ordinal) {
			return nil, ErrNoFinding
		}
		if chosen.Add(ordinal); a.Decided.Contains(ordinal) {
			decided = append(decided, target.ID)
		}
	}
	latest, err := latestDecisions(ctx, a.queries, decided, a.LastDecision)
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

// Delete removes a finding for good.
func (s *Service) Delete(ctx context.Context, actor auth.Actor, target Expected, reason string) error {
	scanID, _ := finding.Split(target.ID)
	_, err := s.change(ctx, actor, auth.Maintainer, scanID, ErrNoFinding, func(a *act) error {
		reason, err := s.Reason(reason, true)
		if err != nil {
			return err
		}
		chosen, err := a.expect(ctx, target)
		if err != nil {
			return err
		}
		if err := RefuseIfActive(a.queries.JobsActiveOn(ctx, &scanID)); err != nil {
			return err
		}
		doomed, err := a.one(ctx, target.ID)
		if err != nil {
			return err
		}
		if err := a.queries.FindingDelete(ctx, target.ID); err != nil {
			return err
		}
		if err := a.record(ctx, actor, entry{Decision{Kind: kindDeletion, Reason: reason}, chosen}); err != nil {
			return err
		}
		return audit.Record(ctx, a.queries, actor.Did("finding.delete", &a.project, "Finding %d of scan %d (%s %s in %s): %s",
			target.ID, scanID, doomed.Severity, doomed.Rule, doomed.Path, reason))
	})
	return err
}

// RefuseIfActive turns a count of active jobs into the refusal of a deletion.
func RefuseIfActive(active int64, err error) error {
	if err == nil && active > 0 {
		return fault.JobActive.New("A job is still working on this. Wait for it to end, or cancel it.")
	}
	return err
}
