package scan

import (
	"cmp"
	"context"

	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// SettleDefaultBranch fixes the default branch of a project that so far only assumed one. It becomes
// the repository's own default, or stays as it is where that is empty. The project is returned as it then is.
func SettleDefaultBranch(ctx context.Context, tx *db.Queries, actor auth.Actor, project db.Project, repositoryDefault string) (db.Project, error) {
	if !project.DefaultBranchAssumed {
		return project, nil
	}
	// Another first submission, or a maintainer, may have been quicker.
	project, err := tx.ProjectLock(ctx, project.ID)
	if err != nil || !project.DefaultBranchAssumed {
		return project, err
	}
	settled, err := tx.ProjectSettleDefaultBranch(ctx, project.ID, cmp.Or(repositoryDefault, project.DefaultBranch))
	if err != nil || settled.DefaultBranch == project.DefaultBranch {
		return settled, err
	}
	return settled, audit.Record(ctx, tx, actor.Did("policy.save", &settled, "Took the repository's default branch, %s, with the first scan.", settled.DefaultBranch))
}
