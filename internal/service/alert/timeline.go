package alert

import (
	"context"
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/store/db"
)

// timeline returns an alert's history, the oldest entry first. Decisions on any branch are part of it, and carried copies are not.
func (s *Service) timeline(ctx context.Context, alert apitype.Alert, firstIdentity [16]byte) ([]apitype.AlertEvent, error) {
	events := []apitype.AlertEvent{{Kind: apitype.EventOpened, At: alert.FirstSeenAt, ScanID: alert.FirstScanID, Commit: alert.FirstCommit}}
	stored, err := s.queries.AlertEvents(ctx, alert.ID)
	if err != nil {
		return nil, err
	}
	for _, event := range stored {
		events = append(events, apitype.AlertEvent{Kind: event.Kind, At: event.HappenedAt, By: event.Actor, ScanID: event.ScanID, Commit: event.Commit, Detail: event.Detail})
	}
	identities, err := s.queries.AlertIdentities(ctx, alert.ID)
	if err != nil {
		return nil, err
	}
	decisions, err := s.queries.OriginalDecisionsOn(ctx, alert.ProjectID, append(identities, firstIdentity))
	for i, d := range decisions {
		decided := apitype.AlertEvent{Kind: apitype.EventDecided, At: d.DecidedAt, By: d.Actor, ScanID: d.ScanID, Branch: d.Branch, State: d.State, ExpiresAt: d.ExpiresAt, Detail: d.Reason}
		events = append(events, decided)
		if d.UndoneAt != nil {
			events = append(events, apitype.AlertEvent{Kind: apitype.EventUndone, At: *d.UndoneAt, By: d.Actor, ScanID: d.ScanID, Branch: d.Branch, State: d.State})
		} else if ranOut(d, decisions[i+1:]) {
			events = append(events, apitype.AlertEvent{Kind: apitype.EventExpired, At: *d.ExpiresAt, Branch: d.Branch, State: d.State})
		}
	}
	slices.SortStableFunc(events, func(a, b apitype.AlertEvent) int { return a.At.Compare(b.At) })
	return events, err
}

// ranOut reports whether a decision reached its end before another on its branch replaced it.
func ranOut(decision db.OriginalDecision, later []db.OriginalDecision) bool {
	return decision.ExpiresAt != nil && decision.ExpiresAt.Before(time.Now()) && !slices.ContainsFunc(later, func(d db.OriginalDecision) bool {
		return d.Branch == decision.Branch && d.UndoneAt == nil && d.DecidedAt.Before(*decision.ExpiresAt)
	})
}
