package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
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

// shift is one stretch of work, from the start of Run or Drain to its return.
type shift struct {
	// handling ends when handlers must stop, and settling when even their
	// outcomes can wait no longer.
	handling, settling context.Context
	calls              sync.WaitGroup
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
	for leases := range slices.Chunk(got.leases, w.size) {
		w.busy.Add(1)
		s.calls.Go(func() {
			defer freed.ring()
			defer w.busy.Add(-1)
			w.call(s, leases, asked)
		})
	}
	return got, err
}

var errGoexit = errors.New("the handler ended its goroutine without returning")

// call runs the handler once and settles its jobs, which were claimed no
// sooner than asked.
func (w *worker) call(s *shift, leases []*Lease, asked time.Time) {
	c := w.client
	ctx, cancel := context.WithCancelCause(s.handling)
	defer cancel(nil)
	limit := leases[0].Deadline.Sub(leases[0].StartedAt)
	ctx, stopTimer := context.WithTimeoutCause(ctx, limit, ErrTimeout)
	defer stopTimer()
	held := c.keeper.hold(s, leases, asked, limit, cancel)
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
