package lock_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/lock"
)

// counted counts calls. While it is blind, polls find nothing free.
type counted struct {
	lock.Store
	acquires, polls atomic.Int64
	blind           bool
}

func (c *counted) Acquire(ctx context.Context, name, owner, token string, ttl time.Duration) (lock.Grant, error) {
	c.acquires.Add(1)
	return c.Store.Acquire(ctx, name, owner, token, ttl)
}

func (c *counted) Holders(ctx context.Context, names []string) ([]lock.Info, error) {
	if c.polls.Add(1); c.blind {
		return []lock.Info{{Name: names[0]}}, nil
	}
	return c.Store.Holders(ctx, names)
}

func TestAThousandWaitersShareOnePoll(t *testing.T) {
	t.Parallel()
	plain := localSite(t, "sql").node(t)
	store := &counted{Store: plain.Store()}
	n := plain.with(lock.WithStore(store))
	blocker, began := plain.take("hot"), time.Now()
	var all sync.WaitGroup
	for range 1000 {
		all.Go(func() {
			held, err := n.Wait(t.Context(), "hot", 5*time.Minute)
			if err != nil || held.Release() != nil {
				t.Error("a waiter failed:", err)
			}
		})
	}
	eventually(t, func() bool { return n.Waiting("hot") == 1000 && store.polls.Load() >= 5 })
	if got := store.acquires.Load(); got != 1 {
		t.Errorf("waiting took %d acquires", got)
	}
	plain.release("hot", blocker, 0)
	all.Wait()
	// Each poll may wake one waiter in vain.
	if acquires, polls := store.acquires.Load(), store.polls.Load(); acquires > 1001+2*polls || polls > int64(time.Since(began)/(50*time.Millisecond)) {
		t.Errorf("%d acquires and %d polls in %v", acquires, polls, time.Since(began))
	}
}

func TestAReleaseWakesAWaiterInItsProcessWithoutAPoll(t *testing.T) {
	t.Parallel()
	plain := localSite(t, "sql").node(t)
	store := &counted{Store: plain.Store(), blind: true}
	n := plain.with(lock.WithStore(store))
	blocker := n.take("a")
	go func() { _, _ = n.Acquire(t.Context(), "a", time.Hour, lock.Owner("next")) }()
	eventually(t, func() bool { return store.polls.Load() > 1 })
	n.release("a", blocker, 0)
	eventually(t, func() bool { return plain.count("a") == 1 })
}

func TestABusyProcessDoesNotStarveAnother(t *testing.T) {
	t.Parallel()
	s := localSite(t, onRedis)
	busy, other := s.node(t), s.node(t)
	ctx, stop := context.WithCancel(t.Context())
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for ctx.Err() == nil {
				if held, err := busy.Wait(ctx, "a", time.Hour); err == nil {
					time.Sleep(100 * time.Millisecond) // the work
					_ = held.Release()
				}
			}
		})
	}
	defer all.Wait()
	defer stop()
	eventually(t, func() bool { return busy.Waiting("a") == 3 })
	other.take("a")
}
