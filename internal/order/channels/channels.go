// Package channels opens the configured payment channels, and keeps their keys
// up: it refreshes the providers' certificates, shares them through the
// database, and raises the alerts about broken files and expiry.
package channels

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order/alipay"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/order/wechatpay"
)

// Config is the channels' part of the orders section. Errors name its fields
// in full, as in "orders.alipay.app_id".
type Config struct {
	Alipay    *alipay.Config    `json:"alipay"`
	WeChatPay *wechatpay.Config `json:"wechatpay"`
}

// Resolve reads the keys' paths as relative to dir.
func (c Config) Resolve(dir string) {
	if c.Alipay != nil {
		c.Alipay.Resolve(dir)
	}
	if c.WeChatPay != nil {
		c.WeChatPay.Resolve(dir)
	}
}

// Check names the first field that is wrong. It reads no file.
func (c Config) Check() (err error) {
	if c.Alipay != nil {
		err = within(pay.Alipay, c.Alipay.Check())
	}
	if c.WeChatPay != nil && err == nil {
		err = within(pay.WeChatPay, c.WeChatPay.Check())
	}
	return err
}

func within(channel string, err error) error { return input.Within("orders."+channel, err) }

func (c Config) open(env pay.Env) (all []pay.Keyed, err error) {
	if c.Alipay != nil {
		channel, err := alipay.New(*c.Alipay, env)
		if err != nil {
			return nil, within(pay.Alipay, err)
		}
		all = append(all, channel)
	}
	if c.WeChatPay != nil {
		channel, err := wechatpay.New(*c.WeChatPay, env)
		if err != nil {
			return nil, within(pay.WeChatPay, err)
		}
		all = append(all, channel)
	}
	return all, nil
}

// Open reads the keys, makes the table, and gives the engine and the alerts their
// work, so call it before the engine runs, even with an empty Config. It returns
// the channels, Alipay first, and contacts no provider. alerts and log may be nil.
func Open(ctx context.Context, engine *pawl.Client, config Config, alerts *alert.Service, log *slog.Logger) (all []pay.Channel, err error) {
	u := &upkeep{engine: engine, alerts: alerts, log: cmp.Or(log, slog.New(slog.DiscardHandler))}
	store := engine.Store()
	if u.channels, err = config.open(pay.Env{Now: store.Now, Alert: u.reportKey, Shelf: shelf{store}}); err != nil {
		return nil, err
	}
	if err := tables.Ensure(ctx, store); err != nil {
		return nil, err
	}
	if err := u.start(ctx); err != nil {
		return nil, fmt.Errorf("schedule the refresh of payment certificates: %w", err)
	}
	for _, channel := range u.channels {
		all = append(all, channel)
	}
	return all, nil
}
