package event_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/testdb"
)

var newYear = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// node is one process's hub, on a clock that moves only in advance.
type node struct {
	*event.Hub
	t      *testing.T
	url    string
	client *pawl.Client
	store  *db.Store
	millis *atomic.Int64
}

// onEach gives test a node with no hub yet, on each database.
func onEach(t *testing.T, test func(node)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(firstNode(t, url)) })
}

// onSQLite is for what does not depend on the database.
func onSQLite(t *testing.T) node {
	t.Parallel()
	return firstNode(t, testdb.URL(t, testdb.SQLite))
}

func firstNode(t *testing.T, url string) node {
	n := node{t: t, url: url, millis: new(atomic.Int64)}
	n.millis.Store(newYear.UnixMilli())
	n = n.another()
	n.exec("CREATE TABLE seen (n BIGINT NOT NULL)")
	return n
}

// another returns a node on the same database and clock, or on the real clock if it has none.
func (n node) another() node {
	var options []db.Option
	if n.millis != nil {
		options = append(options, db.WithClock(func() time.Time { return time.UnixMilli(n.millis.Load()) }))
	}
	n.store = testdb.Open(n.t, n.url, options...)
	n.client = get(pawl.New(n.t.Context(), n.store, pawl.WithLogger(slog.New(slog.DiscardHandler))))(n.t)
	return n
}

func (n node) with(topics ...event.Topic) node { return n.configured(event.Config{Topics: topics}) }

func (n node) configured(config event.Config) node {
	n.t.Helper()
	n.Hub = get(event.New(n.t.Context(), n.client, config))(n.t)
	return n
}

// handle records each batch in the table seen, unless refuse returns an error.
func (n node) handle(topic string, refuse func(numbers []int) error) {
	n.t.Helper()
	n.ok(event.Handle(n.Hub, topic, func(_ context.Context, batch *event.Batch[int]) error {
		var numbers []int
		var events []event.Event
		for _, e := range batch.Events {
			numbers, events = append(numbers, e.Params), append(events, e.Event)
		}
		batch.OnDone(func(ctx context.Context, tx *db.Tx) error { return writeSeen(ctx, tx, events) })
		return refuse(numbers)
	}))
}

// watch gives look each batch of a topic, with its parameters left as they are.
func (n node) watch(topic string, look func([]event.Event) error) {
	n.t.Helper()
	n.ok(event.Handle(n.Hub, topic, func(_ context.Context, batch *event.Batch[json.RawMessage]) error {
		return look(slice.Map(batch.Events, func(e event.Typed[json.RawMessage]) event.Event { return e.Event }))
	}))
}

var seenRows = query.NewTable("seen", "n", func(n *int64) []any { return []any{n} })

func writeSeen(ctx context.Context, tx *db.Tx, events []event.Event) (err error) {
	numbers := make([]int64, len(events))
	for i, e := range events {
		if numbers[i], err = strconv.ParseInt(string(e.Params), 10, 64); err != nil {
			return err
		}
	}
	return seenRows.Insert(ctx, tx, numbers)
}

// numbered returns events whose parameters are the numbers from from, and before to.
func numbered(topic string, from, to int) (events []event.Event) {
	for i := from; i < to; i++ {
		events = append(events, event.Event{Topic: topic, Params: fmt.Append(nil, i)})
	}
	return events
}

func withIDs(events []event.Event) []event.Event {
	for i := range events {
		events[i].ID = string(events[i].Params)
	}
	return events
}

func (n node) add(events ...event.Event) []event.Result {
	n.t.Helper()
	return get(n.Add(n.t.Context(), events...))(n.t)
}

// advance moves the clock by d, stopping to do whatever comes due.
func (n node) advance(d time.Duration) {
	n.t.Helper()
	for end := n.millis.Load() + d.Milliseconds(); ; {
		next := get(n.client.Drain(n.t.Context()))(n.t)
		if n.millis.Load() >= end {
			return
		}
		if next.IsZero() {
			next = time.UnixMilli(end)
		}
		n.millis.Store(min(end, next.UnixMilli()))
	}
}

// stride is a cheaper advance, which does together all that comes due in each step.
func (n node) stride(steps int, step time.Duration) {
	n.t.Helper()
	for range steps {
		n.millis.Add(step.Milliseconds())
		n.advance(0)
	}
}

func (n node) exec(statement string) {
	n.t.Helper()
	get(query.Exec(n.t.Context(), n.store, statement))(n.t)
}

func (n node) count(from string) int {
	n.t.Helper()
	return get(query.Value[int](n.t.Context(), n.store, "SELECT COUNT(*) FROM "+from))(n.t)
}

// expectSeen checks that the table seen has so many numbers, each once.
func (n node) expectSeen(want int) {
	n.t.Helper()
	equal(n.t, [2]int{n.count("seen"), n.count("(SELECT DISTINCT n FROM seen) d")}, [2]int{want, want})
}

func (n node) stats(topic string) event.TopicStats {
	n.t.Helper()
	all := get(n.Stats(n.t.Context()))(n.t)
	return all[slices.IndexFunc(all, func(s event.TopicStats) bool { return s.Name == topic })]
}

type standing struct{ delivered, backlog, retrying, dead int64 }

func (n node) expect(topic string, want standing) {
	n.t.Helper()
	s := n.stats(topic)
	equal(n.t, standing{s.Delivered, s.Backlog, s.Retrying, s.Dead}, want)
}

func (n node) jobs(queue string, state pawl.State) []*pawl.JobInfo {
	n.t.Helper()
	jobs, _, err := n.client.Jobs(n.t.Context(), pawl.Filter{Queue: queue, State: state}, pawl.Page{Limit: pawl.MaxBatch})
	n.ok(err)
	return jobs
}

func (n node) ok(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func get[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}
