package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl"
)

var (
	databaseUp    = prometheus.NewDesc("pawl_database_up", "1 if the queues could be read.", nil, nil)
	depth         = prometheus.NewDesc("pawl_jobs", "Jobs in the database.", []string{"queue", "state"}, nil)
	paused        = prometheus.NewDesc("pawl_queue_paused", "1 if the queue is paused.", []string{"queue"}, nil)
	oldestReady   = prometheus.NewDesc("pawl_oldest_ready_seconds", "Age of the longest-waiting ready job.", []string{"queue"}, nil)
	oldestRunning = prometheus.NewDesc("pawl_oldest_running_seconds", "Age of the longest-running attempt.", []string{"queue"}, nil)
)

// WatchQueues has each scrape read the state of the engine's queues.
func (m *Metrics) WatchQueues(engine *pawl.Client) { m.registry.MustRegister(queues{engine}) }

type queues struct{ engine *pawl.Client }

func (queues) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{databaseUp, depth, paused, oldestReady, oldestRunning} {
		out <- desc
	}
}

func (q queues) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	all, err := q.engine.Queues(ctx)
	gauge(databaseUp, oneIf(err == nil))
	now := q.engine.Store().Now()
	for _, queue := range all {
		for _, state := range pawl.States() {
			gauge(depth, float64(queue.Counts.Of(state)), queue.Name, string(state))
		}
		gauge(paused, oneIf(queue.Paused), queue.Name)
		gauge(oldestReady, age(queue.OldestReady, now), queue.Name)
		gauge(oldestRunning, age(queue.OldestRunning, now), queue.Name)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func age(since, now time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(0, now.Sub(since).Seconds())
}
