package pawl

import (
	"context"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend"
)

const forever = time.Duration(math.MaxInt64)

// bell wakes one waiter, and remembers a ring that nobody has yet heard.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// wait returns true after a ring or after limit, and false once ctx has ended.
func (b bell) wait(ctx context.Context, limit time.Duration) bool {
	if ctx.Err() != nil {
		return false
	}
	var timeout <-chan time.Time
	if limit != forever {
		timeout = time.After(limit)
	}
	select {
	case <-b:
	case <-timeout:
	case <-ctx.Done():
		return false
	}
	return true
}

func sleep(ctx context.Context, d time.Duration) bool { return bell(nil).wait(ctx, d) }

// until returns how long it is to a stored instant, in which 0 means never.
func (c *Client) until(at int64) time.Duration {
	if at == 0 {
		return forever
	}
	return time.UnixMilli(at).Sub(c.store.Now())
}

// wakeups tells claimers, here and on other nodes, that a queue may have work.
// They are only hints: the poll finds whatever they miss.
type wakeups struct {
	nodeID string
	hints  backend.Hints
	poll   bell

	mu      sync.Mutex
	queues  map[string]*subscription
	unsent  map[string]struct{}
	sending bool
}

type subscription struct {
	bell     bell
	claimers int
}

func newWakeups(nodeID string, hints backend.Hints) *wakeups {
	return &wakeups{
		nodeID: nodeID, hints: hints, poll: newBell(),
		queues: map[string]*subscription{}, unsent: map[string]struct{}{},
	}
}

func (w *wakeups) subscribe(queue string) bell {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.queues[queue]
	if s == nil {
		s = &subscription{bell: newBell()}
		w.queues[queue] = s
	}
	s.claimers++
	return s.bell
}

func (w *wakeups) unsubscribe(queue string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queues[queue].claimers--; w.queues[queue].claimers == 0 {
		delete(w.queues, queue)
	}
}

// subscribed returns, sorted, the queues that have a claimer in this process.
func (w *wakeups) subscribed() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return sortedKeys(w.queues)
}

func (w *wakeups) pollNow() { w.poll.ring() }

func (w *wakeups) ring(queue string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.queues[queue]; s != nil {
		s.bell.ring()
	}
}

func (w *wakeups) announce(queues map[string]struct{}) {
	for queue := range queues {
		w.ring(queue)
	}
	if w.hints == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for queue := range queues {
		if len(w.unsent) < hintQueues {
			w.unsent[queue] = struct{}{}
		}
	}
	if !w.sending {
		w.sending = true
		go w.send()
	}
}

const (
	// hintQueues keeps a hint inside NOTIFY's 8,000 bytes.
	hintQueues = 60
	// hintGap merges the hints of a busy node.
	hintGap       = 20 * time.Millisecond
	hintTimeLimit = 2 * time.Second
)

func (w *wakeups) send() {
	for {
		w.mu.Lock()
		queues := sortedKeys(w.unsent)
		clear(w.unsent)
		w.sending = len(queues) > 0
		w.mu.Unlock()
		if len(queues) == 0 {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), hintTimeLimit)
		_ = w.hints.Send(ctx, w.nodeID+" "+strings.Join(queues, " "))
		cancel()
		time.Sleep(hintGap)
	}
}

// listen passes on other nodes' hints until ctx ends.
func (w *wakeups) listen(ctx context.Context) {
	receive := func(text string) {
		if sender, queues, _ := strings.Cut(text, " "); sender != w.nodeID {
			for queue := range strings.FieldsSeq(queues) {
				w.ring(queue)
			}
		}
	}
	for w.hints != nil && ctx.Err() == nil {
		_ = w.hints.Listen(ctx, receive) // the poll logs a database that is down
		sleep(ctx, time.Second)
	}
}
