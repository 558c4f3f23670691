package event

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
)

// A node's topics share claimBudget, so that its memory does not grow with the backlog.
const (
	claimBudget   = 16 << 20
	largestClaim  = 2 << 20
	smallestClaim = 128 << 10
)

// write is part of the transaction that takes events out of the buffer.
type write = func(context.Context, *db.Tx) error

// sender hands on a batch, and returns what is left to write for it.
type sender func(context.Context, []Event) ([]write, error)

// payload is a job in a topic's queue, or in its queue of bad events.
type payload struct {
	QueuedBatch
	// Doubtful marks an event that failed alone when the sink may have been down.
	Doubtful bool `json:"doubtful,omitempty"`
}

type job = pawl.Job[payload]

// dispatcher takes one topic's events out of the buffer on this node.
type dispatcher struct {
	*Hub
	topic       *topic
	send        sender
	chunks, bad *pawl.Queue[payload]

	// mu is held by whichever of the two queues' handlers is running.
	mu    sync.Mutex
	pause time.Duration // the last one, while the sink is down
}

// dispatch reports false if the topic has a dispatcher already.
func (h *Hub) dispatch(t *topic, send sender) bool {
	if !t.dispatched.CompareAndSwap(false, true) {
		return false
	}
	h.dispatchers.Add(1)
	name := func(queue string) string { return system.Reserve(strings.TrimPrefix(queue, system.Prefix)) }
	d := &dispatcher{Hub: h, topic: t, send: send}
	d.chunks = pawl.NewQueue[payload](h.client, name(queueOf(t.Name)), pawl.Retention(time.Minute))
	d.bad = pawl.NewQueue[payload](h.client, name(badQueueOf(t.Name)), pawl.Backoff(badTries, 100*time.Millisecond, time.Second))
	d.chunks.HandleBatch(pawl.MaxBatch, d.handleChunks, pawl.Workers(1),
		pawl.Paced(system.Pace{Age: t.batchAge(), Full: d.batchIsFull, Bytes: d.claimBytes}))
	d.bad.HandleBatch(badAtOnce, d.handleBad, pawl.Workers(1))
	return true
}

// dispatchToSink starts a topic's dispatcher, unless that is for [Handle] to do.
func (h *Hub) dispatchToSink(t *topic) {
	sink := t.Sink
	switch s := sink.(type) {
	case handlerSink:
		return
	case outsideSink:
		h.dispatch(t, func(ctx context.Context, events []Event) ([]write, error) { return nil, s.table.send(ctx, events) })
		return
	case queueSink:
		sink = SinkFunc(func(ctx context.Context, tx *db.Tx, events []Event) error {
			_, err := h.client.EnqueueTx(ctx, tx, requestsFor(s.name, events, len(events), pawl.MaxPayload)...)
			return err
		})
	case nil:
		sink = SinkFunc(h.writeOwn)
	}
	h.dispatch(t, func(_ context.Context, events []Event) ([]write, error) {
		return []write{func(ctx context.Context, tx *db.Tx) error { return sink.Write(ctx, tx, events) }}, nil
	})
}

// dispatchUnlisted starts the dispatchers of unlisted topics that have used the
// buffer, which few ever do.
func (h *Hub) dispatchUnlisted(ctx context.Context) error {
	if !h.topics.open {
		return nil
	}
	queues, err := h.readQueues(ctx)
	if err == nil {
		err = h.learnRecorded(ctx)
	}
	for _, t := range h.topics.all() {
		if _, used := queues[queueOf(t.Name)]; used && !t.listed {
			h.dispatchToSink(t)
		}
	}
	return err
}

func (d *dispatcher) batchIsFull(ctx context.Context) (bool, error) {
	total, err := d.recentTotal(ctx, d.store, d.topic.Name)
	return total.waiting >= int64(d.topic.dueSize()), err
}

// claimBytes is small for small batches too, which leaves work for other nodes.
func (d *dispatcher) claimBytes() int {
	return max(smallestClaim, min(largestClaim, claimBudget/int(d.dispatchers.Load()), d.topic.largestBatch()<<11))
}

// deliver hands on events, and has commit run a transaction with their writes.
// They leave the backlog if they were in it.
func (d *dispatcher) deliver(ctx context.Context, events []Event, inBacklog bool, commit func(write) error) (err error) {
	n := int64(len(events))
	defer func() {
		if err != nil {
			d.counters.failures.Add(1)
			return
		}
		d.pause = 0
		d.counters.batches.Add(1)
		d.counters.dispatched.Add(n)
	}()
	var writes []write
	if err := guarded(func() (err error) { writes, err = d.send(ctx, events); return err }); err != nil {
		return err
	}
	select {
	case d.writes <- struct{}{}:
		defer func() { <-d.writes }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var overdue bool
	err = commit(func(ctx context.Context, tx *db.Tx) error {
		began := time.Now()
		limited, cancel := context.WithTimeout(ctx, d.writeLimit())
		defer cancel()
		if err := writeAll(limited, tx, writes); err != nil {
			overdue = limited.Err() != nil
			return err
		}
		now := d.now()
		t := tally{at: now, topic: d.topic.Name, delivered: n, deliveredAt: now}
		if inBacklog {
			t.waiting = -n
		}
		if d.topic.Sink == nil || time.Since(began) <= promptWrite+timeFor(events) {
			t.promptAt = now
		}
		return d.tally(ctx, tx, t)
	})
	if overdue { // which is no outage: half as many may be in time
		return fmt.Errorf("writing the batch took more than %v", d.writeLimit())
	}
	return err
}

// writeLimit is short on SQLite, where everything else waits for the one writer.
func (h *Hub) writeLimit() time.Duration {
	if h.store.Backend().Kind == backend.SQLite {
		return 5 * time.Second
	}
	return time.Minute
}

// writeAll does not wait long for a lock, so that a locked table keeps no connection.
func writeAll(ctx context.Context, tx *db.Tx, writes []write) error {
	if len(writes) == 0 {
		return nil
	}
	return query.Impatiently(ctx, tx, func() error {
		for _, w := range writes {
			if err := guarded(func() error { return w(ctx, tx) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// judge reads a failure. outage is the verdict for a job if no event is to blame.
func (d *dispatcher) judge(ctx context.Context, err error) (permanent bool, outage error) {
	var steering system.Steering
	if steered, ok := errors.AsType[system.Steered](err); ok {
		steering = steered.Steering()
	}
	switch {
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case steering.Later:
		return false, pawl.Unavailable(max(steering.Wait, steering.Until.Sub(d.store.Now())), err)
	case !steering.Permanent && (backend.Passing(err) || errors.Is(err, pawl.ErrLeaseLost)):
		return false, pawl.Unavailable(time.Second, err)
	}
	return steering.Permanent, nil
}

// readQueues returns the engine's queues by name.
func (h *Hub) readQueues(ctx context.Context) (map[string]pawl.QueueInfo, error) {
	all, err := h.client.Queues(ctx)
	queues := make(map[string]pawl.QueueInfo, len(all))
	for _, queue := range all {
		queues[queue.Name] = queue
	}
	return queues, err
}
