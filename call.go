package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/slice"
)

// call is one call of a handler, from its claim until its jobs are settled.
type call struct {
	hand   *hand
	runs   []*run
	length time.Duration // of its leases
	ctx    context.Context
	cancel context.CancelCauseFunc

	unanswered atomic.Int64 // reports
}

// run is one job in a handler's hands.
type run struct {
	call   *call
	lease  *Lease
	onDone []func(context.Context, *db.Tx) error
	result []byte
	err    error

	// These are the keeper's. The time is this machine's, and taken before the
	// request, so the lease ends here no later than in the database.
	renewedAt time.Time
	lost      bool
	// completed is set from just before [Queue.Commit] finishes the job.
	completed bool
}

// newCall takes leases that were granted no sooner than asked.
func (h *hand) newCall(leases []*Lease, asked time.Time) *call {
	c := &call{hand: h, length: leases[0].Until.Sub(leases[0].StartedAt)}
	c.runs = slice.Map(leases, func(lease *Lease) *run { return &run{call: c, lease: lease, renewedAt: asked} })
	c.ctx, c.cancel = context.WithCancelCause(h.limited)
	c.unanswered.Store(int64(len(leases)))
	h.unsettled.Add(1)
	return c
}

var errGoexit = errors.New("the handler ended its goroutine without returning")

// run calls the handler, and sends off its outcomes without waiting for them.
func (c *call) run() {
	ctx, endSpan := startSpan(c.ctx, c.runs)
	err := errGoexit
	defer func() {
		endSpan(err)
		stopped := context.Cause(c.ctx)
		c.cancel(nil)
		for _, r := range c.runs {
			if r.completed {
				c.answered()
				continue
			}
			c.send(r.report(cmp.Or(r.err, err), stopped, c.hand.client.keeper.spared(r)))
		}
	}()
	if stopped := context.Cause(c.ctx); stopped != nil && !errors.Is(stopped, ErrTimeout) {
		err = stopped
		return
	}
	err = guarded(func() error { return c.hand.handle(ctx, c.runs) })
}

// send settles a report. Only one that meets trouble needs a goroutine.
func (c *call) send(r *report) {
	client, ctx := c.hand.client, c.hand.shift.settling
	client.settles.Go(ctx, r, func(err error) {
		if err == nil && r.answer.Err == nil {
			c.answered()
			return
		}
		go func() {
			defer c.answered()
			client.settleUntilAnswered(ctx, r)
		}()
	})
}

// answered frees the call's slot once each of its jobs is settled.
func (c *call) answered() {
	if c.unanswered.Add(-1) > 0 {
		return
	}
	h := c.hand
	h.client.keeper.drop(c)
	if h.unsettled.Add(-1) == 0 {
		h.release()
	}
	h.busy.Add(-1)
	h.freed.ring()
	h.shift.calls.Done()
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
func (c *Client) settleUntilAnswered(ctx context.Context, r *report) {
	for giveUp := time.Now().Add(time.Minute); ; {
		switch err := c.settle(ctx, []*report{r})[0].Err; {
		case err == nil, errors.Is(err, ErrCompletionFailed): // that one is in the job's errors
		case ctx.Err() != nil:
			c.log.Warn("stopped before a job was settled: it runs again when its lease runs out", "id", r.id)
		case errors.Is(err, ErrLeaseLost):
			c.log.Warn("a job's outcome was dropped: its lease was lost, or it was cancelled", "id", r.id)
		default:
			c.logTrouble(ctx, "settle jobs", err)
			if (backend.Passing(err) || time.Now().Before(giveUp)) && sleep(ctx, pauseAfterError) {
				continue
			}
		}
		return
	}
}
