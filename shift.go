package pawl

import (
	"context"
	"sync"
	"time"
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
	spare              chan func()
}

// beginShift returns a shift whose handlers outlive ctx, and the function that
// winds it down.
func (c *Client) beginShift(ctx context.Context) (*shift, func()) {
	settling, stopSettling := context.WithCancel(context.WithoutCancel(ctx))
	handling, stopHandling := context.WithCancelCause(settling)
	s := &shift{handling: handling, settling: settling, spare: make(chan func())}
	return s, func() {
		defer close(s.spare)
		defer stopSettling()
		defer stopHandling(nil)
		idle := s.idle()
		if sleep(idle, c.grace) {
			stopHandling(ErrShutdown)
		}
		if sleep(idle, lastCall) {
			ctx, cancel := context.WithTimeout(settling, lastCall)
			defer cancel()
			c.settle(ctx, pluck(c.keeper.abandon(s), func(lease *Lease) *report { return reportOn(lease, handBack) }))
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

// do runs call on a spare goroutine if there is one. Growing the stack of a new
// one costs more than all else that is done for a small job.
func (s *shift) do(call func()) {
	s.calls.Add(1)
	select {
	case s.spare <- call:
	default:
		go func() {
			for open := true; open; call, open = <-s.spare {
				s.finish(call)
			}
		}()
	}
}

func (s *shift) finish(call func()) {
	defer s.calls.Done() // even if a handler ends the goroutine
	call()
}
