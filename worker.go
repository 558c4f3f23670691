package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
)

// worker feeds one queue's jobs to its handler.
type worker struct {
	client *Client
	queue  string
	size   int // jobs in one call of handle
	slots  int // calls at once
	handle func(context.Context, []*run) error

	busy atomic.Int64
}

func compareWorkers(a, b *worker) int { return strings.Compare(a.queue, b.queue) }

// run is one job in a handler's hands.
type run struct {
	client *Client
	lease  *Lease
	onDone []func(context.Context, *db.Tx) error
	result []byte
	err    error
}

// pauseAfterError keeps a loop from spinning while the database is down.
const pauseAfterError = 500 * time.Millisecond

// work claims jobs whenever a slot is free, until ctx ends.
func (w *worker) work(ctx context.Context, s *shift) {
	c := w.client
	bell := c.wakeups.subscribe(w.queue)
	defer c.wakeups.unsubscribe(w.queue)
	freed := newBell()
	for ctx.Err() == nil {
		if int(w.busy.Load()) >= w.slots {
			freed.wait(ctx, forever)
			continue
		}
		got, err := w.claimAndStart(ctx, s, freed)
		switch {
		case err != nil:
			c.logTrouble(ctx, "claim jobs", err)
			sleep(ctx, pauseAfterError)
		case !got.more:
			bell.wait(ctx, c.until(got.retryAt))
		}
	}
}

// claimAndStart fills the free slots, and rings freed as each is free again.
func (w *worker) claimAndStart(ctx context.Context, s *shift, freed bell) (claimed, error) {
	free := max(1, w.slots-int(w.busy.Load()))
	asked := time.Now()
	got, err := w.client.claimOnce(ctx, w.queue, ClaimOptions{Max: min(free, MaxBatch/w.size) * w.size, Worker: w.client.node.name})
	if len(got.leases) == 0 {
		return got, err
	}
	limited, leave := shareTimeLimit(s.handling, got.leases)
	for leases := range slices.Chunk(got.leases, w.size) {
		w.busy.Add(1)
		s.do(func() {
			defer func() {
				leave(len(leases))
				w.busy.Add(-1)
				freed.ring()
			}()
			w.call(limited, s, leases, asked)
		})
	}
	return got, nil
}

// shareTimeLimit gives the jobs of one claim one timer, until all have left.
func shareTimeLimit(ctx context.Context, leases []*Lease) (limited context.Context, leave func(jobs int)) {
	limited, release := context.WithTimeoutCause(ctx, leases[0].Deadline.Sub(leases[0].StartedAt), ErrTimeout)
	var left atomic.Int64
	return limited, func(jobs int) {
		if left.Add(int64(jobs)) == int64(len(leases)) {
			release()
		}
	}
}

var errGoexit = errors.New("the handler ended its goroutine without returning")

// call runs the handler once and settles its jobs, which were claimed no
// sooner than asked.
func (w *worker) call(ctx context.Context, s *shift, leases []*Lease, asked time.Time) {
	c := w.client
	limitAt, _ := ctx.Deadline()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	held := c.keeper.hold(s, leases, asked, limitAt, cancel)
	defer c.keeper.drop(held)

	runs := pluck(leases, func(lease *Lease) *run { return &run{client: c, lease: lease} })
	spanCtx, endSpan := startSpan(ctx, leases)
	err := errGoexit
	defer func() {
		endSpan(err)
		stopped := context.Cause(ctx)
		c.settleUntilAnswered(s.settling, pluck(runs, func(r *run) *report {
			return r.report(cmp.Or(r.err, err), stopped, c.keeper.spared(held, r.lease))
		}))
	}()
	err = guarded(func() error { return w.handle(spanCtx, runs) })
}

// report turns a handler's error into a verdict. stopped is why its context
// ended, if it did, and spared says that this was for another job's sake.
func (r *run) report(err, stopped error, spared bool) *report {
	v := verdictOf(err)
	switch {
	case v.kind != failed || stopped == nil:
	case errors.Is(stopped, ErrShutdown), spared:
		v = handBack
	case !errors.Is(err, stopped):
		v.cause = fmt.Errorf("%w: %w", stopped, err)
	}
	rep := reportOn(r.lease, v)
	if v.kind == succeeded {
		rep.result, rep.onDone = r.result, r.onDone
	}
	return rep
}

// settleUntilAnswered outlasts a database that is down. A repeat after an
// unknown commit is safe: the token shows whether the first was applied.
func (c *Client) settleUntilAnswered(ctx context.Context, reports []*report) {
	for {
		var again []*report
		for i, settled := range c.settle(ctx, reports) {
			switch id := reports[i].id; {
			case settled.Err == nil:
			case ctx.Err() != nil:
				c.log.Warn("stopped before a job was settled: it runs again when its lease runs out", "id", id)
			case backend.Passing(settled.Err):
				c.logTrouble(ctx, "settle jobs", settled.Err)
				again = append(again, reports[i])
			case errors.Is(settled.Err, ErrLeaseLost):
				c.log.Warn("a job's outcome was dropped: its lease was lost, or it was cancelled", "id", id)
			case !errors.As(settled.Err, new(*completionError)): // that one is in the job's errors
				c.logTrouble(ctx, "settle jobs", settled.Err)
			}
		}
		if reports = again; len(reports) == 0 || !sleep(ctx, pauseAfterError) {
			return
		}
	}
}
