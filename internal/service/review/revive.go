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
	return n.withdrawTakenBack(ctx, actor, revived)
}

// MoveDefaultBranch moves the alerts to the project's present default branch. Its scans too may have been passed over by an undo.
func (n *Session) MoveDefaultBranch(ctx context.Context, actor auth.Actor, former string) error {
	if err := n.DefaultBranchChanged(ctx, former, actor.Name); err != nil {
		return err
	}
	standing, err := n.Queries.ScansStanding(ctx, n.Project.ID)
	if err != nil {
		return err
	}
	var ids []int64
	for _, scan := range standing {
		if scan.Branch == n.Project.DefaultBranch {
			ids = append(ids, scan.ID)
		}
	}
	return n.withdrawTakenBack(ctx, actor, ids)
}

func (n *Session) withdrawTakenBack(ctx context.Context, actor auth.Actor, scanIDs []int64) error {
	for _, id := range scanIDs {
		takenBack, err := n.originalsTakenBack(ctx, id)
		if err != nil {
			return err
		}
		if err := n.WithdrawCopies(ctx, actor, id, takenBack, "The original decision was undone, or its rule removed."); err != nil {
			return err
		}
	}
	return nil
}

// originalsTakenBack returns the undone decisions and removed rules that the scan has copies of.
func (n *Session) originalsTakenBack(ctx context.Context, scanID int64) (takenBack []int64, err error) {
	scan, err := n.Scan(ctx, scanID)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(scan.Copies))
	for i, carried := range scan.Copies {
		ids[i] = carried.OriginalID
	}
	originals, err := loadOriginals(ctx, n.Queries, ids)
	for id, original := range originals {
		if original.UndoneAt != nil {
			takenBack = append(takenBack, id)
		}
	}
	return takenBack, err
}

// Rejudge renews the verdicts of the scans that stand, under the project as this session has left it.
func (n *Session) Rejudge(ctx context.Context) error {
	project, err := n.Queries.ProjectByID(ctx, n.Project.ID)
	if err != nil {
		return err
	}
	return verdict.Rejudge(ctx, n.Queries, project)
}
