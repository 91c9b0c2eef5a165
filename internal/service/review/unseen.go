package review

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
)

// Listed is the findings that match a filter, as a reviewer saw them in a list.
type Listed struct {
	Filter Filter
	// Seen is the collection revision of that list.
	Seen int64
	// LeaveOutUnseen decides the others when some findings are in the way. Otherwise that refuses the decision.
	LeaveOutUnseen bool
}

// UnseenError refuses a decision that reaches findings whose decisions the reviewer may not have seen.
type UnseenError struct {
	// IDs are the findings in the way, and Others the number that could be decided.
	IDs      []int64
	Others   int
	revision int64
}

func (u *UnseenError) Error() string { return u.Unwrap().Error() }

func (u *UnseenError) Unwrap() error { return fault.FindingsChanged(u.revision) }

// DecideListed records one decision on all that match. Changes elsewhere in the scan do not hold it up.
func (s *Service) DecideListed(ctx context.Context, actor auth.Actor, scanID int64, listed Listed, choice Choice) (Applied, error) {
	return s.decide(ctx, actor, scanID, access.ErrNoScan, choice, func(e *edit) (*facet.Set, error) {
		if listed.Filter.ByAdvice() {
			return nil, errDecideByAdvice
		}
		m, err := s.match(ctx, e.snapshot, listed.Filter)
		if err != nil {
			return nil, err
		}
		changed, err := e.changedSince(ctx, listed.Seen)
		if err != nil {
			return nil, err
		}
		// A finding that a decision has just taken out of the list counts too, since the list still showed it.
		matches, inTheWay := m.all(), roaring.And(changed, m.without(facet.State))
		// A decision can hide among open findings, on another page or inside a group. It is replaced only if the filter asks for decided ones.
		if listed.Filter.allows(finding.Open) {
			inTheWay.Or(roaring.AndNot(matches, e.Any(facet.State, string(finding.Open))))
		}
		others := roaring.AndNot(matches, inTheWay)
		if !inTheWay.IsEmpty() && !listed.LeaveOutUnseen {
			return nil, &UnseenError{e.FindingIDs(inTheWay.ToArray()), int(others.GetCardinality()), e.Revision}
		}
		return others, nil
	}, nil)
}

// changedSince returns the findings that got an entry in their history after that collection revision.
func (r snapshot) changedSince(ctx context.Context, revision int64) (*facet.Set, error) {
	rows, err := r.queries.DecisionsBetween(ctx, r.ID, revision, r.Revision)
	if err != nil {
		return nil, err
	}
	changed := roaring.New()
	for _, row := range rows {
		if err := addStored(changed, row.Ordinals); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// addStored adds the ordinals of a stored bitmap to the set.
func addStored(set *facet.Set, stored []byte) error {
	part := roaring.New()
	err := part.UnmarshalBinary(stored)
	set.Or(part)
	return err
}
