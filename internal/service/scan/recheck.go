package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/review"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// RecheckKind is the kind of the jobs that do a recheck. They have slots of their own, so no submitted scan waits for one.
const RecheckKind = "recheck"

// Recheck accepts a scan that matches a standing scan's SBOM against the active advisories. It reports false if the
// SBOM stands no more, or if a scan is under way that may replace it: the one accepted last would win, and that must not be the recheck.
func (s *Service) Recheck(ctx context.Context, standingID, generation int64) (accepted bool, err error) {
	err = postgres.InTx(ctx, s.Pool, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		owner, err := tx.ProjectLockForScan(ctx, standingID)
		if err != nil {
			return err
		}
		branch, release, err := history.NewReader(tx, s.Evidence, owner).WatchedFor(ctx, standingID)
		if err != nil || branch+release == "" {
			return err
		}
		if alone, err := tx.ScanOrderClaim(ctx, owner.ID); err != nil || !alone {
			return err
		}
		underWay, err := tx.ScansUnderWay(ctx, owner.ID)
		if err != nil || slices.ContainsFunc(underWay, func(other db.ScansUnderWayRow) bool {
			// A folder's branch is known only once a worker has looked at it.
			return other.Input == "folder" || branch != "" && other.Branch == branch || release != "" && other.Release == release
		}) {
			return err
		}
		accepted = true
		return s.acceptRecheck(ctx, tx, standingID, generation, db.RecheckCreateParams{Branch: branch, Release: release})
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil // The scan was deleted.
	}
	return accepted && err == nil, err
}

func (s *Service) acceptRecheck(ctx context.Context, tx *db.Queries, standingID, generation int64, row db.RecheckCreateParams) error {
	rows, err := tx.ScansInFull(ctx, []int64{standingID})
	if err != nil {
		return err
	}
	var earlier Payload
	if err := json.Unmarshal(rows[0].Job.Payload, &earlier); err != nil {
		return err
	}
	row.OriginID = history.Submitted(rows[0].Scan)
	sbom, err := tx.Artifact(ctx, row.OriginID, protocol.SBOM)
	if err != nil {
		return err
	}
	if row.ID, err = tx.ScanNextID(ctx); err != nil {
		return err
	}
	system := auth.System()
	options := protocol.Options{Format: protocol.RecheckFormat, Exclusions: earlier.Options.Exclusions, AcceptedGaps: earlier.Options.AcceptedGaps}
	work, _, err := s.JobLimits.Accept(ctx, tx, job.Request{
		Kind: RecheckKind, ProjectID: rows[0].Project.ID, Subject: row.ID, Client: system.Client, By: system.Name, Command: row.ID,
		Payload: Payload{Options: options, InputDigest: sbom.Digest, Rechecks: row.OriginID},
	})
	if err != nil {
		return err
	}
	row.JobID, row.Label = work.ID, fmt.Sprintf("Recheck of scan %d after advisory update %d", row.OriginID, generation)
	return tx.RecheckCreate(ctx, row)
}

// removeRechecks deletes a scan's rechecks, which would otherwise keep its SBOM standing.
func (s *Service) removeRechecks(ctx context.Context, session *review.Session, id int64, actor auth.Actor) error {
	tx := session.Queries
	rechecks, err := tx.RechecksOf(ctx, id)
	for _, recheck := range rechecks {
		if err := job.RefuseIfActive(tx.JobsActiveOn(ctx, &recheck)); err != nil {
			return err
		}
		if err := s.remove(ctx, session, recheck, actor); err != nil {
			return err
		}
	}
	return err
}
