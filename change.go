package pawl

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// change is the engine's part of one transaction. Whatever moves a job from
// one state to another tells its change, which at the end lets the lines that
// were touched go on, writes the tallies, and arranges the wake-ups.
type change struct {
	query.On
	tx     *db.Tx
	client *Client
	now    int64
	// guest is set in a caller's transaction. That may stay open for long, so it
	// must lock nothing that other jobs need.
	guest bool

	queues  queueSet
	tallies map[string]*tally
	lines   map[query.Raw]bool // true if a job joined
	woken   map[string]struct{}
}

// transact runs fn in a transaction of the engine's own.
func (c *Client) transact(ctx context.Context, fn func(*change) error) error {
	return c.store.Tx(ctx, func(tx *db.Tx) error { return c.apply(ctx, tx, false, fn) })
}

// join runs fn in a caller's transaction.
func (c *Client) join(ctx context.Context, tx db.Transaction, fn func(*change) error) error {
	return c.apply(ctx, c.store.Join(tx), true, fn)
}

func (c *Client) newChange(on query.On) *change {
	return &change{
		On: on, client: c, now: c.now(),
		tallies: map[string]*tally{}, lines: map[query.Raw]bool{}, woken: map[string]struct{}{},
	}
}

func (c *Client) apply(ctx context.Context, tx *db.Tx, guest bool, fn func(*change) error) error {
	ch := c.newChange(tx)
	ch.tx, ch.guest = tx, guest
	if err := fn(ch); err != nil {
		return err
	}
	if err := ch.advanceLines(ctx, nil); err != nil {
		return err
	}
	if len(ch.woken) > 0 {
		tx.AfterCommit(func() { c.wakeups.announce(ch.woken) })
	}
	return newTallies.Insert(ctx, ch, ch.tallyRows())
}

// readCommitted lets read see what has committed, where the transaction itself
// may not: a caller's on MySQL keeps its first snapshot. A locking read would
// see past that, but locks the gaps where rows are missing, and so stops other
// jobs. The reserved connection is one that callers cannot use up.
func (ch *change) readCommitted(ctx context.Context, read func(query.On) error) error {
	if !ch.guest || ch.Backend().Kind != backend.MySQL {
		return read(ch)
	}
	return ch.client.store.Tx(backend.Urgent(ctx), func(tx *db.Tx) error { return read(tx) })
}

// move records that a job of queue went from one state to another.
func (ch *change) move(queue string, from, to int64) *tally {
	t := ch.tallies[queue]
	if t == nil {
		t = &tally{queue: queue, at: ch.now}
		ch.tallies[queue] = t
	}
	t.states[from]--
	t.states[to]++
	switch to {
	case ready:
		ch.wake(queue)
	case dead:
		t.died++
	}
	return t
}

// wake has a queue's claimers look again once the transaction commits.
func (ch *change) wake(queue string) { ch.woken[queue] = struct{}{} }

// sortedKeys gives the order in which rows are locked, so that batches do not deadlock.
func sortedKeys[M ~map[K]V, K cmp.Ordered, V any](m M) []K { return slices.Sorted(maps.Keys(m)) }
