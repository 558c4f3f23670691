//go:build unix

package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

const readTopic = `
timezone: Asia/Shanghai
events:
  open: true
  write_keys: [public]
  topics:
    read: {id: 2, sink: {table: {name: read_log, columns: {user_id: user_id, image_id: params.imageId, read_at: timestamp}}}}
`

func TestRedisTakesEventsWhileTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.Postgres, testdb.MariaDB}, func(t *testing.T, database string) {
		proxy, store, redis := testdb.NewProxy(t, database), testdb.Open(t, database), testnode.NewRedis(t)
		u, inRedis := userOf(t, proxy.URL), "redis: "+redis.URL+readTopic+"  buffer: redis"
		u.write("pawl.yaml", inRedis)
		contains(t, u.fails("check"), "table of topic read", "read_log does not exist")
		contains(t, u.fails("serve"), "topic read", "read_log does not exist")
		_, err := store.ExecContext(t.Context(), "CREATE TABLE read_log (user_id BIGINT, image_id BIGINT, read_at DATE)")
		must(t, err)
		contains(t, u.pawl("check"), "read_log has the columns", "Redis syncs each write")

		n := u.serve()
		key := post[struct{ Key string }](n, "/v1/keys", `{"name":"app","scopes":["track:*"]}`).Key
		n.kill()
		n = u.serve() // which has never seen the key used
		proxy.SetDown(true)
		status := func(method, path, body string) int {
			request, err := http.NewRequest(method, n.url+path, strings.NewReader(body))
			must(t, err)
			request.Header.Set("Authorization", "Bearer "+key)
			response, err := http.DefaultClient.Do(request)
			must(t, err)
			must(t, response.Body.Close())
			return response.StatusCode
		}
		if !eventually(func() bool { return status("GET", "/v1/queues", "") == http.StatusServiceUnavailable }) {
			t.Fatal("other routes still trust the key")
		}
		got := fmt.Sprint(
			status("POST", "/v1/events", `{"topic":2,"user_id":7,"timestamp":"2026-03-01T23:00:00Z","params":{"imageId":9007199254740993}}`),
			status("POST", "/v1/events", `{"topic":"new","params":{"a":1}}`),
			status("POST", "/v1/track", `{"writeKey":"public","event":"Seen","userId":"7"}`),
		)
		if got != "202 202 200" {
			t.Fatalf("got %s:\n%s", got, &n.stderr)
		}
		n.kill()
		redis.Kill()
		must(t, redis.Start())
		proxy.SetDown(false)

		u.write("pawl.yaml", readTopic)
		contains(t, u.fails("check"), "events may be left in the Redis buffer")
		u.write("pawl.yaml", "redis: "+redis.URL+readTopic)
		u.serve()
		const arrived = `SELECT (SELECT COUNT(*) FROM read_log WHERE user_id = 7 AND image_id = 9007199254740993 AND read_at = '2026-03-02') = 1
			AND (SELECT COUNT(*) FROM pawl_events) = 2 AND (SELECT in_use FROM pawl_event_buffer) = 0`
		if !eventually(func() bool { all, err := query.Value[bool](t.Context(), store, arrived); must(t, err); return all }) {
			t.Fatal("the events have not all arrived")
		}
		u.write("pawl.yaml", readTopic)
		u.pawl("check")
	})
}

func TestARedisThatCanLoseEventsMustBeAcceptedByName(t *testing.T) {
	t.Parallel()
	u, server := newUser(t), testnode.NewRedis(t)
	admin := goredis.NewClient(&goredis.Options{Addr: strings.TrimPrefix(server.URL, "redis://")})
	defer admin.Close()
	must(t, admin.ConfigSet(t.Context(), "appendfsync", "everysec").Err())
	u.write("pawl.yaml", "redis: "+server.URL+"\nevents: {buffer: redis}")
	for _, command := range []string{"check", "serve"} {
		contains(t, u.fails(command), `appendfsync "everysec"`, "events.accept_loss")
	}
	u.write("pawl.yaml", "redis: "+server.URL+"\nevents: {buffer: redis, accept_loss: true}")
	contains(t, u.pawl("check"), "accept_loss allows that")
	n := u.serve()
	post[struct{}](n, "/v1/events", `{"topic":"read","params":1}`)
	contains(t, admin.Info(t.Context(), "commandstats").Val(), "cmdstat_xadd")
}
