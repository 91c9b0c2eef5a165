// Package metrics counts and times what a process does, for Prometheus. No label holds a user's text.
package metrics

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics holds the counters and histograms of one process.
type Metrics struct {
	registry    *prometheus.Registry
	leaseLosses prometheus.Counter
	ended       *prometheus.CounterVec
	publication prometheus.Histogram
	requests    *prometheus.HistogramVec
}

// New returns metrics at zero.
func New() *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		leaseLosses: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "vaglio_lease_losses_total", Help: "Jobs that this worker lost or had to leave to their next owner.",
		}),
		ended: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "vaglio_jobs_ended_total", Help: "Jobs that this worker brought to an end.",
		}, []string{"kind", "status"}),
		publication: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "vaglio_publication_seconds", Help: "Time from claiming a scan's job to committing its findings.",
			Buckets: []float64{.025, .1, .25, 1, 2.5, 10, 30, 120, 600, 1800},
		}),
		requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "vaglio_request_seconds", Help: "Time to answer a request, by the pattern of its route.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 5, 30},
		}, []string{"method", "route", "status"}),
	}
	m.registry.MustRegister(m.leaseLosses, m.ended, m.publication, m.requests,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Handler serves the metrics to anyone who reaches it.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// LeaseLost counts a job that this worker lost before finishing it.
func (m *Metrics) LeaseLost() { m.leaseLosses.Inc() }

// JobEnded counts a job that reached a final state.
func (m *Metrics) JobEnded(kind, status string) { m.ended.WithLabelValues(kind, status).Inc() }

// Published records the time of one publication.
func (m *Metrics) Published(took time.Duration) { m.publication.Observe(took.Seconds()) }

// Observe times the requests of a chi router.
func (m *Metrics) Observe(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, answer := time.Now(), middleware.NewWrapResponseWriter(w, r.ProtoMajor)
		next.ServeHTTP(answer, r)
		method, route := r.Method, chi.RouteContext(r.Context()).RoutePattern()
		if route == "" { // Otherwise every made-up method or path would add a time series.
			method, route = "other", "none"
		}
		m.requests.WithLabelValues(method, route, strconv.Itoa(cmp.Or(answer.Status(), http.StatusOK))).Observe(time.Since(began).Seconds())
	})
}
