package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/event"
)

var (
	eventsByTopic = prometheus.NewDesc("pawl_topic_events_total", "Events of all nodes that were received, dropped as repeats, or delivered.", []string{"topic", "stage"}, nil)
	eventsWaiting = prometheus.NewDesc("pawl_topic_events", "Events that have not reached their sink.", []string{"topic", "state"}, nil)
	topicLimit    = prometheus.NewDesc("pawl_topic_buffer_limit", "How many events may wait.", []string{"topic"}, nil)
	topicStalled  = prometheus.NewDesc("pawl_topic_stalled", "1 if the sink is down, or events wait and no node handles them.", []string{"topic"}, nil)
	eventWrites   = prometheus.NewDesc("pawl_event_writes_total", "Events that this node wrote to a sink at once, buffered, or dispatched from the buffer.", []string{"path"}, nil)
	eventCommits  = prometheus.NewDesc("pawl_event_commits_total", "Transactions in which this node took events in.", nil, nil)
	sinkFailures  = prometheus.NewDesc("pawl_event_sink_failures_total", "Writes to a sink that failed on this node.", nil, nil)
)

// Events counts those of a request that came by source: "api" or "segment".
func (m *Metrics) Events(source string, accepted, rejected int) {
	m.events.WithLabelValues(source, "accepted").Add(float64(accepted))
	if rejected > 0 {
		m.events.WithLabelValues(source, "rejected").Add(float64(rejected))
	}
}

// WatchEvents has each scrape count the topics.
func (m *Metrics) WatchEvents(hub *event.Hub) { m.registry.MustRegister(topics{hub}) }

type topics struct{ hub *event.Hub }

func (topics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{eventsByTopic, eventsWaiting, topicLimit, topicStalled, eventWrites, eventCommits, sinkFailures} {
		out <- desc
	}
}

// Collect leaves the topics out while the database is down, so that the rest are still served.
func (t topics) Collect(out chan<- prometheus.Metric) {
	counter := func(desc *prometheus.Desc, n int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(n), labels...)
	}
	gauge := func(desc *prometheus.Desc, n float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, n, labels...)
	}
	own := t.hub.Counters()
	counter(eventWrites, own.Direct, "direct")
	counter(eventWrites, own.Buffered, "buffered")
	counter(eventWrites, own.Dispatched, "dispatched")
	counter(eventCommits, own.Commits)
	counter(sinkFailures, own.Failures)

	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	all, _ := t.hub.Stats(ctx)
	for _, topic := range all {
		counter(eventsByTopic, topic.Received, topic.Name, "received")
		counter(eventsByTopic, topic.Repeats, topic.Name, "repeat")
		counter(eventsByTopic, topic.Delivered, topic.Name, "delivered")
		gauge(eventsWaiting, float64(topic.Backlog), topic.Name, "backlog")
		gauge(eventsWaiting, float64(topic.Retrying), topic.Name, "retrying")
		gauge(eventsWaiting, float64(topic.Dead), topic.Name, "dead")
		gauge(topicLimit, float64(topic.BufferLimit), topic.Name)
		gauge(topicStalled, oneIf(topic.Unhandled || topic.Trouble != ""), topic.Name)
	}
}
