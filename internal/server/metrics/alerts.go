package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/internal/alert"
)

var (
	byDestination = []string{"destination"}
	pendingDesc   = prometheus.NewDesc("pawl_alerts_pending", "Alerts that a destination has not yet been sent.", byDestination, nil)
	failuresDesc  = prometheus.NewDesc("pawl_alert_failures", "Failed attempts since a destination last took a message.", byDestination, nil)
	messagesDesc  = prometheus.NewDesc("pawl_alert_messages_total", "Messages that a destination has taken, from all nodes.", byDestination, nil)
)

// WatchAlerts has each scrape read how every destination is getting on.
func (m *Metrics) WatchAlerts(service *alert.Service) { m.registry.MustRegister(alerts{service}) }

type alerts struct{ service *alert.Service }

func (alerts) Describe(out chan<- *prometheus.Desc) {
	out <- pendingDesc
	out <- failuresDesc
	out <- messagesDesc
}

// Collect leaves its series out while the database is down, so that the rest are still served.
func (a alerts) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	destinations, _ := a.service.Destinations(ctx)
	for _, d := range destinations {
		out <- prometheus.MustNewConstMetric(pendingDesc, prometheus.GaugeValue, float64(d.Pending), d.Name)
		out <- prometheus.MustNewConstMetric(failuresDesc, prometheus.GaugeValue, float64(d.Failures), d.Name)
		out <- prometheus.MustNewConstMetric(messagesDesc, prometheus.CounterValue, float64(d.Messages), d.Name)
	}
}
