package pawl_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

func (r *rig) list(filter pawl.Filter, limit int) (ids []pawl.ID) {
	r.t.Helper()
	for page := (pawl.Page{Limit: limit}); ; {
		jobs, next, err := r.Jobs(r.ctx, filter, page)
		r.ok(err)
		for _, job := range jobs {
			ids = append(ids, job.ID)
		}
		if page.Cursor = next; next == "" {
			return ids
		}
	}
}

func TestListsAgreeWithTheirFilters(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(), pawl.LeaseTime(time.Hour))
		var ids []pawl.ID
		for round := range 4 {
			for i, outcome := range []error{nil, errBoom, errors.New("other"), pawl.Cancel("no")} {
				ids = append(ids, r.add("a", pawl.Key(fmt.Sprint(round, i)), pawl.Priority(9)))
				r.settle(r.claim(1), outcome)
			}
			ids = append(ids, r.add("running", pawl.Priority(9)))
			r.claim(1)
			ids = append(ids, r.add("a", pawl.Priority(-round)), r.add("a", pawl.Delay(time.Hour)), r.add("a", inGroup))
			receipts, err := r.Enqueue(r.ctx, request("other", "a", pawl.Key(fmt.Sprint(round, 0))))
			r.ok(err)
			ids = append(ids, receipts[0].ID)
			r.clock.Add(60_000)
		}
		var jobs []*pawl.JobInfo
		for _, id := range slices.Backward(ids) {
			jobs = append(jobs, r.job(id))
		}
		filters := []pawl.Filter{
			{Queue: "q"}, {Queue: "other"}, {Queue: "none"}, {Key: "1 0"}, {Key: "1 0", Queue: "q"}, {Key: "1 0", State: pawl.Dead},
			{IDs: ids[2:9]}, {IDs: ids[:3], State: pawl.Dead}, {IDs: ids[:1], Key: "0 0"}, {IDs: []pawl.ID{}},
			{Cause: "boom"}, {Queue: "q", Since: epoch.Add(time.Minute), Until: epoch.Add(3 * time.Minute)}, {Until: epoch.Add(time.Minute)},
		}
		for _, state := range pawl.States() {
			filters = append(filters, pawl.Filter{State: state}, pawl.Filter{State: state, Queue: "q", Since: epoch.Add(time.Second)})
		}
		check := func(filters []pawl.Filter) {
			for _, f := range filters {
				var want []pawl.ID
				for _, j := range jobs {
					if (f.Queue == "" || j.Queue == f.Queue) && (f.State == "" || j.State == f.State) && (f.Key == "" || j.Key == f.Key) &&
						(f.IDs == nil || slices.Contains(f.IDs, j.ID)) && (f.Cause == "" || j.Cause == f.Cause) && !j.CreatedAt.Before(f.Since) && (f.Until.IsZero() || j.CreatedAt.Before(f.Until)) {
						want = append(want, j.ID)
					}
				}
				if got := r.list(f, 3); !slices.Equal(got, want) {
					r.t.Errorf("%+v: got %v, want %v", f, got, want)
				}
			}
		}
		check(append(filters, pawl.Filter{}))

		// Far newer jobs in both tables make each search turn to the index.
		far := r.addMany("far", 2)
		r.ok(r.Cancel(r.ctx, far[0].ID))
		r.exec("UPDATE pawl_finished SET id = 100000 WHERE id = ?", int64(far[0].ID))
		r.exec("UPDATE pawl_jobs SET id = 100001 WHERE id = ?", int64(far[1].ID))
		jobs = append([]*pawl.JobInfo{r.job(100001), r.job(100000)}, jobs...)
		check(filters)
	})
}

func TestBulkActionsGoInStepsAndOnlyOverWhatMatches(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry())
		r.addMany("q", 1205)
		r.settle(r.claim(5), errors.New("bad address"))
		r.settle(r.claim(600), errors.New("timeout after 30001 ms"))
		r.settle(r.claim(600), errors.New("timeout after 30002 ms"))
		causes, err := r.DeadCauses(r.ctx, "")
		r.ok(err)
		equal(r, causes, []pawl.CauseCount{
			{Queue: "q", Cause: "timeout after # ms", Count: 1200, Last: epoch}, {Queue: "q", Cause: "bad address", Count: 5, Last: epoch},
		})

		var progress []int
		_, err = r.RetryAll(r.ctx, pawl.Filter{State: pawl.Dead, Cause: causes[0].Cause}, func(n int) { progress = append(progress, n) })
		r.ok(err)
		equal(r, progress, []int{1000, 1200})
		for state, want := range map[pawl.State]int{pawl.Dead: 5, pawl.Ready: 1200} {
			n, err := r.CancelAll(r.ctx, pawl.Filter{Queue: "q", State: state}, nil)
			r.ok(err)
			equal(r, n, want)
		}
		_, err = r.CancelAll(r.ctx, pawl.Filter{Queue: "q"}, nil)
		equal(r, errors.As(err, new(*pawl.InvalidError)), true)

		r.pass(7 * 24 * time.Hour)
		equal(r, r.counts("q"), pawl.Counts{})
	})
}

func TestRetryAndCancelByState(t *testing.T) {
	each(t, func(r *rig) {
		id := r.add("a", pawl.Delay(time.Hour))
		r.ok(r.Retry(r.ctx, id))
		r.ok(r.Retry(r.ctx, id))
		lease := r.take("a")[0]
		r.is(r.Retry(r.ctx, id), pawl.ErrWrongState)
		r.ok(r.Cancel(r.ctx, id))
		r.ok(r.Cancel(r.ctx, id))
		r.is(r.report(lease, nil).Err, pawl.ErrLeaseLost)
		r.ok(r.Retry(r.ctx, id))
		r.settle(r.take("a"), nil)
		r.is(r.Retry(r.ctx, id), pawl.ErrWrongState)
		r.is(r.Cancel(r.ctx, id), pawl.ErrWrongState)
		r.is(r.Retry(r.ctx, 999), pawl.ErrNotFound)
		r.is(r.Cancel(r.ctx, 999), pawl.ErrNotFound)
	})
}

func TestReviveByKey(t *testing.T) {
	each(t, func(r *rig) {
		q := r.declare()
		id := r.add("a", pawl.Key("k"), inGroup)
		revived, err := q.Revive(r.ctx, "k")
		equal(r, revived || err != nil, false)
		_, err = q.Revive(r.ctx, "missing")
		r.is(err, pawl.ErrNotFound)
		first := r.take("a")
		r.settle(first, nil)

		tx := r.begin()
		revived, err = q.ReviveTx(r.ctx, tx, "k")
		equal(r, revived && err == nil, true)
		r.ok(tx.Commit())
		r.pass(0)
		again := r.take("a")[0]
		equal(r, again.ID == id && again.IdempotencyKey() != first[0].IdempotencyKey(), true)
	})
}

func TestRetentionCountsFromTheFinish(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retention(time.Hour), pawl.Retry(0))
		late := r.add("late", pawl.Delay(50*time.Minute))
		r.add("early")
		r.settle(r.take("early"), errBoom)
		r.settle(r.take("early"), nil)
		r.pass(50 * time.Minute)
		r.settle(r.take("late"), nil)
		r.pass(10 * time.Minute)
		equal(r, r.list(pawl.Filter{}, 10), []pawl.ID{late})
		r.declare(pawl.Retention(time.Minute))
		r.pass(0)
		equal(r, r.counts("q"), pawl.Counts{})
	})
}

func TestQueueAgesAndHistory(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.LeaseTime(time.Hour), pawl.Retry(time.Hour))
		r.add("oldest", pawl.Priority(-1))
		r.pass(time.Minute)
		r.addMany("q", 5)
		r.addMany("other", 1)
		r.pass(4 * time.Second)
		leases := r.claim(4)
		r.settle(leases[:2], nil)
		r.settle(leases[2:3], errBoom)
		r.pass(time.Minute)

		info, err := r.Queue(r.ctx, "q")
		r.ok(err)
		equal(r, [2]time.Time{info.OldestReady, info.OldestRunning}, [2]time.Time{epoch, epoch.Add(64 * time.Second)})
		history, err := r.History(r.ctx, "q", 3*time.Minute)
		r.ok(err)
		equal(r, history, []pawl.Activity{
			{From: epoch, Span: time.Minute, Enqueued: 1},
			{From: epoch.Add(time.Minute), Span: time.Minute, Enqueued: 5, Started: 4, Succeeded: 2, Failed: 1, MeanWait: 4 * time.Second},
			{From: epoch.Add(2 * time.Minute), Span: time.Minute},
		})
		history, err = r.History(r.ctx, "", 7*24*time.Hour)
		r.ok(err)
		equal(r, history[83].Enqueued, 7)
	})
}

func TestNodesAreListedWhileTheyRun(t *testing.T) {
	each(t, func(r *rig) {
		worker := r.node()
		worker.declare().Handle(nil)
		stop := worker.run()
		var nodes []pawl.Node
		for deadline := time.Now().Add(patience); len(nodes) == 0 && time.Now().Before(deadline); {
			nodes, _ = r.Nodes(r.ctx)
		}
		equal(r, nodes[0].PID, os.Getpid())
		equal(r, nodes[0].Queues, []string{"q"})
		equal(r, nodes[0].Alive, true)
		stop()
		nodes, err := r.Nodes(r.ctx)
		r.ok(err)
		equal(r, len(nodes), 0)
	})
}

func TestSettingsAreSharedAndChecked(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Concurrency(2), pawl.DeadTo("failed"))
		r.node().declare() // a producer
		info, err := r.Queue(r.ctx, "q")
		r.ok(err)
		equal(r, info.Concurrency, 2)
		equal(r, info.Lease, pawl.Duration(15*time.Second))
		equal(r, r.Configure(r.ctx, "failed", pawl.Settings{DeadTo: "q"}).Error(), "dead_to must not lead back to queue failed")

		_, err = r.declare(pawl.LeaseTime(time.Millisecond)).Enqueue(r.ctx, "a")
		equal(r, err.Error(), `queue "q": lease must be from 100ms to 24h`)
		equal(r, r.Run(r.ctx).Error(), err.Error())
	})
}

func TestClearingABacklogSparesJobsThatStartMeanwhile(t *testing.T) {
	each(t, func(r *rig) {
		r.addMany("q", 1010)
		n, err := r.CancelAll(r.ctx, pawl.Filter{State: pawl.Ready}, func(int) { r.claim(5) })
		r.ok(err)
		equal(r, n, 1005)
		equal(r, r.counts("q"), pawl.Counts{Cancelled: 1005, Running: 5})
	})
}

func TestALargeReadyBacklogIsListedByID(t *testing.T) {
	each(t, func(r *rig) {
		late := r.add("ready last", pawl.Delay(time.Hour))
		var want []pawl.ID
		for round := range 3 {
			for _, receipt := range r.addMany("q", 3400, pawl.Priority(round%2)) {
				want = append(want, receipt.ID)
			}
			r.clock.Add(60_000)
		}
		r.pass(time.Hour)
		far := r.addMany("far", 1)[0].ID
		r.exec("UPDATE pawl_jobs SET id = 100000 WHERE id = ?", int64(far))
		slices.Reverse(want)
		for cursor, want := range map[string][]pawl.ID{"": want[:3], want[3398].String(): want[3399:3402], want[10198].String(): {want[10199], late}} {
			jobs, _, err := r.Jobs(r.ctx, pawl.Filter{Queue: "q", State: pawl.Ready}, pawl.Page{Limit: 3, Cursor: cursor})
			r.ok(err)
			equal(r, len(jobs), len(want))
			for i, job := range jobs {
				equal(r, job.ID, want[i])
			}
		}
	})
}

func TestAsOfLeavesOutWhatChangedSince(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(time.Hour))
		dead, waiting := r.add("a"), r.add("b", pawl.Delay(time.Hour))
		r.settle(r.take("a"), pawl.Permanent(errors.New("")))
		equal(r, r.job(dead).Cause, "no reason given")
		r.addMany("q", 2)
		leases := r.claim(2)
		r.add("due later", pawl.Delay(2*time.Second))
		r.pass(2 * time.Second)
		r.settle(leases[:1], errBoom)
		r.settle(leases[1:], pawl.Permanent(errBoom))
		r.add("new")
		equal(r, r.list(pawl.Filter{AsOf: epoch.Add(time.Second)}, 10), []pawl.ID{waiting, dead})
	})
}
