package rabbitmq

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/testdb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a node, and a plain client of its broker.
type rig struct {
	*testing.T
	broker Broker
	engine *pawl.Client
	hub    *connect.Hub
	// name is the test's own, for queues and exchanges.
	name string
	stop func()
}

func newRig(t *testing.T, url string) *rig {
	t.Helper()
	quiet := slog.New(slog.DiscardHandler)
	r := &rig{T: t, broker: Broker{Name: "rabbit", URL: url}, name: "pawl-test-" + rand.Text()}
	var err error
	r.engine, err = pawl.New(t.Context(), testdb.Open(t, testdb.URL(t, testdb.SQLite)), pawl.WithLogger(quiet))
	r.must(err)
	r.hub = connect.New(r.engine, quiet)
	r.must(r.engine.Configure(t.Context(), "out", pawl.Settings{Retry: pawl.RetryPolicy{Attempts: 1}}))
	return r
}

// sharedRig runs in parallel, on the broker that all tests have.
func sharedRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := newRig(t, testdb.Server(t, "rabbitmq"))
	t.Cleanup(func() {
		r.deleteQueue()
		r.with(func(ch *amqp.Channel) error { return ch.ExchangeDelete(r.name, false, false) })
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) run() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	r.hub.Start(ctx)
	running.Go(func() { _ = r.engine.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
		r.hub.Close()
	}
	r.Cleanup(r.stop)
}

func (r *rig) stopPromptly() {
	r.Helper()
	began := time.Now()
	if r.stop(); time.Since(began) > 7*time.Second {
		r.Errorf("stopping took %v", time.Since(began))
	}
}

func (r *rig) with(fn func(*amqp.Channel) error) {
	r.Helper()
	conn, err := amqp.Dial(r.broker.URL)
	r.must(err)
	defer conn.Close()
	channel, err := conn.Channel()
	r.must(err)
	defer channel.Close()
	r.must(fn(channel))
}

func (r *rig) declare(arguments amqp.Table) {
	r.Helper()
	r.with(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(r.name, true, false, false, false, arguments)
		return err
	})
}

func (r *rig) deleteQueue() {
	r.Helper()
	r.with(func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(r.name, false, false, false)
		return err
	})
}

func (r *rig) publish(messages ...amqp.Publishing) {
	r.Helper()
	r.with(func(ch *amqp.Channel) error {
		r.must(ch.Confirm(false))
		for _, m := range messages {
			confirmation, err := ch.PublishWithDeferredConfirm("", r.name, false, false, m)
			r.must(err)
			defer confirmation.Wait()
		}
		return nil
	})
}

// drain takes all that is ready in the test's queue.
func (r *rig) drain() (all []amqp.Delivery) {
	r.Helper()
	r.with(func(ch *amqp.Channel) error {
		for {
			d, found, err := ch.Get(r.name, true)
			if !found {
				return err
			}
			all = append(all, d)
		}
	})
	return all
}

func (r *rig) enqueue(payloads ...string) {
	r.Helper()
	var requests []pawl.Request
	for _, payload := range payloads {
		requests = append(requests, pawl.Request{Queue: "out", Payload: json.RawMessage(payload)})
	}
	_, err := r.engine.Enqueue(r.Context(), requests...)
	r.must(err)
}

// numbered returns payloads that differ, each with about size bytes more.
func numbered(from, n, size int) (payloads []string) {
	for i := range n {
		payloads = append(payloads, fmt.Sprintf(`[%d,%q]`, from+i, strings.Repeat("x", size)))
	}
	return payloads
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			all, _ := r.hub.Health(r.Context())
			r.Fatalf("waited in vain for %s: %+v, %+v", what, all, r.counts("out"))
		}
	}
}

func (r *rig) counts(queue string) pawl.Counts {
	info, _ := r.engine.Queue(r.Context(), queue) // one that has had no job is not found
	return info.Counts
}

func (r *rig) awaitCounts(queue string, want pawl.Counts) {
	r.Helper()
	r.await(fmt.Sprintf("%s to have %+v", queue, want), func() bool { return r.counts(queue) == want })
}

func (r *rig) health(name string) (health connect.Health) {
	r.Helper()
	all, err := r.hub.Health(r.Context())
	r.must(err)
	for _, h := range all {
		if h.Name == name {
			health = h
		}
	}
	return health
}

func (r *rig) awaitUp(name string) {
	r.Helper()
	r.await(name+" to be up", func() bool { return r.health(name).State == connect.Up })
}

func (r *rig) awaitDown(name, reason string) {
	r.Helper()
	r.await(name+" to be down with "+reason, func() bool {
		h := r.health(name)
		return h.State == connect.Down && strings.Contains(h.Error, reason)
	})
}

func (r *rig) jobs(queue string, state pawl.State) []*pawl.JobInfo {
	r.Helper()
	jobs, _, err := r.engine.Jobs(r.Context(), pawl.Filter{Queue: queue, State: state}, pawl.Page{Limit: pawl.MaxBatch})
	r.must(err)
	return jobs
}
