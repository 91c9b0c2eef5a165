package review

import (
	"context"

	"vaglio/internal/service/auth"
	"vaglio/internal/service/verdict"
)

// WithdrawScan takes a scan that is about to be deleted out of every standing. The scans that stand again were passed over
// when decisions were undone and rules removed, so they lose their copies of those now. Otherwise a gate could pass on them.
func (n *Session) WithdrawScan(ctx context.Context, actor auth.Actor, scanID int64) error {
	revived, err := n.Withdraw(ctx, scanID, actor.Name)
	if err != nil {
		return err
	}
	return n.settle(ctx, revived)
}

// MoveDefaultBranch moves the alerts to the project's present default branch. Its scans too may have been passed over by an undo.
func (n *Session) MoveDefaultBranch(ctx context.Context, actor auth.Actor, former string) error {
	if err := n.DefaultBranchChanged(ctx, former, actor.Name); err != nil {
		return err
	}
	unsettled, err := n.Queries.ScansUnsettledOfBranch(ctx, n.Project.ID, n.Project.DefaultBranch)
	if err != nil {
		return err
	}
	return n.settle(ctx, unsettled)
}

// Rejudge renews the verdicts of the scans that stand, under the project as this session has left it.
func (n *Session) Rejudge(ctx context.Context) error {
	project, err := n.Queries.ProjectByID(ctx, n.Project.ID)
	if err != nil {
		return err
	}
	return verdict.Rejudge(ctx, n.Queries, project)
}
