package pawl

import (
	"context"
	"slices"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/slice"
)

// Commit lets a batch handler complete some of its jobs now, together with what
// fn writes, in a transaction of its own. Unlike with [Job.OnDone], a slow fn
// holds up no other job, and leases are renewed meanwhile. What the handler
// returns later does not apply to the jobs in done.
//
// Nothing is committed, and the error is [ErrLeaseLost], unless every job in
// done and in held is still held. As in [db.Store.Tx], fn may run again. After
// [ErrUnknown], return: the jobs come back only if it was not committed.
func (q *Queue[T]) Commit(ctx context.Context, done, held []*Job[T], fn func(ctx context.Context, tx *db.Tx) error) error {
	c := q.client
	runs := slice.Map(done, func(job *Job[T]) *run { return job.run })
	leases := slice.Map(slices.Concat(done, held), func(job *Job[T]) *Lease { return job.Lease })
	if slices.ContainsFunc(runs, func(r *run) bool { return r.completed }) {
		return ErrLeaseLost
	}
	err := c.store.Tx(ctx, func(tx *db.Tx) error {
		c.keeper.setCompleted(runs, false)
		if err := fn(ctx, tx); err != nil {
			return err
		}
		return c.apply(ctx, tx, false, func(ch *change) error {
			if err := ch.lockHeld(ctx, leases); err != nil || len(runs) == 0 {
				return err
			}
			if err := ch.settle(ctx, slice.Map(runs, func(r *run) *report { return r.report(nil, nil, false) })); err != nil {
				return err
			}
			c.keeper.setCompleted(runs, true) // or a renewal would take them for lost
			return nil
		})
	})
	if err != nil {
		c.keeper.setCompleted(runs, false)
	}
	return err
}

// lockHeld locks the jobs of leases, which must all still hold them.
func (ch *change) lockHeld(ctx context.Context, leases []*Lease) error {
	ids := slice.Map(leases, func(lease *Lease) int64 { return int64(lease.ID) })
	slices.Sort(ids)
	locked, err := ch.lockJobs(ctx, ids)
	if err != nil {
		return err
	}
	jobs := byID(locked)
	for _, lease := range leases {
		if job := jobs[int64(lease.ID)]; job == nil || !reportOn(lease, verdict{}).holds(job, ch.now) {
			return ErrLeaseLost
		}
	}
	return nil
}
