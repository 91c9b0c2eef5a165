package publish

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/scan"
	"vaglio/internal/store/db"
)

const (
	// discardFor is how long the end of a failed or cancelled scan waits for its run to be stopped.
	discardFor   = 2 * time.Second
	cleanupRetry = 5 * time.Second
)

// retryOnScanner repeats a call to the bound scanner for that long, unless the scanner says that it has no such run.
func (p *publication) retryOnScanner(ctx context.Context, patience time.Duration, call func(context.Context, *protocol.Client) error) error {
	scanner, release, err := p.Scanner.At(cmp.Or(p.checkpoint.Scanner, p.Scanner.Address))
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		if err = call(ctx, scanner); err == nil || fault.Is(err, fault.RunNotFound) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(delay):
		}
	}
}

// discard stops the job's run and drops its result, and reports whether nothing can be left.
func (p *publication) discard(ctx context.Context) bool {
	bound := p.checkpoint.Scanner != ""
	if !bound && p.lease.Job.Attempt == 0 {
		return true
	}
	err := p.retryOnScanner(ctx, discardFor, func(ctx context.Context, scanner *protocol.Client) error {
		return discard(ctx, scanner, p.lease.Job.RunID)
	})
	// A run that was never bound was never sent its input.
	return err == nil || fault.Is(err, fault.RunNotFound) || !bound
}

// discard asks what the run has come to, because a result that failed validation was never bound.
func discard(ctx context.Context, scanner *protocol.Client, run string) error {
	status, err := scanner.Status(ctx, run, -1)
	if err != nil {
		return err
	}
	status.Identity.Run = run
	return scanner.Discard(ctx, status.Identity)
}

// scheduleCleanup hands the checkpoint to a job that goes on trying. Only its own host can reach a scanner's socket.
func (p *publication) scheduleCleanup(ctx context.Context, tx *db.Queries) error {
	request := job.Request{
		Kind: scan.CleanupKind, ProjectID: *p.lease.Job.ProjectID, Subject: p.scanID, Client: auth.System().Client, By: auth.System().Name, Payload: p.checkpoint,
	}
	if address, err := url.Parse(p.checkpoint.Scanner); err == nil && address.Scheme == "unix" {
		request.Host = address.Host
	}
	limits := p.JobLimits
	limits.MaxWait = p.keptFor(p.checkpoint)
	_, _, err := limits.Accept(ctx, tx, request)
	return err
}

// keptFor is how much longer the scanner may hold the bound result.
func (p *Publisher) keptFor(bound checkpoint) time.Duration {
	if bound.ExpiresAt.IsZero() {
		return p.JobLimits.MaxWait
	}
	return max(time.Until(bound.ExpiresAt), cleanupRetry)
}

// cleanUp is recovery: it only acknowledges or discards, until the spool's own time limit has done the work.
func (p *Publisher) cleanUp(ctx context.Context, lease *job.Lease) error {
	var bound checkpoint
	if err := lease.Payload(&bound); err != nil {
		return err
	}
	scanner, release, err := p.Scanner.At(bound.Scanner)
	if err != nil {
		return err
	}
	defer release()
	if bound.Persisted {
		err = scanner.Acknowledge(ctx, bound.Identity)
	} else {
		err = discard(ctx, scanner, bound.Identity.Run)
	}
	if err == nil || fault.Is(err, fault.RunNotFound) {
		return nil
	}
	return job.Wait{Cause: err, Delay: cleanupRetry, Limit: p.keptFor(bound)}
}

func (p *Publisher) finishCleanup(ctx context.Context, lease *job.Lease, cause error) error {
	return lease.InTx(ctx, func(tx *db.Queries) error {
		locked, err := tx.ScanLock(ctx, *lease.Job.Subject)
		if err != nil {
			return err
		}
		if _, err := lease.Finish(ctx, tx, cause); err != nil || locked.Scan.PublishedAt == nil {
			return err
		}
		if cause != nil {
			return tx.ScanSetCleanup(ctx, locked.Scan.ID, "unconfirmed")
		}
		return tx.ScanSetCleanup(ctx, locked.Scan.ID, "done")
	})
}
