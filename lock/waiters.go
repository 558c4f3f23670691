package lock

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	// One read covers every name that is waited for. The pause after it grows
	// with their number, so the store is asked about at most 2,000 a second.
	pollEvery   = 50 * time.Millisecond
	pollPerName = 500 * time.Microsecond
	// A lock that has passed from waiter to waiter in this process for so long is
	// left to the next poll, which gives other processes the same chance.
	longestStreak = time.Second
)

// waiters wakes those who wait in this process, one for each lock that comes
// free. It has a goroutine only while anyone waits.
type waiters struct {
	store Store

	mu      sync.Mutex
	lines   map[string]*line
	polling bool
}

// line is those who wait for one name, in order of arrival.
type line struct {
	waiters     []*waiter
	streakBegan time.Time
}

type waiter struct {
	owner string
	// wake gets nil when an attempt is worth making, or the store's error.
	wake chan error
}

func (w *waiter) signal(err error) {
	select {
	case w.wake <- err:
	default:
	}
}

func (ws *waiters) join(name, owner string) (w *waiter, first bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if first = ws.lines[name] == nil; first {
		ws.lines[name] = &line{}
	}
	w = &waiter{owner, make(chan error, 1)}
	ws.lines[name].waiters = append(ws.lines[name].waiters, w)
	if !ws.polling {
		ws.polling = true
		go ws.poll()
	}
	return w, first
}

func (ws *waiters) leave(name string, w *waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	l := ws.lines[name]
	at := slices.Index(l.waiters, w)
	if l.waiters = slices.Delete(l.waiters, at, at+1); len(l.waiters) == 0 {
		delete(ws.lines, name)
	}
}

func (ws *waiters) released(name string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	l := ws.lines[name]
	if l == nil {
		return
	}
	if l.streakBegan.IsZero() {
		l.streakBegan = time.Now()
	} else if time.Since(l.streakBegan) > longestStreak {
		l.streakBegan = time.Time{}
		return
	}
	l.waiters[0].signal(nil)
}

func (ws *waiters) granted(name, owner string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if l := ws.lines[name]; l != nil {
		l.admit(owner)
	}
}

// admit wakes those who may enter a lock that owner holds.
func (l *line) admit(owner string) {
	for _, w := range l.waiters {
		if w.owner == owner {
			w.signal(nil)
		}
	}
}

func (ws *waiters) poll() {
	for count := 1; count > 0; count = ws.pollOnce() {
		time.Sleep(pollEvery + rand.N(pollEvery/2) + time.Duration(count)*pollPerName)
	}
}

// pollOnce returns how many names are waited for. With none, polling is over.
func (ws *waiters) pollOnce() int {
	ws.mu.Lock()
	asked := maps.Clone(ws.lines)
	ws.polling = len(asked) > 0
	ws.mu.Unlock()
	if len(asked) == 0 {
		return 0
	}
	ctx, cancel := context.WithTimeout(context.Background(), callLimit)
	defer cancel()
	held, err := ws.store.Holders(ctx, slices.Collect(maps.Keys(asked)))
	owners := make(map[string]string, len(held))
	for _, info := range held {
		owners[info.Name] = info.Owner
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for name, l := range asked {
		switch owner, taken := owners[name]; {
		case err != nil:
			for _, w := range l.waiters {
				w.signal(err)
			}
		case taken:
			l.admit(owner)
		case len(l.waiters) > 0:
			l.waiters[0].signal(nil)
		}
	}
	return len(asked)
}
