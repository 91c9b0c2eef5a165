package alert

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// Decide records a decision on all of an alert's current findings, provided that the alert is still at that revision.
// Every decision on one of them gives the alert a new revision, so nothing is replaced unseen.
func (s *Service) Decide(ctx context.Context, actor auth.Actor, id int64, revision int32, choice review.Choice) (apitype.Alert, error) {
	found, err := s.find(ctx, actor, id, auth.Reviewer)
	if err != nil {
		return apitype.Alert{}, err
	}
	var session *review.Session
	err = postgres.InTx(ctx, s.pool, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		project, err := tx.ProjectLock(ctx, found.ProjectID)
		if err := access.Check(actor, project.ID, auth.Reviewer, err, errNoAlert); err != nil {
			return err
		}
		if session, err = s.review.Open(ctx, tx, project); err != nil {
			return err
		}
		alert, err := one(ctx, tx, id)
		switch {
		case err != nil:
			return err
		case alert.Revision != revision:
			return fault.RevisionConflict.New("Alert %d is at revision %d, not %d, and is %s. Nothing was changed.", id, alert.Revision, revision, alert.State).At(int64(alert.Revision))
		case alert.Status != apitype.AlertOpen:
			return fault.InvalidRequest.New("Alert %d is %s, so it has no findings to decide.", id, alert.Status)
		}
		return decideFindings(ctx, session, actor, alert, choice)
	})
	if err != nil {
		return apitype.Alert{}, err
	}
	session.Committed()
	alerts, err := s.load(ctx, []int64{id})
	if err != nil || len(alerts) == 0 {
		return apitype.Alert{}, cmp.Or[error](err, errNoAlert)
	}
	return alerts[0], nil
}

func decideFindings(ctx context.Context, session *review.Session, actor auth.Actor, alert db.Alert, choice review.Choice) error {
	located, err := session.Locate(ctx, alert)
	if err != nil {
		return err
	}
	byScan := map[int64]*facet.Set{}
	for _, l := range located {
		scanID, ordinal := finding.Split(l.FindingID)
		if byScan[scanID] == nil {
			byScan[scanID] = roaring.New()
		}
		byScan[scanID].Add(ordinal)
	}
	for _, scanID := range slices.Sorted(maps.Keys(byScan)) {
		if _, err := session.Decide(ctx, actor, scanID, byScan[scanID], choice); err != nil {
			return err
		}
	}
	return nil
}
