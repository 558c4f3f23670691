package event

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/slice"
)

const (
	// The sink is down when probes events in a row fail alone, or longestStreak if
	// it has worked since their batch failed.
	probes        = 8
	longestStreak = 256
	// More than fewBad events that fail at the end of a round may be an outage.
	fewBad = 16
	// retryGap is how long a chunk that failed waits. A topic whose sink is down
	// also pauses, for a time that doubles up to longestPause.
	retryGap     = 2 * time.Second
	longestPause = 10 * time.Second
	// After longestRound, what is left of a claim goes back.
	longestRound = 5 * time.Minute
)

// round is the work on one claim of chunks.
type round struct {
	*dispatcher
	endAt time.Time
	// worked is set if the sink has taken events since the last whole batch failed.
	worked bool
	// streak has the events that failed alone since the sink last took any, and
	// bad those that it has since shown to be at fault.
	streak []failure
	bad    []*item
	// cause is the last error. stop, once set, is the verdict on the unfinished chunks.
	cause, stop error
	down        bool
}

// failure is an event that failed alone. It is repeated if it had failed before
// the sink last took other events.
type failure struct {
	*item
	repeated bool
}

func (d *dispatcher) handleChunks(ctx context.Context, jobs []*job) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	chunks, items, err := d.openChunks(ctx, jobs)
	if err != nil {
		return pawl.Unavailable(time.Second, err)
	}
	r := &round{dispatcher: d, endAt: time.Now().Add(longestRound)}
	for size := d.topic.largestBatch(); len(items) > 0 && r.stop == nil; items = items[min(size, len(items)):] {
		r.sendBatch(ctx, items[:min(size, len(items))], items)
	}
	if err := r.setAside(ctx); err != nil {
		r.cause, r.stop, r.down = err, pawl.Unavailable(time.Second, err), false
	}
	unfinished := slices.DeleteFunc(chunks, (*chunk).isDone)
	if len(unfinished) == 0 {
		return nil
	}
	if r.cause != nil {
		d.noteTrouble(ctx, r.cause)
	}
	if r.down {
		d.pause = min(max(250*time.Millisecond, 2*d.pause), longestPause)
		unfinished[0].Fail(pawl.Unavailable(d.pause, r.cause))
	}
	return cmp.Or(r.stop, r.later())
}

func (r *round) later() error { return pawl.NotBefore(r.store.Now().Add(retryGap)) }

// sendBatch delivers what it can of batch, which begins rest.
func (r *round) sendBatch(ctx context.Context, batch, rest []*item) {
	r.worked = false
	if r.try(ctx, batch) {
		return
	}
	// Single events show most cheaply whether the sink is down. The newest is the
	// likeliest to differ from those that have failed before.
	for i := 0; i < 2*probes && !r.worked && r.stop == nil; i++ {
		pick := len(rest) - 1
		if i > 0 {
			pick = rand.N(len(rest))
		}
		r.try(ctx, rest[pick:pick+1])
	}
	// At random, bad events that came together do not all fail last, as in an outage.
	batch = slices.Clone(batch)
	rand.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	r.halve(ctx, batch)
}

func (r *round) halve(ctx context.Context, items []*item) {
	for _, half := range [][]*item{items[:len(items)/2], items[len(items)/2:]} {
		if !r.try(ctx, half) {
			r.halve(ctx, half)
		}
	}
}

// try sends those of items that are not decided, and reports whether no more is to be done for them.
func (r *round) try(ctx context.Context, items []*item) bool {
	items = slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.decided })
	if len(items) == 0 || r.stop != nil {
		return true
	}
	slices.SortFunc(items, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.chunk.ID, b.chunk.ID), cmp.Compare(a.index, b.index))
	})
	if time.Now().After(r.endAt) {
		r.stop = pawl.NotBefore(time.Time{})
		return true
	}
	err := r.deliver(ctx, slice.Map(items, (*item).event), true, func(fn write) error { return r.takeOut(ctx, items, fn) })
	if err != nil {
		return r.failed(ctx, items, err)
	}
	for _, it := range items {
		it.decided = true
	}
	for _, f := range r.streak {
		r.bad = append(r.bad, f.item)
	}
	r.worked, r.streak, r.cause = true, nil, nil
	return true
}

func (r *round) failed(ctx context.Context, items []*item, err error) (final bool) {
	permanent, outage := r.judge(ctx, err)
	if r.cause, r.stop = err, outage; outage != nil || len(items) > 1 {
		return outage != nil
	}
	it := items[0]
	if it.decided = true; permanent {
		r.bad = append(r.bad, it)
		return true
	}
	f := failure{it, r.worked || it.chunk.outlived}
	if r.streak = append(r.streak, f); len(r.streak) >= longestStreak || len(r.streak) >= probes && !f.repeated {
		r.stop, r.down = r.later(), true
	}
	return true
}

// setAside moves the events that are, or may be, at fault to the queue of bad events.
func (r *round) setAside(ctx context.Context) error {
	items, sure := r.bad, len(r.bad)
	for _, f := range r.streak {
		if f.repeated {
			items = append(items, f.item)
		}
	}
	// After an unknown commit the chunks' bitmaps may be stale, and must not be written.
	if len(items) == 0 || errors.Is(r.cause, db.ErrUnknown) {
		return nil
	}
	if r.stop == nil && len(r.streak) <= fewBad {
		sure = len(items)
	}
	requests := make([]pawl.Request, len(items))
	for i, it := range items {
		requests[i] = badRequest(it.event(), i >= sure)
	}
	return r.takeOut(ctx, items, func(ctx context.Context, tx *db.Tx) error { return r.enqueueBad(ctx, tx, requests) })
}
