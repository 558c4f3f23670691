package pawl

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/query"
)

const (
	pollEvery = 250 * time.Millisecond
	// pollGap lets jobs that come due close together share a transaction.
	pollGap = 2 * time.Millisecond
)

func (c *Client) keepPolling(ctx context.Context) {
	for sleep(ctx, pollGap) {
		pollCtx, cancel := context.WithTimeout(ctx, dutyTimeLimit)
		due, progress, err := c.poll(pollCtx)
		cancel()
		c.logTrouble(ctx, "poll", err)
		if !progress {
			c.wakeups.poll.wait(ctx, min(pollEvery, c.until(due)))
		}
	}
}

// outlook is what one query finds out about every queue.
type outlook struct {
	wakeAt, tickAt, request sql.NullInt64
	firstReady              sql.NullString
}

// poll does a step of whatever is due, and wakes the claimers of queues that
// have work. It returns the next time, still to come, at which something is due.
func (c *Client) poll(ctx context.Context) (due int64, progress bool, err error) {
	found, err := query.Select(ctx, c.store, func(o *outlook) []any { return []any{&o.wakeAt, &o.tickAt, &o.request, &o.firstReady} }, `SELECT
		(SELECT wake_at FROM pawl_jobs {index pawl_jobs_wake} WHERE wake_at > 0 ORDER BY wake_at LIMIT 1),
		(SELECT next_at FROM pawl_schedules WHERE next_at > 0 ORDER BY next_at LIMIT 1),
		(SELECT id FROM pawl_line_requests ORDER BY id LIMIT 1),
		(SELECT queue FROM pawl_jobs {index pawl_jobs_turn} WHERE state = ? ORDER BY queue LIMIT 1)`, ready)
	if err != nil {
		return 0, false, err
	}
	o, now := found[0], c.now()
	err = c.wakeReady(ctx, o.firstReady.String)
	do := func(d duty) {
		n, failed := d(ctx)
		progress, err = progress || n > 0 && failed == nil, errors.Join(err, failed)
	}
	doAt := func(at int64, d duty) {
		if at > now {
			due = earliest(due, at)
		} else if at > 0 {
			do(d)
		}
	}
	doAt(o.wakeAt.Int64, c.promoteDue)
	doAt(o.tickAt.Int64, c.fireSchedules)
	if o.request.Valid {
		do(c.serveLineRequests)
	}
	return due, progress, err
}

// wakeReady rings the subscribed queues that have ready jobs, given the first
// queue that has any. It leaps between the two sorted sets, so idle queues and
// other nodes' queues cost nothing.
func (c *Client) wakeReady(ctx context.Context, withWork string) (err error) {
	for subscribed := c.wakeups.subscribed(); withWork != "" && err == nil; {
		at, found := slices.BinarySearch(subscribed, withWork)
		if found {
			c.wakeups.ring(withWork)
			at++
		}
		if subscribed = subscribed[at:]; len(subscribed) == 0 {
			break
		}
		withWork, err = query.Value[string](ctx, c.store,
			"SELECT queue FROM pawl_jobs {index pawl_jobs_turn} WHERE state = ? AND queue >= ? ORDER BY queue LIMIT 1", ready, subscribed[0])
	}
	return err
}
