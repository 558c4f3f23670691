package order

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/webhook"
)

// Config is what the configuration file says about orders. Give every node the same one.
type Config struct {
	// PublicURL is where buyers and channels reach Pawl. Checkout pages are at
	// /pay/{token} under it, and callbacks at /cb/{channel}.
	PublicURL string
	// Zone is where the days of [Service.Totals] begin: UTC.
	Zone *time.Location
	// CloseAfter is how long an order waits for payment: 15m. At a channel it is at
	// most 2h, as long as a QR code lasts.
	CloseAfter time.Duration
	// Notify names a queue that gets each change of status, in order for each order.
	Notify string
	// Channels are the ways to pay besides [External]. The first is the default.
	Channels []pay.Channel
	// Providers deliver, by the names that products give.
	Providers map[string]Provider
	// UnpaidPerClient is how many unpaid orders one address may have from the public form: 3.
	UnpaidPerClient int
	// Relay, if set, takes paid orders on their way to fulfilment.
	Relay *Relay
}

// Provider is an upstream that delivers orders.
type Provider struct {
	// URL gets a signed POST of {order_id, sku, input, item?}.
	URL string
	// QueryURL, if set, gets the same without the item, and says what became of
	// the order. Its "failed" means that nothing was delivered, or will be.
	QueryURL string
	Secret   string
	// Timeout is for one call: 10s.
	Timeout time.Duration
	// Idempotent says that a repeat with the same Idempotency-Key delivers nothing more.
	Idempotent bool
	// Concurrency is how many calls are made at once, across all nodes: 32.
	Concurrency int
	// Retry has the gap before each further attempt: 5s and 25s, so three attempts.
	Retry []time.Duration
	// Quiet is how long after a call ends QueryURL's "failed" is believed: 30s.
	Quiet time.Duration
	// PendingFor is how long the provider may say "pending" before a person is asked: 1h.
	PendingFor time.Duration
}

func (c Config) withDefaults() Config {
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	c.Zone = cmp.Or(c.Zone, time.UTC)
	c.CloseAfter = cmp.Or(c.CloseAfter, 15*time.Minute)
	c.UnpaidPerClient = cmp.Or(c.UnpaidPerClient, 3)
	if c.Relay != nil {
		c.Relay = &Relay{BypassAfter: cmp.Or(c.Relay.BypassAfter, time.Minute)}
	}
	return c
}

func (p Provider) withDefaults() Provider {
	p.Timeout = cmp.Or(p.Timeout, 10*time.Second)
	p.Concurrency = cmp.Or(p.Concurrency, 32)
	p.Quiet = cmp.Or(p.Quiet, 30*time.Second)
	p.PendingFor = cmp.Or(p.PendingFor, time.Hour)
	if p.Retry == nil {
		p.Retry = []time.Duration{5 * time.Second, 25 * time.Second}
	}
	return p
}

const day = 24 * time.Hour

// Check returns a [pawl.InvalidError] for the first field that is wrong, named
// as in the file's orders section, such as "providers.topup.url".
func (c Config) Check() error {
	c = c.withDefaults()
	err := cmp.Or(
		checkSpan("close_after", c.CloseAfter, time.Second, 7*day),
		checkCount("unpaid_per_client", c.UnpaidPerClient, 1, 1_000_000),
		statusMachine(c.Notify).Check(),
	)
	if c.Relay != nil {
		err = cmp.Or(err, checkSpan("through.bypass_after", c.Relay.BypassAfter, time.Second, day))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		err = cmp.Or(err, checkName("providers."+name, name), c.Providers[name].withDefaults().check("providers."+name+"."))
	}
	return err
}

func (p Provider) check(prefix string) error {
	if p.Secret == "" {
		return invalid(prefix+"secret", "is required, to sign the calls")
	}
	err := cmp.Or(
		checkEndpoint(prefix+"url", p.URL),
		checkSpan(prefix+"timeout", p.Timeout, time.Millisecond, 10*time.Minute),
		checkCount(prefix+"concurrency", p.Concurrency, 1, 1000),
		checkCount(prefix+"retry's length", len(p.Retry), 0, 100),
		checkSpan(prefix+"quiet", p.Quiet, time.Millisecond, day),
		checkSpan(prefix+"pending_for", p.PendingFor, time.Second, 30*day),
	)
	if p.QueryURL != "" {
		err = cmp.Or(err, checkEndpoint(prefix+"query_url", p.QueryURL))
	}
	for _, gap := range p.Retry {
		err = cmp.Or(err, checkSpan(prefix+"retry", gap, 0, day))
	}
	if _, unusable := webhook.New(p.URL, p.Secret, p.Timeout); err == nil && unusable != nil {
		return invalid(prefix+"secret", "%s", strings.TrimPrefix(unusable.Error(), "secret: "))
	}
	return err
}

func checkEndpoint(field, address string) error {
	if !isWebAddress(address) {
		return invalid(field, "must be an http:// or https:// address with a host")
	}
	return nil
}

func checkSpan(field string, span, least, most time.Duration) error {
	if span < least || span > most {
		return invalid(field, "must be from %v to %v", pawl.Duration(least), pawl.Duration(most))
	}
	return nil
}

func checkCount(field string, n, least, most int) error {
	if n < least || n > most {
		return invalid(field, "must be from %d to %d", least, most)
	}
	return nil
}

func checkName(field, name string) error {
	const longest = 100
	if len(name) > longest {
		return invalid(field, "must have at most %d characters", longest)
	}
	return pawl.CheckName(field, name)
}

func invalid(field, format string, args ...any) error {
	return &pawl.InvalidError{Field: field, Reason: fmt.Sprintf(format, args...)}
}
