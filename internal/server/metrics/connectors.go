package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/internal/connect"
)

var (
	byConnector        = []string{"connector", "role", "kind"}
	connectorUpDesc    = prometheus.NewDesc("pawl_connector_up", "1 if this node can use the connector, and 0 if it is down. Missing until it has been tried.", byConnector, nil)
	connectorLagDesc   = prometheus.NewDesc("pawl_connector_lag", "Jobs, messages or rows that have yet to pass, on all nodes. Missing if that is not known.", byConnector, nil)
	connectorDelayDesc = prometheus.NewDesc("pawl_connector_behind_seconds", "How long the oldest of them has been due, or 0 where that is not known.", byConnector, nil)
	connectorDeadDesc  = prometheus.NewDesc("pawl_connector_dead", "The connector's dead letters, on all nodes.", byConnector, nil)
	connectorMovedDesc = prometheus.NewDesc("pawl_connector_messages_total", "What this node has delivered or taken in, by outcome.", append(byConnector, "outcome"), nil)
)

// WatchConnectors has each scrape read every connector's health. That asks no broker.
func (m *Metrics) WatchConnectors(hub *connect.Hub) { m.registry.MustRegister(connectors{hub}) }

type connectors struct{ hub *connect.Hub }

func (connectors) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{connectorUpDesc, connectorLagDesc, connectorDelayDesc, connectorDeadDesc, connectorMovedDesc} {
		out <- desc
	}
}

// Collect leaves out what only the database knows while that is down, so that the rest is still served.
func (c connectors) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	all, err := c.hub.Health(ctx)
	for _, h := range all {
		gauge := func(desc *prometheus.Desc, value float64) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, h.Name, string(h.Role), h.Kind)
		}
		switch h.State {
		case connect.Up:
			gauge(connectorUpDesc, 1)
		case connect.Down:
			gauge(connectorUpDesc, 0)
		}
		if h.Lag != nil {
			gauge(connectorLagDesc, float64(*h.Lag))
		}
		if err == nil {
			gauge(connectorDelayDesc, time.Duration(h.Behind).Seconds())
			gauge(connectorDeadDesc, float64(h.Dead))
		}
		for outcome, n := range map[string]int64{"moved": h.Moved, "repeat": h.Repeats, "refused": h.Refused} {
			out <- prometheus.MustNewConstMetric(connectorMovedDesc, prometheus.CounterValue, float64(n), h.Name, string(h.Role), h.Kind, outcome)
		}
	}
}
