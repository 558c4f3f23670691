package config

import (
	"cmp"
	"errors"
	"net/netip"
	"path/filepath"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/channels"
)

// Orders is the section orders. A zero field has the default that [order.Config] gives.
type Orders struct {
	channels.Config
	Providers       map[string]Provider `json:"providers"`
	Notify          string              `json:"notify"`
	CloseAfter      pawl.Duration       `json:"close_after"`
	UnpaidPerClient int                 `json:"unpaid_per_client"`
	Through         *Through            `json:"through"`

	source *document
}

// Provider is an [order.Provider].
type Provider struct {
	URL         string          `json:"url"`
	QueryURL    string          `json:"query_url"`
	Secret      string          `json:"secret"`
	Timeout     pawl.Duration   `json:"timeout"`
	Idempotent  bool            `json:"idempotent"`
	Concurrency int             `json:"concurrency"`
	Retry       []pawl.Duration `json:"retry"`
	Quiet       pawl.Duration   `json:"quiet"`
	PendingFor  pawl.Duration   `json:"pending_for"`
}

// Service returns the service's configuration, less its address, zone and channels.
func (o Orders) Service() order.Config {
	service := order.Config{
		Notify: o.Notify, CloseAfter: time.Duration(o.CloseAfter), UnpaidPerClient: o.UnpaidPerClient,
		Providers: map[string]order.Provider{},
	}
	for name, p := range o.Providers {
		service.Providers[name] = order.Provider{
			URL: p.URL, QueryURL: p.QueryURL, Secret: p.Secret, Timeout: time.Duration(p.Timeout), Idempotent: p.Idempotent,
			Concurrency: p.Concurrency, Retry: durations(p.Retry), Quiet: time.Duration(p.Quiet), PendingFor: time.Duration(p.PendingFor),
		}
	}
	if o.Through != nil {
		service.Relay = &order.Relay{BypassAfter: time.Duration(o.Through.BypassAfter)}
	}
	return service
}

// durations keeps an empty list apart from none, which has a default.
func durations(list []pawl.Duration) []time.Duration {
	if list == nil {
		return nil
	}
	gaps := make([]time.Duration, len(list))
	for i, gap := range list {
		gaps[i] = time.Duration(gap)
	}
	return gaps
}

// Locate adds the line to an error about a channel's key. [Load] reads no key
// files, so that commands which take no payments need no access to them.
func (o Orders) Locate(err error) error {
	if o.source == nil {
		return err
	}
	return o.source.locate(err)
}

func (c *Config) checkOrders(source *document) error {
	c.Orders.source = source
	c.Orders.Resolve(filepath.Dir(c.File))
	return cmp.Or(c.Orders.Check(), input.Within("orders", c.Orders.Service().Check()), input.Within("orders.through", c.checkThrough(c.Orders.Through)))
}

// Networks returns the ranges of [Public.Proxies].
func (p Public) Networks() (ranges []netip.Prefix) {
	for _, proxy := range p.Proxies {
		ranges = append(ranges, proxy.Prefix)
	}
	return ranges
}

// Network is an IP address, or a range of them.
type Network struct{ netip.Prefix }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Network) UnmarshalText(text []byte) error {
	if one, err := netip.ParseAddr(string(text)); err == nil {
		n.Prefix = netip.PrefixFrom(one.Unmap(), one.Unmap().BitLen())
	} else if n.Prefix, err = netip.ParsePrefix(string(text)); err != nil {
		return errors.New("must be an IP address, or a range such as 10.0.0.0/8")
	}
	return nil
}
