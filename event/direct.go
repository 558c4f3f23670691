package event

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	// A write is prompt within promptWrite, and a direct one is abandoned after
	// longestWrite, each plus an allowance for its size. Pawl's own table has
	// longer, since it is slow only when the buffer would be too.
	promptWrite     = 100 * time.Millisecond
	longestWrite    = 400 * time.Millisecond
	longestOwnWrite = 2 * time.Second
	// slowWrites in a row that are not prompt divert a sink.
	slowWrites = 3
	// A diverted sink rests for a time that doubles while it keeps relapsing.
	shortestRest = time.Second
	longestRest  = time.Minute
)

// timeFor allows for writing 20,000 small events, or 5 MB, a second.
func timeFor(events []Event) time.Duration {
	return time.Duration(sizeOf(events)) * 200 * time.Nanosecond
}

func (t *topic) takesDirect() bool {
	switch t.Sink.(type) {
	case handlerSink, queueSink, outsideSink:
		return false
	}
	return true
}

// writeDirect gives the healthy sinks their parcels, and names those that fail in in.suspects.
func (in *intake) writeDirect(ctx context.Context, tx *db.Tx) error {
	var theirs, own []*parcel
	for _, p := range in.parcels {
		switch {
		case !p.direct || len(p.events) == 0:
		case p.Sink == nil:
			own = append(own, p)
		default:
			theirs = append(theirs, p)
		}
	}
	if len(theirs) > 0 {
		err := query.Impatiently(ctx, tx, func() error {
			for _, p := range theirs {
				began := time.Now()
				if err := in.writeWithin(ctx, tx, longestWrite, p.Sink, p); err != nil {
					return err
				}
				p.health.noteWrite(in.now(), time.Since(began) <= promptWrite+timeFor(p.events))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(own) == 0 {
		return nil
	}
	return in.writeWithin(ctx, tx, longestOwnWrite, SinkFunc(in.writeOwn), own...)
}

func (in *intake) writeWithin(ctx context.Context, tx *db.Tx, limit time.Duration, sink Sink, parcels ...*parcel) error {
	events := parcels[0].events
	if len(parcels) > 1 {
		events = slices.Concat(slice.Map(parcels, func(p *parcel) []Event { return p.events })...)
	}
	ctx, cancel := context.WithTimeout(ctx, limit+2*timeFor(events))
	defer cancel()
	err := guarded(func() error { return sink.Write(ctx, tx, events) })
	if err != nil {
		in.suspects = slice.Map(parcels, func(p *parcel) *topic { return p.topic })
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

// health says whether this node writes to a sink directly.
type health struct {
	mu       sync.Mutex
	diverted bool
	since    int64 // when it was last diverted
	rest     time.Duration
	slow     int
}

func (h *health) ok() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !h.diverted
}

func (h *health) divert(now int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.diverted {
		return
	}
	if now-h.since > 2*longestRest.Milliseconds() {
		h.rest = 0
	}
	h.diverted, h.since, h.slow, h.rest = true, now, 0, min(max(shortestRest, 2*h.rest), longestRest)
}

func (h *health) noteWrite(now int64, prompt bool) {
	h.mu.Lock()
	if h.slow++; prompt {
		h.slow = 0
	}
	tooSlow := h.slow >= slowWrites
	h.mu.Unlock()
	if tooSlow {
		h.divert(now)
	}
}

// recovered ends a diversion once the sink has rested, and has since promptly
// taken a batch from the buffer on any node. So no request is used to probe it.
func (h *health) recovered(now, promptAt int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if promptAt > h.since && now >= h.since+h.rest.Milliseconds() {
		h.diverted = false
	}
	return !h.diverted
}
