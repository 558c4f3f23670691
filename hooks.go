package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
)

// Hooks act on a queue's jobs whoever works them, a handler or a caller of
// [Client.Claim]. They are code, so give every node the same ones.
type Hooks struct {
	// BeforeRun is called after a job is claimed and before it is handed out,
	// outside any transaction. It may replace the Payload for this attempt. If it
	// returns an error the job is not handed out, and is settled as though a
	// handler had returned that: see [Cancel].
	BeforeRun func(ctx context.Context, job *Lease) error
	// BeforeRunAll replaces BeforeRun with one call for all of a claim's jobs,
	// and returns an error, or nil, for each.
	BeforeRunAll func(ctx context.Context, jobs []*Lease) []error
	// OnSettle runs in the transaction in which an attempt succeeds or fails, or
	// a job that has not finished is cancelled, other than by a merge. It may run
	// again, so it must make no outside calls.
	// An error turns a success into a failure, and is added to any other outcome.
	OnSettle func(ctx context.Context, tx *db.Tx, job Settlement) error
	// Serves is for table sources, whose jobs hold only a reference to a row. A
	// client neither hands out such a job nor takes a worker's report on it,
	// unless Serves accepts the source: see [ErrNoSource].
	Serves func(source string) bool
}

// check returns [ErrNoSource] for the key of a job that needs other hooks than these.
func (h Hooks) check(queue, key string) error {
	if source, ok := system.SourceOf(key); ok && (h.Serves == nil || !h.Serves(source)) {
		return fmt.Errorf("%w: the table source %s, into queue %s", ErrNoSource, source, queue)
	}
	return nil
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
// the rest. It returns [ErrNoSource] if that is why there are none.
func (c *Client) beforeRun(ctx context.Context, queue string, leases []*Lease) ([]*Lease, error) {
	hooks := c.registry.hooksOf(queue)
	var lacking error
	var stopped []*report
	leases = slices.DeleteFunc(leases, func(lease *Lease) bool {
		err := hooks.check(queue, lease.Key)
		if err != nil {
			lacking, stopped = err, append(stopped, reportOn(lease, verdict{kind: postponed, until: c.store.Now().Add(pollEvery)}))
		}
		return err != nil
	})
	passed := leases
	if len(leases) > 0 && (hooks.BeforeRun != nil || hooks.BeforeRunAll != nil) {
		passed = nil
		for i, err := range hooks.callBeforeRun(ctx, leases) {
			if err == nil {
				passed = append(passed, leases[i])
				continue
			}
			v := verdictOf(err)
			if soonest := c.store.Now().Add(pollEvery); v.until.Before(soonest) && !errors.Is(err, &handBack) {
				v.until = soonest // or the same claim would meet it again at once
			}
			stopped = append(stopped, reportOn(leases[i], v))
		}
	}
	if len(stopped) > 0 {
		c.settle(context.WithoutCancel(ctx), stopped) // if this fails, their leases run out
	}
	if len(passed) > 0 {
		return passed, nil
	}
	return nil, lacking
}

// callBeforeRun returns an error or nil for each lease. Nothing renews them
// yet, so after half a lease it hands back those that it has not reached.
func (h Hooks) callBeforeRun(ctx context.Context, leases []*Lease) []error {
	hookCtx, cancel := context.WithTimeout(ctx, leases[0].Until.Sub(leases[0].StartedAt)/2)
	defer cancel()
	errs := make([]error, len(leases))
	if h.BeforeRunAll != nil {
		panicked := guarded(func() error { errs = h.BeforeRunAll(hookCtx, leases)[:len(leases)]; return nil })
		for i := range errs {
			if errs[i] = cmp.Or(panicked, errs[i]); errs[i] != nil && ctx.Err() != nil {
				errs[i] = &handBack
			}
		}
		return errs
	}
	var group errgroup.Group
	group.SetLimit(hooksAtOnce)
	for i, lease := range leases {
		group.Go(func() error {
			errs[i] = guarded(func() error { return h.BeforeRun(hookCtx, lease) })
			if errs[i] != nil && (ctx.Err() != nil || hookCtx.Err() != nil && i >= hooksAtOnce) {
				errs[i] = &handBack // it did not have its fair time
			}
			return nil
		})
	}
	_ = group.Wait()
	return errs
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
	return s.inPieces(ctx, slice.Map(hooked, func(job settledJob) int64 { return job.id }), func(bodies []body) error {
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
