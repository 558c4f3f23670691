package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/stock"
)

var (
	stockItems = prometheus.NewDesc("pawl_stock_items", "Items in the database.", []string{"pool", "status"}, nil)
	stockLow   = prometheus.NewDesc("pawl_stock_low", "1 if the pool has fewer free items than its threshold.", []string{"pool"}, nil)
)

// WatchStock has each scrape count the pools.
func (m *Metrics) WatchStock(s *stock.Stock) { m.registry.MustRegister(pools{s}) }

type pools struct{ stock *stock.Stock }

func (pools) Describe(out chan<- *prometheus.Desc) {
	out <- stockItems
	out <- stockLow
}

// Collect leaves its series out while the database is down, so that the rest are still served.
func (p pools) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	all, _ := p.stock.Pools(ctx)
	for _, pool := range all {
		for status, n := range map[stock.Status]int64{stock.Free: pool.Free, stock.Held: pool.Held, stock.Sold: pool.Sold, stock.Retired: pool.Retired} {
			out <- prometheus.MustNewConstMetric(stockItems, prometheus.GaugeValue, float64(n), pool.Name, string(status))
		}
		out <- prometheus.MustNewConstMetric(stockLow, prometheus.GaugeValue, oneIf(pool.Low), pool.Name)
	}
}
