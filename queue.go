package pawl

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
)

// Queue is a queue whose payloads are values of T, stored as JSON.
type Queue[T any] struct {
	client   *Client
	name     string
	settings Settings
	declared atomic.Bool
}

// NewQueue returns the queue with this name, which is 1 to 128 letters, digits
// or . _ - : and does not begin with "pawl.".
//
// Options replace all of the queue's stored [Settings], as [Client.Configure]
// does. Without any the settings are left alone, so a program that only
// enqueues need not repeat them. If they cannot be stored now, the queue's
// methods and [Client.Run] try again and report why.
func NewQueue[T any](client *Client, name string, options ...QueueOption) *Queue[T] {
	q := &Queue[T]{client: client, name: name}
	for _, option := range options {
		option(&q.settings)
	}
	q.declared.Store(len(options) == 0)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if q.declare(ctx) != nil {
		client.registry.addDeclaration(q.declare)
	}
	return q
}

func (q *Queue[T]) declare(ctx context.Context) error {
	if system.IsReserved(q.name) {
		ctx = system.Allow(ctx)
	}
	err := checkOpenName(ctx, "name", q.name)
	if err == nil && !q.declared.Load() {
		if err = q.client.Configure(ctx, q.name, q.settings); err == nil {
			q.declared.Store(true)
		}
	}
	if err != nil {
		return fmt.Errorf("queue %q: %w", q.name, err)
	}
	return nil
}

// Name returns the queue's name.
func (q *Queue[T]) Name() string { return q.name }

// Request describes a job for [Client.Enqueue], which stores jobs in several
// queues all or none. A payload that cannot be encoded is reported there.
func (q *Queue[T]) Request(payload T, options ...JobOption) Request {
	r := Request{Queue: q.name}
	var err error
	if r.encoded, err = json.Marshal(payload); err != nil {
		r.err = invalid("payload", "cannot be encoded as JSON: %v", err)
	}
	r.Payload = r.encoded
	for _, option := range options {
		option(&r)
	}
	return r
}

// Enqueue stores one job, and returns once it is committed.
func (q *Queue[T]) Enqueue(ctx context.Context, payload T, options ...JobOption) (Receipt, error) {
	if err := q.declare(ctx); err != nil {
		return Receipt{}, err
	}
	return only(q.client.Enqueue(ctx, q.Request(payload, options...)))
}

// EnqueueMany stores a job for each payload, all or none, and each with all of
// options. For a key of its own on each job, use [Queue.Request].
func (q *Queue[T]) EnqueueMany(ctx context.Context, payloads []T, options ...JobOption) ([]Receipt, error) {
	if err := q.declare(ctx); err != nil {
		return nil, err
	}
	return q.client.Enqueue(ctx, slice.Map(payloads, func(payload T) Request { return q.Request(payload, options...) })...)
}

// EnqueueTx stores one job in a transaction of yours, as [Client.EnqueueTx] does.
func (q *Queue[T]) EnqueueTx(ctx context.Context, tx db.Transaction, payload T, options ...JobOption) (Receipt, error) {
	if !q.declared.Load() {
		if err := q.settings.Check(); err != nil { // storing them would need a second transaction
			return Receipt{}, fmt.Errorf("queue %q: %w", q.name, err)
		}
	}
	return only(q.client.EnqueueTx(ctx, tx, q.Request(payload, options...)))
}

func only(receipts []Receipt, err error) (Receipt, error) {
	if err != nil {
		return Receipt{}, err
	}
	return receipts[0], nil
}

// Revive runs the finished job with this key again, be it done, dead or
// cancelled, with fresh attempts. One that was done gets a new idempotency key.
// Revive reports false if that job has not finished, and returns [ErrNotFound] if there is none.
func (q *Queue[T]) Revive(ctx context.Context, key string) (revived bool, err error) {
	err = q.client.transact(ctx, func(ch *change) (err error) {
		revived, err = ch.reviveByKey(ctx, q.name, key)
		return err
	})
	return revived && err == nil, err
}

// ReviveTx is like [Queue.Revive] in a transaction of yours.
func (q *Queue[T]) ReviveTx(ctx context.Context, tx db.Transaction, key string) (revived bool, err error) {
	err = q.client.join(ctx, tx, func(ch *change) (err error) {
		revived, err = ch.reviveByKey(ctx, q.name, key)
		return err
	})
	return revived && err == nil, err
}
