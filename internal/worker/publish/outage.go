package publish

import (
	"context"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
)

// DefaultOutagePause is the longest that a worker whose scanner does not answer goes without claiming a scan.
const DefaultOutagePause = 10 * time.Second

// awaitScanner holds a worker back while its scanner is down. Failing at once, it would always be the
// one that is free, and keep scans from other workers. The pause has an end so that, with no other
// worker, scans say why they wait, and can be cancelled.
func (p *Publisher) awaitScanner(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, p.OutagePause)
	defer cancel()
	for p.scannerFailed.Load() && ctx.Err() == nil {
		if _, err := p.Scanner.Health(ctx); err == nil {
			p.scannerFailed.Store(false)
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// waitIfAway keeps the job's attempt when its run could not start because the scanner is down.
// An outage during a run does spend one, since the scan itself may have caused it.
func (p *Publisher) waitIfAway(ctx context.Context, startErr error) error {
	if !fault.Is(startErr, fault.ScannerUnreachable) {
		return startErr
	}
	if _, err := p.Scanner.Health(ctx); err == nil || ctx.Err() != nil {
		return startErr
	}
	return job.Wait{Cause: startErr, Delay: p.JobLimits.Backoff, Limit: p.JobLimits.MaxWait}
}
