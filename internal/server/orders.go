package server

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/cron"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/server/metrics"
)

const noPublicURL = "public.url is not set, so buyers and payment callbacks are sent to this machine's own address"

// openOrders sets n.orders. It comes after the stock.
func (n *node) openOrders(ctx context.Context, measures *metrics.Metrics) (err error) {
	settings := n.config.Orders.Service()
	settings.PublicURL = cmp.Or(n.config.Public.URL, n.ownURL)
	if settings.Zone, err = cron.Zone(n.config.Timezone); err != nil {
		return err
	}
	for _, name := range n.config.Orders.ChannelNames() {
		channel, err := n.config.Orders.Channel(name, pay.Env{Now: n.engine.Store().Now})
		if err != nil {
			return err
		}
		settings.Channels = append(settings.Channels, channel)
	}
	if len(settings.Channels) > 0 && n.config.Public.URL == "" {
		n.Log.Warn(noPublicURL)
	}
	if n.orders, err = order.New(ctx, n.engine, order.Parts{Log: n.Log}, settings); err != nil {
		return err
	}
	n.undo = append(n.undo, n.orders.Close)
	measures.WatchOrders(n.orders)
	return nil
}

func orderChecks(cfg *config.Config) (all []check) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Orders.Providers)) {
		provider := cfg.Orders.Providers[name]
		all = append(all, check{"provider " + name, func(ctx context.Context) (string, error) { return checkHost(ctx, provider.URL) }})
		if provider.QueryURL != "" {
			all = append(all, check{"query_url of " + name, func(ctx context.Context) (string, error) { return checkHost(ctx, provider.QueryURL) }})
		}
	}
	return all
}
