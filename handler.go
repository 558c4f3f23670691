package pawl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

// Job is one attempt at a job, as its handler sees it. Its methods may be
// called until the handler returns, by one goroutine at a time.
type Job[T any] struct {
	*Lease
	Payload T

	run *run
}

// OnDone has fn run in the transaction that completes the job, if the handler
// succeeds and still holds it. What fn writes therefore happens exactly once.
// If fn returns an error, nothing of it is written and the attempt fails.
//
// That transaction is shared with other jobs and may be run again, so fn must
// be quick, make no outside calls, and return every error from tx.
func (j *Job[T]) OnDone(fn func(ctx context.Context, tx *db.Tx) error) {
	j.run.onDone = append(j.run.onDone, fn)
}

// Checkpoint commits fn now, in a transaction of its own, and renews the lease.
// It returns [ErrLeaseLost] if the job is no longer held, and [ErrTimeout] past
// its time limit. As in [db.Store.Tx], fn may run again. It must take less than
// half a lease, since nothing can renew the job meanwhile.
func (j *Job[T]) Checkpoint(ctx context.Context, fn func(ctx context.Context, tx *db.Tx) error) error {
	c := j.run.call.hand.client
	if errors.Is(context.Cause(j.run.call.ctx), ErrTimeout) {
		return ErrTimeout
	}
	var renewedAt time.Time
	err := c.store.Tx(ctx, func(tx *db.Tx) error {
		token, err := query.Value[int64](ctx, tx, "SELECT token FROM pawl_jobs WHERE id = ? {lock}", int64(j.ID))
		if err != nil {
			return err
		}
		if token != j.secret {
			return ErrLeaseLost
		}
		if err := fn(ctx, tx); err != nil {
			return err
		}
		renewedAt = time.Now()
		until := min(c.now()+millis(j.run.call.length), j.Deadline.Add(overtime).UnixMilli())
		_, err = query.Exec(ctx, tx, "UPDATE pawl_jobs SET lease_until = ? WHERE id = ?", until, int64(j.ID))
		return err
	})
	if err == nil {
		c.keeper.noteRenewed(j.run, renewedAt)
	}
	return err
}

// SetResult keeps result, as JSON of at most [MaxPayload] bytes, with the job
// once it is done. A handler can end with "return job.SetResult(v)": the error
// for a result that cannot be kept is [Permanent], so the work is not repeated.
func (j *Job[T]) SetResult(result any) error {
	encoded, err := json.Marshal(result)
	if err == nil {
		err = checkSize("result", encoded)
	}
	if err != nil {
		return Permanent(err)
	}
	j.run.result = encoded
	return nil
}

// Fail gives this job its own outcome, whatever the handler returns. It is how
// a batch handler fails some jobs and not others.
func (j *Job[T]) Fail(err error) { j.run.err = err }

// HandlerOption changes how a handler is run in this process.
type HandlerOption func(*worker)

// Workers sets how many calls of a handler this process makes at once. The
// default is 64, or 4 for a batch handler. [Concurrency] limits all nodes together.
func Workers(n int) HandlerOption { return func(w *worker) { w.slots = n } }

// Handle has [Client.Run] call handler for each of the queue's jobs. Returning
// nil completes the job. An error or a panic fails the attempt; [Permanent],
// [RetryIn], [NotBefore], [Unavailable] and [Cancel] steer it otherwise.
//
// The handler's context ends, with the [context.Cause] given, when the lease is
// lost or the job is cancelled ([ErrLeaseLost]), at the queue's time limit
// ([ErrTimeout]) and at shutdown ([ErrShutdown]).
//
// Handle panics if this client already has a handler for the queue.
func (q *Queue[T]) Handle(handler func(ctx context.Context, job *Job[T]) error, options ...HandlerOption) {
	q.HandleBatch(1, func(ctx context.Context, jobs []*Job[T]) error { return handler(ctx, jobs[0]) },
		append([]HandlerOption{Workers(64)}, options...)...)
}

// HandleBatch is like [Queue.Handle] with up to size jobs in each call: as many
// as are ready, without waiting for more. What handler returns is the outcome
// of each job that it did not give one with [Job.Fail].
//
// The context ends if any one job's lease is lost; the others that fail then
// are handed back, and spend no attempt. HandleBatch panics unless size is
// from 1 to [MaxBatch].
func (q *Queue[T]) HandleBatch(size int, handler func(ctx context.Context, jobs []*Job[T]) error, options ...HandlerOption) {
	w := &worker{client: q.client, queue: q.name, declare: q.declare, size: size, slots: 4}
	for _, option := range options {
		option(w)
	}
	if size < 1 || size > MaxBatch || w.slots < 1 {
		panic(fmt.Sprintf("pawl: queue %s needs a batch size from 1 to %d and at least 1 worker", q.name, MaxBatch))
	}
	w.handle = func(ctx context.Context, runs []*run) error {
		jobs := make([]*Job[T], 0, len(runs))
		for _, r := range runs {
			job := &Job[T]{Lease: r.lease, run: r}
			// This is retried: during a rolling deploy a newer node may understand it.
			if err := json.Unmarshal(r.lease.Payload, &job.Payload); err != nil {
				r.err = fmt.Errorf("decode the payload: %w", err)
			} else {
				jobs = append(jobs, job)
			}
		}
		if len(jobs) == 0 {
			return nil
		}
		return handler(ctx, jobs)
	}
	q.client.registry.addWorker(w)
}
