package pawl_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
)

var inGroup = pawl.Group("g")

func TestAGroupKeepsItsOrderWhateverElse(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(time.Minute))
		receipts, err := r.Enqueue(r.ctx,
			request("q", "delayed", inGroup, pawl.Delay(time.Hour), pawl.Priority(-5)),
			request("q", "urgent", inGroup, pawl.Priority(5)),
			request("q", "last", inGroup),
			request("q", "other group", pawl.Group("h")),
			request("other", "other queue", inGroup))
		r.ok(err)
		for i, state := range []pawl.State{pawl.Waiting, pawl.Blocked, pawl.Blocked, pawl.Ready, pawl.Ready} {
			equal(r, r.expect(receipts[i].ID, state, 0), receipts[i].Job)
		}
		r.settle(r.take("other group"), nil)
		r.pass(time.Hour)
		r.settle(r.take("delayed"), errBoom)
		r.take()
		r.pass(time.Minute)
		r.settle(r.take("delayed"), errBoom) // dead, which lets the group go on
		r.settle(r.take("urgent"), nil)
		r.settle(r.take("last"), nil)
	})
}

func TestAHeadFinishesWhileAnEnqueueIsUncommitted(t *testing.T) {
	eachServer(t, func(r *rig) {
		r.add("head", inGroup)
		head := r.take("head")
		tx := r.begin()
		r.addIn(tx, "second", inGroup)
		r.addIn(tx, "third", inGroup)
		r.settle(head, nil)
		r.pass(0)
		r.ok(tx.Commit())
		r.add("fourth", inGroup)
		for _, name := range []string{"second", "third", "fourth"} {
			r.settle(r.take(name), nil)
		}

		tx = r.begin()
		r.addIn(tx, "alone", inGroup)
		r.add("overtakes", inGroup) // the other had not committed when this began
		r.settle(r.take("overtakes"), nil)
		r.ok(tx.Commit())
		r.pass(0)
		r.take("alone")
	})
}

func TestADeadJobHoldsItsGroupIfAsked(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(), pawl.HoldGroups())
		a, b := r.add("a", inGroup), r.add("b", inGroup)
		r.add("c", inGroup)
		r.settle(r.take("a"), errBoom)
		r.add("d", inGroup)
		r.take()

		r.ok(r.Retry(r.ctx, a))
		r.settle(r.take("a"), nil)
		r.settle(r.take("b"), errBoom)
		r.take()

		r.ok(r.Cancel(r.ctx, b))
		r.settle(r.take("c"), errBoom)
		r.take()

		r.declare(pawl.Retry())
		r.pass(0)
		r.take("d")
	})
}

func TestRedrivenAndCancelledJobsInAGroup(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry())
		a := r.add("a", inGroup)
		r.add("b", inGroup)
		c, d := r.add("c", inGroup), r.add("d", inGroup)
		r.add("e", inGroup)
		r.settle(r.take("a"), errBoom)
		b := r.take("b")
		r.ok(r.Retry(r.ctx, a))
		r.ok(r.Cancel(r.ctx, c))
		r.take()
		r.settle(b, nil)
		r.settle(r.take("a"), nil)
		r.ok(r.Cancel(r.ctx, d))
		r.take("e")
	})
}

func TestALongGroupDoesNotKeepOthersWaiting(t *testing.T) {
	each(t, func(r *rig) {
		r.addMany("q", 100, pawl.Group("long"))
		r.add("short", pawl.Group("short"))
		first := r.claim(1)
		r.pass(time.Millisecond)
		r.settle(first, nil)
		r.take("short", "1")
	})
}

func TestGroupsRunInOrderAcrossNodes(t *testing.T) {
	eachLive(t, func(r *rig) {
		const groups, each = 8, 15
		var mu sync.Mutex
		next, busy := map[string]int{}, map[string]bool{}
		finished := make(chan struct{}, groups*each)
		nodes := []*rig{r.node(), r.node()}
		for _, node := range nodes {
			node.declare(pawl.Retry(0)).Handle(func(_ context.Context, job *pawl.Job[string]) error {
				mu.Lock()
				defer mu.Unlock()
				n, _ := strconv.Atoi(job.Payload)
				if busy[job.Group] || n != next[job.Group] {
					r.t.Errorf("group %s ran %d when %d was next (busy: %v)", job.Group, n, next[job.Group], busy[job.Group])
				}
				if n%4 == 0 && job.Attempt == 1 {
					return errBoom
				}
				busy[job.Group] = true
				job.OnDone(func(_ context.Context, tx *db.Tx) error {
					mu.Lock()
					defer mu.Unlock()
					busy[job.Group], next[job.Group] = false, n+1
					tx.AfterCommit(func() { finished <- struct{}{} })
					return nil
				})
				return nil
			})
			node.run()
		}
		var senders sync.WaitGroup
		for g := range groups {
			senders.Go(func() {
				for n := range each {
					node, job := nodes[(g+n)%2], request("q", fmt.Sprint(n), pawl.Group(fmt.Sprint(g)))
					var err error
					if n%3 == 0 {
						err = node.store.Tx(r.ctx, func(tx *db.Tx) error { _, err := node.EnqueueTx(r.ctx, tx, job); return err })
					} else {
						_, err = node.Enqueue(r.ctx, job)
					}
					if err != nil {
						r.t.Error(err)
					}
				}
			})
		}
		senders.Wait()
		for range groups * each {
			receive(r, finished)
		}
	})
}

func TestRunOnceMore(t *testing.T) {
	each(t, func(r *rig) {
		merge := pawl.MergeKey("m")
		first := r.add("v1", merge, pawl.Delay(time.Hour))
		equal(r, r.add("v2", merge), first)
		equal(r, r.add("v3", merge, pawl.Delay(time.Hour)), first)
		running := r.take("v3")

		receipts, err := r.Enqueue(r.ctx, request("q", "v4", merge), request("q", "v5", merge))
		r.ok(err)
		equal(r, receipts[1], pawl.Receipt{ID: receipts[0].ID, Duplicate: true})
		equal(r, r.counts("q"), pawl.Counts{Running: 1, Blocked: 1})
		r.take()
		r.settle(running, nil)
		r.settle(r.take("v5"), nil)
		r.take()

		r.add("v6", merge)
		r.take("v6")
	})
}

func TestAMergeInATransactionIsNotUsedUpBeforeItCommits(t *testing.T) {
	eachServer(t, func(r *rig) {
		merge := pawl.MergeKey("m")
		r.add("before", merge)
		tx := r.begin()
		kept, merged := r.addIn(tx, "v1", merge), r.addIn(tx, "v2", merge)
		r.settle(r.take("before"), nil)
		r.ok(tx.Commit())
		r.pass(0)
		r.take("v2")
		equal(r, r.expect(merged.ID, pawl.Cancelled, 0).Cause, "merged into job "+kept.ID.String())
	})
}

func TestTheLastOfRacingMergesAlwaysRuns(t *testing.T) {
	eachLive(t, func(r *rig) {
		const senders = 6
		seen := make(chan string, 1000)
		worker := r.node()
		worker.declare().Handle(func(_ context.Context, job *pawl.Job[string]) error { seen <- job.Payload; return nil })
		worker.run()
		var wg sync.WaitGroup
		for s := range senders {
			wg.Go(func() {
				for range 20 {
					if _, err := []*rig{r, worker}[s%2].Enqueue(r.ctx, request("q", "early", pawl.MergeKey("m"))); err != nil {
						r.t.Error(err)
					}
				}
			})
		}
		wg.Wait()
		r.add("last", pawl.MergeKey("m"))
		for receive(r, seen) != "last" {
			continue
		}
	})
}

func TestMergesSwapLargeAndSmallPayloads(t *testing.T) {
	each(t, func(r *rig) {
		large := strings.Repeat("x", 5000)
		for _, name := range []string{"small", large, large + "y", "small again", large + "z"} {
			equal(r, string(r.job(r.add(name, pawl.MergeKey("m"))).Payload), `"`+name+`"`)
		}
		r.settle(r.take(large+"z"), nil)
		r.pass(7 * 24 * time.Hour)
		equal(r, r.counts("q"), pawl.Counts{})
	})
}

func TestAMergeIntoAFailedJobIsNewWork(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(time.Hour))
		id := r.add("v1", pawl.MergeKey("m"))
		first := r.take("v1")
		r.settle(first, errBoom)
		equal(r, r.add("v2", pawl.MergeKey("m")), id)
		second := r.take("v2")[0]
		equal(r, second.Attempt, 1)
		equal(r, second.IdempotencyKey() != first[0].IdempotencyKey(), true)
	})
}
