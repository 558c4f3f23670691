package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/internal/order"
)

var (
	openOrdersDesc    = prometheus.NewDesc("pawl_orders_open", "Orders that are not at an end, on all nodes.", []string{"status"}, nil)
	needPersonDesc    = prometheus.NewDesc("pawl_orders_need_person", "Orders that need a person, on all nodes.", nil, nil)
	orderRequestsDesc = prometheus.NewDesc("pawl_order_requests_total", "Requests for an order that this node answered.", []string{"outcome"}, nil)
	orderChangesDesc  = prometheus.NewDesc("pawl_order_changes_total", "Changes of status that this node made.", []string{"status"}, nil)
	callbacksDesc     = prometheus.NewDesc("pawl_order_callbacks_total", "Payment callbacks that this node accepted.", nil, nil)
	refusedDesc       = prometheus.NewDesc("pawl_order_callbacks_refused_total", "Payment callbacks that this node refused.", []string{"step"}, nil)
	providerCallsDesc = prometheus.NewDesc("pawl_order_provider_calls_total", "Calls that this node made to providers.", []string{"outcome"}, nil)
	bypassedDesc      = prometheus.NewDesc("pawl_orders_bypassed_total", "Paid orders that this node took up because their broker had not brought them.", nil, nil)
)

// WatchOrders has each scrape count the open orders, and read the service's counters.
func (m *Metrics) WatchOrders(service *order.Service) { m.registry.MustRegister(orders{service}) }

type orders struct{ service *order.Service }

func (orders) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		openOrdersDesc, needPersonDesc, orderRequestsDesc, orderChangesDesc, callbacksDesc, refusedDesc, providerCallsDesc, bypassedDesc,
	} {
		out <- desc
	}
}

// Collect leaves the gauges out while the database is down, so that the rest are still served.
func (o orders) Collect(out chan<- prometheus.Metric) {
	stats := o.service.Stats()
	out <- prometheus.MustNewConstMetric(callbacksDesc, prometheus.CounterValue, float64(stats.Callbacks))
	out <- prometheus.MustNewConstMetric(bypassedDesc, prometheus.CounterValue, float64(stats.Bypassed))
	emit(out, orderRequestsDesc, prometheus.CounterValue,
		map[string]int64{"placed": stats.Placed, "repeated": stats.Repeated, "sold_out": stats.SoldOut, "limited": stats.Limited})
	emit(out, orderChangesDesc, prometheus.CounterValue, stats.Changes)
	emit(out, refusedDesc, prometheus.CounterValue, stats.Refused)
	emit(out, providerCallsDesc, prometheus.CounterValue, stats.Calls)

	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if open, err := o.service.Open(ctx); err == nil {
		out <- prometheus.MustNewConstMetric(needPersonDesc, prometheus.GaugeValue, float64(open.NeedsPerson))
		emit(out, openOrdersDesc, prometheus.GaugeValue,
			map[order.Status]int64{order.Pending: open.Pending, order.Paid: open.Paid, order.Failed: open.Failed, order.Refunding: open.Refunding})
	}
}

// emit sends a series for each value of a metric's one label.
func emit[Label ~string](out chan<- prometheus.Metric, desc *prometheus.Desc, kind prometheus.ValueType, values map[Label]int64) {
	for label, value := range values {
		out <- prometheus.MustNewConstMetric(desc, kind, float64(value), string(label))
	}
}
