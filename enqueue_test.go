package pawl_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

func TestPayloadsAreKeptExactly(t *testing.T) {
	each(t, func(r *rig) {
		payloads := []string{
			`{"big": 123456789012345678901234567890, "nul": "a\u0000b", "emoji": "🦀", "html": "<&>", "quote": "'\\\"?"}`,
			`null`, `1e400`, `"` + strings.Repeat("'", pawl.MaxPayload-2) + `"`,
		}
		for _, payload := range payloads {
			receipts, err := r.Enqueue(r.ctx, pawl.Request{Queue: "q", Payload: json.RawMessage(payload)})
			r.ok(err)
			equal(r, r.job(receipts[0].ID), receipts[0].Job)
			lease := r.claim(1)[0]
			r.ok(r.Settle(r.ctx, pawl.Outcome{ID: lease.ID, Token: lease.Token, Result: lease.Payload})[0].Err)
			if job := r.job(lease.ID); string(job.Payload) != payload || string(job.Result) != payload {
				r.t.Errorf("%.60s came back as %.60s and %.60s", payload, job.Payload, job.Result)
			}
		}
	})
}

func TestBadRequestsNameTheirFieldAndStoreNothing(t *testing.T) {
	each(t, func(r *rig) {
		long := strings.Repeat("k", 513)
		for _, c := range []struct {
			want    string
			request pawl.Request
		}{
			{"queue must be 1 to 128", request("", "a")},
			{"queue must be 1 to 128", request("a b", "a")},
			{"queue must not begin with", request("pawl.own", "a")},
			{"payload must be valid JSON", pawl.Request{Queue: "q", Payload: []byte("{")}},
			{"payload must be valid JSON", pawl.Request{Queue: "q", Payload: []byte("\"\xff\"")}},
			{"payload is 1048578 bytes, and the limit is 1048576", request("q", strings.Repeat("x", pawl.MaxPayload))},
			{"payload cannot be encoded", pawl.NewQueue[chan int](r.Client, "q").Request(nil)},
			{"key is 513 bytes, and the limit is 512", request("q", "a", pawl.Key(long))},
			{"group is 513 bytes", request("q", "a", pawl.Group(long))},
			{"merge_key cannot be combined", request("q", "a", pawl.MergeKey("m"), pawl.Key("k"))},
			{"priority must be from -100 to 100", request("q", "a", pawl.Priority(101))},
			{"delay must be from 0s", request("q", "a", pawl.Delay(-1))},
			{"run_at cannot be combined", request("q", "a", pawl.Delay(1), pawl.RunAt(epoch))},
			{"run_at must be at most", request("q", "a", pawl.RunAt(epoch.AddDate(9000, 0, 0)))},
		} {
			_, err := r.Enqueue(r.ctx, request("q", "fine"), c.request)
			if !errors.As(err, new(*pawl.InvalidError)) || !strings.HasPrefix(err.Error(), "jobs[1]."+c.want) {
				r.t.Errorf("got %v, want %s", err, c.want)
			}
		}
		r.take()
	})
}

func TestOwnQueuesAreOnlyForPawl(t *testing.T) {
	each(t, func(r *rig) {
		_, err := r.Enqueue(system.Allow(r.ctx), request("pawl.own", "a"))
		r.ok(err)
		_, err = r.Claim(r.ctx, "pawl.own", pawl.ClaimOptions{})
		_, scheduled := r.PutSchedule(r.ctx, pawl.Schedule{Name: "s", Cron: "@daily", Queue: "pawl.own"})
		pawl.NewQueue[string](r.Client, "pawl.own").Handle(nil)
		for _, err := range []error{err, scheduled, r.Run(r.ctx), r.Configure(r.ctx, "q", pawl.Settings{DeadTo: "pawl.own"})} {
			equal(r, errors.As(err, new(*pawl.InvalidError)), true)
		}
		equal(r, r.counts("pawl.own"), pawl.Counts{Ready: 1})
	})
}

func TestBulkEnqueueGivesEachJobItsOwnID(t *testing.T) {
	each(t, func(r *rig) {
		requests := make([]pawl.Request, 2345)
		for i := range requests {
			requests[i] = request("q", fmt.Sprint(i), pawl.Key(fmt.Sprint(i)))
		}
		first, err := r.Enqueue(r.ctx, requests...)
		r.ok(err)
		again, err := r.Enqueue(r.ctx, requests...)
		r.ok(err)
		for i := 0; i < len(first); i += 61 {
			equal(r, r.job(first[i].ID).Key, fmt.Sprint(i))
			equal(r, again[i], pawl.Receipt{ID: first[i].ID, Duplicate: true})
		}
		equal(r, r.counts("q"), pawl.Counts{Ready: 2345})
	})
}

func TestLargePayloadsAreClaimedAndListedInBoundedPieces(t *testing.T) {
	each(t, func(r *rig) {
		requests := make([]pawl.Request, 40)
		q := r.declare()
		large := q.Request(strings.Repeat("x", pawl.MaxPayload-2))
		for i := range requests {
			requests[i] = large
		}
		_, err := r.Enqueue(r.ctx, requests...)
		r.ok(err)
		jobs, next, err := r.Jobs(r.ctx, pawl.Filter{}, pawl.Page{})
		r.ok(err)
		equal(r, len(jobs), 33)
		equal(r, next, jobs[32].ID.String())
		equal(r, len(r.claim(100)), 33)
		equal(r, len(r.claim(100)[6].Payload), pawl.MaxPayload)
	})
}

func TestSeveralQueuesAllOrNone(t *testing.T) {
	each(t, func(r *rig) {
		r.add("first", pawl.Key("taken"))
		_, err := r.Enqueue(r.ctx, request("other", "a", pawl.Key("new")), request("q", "different", pawl.Key("taken")))
		r.is(err, pawl.ErrKeyConflict)
		equal(r, r.counts("other"), pawl.Counts{})

		receipts, err := r.Enqueue(r.ctx, request("other", "a", pawl.Key("new")), request("q", "a", pawl.Key("new")))
		r.ok(err)
		r.settle(r.take("first", "a"), pawl.Permanent(errBoom))
		r.expect(receipts[0].ID, pawl.Ready, 0)
		r.expect(receipts[1].ID, pawl.Dead, 1)
	})
}

func TestOnlyDueJobsOfTheQueueByPriority(t *testing.T) {
	each(t, func(r *rig) {
		r.addMany("Q", 1)
		r.addMany("q2", 1)
		r.add("in an hour", pawl.Delay(time.Hour), pawl.Priority(100))
		r.add("at two", pawl.RunAt(epoch.Add(2*time.Hour)))
		r.add("low", pawl.Priority(-100))
		r.add("plain")
		r.add("overdue", pawl.RunAt(epoch.Add(-time.Hour)))
		r.add("high", pawl.Priority(5))
		r.settle(r.take("high", "plain", "overdue", "low"), nil)
		r.pass(time.Hour - time.Millisecond)
		r.take()
		r.pass(time.Millisecond)
		r.settle(r.take("in an hour"), nil)
		r.pass(time.Hour)
		r.take("at two")
	})
}

func TestEnqueueInTheCallersTransaction(t *testing.T) {
	each(t, func(r *rig) {
		tx := r.begin()
		r.addIn(tx, "rolled back", pawl.Key("k"), pawl.Group("g"))
		r.ok(tx.Rollback())

		tx = r.begin()
		first := r.addIn(tx, "kept", pawl.Key("k"))
		equal(r, r.addIn(tx, "kept", pawl.Key("k")), pawl.Receipt{ID: first.ID, Duplicate: true})
		_, err := r.EnqueueTx(r.ctx, tx, request("q", "partner"), request("q", "other", pawl.Key("k")))
		r.is(err, pawl.ErrKeyConflict)
		equal(r, r.counts("q"), pawl.Counts{})
		r.ok(tx.Commit())

		r.ok(r.store.Tx(r.ctx, func(tx *db.Tx) error { r.addIn(tx, "in Pawl's"); return nil }))
		r.take("kept", "in Pawl's")
	})
}

func TestAKeyOutlivesItsJobUntilRetention(t *testing.T) {
	each(t, func(r *rig) {
		done, dead := r.add("done", pawl.Key("done")), r.add("dead", pawl.Key("dead"))
		leases := r.take("done", "dead")
		equal(r, r.add("done", pawl.Key("done")), done)
		r.settle(leases[:1], nil)
		r.settle(leases[1:], pawl.Permanent(errBoom))

		r.pass(7*24*time.Hour - time.Millisecond)
		equal(r, r.add("done", pawl.Key("done")), done)
		r.pass(time.Millisecond)
		_, err := r.Job(r.ctx, done)
		r.is(err, pawl.ErrNotFound)
		if id := r.add("again", pawl.Key("done")); id <= dead {
			r.t.Errorf("id %d was used before", id)
		}
		r.pass(10 * 365 * 24 * time.Hour)
		equal(r, r.add("dead", pawl.Key("dead")), dead)
	})
}

func TestKeysCompareAsBytes(t *testing.T) {
	each(t, func(r *rig) {
		keys := []string{"key", "KEY", "key ", "key\x00", "kéy", "ke\u0301y", "🦀", "🦞", "\xff", "\xfe", strings.Repeat("k", 512)}
		for _, key := range keys {
			equal(r, r.job(r.add("a", pawl.Key(key))).Key, key)
			r.add("a", pawl.Group(key))
		}
		equal(r, r.counts("q"), pawl.Counts{Ready: int64(2 * len(keys))})
	})
}

func TestARepeatMayBeSpelledDifferently(t *testing.T) {
	each(t, func(r *rig) {
		send := func(payload, group string) error {
			_, err := r.Enqueue(r.ctx, pawl.Request{Queue: "q", Key: "k", Group: group, Payload: []byte(payload)})
			return err
		}
		r.ok(send(`{"n":9007199254740993,"s":"é"}`, ""))
		r.ok(send(`{ "s": "\u00e9", "n": 9007199254740993 }`, ""))
		r.is(send(`{"n":9007199254740992,"s":"é"}`, ""), pawl.ErrKeyConflict)
		r.is(send(`{"n":9007199254740993,"s":"é"}`, "group"), pawl.ErrKeyConflict)
		equal(r, r.counts("q"), pawl.Counts{Ready: 1})
	})
}

func TestRacingRepeatsStoreOneJob(t *testing.T) {
	each(t, func(r *rig) {
		const keys, senders = 40, 12
		nodes := []*rig{r, r.node(), r.node()}
		var receipts [keys][senders]pawl.Receipt
		var wg sync.WaitGroup
		for s := range senders {
			wg.Go(func() {
				for k := range keys {
					got, err := nodes[s%3].Enqueue(r.ctx, request("q", "a", pawl.Key(fmt.Sprint(k))), request("plain", "a"))
					if err != nil {
						r.t.Error(err)
						return
					}
					receipts[k][s] = got[0]
				}
			})
		}
		wg.Wait()
		for _, same := range receipts {
			originals := 0
			for _, receipt := range same {
				if equal(r, receipt.ID, same[0].ID); !receipt.Duplicate {
					originals++
				}
			}
			equal(r, originals, 1)
		}
		equal(r, r.counts("q"), pawl.Counts{Ready: keys})
		equal(r, r.counts("plain"), pawl.Counts{Ready: keys * senders})
	})
}

func TestACallersSnapshotDoesNotHideAKey(t *testing.T) {
	eachServer(t, func(r *rig) {
		tx := r.begin()
		r.addIn(tx, "takes the snapshot", pawl.Key("early"))
		id := r.add("a", pawl.Key("k"))
		receipts, err := r.EnqueueTx(r.ctx, tx, request("q", "partner", pawl.Key("p")), request("q", "a", pawl.Key("k")))
		r.ok(err)
		equal(r, receipts[1], pawl.Receipt{ID: id, Duplicate: true})
		respelled, err := r.EnqueueTx(r.ctx, tx, pawl.Request{Queue: "q", Key: "k", Payload: []byte(`"\u0061"`)})
		r.ok(err)
		equal(r, respelled[0].ID, id)
		revived, err := r.declare().ReviveTx(r.ctx, tx, "k")
		equal(r, revived || err != nil, false)
		_, err = r.declare().ReviveTx(r.ctx, tx, "missing")
		r.is(err, pawl.ErrNotFound)

		// None of that locked a gap that other jobs need.
		large := strings.Repeat("x", 5000)
		r.add(large, pawl.Key("m"))
		r.settle(r.take("a", large), nil)
		r.ok(tx.Commit())
		r.take("takes the snapshot", "partner")
	})
}

func TestAnOpenTransactionHoldsUpOnlyItsOwnKey(t *testing.T) {
	eachServer(t, func(r *rig) {
		tx := r.begin()
		held := r.addIn(tx, "a", pawl.Key("held"))
		stuck := make(chan []pawl.Receipt)
		go func() {
			receipts, _ := r.Enqueue(r.ctx, request("q", "a", pawl.Key("held")))
			stuck <- receipts
		}()
		others := make(chan error)
		for i := range 50 {
			go func() {
				_, err := r.Enqueue(r.ctx, request("q", "other", pawl.Key(fmt.Sprint(i))))
				others <- err
			}()
		}
		for range 50 {
			r.ok(receive(r, others))
		}
		r.settle(r.claim(100), nil) // claims and settles take no gap locks either
		equal(r, r.counts("q"), pawl.Counts{Done: 50})
		r.ok(tx.Commit())
		equal(r, receive(r, stuck), []pawl.Receipt{{ID: held.ID, Duplicate: true}})
	})
}

func TestACancelledCallerStoresNothing(t *testing.T) {
	each(t, func(r *rig) {
		ctx, cancel := context.WithCancel(r.ctx)
		cancel()
		_, err := r.Enqueue(ctx, request("q", "a"))
		r.is(err, context.Canceled)
		r.take()
	})
}
