// Package review reads a scan's findings and records what people decide about them.
package review

import (
	"context"
	"errors"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/store/db"
	"vaglio/internal/store/evidence"
)

const cachedSelections = 256

// Service holds the use cases of review.
type Service struct {
	pool      *pgxpool.Pool
	queries   *db.Queries
	scans     *evidence.Cache
	maxReason safetext.ReasonLimit
	// selections holds the matches of searches, paths and comparisons, which no decision changes.
	selections *lru.Cache[selection, *facet.Set]
}

// New returns the service.
func New(pool *pgxpool.Pool, scans *evidence.Cache, maxReason safetext.ReasonLimit) *Service {
	selections, _ := lru.New[selection, *facet.Set](cachedSelections)
	return &Service{pool: pool, queries: db.New(pool), scans: scans, maxReason: maxReason, selections: selections}
}

// snapshot is one scan at one revision. Everything read through it agrees, without a transaction.
type snapshot struct {
	*evidence.Scan
	queries   *db.Queries
	projectID int64
	branch    string
	// advised says that advice was asked for on the scan. An edit leaves it false.
	advised bool
}

func (s *Service) read(ctx context.Context, actor auth.Actor, scanID int64, missing error) (snapshot, error) {
	head, err := s.queries.ScanHead(ctx, scanID)
	if err := access.Check(actor, head.ProjectID, auth.Viewer, err, missing); err != nil {
		return snapshot{}, err
	}
	if head.Unsettled {
		if head.FindingsRevision, err = s.Settle(ctx, scanID); err != nil {
			return snapshot{}, err
		}
	}
	scan, err := s.scans.Scan(ctx, s.queries, scanID, head.FindingsRevision)
	if errors.Is(err, pgx.ErrNoRows) {
		err = missing
	}
	return snapshot{scan, s.queries, head.ProjectID, head.Branch, head.Advised}, err
}

// History returns a reader of the project's history, once that includes the scans from before it was kept.
func (s *Service) History(ctx context.Context, projectID int64) (*history.Reader, error) {
	project, err := s.queries.ProjectByID(ctx, projectID)
	if err == nil && project.HistoryPending {
		err = history.CatchUp(ctx, s.pool, s.scans, func(id int64) bool { return id == projectID })
	}
	return history.NewReader(s.queries, s.scans, project), err
}

// BringUpToDate does, for the projects that the filter picks, what is otherwise left to the workers' chores:
// it completes their history and ends decisions that have expired. Whoever reads alerts or a standing calls it first.
func (s *Service) BringUpToDate(ctx context.Context, wanted func(projectID int64) bool) error {
	if err := history.CatchUp(ctx, s.pool, s.scans, wanted); err != nil {
		return err
	}
	return s.expireStanding(ctx, wanted)
}

// withFacet returns the snapshot with one more facet, which no shared scan holds.
func (r snapshot) withFacet(name facet.Name, sets map[string]*facet.Set) snapshot {
	scan := *r.Scan
	scan.View = r.With(name, sets)
	r.Scan = &scan
	return r
}

func (r snapshot) withBlocked(ctx context.Context) (snapshot, error) {
	project, err := r.queries.ProjectByID(ctx, r.projectID)
	if err != nil {
		return r, err
	}
	blocked, err := r.Blocked(ctx, r.queries, project.Policy.AlwaysBlock)
	return r.withFacet(BlockedFacet, map[string]*facet.Set{facet.Yes: blocked}), err
}
