package apptest

import (
	"context"
	"crypto/rand"

	"vaglio/internal/queue/job"
	"vaglio/internal/worker/publish"
)

const scanSlots = 4

// StartWorker starts one more worker. change, unless nil, may give it other pools or another scanner.
func (w *World) StartWorker(change func(*job.Worker, *publish.Publisher)) (stop func()) {
	worker := &job.Worker{
		Name: "worker " + rand.Text()[:6], Host: Host, Pool: w.Pool, Heartbeats: w.Pool, Notifier: w.Notifier, Limits: w.JobLimits, Log: w.Log,
	}
	publisher := &publish.Publisher{
		Queries: w.Queries, Scanner: w.Scanner.Client, Key: w.Key, Review: w.Review, Limits: w.Limits, JobLimits: w.JobLimits,
		AcknowledgeFor: publish.DefaultAcknowledgeFor,
	}
	if w.options.Publisher != nil {
		w.options.Publisher(publisher)
	}
	if change != nil {
		change(worker, publisher)
	}
	kinds := publisher.Kinds(scanSlots)
	if w.options.Kinds != nil {
		kinds = append(kinds, w.options.Kinds(w.App)...)
	}
	return Background(w.t, func(ctx context.Context) { worker.Run(ctx, kinds...) })
}
