package publish

import (
	"context"
	"time"
)

// DefaultOutagePause is the longest that a worker whose scanner does not answer goes without claiming a scan.
const DefaultOutagePause = 10 * time.Second

// awaitScanner holds a worker back while its scanner is down. Failing at once, it would always be the
// one that is free, and spend the attempts of the whole queue. The pause has an end so that, with
// no other worker, scans still finish and say why.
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
