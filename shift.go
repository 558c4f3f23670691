package pawl

import (
	"context"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/slice"
)

// After the grace period, handlers get lastCall to notice their context, and
// handing back their jobs gets as long again.
const lastCall = 2 * time.Second

// shift is one stretch of work, from the start of Run or Drain to its return.
type shift struct {
	// handling ends when handlers must stop, and settling when even their
	// outcomes can wait no longer.
	handling, settling context.Context
	calls              sync.WaitGroup
}

// beginShift returns a shift whose handlers outlive ctx, and the function that
// winds it down.
func (c *Client) beginShift(ctx context.Context) (*shift, func()) {
	settling, stopSettling := context.WithCancel(context.WithoutCancel(ctx))
	handling, stopHandling := context.WithCancelCause(settling)
	s := &shift{handling: handling, settling: settling}
	return s, func() {
		defer stopSettling()
		defer stopHandling(nil)
		idle := s.idle()
		if sleep(idle, c.grace) {
			stopHandling(ErrShutdown)
		}
		if sleep(idle, lastCall) {
			ctx, cancel := context.WithTimeout(settling, lastCall)
			defer cancel()
			c.settle(ctx, slice.Map(c.keeper.abandon(s), func(lease *Lease) *report { return reportOn(lease, handBack) }))
		}
	}
}

// idle returns a context that ends when the calls begun so far have.
func (s *shift) idle() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		s.calls.Wait()
	}()
	return ctx
}
