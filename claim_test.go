package pawl_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

func TestFailingWorkSinks(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(0, 0, 0))
		r.add("twice")
		r.settle(r.take("twice"), errBoom)
		r.add("once")
		r.settle(r.take("once", "twice"), errBoom)
		r.add("urgent", pawl.Priority(1))
		r.settle(r.claim(1), errBoom)
		r.pass(time.Hour) // idle time is not starvation
		r.addMany("q", 16)
		equal(r, namesOf(r.claim(1)), []string{"urgent"})
		for _, lease := range r.claim(16) {
			equal(r, lease.Attempt, 1)
		}
		r.take("once", "twice")
	})
}

func TestARetryDoesNotStarveUnderFreshLoad(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(0))
		r.addMany("q", 30)
		r.settle(r.claim(30), errBoom)
		r.addMany("q", 16)
		var retries []int
		for range 50 {
			r.addMany("q", 8)
			leases := r.claim(8)
			r.settle(leases, nil)
			retries = append(retries, len(slices.DeleteFunc(leases, func(l *pawl.Lease) bool { return l.Attempt == 1 })))
			r.clock.Add(250)
		}
		equal(r, slices.Max(retries), 1) // nor do retries crowd out healthy work
		equal(r, slices.Max(retries[:8]), 0)
		equal(r, slices.Min(retries[10:38]), 1)
		equal(r, slices.Max(retries[42:]), 0)
	})
}

func TestEachJobIsClaimedOnceAcrossNodes(t *testing.T) {
	each(t, func(r *rig) {
		r.addMany("q", 600)
		nodes := []*rig{r, r.node(), r.node()}
		var claimed sync.Map
		var wg sync.WaitGroup
		for i := range 12 {
			wg.Go(func() {
				for {
					leases, err := nodes[i%3].Claim(r.ctx, "q", pawl.ClaimOptions{Max: 1 + i})
					if err != nil {
						r.t.Error(err)
					}
					if len(leases) == 0 {
						return
					}
					for _, lease := range leases {
						if _, twice := claimed.LoadOrStore(lease.ID, true); twice {
							r.t.Errorf("job %d was claimed twice", lease.ID)
						}
					}
				}
			})
		}
		wg.Wait()
		equal(r, r.counts("q"), pawl.Counts{Running: 600})
	})
}

// claimTogether has several nodes claim at once, and returns how many jobs they got.
func claimTogether(nodes ...*rig) int64 {
	var total atomic.Int64
	var wg sync.WaitGroup
	for _, node := range slices.Concat(nodes, nodes) {
		wg.Go(func() {
			leases, err := node.Claim(node.ctx, "q", pawl.ClaimOptions{Max: 4})
			if err != nil {
				node.t.Error(err)
			}
			total.Add(int64(len(leases)))
		})
	}
	wg.Wait()
	return total.Load()
}

func TestConcurrencyIsLimitedAcrossNodes(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Concurrency(7))
		r.addMany("q", 50)
		nodes := []*rig{r, r.node(), r.node()}
		first := r.claim(2)
		equal(r, claimTogether(nodes...), 5)
		r.settle(first, nil)
		equal(r, claimTogether(nodes...), 2)
	})
}

func TestRateIsLimitedInEveryWindowAcrossNodes(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.RateLimit(10, time.Minute), pawl.LeaseTime(time.Hour))
		r.addMany("q", 50)
		nodes := []*rig{r, r.node(), r.node()}
		r.claim(3)
		r.pass(40 * time.Second)
		equal(r, claimTogether(nodes...), 7)
		r.pass(20*time.Second - time.Millisecond)
		equal(r, claimTogether(nodes...), 0)
		r.pass(time.Millisecond)
		equal(r, claimTogether(nodes...), 3)
		r.pass(30 * time.Minute)
		equal(r, claimTogether(nodes...), 10)
	})
}

func TestPauseHoldsOnEveryNodeAtOnce(t *testing.T) {
	each(t, func(r *rig) {
		other := r.node()
		r.ok(r.Pause(r.ctx, "q"))
		r.add("a")
		other.declare(pawl.Concurrency(3)) // as a deploy would
		other.take()
		r.ok(r.Resume(r.ctx, "q"))
		other.take("a")
	})
}

func TestUnavailableBacksOffTheWholeQueue(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry())
		id := r.add("a")
		lease := r.take("a")
		r.add("b")
		r.settle(lease, pawl.Unavailable(time.Minute, errBoom))
		r.expect(id, pawl.Ready, 0)
		r.node().take()
		info, err := r.Queue(r.ctx, "q")
		r.ok(err)
		equal(r, info.UnavailableUntil, epoch.Add(time.Minute))
		equal(r, info.UnavailableError, "boom")
		r.pass(time.Minute)
		r.take("a", "b")
	})
}

func TestAnOutageLastsAcrossItsBackOffs(t *testing.T) {
	each(t, func(r *rig) {
		since := func(want time.Time) pawl.QueueInfo {
			r.t.Helper()
			info, err := r.Queue(r.ctx, "q")
			r.ok(err)
			equal(r, info.UnavailableSince, want)
			return info
		}
		down := pawl.Unavailable(time.Minute, errBoom)
		r.declare()
		r.add("early")
		early := r.take("early")
		r.pass(time.Second)
		r.add("a")
		r.settle(r.take("a"), down)
		began := epoch.Add(time.Second)
		r.settle(early, nil)
		r.ok(r.Cancel(r.ctx, r.add("later", pawl.Delay(time.Hour))))
		for _, outcome := range []error{down, pawl.NotBefore(time.Time{}), nil} {
			r.pass(time.Minute)
			lease := r.take("a")
			since(began)
			r.settle(lease, outcome)
		}
		since(time.Time{})

		// The next is a new one, and ends with its last job. Its back-off stands.
		id := r.add("b")
		r.settle(r.take("b"), down)
		since(began.Add(3 * time.Minute))
		r.ok(r.Cancel(r.ctx, id))
		info := since(time.Time{})
		equal(r, info.UnavailableUntil, began.Add(4*time.Minute))
		equal(r, info.UnavailableError, "boom")
	})
}

func TestDeathsOnlyGrow(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry())
		id := r.add("a")
		r.settle(r.take("a"), errBoom)
		r.ok(r.Retry(r.ctx, id))
		r.take("a")
		r.pass(time.Hour) // its lease runs out
		r.ok(r.Cancel(r.ctx, id))
		info, err := r.Queue(r.ctx, "q")
		r.ok(err)
		equal(r, info.Deaths, 2)
		equal(r, info.Counts, pawl.Counts{Cancelled: 1})
	})
}

func TestALongPollHearsOfAnotherNodesJob(t *testing.T) {
	eachLive(t, func(r *rig) {
		waiter := r.node()
		waiter.run()
		leases, err := waiter.Claim(r.ctx, "q", pawl.ClaimOptions{Wait: 20 * time.Millisecond})
		r.ok(err)
		equal(r, len(leases), 0)

		got := make(chan int)
		for range 4 {
			go func() {
				leases, _ := waiter.Claim(r.ctx, "q", pawl.ClaimOptions{Wait: time.Hour})
				got <- len(leases)
			}()
		}
		r.addMany("q", 3)
		r.add("later", pawl.Delay(100*time.Millisecond))
		for range 4 {
			equal(r, receive(r, got), 1)
		}
	})
}

func TestAClaimerWhoLeavesSpendsNoAttempt(t *testing.T) {
	each(t, func(r *rig) {
		id := r.add("a")
		ctx, cancel := context.WithCancel(r.ctx)
		r.Hook("q", pawl.Hooks{BeforeRun: func(context.Context, *pawl.Lease) error { cancel(); return nil }})
		_, err := r.Claim(ctx, "q", pawl.ClaimOptions{})
		r.is(err, context.Canceled)
		r.expect(id, pawl.Ready, 0)
	})
}

func TestALongDrainStillServesBetterAndLateJobs(t *testing.T) {
	eachServer(t, func(r *rig) {
		tx := r.begin()
		r.addIn(tx, "late")
		r.clock.Add(1)
		r.addMany("q", 2010)
		r.claim(1000)
		r.claim(1000)
		r.ok(tx.Commit())
		r.add("urgent", pawl.Priority(1))
		equal(r, namesOf(r.claim(2)), []string{"urgent", "2000"})
		r.clock.Add(1000)
		equal(r, namesOf(r.claim(2)), []string{"late", "2001"})
		equal(r, len(r.claim(100)), 8)
	})
}
