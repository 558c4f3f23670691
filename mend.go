package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Retry runs a dead or cancelled job again with fresh attempts, or makes a
// waiting one due now. It does nothing to one that is ready or blocked, and
// returns [ErrWrongState] for one that is running or done.
func (c *Client) Retry(ctx context.Context, id ID) error {
	n, err := c.retry(ctx, []int64{int64(id)}, dead, cancelled, waiting)
	if err != nil || n > 0 {
		return err
	}
	return c.expectState(ctx, id, ready, blocked)
}

// Cancel ends a job that has not finished, or discards a dead one: either
// becomes cancelled, and is kept as long as a done job. A running job's handler
// is stopped, at once in this process and at its next renewal in another.
// Cancel returns [ErrWrongState] for a job that is done.
func (c *Client) Cancel(ctx context.Context, id ID) error {
	for _, cancel := range []action{c.cancelLive(absent), c.discard} {
		if n, err := cancel(ctx, []int64{int64(id)}); err != nil || n > 0 {
			return err
		}
	}
	return c.expectState(ctx, id, cancelled)
}

// RetryAll is [Client.Retry] for each job that matches filter, whose State
// must be dead, cancelled or waiting. With Dead, that is a redrive. It works in
// steps, oldest first so that groups keep their order, calls progress, unless
// that is nil, with the total after each, and returns the total, even with an error.
func (c *Client) RetryAll(ctx context.Context, filter Filter, progress func(total int)) (int, error) {
	state := filter.State.code()
	if state != dead && state != cancelled && state != waiting {
		return 0, invalid("state", "must be dead, cancelled or waiting")
	}
	return c.inSteps(ctx, filter, progress, func(ctx context.Context, ids []int64) (int, error) { return c.retry(ctx, ids, state) })
}

// CancelAll is [Client.Cancel] for each job that matches filter, which must
// have a State other than done or cancelled. It reports as [Client.RetryAll] does.
func (c *Client) CancelAll(ctx context.Context, filter Filter, progress func(total int)) (int, error) {
	switch filter.State.code() {
	case absent, done, cancelled:
		return 0, invalid("state", "must be waiting, blocked, ready, running or dead")
	case dead:
		return c.inSteps(ctx, filter, progress, c.discard)
	}
	return c.inSteps(ctx, filter, progress, c.cancelLive(filter.State.code()))
}

// action changes those of some jobs that it applies to, and counts them.
type action func(ctx context.Context, ids []int64) (int, error)

// inSteps acts once on each job that matches at the start. Pages run from the
// newest, so it first collects the ids, at 8 bytes each.
func (c *Client) inSteps(ctx context.Context, filter Filter, progress func(int), act action) (total int, err error) {
	const page = 50 * step
	var all []int64
	for before := int64(0); ; before = all[len(all)-1] {
		ids, err := c.findIDs(ctx, filter, before, page)
		if err != nil {
			return 0, err
		}
		if all = append(all, ids...); len(ids) < page {
			break
		}
		if progress != nil {
			progress(0)
		}
	}
	slices.Reverse(all)
	for ids := range slices.Chunk(all, step) {
		n, err := act(ctx, ids)
		if total += n; err != nil {
			return total, err
		}
		if progress != nil {
			progress(total)
		}
	}
	return total, nil
}

func (c *Client) expectState(ctx context.Context, id ID, fine ...int64) error {
	holders, err := readHolders(ctx, c.store, []int64{int64(id)})
	job, found := holders[int64(id)]
	switch {
	case err != nil:
		return err
	case !found:
		return notFound(id)
	case !slices.Contains(fine, job.state):
		return fmt.Errorf("job %d is %s: %w", id, states[job.state], ErrWrongState)
	}
	return nil
}

// count runs fn in a transaction, and returns its count once that has committed.
func (c *Client) count(ctx context.Context, fn func(*change) (int, error)) (n int, err error) {
	if err := c.transact(ctx, func(ch *change) error { n, err = fn(ch); return err }); err != nil {
		return 0, err
	}
	return n, nil
}

// retry makes due now those of ids that are in one of the states from.
func (c *Client) retry(ctx context.Context, ids []int64, from ...int64) (int, error) {
	return c.count(ctx, func(ch *change) (int, error) {
		revived, err := ch.revive(ctx, ids, from...)
		if err != nil || !slices.Contains(from, waiting) {
			return revived, err
		}
		jobs, err := ch.lockJobs(ctx, ids)
		if err != nil {
			return 0, err
		}
		jobs = slices.DeleteFunc(jobs, func(job liveJob) bool { return job.state != waiting })
		for i := range jobs {
			jobs[i].runAt = ch.now
		}
		return revived + len(jobs), ch.placeAll(ctx, jobs)
	})
}

// lockFinished locks those of ids that have finished in one of the states from.
func (ch *change) lockFinished(ctx context.Context, ids []int64, from ...int64) ([]storedJob, error) {
	jobs, err := query.Select(ctx, ch, func(j *storedJob) []any {
		return []any{&j.id, &j.state, &j.priority, &j.fence, &j.finishedAt, &j.queue, &j.key, &j.line}
	}, "SELECT id, state, priority, fence, finished_at, queue, job_key, line FROM pawl_finished {primary} WHERE id IN (?) ORDER BY id {lock}", ids)
	return slices.DeleteFunc(jobs, func(job storedJob) bool { return !slices.Contains(from, job.state) }), err
}

func idsOf(jobs []storedJob) []int64 {
	return slice.Map(jobs, func(job storedJob) int64 { return job.id })
}

// revive moves finished jobs back to pawl_jobs. They keep their ids, and so
// their places in their groups.
func (ch *change) revive(ctx context.Context, ids []int64, from ...int64) (int, error) {
	jobs, err := ch.lockFinished(ctx, ids, from...)
	if err != nil || len(jobs) == 0 {
		return 0, err
	}
	ids = idsOf(jobs)
	_, err = query.Exec(ctx, ch, "INSERT INTO pawl_jobs (state, turn, wake_at, run_at, "+keptColumns+
		") SELECT ?, 0, 0, ?, "+keptColumns+" FROM pawl_finished {primary} WHERE id IN (?)", blocked, ch.now, ids)
	if err != nil {
		return 0, err
	}
	if err := query.Delete(ctx, ch, endings, ids); err != nil {
		return 0, err
	}
	var lined []member
	var free []liveJob
	var repeated []int64
	for _, job := range jobs {
		if job.state == done {
			repeated = append(repeated, job.id)
		}
		ch.move(job.queue, job.state, blocked)
		if job.state, job.runAt = blocked, ch.now; job.line != "" {
			lined = append(lined, member{job.id, job.line})
		} else {
			free = append(free, job.liveJob)
		}
	}
	if err := ch.renewIdentity(ctx, repeated); err != nil {
		return 0, err
	}
	if err := ch.joinLines(ctx, lined); err != nil {
		return 0, err
	}
	return len(jobs), ch.placeAll(ctx, free)
}

func (ch *change) reviveByKey(ctx context.Context, queue, key string) (bool, error) {
	if err := checkOpenName(ctx, "queue", queue); err != nil {
		return false, err
	}
	var job holder
	find := func(on query.On) error {
		keys, err := findKeys(ctx, on, []query.Raw{keyName(queue, key)})
		if err != nil || len(keys) == 0 {
			return err
		}
		holders, err := readHolders(ctx, on, []int64{keys[0].jobID})
		job = holders[keys[0].jobID]
		return err
	}
	err := ch.readCommitted(ctx, find)
	if err == nil && job.state == absent {
		err = find(ch) // this transaction may have enqueued it
	}
	switch {
	case err != nil:
		return false, err
	case job.state == absent:
		return false, fmt.Errorf("key %q in queue %s: %w", key, queue, ErrNotFound)
	case tableOf(job.state) == liveTable:
		return false, nil
	}
	n, err := ch.revive(ctx, []int64{job.id}, done, dead, cancelled)
	return n > 0, err
}

var errCancelledOnRequest = errors.New("cancelled on request")

// cancelLive cancels jobs that are still in the state from, or in any if that is absent.
func (c *Client) cancelLive(from int64) action {
	return func(ctx context.Context, ids []int64) (n int, err error) {
		for _, settled := range c.settle(ctx, slice.Map(ids, func(id int64) *report {
			return &report{id: id, secret: anySecret, from: from, verdict: verdict{kind: withdrawn, cause: errCancelledOnRequest}}
		})) {
			if settled.Err == nil {
				n++
			} else if !errors.Is(settled.Err, ErrLeaseLost) && !errors.Is(settled.Err, ErrNotFound) {
				err = cmp.Or(err, settled.Err)
			}
		}
		return n, err
	}
}

// discard makes dead jobs cancelled, which starts their retention.
func (c *Client) discard(ctx context.Context, ids []int64) (int, error) {
	return c.count(ctx, func(ch *change) (int, error) {
		jobs, err := ch.lockFinished(ctx, ids, dead)
		if err != nil || len(jobs) == 0 {
			return 0, err
		}
		for _, job := range jobs {
			ch.move(job.queue, dead, cancelled)
			ch.leaveLine(job.line)
		}
		_, err = query.Exec(ctx, ch, "UPDATE pawl_finished {primary} SET state = ?, finished_at = ? WHERE id IN (?)", cancelled, ch.now, idsOf(jobs))
		return len(jobs), err
	})
}
