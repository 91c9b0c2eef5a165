package review

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/service/advisory"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// FollowCatalogue renews the verdicts of the projects that fail on known exploitation, once the KEV list has changed.
// It covers every scanner's findings, whereas a recheck needs an SBOM.
func (s *Service) FollowCatalogue(ctx context.Context) error {
	digest, err := advisory.ActiveCatalogue(ctx, s.queries)
	if err != nil {
		return err
	}
	behind, err := s.queries.ProjectsBehindCatalogue(ctx, digest)
	for _, projectID := range behind {
		failure := postgres.InProjectTx(ctx, s.pool, projectID, func(tx pgx.Tx) error { return s.followCatalogue(ctx, db.New(tx), projectID, digest) })
		if !errors.Is(failure, pgx.ErrNoRows) { // The project may be gone by now.
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Service) followCatalogue(ctx context.Context, tx *db.Queries, projectID int64, digest string) error {
	project, err := tx.ProjectLock(ctx, projectID)
	if err != nil || project.KevDigest == digest { // Another worker was first.
		return err
	}
	session, err := s.Open(ctx, tx, project)
	if err != nil {
		return err
	}
	if err := session.CatalogueChanged(ctx, digest); err != nil {
		return err
	}
	return verdict.Rejudge(ctx, tx, session.Project)
}
