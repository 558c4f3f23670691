package lock_test

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/redis"
)

// eachProxied gives test a node that reaches its store through a proxy, and one that does not.
func eachProxied(t *testing.T, test func(t *testing.T, proxy *testdb.Proxy, cut, direct node)) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		test(t, proxy, site{database: proxy.URL}.node(t), site{database: url}.node(t))
	})
	t.Run(onRedis, func(t *testing.T) {
		t.Parallel()
		s := localSite(t, onRedis)
		proxy := testdb.NewProxy(t, s.redis)
		test(t, proxy, site{s.database, proxy.URL}.node(t), s.node(t))
	})
}

func TestAHolderWhoIsCutOffKnowsBeforeAnotherEnters(t *testing.T) {
	eachProxied(t, func(t *testing.T, proxy *testdb.Proxy, cut, direct node) {
		held := cut.hold("a", lock.TTL(2*time.Second))
		proxy.SetDown(true)
		direct.take("a")
		expect(t, context.Cause(held.Context()), lock.ErrLost)
		proxy.SetDown(false)
		expect(t, held.Release(), lock.ErrLost)
		direct.expectShutOut("a")
	})
}

func TestALockOutlastsAShortOutage(t *testing.T) {
	eachProxied(t, func(t *testing.T, proxy *testdb.Proxy, cut, direct node) {
		held := cut.hold("a", lock.TTL(3*time.Second))
		proxy.SetDown(true)
		_, err := direct.Wait(t.Context(), "a", 1200*time.Millisecond) // past the first renewal
		expect(t, err, lock.ErrHeld)
		proxy.SetDown(false)
		_, err = direct.Wait(t.Context(), "a", 2*time.Second)
		expect(t, err, lock.ErrHeld)
		must(t, held.Context().Err())
	})
}

func TestAnAcquireThatMayHaveCommittedIsUndone(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		n := site{database: proxy.URL}.node(t)
		proxy.LoseCommitReply("INTO pawl_locks")
		_, err := n.Try(t.Context(), "a", lock.TTL(time.Hour))
		expect(t, err, db.ErrUnknown)
		n.take("a")
	})
}

func TestRedisCommandsThatRunTwiceCountOnce(t *testing.T) {
	t.Parallel()
	s := localSite(t, onRedis)
	proxy := testdb.NewProxy(t, s.redis)
	n := site{s.database, proxy.URL}.node(t)
	n.take("a", lock.Owner("me"))
	proxy.LoseCommitReply("acquire")
	inner := n.take("a", lock.Owner("me"))
	if inner.Count != 2 {
		t.Fatalf("the count is %d", inner.Count)
	}
	proxy.LoseCommitReply("release")
	n.release("a", inner, 1)
	// A first copy of the acquire that was held up on its way.
	_, err := n.Store().Acquire(t.Context(), "a", "me", inner.Token, time.Hour)
	if expect(t, err, lock.ErrLost); n.count("a") != 1 {
		t.Errorf("the count is %d", n.count("a"))
	}
}

const password = "hush-hush"

// ownRedis returns the address of a server that keeps nothing on disk and is not yet running.
func ownRedis(t *testing.T) (host string, start func() (kill func())) {
	testdb.Server(t, onRedis)
	program, err := exec.LookPath("redis-server")
	must(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	host = free.Addr().String()
	return host, func() func() {
		server := exec.Command(program, "--bind", "127.0.0.1", "--port", strings.TrimPrefix(host, "127.0.0.1:"),
			"--save", "", "--dir", t.TempDir(), "--requirepass", password)
		must(t, server.Start())
		kill := func() { _, _ = server.Process.Kill(), server.Wait() }
		t.Cleanup(kill)
		return kill
	}
}

func TestRedisGoesDownAndLosesItsData(t *testing.T) {
	t.Parallel()
	host, start := ownRedis(t)
	s := site{testdb.URL(t, testdb.SQLite), "redis://:" + password + "@" + host}
	n := s.node(t)
	expectDown := func(err error) {
		t.Helper()
		if expect(t, err, redis.ErrUnavailable); strings.Contains(err.Error(), password) {
			t.Errorf("%v has the password", err)
		}
	}
	up := func() bool { _, _, err := n.List(t.Context(), pawl.Page{}); return err == nil }
	_, err := n.Try(t.Context(), "a")
	expectDown(err)

	kill := start()
	eventually(t, up)
	_, err = site{s.database, "redis://:not-" + password + "@" + host}.node(t).Try(t.Context(), "a")
	expectDown(err)
	before := n.hold("a", lock.TTL(6*time.Second))
	waited := make(chan error)
	go func() { _, err := n.Wait(t.Context(), "a", time.Hour); waited <- err }()
	eventually(t, func() bool { return n.Waiting("a") == 1 })
	kill()
	expectDown(<-waited)

	start()
	eventually(t, up)
	after := n.take("a")
	must(t, n.check("a", after.Fence))
	expect(t, n.check("a", before.Fence()), lock.ErrLost)
	awaitLoss(t, before)
}

func TestRedisKeepsLittleAndCountsExactly(t *testing.T) {
	t.Parallel()
	s := localSite(t, onRedis)
	n := s.node(t)
	address, err := url.Parse(s.redis)
	must(t, err)
	raw := goredis.NewClient(&goredis.Options{Addr: address.Host})
	defer raw.Close()
	keys := func(pattern string) []string {
		return raw.Keys(t.Context(), address.Query().Get("prefix")+":lock:*:"+pattern).Val()
	}

	// As if Redis's clock had been set back by a century.
	const last = 5_000_000_000_000_001
	n.release("a", n.take("a"), 0)
	must(t, raw.Set(t.Context(), keys("fence")[0], last, 0).Err())
	for step := range int64(2) {
		grant := n.take("a")
		if info, _ := n.Holder(t.Context(), "a"); grant.Fence != last+1+step || info.Fence != grant.Fence {
			t.Errorf("got the fences %d and %d", grant.Fence, info.Fence)
		}
		n.release("a", grant, 0)
	}

	for i := range 200 {
		n.take(fmt.Sprint("abandoned", i), lock.TTL(short))
	}
	eventually(t, func() bool { return len(keys("held:*")) == 0 })
	for i := range 640 { // enough to touch every shard
		name := fmt.Sprint("later", i)
		n.release(name, n.take(name), 0)
	}
	if lists := append(keys("names"), keys("ends")...); len(lists) > 0 {
		t.Errorf("%v are left", lists)
	}
	if receipt := keys("released:*")[0]; raw.PTTL(t.Context(), receipt).Val() <= 0 {
		t.Errorf("%s never expires", receipt)
	}
}

func TestInstallationsShareLocksOnlyWithTheirPrefix(t *testing.T) {
	t.Parallel()
	s := localSite(t, onCluster)
	s.node(t).take("a")
	localSite(t, onCluster).node(t).take("a")

	// One address is enough to find the whole Cluster.
	address, err := url.Parse(s.redis)
	must(t, err)
	address.RawQuery = "prefix=" + address.Query().Get("prefix")
	same := site{testdb.URL(t, testdb.SQLite), address.String()}.node(t)
	same.expectShutOut("a")
	if held, _, err := same.List(t.Context(), pawl.Page{}); err != nil || len(held) != 1 {
		t.Errorf("got %v, %v", held, err)
	}
}

func TestBehindAPooler(t *testing.T) {
	t.Parallel()
	n := site{database: testdb.URL(t, testdb.PgBouncer)}.node(t)
	grant := n.take("a")
	n.expectShutOut("a")
	_, err := n.Renew(t.Context(), "a", grant.Token, 0)
	must(t, err)
	must(t, n.check("a", grant.Fence))
	n.release("a", grant, 0)
}
