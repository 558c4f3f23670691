// Package metrics measures a server for Prometheus. A feature adds its
// collectors in a file of its own.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pawl/pawl"
)

// Metrics is one server's measurements.
type Metrics struct {
	registry           *prometheus.Registry
	attempts, requests *prometheus.CounterVec
	events             *prometheus.CounterVec
	waited, ran, took  *prometheus.HistogramVec
}

var seconds = []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30, 120, 600, 3600}

// New returns metrics that have measured nothing yet.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}, labels)
	}
	return &Metrics{
		registry: registry,
		attempts: counter("pawl_attempts_total", "Attempts that this node settled, by outcome.", "queue", "outcome"),
		waited:   histogram("pawl_job_wait_seconds", "Time from when a job was due until it was claimed.", "queue"),
		ran:      histogram("pawl_job_run_seconds", "Time from when a job was claimed until it was settled.", "queue"),
		requests: counter("pawl_http_requests_total", "HTTP requests answered.", "route", "status"),
		events:   counter("pawl_events_total", "Tracking events that this node answered.", "source", "outcome"),
		took:     histogram("pawl_http_request_seconds", "Time taken to answer an HTTP request.", "route"),
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Attempt measures a settled attempt. It is for [pawl.WithObserver].
func (m *Metrics) Attempt(a pawl.Attempt) {
	outcome := "released"
	switch {
	case a.State == pawl.Done, a.State == pawl.Dead, a.State == pawl.Cancelled:
		outcome = string(a.State)
	case a.Failed:
		outcome = "failed"
	}
	m.attempts.WithLabelValues(a.Queue, outcome).Inc()
	m.waited.WithLabelValues(a.Queue).Observe(a.Waited.Seconds())
	m.ran.WithLabelValues(a.Queue).Observe(a.Ran.Seconds())
}

// Request measures an answer. route is a pattern, never a path, so that
// callers cannot add series.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.took.WithLabelValues(route).Observe(took.Seconds())
}
