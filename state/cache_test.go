package state_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/state"
)

// watched counts the calls to a cache, and can hold them all up.
type watched struct {
	state.Cache
	gets, stored atomic.Int64
	hang         chan struct{}
}

func (w *watched) Get(ctx context.Context, keys []string) ([]string, error) {
	if w.gets.Add(1); w.hang != nil {
		<-w.hang
	}
	return w.Cache.Get(ctx, keys)
}

func (w *watched) Set(ctx context.Context, entries []state.CacheEntry, life time.Duration) error {
	err := w.Cache.Set(ctx, entries, life)
	w.stored.Add(int64(len(entries)))
	return err
}

// share reports a status, and returns once the shared cache has it.
func (w *watched) share(n node, id, status string) {
	n.t.Helper()
	before := w.stored.Load()
	eventually(n.t, func() bool {
		// An expectation goes past the caches, should a slow moment have left Redis resting.
		get(n.Report(n.t.Context(), state.Report{ID: id, Status: status}))(n.t)
		get(n.Report(n.t.Context(), state.Report{ID: id, Status: status, From: status}))(n.t)
		return w.stored.Load() > before
	})
}

// awaitShared returns once the shared cache has answered a report on a node.
func awaitShared(n node, id, status, want string) {
	n.t.Helper()
	eventually(n.t, func() bool {
		n.millis.Add((3 * time.Minute).Milliseconds()) // past the local cache
		n.report(id, status, want)
		return n.Stats().SharedHits > 0
	})
}

func TestTheLocalCacheAnswersOnlyStale(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n, other := newNode(t, url, payment), newNode(t, url, payment)
		n.report("a", "PAID", "applied PAID 1")
		equal(t, n.report("a", "NEW", "stale PAID 1").Cached, true)
		equal(t, n.send(state.Report{ID: "a", Status: "NEW", From: "PAID"}, "stale PAID 1").Cached, false)
		equal(t, n.report("a", "CLOSED", "conflict PAID 1").Cached, false)
		other.report("a", "SETTLED", "applied SETTLED 2")
		equal(t, n.report("a", "PAID", "stale PAID 1").Cached, true)
		n.expect("a", "SETTLED", 2)
		n.advance(3 * time.Minute)
		equal(t, n.report("a", "PAID", "stale SETTLED 2").Cached, false)
		equal(t, n.Stats().LocalHits, 2)
		n.advance(3 * time.Hour)
		n.report("b", "NEW", "applied NEW 1")
		n.advance(time.Minute)
		equal(t, n.count("pawl_state_witnesses"), 1)
	})
}

func TestAUsersTableIsCachedOnlyIfAsked(t *testing.T) {
	t.Parallel()
	for _, cached := range []bool{false, true} {
		n := newEngine(t, testdb.URL(t, testdb.SQLite))
		createTable(t, n.store, "SENT", "a")
		n = n.with(inTable(shipment, func(table *state.Table) { table.Cache = cached }))
		equal(t, n.report("a", "SENT", "stale SENT 1").Cached, false)
		equal(t, n.report("a", "SENT", "stale SENT 1").Cached, cached)
	}
}

func TestRedisServesOtherNodesAndNoOtherInstallation(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"redis", "redis_cluster"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url, cache := testdb.URL(t, testdb.SQLite), &watched{Cache: sharedCache(t, kind)}
			first, second := newNode(t, url, shipment, state.WithCache(cache)), newNode(t, url, shipment, state.WithCache(cache))
			cache.share(first, "a", "SENT")
			awaitShared(second, "a", "PACKED", "stale SENT 1")
			newNode(t, testdb.URL(t, testdb.SQLite), shipment, state.WithCache(cache)).report("a", "PACKED", "applied PACKED 1")

			var reports []state.Report
			for i := range 300 {
				reports = append(reports, state.Report{ID: fmt.Sprint(i), Status: "SENT"})
			}
			before := cache.gets.Load()
			get(first.ReportMany(t.Context(), reports))(t)
			equal(t, cache.gets.Load()-before <= 1, true)
		})
	}
}

func TestRedisIsAskedAgainOnceRepeatsFollowARunOfFreshChanges(t *testing.T) {
	t.Parallel()
	url, cache := testdb.URL(t, testdb.SQLite), &watched{Cache: sharedCache(t, "redis")}
	first, second := newNode(t, url, shipment, state.WithCache(cache)), newNode(t, url, shipment, state.WithCache(cache))
	second.outcomes("SENT", numbered(1500)...)
	cache.share(first, "a", "SENT")
	awaitShared(second, "a", "PACKED", "stale SENT 1")
}

func TestCachesDoNotOutliveARestore(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		cache := &watched{Cache: sharedCache(t, "redis")}
		n, reader := newNode(t, url, shipment, state.WithCache(cache)), newNode(t, url, shipment, state.WithCache(cache))
		cache.share(n, "kept", "SENT")
		tables := []string{"pawl_state_machines", "pawl_state_records", "pawl_state_witnesses"}
		for _, table := range tables {
			exec(t, n.store, "CREATE TABLE backup_"+table+" AS SELECT * FROM "+table)
		}
		for _, id := range []string{"a", "b", "c"} {
			cache.share(n, id, "SENT")
		}
		equal(t, n.report("a", "SENT", "stale SENT 1").Cached, true)
		awaitShared(reader, "b", "SENT", "stale SENT 1")
		for _, table := range tables {
			exec(t, n.store, "DELETE FROM "+table)
			exec(t, n.store, "INSERT INTO "+table+" SELECT * FROM backup_"+table)
		}
		restored := time.Now()
		for i := range 20 { // new commits must not make the lost ones look true
			n.report(fmt.Sprint(i), "SENT", "applied SENT 1")
		}
		newNode(t, url, shipment, state.WithCache(cache)).report("c", "SENT", "applied SENT 1")
		<-time.After(time.Second - time.Since(restored)) // the documented bound
		n.report("a", "SENT", "applied SENT 1")
		reader.report("b", "SENT", "applied SENT 1")
	})
}

func TestCachesDoNotOutliveAChangedMachine(t *testing.T) {
	t.Parallel()
	url, cache := testdb.URL(t, testdb.SQLite), &watched{Cache: sharedCache(t, "redis")}
	forward := state.Definition{Name: "m", Statuses: []string{"A", "B"}}
	old := newNode(t, url, forward, state.WithCache(cache))
	cache.share(old, "x", "B")
	cache.share(old, "y", "B")
	equal(t, old.report("x", "A", "stale B 1").Cached, true)

	reversed := newNode(t, url, state.Definition{Name: "m", Statuses: []string{"B", "A"}}, state.WithCache(cache))
	equal(t, reversed.outcomes("A", "x", "y"), "applied applied")
	eventually(t, func() bool { return old.outcomes("B", "x") == "applied" })
	equal(t, old.report("x", "B", "stale B 3").Cached, false)
	newNode(t, url, forward, state.WithCache(cache)).report("y", "B", "applied B 3")

	renamed := newNode(t, url, state.Definition{Name: "m", Statuses: []string{"A", "C"}})
	renamed.report("y", "C", "conflict B 3")
	equal(t, get(renamed.Counts(t.Context()))(t).Unknown, 2)
}

func TestAHangingCacheIsLeftAlone(t *testing.T) {
	t.Parallel()
	cache := &watched{Cache: sharedCache(t, "redis"), hang: make(chan struct{})}
	defer close(cache.hang)
	n := newNode(t, testdb.URL(t, testdb.SQLite), shipment, state.WithCache(cache))
	for i := range 20 {
		n.report(fmt.Sprint(i), "SENT", "applied SENT 1")
	}
	equal(t, n.report("0", "SENT", "stale SENT 1").Cached, true)
	equal(t, n.Stats().SharedErrors > 0 && cache.gets.Load() < 5, true)
}
