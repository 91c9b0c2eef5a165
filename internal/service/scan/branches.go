package scan

import (
	"context"

	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
)

// Branches lists the branches of a project's recent scans, the latest first.
func (s *Service) Branches(ctx context.Context, actor auth.Actor, owner project.Project) ([]string, error) {
	if err := actor.Require(owner.ID, auth.Viewer); err != nil {
		return nil, err
	}
	return s.queries().ScanBranches(ctx, owner.ID)
}
