// Package project creates projects and keeps their settings and gate policy.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/gitref"
	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/queue/roster"
	"vaglio/internal/service/access"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
	"vaglio/internal/store/postgres"
)

var notInNames = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// Project is a body of code whose scans share a policy, members and history.
type Project struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	// Revision grows with each change of the settings.
	Revision int64 `json:"revision"`
	Settings
	// Folder is the one that the host's operator tied to the project, if any.
	Folder    string    `json:"folder,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	// Role is the reader's own.
	Role auth.Role `json:"role"`
}

// Service holds the use cases of projects.
type Service struct {
	pool      *pgxpool.Pool
	queries   *db.Queries
	review    *review.Service
	maxReason safetext.ReasonLimit
}

// New returns the service.
func New(pool *pgxpool.Pool, reviews *review.Service, maxReason safetext.ReasonLimit) *Service {
	return &Service{pool, db.New(pool), reviews, maxReason}
}

func describe(actor auth.Actor, row db.Project) Project {
	return Project{
		ID: row.ID, Name: row.Name, Revision: row.Revision, Folder: row.Folder, CreatedAt: row.CreatedAt, Role: actor.RoleIn(row.ID),
		Settings: Settings{
			DefaultBranch: row.DefaultBranch, DefaultBranchAssumed: row.DefaultBranchAssumed, Policy: row.Policy, AllowReapply: row.AllowReapply,
			AutoReapply: row.AutoReapplyBy != "", FixDays: row.FixDays,
			Engines: row.Engines, Exclusions: row.Exclusions, ForgeURL: row.ForgeURL,
		},
	}
}

// Get returns one project.
func (s *Service) Get(ctx context.Context, actor auth.Actor, name string) (Project, error) {
	row, err := access.Project(ctx, s.queries, actor, name, auth.Viewer)
	if err != nil {
		return Project{}, err
	}
	return describe(actor, row), nil
}

// List returns the projects that the actor may see, by name.
func (s *Service) List(ctx context.Context, actor auth.Actor) ([]Project, error) {
	every, ids := actor.Visible()
	rows, err := s.queries.Projects(ctx, every, ids)
	projects := make([]Project, len(rows))
	for i, row := range rows {
		projects[i] = describe(actor, row)
	}
	return projects, err
}

// Create makes a project with the default policy and the engines that are ready. Without a
// default branch it assumes "main", until its first submission names the repository's own.
func (s *Service) Create(ctx context.Context, actor auth.Actor, name, defaultBranch string) (Project, error) {
	return s.create(ctx, actor, db.ProjectCreateParams{Name: name, DefaultBranch: defaultBranch})
}

// ForFolder returns the project tied to a folder of that host, which it makes and names after the folder if need be.
func (s *Service) ForFolder(ctx context.Context, folder, host, branch string) (Project, error) {
	base := cmp.Or(strings.Trim(notInNames.ReplaceAllString(filepath.Base(folder), "-"), "._-"), "project")
	base = base[:min(len(base), 90)]
	for n, name := 2, base; ; n, name = n+1, fmt.Sprintf("%s-%d", base, n) {
		if row, err := s.queries.ProjectByFolder(ctx, folder, host); !errors.Is(err, pgx.ErrNoRows) {
			return describe(auth.Operator(), row), err
		}
		created, err := s.create(ctx, auth.Operator(), db.ProjectCreateParams{Name: name, DefaultBranch: branch, Folder: folder, FolderHost: host})
		if !fault.Is(err, fault.AlreadyExists) {
			return created, err
		}
	}
}

func (s *Service) create(ctx context.Context, actor auth.Actor, params db.ProjectCreateParams) (created Project, err error) {
	if err := actor.RequireAdmin(); err != nil {
		return created, err
	}
	if !access.ProjectName.MatchString(params.Name) {
		return created, fault.InvalidRequest.New("A project's name has up to 100 letters, digits, dots, dashes and underscores, and starts with a letter or digit.")
	}
	if params.DefaultBranch, err = gitref.Branch(params.DefaultBranch); err != nil {
		return created, err
	}
	if params.DefaultBranch == "" {
		params.DefaultBranch, params.DefaultBranchAssumed = "main", true
	}
	workers, err := roster.Alive(ctx, s.queries)
	if err != nil {
		return created, err
	}
	params.Policy, params.Engines = gate.DefaultPolicy(), roster.DefaultEngines(workers)
	err = postgres.InTx(ctx, s.pool, func(tx pgx.Tx) error {
		if err := reserveName(ctx, db.New(tx), params.Name); err != nil {
			return err
		}
		row, err := db.New(tx).ProjectCreate(ctx, params)
		if err != nil {
			return err
		}
		created = describe(actor, row)
		return audit.Record(ctx, db.New(tx), actor.Did("project.create", &row, "Created the project."))
	})
	if postgres.IsDuplicate(err) {
		err = errNameTaken(params.Name)
	}
	return created, err
}

// reserveName refuses a name that a project has in any case, and keeps others from taking it until the transaction ends.
func reserveName(ctx context.Context, tx *db.Queries, name string) error {
	if err := tx.ProjectNamesLock(ctx); err != nil {
		return err
	}
	taken, err := tx.ProjectNamesInAnyCase(ctx, name)
	if len(taken) > 0 {
		return errNameTaken(taken[0])
	}
	return err
}

func errNameTaken(name string) error {
	return fault.AlreadyExists.New("There is already a project named %s.", name)
}

// Delete removes a project with all its scans, if its settings are still at that revision.
func (s *Service) Delete(ctx context.Context, actor auth.Actor, name string, revision int64, reason string) error {
	return s.change(ctx, actor, name, revision, (*db.Queries).ProjectLockForDeletion, func(tx *db.Queries, row db.Project) error {
		reason, err := s.maxReason.Required(reason)
		if err != nil {
			return err
		}
		if err := job.RefuseIfActive(tx.JobsActiveIn(ctx, &row.ID)); err != nil {
			return err
		}
		if err := audit.Record(ctx, tx, actor.Did("project.delete", &row, "%s", reason)); err != nil {
			return err
		}
		if err := evidence.DeleteAllRows(ctx, tx, row.ID); err != nil {
			return err
		}
		return tx.ProjectDelete(ctx, row.ID)
	})
}

// change runs a maintainer's work under the project's lock, if the project is still at that revision.
func (s *Service) change(ctx context.Context, actor auth.Actor, name string, revision int64,
	lock func(*db.Queries, context.Context, int64) (db.Project, error), work func(*db.Queries, db.Project) error,
) error {
	found, err := access.Project(ctx, s.queries, actor, name, auth.Maintainer)
	if err != nil {
		return err
	}
	return postgres.InProjectTx(ctx, s.pool, found.ID, func(tx pgx.Tx) error {
		row, err := lock(db.New(tx), ctx, found.ID)
		if err := access.Check(actor, row.ID, auth.Maintainer, err, auth.ErrNoProject); err != nil {
			return err
		}
		if row.Revision != revision {
			return fault.RevisionConflict.New("Someone changed the project's settings meanwhile. They are now at revision %d.", row.Revision).At(row.Revision)
		}
		return work(db.New(tx), row)
	})
}

// IDs returns those of the projects.
func IDs(projects []Project) []int64 {
	ids := make([]int64, len(projects))
	for i, p := range projects {
		ids[i] = p.ID
	}
	return ids
}
