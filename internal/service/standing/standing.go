// Package standing shows and judges what a branch, a release or a commit consists of, and lets maintainers retire parts and releases.
package standing

import (
	"context"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/gitref"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

// pollInterval is how often a waiting request looks again.
const pollInterval = 250 * time.Millisecond

// Service holds the use cases.
type Service struct {
	pool    *pgxpool.Pool
	queries *db.Queries
	scans   *evidence.Cache
	review  *review.Service
	counts  *lru.Cache[countKey, gate.Counts]
}

// New returns the service.
func New(pool *pgxpool.Pool, scans *evidence.Cache, review *review.Service) *Service {
	counts, _ := lru.New[countKey, gate.Counts](cachedCounts)
	return &Service{pool, db.New(pool), scans, review, counts}
}

// Subject is what a gate is asked about: at most one of the three. With none it is the default branch.
type Subject struct{ Branch, Commit, Release string }

// Gate judges a branch's or a release's whole standing, or all uploads for a commit.
func (s *Service) Gate(ctx context.Context, actor auth.Actor, projectName string, subject Subject) (judged apitype.ProjectGate, err error) {
	project, err := access.Project(ctx, s.queries, actor, projectName, auth.Viewer)
	if err != nil {
		return judged, err
	}
	if subject.Branch, err = gitref.Branch(subject.Branch); err != nil {
		return judged, err
	}
	if subject.Commit != "" && subject.Branch+subject.Release != "" || subject.Branch != "" && subject.Release != "" {
		return judged, fault.InvalidRequest.New("Ask about one of a branch, a commit and a release.")
	}
	if err := s.review.BringUpToDate(ctx, func(id int64) bool { return id == project.ID }); err != nil {
		return judged, err
	}
	if subject.Commit != "" {
		err = s.review.SettleCommit(ctx, project.ID, subject.Commit)
	} else if subject.Branch != "" {
		err = s.review.SettleBranch(ctx, project.ID, subject.Branch)
	}
	if err != nil {
		return judged, err
	}
	err = s.inSnapshot(ctx, func(tx *db.Queries) error {
		project, err := tx.ProjectByID(ctx, project.ID)
		if err := access.Check(actor, project.ID, auth.Viewer, err, auth.ErrNoProject); err != nil {
			return err
		}
		judged, err = s.judgeSubject(ctx, history.NewReader(tx, s.scans, project), subject)
		return err
	})
	return judged, err
}

// inSnapshot keeps a verdict from mixing the parts of one moment with the counts of another.
func (s *Service) inSnapshot(ctx context.Context, read func(*db.Queries) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error { return read(db.New(tx)) })
}

func (s *Service) judgeSubject(ctx context.Context, reader *history.Reader, subject Subject) (apitype.ProjectGate, error) {
	project, tx := reader.Project, reader.Queries
	if subject == (Subject{}) || subject.Branch == project.DefaultBranch {
		gates, err := defaultGates(ctx, tx, []db.Project{project})
		return gates[project.ID], err
	}
	load := loadRef
	if subject.Commit != "" {
		load = loadCommit
	}
	b, err := load(ctx, reader, subject)
	if err != nil {
		return apitype.ProjectGate{}, err
	}
	b.counts, err = s.count(ctx, reader, b)
	return b.judge(), err
}

// Await is Gate, but waits up to that long for unfinished scans, for a first scan, and for required scanners.
func (s *Service) Await(ctx context.Context, actor auth.Actor, projectName string, subject Subject, patience time.Duration, stop <-chan struct{}) (apitype.ProjectGate, error) {
	for until := time.Now().Add(patience); ; {
		judged, err := s.Gate(ctx, actor, projectName, subject)
		awaited := judged.Unfinished > 0 || slices.ContainsFunc(judged.Reasons, func(r gate.Reason) bool { return r.Code == codeNoScan || r.Code == codeScannerMissing })
		if err != nil || !awaited || !time.Now().Before(until) {
			return judged, err
		}
		select {
		case <-time.After(min(pollInterval, time.Until(until))):
		case <-stop:
			return judged, nil
		case <-ctx.Done():
			return judged, ctx.Err()
		}
	}
}

// DefaultGates returns, by project, the verdict on its default branch. It leaves out projects that the actor may not see.
func (s *Service) DefaultGates(ctx context.Context, actor auth.Actor, projectIDs []int64) (gates map[int64]apitype.ProjectGate, err error) {
	projectIDs = slices.DeleteFunc(slices.Clone(projectIDs), func(id int64) bool { return !actor.Can(id, auth.Viewer) })
	if err := s.review.BringUpToDate(ctx, func(id int64) bool { return slices.Contains(projectIDs, id) }); err != nil {
		return nil, err
	}
	err = s.inSnapshot(ctx, func(tx *db.Queries) error {
		projects, err := tx.ProjectsByID(ctx, projectIDs)
		if err == nil {
			gates, err = defaultGates(ctx, tx, projects)
		}
		return err
	})
	return gates, err
}
