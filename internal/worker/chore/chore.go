// Package chore is what a worker does by the clock. Every worker does each chore, so all of them
// are safe to run in several processes at once.
package chore

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Chore is one piece of recurring work.
type Chore struct {
	Name string
	// Interval is the pause between the end of one run and the start of the next.
	Interval time.Duration
	// AtStart also runs the chore at once, for a server that never stays up for a whole interval.
	AtStart bool
	Do      func(context.Context) error
}

// Run repeats the chores side by side until ctx ends. A failure is logged, and the chore runs again at its next turn.
func Run(ctx context.Context, log *slog.Logger, chores ...Chore) {
	var running sync.WaitGroup
	for _, chore := range chores {
		running.Go(func() { chore.repeat(ctx, log) })
	}
	running.Wait()
}

func (c Chore) repeat(ctx context.Context, log *slog.Logger) {
	pause := c.Interval
	if c.AtStart {
		pause = 0
	}
	for ; ; pause = c.Interval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if err := c.Do(ctx); err != nil && ctx.Err() == nil {
			log.Warn("a chore failed", "chore", c.Name, "error", err)
		}
	}
}
