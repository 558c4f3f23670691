package pawl

import (
	"context"
	"embed"
	"log/slog"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

var engineSchema = schema.Define("engine", migrations)

// Client is the engine on one store. It is safe for concurrent use, and any
// number of clients, in any number of processes, may share a database.
type Client struct {
	store   *db.Store
	log     *slog.Logger
	grace   time.Duration
	observe func(Attempt)

	enqueues *batch.Batcher[*enqueueCall]
	claims   *batch.Batcher[*claimCall]
	settles  *batch.Batcher[*report]
	renewals *batch.Batcher[*renewalCall]

	node     *node
	wakeups  *wakeups
	keeper   *keeper
	backlogs backlogs
	registry registry
	sweeper  sweeper
	troubles troubles
}

// Option changes how a [Client] works.
type Option func(*Client)

// WithLogger sets where the client logs. The default is [slog.Default].
// Payloads, results and tokens are never logged.
func WithLogger(log *slog.Logger) Option { return func(c *Client) { c.log = log } }

// WithGracePeriod sets how long [Client.Run] lets handlers finish once its
// context has ended. The default is 10 seconds.
func WithGracePeriod(d time.Duration) Option { return func(c *Client) { c.grace = d } }

// WithObserver has observe called, for metrics, after each attempt that this
// client settles. It must be quick.
func WithObserver(observe func(Attempt)) Option { return func(c *Client) { c.observe = observe } }

// New returns a client on store, after creating or upgrading Pawl's tables.
// The client holds nothing that needs closing, apart from the store.
func New(ctx context.Context, store *db.Store, options ...Option) (*Client, error) {
	if err := engineSchema.Ensure(ctx, store); err != nil {
		return nil, err
	}
	c := &Client{store: store, log: slog.Default(), grace: 10 * time.Second, node: newNode(store.Now())}
	for _, option := range options {
		option(c)
	}
	c.enqueues = batch.New(c.enqueueBatch)
	c.claims = batch.New(c.claimBatch)
	c.settles = batch.New(c.settleBatch)
	c.renewals = batch.New(c.renewBatch)
	c.wakeups = newWakeups(c.node.ID, store.Backend().Hints)
	c.keeper = &keeper{client: c}
	for _, warning := range store.Backend().Warnings {
		c.log.Warn(warning)
	}
	return c, nil
}

// Store returns the store that the client was made with.
func (c *Client) Store() *db.Store { return c.store }

func (c *Client) now() int64 { return c.store.Now().UnixMilli() }
