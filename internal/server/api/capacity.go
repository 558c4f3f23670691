package api

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// smallBody is no more than a connection costs anyway, so it is not counted.
	// Large bodies, however slow, therefore cannot shut small ones out.
	smallBody = 16 << 10

	largeReads = 4
	largeWait  = 5 * time.Second
)

// capacity bounds what requests can make a node hold.
type capacity struct {
	// Workers have lanes of their own, so that a flood of enqueues costs no lease.
	requests, claims, reports *budget
	bytes                     *budget
	large, inflating          *semaphore.Weighted
}

func newCapacity() capacity {
	return capacity{
		requests:  newBudget("requests", 8192),
		claims:    newBudget("claims", 16384),
		reports:   newBudget("reports from workers", 8192),
		bytes:     newBudget("bytes of bodies", 256<<20),
		large:     semaphore.NewWeighted(largeReads),
		inflating: semaphore.NewWeighted(inflatedTogether),
	}
}

func (c capacity) awaitLarge(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, largeWait)
	defer cancel()
	if c.large.Acquire(ctx, 1) != nil {
		return refusal(http.StatusTooManyRequests, "too many lists are being read: the limit is %d at once", largeReads)
	}
	return nil
}

// budget is a limited amount, of which one caller may hold a share: half, unless it is shared by more.
type budget struct {
	what          string
	limit, shares int

	mu    sync.Mutex
	used  int
	byKey map[string]int
}

func newBudget(what string, limit int) *budget {
	return &budget{what: what, limit: limit, shares: 2, byKey: map[string]int{}}
}

func (b *budget) sharedBy(shares int) *budget {
	b.shares = shares
	return b
}

func (b *budget) take(key string, n int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+n > b.limit || b.byKey[key]+n > b.limit/b.shares {
		return refusal(http.StatusTooManyRequests, "too many %s are in flight: the limit is %d, and %d for one caller", b.what, b.limit, b.limit/b.shares)
	}
	b.used += n
	b.byKey[key] += n
	return nil
}

func (b *budget) give(key string, n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= n
	if b.byKey[key] -= n; b.byKey[key] == 0 {
		delete(b.byKey, key)
	}
}

func (c *call) memory() *budget { return cmp.Or(c.route.bytes, c.api.capacity.bytes) }

// holdMemory counts the request as holding size bytes, until it has been answered.
func (c *call) holdMemory(size int) error {
	if size <= max(smallBody, c.held) {
		return nil
	}
	if err := c.memory().take(c.owner(), size-c.held); err != nil {
		return err
	}
	c.held = size
	return nil
}

func (c *call) releaseMemory() {
	if c.held > 0 {
		c.memory().give(c.owner(), c.held)
	}
}
