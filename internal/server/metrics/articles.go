package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pawl/pawl/internal/article"
)

var (
	articlesDesc = prometheus.NewDesc("pawl_wechat_articles", "Articles in the log, on all nodes.", []string{"account", "status"}, nil)
	warningsDesc = prometheus.NewDesc("pawl_wechat_warnings", "Standing warnings about an account.", []string{"account"}, nil)
	callsDesc    = prometheus.NewDesc("pawl_wechat_list_calls", "Calls of the published list today, on all nodes.", []string{"account"}, nil)
)

// WatchArticles has each scrape count the log of every account that is in use.
func (m *Metrics) WatchArticles(service *article.Service) { m.registry.MustRegister(articles{service}) }

type articles struct{ service *article.Service }

func (articles) Describe(out chan<- *prometheus.Desc) {
	out <- articlesDesc
	out <- warningsDesc
	out <- callsDesc
}

// Collect leaves its series out while the database is down, so that the rest are still served.
func (a articles) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	for _, account := range a.service.Accounts() {
		counts, err := a.service.Counts(ctx, article.Filter{Account: account})
		if err != nil {
			return
		}
		standing, err := a.service.Standing(ctx, account)
		if err != nil || counts.Total == 0 && len(standing.Setups) == 0 {
			continue
		}
		for status := article.Pending; status <= article.Retrying; status++ {
			gauge(articlesDesc, counts.Of(status), account, status.String())
		}
		gauge(warningsDesc, int64(len(standing.Warnings)), account)
		if standing.Import != nil {
			gauge(callsDesc, standing.Import.ListCalls, account)
		}
	}
}
