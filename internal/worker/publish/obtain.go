package publish

import (
	"context"
	"errors"
	"fmt"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/advisory"
	"vaglio/internal/store/db"
)

const (
	// spoolRetry is how long a job waits before it asks a full spool again.
	spoolRetry = 2 * time.Second
	// advisoryReserve is the part of a job's time that is not spent waiting for advisory data.
	advisoryReserve = 5
)

// sealedResult is a result that a scanner offers, not yet validated.
type sealedResult struct {
	scanner *protocol.Client
	release func()
	id      protocol.Identity
	offer   protocol.Offer
}

// obtain returns the result that the checkpoint binds if its scanner still has it, and else has this worker's scanner make one.
func (p *publication) obtain(ctx context.Context) (sealedResult, error) {
	if p.checkpoint.Identity.Result != "" {
		if bound, release, err := p.Scanner.At(p.checkpoint.Scanner); err == nil {
			if offer, err := bound.Manifest(ctx, p.checkpoint.Identity); err == nil {
				return sealedResult{bound, release, p.checkpoint.Identity, offer}, nil
			}
			release()
		}
	}
	if p.checkpoint.Scanner != "" && p.checkpoint.Scanner != p.Scanner.Address {
		p.discard(ctx) // The other scanner's time limit takes what this leaves.
	}
	id, err := p.scanInput(ctx)
	var offer protocol.Offer
	if err == nil {
		offer, err = p.Scanner.Manifest(ctx, id)
	}
	if fault.Is(err, fault.SpoolFull) {
		err = job.Wait{Cause: err, Delay: spoolRetry, Limit: p.JobLimits.MaxWait}
	}
	return sealedResult{p.Scanner, func() {}, id, offer}, lostRun(err)
}

// lostRun makes a run that is no longer there worth another attempt.
func lostRun(err error) error {
	if fault.Is(err, fault.RunNotFound) || fault.Is(err, fault.RunConflict) || fault.Is(err, fault.CursorInvalid) {
		return errors.Join(fault.Unavailable.New("The scanner lost the run before it was published. It may have restarted."), err)
	}
	return err
}

func (p *publication) request() protocol.Request {
	return protocol.Request{
		Options: p.payload.Options, InputDigest: p.payload.InputDigest, Limits: p.Limits,
		FingerprintKey: p.Key.Derive(fmt.Sprintf("fingerprints of project %d", *p.lease.Job.ProjectID)),
	}
}

// scanInput starts the job's run or joins it, and follows it until it is sealed.
func (p *publication) scanInput(ctx context.Context) (protocol.Identity, error) {
	request := p.request()
	id := protocol.Identity{Run: p.lease.Job.RunID, Request: protocol.DigestOf(request)}
	status, err := p.start(ctx, request)
	if err != nil {
		return id, p.waitIfAway(ctx, err)
	}
	p.checkpoint = checkpoint{Scanner: p.Scanner.Address, Identity: id}
	if err := p.lease.Advance(ctx, job.Step{Stage: status.Stage, Checkpoint: p.checkpoint}); err != nil {
		return id, err
	}
	if status.State != protocol.AwaitingInput {
		return p.follow(ctx, id, status)
	}
	input, err := p.openInput(ctx)
	if err != nil {
		return id, err
	}
	following, stop := context.WithCancelCause(ctx)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		// A scanner that refuses an input stops reading it. Its status then has the cause.
		if err := p.Scanner.SendInput(following, id, input); err != nil {
			select {
			case <-time.After(time.Second):
				stop(err)
			case <-following.Done():
			}
		}
	}()
	sealed, err := p.follow(following, id, status)
	if err != nil && following.Err() != nil {
		err = context.Cause(following)
	}
	if err != nil {
		stop(nil)
	}
	<-sent
	stop(nil)
	if failure := input.close(); err != nil && failure != nil {
		err = failure
	}
	return sealed, err
}

// start joins the run that an earlier attempt left only if it can still lead to a result.
func (p *publication) start(ctx context.Context, request protocol.Request) (protocol.Status, error) {
	run := p.lease.Job.RunID
	status, err := p.Scanner.Start(ctx, run, request)
	spent := status.State == protocol.Receiving || status.State == protocol.Failed || status.State == protocol.Acknowledged
	if !spent && !fault.Is(err, fault.RunConflict) {
		return status, err
	}
	if err := discard(ctx, p.Scanner, run); err != nil {
		return status, err
	}
	return p.Scanner.Start(ctx, run, request)
}

func (p *publication) follow(ctx context.Context, id protocol.Identity, status protocol.Status) (_ protocol.Identity, err error) {
	for err == nil {
		p.progress = status.Progress
		p.lease.Report(status.Stage, p.progress)
		switch status.State {
		case protocol.Sealed:
			id.Result = status.Identity.Result
			return id, nil
		case protocol.Failed:
			if status.Error == nil {
				return id, errors.New("the scanner's run failed without a cause")
			}
			if status.Error.Code.Kind() == fault.KindUnavailable {
				_ = p.Scanner.Discard(ctx, id) // The next attempt may well go to another scanner.
			}
			return id, status.Error
		case protocol.AwaitingAdvisories:
			err = p.supplyAdvisories(ctx, id, status.Ecosystems)
		}
		if err == nil {
			status, err = p.Scanner.Status(ctx, id.Run, status.Version)
		}
	}
	return id, err
}

func (p *publication) supplyAdvisories(ctx context.Context, id protocol.Identity, ecosystems []string) error {
	if p.FetchAdvisories != nil {
		if err := p.FetchAdvisories(ctx, ecosystems); err != nil {
			return err
		}
	}
	selection, err := p.awaitAdvisories(ctx, ecosystems)
	if err != nil {
		return err
	}
	missing, err := p.Scanner.NameAdvisories(ctx, id, selection.Generation)
	if err != nil || len(missing) == 0 {
		return err
	}
	for _, pack := range missing {
		if err := p.Scanner.SendPack(ctx, pack.Digest, selection.Open(ctx, p.Queries, pack)); err != nil {
			return err
		}
	}
	_, err = p.Scanner.NameAdvisories(ctx, id, selection.Generation)
	return err
}

// awaitAdvisories waits for data that is on its way, but goes on without it in time to publish a partial result.
func (p *publication) awaitAdvisories(ctx context.Context, ecosystems []string) (advisory.Selection, error) {
	var row db.Job
	for {
		selection, err := advisory.Select(ctx, p.Queries, ecosystems)
		if err == nil && selection.Coming != nil && row.Deadline == nil {
			row, err = p.Queries.JobByID(ctx, p.lease.Job.ID)
		}
		if err != nil || selection.Coming == nil || time.Until(*row.Deadline) < p.JobLimits.Deadline/advisoryReserve {
			return selection, err
		}
		waiting := p.progress
		waiting.Advisories = selection.Coming.Brief()
		p.lease.Report("waiting_for_advisories", waiting)
		select {
		case <-ctx.Done():
			return selection, ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}
