package event

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/batch"
)

// maxPending bounds the bytes of the events that wait for their commit.
const maxPending = 32 << 20

// Add stores events, and returns once they are committed, with a result for
// each. A bad event is rejected by itself. With an error, such as [ErrFull],
// none is stored, except that after [pawl.ErrUnknown] all may be.
func (h *Hub) Add(ctx context.Context, events ...Event) ([]Result, error) {
	results := make([]Result, len(events))
	call, err := h.prepare(ctx, events, results)
	if err != nil {
		return nil, err
	}
	n := int64(len(call.events))
	if n > 0 {
		err = h.accept(ctx, call)
	}
	if errors.Is(err, ErrFull) || errors.Is(err, ErrOverloaded) {
		h.counters.refused.Add(n)
	}
	if err != nil {
		return nil, err
	}
	h.counters.accepted.Add(n)
	h.counters.rejected.Add(int64(len(events)) - n)
	for i, repeats := 0, call.repeats; len(repeats) > 0; i++ {
		if results[i].Err == nil {
			results[i].Repeat, repeats = repeats[0], repeats[1:]
		}
	}
	return results, nil
}

// prepare rejects bad events, and copies the rest: a batch can outlive a caller who gives up.
func (h *Hub) prepare(ctx context.Context, events []Event, results []Result) (*intakeCall, error) {
	call := &intakeCall{events: make([]Event, 0, len(events)), topics: make([]*topic, 0, len(events))}
	began, now, paramBytes := time.Now(), h.store.Now(), 0
	for i, e := range events {
		if e.Params = trimSpace(e.Params); e.Time.IsZero() {
			e.Time = now
		}
		if results[i].Err = e.check(); results[i].Err != nil {
			continue
		}
		t, rejection, err := h.admitTopic(ctx, e.Topic, began)
		if err != nil {
			return nil, err
		}
		if results[i].Err = rejection; rejection == nil {
			e.Topic, e.Time, e.Key = t.Name, timeOf(e.Time.UnixMilli()), ""
			call.events, call.topics, paramBytes = append(call.events, e), append(call.topics, t), paramBytes+len(e.Params)
		}
	}
	copied := make([]byte, 0, paramBytes)
	for i := range call.events {
		from := len(copied)
		copied = append(copied, call.events[i].Params...)
		call.events[i].Params = slices.Clip(copied[from:])
	}
	call.bytes = sizeOf(call.events)
	return call, nil
}

func (h *Hub) accept(ctx context.Context, call *intakeCall) error {
	bytes := int64(call.bytes)
	defer h.pending.Add(-bytes)
	if h.pending.Add(bytes)-bytes >= maxPending {
		return ErrOverloaded
	}
	if h.buffer != nil {
		return h.buffer.add(ctx, call)
	}
	return h.commit(ctx, call)
}

// feed commits events from a [Buffer] as Add does without one, and runs also in
// that transaction, after the sinks. If also fails, nothing is stored and feed
// returns its error. It returns [ErrFull] while a topic's jobs are at its limit.
func (h *Hub) feed(ctx context.Context, events []Event, also func(context.Context, *db.Tx) error) (err error) {
	call := &intakeCall{events: events, topics: make([]*topic, len(events)), bytes: sizeOf(events), also: also}
	for i := range events {
		if i > 0 && events[i].Topic == events[i-1].Topic {
			call.topics[i] = call.topics[i-1]
		} else if call.topics[i], err = h.acceptedTopic(ctx, events[i].Topic); err != nil {
			return err
		}
	}
	return h.commit(ctx, call)
}

func (h *Hub) commit(ctx context.Context, call *intakeCall) error { return call.join(ctx, h.intake) }

// join waits for the call's batch. A call that is given up stays in line until
// a batch has returned, which in an outage takes long, so it lets its events go.
func (call *intakeCall) join(ctx context.Context, batches *batch.Batcher[*intakeCall]) error {
	err := batches.Do(ctx, call)
	if err == nil {
		return call.refusal
	}
	if !errors.Is(err, db.ErrUnknown) {
		*call = intakeCall{}
	}
	return err
}
