package table

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/testdb"
)

var quiet = slog.New(slog.DiscardHandler)

// rig is a node, and the legacy system whose table it reads.
type rig struct {
	*pawl.Client
	t   *testing.T
	ctx context.Context
	hub *connect.Hub
	// The table is at tableURL, which is ownURL unless it is elsewhere.
	ownURL, tableURL string
	legacy           *db.Store
	clock            *atomic.Int64 // nil if time is real
}

// each runs test with the table in Pawl's own database, and a clock that only polls move.
func each(t *testing.T, test func(*rig)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(newRig(t, url, url)) })
}

// everywhere also runs it with the table in another database.
func everywhere(t *testing.T, test func(*rig)) {
	each(t, test)
	for own, table := range map[string]string{
		testdb.SQLite: testdb.SQLite, testdb.Postgres: testdb.MySQL, testdb.MariaDB: testdb.PgBouncer,
	} {
		t.Run(own+" reads "+table, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, testdb.URL(t, own), testdb.URL(t, table)))
		})
	}
}

func newRig(t *testing.T, ownURL, tableURL string) *rig {
	r := &rig{t: t, ctx: t.Context(), ownURL: ownURL, tableURL: tableURL, legacy: testdb.Open(t, tableURL), clock: new(atomic.Int64)}
	r.clock.Store(time.Now().UnixMilli())
	r.exec(`CREATE TABLE orders (id BIGINT PRIMARY KEY, status VARCHAR(20) NOT NULL DEFAULT 'DONE', kind INT NOT NULL DEFAULT 0,
		v INT NOT NULL DEFAULT 1, seq BIGINT, note VARCHAR(200))`)
	return r
}

func orders(to ...Destination) Source {
	if to == nil {
		to = []Destination{{Queue: "oms"}}
	}
	return Source{Name: "orders", Table: Config{Name: "orders", Key: "id", Where: "status = 'DONE'", Start: All, Sweep: pawl.Duration(time.Hour)}, To: to}
}

// node returns another node, and a function that opens its sources.
func (r *rig) node(sources ...Source) (*rig, func(context.Context) error) {
	n := *r
	var options []db.Option
	if r.clock != nil {
		options = append(options, db.WithClock(func() time.Time { return time.UnixMilli(r.clock.Load()) }))
	}
	own := testdb.Open(r.t, r.ownURL, options...)
	var err error
	n.Client, err = pawl.New(r.ctx, own, pawl.WithLogger(quiet))
	r.ok(err)
	n.hub = connect.New(n.Client, quiet)
	store := own
	if r.tableURL != r.ownURL {
		store = testdb.Open(r.t, r.tableURL)
	}
	sources = slices.Clone(sources)
	for i := range sources {
		sources[i].Store = store
	}
	return &n, func(ctx context.Context) error { return Open(ctx, n.Client, n.hub, quiet, sources...) }
}

// start makes this a new node with these sources.
func (r *rig) start(sources ...Source) {
	r.t.Helper()
	n, open := r.node(sources...)
	r.ok(open(r.ctx))
	*r = *n
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func equal[T any](r *rig, got, want T) {
	r.t.Helper()
	if !reflect.DeepEqual(got, want) {
		r.t.Fatalf("got  %.2000v\nwant %.2000v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (r *rig) contains(text, want string) {
	r.t.Helper()
	if !strings.Contains(text, want) {
		r.t.Fatalf("got %q, want %q in it", text, want)
	}
}

func (r *rig) kind() backend.Kind { return r.legacy.Backend().Kind }

// by chooses for the table's database.
func (r *rig) by(sqlite, postgres, mysql string) string {
	return []string{sqlite, postgres, mysql}[r.kind()]
}

func (r *rig) exec(statements ...string) {
	r.t.Helper()
	for _, statement := range statements {
		if statement != "" {
			_, err := r.legacy.ExecContext(r.ctx, statement)
			r.ok(err)
		}
	}
}

func (r *rig) text(statement string) string {
	r.t.Helper()
	value, err := query.Value[string](r.ctx, r.legacy, statement)
	r.ok(err)
	return value
}

// insert adds n rows, whose values follow from 1 to n.
func (r *rig) insert(into string, n int, values func(i int) string) {
	r.t.Helper()
	tuples := make([]string, n)
	for i := range tuples {
		tuples[i] = "(" + values(i+1) + ")"
	}
	r.exec("INSERT INTO " + into + " VALUES " + strings.Join(tuples, ","))
}

// pass moves the clock, and does all that is due.
func (r *rig) pass(d time.Duration) {
	r.t.Helper()
	r.clock.Add(d.Milliseconds())
	_, err := r.Drain(r.ctx)
	r.ok(err)
}

func (r *rig) poll() {
	r.t.Helper()
	r.pass(defaultEvery)
	equal(r, r.health().Error, "")
}

func (r *rig) health() connect.Health {
	r.t.Helper()
	all, err := r.hub.Health(r.ctx)
	r.ok(err)
	return all[0]
}

func (r *rig) claim(queue string) []*pawl.Lease {
	r.t.Helper()
	leases, err := r.Claim(r.ctx, queue, pawl.ClaimOptions{Max: pawl.MaxBatch, Worker: "w1"})
	r.ok(err)
	return leases
}

func (r *rig) report(leases []*pawl.Lease, err error) {
	r.t.Helper()
	outcomes := slice.Map(leases, func(l *pawl.Lease) pawl.Outcome {
		return pawl.Outcome{ID: l.ID, Token: l.Token, Err: err, Result: json.RawMessage(`{"ref":7}`)}
	})
	for _, settled := range r.Settle(r.ctx, outcomes...) {
		r.ok(settled.Err)
	}
}

// member lists one member of the leases' payloads, sorted.
func member(leases []*pawl.Lease, name string) string {
	values := slice.Map(leases, func(l *pawl.Lease) string {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(l.Payload, &members)
		return strings.Trim(string(members[name]), `"`)
	})
	slices.Sort(values)
	return strings.Join(values, " ")
}

// take claims a queue's jobs, and checks their ids.
func (r *rig) take(queue, ids string) []*pawl.Lease {
	r.t.Helper()
	leases := r.claim(queue)
	equal(r, member(leases, "id"), ids)
	return leases
}

// expect polls, and delivers exactly the rows with these ids.
func (r *rig) expect(queue, ids string) {
	r.t.Helper()
	r.poll()
	r.report(r.take(queue, ids), nil)
}

func (r *rig) counts(queue string) pawl.Counts {
	r.t.Helper()
	info, err := r.Queue(r.ctx, queue)
	r.ok(err)
	return info.Counts
}
