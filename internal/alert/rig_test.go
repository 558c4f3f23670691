package alert

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/testdb"
)

const testAddress = "https://pawl.example.com"

// rig is nodes on one database, with a clock that only the test moves.
type rig struct {
	*Service // the first node's
	t        *testing.T
	database string
	clock    atomic.Int64
	options  Options
	nodes    []*Service
	// app is a program that works jobs, and knows nothing of alerts.
	app *pawl.Client

	mu     sync.Mutex
	logged bytes.Buffer
}

func newRig(t *testing.T, database string) *rig {
	r := &rig{t: t, database: database, options: Options{Address: testAddress}}
	r.clock.Store(time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC).UnixMilli())
	r.app = r.client(slog.New(slog.DiscardHandler))
	return r
}

func onSQLite(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, testdb.URL(t, testdb.SQLite))
}

func (r *rig) now() time.Time { return time.UnixMilli(r.clock.Load()) }

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.logged.Write(line)
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) client(log *slog.Logger) *pawl.Client {
	return must(pawl.New(r.t.Context(), testdb.Open(r.t, r.database, db.WithClock(r.now)), pawl.WithLogger(log)))
}

func (r *rig) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	return server.URL
}

// add gives the nodes that start later a robot, with the guards that it has.
func (r *rig) add(kind string, language Language, guard ...func(*sim.Robot)) *sim.Robot {
	var d Destination
	var robot *sim.Robot
	e := &Endpoint{Language: language}
	switch kind {
	case typeDingTalk:
		robot, d.DingTalk = sim.NewDingTalk(), e
	case typeFeishu:
		robot, d.Feishu = sim.NewFeishu(), e
	case typeWeCom:
		robot, d.WeCom = sim.NewWeCom(), e
	}
	robot.Now = r.now
	for _, set := range guard {
		set(robot)
	}
	e.URL, e.Secret, e.Keyword = r.serve(robot)+robot.Path(), robot.Secret, robot.Keyword
	r.options.Destinations = append(r.options.Destinations, d)
	return robot
}

func guarded(robot *sim.Robot) { robot.Secret, robot.Keyword = "SEC0a1b2c3d+/=", "<运维>" }

// start replaces the nodes.
func (r *rig) start(nodes int) *rig {
	r.check(r.options.Destinations.Check())
	r.nodes = nil
	for range nodes {
		r.options.Log = slog.New(slog.NewTextHandler(r, nil))
		r.options.Engine = r.client(r.options.Log)
		node := must(Open(r.t.Context(), r.options))
		r.t.Cleanup(node.Close)
		r.nodes = append(r.nodes, node)
	}
	r.Service = r.nodes[0]
	r.pass(0)
	return r
}

// pass moves the clock by the watch's steps. At each, all nodes work at once.
func (r *rig) pass(d time.Duration) {
	for end := r.now().Add(d); ; r.clock.Add(watchGap.Milliseconds()) {
		var working sync.WaitGroup
		for _, node := range r.nodes {
			working.Go(func() {
				if _, err := node.engine.Drain(r.t.Context()); err != nil {
					r.t.Error(err)
				}
			})
		}
		if working.Wait(); !r.now().Before(end) {
			return
		}
	}
}

// skip moves the clock at once.
func (r *rig) skip(d time.Duration) {
	r.clock.Add(d.Milliseconds())
	r.pass(0)
}

func (r *rig) enqueue(queue, payload string, n int) {
	must(r.app.Enqueue(r.t.Context(), slices.Repeat([]pawl.Request{{Queue: queue, Payload: json.RawMessage(payload)}}, n)...))
}

// work settles up to n jobs, as a worker over HTTP would.
func (r *rig) work(queue string, n int, outcome error) {
	var outcomes []pawl.Outcome
	for _, lease := range must(r.app.Claim(r.t.Context(), queue, pawl.ClaimOptions{Max: n})) {
		outcomes = append(outcomes, pawl.Outcome{ID: lease.ID, Token: lease.Token, Err: outcome})
	}
	for _, settled := range r.app.Settle(r.t.Context(), outcomes...) {
		r.check(settled.Err)
	}
}

func (r *rig) kill(queue, cause string, n int) {
	r.enqueue(queue, "{}", n)
	r.work(queue, n, pawl.Permanent(errors.New(cause)))
}

func (r *rig) raise(a Alert) { r.check(r.Raise(r.t.Context(), a)) }

// titles returns those in the log, oldest first.
func (r *rig) titles() []string {
	alerts, _, err := r.Recent(r.t.Context(), English, pawl.Page{Limit: pawl.MaxBatch})
	r.check(err)
	slices.Reverse(alerts)
	return slice.Map(alerts, func(a LoggedAlert) string { return a.Title })
}

func (r *rig) expect(titles ...string) {
	r.t.Helper()
	if got := r.titles(); !slices.Equal(got, titles) {
		r.t.Fatalf("the log has %q, want %q", got, titles)
	}
}

// only returns a robot's one message, and wants no refusal.
func (r *rig) only(robot *sim.Robot) string {
	r.t.Helper()
	if len(robot.Messages()) != 1 || len(robot.Refusals()) > 0 {
		r.t.Fatalf("the robot took %q, and refused %v", robot.Messages(), robot.Refusals())
	}
	return robot.Messages()[0]
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
