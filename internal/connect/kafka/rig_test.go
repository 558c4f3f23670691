package kafka

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/testdb"
)

const (
	testTopic, testGroup = "orders", "shop"
	patience             = 30 * time.Second
)

func TestMain(m *testing.M) {
	answerTimeout, lookEvery = 2*time.Second, 100*time.Millisecond
	sessionTimeout, rebalanceTimeout, heartbeatEvery = 2*time.Second, time.Second, 100*time.Millisecond
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// rig is a simulated cluster and a database, which its nodes share.
type rig struct {
	*testing.T
	*kfake.Cluster
	options []kfake.Opt
	broker  Broker
	url     string
	// engine is the test's own, and works no queue.
	engine *pawl.Client
}

// newRig runs its test in parallel. The cluster has testTopic, unless partitions is 0.
func newRig(t *testing.T, partitions int32, options ...kfake.Opt) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{T: t, url: testdb.URL(t, testdb.SQLite), options: append([]kfake.Opt{kfake.GroupMinSessionTimeout(time.Second)}, options...)}
	r.Cluster = kfake.MustCluster(r.options...)
	t.Cleanup(func() { r.Close() })
	if partitions > 0 {
		must(t, r.CreateTopic(testTopic, partitions, nil))
	}
	r.broker, r.engine = Broker{Name: "stream", Seeds: r.ListenAddrs()}, r.openEngine()
	return r
}

func (r *rig) openEngine() *pawl.Client {
	engine, err := pawl.New(r.Context(), testdb.Open(r.T, r.url), pawl.WithLogger(slog.New(slog.DiscardHandler)))
	must(r.T, err)
	return engine
}

// reopen starts the closed cluster again on its ports.
func (r *rig) reopen(options ...kfake.Opt) {
	var ports []int
	for _, seed := range r.broker.Seeds {
		port, _ := strconv.Atoi(seed[len("127.0.0.1:"):])
		ports = append(ports, port)
	}
	await(r.T, "the ports", func() bool {
		cluster, err := kfake.NewCluster(slices.Concat(r.options, options, []kfake.Opt{kfake.Ports(ports...)})...)
		if err == nil {
			r.Cluster = cluster
		}
		return err == nil
	})
}

// node has one connector.
type node struct {
	t    *testing.T
	hub  *connect.Hub
	stop func()
}

func (r *rig) start(add func(*connect.Hub)) *node {
	engine := r.openEngine()
	hub := connect.New(engine, slog.New(slog.NewTextHandler(r.Output(), nil)))
	add(hub)
	ctx, cancel := context.WithCancel(context.Background())
	hub.Start(ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = engine.Run(ctx) })
	n := &node{r.T, hub, func() { cancel(); running.Wait(); hub.Close() }}
	r.Cleanup(n.stop)
	return n
}

// deliverer sends the queue "out".
func (r *rig) deliverer() *node {
	return r.start(func(hub *connect.Hub) { hub.Deliver("out", r.broker.Outlet(Target{testTopic})) })
}

// receiver fills the queue "in".
func (r *rig) receiver(prefetch int) *node {
	return r.start(func(hub *connect.Hub) {
		hub.Receive("src", []string{"in"}, r.broker.Inlet(Origin{testTopic, testGroup, prefetch}))
	})
}

func (n *node) health() connect.Health {
	all, err := n.hub.Health(n.t.Context())
	must(n.t, err)
	return all[0]
}

func (n *node) awaitState(state connect.State) (h connect.Health) {
	n.t.Helper()
	await(n.t, "the connector to be "+string(state), func() bool { h = n.health(); return h.State == state })
	return h
}

func (n *node) awaitLag(lag int64) {
	n.t.Helper()
	await(n.t, "a lag of "+strconv.FormatInt(lag, 10), func() bool { h := n.health(); return h.Lag != nil && *h.Lag == lag })
}

// numbered returns the numbers from one up to another, dealt to some keys in turn.
func numbered(from, until, keys int) (records []*kgo.Record) {
	for n := from; n < until; n++ {
		records = append(records, kgo.KeyStringRecord("key-"+strconv.Itoa(n%keys), strconv.Itoa(n)))
	}
	return records
}

// enqueue makes a job in "out" of each record's key and value.
func (r *rig) enqueue(records ...*kgo.Record) {
	r.Helper()
	var requests []pawl.Request
	for _, record := range records {
		requests = append(requests, pawl.Request{Queue: "out", Group: string(record.Key), Payload: json.RawMessage(record.Value)})
	}
	_, err := r.engine.Enqueue(r.Context(), requests...)
	must(r.T, err)
}

func (r *rig) client(options ...kgo.Opt) *kgo.Client {
	cl, err := kgo.NewClient(append(options, kgo.SeedBrokers(r.broker.Seeds...), kgo.DefaultProduceTopic(testTopic), kgo.DisableClientMetrics())...)
	must(r.T, err)
	r.Cleanup(cl.Close)
	return cl
}

func (r *rig) produce(records ...*kgo.Record) {
	r.Helper()
	cl := r.client(kgo.ProducerBatchMaxBytes(4 << 20))
	defer cl.Close()
	must(r.T, cl.ProduceSync(r.Context(), records...).FirstErr())
}

// records returns all that the topic has.
func (r *rig) records() (all []*kgo.Record) {
	r.Helper()
	total := 0
	for _, p := range r.PartitionInfos(testTopic) {
		total += int(p.HighWatermark)
	}
	cl := r.client(kgo.ConsumeTopics(testTopic))
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	for len(all) < total {
		fetches := cl.PollFetches(ctx)
		must(r.T, fetches.Err())
		all = append(all, fetches.Records()...)
	}
	return all
}

// committed is the group's offset in the first partition, or 0.
func (r *rig) committed() int64 {
	if info := r.GroupInfo(testGroup); info != nil {
		return info.Commits[testTopic][0].Offset
	}
	return 0
}

func (r *rig) counts(queue string) pawl.Counts {
	r.Helper()
	queues, err := r.engine.Queues(r.Context())
	must(r.T, err)
	for _, q := range queues {
		if q.Name == queue {
			return q.Counts
		}
	}
	return pawl.Counts{}
}

func (r *rig) awaitDone(n int64) {
	r.Helper()
	await(r.T, "the deliveries", func() bool { return r.counts("out").Done >= n })
}

// jobs returns a queue's jobs, oldest first.
func (r *rig) jobs(queue string) (jobs []*pawl.JobInfo) {
	r.Helper()
	rows, err := r.engine.Store().DB().QueryContext(r.Context(),
		"SELECT id FROM pawl_jobs WHERE queue = ?1 UNION SELECT id FROM pawl_finished WHERE queue = ?1 ORDER BY id", queue)
	must(r.T, err)
	var ids []pawl.ID
	for rows.Next() {
		ids = append(ids, 0)
		must(r.T, rows.Scan(&ids[len(ids)-1]))
	}
	must(r.T, rows.Err())
	for _, id := range ids {
		job, err := r.engine.Job(r.Context(), id)
		must(r.T, err)
		jobs = append(jobs, job)
	}
	return jobs
}

// taken waits for n jobs in "in", and returns its jobs as records.
func (r *rig) taken(n int) (records []*kgo.Record) {
	r.Helper()
	await(r.T, strconv.Itoa(n)+" jobs", func() bool { c := r.counts("in"); return int(c.Ready+c.Blocked) >= n })
	for _, job := range r.jobs("in") {
		records = append(records, kgo.KeySliceRecord([]byte(job.Group), job.Payload))
	}
	return records
}

// sameByKey fails unless each key has the same values, in the same order.
func sameByKey(t *testing.T, got, want []*kgo.Record) {
	t.Helper()
	byKey := func(records []*kgo.Record) map[string][]string {
		values := map[string][]string{}
		for _, r := range records {
			values[string(r.Key)] = append(values[string(r.Key)], string(r.Value))
		}
		return values
	}
	if len(got) != len(want) {
		t.Errorf("got %d records, want %d", len(got), len(want))
	}
	have := byKey(got)
	for key, values := range byKey(want) {
		if !slices.Equal(have[key], values) {
			t.Fatalf("the key %q has %.20q, want %.20q", key, have[key], values)
		}
	}
}
