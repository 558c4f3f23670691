// Package connect joins queues to outside systems. A connector is a delivery,
// out of one queue, or a source, into some.
//
// All that is not particular to one broker is here. A broker's package gives an
// [Outlet] for [Hub.Deliver] and an [Inlet] for [Hub.Receive]. Both are only a
// connection: the hub makes it again whenever it ends.
package connect

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/pawl/pawl"
)

// Message is what travels through a broker.
type Message struct {
	// ID is the same however often the message is sent. One that comes in may have none.
	ID string
	// Position is where a log keeps a message that comes in, such as
	// "topic/partition/offset". It stands in for a missing ID.
	Position string
	// Key is the job's group.
	Key  string
	Body []byte
	// Traceparent and Tracestate are the W3C headers of those names.
	Traceparent, Tracestate string
	// Time is when the job of a message that goes out was enqueued.
	Time time.Time
}

// Hub has a node's connectors. Add them all, then call [Hub.Start].
type Hub struct {
	engine *pawl.Client
	log    *slog.Logger

	statuses []*Status
	links    []link
	running  sync.WaitGroup
	// stopping ends with Start's context, overdue lastCall later, and closed with Close.
	stopping, overdue, closed context.Context
	stop, giveUp, close       context.CancelFunc
}

// link is a connection to keep until a context ends.
type link struct {
	until  context.Context
	status *Status
	hold   func(context.Context) error
}

// lastCall is how long a node that is stopping waits for what is under way.
const lastCall = 2 * time.Second

// New returns a hub with no connectors. log may be nil.
func New(engine *pawl.Client, log *slog.Logger) *Hub {
	h := &Hub{engine: engine, log: cmp.Or(log, slog.Default())}
	h.closed, h.close = context.WithCancel(context.Background())
	h.overdue, h.giveUp = context.WithCancel(context.Background())
	h.stopping, h.stop = context.WithCancel(h.closed)
	context.AfterFunc(h.stopping, func() { time.AfterFunc(lastCall, h.giveUp) })
	return h
}

// Start begins to connect, and waits for no broker. Sources stop when ctx ends.
// Deliveries stay connected until [Hub.Close], so that the engine can drain.
func (h *Hub) Start(ctx context.Context) {
	for _, l := range h.links {
		h.running.Go(l.keep)
	}
	context.AfterFunc(ctx, h.stop)
}

// Close ends every connection, and waits for that.
func (h *Hub) Close() {
	h.close()
	h.running.Wait()
}

// keep connects again, for ever.
func (l link) keep() {
	for gaps := (backoff{}); ; {
		began := time.Now()
		err := l.hold(l.until)
		if l.until.Err() != nil {
			return
		}
		l.status.Down(cmp.Or(err, errors.New("the connection ended")))
		// Connecting is not enough to start afresh: a link may fail right after it each time.
		if time.Since(began) > 2*longestGap {
			gaps = backoff{}
		}
		if !gaps.wait(l.until) {
			return
		}
	}
}

const (
	firstGap   = 100 * time.Millisecond
	longestGap = 5 * time.Second
)

// backoff is a run of gaps that double, each up to half shorter at random.
type backoff struct{ gap time.Duration }

// wait reports false if ctx ended first.
func (b *backoff) wait(ctx context.Context) bool {
	b.gap = min(max(2*b.gap, firstGap), longestGap)
	select {
	case <-time.After(b.gap - rand.N(b.gap/2)):
		return true
	case <-ctx.Done():
		return false
	}
}

// partBytes bounds the bodies in one send or commit, so that it has time to finish.
const partBytes = 4 << 20

// firstPart returns how many of messages, at least one, go together.
func firstPart(messages []Message) int {
	size := 0
	for i, m := range messages {
		if size += len(m.Body); i > 0 && size > partBytes || i == pawl.MaxBatch {
			return i
		}
	}
	return len(messages)
}
