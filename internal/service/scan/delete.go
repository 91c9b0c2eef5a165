package scan

import (
	"context"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/access"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
	"vaglio/internal/store/postgres"
)

// Delete removes a scan with its findings and jobs, if it is still at that collection revision. The scans before
// it stand again. Alerts, its first verdict and what people decided on it stay in the project's history.
func (s *Service) Delete(ctx context.Context, actor auth.Actor, id, revision int64, reason string) error {
	head, err := s.queries().ScanHead(ctx, id)
	if err := access.Check(actor, head.ProjectID, auth.Maintainer, err, access.ErrNoScan); err != nil {
		return err
	}
	return postgres.InProjectTx(ctx, s.Pool, head.ProjectID, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		owner, err := tx.ProjectLockForScan(ctx, id)
		if err := access.Check(actor, owner.ID, auth.Maintainer, err, access.ErrNoScan); err != nil {
			return err
		}
		if reason, err = s.MaxReason.Required(reason); err != nil {
			return err
		}
		// Asking first spares the wait for a publication's lock.
		if err := job.RefuseIfActive(tx.JobsActiveOn(ctx, &id)); err != nil {
			return err
		}
		locked, err := tx.ScanLock(ctx, id)
		if err := access.Check(actor, owner.ID, auth.Maintainer, err, access.ErrNoScan); err != nil {
			return err
		}
		if err := job.RefuseIfActive(tx.JobsActiveOn(ctx, &id)); err != nil {
			return err
		}
		if current := locked.Scan.FindingsRevision; current != revision {
			return fault.FindingsChanged(current)
		}
		session, err := s.Review.Open(ctx, tx, owner)
		if err != nil {
			return err
		}
		if err := s.remove(ctx, session, id, actor); err != nil {
			return err
		}
		// The scan went first, so that it does not stand again for a moment.
		if err := s.removeRechecks(ctx, session, id, actor); err != nil {
			return err
		}
		// A scan that stands again has missed every change of policy since it last did.
		if err := session.Rejudge(ctx); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Did("scan.delete", &owner, "Scan %d with %d findings: %s", id, locked.Scan.Summary.Total, reason))
	})
}

func (s *Service) remove(ctx context.Context, session *review.Session, id int64, actor auth.Actor) error {
	tx, owner := session.Queries, session.Project
	if err := session.WithdrawScan(ctx, actor, id); err != nil {
		return err
	}
	if err := evidence.Delete(ctx, tx, s.Evidence, owner.ID, id); err != nil {
		return err
	}
	if err := tx.JobsDeleteOn(ctx, &id); err != nil {
		return err
	}
	return evidence.Sweep(ctx, tx, owner.ID)
}
