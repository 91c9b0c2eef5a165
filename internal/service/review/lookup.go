package review

import (
	"context"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
)

// Count returns how many findings match each filter, and the one collection revision at which they all do.
func (s *Service) Count(ctx context.Context, actor auth.Actor, scanID int64, filters ...Filter) (counts []int, revision int64, err error) {
	r, err := s.read(ctx, actor, scanID, access.ErrNoScan)
	if err != nil {
		return nil, 0, err
	}
	for _, filter := range filters {
		m, err := s.match(ctx, r, filter)
		if err != nil {
			return nil, 0, err
		}
		counts = append(counts, int(m.all().GetCardinality()))
	}
	return counts, r.Revision, nil
}

// ByID returns, by id, those of the findings that the scan still has.
func (s *Service) ByID(ctx context.Context, actor auth.Actor, scanID int64, ids []int64) (map[int64]apitype.Finding, error) {
	r, err := s.read(ctx, actor, scanID, access.ErrNoScan)
	if err != nil {
		return nil, err
	}
	if len(ids) > apitype.MaxLimit {
		return nil, fault.InvalidRequest.New("Ask for at most %d findings at a time.", apitype.MaxLimit)
	}
	var ordinals []uint32
	for _, id := range ids {
		if owner, ordinal := finding.Split(id); owner == scanID && r.Present.Contains(ordinal) {
			ordinals = append(ordinals, ordinal)
		}
	}
	findings, err := r.load(ctx, ordinals)
	byID := make(map[int64]apitype.Finding, len(findings))
	for _, f := range findings {
		byID[f.ID] = f
	}
	return byID, err
}
