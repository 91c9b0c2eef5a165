package alert

import (
	"context"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

const streamBatch = 1000

// Stream hands over, in batches and in the list's order, the alerts that matched when it was made. Each is as it is when read,
// and is left out if its status or state no longer matches.
type Stream func(ctx context.Context, use func([]apitype.Alert) error) error

// Stream checks the request and reads no alert yet, so that a refusal can still be answered as one.
func (s *Service) Stream(ctx context.Context, actor auth.Actor, filter Filter) (Stream, error) {
	m, err := s.match(ctx, actor, filter)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, use func([]apitype.Alert) error) error {
		for ids := range slices.Chunk(m.ids(), streamBatch) {
			alerts, err := s.loadWithDecisions(ctx, actor, ids)
			if err == nil {
				err = use(m.withoutDeparted(alerts))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// WithDecisions is ByID, with the decision behind each alert's state.
func (s *Service) WithDecisions(ctx context.Context, actor auth.Actor, ids []int64) ([]apitype.Alert, error) {
	alerts, err := s.loadWithDecisions(ctx, actor, ids)
	return slices.DeleteFunc(alerts, func(a apitype.Alert) bool { return !actor.Can(a.ProjectID, auth.Viewer) }), err
}

func (s *Service) loadWithDecisions(ctx context.Context, actor auth.Actor, ids []int64) ([]apitype.Alert, error) {
	rows, err := s.rowsInOrder(ctx, ids)
	if err != nil {
		return nil, err
	}
	var decided []db.Alert
	for _, row := range rows {
		if row.Alert.Status == apitype.AlertOpen && row.Alert.State != finding.Open {
			decided = append(decided, row.Alert)
		}
	}
	decisions := map[int64]*apitype.Decision{}
	for projectID, own := range byProject(decided) {
		if err := s.addDecisions(ctx, actor, projectID, own, decisions); err != nil {
			return nil, err
		}
	}
	alerts, err := s.describeAll(ctx, rows)
	for i := range alerts {
		alerts[i].Decision = decisions[alerts[i].ID]
	}
	return alerts, err
}

// addDecisions finds, for some alerts of one project, the latest decision that gave one of their findings the alert's state.
func (s *Service) addDecisions(ctx context.Context, actor auth.Actor, projectID int64, alerts []db.Alert, decisions map[int64]*apitype.Decision) error {
	reader, err := s.review.History(ctx, projectID)
	if err != nil {
		return err
	}
	located, err := reader.LocateAll(ctx, alerts)
	if err != nil {
		return err
	}
	var findingIDs []int64
	alertOf := map[int64]*db.Alert{}
	for i, alert := range alerts {
		for _, l := range located[alert.ID] {
			findingIDs, alertOf[l.FindingID] = append(findingIDs, l.FindingID), &alerts[i]
		}
	}
	findings, err := s.review.Findings(ctx, actor, findingIDs)
	for _, f := range findings {
		alert := alertOf[f.ID]
		if known := decisions[alert.ID]; f.Decision != nil && f.State == alert.State && (known == nil || f.Decision.At.After(known.At)) {
			decisions[alert.ID] = f.Decision
		}
	}
	return err
}
