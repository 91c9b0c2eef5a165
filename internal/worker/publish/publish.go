// Package publish does the job of a scan: it gets a sealed result from a scanner and turns it into
// evidence, wholly and once. This file is the five steps; the others are what the steps call.
package publish

import (
	"context"
	"errors"
	"fmt"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
)

// run is steps 1 to 3. After them the evidence is committed, and no attempt reads a page again.
func (p *publication) run(ctx context.Context) error {
	if p.checkpoint.Persisted {
		return nil
	}
	sealed, err := p.obtain(ctx)
	if err != nil {
		return err
	}
	defer sealed.release()
	if err := p.bind(ctx, sealed); err != nil {
		return err
	}
	// This is outside the transaction because it may have to complete the history of an upgraded project.
	known, err := p.Review.History(ctx, p.scan.ProjectID)
	if err != nil {
		return err
	}
	return p.lease.InTx(ctx, func(tx *db.Queries) error {
		inserted, err := p.insert(ctx, tx, sealed, known.In(tx))
		if err != nil {
			return err
		}
		return p.admit(ctx, tx, inserted)
	})
}

// finish is steps 4 and 5, or the end of a scan that published nothing.
func (p *publication) finish(ctx context.Context, cause error) error {
	if cause != nil {
		if err := p.settle(ctx); err != nil {
			return err
		}
	}
	if !p.checkpoint.Persisted {
		return p.finalise(ctx, cause, p.discard(ctx))
	}
	// The evidence is whole, so whatever went wrong since is no failure of the scan.
	dropped, err := p.acknowledge(ctx)
	if err != nil {
		return err
	}
	return p.finalise(ctx, nil, dropped)
}

// Step 1: validate the manifest and bind the job to exactly that result. Until the result is
// persisted a later attempt may bind another, under the scan's lock.
func (p *publication) bind(ctx context.Context, sealed sealedResult) error {
	manifest := sealed.offer.Manifest
	if err := checkManifest(manifest, sealed.id, p.Limits); err != nil {
		return err
	}
	p.checkpoint = checkpoint{
		Scanner: sealed.scanner.Address, Identity: sealed.id, Status: manifest.Status, ExpiresAt: sealed.offer.ExpiresAt,
		Artifacts: protocol.DigestOf(manifest.Artifacts),
	}
	for _, artifact := range manifest.Artifacts {
		p.checkpoint.Provenance = &artifact.Provenance
	}
	return p.lease.InTx(ctx, func(tx *db.Queries) error {
		locked, err := tx.ScanLock(ctx, p.scanID)
		if err != nil {
			return err
		}
		p.scan = locked.Scan
		return p.lease.Save(ctx, tx, job.Step{Stage: "publishing", Checkpoint: p.checkpoint})
	})
}

// Step 2: under the scan's lock, check each page, redact it again and insert it, without committing.
func (p *publication) insert(ctx context.Context, tx *db.Queries, sealed sealedResult, known *history.Reader) (*insertion, error) {
	if _, err := tx.ScanLock(ctx, p.scanID); err != nil {
		return nil, err
	}
	first, last := finding.IDRange(p.scanID)
	if taken, err := tx.ScanHasEvidence(ctx, first, last, p.scanID); err != nil {
		return nil, err
	} else if taken {
		return nil, fault.ScanEvidenceConflict.New("The scan already has findings or artifacts, which are never replaced.")
	}
	threats, err := advisory.ActiveThreats(ctx, tx, advisory.KEV)
	if err != nil {
		return nil, err
	}
	inserted, err := newInsertion(ctx, known, p.scan, sealed, p.Limits, threats)
	if err != nil {
		return nil, err
	}
	return inserted, inserted.copyPages(ctx, tx, p.showPublished)
}

// Step 3: compare the whole with the manifest, admit its artifacts and mark the result persisted.
// The lease check comes last, so that the job's row is locked only for the commit.
func (p *publication) admit(ctx context.Context, tx *db.Queries, inserted *insertion) error {
	if err := inserted.copyArtifacts(ctx, tx); err != nil {
		return err
	}
	if err := inserted.stream.checkWhole(inserted.index.Components); err != nil {
		return err
	}
	if err := inserted.describeScan(ctx, tx); err != nil {
		return err
	}
	persisted := p.checkpoint
	persisted.Persisted, persisted.PersistedBy = true, p.lease.Job.Claim
	return p.lease.Save(ctx, tx, job.Step{Stage: "acknowledging", Checkpoint: persisted})
}

// Step 4 begins with knowing whether the commit happened. One that is still under way holds the
// scan's lock. A former owner stops here, before it can discard what the next one is publishing.
func (p *publication) settle(ctx context.Context) error {
	err := p.lease.InTx(ctx, func(tx *db.Queries) error {
		if _, err := tx.ScanLock(ctx, p.scanID); err != nil {
			return err
		}
		return p.lease.Reload(ctx, tx)
	})
	if err != nil {
		return err
	}
	p.checkpoint = checkpoint{}
	return p.lease.Checkpoint(&p.checkpoint)
}

// Step 4: acknowledge exactly the committed result, and report whether the scanner is known to have dropped it.
func (p *publication) acknowledge(ctx context.Context) (dropped bool, err error) {
	p.lease.Report("acknowledging", nil)
	recovering := p.checkpoint.PersistedBy != p.lease.Job.Claim
	err = p.retryOnScanner(ctx, p.AcknowledgeFor, func(ctx context.Context, scanner *protocol.Client) error {
		return scanner.Acknowledge(ctx, p.checkpoint.Identity)
	})
	return err == nil || recovering && fault.Is(err, fault.RunNotFound), context.Cause(ctx)
}

// Step 5: reapply if asked, take the scan into the project's history, and end the job, the scan and its gate, all together.
// Ending the job locks its row, which would keep a cancel request waiting. So that comes last, and the rest is redone if one came first.
func (p *publication) finalise(ctx context.Context, cause error, dropped bool) error {
	err := p.end(ctx, cause, dropped, p.lease.Job.CancelRequestedAt != nil)
	if errors.Is(err, errCancelledMeanwhile) {
		err = p.end(ctx, cause, dropped, true)
	}
	return err
}

var errCancelledMeanwhile = errors.New("the job was cancelled while its scan was being finished")

func (p *publication) end(ctx context.Context, cause error, dropped, cancelled bool) error {
	return p.lease.InProjectTx(ctx, func(tx *db.Queries, project db.Project) error {
		scan, err := p.conclude(ctx, tx, project, p.finalStatus(cause, cancelled))
		if err != nil {
			return err
		}
		ended, err := p.lease.Finish(ctx, tx, cause)
		if err != nil {
			return err
		}
		if ended.Status == job.Cancelled && !cancelled {
			return errCancelledMeanwhile
		}
		scan.ErrorCode, scan.ErrorDetail = ended.ErrorCode, ended.ErrorDetail
		if p.checkpoint.Persisted && dropped {
			scan.Cleanup = "done"
		} else if !dropped {
			// A result that the scanner may still hold gets a job of its own.
			if err := p.scheduleCleanup(ctx, tx); err != nil {
				return fmt.Errorf("scheduling the clean-up: %w", err)
			}
		}
		return verdict.Finish(ctx, tx, project, scan)
	})
}

func (p *publication) finalStatus(cause error, cancelled bool) scanstatus.Status {
	switch {
	case cancelled:
		return scanstatus.Cancelled
	case cause != nil:
		return scanstatus.Failed
	}
	return p.checkpoint.Status
}

func (p *publication) conclude(ctx context.Context, tx *db.Queries, project db.Project, status scanstatus.Status) (db.Scan, error) {
	session, err := p.Review.Open(ctx, tx, project)
	if err != nil {
		return db.Scan{}, err
	}
	locked, err := tx.ScanLock(ctx, p.scanID)
	if err != nil {
		return db.Scan{}, err
	}
	// Another owner has ended it, or this one did and never heard of the commit.
	if locked.Scan.FinishedAt != nil {
		return db.Scan{}, job.ErrLeaseLost
	}
	locked.Scan.Status = status
	var submitter *auth.Actor
	if p.payload.Reapply {
		submitter = &auth.Actor{Name: p.lease.Job.SubmittedBy, Client: p.lease.Job.Client}
	}
	return session.Conclude(ctx, locked.Scan, submitter)
}
