package review

import (
	"context"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/access"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// Delete removes a finding for good. Its text goes too, unless another scan has the very same finding.
func (s *Service) Delete(ctx context.Context, actor auth.Actor, target Expected, reason string) error {
	scanID, _ := finding.Split(target.ID)
	_, err := s.change(ctx, actor, auth.Maintainer, scanID, access.ErrNoFinding, func(e *edit) error {
		reason, err := s.maxReason.Required(reason)
		if err != nil {
			return err
		}
		chosen, err := e.expect(ctx, target)
		if err != nil {
			return err
		}
		if err := job.RefuseIfActive(e.queries.JobsActiveOn(ctx, &scanID)); err != nil {
			return err
		}
		doomed, err := e.one(ctx, target.ID)
		if err != nil {
			return err
		}
		if err := e.remove(ctx, actor, chosen, reason); err != nil {
			return err
		}
		if err := e.queries.AdviceDeleteOn(ctx, scanID, target.ID); err != nil {
			return err
		}
		return audit.Record(ctx, e.queries, actor.Did("finding.delete", &e.session.Project, "Finding %d of scan %d (%s %s in %s): %s",
			target.ID, scanID, doomed.Severity, doomed.Rule, doomed.Path, reason))
	})
	return err
}

func (e *edit) remove(ctx context.Context, actor auth.Actor, ordinals *facet.Set, reason string) error {
	if err := e.queries.ScanLockForDeletion(ctx, e.ID); err != nil {
		return err
	}
	identities, err := e.EntriesOf(ctx, e.queries, ordinals)
	if err != nil {
		return err
	}
	if err := e.record(ctx, actor, entry{Decision: apitype.Decision{Kind: evidence.KindDeletion, Reason: reason}, ordinals: ordinals}); err != nil {
		return err
	}
	for _, deleted := range identities {
		if err := e.session.ForgetText(ctx, deleted.Identity); err != nil {
			return err
		}
	}
	if err := e.Release(ctx, e.queries, e.projectID, ordinals); err != nil {
		return err
	}
	return evidence.Sweep(ctx, e.queries, e.projectID)
}

// Exists reports whether a finding is still there, for a transaction that holds its scan's lock.
func (s *Service) Exists(ctx context.Context, tx *db.Queries, id int64) (bool, error) {
	scanID, ordinal := finding.Split(id)
	scan, err := s.scans.Latest(ctx, tx, scanID)
	return err == nil && scan.Present.Contains(ordinal), err
}
