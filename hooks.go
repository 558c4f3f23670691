package pawl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
)

// Hooks act on a queue's jobs whoever works them, a handler or a caller of
// [Client.Claim]. They are code, so give every node the same ones.
type Hooks struct {
	// BeforeRun is called after a job is claimed and before it is handed out,
	// outside any transaction. It may replace the Payload for this attempt. If it
	// returns an error the job is not handed out, and is settled as though a
	// handler had returned that: see [Cancel].
	BeforeRun func(ctx context.Context, job *Lease) error
	// OnSettle runs in the transaction in which an attempt succeeds or fails, or
	// a job that has not finished is cancelled, other than by a merge. It may run
	// again, so it must make no outside calls.
	// An error turns a success into a failure, and is added to any other outcome.
	OnSettle func(ctx context.Context, tx *db.Tx, job Settlement) error
}

// Settlement is what became of a job, as [Hooks.OnSettle] sees it.
type Settlement struct {
	ID    ID
	Queue string
	// State is Done, Dead or Cancelled, or Waiting or Ready if a retry follows.
	State   State
	Attempt int
	Key     string
	Worker  string
	Payload json.RawMessage
	Result  json.RawMessage
	Error   string
}

// Hook sets this client's hooks for a queue. Call it before the queue is worked.
func (c *Client) Hook(queue string, hooks Hooks) { c.registry.setHooks(queue, hooks) }

// hooksAtOnce bounds the BeforeRun calls that one claim makes side by side.
const hooksAtOnce = 8

// beforeRun returns the leases that the queue's hook lets through, and settles
// the rest. Nothing renews them yet, so after half a lease it hands back those
// that it has not reached.
func (c *Client) beforeRun(ctx context.Context, queue string, leases []*Lease) []*Lease {
	hook := c.registry.hooksOf(queue).BeforeRun
	if hook == nil || len(leases) == 0 {
		return leases
	}
	hookCtx, cancel := context.WithTimeout(ctx, leases[0].Until.Sub(leases[0].StartedAt)/2)
	defer cancel()
	errs := make([]error, len(leases))
	var group errgroup.Group
	group.SetLimit(hooksAtOnce)
	for i, lease := range leases {
		group.Go(func() error {
			errs[i] = guarded(func() error { return hook(hookCtx, lease) })
			if errs[i] != nil && (ctx.Err() != nil || hookCtx.Err() != nil && i >= hooksAtOnce) {
				errs[i] = &handBack // it did not have its fair time
			}
			return nil
		})
	}
	_ = group.Wait()
	var passed []*Lease
	var stopped []*report
	for i, lease := range leases {
		if errs[i] == nil {
			passed = append(passed, lease)
		} else {
			v := verdictOf(errs[i])
			if soonest := c.store.Now().Add(pollEvery); v.until.Before(soonest) && !errors.Is(errs[i], &handBack) {
				v.until = soonest // or the same claim would meet it again at once
			}
			stopped = append(stopped, reportOn(lease, v))
		}
	}
	c.settle(context.WithoutCancel(ctx), stopped) // if this fails, their leases run out
	return passed
}

// runHooks calls users' code for the settled jobs, whose tokens are checked.
func (s *settlement) runHooks(ctx context.Context) error {
	var hooked []settledJob
	for _, job := range s.taken {
		r := job.report
		for _, fn := range r.onDone {
			r.ranUserCode = true
			if err := s.callUser(func() error { return fn(ctx, s.tx) }); err != nil {
				return err
			}
		}
		if kind := r.verdict.kind; kind != postponed && kind != unavailable && !r.skipHook &&
			s.client.registry.hooksOf(job.queue).OnSettle != nil {
			hooked = append(hooked, job)
		}
	}
	return s.inPieces(ctx, pluck(hooked, func(job settledJob) int64 { return job.id }), func(bodies []body) error {
		for _, b := range bodies {
			job := hooked[0]
			hooked, job.report.ranUserCode = hooked[1:], true
			err := s.callUser(func() error {
				return s.client.registry.hooksOf(job.queue).OnSettle(ctx, s.tx, Settlement{
					ID: ID(job.id), Queue: job.queue, State: states[job.to], Attempt: int(job.attempts),
					Key: string(b.key), Worker: string(job.worker), Payload: b.payload, Result: job.report.result, Error: job.message,
				})
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// callUser seals an error that is not about this transaction's locks, so that
// trouble with some other database is not taken for trouble with this one.
func (ch *change) callUser(fn func() error) error {
	err := guarded(fn)
	if fault := ch.Backend().Classify(err); err == nil || fault == backend.Deadlock || fault == backend.Locked {
		return err
	}
	return sealedError{err}
}

// sealedError hides its cause from [errors.Is] and [errors.As].
type sealedError struct{ cause error }

func (e sealedError) Error() string { return e.cause.Error() }

func unsealed(err error) error {
	if sealed, ok := errors.AsType[sealedError](err); ok {
		return sealed.cause
	}
	return err
}

// guarded turns a panic in users' code into an error.
func guarded(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
	}()
	return fn()
}
