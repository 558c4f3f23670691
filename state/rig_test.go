package state_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/redis"
	"github.com/pawl/pawl/state"
)

var (
	shipment = state.Definition{Name: "shipment", Statuses: []string{"CREATED", "PACKED", "SENT", "DELIVERED"}, Notify: "changed"}
	payment  = state.Definition{Name: "payment", Notify: "changed", Edges: map[string][]string{
		"NEW": {"PAID", "CLOSED"}, "PAID": {"SETTLED"},
	}}
)

// node is one process's machine, on a clock that moves only in advance.
type node struct {
	*state.Machine
	t      *testing.T
	client *pawl.Client
	store  *db.Store
	millis *atomic.Int64
}

func newEngine(t *testing.T, url string) node {
	t.Helper()
	n := node{t: t, millis: new(atomic.Int64)}
	n.millis.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	n.store = testdb.Open(t, url, db.WithClock(func() time.Time { return time.UnixMilli(n.millis.Load()) }))
	n.client = get(pawl.New(t.Context(), n.store, pawl.WithLogger(slog.New(slog.DiscardHandler))))(t)
	return n
}

func (n node) with(def state.Definition, options ...state.Option) node {
	n.t.Helper()
	n.Machine = get(state.New(n.t.Context(), n.client, def, options...))(n.t)
	return n
}

func newNode(t *testing.T, url string, def state.Definition, options ...state.Option) node {
	t.Helper()
	return newEngine(t, url).with(def, options...)
}

// inTable is def on the table that createTable makes.
func inTable(def state.Definition, change ...func(*state.Table)) state.Definition {
	def.Table = &state.Table{Name: "things", ID: "ref", Status: "status", Version: "version"}
	for _, apply := range change {
		apply(def.Table)
	}
	return def
}

func createTable(t *testing.T, store *db.Store, status string, ids ...string) {
	t.Helper()
	exec(t, store, "CREATE TABLE things (ref VARCHAR(40) PRIMARY KEY, status VARCHAR(20), version INT)")
	addRows(t, store, status, ids...)
}

func addRows(t *testing.T, store *db.Store, status string, ids ...string) {
	t.Helper()
	for _, id := range ids {
		exec(t, store, "INSERT INTO things VALUES (?, ?, 1)", id, status)
	}
}

func exec(t *testing.T, on query.On, statement string, args ...any) {
	t.Helper()
	get(query.Exec(t.Context(), on, statement, args...))(t)
}

func (n node) count(from string) int {
	n.t.Helper()
	return get(query.Value[int](n.t.Context(), n.store, "SELECT COUNT(*) FROM "+from))(n.t)
}

// advance moves the clock, and then does what is due.
func (n node) advance(d time.Duration) {
	n.t.Helper()
	n.millis.Add(d.Milliseconds())
	get(n.client.Drain(n.t.Context()))(n.t)
}

// brief is a result as "applied SENT 2".
func brief(r state.Result) string {
	return strings.Join(strings.Fields(string(r.Outcome)+" "+r.Status+" "+string(asJSON(r.Version))), " ")
}

func asJSON[T any](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

func (n node) send(report state.Report, want string) state.Result {
	n.t.Helper()
	result := get(n.Report(n.t.Context(), report))(n.t)
	if brief(result) != want {
		n.t.Fatalf("%s: got %+v, want %s", asJSON(report), result, want)
	}
	return result
}

func (n node) report(id, status, want string) state.Result {
	n.t.Helper()
	return n.send(state.Report{ID: id, Status: status}, want)
}

func (n node) expect(id, status string, version int64) {
	n.t.Helper()
	if got := get(n.Get(n.t.Context(), id))(n.t); got.Status != status || got.Version != version {
		n.t.Fatalf("got %+v, want %s at version %d", got, status, version)
	}
}

func (n node) jobs(queue string, in pawl.State) (all []*pawl.JobInfo) {
	n.t.Helper()
	for page := (pawl.Page{Limit: pawl.MaxBatch}); ; {
		jobs, next, err := n.client.Jobs(n.t.Context(), pawl.Filter{Queue: queue, State: in}, page)
		must(n.t, err)
		if all, page.Cursor = append(all, jobs...), next; next == "" {
			return all
		}
	}
}

// notified returns each id's notifications, in the order of their jobs.
func (n node) notified() map[string][]state.Change {
	n.t.Helper()
	changes := map[string][]state.Change{}
	for _, job := range n.jobs("changed", "") {
		var change state.Change
		must(n.t, json.Unmarshal(job.Payload, &change))
		equal(n.t, job.Group, change.ID)
		changes[change.ID] = append([]state.Change{change}, changes[change.ID]...)
	}
	return changes
}

// expectChanges checks that the history and the notifications both have these statuses.
func (n node) expectChanges(id string, statuses ...string) {
	n.t.Helper()
	history, _, err := n.History(n.t.Context(), id, pawl.Page{})
	must(n.t, err)
	var got []string
	for _, change := range history {
		got = append(got, change.Status)
	}
	equal(n.t, strings.Join(got, " "), strings.Join(statuses, " "))
	equal(n.t, string(asJSON(append([]state.Change{}, n.notified()[id]...))), string(asJSON(history)))
}

func (n node) audit() []state.AuditEntry {
	n.t.Helper()
	entries, _, err := state.Audit(n.t.Context(), n.client, state.AuditFilter{}, pawl.Page{Limit: pawl.MaxBatch})
	must(n.t, err)
	return entries
}

// sharedCache returns a cache on a real Redis, of kind "redis" or "redis_cluster", with keys of its own.
func sharedCache(t *testing.T, kind string) state.Cache {
	t.Helper()
	client := get(redis.Open(t.Context(), testdb.Server(t, kind), redis.Prefix("test-"+rand.Text())))(t)
	t.Cleanup(func() { _ = client.Close() })
	must(t, client.Ping(t.Context()))
	return shortLived{client.StateCache()}
}

// shortLived leaves no keys behind for long.
type shortLived struct{ state.Cache }

func (c shortLived) Set(ctx context.Context, entries []state.CacheEntry, _ time.Duration) error {
	return c.Cache.Set(ctx, entries, time.Minute)
}

func get[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for tick, limit := time.Tick(5*time.Millisecond), time.After(30*time.Second); !condition(); {
		select {
		case <-tick:
		case <-limit:
			t.Fatal("the condition never held")
		}
	}
}
