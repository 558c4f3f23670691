package pawl

import (
	"context"
	"math"
	"sync"
)

// backlogs is what this node remembers about queues whose claims keep coming
// back full. It steers only the order of claims, so losing it harms nothing.
type backlogs struct {
	mu     sync.Mutex
	queues map[string]backlog
}

type backlog struct {
	bookmark   bookmark
	passedOver passedOver
}

func (b *backlogs) get(queue string) backlog {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.queues[queue]
}

func (b *backlogs) set(queue string, to backlog) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if to == (backlog{}) {
		delete(b.queues, queue)
		return
	}
	if b.queues == nil {
		b.queues = map[string]backlog{}
	}
	b.queues[queue] = to
}

// A claimed job stays in the index until the database purges it, so a claim
// that starts from the front steps over every job of a long drain. After
// bookmarkAfter jobs, claims resume where the last one ended instead. A job of
// the same class that commits behind that point waits for up to bookmarkLife.
const (
	bookmarkAfter = 2000
	bookmarkLife  = 1000 // milliseconds
)

type bookmark struct {
	turn    int64
	claimed int
	readAt  int64 // when a claim last started from the front
}

// lockFront locks the first n ready jobs of a queue.
func (ch *change) lockFront(ctx context.Context, queue string, mark *bookmark, n int) (jobs []readyJob, err error) {
	if mark.claimed >= bookmarkAfter && ch.now-mark.readAt < bookmarkLife {
		if jobs, err = ch.lockReady(ctx, queue, 0, mark.turn&^timeMask-1, n); err != nil || len(jobs) == n {
			return jobs, err // all of a better class
		}
		rest, err := ch.lockReady(ctx, queue, mark.turn, mark.turn|timeMask, n-len(jobs))
		if jobs = append(jobs, rest...); err != nil {
			return nil, err
		}
	}
	if len(jobs) < n {
		mark.readAt = ch.now
		if jobs, err = ch.lockReady(ctx, queue, 0, math.MaxInt64, n); len(jobs) == 0 {
			return nil, err
		}
	}
	mark.turn, mark.claimed = jobs[len(jobs)-1].turn, min(mark.claimed+len(jobs), bookmarkAfter)
	return jobs, nil
}
