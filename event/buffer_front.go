package event

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/batch"
)

// probeGap is how often a buffer that has failed is asked whether it is back.
const probeGap = 250 * time.Millisecond

// front puts events in a [Buffer], and in the database while that fails.
type front struct {
	*feeder
	log     *slog.Logger
	appends *batch.Batcher[*intakeCall]

	// down is cleared by a probe, and failing, which is for the log, only by an append.
	down, failing, probing atomic.Bool
	probedAt               time.Time // guarded by probing
}

func (f *front) add(ctx context.Context, call *intakeCall) error {
	if f.down.Load() {
		f.probe()
		return f.feed(ctx, call.events, nil)
	}
	return call.join(ctx, f.appends)
}

// probe looks in the background, so that no request waits for a buffer that is silent.
func (f *front) probe() {
	if !f.probing.CompareAndSwap(false, true) {
		return
	}
	if time.Since(f.probedAt) < probeGap {
		f.probing.Store(false)
		return
	}
	go func() {
		defer f.probing.Store(false)
		ctx, cancel := context.WithTimeout(context.Background(), outageWait)
		defer cancel()
		if f.outside.Ready(ctx) == nil {
			f.down.Store(false)
		}
		f.probedAt = time.Now()
	}()
}

// appendAll is one round trip for all calls, unless a topic is full.
func (f *front) appendAll(ctx context.Context, calls []*intakeCall) (err error) {
	for backlog := map[string]int64{}; ; {
		if calls = f.admit(calls, backlog); len(calls) == 0 {
			return nil
		}
		entries := pack(calls, f.now())
		if err = f.outside.Append(ctx, f.name, entries, f.bufferLimit); errors.Is(err, ErrFull) {
			if backlog, err = f.outside.Backlog(ctx, f.name); err == nil {
				continue
			}
		}
		if err != nil {
			return f.bypass(ctx, entries, err)
		}
		if f.failing.CompareAndSwap(true, false) {
			f.log.Info("events go to their buffer again")
		}
		return nil
	}
}

// admit refuses the calls that do not fit on top of backlog, to which it adds
// the others. An empty buffer takes any call, so that none is refused for ever.
func (f *front) admit(calls []*intakeCall, backlog map[string]int64) []*intakeCall {
	counts := map[*topic]int64{}
	return slices.DeleteFunc(slices.Clone(calls), func(call *intakeCall) bool {
		clear(counts)
		for _, t := range call.topics {
			counts[t]++
		}
		for t, n := range counts {
			if held := backlog[t.Name]; held > 0 && held+n > t.bufferLimit() {
				call.refusal = errFull(t.Name)
				return true
			}
		}
		for t, n := range counts {
			backlog[t.Name] += n
		}
		return false
	})
}

// bypass commits entries that the buffer may or may not have, as the feeder
// would, so that only one of the two does.
func (f *front) bypass(ctx context.Context, entries []Entry, cause error) error {
	if f.down.Store(true); !f.failing.Swap(true) {
		f.log.Warn("events go straight to the database, because their buffer failed", "error", cause)
	}
	if err := f.feedOnce(ctx, entries, nil); err != nil {
		// Not wrapped: ErrFull, say, would promise that nothing is stored.
		return backend.Mark(db.ErrUnknown, errors.New(cause.Error()+", and "+err.Error()))
	}
	return nil
}
