package standing

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/access"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/review"
)

var (
	errNoPart    = fault.NotFound.New("The project has no such part. It may have been retired already.")
	errNoRelease = fault.NotFound.New("The project has no such release.")
)

// Releases lists a project's releases: those that are watched first, and then the latest first.
func (s *Service) Releases(ctx context.Context, actor auth.Actor, projectName string, limit int) ([]apitype.Release, error) {
	project, err := access.Project(ctx, s.queries, actor, projectName, auth.Viewer)
	if err != nil {
		return nil, err
	}
	rows, err := s.queries.Releases(ctx, project.ID, apitype.PageSize(limit))
	releases := make([]apitype.Release, len(rows))
	for i, row := range rows {
		releases[i] = apitype.Release{Name: row.Name, CreatedAt: row.CreatedAt, RetiredAt: row.RetiredAt}
	}
	return releases, err
}

// RetirePart takes a part out of its standing, unless it has reported again since the scan that the maintainer saw.
func (s *Service) RetirePart(ctx context.Context, actor auth.Actor, projectName string, partID, seenScanID int64) error {
	return s.review.InProject(ctx, actor, projectName, auth.Maintainer, func(t *review.Session) error {
		parts, err := t.Queries.PartsByID(ctx, []int64{partID})
		if err != nil || len(parts) == 0 || parts[0].ProjectID != t.Project.ID {
			return cmp.Or[error](err, errNoPart)
		}
		part := parts[0]
		if part.LatestScanID != seenScanID {
			return fault.RevisionConflict.New("This part has reported again meanwhile, in scan %d. Nothing was retired.", part.LatestScanID).At(part.LatestScanID)
		}
		branch, release := history.SplitRef(part.Ref)
		if release != "" {
			return fault.InvalidRequest.New("A release keeps its parts. Retire the whole release instead.")
		}
		if err := t.RetirePart(ctx, part, actor.Name); err != nil {
			return err
		}
		what := part.Scanner
		if part.Failed {
			what = "the failed upload"
		}
		return audit.Record(ctx, t.Queries, actor.Did("part.retire", &t.Project, "Retired %s on %s of branch %s, last reported in scan %d.",
			what, cmp.Or(part.Target, "an unknown target"), branch, part.LatestScanID))
	})
}

// RetireRelease stops watching a release. Asking again changes nothing.
func (s *Service) RetireRelease(ctx context.Context, actor auth.Actor, projectName, name string) error {
	return s.review.InProject(ctx, actor, projectName, auth.Maintainer, func(t *review.Session) error {
		if _, err := t.Queries.Release(ctx, t.Project.ID, safetext.Clean(name)); errors.Is(err, pgx.ErrNoRows) {
			return errNoRelease
		} else if err != nil {
			return err
		}
		if retired, err := t.RetireRelease(ctx, name, actor.Name); err != nil || !retired {
			return err
		}
		return audit.Record(ctx, t.Queries, actor.Did("release.retire", &t.Project, "Retired the release %s.", name))
	})
}
