// Package alert shows the lasting problems of projects, and lets reviewers decide them.
package alert

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
)

var errNoAlert = fault.NotFound.New("There is no such alert.")

// Service holds the use cases.
type Service struct {
	pool    *pgxpool.Pool
	queries *db.Queries
	review  *review.Service
}

// New returns the service.
func New(pool *pgxpool.Pool, review *review.Service) *Service {
	return &Service{pool, db.New(pool), review}
}

// find returns an alert's row, once expired decisions have been ended in its project.
func (s *Service) find(ctx context.Context, actor auth.Actor, id int64, role auth.Role) (db.Alert, error) {
	alert, err := one(ctx, s.queries, id)
	if err := access.Check(actor, alert.ProjectID, role, err, errNoAlert); err != nil {
		return alert, err
	}
	return alert, s.review.BringUpToDate(ctx, func(projectID int64) bool { return projectID == alert.ProjectID })
}

func one(ctx context.Context, queries *db.Queries, id int64) (db.Alert, error) {
	rows, err := queries.AlertsByID(ctx, []int64{id})
	if err != nil || len(rows) == 0 {
		return db.Alert{}, cmp.Or[error](err, errNoAlert)
	}
	return rows[0], nil
}

// Get returns an alert with its current findings and its history.
func (s *Service) Get(ctx context.Context, actor auth.Actor, id int64) (detail apitype.AlertDetail, err error) {
	if _, err := s.find(ctx, actor, id, auth.Viewer); err != nil {
		return detail, err
	}
	rows, err := s.queries.AlertsInFull(ctx, []int64{id})
	if err != nil || len(rows) == 0 {
		return detail, cmp.Or[error](err, errNoAlert)
	}
	if detail.Alert, err = describe(rows[0]); err != nil {
		return detail, err
	}
	if detail.Findings, err = s.findings(ctx, actor, rows[0].Alert); err != nil {
		return detail, err
	}
	detail.History, err = s.timeline(ctx, detail.Alert, rows[0].Alert.Identity)
	return detail, err
}

func (s *Service) findings(ctx context.Context, actor auth.Actor, alert db.Alert) ([]apitype.AlertFinding, error) {
	reader, err := s.review.History(ctx, alert.ProjectID)
	if err != nil {
		return nil, err
	}
	located, err := reader.Locate(ctx, alert)
	if err != nil {
		return nil, err
	}
	// A scan of the default branch that is also a release has its findings in two parts.
	var ids []int64
	places := map[int64]apitype.AlertFinding{}
	for _, l := range located {
		place, known := places[l.FindingID]
		if !known {
			ids = append(ids, l.FindingID)
		}
		branch, release := history.SplitRef(l.Part.Ref)
		places[l.FindingID] = apitype.AlertFinding{Target: l.Part.Target, Branch: cmp.Or(place.Branch, branch), Release: cmp.Or(place.Release, release)}
	}
	loaded, err := s.review.Findings(ctx, actor, ids)
	findings := make([]apitype.AlertFinding, len(loaded))
	for i, f := range loaded {
		findings[i] = places[f.ID]
		findings[i].Finding = f
	}
	return findings, err
}

// load returns the alerts with those ids, the worst first.
func (s *Service) load(ctx context.Context, ids []int64) ([]apitype.Alert, error) {
	rows, err := s.queries.AlertsInFull(ctx, ids)
	alerts := make([]apitype.Alert, len(rows))
	for i, row := range rows {
		if alerts[i], err = describe(row); err != nil {
			return nil, err
		}
	}
	return alerts, err
}

func describe(row db.AlertsInFullRow) (apitype.Alert, error) {
	stored := row.Alert
	firstScanID, _ := finding.Split(stored.ID)
	alert := apitype.Alert{
		ID: stored.ID, Project: row.Project, ProjectID: stored.ProjectID, Severity: finding.Severities[stored.Severity], Category: finding.Category(stored.Category),
		Status: stored.Status, ClosedBecause: stored.ClosedBecause, State: stored.State, Regression: stored.Regression, OnDefaultBranch: stored.OnDefaultBranch == history.PresentOnDefault,
		Scanners: stored.Scanners, Targets: stored.Targets, Rule: stored.Rule, Path: stored.Path, Line: row.Line, Message: row.Message, Advisories: stored.Advisories,
		FirstSeenAt: stored.FirstSeenAt, FirstScanID: firstScanID, FirstCommit: row.FirstCommit, Revision: stored.Revision,
	}
	if stored.Status == apitype.AlertResolved {
		alert.ResolvedAt = stored.EndedAt
	} else {
		alert.ClosedAt = stored.EndedAt
	}
	err := json.Unmarshal([]byte(cmp.Or(row.Metadata, "{}")), &alert.Metadata)
	return alert, err
}
