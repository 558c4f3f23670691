package order

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/schema"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/state"
	"github.com/pawl/pawl/stock"
)

//go:embed migrations/*.sql
var migrations embed.FS

var orderSchema = schema.Define("orders", migrations)

// Parts are the other parts of Pawl that orders use.
type Parts struct {
	Stock *stock.Stock
	// Key seals the goods that providers return. It is nil if no secret key was given.
	Key    *seal.Key
	Alerts *alert.Service
	Log    *slog.Logger
}

// Service takes orders and sees them through. It is safe for concurrent use.
type Service struct {
	config    Config
	client    *pawl.Client
	store     *db.Store
	stock     *stock.Stock
	key       *seal.Key
	alerts    *alert.Service
	log       *slog.Logger
	machine   *state.Machine
	providers map[string]*provider

	// Visitors' orders take turns across nodes, so the shop's own go apart from them.
	shopOrders, visitorOrders *batch.Batcher[*placing]
	changes                   *batch.Batcher[*change]
	refusals                  refusalLog

	ids idSource
	// lane is the first of this node's rows of totals.
	lane    int64
	counted counters
}

func statusMachine(notify string) state.Definition {
	steps := map[Status][]Status{
		Pending:   {Paid, Closed},
		Closed:    {Paid, Refunding},
		Paid:      {Fulfilled, Failed, Refunding},
		Failed:    {Fulfilled, Refunding},
		Fulfilled: {Refunding},
		Refunding: {Refunded},
	}
	edges := map[string][]string{}
	for from, to := range steps {
		edges[string(from)] = slice.Map(to, func(s Status) string { return string(s) })
	}
	return state.Definition{
		Name: "pawl.orders", Edges: edges, NoSkip: true, Notify: notify,
		Table: &state.Table{Name: "pawl_orders", ID: "id", Status: "status", Version: "version"},
	}
}

// New creates or upgrades the tables, and gives client the handlers. Every node
// needs one, even with an empty Config.
func New(ctx context.Context, client *pawl.Client, parts Parts, config Config) (_ *Service, err error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	s := &Service{
		config: config.withDefaults(), client: client, store: client.Store(),
		stock: parts.Stock, key: parts.Key, alerts: parts.Alerts, log: cmp.Or(parts.Log, slog.Default()),
		providers: map[string]*provider{}, lane: lanesPerNode * rand.Int64N(16),
	}
	for name, p := range config.Providers {
		if s.providers[name], err = newProvider(p.withDefaults()); err != nil {
			return nil, fmt.Errorf("provider %s: %w", name, err)
		}
	}
	if err := orderSchema.Ensure(ctx, s.store); err != nil {
		return nil, err
	}
	if s.machine, err = state.New(ctx, client, statusMachine(config.Notify)); err != nil {
		return nil, err
	}
	s.shopOrders, s.visitorOrders = batch.New(s.placeAll), batch.New(s.placeAll)
	s.changes, s.refusals.batcher = batch.New(s.commitChanges), batch.New(s.storeRefusals)
	if s.alerts.Enabled() {
		s.alerts.Poll(s.lowStock)
	}
	return s, s.startQueues(ctx)
}

// Close releases idle connections.
func (s *Service) Close() {
	for _, p := range s.providers {
		p.close()
	}
}

// Channel returns the configured channel of that name, or nil.
func (s *Service) Channel(name string) pay.Channel {
	for _, channel := range s.config.Channels {
		if channel.Name() == name {
			return channel
		}
	}
	return nil
}

// WaysToPay returns what a visitor may choose as PayWith: the channels, or
// [External] if there are none. The first is the default.
func (s *Service) WaysToPay() []string {
	if len(s.config.Channels) == 0 {
		return []string{External}
	}
	return slice.Map(s.config.Channels, pay.Channel.Name)
}

// Providers returns the names of the configured providers, sorted.
func (s *Service) Providers() []string { return slices.Sorted(maps.Keys(s.providers)) }

// canSell says why this node could not see an order for p through, if so.
func (s *Service) canSell(p Product) error {
	switch {
	case p.Provider != "" && s.providers[p.Provider] == nil:
		return invalid("provider", "%.100q is not in the configuration, under orders.providers", p.Provider)
	case s.key == nil && (p.Pool != "" || p.Provider != ""):
		return fmt.Errorf("a product with a pool or a provider needs PAWL_SECRET_KEY, to encrypt its goods: %w", seal.ErrNoKey)
	}
	return nil
}

func (s *Service) notifyURL(channel string) string {
	if s.config.PublicURL == "" {
		return ""
	}
	return s.config.PublicURL + "/cb/" + channel
}

// Stats counts what this process has done since [New].
type Stats struct {
	// These count answers to requests for an order.
	Placed, Repeated, SoldOut, Limited int64
	// Changes counts changes of status, by the new one.
	Changes map[Status]int64
	// Callbacks counts those that were accepted, and Refused the others by step.
	Callbacks int64
	Refused   map[pay.Step]int64
	// Calls counts calls to providers by outcome: done, failed, pending or unknown.
	Calls map[string]int64
	// Bypassed counts paid orders that did not come back through the [Relay] in time.
	Bypassed int64
}

type counters struct {
	mu    sync.Mutex
	stats Stats
}

func (c *counters) add(count func(*Stats)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stats.Changes == nil {
		c.stats = Stats{Changes: map[Status]int64{}, Refused: map[pay.Step]int64{}, Calls: map[string]int64{}}
	}
	count(&c.stats)
}

// Stats returns the counters, for metrics.
func (s *Service) Stats() (stats Stats) {
	s.counted.add(func(now *Stats) {
		stats = *now
		stats.Changes, stats.Refused, stats.Calls = maps.Clone(now.Changes), maps.Clone(now.Refused), maps.Clone(now.Calls)
	})
	return stats
}
