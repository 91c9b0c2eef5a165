package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/queue/roster"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

const (
	followInterval = 50 * time.Millisecond
	// amountInterval is how often a long step says how far it has come.
	amountInterval = 2 * time.Second
)

// followAdvisoryJob prints a job's steps until it ends. Without a worker, it does an import itself.
func followAdvisoryJob(ctx context.Context, service *advisory.Service, current advisory.Job) error {
	var standingIn sync.WaitGroup
	defer standingIn.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	id, step, shown, alone := current.ID, "", time.Now(), false
	for current.FinishedAt == nil {
		if amount := current.Amount(); current.Step() != step {
			step, shown = current.Step(), time.Now()
			fmt.Fprintln(os.Stderr, step)
		} else if amount != "" && time.Since(shown) > amountInterval {
			shown = time.Now()
			fmt.Fprintln(os.Stderr, " ", amount)
		}
		time.Sleep(followInterval)
		workers, err := roster.Alive(ctx, db.New(service.Pool))
		if err == nil {
			current, err = service.Job(ctx, auth.Operator(), id)
		}
		switch {
		case ctx.Err() != nil:
			return fmt.Errorf("stopped waiting; job %d is stored, and goes on wherever a worker runs", id)
		case err != nil:
			return err
		case len(workers) > 0 || alone || current.FinishedAt != nil:
		case current.Origin == advisory.OriginUpdate:
			return fmt.Errorf("the last worker has stopped; job %d goes on when one starts", id)
		default:
			scratch, err := os.MkdirTemp("", "vaglio-advisories-")
			if err != nil {
				return err
			}
			alone = true
			fmt.Fprintln(os.Stderr, "No worker is running, so this command does the import.")
			standingIn.Go(func() {
				defer os.RemoveAll(scratch)
				standIn(working, service, id, scratch)
			})
		}
	}
	if current.Status != job.Completed {
		return fmt.Errorf("job %d: %s", id, current.Step())
	}
	return nil
}

// standIn is a worker for one job.
func standIn(ctx context.Context, service *advisory.Service, id int64, scratch string) {
	builder := &advisory.Builder{Queries: db.New(service.Pool), JobLimits: service.JobLimits, Scratch: scratch}
	kind := builder.Kind()
	build := kind.Run
	kind.Slots, kind.Run = 1, func(ctx context.Context, lease *job.Lease) error {
		if lease.Job.ID != id {
			return job.Wait{Cause: fault.Unavailable.New("No worker is running."), Delay: 2 * time.Second}
		}
		return build(ctx, lease)
	}
	worker := &job.Worker{
		Name: fmt.Sprintf("operator/%d/%.4s", os.Getpid(), rand.Text()), Pool: service.Pool, Heartbeats: service.Pool,
		Notifier: postgres.NewNotifier(), Limits: service.JobLimits, Log: slog.New(slog.DiscardHandler),
	}
	worker.Run(ctx, kind)
}
