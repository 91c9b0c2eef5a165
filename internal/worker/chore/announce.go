package chore

import (
	"context"
	"log/slog"

	"vaglio/internal/queue/roster"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/store/db"
)

// Announcer tells the other processes that this worker is alive, and what its scanner can do.
type Announcer struct {
	Worker  roster.Worker
	Scanner *protocol.Client
	Queries *db.Queries
	Log     *slog.Logger
}

// Announce records the worker once.
// An unreachable scanner is recorded as one without engines, which the status page shows.
func (a Announcer) Announce(ctx context.Context) error {
	health, err := a.Scanner.Health(ctx)
	if err != nil && ctx.Err() == nil {
		a.Log.Warn("the scanner does not answer", "address", a.Scanner.Address, "error", err)
	}
	a.Worker.Scanner = health
	return roster.Announce(ctx, a.Queries, a.Worker)
}

// Chore repeats the announcement often enough for the worker to count as alive.
func (a Announcer) Chore() Chore {
	return Chore{Name: "announce", Interval: roster.Interval, Do: a.Announce}
}
