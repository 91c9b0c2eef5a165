package review

import (
	"context"
	"errors"

	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
)

// Settle ends a scan's expired decisions, withdraws its copies of undone ones, and returns its revision.
// Every reader calls it when that is due.
func (s *Service) Settle(ctx context.Context, scanID int64) (int64, error) {
	return s.change(ctx, auth.System(), auth.Viewer, scanID, access.ErrNoScan, noFurtherChange)
}

func noFurtherChange(*edit) error { return nil }

// settle is Settle as a part of the session.
func (n *Session) settle(ctx context.Context, scanIDs []int64) error {
	for _, id := range scanIDs {
		if _, err := n.edit(ctx, id, noFurtherChange); err != nil {
			return err
		}
	}
	return nil
}

// SettleEach settles those of the scans that still exist, each in a transaction of its own.
func (s *Service) SettleEach(ctx context.Context, scanIDs []int64) (err error) {
	for _, id := range scanIDs {
		if _, failure := s.Settle(ctx, id); !errors.Is(failure, access.ErrNoScan) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// SettleBranch settles the scans that stand for a branch, which may be dormant.
func (s *Service) SettleBranch(ctx context.Context, projectID int64, branch string) error {
	due, err := s.queries.ScansUnsettledOfBranch(ctx, projectID, branch)
	return errors.Join(err, s.SettleEach(ctx, due))
}

// SettleCommit settles a commit's scans, which may no longer stand.
func (s *Service) SettleCommit(ctx context.Context, projectID int64, commit string) error {
	due, err := s.queries.ScansUnsettledOfCommit(ctx, projectID, commit)
	return errors.Join(err, s.SettleEach(ctx, due))
}

// ExpireAll ends the expired decisions of every scan that stands and is not dormant, whether or not anyone is reading it.
func (s *Service) ExpireAll(ctx context.Context) error {
	return s.expireStanding(ctx, func(int64) bool { return true })
}

func (s *Service) expireStanding(ctx context.Context, wanted func(projectID int64) bool) error {
	due, err := s.queries.ScansWithExpiryDue(ctx)
	var ids []int64
	for _, scan := range due {
		if wanted(scan.ProjectID) {
			ids = append(ids, scan.ID)
		}
	}
	return errors.Join(err, s.SettleEach(ctx, ids))
}
