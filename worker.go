package pawl

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/system"
)

// worker feeds one queue's jobs to its handler.
type worker struct {
	client *Client
	queue  string
	size   int // jobs in one call of handle
	slots  int // calls at once
	handle func(context.Context, []*run) error
	// declare must succeed first, so that no job runs without its queue's limits.
	declare func(context.Context) error
	pace    *system.Pace

	busy atomic.Int64
}

func compareWorkers(a, b *worker) int { return strings.Compare(a.queue, b.queue) }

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
			if w.pace != nil && got.retryAt != 0 {
				sleep(ctx, paceGap)
			}
			bell.wait(ctx, c.until(got.retryAt))
		}
	}
}

// claimAndStart fills the free slots, and rings freed as each is free again.
func (w *worker) claimAndStart(ctx context.Context, s *shift, freed bell) (claimed, error) {
	if err := w.declare(ctx); err != nil {
		return claimed{}, err
	}
	free := max(1, w.slots-int(w.busy.Load()))
	options := ClaimOptions{Max: min(free, MaxBatch/w.size) * w.size, Worker: w.client.node.name}
	if w.pace != nil {
		if due, at, err := w.batchDue(ctx); !due {
			return claimed{retryAt: at}, err
		}
		options.bytes = w.pace.Bytes()
	}
	asked := time.Now()
	got, err := w.client.claimOnce(ctx, w.queue, options)
	if len(got.leases) == 0 {
		return got, err
	}
	h := newHand(w, s, got.leases, freed)
	var calls []*call
	for leases := range slices.Chunk(got.leases, w.size) {
		calls = append(calls, h.newCall(leases, asked))
	}
	w.busy.Add(int64(len(calls)))
	s.calls.Add(len(calls))
	w.client.keeper.hold(calls)
	startAll(calls)
	return got, nil
}

// hand is the jobs of one claim. They share their time limit, and so its timer.
type hand struct {
	*worker
	shift     *shift
	freed     bell
	limited   context.Context
	release   context.CancelFunc
	unsettled atomic.Int64 // calls
}

func newHand(w *worker, s *shift, leases []*Lease, freed bell) *hand {
	h := &hand{worker: w, shift: s, freed: freed}
	h.limited, h.release = context.WithTimeoutCause(s.handling, leases[0].Deadline.Sub(leases[0].StartedAt), ErrTimeout)
	return h
}

// startAll runs calls side by side. Quick ones share a goroutine, since growing
// the stack of a new one costs more than all else that is done for a small
// job. Whenever one begins, another goroutine is on its way to the next.
func startAll(calls []*call) {
	var next atomic.Int64
	var relieved atomic.Bool
	var take func()
	take = func() {
		relieved.Store(false)
		for i := int(next.Add(1)); i <= len(calls); i = int(next.Add(1)) {
			if i < len(calls) && relieved.CompareAndSwap(false, true) {
				go take()
			}
			calls[i-1].run()
		}
	}
	go take()
}
