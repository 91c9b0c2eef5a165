package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"vaglio/internal/queue/job"
	"vaglio/internal/queue/roster"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/outbox"
	"vaglio/internal/service/scan"
	"vaglio/internal/store/db"
)

const databaseTimeout = 5 * time.Second

// collector is a function that reports gauges at each scrape.
type collector func(out gauges)

// Describe sends nothing. Prometheus then treats the collector as unchecked, so its gauges may differ between scrapes.
func (collector) Describe(chan<- *prometheus.Desc)       {}
func (c collector) Collect(out chan<- prometheus.Metric) { c(out) }

type gauges chan<- prometheus.Metric

// set takes its labels as pairs of name and value.
func (g gauges) set(name, help string, value float64, labels ...string) {
	fixed := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		fixed[labels[i]] = labels[i+1]
	}
	description := prometheus.NewDesc("vaglio_"+name, help, nil, fixed)
	gauge, err := prometheus.NewConstMetric(description, prometheus.GaugeValue, value)
	if err != nil {
		gauge = prometheus.NewInvalidMetric(description, err)
	}
	g <- gauge
}

func (g gauges) spool(health protocol.Health, labels ...string) {
	g.set("spool_bytes", "Bytes in a scanner's spool.", float64(health.SpoolBytes), labels...)
	g.set("spool_capacity_bytes", "Most bytes that a scanner's spool takes.", float64(health.SpoolCapacity), labels...)
}

// WatchSpool adds gauges for how full this scanner's spool is.
func (m *Metrics) WatchSpool(health func() protocol.Health) {
	m.registry.MustRegister(collector(func(out gauges) { out.spool(health()) }))
}

// WatchDatabase adds gauges for the whole instance. They come from the database, so every process reports the same.
func (m *Metrics) WatchDatabase(queries *db.Queries) {
	m.registry.MustRegister(collector(func(out gauges) {
		ctx, cancel := context.WithTimeout(context.Background(), databaseTimeout)
		defer cancel()
		up := 1.0
		if errors.Join(out.queue(ctx, queries), out.workers(ctx, queries), out.advisories(ctx, queries)) != nil {
			up = 0
		}
		out.set("database_up", "1 if the database answered. The gauges that come from it are absent otherwise.", up)
	}))
}

func (g gauges) queue(ctx context.Context, queries *db.Queries) error {
	rows, err := queries.MetricsOfQueue(ctx)
	if err != nil {
		return err
	}
	// These kinds report 0 when their queue is empty, because a missing series leaves a gap in graphs.
	kinds := map[string]map[string]db.MetricsOfQueueRow{
		scan.JobKind: {}, scan.RecheckKind: {}, advisory.Kind: {}, advisory.WatchKind: {}, outbox.JobKind: {},
	}
	for _, row := range rows {
		if kinds[row.Kind] == nil {
			kinds[row.Kind] = map[string]db.MetricsOfQueueRow{}
		}
		kinds[row.Kind][row.Status] = row
	}
	for kind, statuses := range kinds {
		for _, status := range []string{job.Queued, job.Leased, job.Running, job.Cancelling} {
			g.set("jobs", "Jobs that have not ended.", float64(statuses[status].Jobs), "kind", kind, "status", status)
		}
		g.set("queue_age_seconds", "How long the oldest queued job has been due.", statuses[job.Queued].DueFor, "kind", kind)
	}
	return nil
}

func (g gauges) workers(ctx context.Context, queries *db.Queries) error {
	workers, err := roster.Alive(ctx, queries)
	if err != nil {
		return err
	}
	g.set("workers", "Workers that were heard from in the last minute.", float64(len(workers)))
	for _, worker := range workers {
		g.spool(worker.Scanner, "worker", worker.Name)
	}
	return nil
}

func (g gauges) advisories(ctx context.Context, queries *db.Queries) error {
	selection, err := advisory.Select(ctx, queries, osv.Ecosystems())
	for _, pack := range selection.Generation.Packs {
		g.set("advisory_age_seconds", "Time since an ecosystem's advisories were fetched.", time.Since(pack.FetchedAt).Seconds(), "ecosystem", pack.Ecosystem)
	}
	return err
}
