// Package redis connects Pawl to one Redis server or a Redis Cluster. It
// implements interfaces that other packages declare, so only programs that
// import it link a Redis client.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// ErrUnavailable is returned when Redis cannot be reached or refuses to work.
// The request may still have been applied.
var ErrUnavailable = errors.New("the Redis server is unavailable")

const (
	defaultPrefix = "pawl"
	// callLimit bounds one call with all of go-redis's retries.
	callLimit = 3 * time.Second
)

var prefixForm = regexp.MustCompile(`^[\w.:-]{1,64}$`)

// Client is a connection to Redis. It is safe for concurrent use.
type Client struct {
	prefix string // begins every key, and ends in a colon
	chosen atomic.Pointer[goredis.UniversalClient]

	// A URL may allow both, and then the server is asked. Both are nil after Wrap.
	single  *goredis.Client
	cluster *goredis.ClusterClient
}

// Option changes how a [Client] works.
type Option func(*Client)

// Prefix sets what begins every key, "pawl" by default. Installations that
// share a Redis and a prefix share their locks. A prefix is 1 to 64 letters,
// digits and characters among "_.:-"; any other causes a panic.
func Prefix(prefix string) Option {
	if !prefixForm.MatchString(prefix) {
		panic(fmt.Sprintf("redis: invalid prefix %q", prefix))
	}
	return func(c *Client) { c.prefix = prefix + ":" }
}

// Open returns a client for redis://user:password@host:port/db, or rediss://
// for TLS. It connects at first use, so it succeeds while Redis is down.
//
// The address may be a node of a Cluster, and each addr=host:port in the query
// names another. prefix= is [Prefix]; other parameters are those of go-redis.
func Open(_ context.Context, address string, options ...Option) (*Client, error) {
	// Parsers quote their input, and a password with a stray / or ? ends up in any part of it.
	malformed := errors.New("the Redis URL must be like redis://user:password@host:6379/0, " +
		"with special characters in the password percent-encoded, and only parameters that go-redis knows")
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || parsed.Fragment != "" {
		return nil, malformed
	}
	parameters, err := url.ParseQuery(parsed.RawQuery)
	if err != nil {
		return nil, malformed
	}
	prefix := cmp.Or(parameters.Get("prefix"), defaultPrefix)
	if !prefixForm.MatchString(prefix) {
		return nil, errors.New(`the prefix in the Redis URL must be 1 to 64 letters, digits and characters among "_.:-"`)
	}
	parameters.Del("prefix")
	parsed.RawQuery = parameters.Encode()

	c := newClient(prefix, options)
	quiet := func() *maintnotifications.Config {
		return &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	}
	if o, err := goredis.ParseURL(parsed.String()); err == nil {
		o.ContextTimeoutEnabled, o.DialerRetries, o.MaintNotificationsConfig = true, cmp.Or(o.DialerRetries, 1), quiet()
		c.single = goredis.NewClient(o)
	}
	if o, err := goredis.ParseClusterURL(parsed.String()); err == nil && (parsed.Path == "" || parsed.Path == "/" || parsed.Path == "/0") {
		o.ContextTimeoutEnabled, o.DialerRetries, o.MaintNotificationsConfig = true, cmp.Or(o.DialerRetries, 1), quiet()
		c.cluster = goredis.NewClusterClient(o)
	}
	switch {
	case c.single == nil && c.cluster == nil:
		return nil, malformed
	case c.single == nil:
		c.choose(c.cluster)
	case c.cluster == nil:
		c.choose(c.single)
	}
	return c, nil
}

// Wrap returns a client that uses one of your own, such as a Sentinel client.
func Wrap(client goredis.UniversalClient, options ...Option) *Client {
	c := newClient(defaultPrefix, options)
	c.choose(client)
	return c
}

func newClient(prefix string, options []Option) *Client {
	c := &Client{prefix: prefix + ":"}
	for _, option := range options {
		option(c)
	}
	return c
}

// Ping reports whether Redis answers: in a Cluster, whether every master does.
func (c *Client) Ping(ctx context.Context) error {
	return c.eachMaster(ctx, func(ctx context.Context, node goredis.Cmdable) error { return node.Ping(ctx).Err() })
}

// Close releases the client's connections. A client given to [Wrap] stays open.
func (c *Client) Close() (err error) {
	if c.single != nil {
		err = c.single.Close()
	}
	if c.cluster != nil {
		err = errors.Join(err, c.cluster.Close())
	}
	return err
}

// do is the way to Redis. It limits the time of fn, and marks any error but
// [goredis.Nil] and the caller's own cancellation as [ErrUnavailable].
// go-redis repeats a command whose reply was lost, so each must be safe to repeat.
func (c *Client) do(ctx context.Context, fn func(context.Context, goredis.UniversalClient) error) error {
	limited, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	client, err := c.client(limited)
	if err == nil {
		err = fn(limited, client)
	}
	switch {
	case err == nil, errors.Is(err, goredis.Nil):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// eachMaster calls fn for the one server, or for each master in turn.
func (c *Client) eachMaster(ctx context.Context, fn func(context.Context, goredis.Cmdable) error) error {
	return c.do(ctx, func(ctx context.Context, client goredis.UniversalClient) error {
		cluster, ok := client.(*goredis.ClusterClient)
		if !ok {
			return fn(ctx, client)
		}
		var turn sync.Mutex
		return cluster.ForEachMaster(ctx, func(ctx context.Context, node *goredis.Client) error {
			turn.Lock()
			defer turn.Unlock()
			return fn(ctx, node)
		})
	})
}

// client asks the server, the first time that it answers, whether it is part of a Cluster.
func (c *Client) client(ctx context.Context) (goredis.UniversalClient, error) {
	if c.chosen.Load() == nil {
		if err := c.single.Ping(ctx).Err(); err != nil {
			return nil, err
		}
		var refusal goredis.Error
		//nolint:staticcheck // its successor needs Redis 7
		switch err := c.single.ClusterSlots(ctx).Err(); {
		case err == nil:
			c.choose(c.cluster)
		case errors.As(err, &refusal):
			c.choose(c.single)
		default:
			return nil, err
		}
	}
	return *c.chosen.Load(), nil
}

func (c *Client) choose(client goredis.UniversalClient) { c.chosen.CompareAndSwap(nil, &client) }
