package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/cron"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/alipay"
	"github.com/pawl/pawl/internal/order/channels"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/order/wechatpay"
	"github.com/pawl/pawl/internal/server/metrics"
)

const noPublicURL = "public.url is not set, so buyers and payment callbacks are sent to this machine's own address"

// openOrders sets n.orders. It comes after the stock, the alerts and the connectors.
func (n *node) openOrders(ctx context.Context, measures *metrics.Metrics) (err error) {
	settings := n.config.Orders.Service()
	settings.PublicURL = cmp.Or(n.config.Public.URL, n.ownURL)
	if settings.Zone, err = cron.Zone(n.config.Timezone); err != nil {
		return err
	}
	if settings.Channels, err = channels.Open(ctx, n.engine, n.config.Orders.Config, n.alerts, n.Log); err != nil {
		return n.config.Orders.Locate(err)
	}
	if len(settings.Channels) > 0 && n.config.Public.URL == "" {
		n.Log.Warn(noPublicURL)
	}
	if n.orders, err = order.New(ctx, n.engine, order.Parts{Stock: n.stock, Key: n.secrets, Alerts: n.alerts, Log: n.Log}, settings); err != nil {
		return err
	}
	n.undo = append(n.undo, n.orders.Close)
	measures.WatchOrders(n.orders)
	n.joinOrdersToBroker()
	return nil
}

func orderChecks(cfg *config.Config) (all []check) {
	if c := cfg.Orders.Alipay; c != nil {
		all = append(all, channelCheck(cfg, pay.Alipay, func() (pay.Channel, error) { return alipay.New(*c, pay.Env{}) }))
	}
	if c := cfg.Orders.WeChatPay; c != nil {
		all = append(all, channelCheck(cfg, pay.WeChatPay, func() (pay.Channel, error) { return wechatpay.New(*c, pay.Env{}) }))
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Orders.Providers)) {
		provider := cfg.Orders.Providers[name]
		all = append(all, check{"provider " + name, func(ctx context.Context) (string, error) { return checkHost(ctx, provider.URL) }})
		if provider.QueryURL != "" {
			all = append(all, check{"query_url of " + name, func(ctx context.Context) (string, error) { return checkHost(ctx, provider.QueryURL) }})
		}
	}
	return append(all, throughChecks(cfg)...)
}

// channelCheck asks about an order that does not exist, which needs the right keys and changes nothing.
func channelCheck(cfg *config.Config, name string, open func() (pay.Channel, error)) check {
	return check{name, func(ctx context.Context) (string, error) {
		channel, err := open()
		if err != nil {
			return "", cfg.Orders.Locate(input.Within("orders."+name, err))
		}
		callbacks := noPublicURL
		if cfg.Public.URL != "" {
			callbacks = "its callbacks go to " + strings.TrimRight(cfg.Public.URL, "/") + "/cb/" + name
		}
		_, err = channel.Query(ctx, "pawl_check")
		return "it answers a signed query; " + callbacks, err
	}}
}
