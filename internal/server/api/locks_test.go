package api

import (
	"net/url"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/redis"
)

func (f fixture) acquire(name, owner string) (token string) {
	f.t.Helper()
	grant := parse[lock.Grant](f.t, f.expect("POST /v1/locks/"+name+"/acquire", `{"owner":"`+owner+`"}`, 200, `"expires_at"`))
	return `{"token":"` + grant.Token + `"}`
}

func TestLocks(t *testing.T) {
	f := onSQLite(t)
	name := url.PathEscape("订单/42 {x}")
	post := "POST /v1/locks/" + name
	outer, inner := f.acquire(name, "a"), f.acquire(name, "a")
	f.check([]exchange{
		{request: post + "/acquire", body: `{"owner":"b","wait":"50ms"}`, status: 409, has: "lock_held"},
		{request: "GET /v1/locks", status: 200, has: `"name":"订单/42 {x}","owner":"a"`, lacks: "token"},
		{request: "GET /v1/locks/" + name, status: 200, has: `"count":2`, lacks: "token"},
		{request: post + "/renew", body: outer, status: 200, has: `"fence"`},
		{request: post + "/release", body: `{"token":"guess"}`, status: 409, has: "lock_lost"},
		{request: post + "/release", body: inner, status: 200, has: `{"count":1}`},
		{request: post + "/release", body: inner, status: 409, has: "lock_lost"},
		{request: post + "/acquire", body: `{"owner":"b"}`, status: 409, has: "lock_held"},
		{request: post + "/release", body: outer, status: 200, has: `{"count":0}`},
		{request: post + "/renew", body: outer, status: 409, has: "lock_lost"},
		{request: "GET /v1/locks/" + name, status: 404},
		{request: "GET /v1/locks", status: 200, has: `{"items":[],"next":null}`},

		{request: post + "/acquire", status: 422, has: "owner is required"},
		{request: post + "/acquire", body: `{"owner":"\ud800"}`, status: 422, has: `"field":"owner"`},
		{request: post + "/acquire", body: `{"owner":"a","ttl":"-1s"}`, status: 422, has: `"field":"ttl"`},
		{request: post + "/acquire", body: `{"owner":"a","wait":"6m"}`, status: 422, has: `"field":"wait"`},
		{request: post + "/release", status: 422, has: `"field":"token"`},
		{request: "POST /v1/locks/" + strings.Repeat("n", 513) + "/acquire", body: `{"owner":"a"}`, status: 422, has: "512"},
	}...)
}

func TestLockScopes(t *testing.T) {
	f := onSQLite(t)
	orders := f.withKey("orders", "lock:order:*", "lock:报表")
	orders.acquire("order:1", "a")
	orders.acquire("报表", "a")
	orders.expect("POST /v1/locks/报表2/acquire", `{"owner":"a"}`, 403, "lock:报表2")
	orders.expect("POST /v1/locks/orders/release", `{"token":"t"}`, 403, "")
	orders.expect("GET /v1/locks", "", 403, "")
	f.withKey("any", "lock:*").acquire("x", "a")
	f.withKey("reader", "read").expect("POST /v1/locks/y/acquire", `{"owner":"a"}`, 403, "")
	f.expect("POST /v1/keys", `{"name":"k","scopes":["lock:a admin"]}`, 422, "scopes[0]")
}

func TestAWaitForALockEnds(t *testing.T) {
	f := onSQLite(t)
	const acquire, waiting = "POST /v1/locks/a/acquire", `{"owner":"b","wait":"1m"}`
	token := f.acquire("a", "a")
	granted := f.inBackground(f.capacity.claims, acquire, waiting)
	f.expect("POST /v1/locks/a/release", token, 200, "")
	if got := <-granted; got.status != 200 {
		t.Errorf("got %+v", got)
	}
	stopped := f.inBackground(f.capacity.claims, acquire, `{"owner":"c","wait":"1m"}`)
	f.stop()
	if got := <-stopped; got.status != 503 || !strings.Contains(got.body, "stopping") {
		t.Errorf("got %+v", got)
	}
}

func TestLocksFailWhileTheirRedisIsDown(t *testing.T) {
	proxy := testdb.NewProxy(t, testdb.Server(t, "redis"))
	proxy.SetDown(true)
	client, err := redis.Open(t.Context(), proxy.URL)
	must(t, err)
	defer client.Close()
	f := onSQLite(t, func(o *Options) {
		o.Locks, err = lock.New(t.Context(), o.Engine.Store(), lock.WithStore(client.Locks()))
		must(t, err)
	})
	f.check([]exchange{
		{request: "POST /v1/locks/a/acquire", body: `{"owner":"a","wait":"1m"}`, status: 503, has: "redis_unavailable", lacks: "127.0.0.1"},
		{request: "POST /v1/locks/a/renew", body: `{"token":"t"}`, status: 503, has: "redis_unavailable"},
		{request: "POST /v1/locks/a/release", body: `{"token":"t"}`, status: 503, has: "redis_unavailable"},
		{request: "GET /v1/locks", status: 503, has: "redis_unavailable"},
		{request: "POST /v1/queues/q/jobs", body: `{"payload":1}`, status: 201},
		{request: "GET /readyz", status: 200},
	}...)
}
