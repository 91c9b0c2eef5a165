package scan

import (
	"context"
	"maps"
	"slices"

	"vaglio/internal/model/apitype"
)

// KeptBaselines returns the ids of the scan's baselines that have not been deleted, in order.
// The caller has read the scan on the actor's behalf.
func (s *Service) KeptBaselines(ctx context.Context, scan apitype.Scan) ([]int64, error) {
	if len(scan.Baselines) == 0 {
		return nil, nil
	}
	kept, err := s.queries().BaselinesKept(ctx, slices.Collect(maps.Values(scan.Baselines)))
	slices.Sort(kept)
	return kept, err
}

// BaselineUses counts the scans that have this one as a baseline. The caller has read the scan on the actor's behalf.
func (s *Service) BaselineUses(ctx context.Context, scan apitype.Scan) (int, error) {
	uses, err := s.queries().BaselineUses(ctx, scan.ProjectID, scan.ID)
	return int(uses), err
}
