package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/dburl"
)

// An event counts once its row is in the final table, so a contender that answers
// early is timed until it has caught up. The database's own bulk rate is that of
// rows that are ready in memory, with no HTTP and no JSON.
func init() {
	var scenarios []scenario
	for _, table := range []*eventTable{ownEventTable, userEventTable} {
		single, batch := eventLoad{table: table, size: 1}, eventLoad{table: table, size: eventBatch}
		batches := []contender{{name: "pawl", run: batch.onServer}, {name: "bulk-insert", run: table.bulkRate}}
		if eventRedis != "" {
			batches = append(batches, contender{name: "redis-list", run: batch.onRedisList})
		}
		scenarios = append(scenarios,
			scenario{"single-" + table.kind, []contender{{name: "pawl", run: single.onServer}, {name: "insert", run: single.onInserts}}},
			scenario{"batch-" + table.kind, batches})
	}
	alone := func(name string, run func(context.Context, trial) (outcome, error)) {
		scenarios = append(scenarios, scenario{name, []contender{{name: "pawl", run: run}}})
	}
	for _, shape := range []struct {
		name string
		size int
	}{{"single", 1}, {"batch", eventBatch}} {
		alone("ids-"+shape.name, eventLoad{table: ownEventTable, size: shape.size, ids: true}.onServer)
		if eventRedis != "" {
			alone("redis-"+shape.name, eventLoad{table: ownEventTable, size: shape.size, inRedis: true}.onServer)
		}
		alone("go-"+shape.name, eventLoad{table: ownEventTable, size: shape.size}.onHub)
	}
	alone("segment-batch", eventLoad{table: ownEventTable, size: eventBatch, ids: true, segment: true}.onServer)
	register(suite{name: "event", setUp: 3 * time.Minute, scenarios: scenarios})
}

const (
	eventBatch = 100
	eventTopic = "read"
	writeKey   = "a-write-key-for-benchmarks"
)

var eventRedis = os.Getenv("PAWL_TEST_REDIS")

// eventLoad is 64 callers, each of which sends size events at a time.
type eventLoad struct {
	table *eventTable
	size  int
	// ids are scattered, as UUIDs are. inRedis chooses Pawl's Redis buffer.
	ids, inRedis, segment bool
}

// measure has the callers repeat send, with the number of its first event.
func (l eventLoad) measure(ctx context.Context, t trial, send func(ctx context.Context, first int) error) (outcome, error) {
	return l.table.timeArrival(ctx, t, manyCallers, l.size, send)
}

func (l eventLoad) overHTTP(ctx context.Context, t trial, s *webServer) (outcome, error) {
	path := "/v1/events"
	if l.segment {
		path = "/v1/batch"
	}
	result, err := l.measure(ctx, t, func(_ context.Context, first int) error { return s.post(path, l.body(first), nil) })
	return result, errors.Join(err, s.close())
}

func (l eventLoad) onServer(ctx context.Context, t trial) (result outcome, err error) {
	if err := l.table.create(ctx, t); err != nil {
		return outcome{}, err
	}
	err = withRedisPrefix(ctx, l.inRedis, func(prefix string) error {
		s, err := l.serve(ctx, t, prefix)
		if err == nil {
			result, err = l.overHTTP(ctx, t, s)
		}
		return err
	})
	return result, err
}

// serve starts `pawl serve` with its defaults, except that the write key's rate limits are out of reach.
func (l eventLoad) serve(ctx context.Context, t trial, redisPrefix string) (*webServer, error) {
	file := fmt.Sprintf("timezone: UTC\nevents:\n  topics: {%s: {%s}}\n", eventTopic, l.table.sink)
	if l.segment {
		file += fmt.Sprintf("  write_keys: [%s]\n  address_rate: 10000000/s\n  key_rate: 10000000/s\n", writeKey)
	}
	if l.inRedis {
		address, err := url.Parse(eventRedis)
		if err != nil {
			return nil, err
		}
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&prefix="+redisPrefix, "&")
		file += fmt.Sprintf("  buffer: redis\nredis: %q\n", address)
	}
	return servePawl(ctx, t, file, "track:"+eventTopic)
}

func (l eventLoad) onHub(ctx context.Context, t trial) (result outcome, err error) {
	err = withHub(ctx, t, event.Config{}, func(client *pawl.Client, hub *event.Hub) error {
		running, stop := context.WithCancel(ctx)
		stopped := make(chan error, 1)
		go func() { stopped <- client.Run(running) }()
		result, err = l.measure(ctx, t, func(ctx context.Context, first int) error { return addEvents(ctx, hub, first, l.size) })
		stop()
		return errors.Join(err, <-stopped)
	})
	return result, err
}

func withHub(ctx context.Context, t trial, config event.Config, use func(*pawl.Client, *event.Hub) error) error {
	store, err := dburl.Open(ctx, t.url)
	if err != nil {
		return err
	}
	defer store.Close()
	client, err := pawl.New(ctx, store, pawl.WithLogger(engineLog))
	if err != nil {
		return err
	}
	hub, err := event.New(ctx, client, config)
	if err != nil {
		return err
	}
	return use(client, hub)
}

func addEvents(ctx context.Context, hub *event.Hub, first, n int) error {
	events := make([]event.Event, n)
	for i := range events {
		e := trackedEvent(first + i)
		events[i] = event.Event{Topic: e.Topic, UserID: e.UserID, Time: time.UnixMilli(e.Timestamp), Params: e.Params}
	}
	_, err := hub.Add(ctx, events...)
	return err
}

// withRedisPrefix gives use a prefix for keys, and deletes them afterwards. It
// refuses a Redis that is less durable than the databases.
func withRedisPrefix(ctx context.Context, needed bool, use func(prefix string) error) error {
	if !needed {
		return use("")
	}
	client, err := dialRedis()
	if err != nil {
		return err
	}
	defer client.Close()
	settings, err := client.ConfigGet(ctx, "append*").Result()
	if err != nil || settings["appendonly"] != "yes" || settings["appendfsync"] != "always" {
		return errors.Join(errors.New("PAWL_TEST_REDIS must run with appendonly yes and appendfsync always"), err)
	}
	prefix := "pawl-bench-" + rand.Text()[:12]
	err = use(prefix)
	ctx = context.WithoutCancel(ctx)
	keys := client.Scan(ctx, 0, "*"+prefix+"*", 1000).Iterator()
	for key := range keys.Vals(ctx) {
		err = errors.Join(err, client.Unlink(ctx, key).Err())
	}
	return errors.Join(err, keys.Err())
}

func dialRedis() (*goredis.Client, error) {
	options, err := goredis.ParseURL(eventRedis)
	if err != nil {
		return nil, err
	}
	options.PoolSize, options.ReadTimeout = 2*manyCallers, time.Minute
	return goredis.NewClient(options), nil
}
