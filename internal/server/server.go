// Package server wires a configuration into a running node: the database, the
// engine, deliveries and the HTTP ports.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/server/metrics"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/redis"
	"github.com/pawl/pawl/stock"
)

// Options are what a node needs besides its configuration.
type Options struct {
	// AdminKey, if empty, is read from the data folder, or made and saved there.
	AdminKey string
	Version  string
	Log      *slog.Logger
	// Ready is called once the ports take connections.
	Ready func(Addresses)
}

// Addresses are where a node listens. Public is zero if it has no such port.
type Addresses struct {
	Main, Public config.Address
	// SignIn is a link that signs one browser in to the console as the admin.
	// Only the first start on a database has one.
	SignIn string
}

// node is a server while it is put together and runs.
type node struct {
	Options
	config *config.Config
	tls    *tls.Config
	engine *pawl.Client
	api    *api.API
	redis  *redis.Client // nil if the configuration names none
	stock  *stock.Stock
	events *event.Hub
	// secrets is nil on a shared database that was given no secret key.
	secrets *seal.Key
	orders  *order.Service
	alerts  *alert.Service
	// connectors has the sources and the deliveries.
	connectors *connect.Hub
	// listening is the host and port of the main port.
	listening string
	// ownURL is the address of the public port, or else of the main one.
	ownURL string
	// elsewhere has the other databases in which users' tables are.
	elsewhere map[config.Database]*db.Store
	// undo has what to do at the end, last first.
	undo []func()
}

// Run serves until ctx ends. Then it hands out no more jobs, lets deliveries
// and requests finish, and returns nil.
func Run(ctx context.Context, cfg *config.Config, options Options) error {
	group, ctx := errgroup.WithContext(ctx)
	n := &node{Options: options, config: cfg}
	defer func() {
		for _, undo := range slices.Backward(n.undo) {
			undo()
		}
	}()
	// The ports come first: a node that cannot have them must change no settings.
	main, public, err := n.listen()
	if err != nil {
		return err
	}
	n.ownURL = n.addressOf(cmp.Or(public, main)).URL
	n.listening = main.Addr().String()
	if err := n.assemble(ctx); err != nil {
		return err
	}
	addresses := Addresses{Main: n.addressOf(main)}
	if token, err := n.api.Keys.FirstLink(ctx); err != nil {
		return fmt.Errorf("make a sign-in link: %w", err)
	} else if token != "" {
		addresses.SignIn = addresses.Main.URL + apikey.LinkPath(token)
	}
	withdraw, err := cfg.Data.Announce(addresses.Main)
	if err != nil {
		n.Log.Warn("other commands will need --url to find this server", "error", err)
	}
	n.connectors.Start(ctx)
	// The ports stay open while the engine drains, for workers' reports and /readyz.
	drained, done := context.WithCancel(context.Background())
	group.Go(func() error {
		defer done()
		defer withdraw()
		return n.engine.Run(ctx)
	})
	group.Go(func() error { return n.serve(drained, main, n.api.Main) })
	if public != nil {
		addresses.Public = n.addressOf(public)
		group.Go(func() error { return n.serve(drained, public, n.api.Public) })
	}
	n.Ready(addresses)
	<-ctx.Done()
	n.Log.Info("stopping")
	return group.Wait()
}

func (n *node) assemble(ctx context.Context) error {
	tracer, err := n.exportTraces(ctx)
	if err != nil {
		return err
	}
	var storeOptions []db.Option
	if !n.config.Migrate {
		storeOptions = append(storeOptions, db.NoMigrate())
	}
	store, err := openStore(ctx, n.config, storeOptions...)
	if err != nil {
		return err
	}
	n.undo = append(n.undo, func() { _ = store.Close() })
	measures := metrics.New()
	n.engine, err = pawl.New(ctx, store,
		pawl.WithLogger(n.Log), pawl.WithObserver(measures.Attempt), pawl.WithGracePeriod(time.Duration(n.config.Grace)))
	if err != nil {
		return err
	}
	measures.WatchQueues(n.engine)
	if err := n.openAlerts(ctx, measures); err != nil {
		return err
	}
	if err := n.openStock(ctx, measures); err != nil {
		return err
	}
	keys, err := n.openKeys(ctx, store)
	if err != nil {
		return err
	}
	desk, err := operator.Open(ctx, operator.Options{Engine: n.engine, Keys: keys, Log: n.Log, Timezone: n.config.Timezone, Defaults: n.config.QueueDefaults})
	if err != nil {
		return err
	}
	n.undo = append(n.undo, desk.Close)
	if err := n.openRedis(ctx); err != nil {
		return err
	}
	locks, err := n.openLocks(ctx, store)
	if err != nil {
		return err
	}
	machines, err := n.openStates(ctx, measures)
	if err != nil {
		return err
	}
	if err := n.openEvents(ctx, measures); err != nil {
		return err
	}
	articles, err := n.openArticles(ctx, measures)
	if err != nil {
		return err
	}
	n.alertOfArticles(articles)
	if err := n.openConnectors(); err != nil {
		return err
	}
	if err := n.openTableSources(ctx); err != nil {
		return err
	}
	measures.WatchConnectors(n.connectors)
	if err := n.openOrders(ctx, measures); err != nil {
		return err
	}
	n.api = api.New(ctx, api.Options{
		Engine: n.engine, Keys: keys, Desk: desk, Metrics: measures, Log: n.Log, Tracer: tracer,
		Version: n.Version, PublicWorkers: n.config.Public.Workers, Locks: locks, Machines: machines, Articles: articles,
		Stock: n.stock, Orders: n.orders, Alerts: n.alerts, Proxies: n.config.Public.Networks(),
		Events: n.events, Segment: n.segmentOptions(), Connectors: n.connectors,
	})
	n.openConsole()
	return n.declare(ctx, desk.As(operator.ConfigurationFile))
}

func (n *node) openKeys(ctx context.Context, store *db.Store) (_ *apikey.Store, err error) {
	const shortest = 16
	secret := n.AdminKey
	if secret == "" {
		if secret, err = n.config.Data.EnsureSecret(config.AdminKeyFile, apikey.NewSecret()); err != nil {
			return nil, err
		}
	}
	if len(secret) < shortest {
		n.Log.Warn(fmt.Sprintf("the admin key is easy to guess: give it at least %d random characters", shortest))
	}
	keys, err := apikey.Open(ctx, store, secret)
	if err == nil && n.config.Events.InRedis() {
		err = keys.Memorize(ctx)
	}
	return keys, err
}

// declare stores the file's queues and schedules, as a caller of the API would.
func (n *node) declare(ctx context.Context, file operator.Operator) error {
	for _, name := range n.config.QueueNames() {
		if err := file.Configure(ctx, name, n.config.Queues[name].Settings); err != nil {
			return fmt.Errorf("declare queue %s: %w", name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(n.config.Schedules)) {
		if _, err := file.PutSchedule(ctx, n.config.Schedules[name].Named(name)); err != nil {
			return fmt.Errorf("declare schedule %s: %w", name, err)
		}
	}
	return nil
}
