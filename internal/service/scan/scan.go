// Package scan accepts scans, and shows and deletes them.
package scan

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/safetext"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/vault"
)

// pollInterval is the backstop for notifications that get lost.
const pollInterval = 2 * time.Second

// Service holds the use cases of scans.
type Service struct {
	Pool      *pgxpool.Pool
	Notifier  *postgres.Notifier
	Key       *vault.Key
	Review    *review.Service
	Evidence  *evidence.Cache
	Limits    protocol.Limits
	JobLimits job.Limits
	MaxReason safetext.ReasonLimit
}

func (s *Service) queries() *db.Queries { return db.New(s.Pool) }

// Get returns one scan.
func (s *Service) Get(ctx context.Context, actor auth.Actor, id int64) (apitype.Scan, error) {
	scans, err := s.load(ctx, []int64{id})
	if err != nil {
		return apitype.Scan{}, err
	}
	if len(scans) == 0 || !actor.Can(scans[0].ProjectID, auth.Viewer) {
		return apitype.Scan{}, access.ErrNoScan
	}
	return scans[0], nil
}

// Wait returns the scan as soon as it is final or the time is up.
func (s *Service) Wait(ctx context.Context, actor auth.Actor, id int64, patience time.Duration) (apitype.Scan, error) {
	ended, release := s.Notifier.Subscribe(postgres.Topic("end of scan", id))
	defer release()
	for until := time.Now().Add(patience); ; {
		scan, err := s.Get(ctx, actor, id)
		if err != nil || scan.Final() || !time.Now().Before(until) {
			return scan, err
		}
		select {
		case <-ended:
		case <-time.After(min(pollInterval, time.Until(until))):
		case <-ctx.Done():
			return scan, nil
		}
	}
}

// Watch shows the scan as it is now, and again whenever it may have changed, until ctx ends or
// there is an error. It asks who is watching each time, so that it ends with their access.
func (s *Service) Watch(ctx context.Context, watcher func(context.Context) (auth.Actor, error), id int64, show func(apitype.Scan) error) error {
	var changed <-chan struct{}
	for {
		actor, err := watcher(ctx)
		if err != nil {
			return err
		}
		scan, err := s.Get(ctx, actor, id)
		if err != nil {
			return err
		}
		if changed == nil {
			var release func()
			changed, release = s.Notifier.Subscribe(postgres.Topic("scan", id), postgres.Topic("job", scan.JobID))
			defer release() // This branch is taken once.
			continue
		}
		if err := show(scan); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil
		}
	}
}

// Listing chooses some of a project's scans, the latest first.
type Listing struct {
	// Branch, when set, is the only one listed.
	Branch *string
	// Before, when not 0, is the id below which the list goes on.
	Before int64
	Limit  int
}

// List returns a project's scans.
func (s *Service) List(ctx context.Context, actor auth.Actor, projectName string, listing Listing) ([]apitype.Scan, error) {
	found, err := access.Project(ctx, s.queries(), actor, projectName, auth.Viewer)
	if err != nil {
		return nil, err
	}
	before, most := cmp.Or(listing.Before, math.MaxInt64), apitype.PageSize(listing.Limit)
	var ids []int64
	if listing.Branch == nil {
		ids, err = s.queries().ScanIDs(ctx, found.ID, before, most)
	} else {
		ids, err = s.queries().ScanIDsOfBranch(ctx, db.ScanIDsOfBranchParams{ProjectID: found.ID, Branch: safetext.Clean(*listing.Branch), Before: before, Most: most})
	}
	if err != nil {
		return nil, err
	}
	return s.load(ctx, ids)
}

// Latest returns, by project, the latest scan of its default branch, or else of any.
func (s *Service) Latest(ctx context.Context, actor auth.Actor, projects []project.Project) (map[int64]apitype.Scan, error) {
	var visible []int64
	for _, p := range projects {
		if actor.Can(p.ID, auth.Viewer) {
			visible = append(visible, p.ID)
		}
	}
	ids, err := s.queries().ScanIDsLatest(ctx, visible)
	if err != nil {
		return nil, err
	}
	scans, err := s.load(ctx, ids)
	latest := make(map[int64]apitype.Scan, len(scans))
	for _, scan := range scans {
		latest[scan.ProjectID] = scan
	}
	return latest, err
}

// load never returns a verdict that rests on a decision that has expired or was undone, or on counts under an earlier policy.
func (s *Service) load(ctx context.Context, ids []int64) ([]apitype.Scan, error) {
	rows, err := s.queries().ScansInFull(ctx, ids)
	var outdated []int64
	for _, row := range rows {
		if row.Unsettled || verdict.NeedsRecount(row.Project, row.Scan) {
			outdated = append(outdated, row.Scan.ID)
		}
	}
	if len(outdated) > 0 {
		if err := s.Review.SettleEach(ctx, outdated); err != nil {
			return nil, err
		}
		rows, err = s.queries().ScansInFull(ctx, ids)
	}
	if err != nil {
		return nil, err
	}
	scans := make([]apitype.Scan, len(rows))
	for i, row := range rows {
		scans[i] = describe(row)
	}
	return scans, nil
}

func describe(row db.ScansInFullRow) apitype.Scan {
	stored, work := row.Scan, row.Job
	scan := apitype.Scan{
		ID: stored.ID, JobID: work.ID, Project: row.Project.Name, ProjectID: stored.ProjectID,
		Input: stored.Input, Label: stored.Label, Branch: stored.Branch, Commit: stored.Commit, Target: targetOf(stored), Release: stored.Release, Rechecks: stored.Rechecks,
		Status: stored.Status, Stage: work.Stage, Attempt: work.Attempt, CancelRequested: work.CancelRequestedAt != nil,
		FindingsRevision: stored.FindingsRevision, Summary: stored.Summary, Gate: verdict.Of(row.Project, stored), Coverage: stored.Coverage,
		Changes:   apitype.Changes{New: stored.Summary.New, Fixed: int(stored.Fixed)},
		Baselines: stored.Baselines, HasSBOM: row.HasSbom, Cleanup: stored.Cleanup, SubmittedBy: work.SubmittedBy,
		AcceptedAt: stored.AcceptedAt, StartedAt: work.StartedAt, PublishedAt: stored.PublishedAt, FinishedAt: stored.FinishedAt,
	}
	// These two are only for show.
	_ = json.Unmarshal(work.Progress, &scan.Progress)
	_ = json.Unmarshal(row.FirstGate, &scan.FirstGate)
	scan.Gate.Scope = gate.ScopeOf(stored.Coverage)
	scan.FirstGate.Scope = scan.Gate.Scope // Older verdicts were stored without one.
	if stored.PublishedAt == nil {
		scan.Summary = facet.Published(facet.NewIndex()).Summary()
	}
	if !scan.Final() && work.StartedAt != nil {
		scan.Status = scanstatus.Running
	}
	if work.Status == job.Queued {
		scan.Waiting = work.ErrorDetail
	}
	if stored.ErrorCode != "" {
		scan.Error = &fault.Error{Code: fault.Code(stored.ErrorCode), Detail: stored.ErrorDetail}
	}
	return scan
}

func targetOf(scan db.Scan) string {
	var targets []string
	for _, coverage := range scan.Coverage {
		targets = append(targets, history.TargetOf(scan, coverage))
	}
	if len(targets) == 0 && scan.Target != nil {
		return *scan.Target
	}
	slices.Sort(targets)
	return strings.Join(slices.Compact(targets), ", ")
}

// Fixed returns the worst of the default branch's findings that the scan no longer has, as far as their scans still exist.
func (s *Service) Fixed(ctx context.Context, actor auth.Actor, id int64) ([]apitype.Finding, error) {
	rows, err := s.queries().ScansByID(ctx, []int64{id})
	if err != nil || len(rows) == 0 || !actor.Can(rows[0].ProjectID, auth.Viewer) {
		return nil, cmp.Or[error](err, access.ErrNoScan)
	}
	return s.Review.Findings(ctx, actor, rows[0].FixedFindings)
}
