package alert

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
)

const recentDecisions = 10

var (
	errNoDecision  = fault.NotFound.New("That is not a decision of yours, so you cannot undo it. Make a new one instead.")
	errScanDeleted = fault.RevisionConflict.New("Nothing was undone: a scan on which that was decided has been deleted. Make a new decision instead.")
)

func describeDecision(row db.AlertDecision) apitype.AlertDecision {
	return apitype.AlertDecision{ID: row.ID, State: row.State, Applied: int(row.Alerts), At: row.DecidedAt, UndoneAt: row.UndoneAt, FirstAlertID: row.FirstAlertID}
}

// Recent returns the actor's own last decisions on alerts, the latest first.
func (s *Service) Recent(ctx context.Context, actor auth.Actor) ([]apitype.AlertDecision, error) {
	rows, err := s.queries.AlertDecisionsRecent(ctx, actor.Client, recentDecisions)
	recent := make([]apitype.AlertDecision, len(rows))
	for i, row := range rows {
		recent[i] = describeDecision(row)
	}
	return recent, err
}

// Undo takes back one of the actor's own decisions in all of its projects, or in none if any of its findings has been
// decided again since. Undoing it a second time changes nothing.
func (s *Service) Undo(ctx context.Context, actor auth.Actor, id int64) (apitype.AlertDecision, error) {
	made, err := s.queries.AlertDecision(ctx, id, actor.Client)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoDecision
	}
	if err != nil {
		return apitype.AlertDecision{}, err
	}
	err = s.change(ctx, actor, made.ProjectIds, func(tx *db.Queries, sessions map[int64]*review.Session) error {
		if made, err = tx.AlertDecision(ctx, id, actor.Client); err != nil || made.UndoneAt != nil {
			return err
		}
		for i, scanID := range slices.Backward(made.ScanIds) {
			if err := sessions[made.ProjectIds[i]].Undo(ctx, actor, scanID, made.ScanRevisions[i]); errors.Is(err, pgx.ErrNoRows) {
				return errScanDeleted
			} else if err != nil {
				return err
			}
		}
		made, err = tx.AlertDecisionMarkUndone(ctx, id)
		return err
	})
	return describeDecision(made), err
}
