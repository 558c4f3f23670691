package pawl_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience is how long a test waits for something that should happen.
const patience = 60 * time.Second

var errBoom = errors.New("boom")

// rig is one node on a test's own database.
type rig struct {
	*pawl.Client
	t     *testing.T
	ctx   context.Context
	url   string
	store *db.Store
	clock *atomic.Int64 // nil if time is real
}

// each runs test on every database with a clock that only the test moves.
func each(t *testing.T, test func(*rig)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(newRig(t, url, stoppedClock())) })
}

// eachLive runs test on every database in real time.
func eachLive(t *testing.T, test func(*rig)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(newRig(t, url, nil)) })
}

// eachServer is each for what needs two open transactions, which SQLite never has.
func eachServer(t *testing.T, test func(*rig)) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) { test(newRig(t, url, stoppedClock())) })
}

var epoch = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

func stoppedClock() *atomic.Int64 {
	clock := new(atomic.Int64)
	clock.Store(epoch.UnixMilli())
	return clock
}

func newRig(t *testing.T, url string, clock *atomic.Int64) *rig {
	r := (&rig{t: t, ctx: t.Context(), url: url, clock: clock}).node()
	t.Cleanup(r.checkInvariants)
	return r
}

// node starts another client on the same database, with connections of its own.
func (r *rig) node(options ...pawl.Option) *rig { return r.nodeAt(r.url, options...) }

func (r *rig) nodeAt(url string, options ...pawl.Option) *rig {
	n := *r
	var clock []db.Option
	if r.clock != nil {
		clock = append(clock, db.WithClock(func() time.Time { return time.UnixMilli(r.clock.Load()) }))
	}
	n.store = testdb.Open(r.t, url, clock...)
	log := pawl.WithLogger(slog.New(slog.NewTextHandler(r.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})))
	var err error
	n.Client, err = pawl.New(r.ctx, n.store, append([]pawl.Option{log}, options...)...)
	r.ok(err)
	return &n
}

// run starts the node, and returns what stops it.
func (r *rig) run() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- r.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	return stop
}

// pass moves the clock, and then does what is due.
func (r *rig) pass(d time.Duration) {
	r.t.Helper()
	r.clock.Add(d.Milliseconds())
	_, err := r.Drain(r.ctx)
	r.ok(err)
}

func (r *rig) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) is(err, want error) {
	r.t.Helper()
	if !errors.Is(err, want) {
		r.t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](r *rig, got, want T) {
	r.t.Helper()
	if !reflect.DeepEqual(got, want) {
		r.t.Fatalf("got %+v, want %+v", got, want)
	}
}

func receive[T any](r *rig, from <-chan T) (value T) {
	r.t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		r.t.Fatal("nothing came")
	}
	return value
}

// request is for a job whose payload is the JSON string name.
func request(queue, name string, options ...pawl.JobOption) pawl.Request {
	payload, _ := json.Marshal(name)
	req := pawl.Request{Queue: queue, Payload: payload}
	for _, option := range options {
		option(&req)
	}
	return req
}

// add enqueues a job in queue "q".
func (r *rig) add(name string, options ...pawl.JobOption) pawl.ID {
	r.t.Helper()
	receipts, err := r.Enqueue(r.ctx, request("q", name, options...))
	r.ok(err)
	return receipts[0].ID
}

func (r *rig) addMany(queue string, n int, options ...pawl.JobOption) []pawl.Receipt {
	r.t.Helper()
	requests := make([]pawl.Request, n)
	for i := range requests {
		requests[i] = request(queue, fmt.Sprint(i), options...)
	}
	receipts, err := r.Enqueue(r.ctx, requests...)
	r.ok(err)
	return receipts
}

func (r *rig) addIn(tx db.Transaction, name string, options ...pawl.JobOption) pawl.Receipt {
	r.t.Helper()
	receipts, err := r.EnqueueTx(r.ctx, tx, request("q", name, options...))
	r.ok(err)
	return receipts[0]
}

// begin opens a caller's transaction at REPEATABLE READ, which is MySQL's default.
func (r *rig) begin() *sql.Tx {
	r.t.Helper()
	options := &sql.TxOptions{Isolation: sql.LevelRepeatableRead}
	if r.store.Backend().Kind.String() != "mysql" {
		options = nil
	}
	tx, err := r.store.DB().BeginTx(context.Background(), options)
	r.ok(err)
	r.t.Cleanup(func() { _ = tx.Rollback() })
	return tx
}

// declare sets the settings of queue "q".
func (r *rig) declare(options ...pawl.QueueOption) *pawl.Queue[string] {
	return pawl.NewQueue[string](r.Client, "q", options...)
}

func (r *rig) claim(n int) []*pawl.Lease {
	r.t.Helper()
	leases, err := r.Claim(r.ctx, "q", pawl.ClaimOptions{Max: n})
	r.ok(err)
	return leases
}

// take claims all that queue "q" offers, and expects the jobs with these names, in order.
func (r *rig) take(names ...string) []*pawl.Lease {
	r.t.Helper()
	leases := r.claim(pawl.MaxBatch)
	equal(r, namesOf(leases), names)
	return leases
}

func namesOf(leases []*pawl.Lease) (names []string) {
	for _, lease := range leases {
		var name string
		_ = json.Unmarshal(lease.Payload, &name)
		names = append(names, name)
	}
	return names
}

func (r *rig) report(lease *pawl.Lease, err error) pawl.Settled {
	return r.Settle(r.ctx, pawl.Outcome{ID: lease.ID, Token: lease.Token, Err: err})[0]
}

func (r *rig) settle(leases []*pawl.Lease, err error) {
	r.t.Helper()
	outcomes := make([]pawl.Outcome, len(leases))
	for i, lease := range leases {
		outcomes[i] = pawl.Outcome{ID: lease.ID, Token: lease.Token, Err: err}
	}
	for _, settled := range r.Settle(r.ctx, outcomes...) {
		r.ok(settled.Err)
	}
}

func (r *rig) job(id pawl.ID) *pawl.JobInfo {
	r.t.Helper()
	job, err := r.Job(r.ctx, id)
	r.ok(err)
	return job
}

func (r *rig) expect(id pawl.ID, state pawl.State, attempts int) *pawl.JobInfo {
	r.t.Helper()
	job := r.job(id)
	if job.State != state || job.Attempts != attempts {
		r.t.Fatalf("job is %s after %d attempts, want %s after %d; errors: %+v", job.State, job.Attempts, state, attempts, job.Errors)
	}
	return job
}

func (r *rig) counts(queue string) pawl.Counts {
	r.t.Helper()
	info, err := r.Queue(r.ctx, queue)
	if !errors.Is(err, pawl.ErrNotFound) {
		r.ok(err)
	}
	return info.Counts
}

// observed returns a node, and the attempts that it settles.
func (r *rig) observed(options ...pawl.Option) (*rig, <-chan pawl.Attempt) {
	attempts := make(chan pawl.Attempt, 10_000)
	return r.node(append(options, pawl.WithObserver(func(a pawl.Attempt) { attempts <- a }))...), attempts
}

func (r *rig) exec(statement string, args ...any) {
	r.t.Helper()
	_, err := query.Exec(context.Background(), r.store, statement, args...)
	r.ok(err)
}

func (r *rig) number(statement string, args ...any) int64 {
	r.t.Helper()
	n, err := query.Value[int64](context.Background(), r.store, statement, args...)
	r.ok(err)
	return n
}

const allJobs = "(SELECT id, queue, state, job_key FROM pawl_jobs UNION ALL SELECT id, queue, state, job_key FROM pawl_finished)"

// Each query counts rows that must not exist.
var invariants = map[string]string{
	"in both tables":            "SELECT COUNT(*) FROM pawl_jobs WHERE id IN (SELECT id FROM pawl_finished)",
	"with a misplaced token":    "SELECT COUNT(*) FROM pawl_jobs WHERE (state = 4) <> (token <> 0)",
	"with a misplaced turn":     "SELECT COUNT(*) FROM pawl_jobs WHERE (state = 3) <> (turn <> 0)",
	"with a misplaced wake-up":  "SELECT COUNT(*) FROM pawl_jobs WHERE (state = 1) <> (wake_at <> 0)",
	"blocked but not in line":   "SELECT COUNT(*) FROM pawl_jobs WHERE state = 2 AND id NOT IN (SELECT job_id FROM pawl_blocked)",
	"in line but not blocked":   "SELECT COUNT(*) FROM pawl_blocked WHERE job_id NOT IN (SELECT id FROM pawl_jobs WHERE state = 2)",
	"unblocked but not a head":  "SELECT COUNT(*) FROM pawl_jobs WHERE state <> 2 AND LENGTH(line) > 0 AND id NOT IN (SELECT head FROM pawl_lines)",
	"keys of no job":            "SELECT COUNT(*) FROM pawl_keys WHERE job_id NOT IN (SELECT id FROM " + allJobs + " j)",
	"jobs whose key is missing": "SELECT COUNT(*) FROM " + allJobs + " j WHERE LENGTH(job_key) > 0 AND id NOT IN (SELECT job_id FROM pawl_keys)",
	"errors of no job":          "SELECT COUNT(*) FROM pawl_errors WHERE job_id NOT IN (SELECT id FROM " + allJobs + " j)",
	"payloads of no job":        "SELECT COUNT(*) FROM pawl_payloads WHERE job_id NOT IN (SELECT id FROM " + allJobs + " j)",
	"without one payload":       "SELECT COUNT(*) FROM pawl_jobs WHERE (payload IS NULL) <> (id IN (SELECT job_id FROM pawl_payloads))",
	"stranded in a line": `SELECT COUNT(*) FROM pawl_blocked
		WHERE line NOT IN (SELECT name FROM pawl_lines) AND line NOT IN (SELECT line FROM pawl_line_requests)`,
	"lines with no head": `SELECT COUNT(*) FROM pawl_lines WHERE name NOT IN (SELECT line FROM pawl_line_requests)
		AND head NOT IN (SELECT id FROM ` + allJobs + " j WHERE state IN (1, 3, 4, 6))",
}

func (r *rig) checkInvariants() {
	if r.t.Failed() {
		return
	}
	for name, statement := range invariants {
		if n := r.number(statement); n != 0 {
			r.t.Errorf("%d rows are %s", n, name)
		}
	}
	queues, err := r.Queues(context.Background())
	r.ok(err)
	var total int64
	for _, queue := range queues {
		for i, state := range pawl.States() {
			stored := r.number("SELECT COUNT(*) FROM "+allJobs+" j WHERE queue = ? AND state = ?", queue.Name, i+1)
			if total += stored; stored != queue.Counts.Of(state) {
				r.t.Errorf("queue %s counts %d %s jobs, and has %d", queue.Name, queue.Counts.Of(state), state, stored)
			}
		}
	}
	equal(r, total, r.number("SELECT COUNT(*) FROM "+allJobs+" j"))
}
