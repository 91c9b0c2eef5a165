// Package alert lists the lasting problems of all projects, and lets reviewers decide them and hand them over.
package alert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/review"
	"vaglio/internal/store/alertindex"
	"vaglio/internal/store/db"
)

var errNoAlert = fault.NotFound.New("There is no such alert.")

// Service holds the use cases.
type Service struct {
	pool    *pgxpool.Pool
	queries *db.Queries
	review  *review.Service
	index   alertindex.Cache
	// maxComment is the same limit as for reasons.
	maxComment safetext.ReasonLimit
}

// New returns the service.
func New(pool *pgxpool.Pool, review *review.Service, maxComment safetext.ReasonLimit) *Service {
	return &Service{pool: pool, queries: db.New(pool), review: review, maxComment: maxComment}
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
	described, err := s.describeAll(ctx, rows)
	if err != nil {
		return detail, err
	}
	detail.Alert = described[0]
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

// load returns those of the alerts that still exist, in the order of the ids.
func (s *Service) load(ctx context.Context, ids []int64) ([]apitype.Alert, error) {
	rows, err := s.rowsInOrder(ctx, ids)
	if err != nil {
		return nil, err
	}
	return s.describeAll(ctx, rows)
}

func (s *Service) loadOne(ctx context.Context, id int64) (apitype.Alert, error) {
	alerts, err := s.load(ctx, []int64{id})
	if err != nil || len(alerts) == 0 {
		return apitype.Alert{}, cmp.Or[error](err, errNoAlert)
	}
	return alerts[0], nil
}

func (s *Service) rowsInOrder(ctx context.Context, ids []int64) ([]db.AlertsInFullRow, error) {
	places := make(map[int64]int, len(ids))
	for i, id := range ids {
		places[id] = i
	}
	rows, err := s.queries.AlertsInFull(ctx, ids)
	slices.SortFunc(rows, func(a, b db.AlertsInFullRow) int { return places[a.Alert.ID] - places[b.Alert.ID] })
	return rows, err
}

// ByID returns those of the alerts that exist and that the actor may see.
func (s *Service) ByID(ctx context.Context, actor auth.Actor, ids []int64) ([]apitype.Alert, error) {
	alerts, err := s.load(ctx, ids[:min(len(ids), apitype.MaxLimit)])
	return slices.DeleteFunc(alerts, func(a apitype.Alert) bool { return !actor.Can(a.ProjectID, auth.Viewer) }), err
}

// needsWork reports whether an alert is neither over nor set aside by a decision. Only such an alert can be overdue.
func needsWork(status string, state finding.State) bool {
	return status == apitype.AlertOpen && state.Counts()
}

func (s *Service) describeAll(ctx context.Context, rows []db.AlertsInFullRow) ([]apitype.Alert, error) {
	ownerIDs := map[int64]bool{}
	for _, row := range rows {
		ownerIDs[row.Alert.OwnerID] = true
	}
	accounts, err := s.owners(ctx, ownerIDs)
	if err != nil {
		return nil, err
	}
	alerts := make([]apitype.Alert, len(rows))
	for i, row := range rows {
		if alerts[i], err = describe(row); err != nil {
			return nil, err
		}
		if account, owned := accounts[row.Alert.OwnerID]; owned {
			alerts[i].Owner, alerts[i].OwnerLeft = &account.name, account.hasLeft(row.Alert.ProjectID)
		}
	}
	return alerts, s.addThreats(ctx, alerts)
}

func describe(row db.AlertsInFullRow) (apitype.Alert, error) {
	stored := row.Alert
	firstScanID, _ := finding.Split(stored.ID)
	alert := apitype.Alert{
		ID: stored.ID, Project: row.Project, ProjectID: stored.ProjectID, Severity: finding.Severities[stored.Severity], Category: finding.Category(stored.Category),
		Status: stored.Status, ClosedBecause: stored.ClosedBecause, State: stored.State, Regression: stored.Regression, OnDefaultBranch: stored.OnDefaultBranch == history.PresentOnDefault,
		Scanners: stored.Scanners, Targets: stored.Targets, Rule: stored.Rule, Path: stored.Path, Line: row.Line, Message: row.Message, Advisories: stored.Advisories,
		FirstSeenAt: stored.FirstSeenAt, FirstScanID: firstScanID, FirstCommit: row.FirstCommit, Revision: stored.Revision,
		DueAt: stored.DueAt, OwnDueDate: stored.OwnDueDate, ExpiresAt: stored.ExpiresAt,
		Overdue: needsWork(stored.Status, stored.State) && stored.DueAt != nil && stored.DueAt.Before(time.Now()),
	}
	if stored.TicketURL != "" {
		alert.TicketURL = &stored.TicketURL
	}
	if stored.Status == apitype.AlertResolved {
		alert.ResolvedAt = stored.EndedAt
	} else {
		alert.ClosedAt = stored.EndedAt
	}
	err := json.Unmarshal([]byte(cmp.Or(row.Metadata, "{}")), &alert.Metadata)
	return alert, err
}
