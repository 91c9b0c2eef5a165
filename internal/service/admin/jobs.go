// Package admin shows jobs and workers to those who run Vaglio, and lets people follow and cancel their projects' jobs.
package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/queue/roster"
	"vaglio/internal/service/access"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/outbox"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

var errNoJob = fault.NotFound.New("There is no such job.")

// Service holds the use cases.
type Service struct {
	pool    *pgxpool.Pool
	queries *db.Queries
}

// New returns the service.
func New(pool *pgxpool.Pool) *Service { return &Service{pool, db.New(pool)} }

// Describe returns a job as the API shows it. Only admins get its internals.
func Describe(actor auth.Actor, row db.Job, projectName string) apitype.Job {
	described := apitype.Job{
		ID: row.ID, Kind: row.Kind, Project: projectName, Status: row.Status, Stage: row.Stage, Protected: row.Protected,
		Progress: decodeForDisplay[map[string]any](row.Progress), Attempt: row.Attempt, MaxAttempts: row.MaxAttempts, Revision: row.Revision,
		SubmittedBy: row.SubmittedBy, CreatedAt: row.CreatedAt, StartedAt: row.StartedAt, Deadline: row.Deadline, FinishedAt: row.FinishedAt,
	}
	if row.Subject != nil {
		described.ScanID = *row.Subject
	}
	described.Error = job.ErrorOf(row)
	if actor.Admin {
		described.Internals = &apitype.Internals{
			RunID: row.RunID, Worker: row.Worker, Host: row.Host, LeaseExpiresAt: row.LeaseExpiresAt, HeartbeatAt: row.HeartbeatAt, AvailableAt: row.AvailableAt,
			Payload: decodeForDisplay[map[string]any](row.Payload), Checkpoint: decodeForDisplay[map[string]any](row.Checkpoint), History: decodeForDisplay[[]apitype.Attempt](row.History),
		}
	}
	return described
}

// decodeForDisplay ignores errors: showing an empty value is better than failing the whole page.
func decodeForDisplay[T any](stored []byte) (value T) {
	_ = json.Unmarshal(stored, &value)
	return value
}

// find returns a job and its project, if the actor may see them. Only admins see a job without a project.
// The same goes for a webhook's delivery, whose errors describe the receiver, and which no member may cancel.
func (s *Service) find(ctx context.Context, actor auth.Actor, id int64) (db.Job, *db.Project, error) {
	row, err := s.queries.JobByID(ctx, id)
	if err == nil && !actor.Admin && (row.ProjectID == nil || row.Kind == outbox.JobKind) {
		return row, nil, errNoJob
	}
	if err == nil && row.ProjectID == nil {
		return row, nil, nil
	}
	var project db.Project
	if err == nil {
		project, err = s.queries.ProjectByID(ctx, *row.ProjectID)
	}
	return row, &project, access.Check(actor, project.ID, auth.Viewer, err, errNoJob)
}

// Job returns one job.
func (s *Service) Job(ctx context.Context, actor auth.Actor, id int64) (apitype.Job, error) {
	row, project, err := s.find(ctx, actor, id)
	if err != nil {
		return apitype.Job{}, err
	}
	return Describe(actor, row, cmp.Or(project, &db.Project{}).Name), nil
}

// RoleToCancel is the role that the actor needs, in the job's project, to cancel it.
func RoleToCancel(actor auth.Actor, row db.Job) auth.Role {
	if row.Client == actor.Client {
		return auth.Submitter
	}
	return auth.Maintainer
}

// Cancel stores the request to stop a job and returns at once. It is open to admins, the project's maintainers and the job's submitter.
func (s *Service) Cancel(ctx context.Context, actor auth.Actor, id int64) (apitype.Job, error) {
	row, project, err := s.find(ctx, actor, id)
	if err == nil && project != nil {
		err = actor.Require(project.ID, RoleToCancel(actor, row))
	}
	if err != nil {
		return apitype.Job{}, err
	}
	repeated := row.CancelRequestedAt != nil
	err = postgres.InTx(ctx, s.pool, func(tx pgx.Tx) (err error) {
		if row, err = job.Cancel(ctx, db.New(tx), id); err != nil || repeated {
			return err
		}
		return audit.Record(ctx, db.New(tx), actor.Did("job.cancel", project, "Job %d (%s)", id, row.Kind))
	})
	return Describe(actor, row, cmp.Or(project, &db.Project{}).Name), err
}

// JobFilter selects jobs. Fields that are empty or 0 are ignored.
type JobFilter struct {
	Kind, Status, Project string
	// Before is the paging cursor: only jobs with a lower id are listed.
	Before int64
	Limit  int
}

// Jobs lists jobs for an admin, the latest first.
func (s *Service) Jobs(ctx context.Context, actor auth.Actor, filter JobFilter) ([]apitype.Job, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	params := db.JobsParams{
		Kind: safetext.Clean(filter.Kind), Status: safetext.Clean(filter.Status), Before: cmp.Or(filter.Before, math.MaxInt64), Most: apitype.PageSize(filter.Limit),
	}
	if filter.Project != "" {
		project, err := access.Project(ctx, s.queries, actor, filter.Project, auth.Viewer)
		if err != nil {
			return nil, err
		}
		params.ProjectID = project.ID
	}
	rows, err := s.queries.Jobs(ctx, params)
	jobs := make([]apitype.Job, len(rows))
	for i, row := range rows {
		jobs[i] = Describe(actor, row.Job, row.Project)
	}
	return jobs, err
}

// Workers lists the workers that are alive, with their scanners' engines and spools.
func (s *Service) Workers(ctx context.Context, actor auth.Actor) ([]roster.Worker, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	return roster.Alive(ctx, s.queries)
}
