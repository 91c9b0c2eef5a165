package scan

import (
	"context"

	"vaglio/internal/model/finding"
)

// acceptedGapKeys returns the project's accepted gaps in the short form that a payload has room for.
func (s *Service) acceptedGapKeys(ctx context.Context, projectID int64) (keys []string, err error) {
	accepted, err := s.queries().AcceptedGaps(ctx, projectID)
	for _, gap := range accepted {
		keys = append(keys, finding.GapKey(gap.Name))
	}
	return keys, err
}
