package review

import (
	"context"
	"errors"
	"maps"
	"slices"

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

// Findings returns those of the findings that still exist and that the actor may see, in the order of the ids. They may be of any scans.
func (s *Service) Findings(ctx context.Context, actor auth.Actor, ids []int64) ([]apitype.Finding, error) {
	byScan, byID := map[int64][]int64{}, map[int64]apitype.Finding{}
	for _, id := range ids {
		scanID, _ := finding.Split(id)
		byScan[scanID] = append(byScan[scanID], id)
	}
	for scanID, ofScan := range byScan {
		for batch := range slices.Chunk(ofScan, apitype.MaxLimit) {
			found, err := s.ByID(ctx, actor, scanID, batch)
			if err != nil && !errors.Is(err, access.ErrNoScan) {
				return nil, err
			}
			maps.Copy(byID, found)
		}
	}
	findings := []apitype.Finding{}
	for _, id := range ids {
		if f, found := byID[id]; found {
			findings = append(findings, f)
		}
	}
	return findings, nil
}
