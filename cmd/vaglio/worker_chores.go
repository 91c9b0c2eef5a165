package main

import (
	"context"
	"sync"
	"time"

	"vaglio/internal/queue/roster"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
	"vaglio/internal/worker/retention"
)

// startChores starts what a worker does by the clock. Every worker may do each of them.
func (r *workerRole) startChores(ctx context.Context, chores *sync.WaitGroup) {
	s, queries := r.services, db.New(r.services.Pool)
	repeat := func(first, interval time.Duration, name string, chore func(context.Context) error) {
		chores.Go(func() {
			for pause := first; ; pause = interval {
				select {
				case <-ctx.Done():
					return
				case <-time.After(pause):
				}
				if err := chore(ctx); err != nil && ctx.Err() == nil {
					s.Log.Warn("a chore failed", "chore", name, "error", err)
				}
			}
		})
	}
	every := func(interval time.Duration, name string, chore func(context.Context) error) {
		repeat(interval, interval, name, chore)
	}
	every(roster.Interval, "announce", func(ctx context.Context) error { return r.announce(ctx, true) })
	every(5*time.Second, "expire decisions", s.Review.ExpireAll)
	// These also run at the start, for a server that never runs for that long.
	repeat(0, 10*time.Minute, "sweep uploads", func(ctx context.Context) error { return blob.Sweep(ctx, queries) })
	repeat(0, 10*time.Minute, "sweep advisories", s.Advisories.Sweep)
	every(10*time.Minute, "sweep accounts", s.Auth.Sweep)
	every(time.Minute, "schedule an update", func(ctx context.Context) error { return r.scheduleUpdate(ctx, false) })
	if keep := r.flags.Retention; keep != 0 {
		repeat(0, time.Hour, "retention", func(ctx context.Context) error { return retention.Sweep(ctx, s.Pool, keep) })
	}
}
