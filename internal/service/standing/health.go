package standing

import (
	"context"
	"time"

	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// Health says whether a project's default branch is being looked at.
type Health struct {
	// Incomplete says that its gate is, or that it has never been scanned. Stale says that a part has stopped reporting.
	Incomplete, Stale bool
	// ReportedAt is its latest report, or zero.
	ReportedAt time.Time
}

// Health returns that of each project that the actor may see, by id. It is much cheaper than judging them all.
func (s *Service) Health(ctx context.Context, actor auth.Actor) (map[int64]Health, error) {
	every, ids := actor.Visible()
	projects, err := s.queries.ProjectsRequiringScanners(ctx, every, ids)
	if err != nil {
		return nil, err
	}
	reports, err := s.queries.PartReportsOfDefaultBranches(ctx, every, ids)
	if err != nil {
		return nil, err
	}
	parts, health := make(map[int64][]db.Part, len(projects)), make(map[int64]Health, len(projects))
	for _, r := range reports {
		parts[r.ProjectID] = append(parts[r.ProjectID], db.Part{Target: r.Target, Source: r.Source, Failed: r.Failed, LatestScanID: r.SubmittedScanID})
	}
	for _, r := range reports {
		h := health[r.ProjectID]
		h.Incomplete = h.Incomplete || r.WholeScanID != r.LatestScanID
		h.Stale = h.Stale || hasStopped(db.Part{Target: r.Target, Source: r.Source, LatestScanID: r.SubmittedScanID}, parts[r.ProjectID], r.ReportedAt)
		if r.ReportedAt.After(h.ReportedAt) {
			h.ReportedAt = r.ReportedAt
		}
		health[r.ProjectID] = h
	}
	// Only a whole verdict tells whether a required scanner is missing.
	var unsettled []int64
	for _, project := range projects {
		if h, scanned := health[project.ID]; !scanned {
			health[project.ID] = Health{Incomplete: true}
		} else if project.Requires && !h.Incomplete {
			unsettled = append(unsettled, project.ID)
		}
	}
	if len(unsettled) == 0 {
		return health, nil
	}
	gates, err := s.DefaultGates(ctx, actor, unsettled)
	for id, judged := range gates {
		health[id] = Health{judged.Outcome == gate.Incomplete, health[id].Stale, health[id].ReportedAt}
	}
	return health, err
}
