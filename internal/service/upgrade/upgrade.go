// Package upgrade says which versions of its packages a project should move to.
package upgrade

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/gitref"
	"vaglio/internal/service/access"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
)

// Service holds the use case.
type Service struct {
	Pool   *pgxpool.Pool
	Review *review.Service
}

// List returns the upgrades for the standing of a branch or a release, or without either of the default branch.
func (s *Service) List(ctx context.Context, actor auth.Actor, projectName, branch, release string) (list apitype.Upgrades, err error) {
	queries := db.New(s.Pool)
	project, err := access.Project(ctx, queries, actor, projectName, auth.Viewer)
	if err != nil {
		return list, err
	}
	if branch, err = gitref.Branch(branch); err != nil {
		return list, err
	}
	if release, err = gitref.Label("release", release); err != nil {
		return list, err
	}
	ref, name := history.BranchRef(cmp.Or(branch, project.DefaultBranch)), cmp.Or(release, branch)
	if release != "" && branch != "" {
		return list, fault.InvalidRequest.New("Ask about a branch or a release, not both.")
	} else if release != "" {
		ref = history.ReleaseRef(release)
	}
	if err := s.Review.BringUpToDate(ctx, func(id int64) bool { return id == project.ID }); err != nil {
		return list, err
	}
	if err := s.Review.SettleBranch(ctx, project.ID, branch); err != nil {
		return list, err
	}
	reader, err := s.Review.History(ctx, project.ID)
	if err != nil {
		return list, err
	}
	parts, err := queries.PartsOfRefs(ctx, project.ID, []string{ref})
	if err != nil {
		return list, err
	}
	// A mistyped name must not read as nothing to upgrade.
	if len(parts) == 0 && name != "" {
		return list, fault.InvalidRequest.New("There is no scan of %s.", name)
	}
	threats, err := advisory.ActiveThreats(ctx, queries, advisory.KEV, advisory.EPSS)
	if err != nil {
		return list, err
	}
	gathered := plan{threats: threats, packages: map[packageKey]*installed{}}
	err = reader.PackageFindings(ctx, parts, gathered.add)
	return apitype.Upgrades{Upgrades: gathered.upgrades()}, err
}
