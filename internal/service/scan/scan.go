// Package scan accepts scans, and shows and deletes them.
package scan

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/vault"
)

// pollInterval is the backstop for notifications that get lost.
const pollInterval = 2 * time.Second

// Scan is one examination of a project, from its acceptance to its verdict.
type Scan struct {
	ID      int64  `json:"id"`
	JobID   int64  `json:"job_id"`
	Project string `json:"project"`
	// Input is report, archive or folder, and Label the names of the files or the folder.
	Input  string `json:"input"`
	Label  string `json:"label"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Status is pending, running, and then completed, partial, failed or cancelled.
	Status   string            `json:"status"`
	Stage    string            `json:"stage"`
	Progress protocol.Progress `json:"progress"`
	Attempt  int32             `json:"attempt"`
	// Waiting says why the job went back to the queue.
	Waiting         string `json:"waiting,omitempty"`
	CancelRequested bool   `json:"cancel_requested"`

	FindingsRevision int64              `json:"findings_revision"`
	Summary          facet.Summary      `json:"summary"`
	Gate             gate.Verdict       `json:"gate"`
	Coverage         []finding.Coverage `json:"coverage"`
	// Baselines has, per scanner, the scan that "new" was judged against.
	Baselines map[string]int64 `json:"baselines"`
	HasSBOM   bool             `json:"has_sbom"`
	// Cleanup is none until publication, and then pending, done or unconfirmed: whether the scanner has dropped its copy.
	Cleanup string       `json:"cleanup"`
	Error   *fault.Error `json:"error,omitempty"`

	SubmittedBy string     `json:"submitted_by"`
	AcceptedAt  time.Time  `json:"accepted_at"`
	StartedAt   *time.Time `json:"started_at"`
	PublishedAt *time.Time `json:"published_at"`
	FinishedAt  *time.Time `json:"finished_at"`

	ProjectID int64 `json:"-"`
}

// Final reports whether the scan has its status for good. Its gate still follows decisions and policy.
func (s Scan) Final() bool { return s.FinishedAt != nil }

// Service holds the use cases of scans.
type Service struct {
	Pool      *pgxpool.Pool
	Notifier  *postgres.Notifier
	Key       *vault.Key
	Review    *review.Service
	Limits    protocol.Limits
	JobLimits job.Limits
}

func (s *Service) queries() *db.Queries { return db.New(s.Pool) }

// Get returns one scan.
func (s *Service) Get(ctx context.Context, actor auth.Actor, id int64) (Scan, error) {
	scans, err := s.load(ctx, []int64{id})
	if err != nil {
		return Scan{}, err
	}
	if len(scans) == 0 || !actor.Can(scans[0].ProjectID, auth.Viewer) {
		return Scan{}, review.ErrNoScan
	}
	return scans[0], nil
}

// Wait returns the scan as soon as it is final or the time is up.
func (s *Service) Wait(ctx context.Context, actor auth.Actor, id int64, patience time.Duration) (Scan, error) {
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
func (s *Service) Watch(ctx context.Context, watcher func(context.Context) (auth.Actor, error), id int64, show func(Scan) error) error {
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
func (s *Service) List(ctx context.Context, actor auth.Actor, projectName string, listing Listing) ([]Scan, error) {
	found, err := project.Find(ctx, s.queries(), actor, projectName, auth.Viewer)
	if err != nil {
		return nil, err
	}
	before, most := cmp.Or(listing.Before, math.MaxInt64), review.PageSize(listing.Limit)
	var ids []int64
	if listing.Branch == nil {
		ids, err = s.queries().ScanIDs(ctx, found.ID, before, most)
	} else {
		ids, err = s.queries().ScanIDsOfBranch(ctx, db.ScanIDsOfBranchParams{ProjectID: found.ID, Branch: finding.Clean(*listing.Branch), Before: before, Most: most})
	}
	if err != nil {
		return nil, err
	}
	return s.load(ctx, ids)
}

// Latest returns, by project, the latest scan of its default branch, or else of any.
func (s *Service) Latest(ctx context.Context, actor auth.Actor, projects []project.Project) (map[int64]Scan, error) {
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
	latest := make(map[int64]Scan, len(scans))
	for _, scan := range scans {
		latest[scan.ProjectID] = scan
	}
	return latest, err
}

// load never returns a verdict that rests on a decision whose time is up.
func (s *Service) load(ctx context.Context, ids []int64) ([]Scan, error) {
	rows, err := s.queries().ScansInFull(ctx, ids)
	if err == nil && slices.ContainsFunc(rows, func(row db.ScansInFullRow) bool { return row.ExpiryDue }) {
		if err = s.Review.ExpireAll(ctx); err == nil {
			rows, err = s.queries().ScansInFull(ctx, ids)
		}
	}
	if err != nil {
		return nil, err
	}
	scans := make([]Scan, len(rows))
	for i, row := range rows {
		scans[i] = describe(row)
	}
	return scans, nil
}

func describe(row db.ScansInFullRow) Scan {
	stored, work := row.Scan, row.Job
	scan := Scan{
		ID: stored.ID, JobID: work.ID, Project: row.Project, ProjectID: stored.ProjectID,
		Input: stored.Input, Label: stored.Label, Branch: stored.Branch, Commit: stored.Commit,
		Status: stored.Status, Stage: work.Stage, Attempt: work.Attempt, CancelRequested: work.CancelRequestedAt != nil,
		FindingsRevision: stored.FindingsRevision, Summary: stored.Summary, Gate: stored.Gate, Coverage: stored.Coverage,
		Baselines: stored.Baselines, HasSBOM: row.HasSbom, Cleanup: stored.Cleanup, SubmittedBy: work.SubmittedBy,
		AcceptedAt: stored.AcceptedAt, StartedAt: work.StartedAt, PublishedAt: stored.PublishedAt, FinishedAt: stored.FinishedAt,
	}
	_ = json.Unmarshal(work.Progress, &scan.Progress) // It is only for show.
	if stored.PublishedAt == nil {
		scan.Summary = facet.Published(facet.NewIndex()).Summary()
	}
	if !scan.Final() && work.StartedAt != nil {
		scan.Status = job.Running
	}
	if work.Status == job.Queued {
		scan.Waiting = work.ErrorDetail
	}
	if stored.ErrorCode != "" {
		scan.Error = &fault.Error{Code: fault.Code(stored.ErrorCode), Detail: stored.ErrorDetail}
	}
	return scan
}

// Delete removes a scan with its findings, decisions and jobs, if it is still at that collection revision.
func (s *Service) Delete(ctx context.Context, actor auth.Actor, id, revision int64, reason string) error {
	return postgres.InTx(ctx, s.Pool, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		owner, err := tx.ProjectShareForScan(ctx, id)
		if err := review.Permit(actor, owner.ID, auth.Maintainer, err, review.ErrNoScan); err != nil {
			return err
		}
		if reason, err = s.Review.Reason(reason, true); err != nil {
			return err
		}
		// Asking first spares the wait for a publication's lock.
		if err := review.RefuseIfActive(tx.JobsActiveOn(ctx, &id)); err != nil {
			return err
		}
		locked, err := tx.ScanLock(ctx, id)
		if err := review.Permit(actor, owner.ID, auth.Maintainer, err, review.ErrNoScan); err != nil {
			return err
		}
		if err := review.RefuseIfActive(tx.JobsActiveOn(ctx, &id)); err != nil {
			return err
		}
		if current := locked.Scan.FindingsRevision; current != revision {
			return review.CollectionChanged(current)
		}
		if err := tx.ScanDelete(ctx, id); err != nil {
			return err
		}
		if err := tx.JobsDeleteOn(ctx, &id); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Did("scan.delete", &owner, "Scan %d with %d findings: %s", id, locked.Scan.Summary.Total, reason))
	})
}
