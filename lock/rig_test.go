package lock_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/redis"
)

const (
	onRedis   = "redis"
	onCluster = "redis_cluster"
	short     = 300 * time.Millisecond
	patience  = 30 * time.Second
)

// site is an installation. redis is empty if its locks are in its database.
type site struct{ database, redis string }

// eachStore runs test in parallel on an empty store of every kind.
func eachStore(t *testing.T, test func(*testing.T, site)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, site{database: url}) })
	for _, kind := range []string{onRedis, onCluster} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, localSite(t, kind))
		})
	}
}

// redisURL has a prefix of its own, whose keys are removed when the test ends.
func redisURL(t *testing.T, kind string) string {
	server, prefix := testdb.Server(t, kind), "test-"+rand.Text()
	address, err := url.Parse(server)
	must(t, err)
	parameters := address.Query()
	hosts := append(parameters["addr"], address.Host)
	t.Cleanup(func() {
		ctx := context.Background()
		for _, host := range hosts {
			node := goredis.NewClient(&goredis.Options{Addr: host})
			pipe := node.Pipeline()
			for _, key := range node.Keys(ctx, prefix+":*").Val() {
				pipe.Del(ctx, key)
			}
			_, err := pipe.Exec(ctx)
			must(t, errors.Join(err, node.Close()))
		}
	})
	parameters.Set("prefix", prefix)
	address.RawQuery = parameters.Encode()
	return address.String()
}

// node is one process of a site, with connections of its own.
type node struct {
	*lock.Locker
	t  *testing.T
	db *db.Store
}

func (s site) node(t *testing.T, options ...db.Option) node {
	t.Helper()
	n := node{t: t, db: testdb.Open(t, s.database, options...)}
	if s.redis == "" {
		return n.with()
	}
	client, err := redis.Open(t.Context(), s.redis)
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return n.with(lock.WithStore(client.Locks()))
}

func (n node) with(options ...lock.LockerOption) node {
	var err error
	n.Locker, err = lock.New(n.t.Context(), n.db, append(options, lock.WithLogger(slog.New(slog.DiscardHandler)))...)
	must(n.t, err)
	return n
}

// take acquires a hold that nothing renews, waiting for it if need be.
func (n node) take(name string, options ...lock.Option) lock.Grant {
	n.t.Helper()
	grant, err := n.Acquire(n.t.Context(), name, patience, options...)
	must(n.t, err)
	return grant
}

func (n node) hold(name string, options ...lock.Option) *lock.Lock {
	n.t.Helper()
	held, err := n.Wait(n.t.Context(), name, patience, options...)
	must(n.t, err)
	n.t.Cleanup(func() { _ = held.Release() })
	return held
}

func (n node) release(name string, grant lock.Grant, wantLeft int) {
	n.t.Helper()
	if left, err := n.Release(n.t.Context(), name, grant.Token); err != nil || left != wantLeft {
		n.t.Fatalf("release left %d holds, and not %d: %v", left, wantLeft, err)
	}
}

// count is how many holds a lock has.
func (n node) count(name string) int {
	n.t.Helper()
	held, err := n.Store().Holders(n.t.Context(), []string{name})
	if must(n.t, err); len(held) == 0 {
		return 0
	}
	return held[0].Count
}

func (n node) expectShutOut(name string) {
	n.t.Helper()
	_, err := n.Try(n.t.Context(), name)
	expect(n.t, err, lock.ErrHeld)
}

func (n node) expectGone(name string, grant lock.Grant) {
	n.t.Helper()
	_, err := n.Renew(n.t.Context(), name, grant.Token, 0)
	expect(n.t, err, lock.ErrLost)
	_, err = n.Release(n.t.Context(), name, grant.Token)
	expect(n.t, err, lock.ErrLost)
}

func must(t *testing.T, err error) {
	t.Helper()
	expect(t, err, nil)
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, and want %v", err, want)
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for tick, limit := time.Tick(10*time.Millisecond), time.After(patience); !condition(); {
		select {
		case <-tick:
		case <-limit:
			t.Fatal("the condition never held")
		}
	}
}

func awaitLoss(t *testing.T, held *lock.Lock) {
	t.Helper()
	select {
	case <-held.Context().Done():
		expect(t, context.Cause(held.Context()), lock.ErrLost)
	case <-time.After(patience):
		t.Fatal("the lock's context never ended")
	}
}

var longestName = strings.Repeat("n", 512)

// localSite is on SQLite, with its locks there or on a kind of Redis.
func localSite(t *testing.T, kind string) site {
	s := site{database: testdb.URL(t, testdb.SQLite)}
	if kind != "sql" {
		s.redis = redisURL(t, kind)
	}
	return s
}
