package pawl_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/testdb"
)

func TestAnUnknownCommitIsNeverRunAgain(t *testing.T) {
	eachServer(t, func(r *rig) {
		proxy := testdb.NewProxy(r.t, r.url)
		node := r.nodeAt(proxy.URL)
		proxy.LoseCommitReply("plain")
		_, err := node.Enqueue(r.ctx, request("q", "plain"), request("q", "keyed", pawl.Key("k")))
		r.is(err, pawl.ErrUnknown)
		node.add("keyed", pawl.Key("k"))
		r.take("plain", "keyed")
	})
}

func TestAnEffectHappensOnceWhenItsCommitReplyIsLost(t *testing.T) {
	eachServer(t, func(r *rig) {
		r.exec("CREATE TABLE effects (id BIGINT NOT NULL)")
		proxy := testdb.NewProxy(r.t, r.url)
		node := r.nodeAt(proxy.URL)
		var runs atomic.Int64
		node.declare().Handle(func(_ context.Context, job *textJob) error {
			runs.Add(1)
			job.OnDone(effect(job.ID))
			proxy.LoseCommitReply("INSERT INTO effects")
			return nil
		})
		id := r.add("a")
		node.pass(0)
		r.expect(id, pawl.Done, 1)
		equal(r, [2]int64{runs.Load(), r.effects()}, [2]int64{1, 1})
	})
}

func TestAWorkerOutlastsAnOutage(t *testing.T) {
	eachServer(t, func(r *rig) {
		proxy := testdb.NewProxy(r.t, r.url)
		attempts := make(chan pawl.Attempt, 10)
		node := r.nodeAt(proxy.URL, pawl.WithObserver(func(a pawl.Attempt) { attempts <- a }))
		started, causes := make(chan struct{}), make(chan error)
		node.declare(pawl.LeaseTime(time.Second)).Handle(func(ctx context.Context, job *textJob) error {
			if job.Payload == "before" {
				close(started)
				<-ctx.Done()
				causes <- context.Cause(ctx)
			}
			return nil
		})
		r.add("before")
		node.run()
		receive(r, started)

		proxy.SetDown(true)
		r.is(receive(r, causes), pawl.ErrLeaseLost) // it cannot know that it still holds the job
		_, err := node.Enqueue(r.ctx, request("q", "refused"))
		r.is(err, db.ErrUnavailable)
		r.ok(r.Pause(r.ctx, "q"))
		r.add("during")

		proxy.SetDown(false)
		receive(r, attempts)
		node.take()
		r.ok(r.Resume(r.ctx, "q"))
		receive(r, attempts)
		equal(r, r.counts("q"), pawl.Counts{Done: 2})
	})
}

func TestLeasesAreRenewedWhenThePoolIsExhausted(t *testing.T) {
	eachServer(t, func(r *rig) {
		id := r.add("a")
		lease := r.take("a")[0]
		pool := r.store.DB()
		for pool.Stats().InUse < pool.Stats().MaxOpenConnections {
			conn, err := pool.Conn(r.ctx)
			r.ok(err)
			defer conn.Close()
		}
		until, err := r.Extend(r.ctx, pawl.Renewal{ID: id, Token: lease.Token, Lease: time.Hour})
		r.ok(err)
		equal(r, until, epoch.Add(time.Hour))
	})
}

func TestALockedJobCostsOthersNeitherRenewalNorRescue(t *testing.T) {
	eachServer(t, func(r *rig) {
		r.addMany("q", 3)
		leases := r.claim(3)
		_, err := r.begin().ExecContext(r.ctx, fmt.Sprintf("SELECT id FROM pawl_jobs WHERE id = %d FOR UPDATE", leases[0].ID))
		r.ok(err)
		_, err = r.Extend(r.ctx, pawl.Renewal{ID: leases[1].ID, Token: leases[1].Token, Lease: time.Hour})
		r.ok(err)
		r.pass(time.Minute)
		r.take("2")
	})
}

func TestWorkGoesOnWhileASnapshotIsHeld(t *testing.T) {
	eachServer(t, func(r *rig) {
		tx := r.begin()
		r.addIn(tx, "uncommitted", inGroup)
		r.declare(pawl.Retention(time.Second)).Handle(func(context.Context, *textJob) error { return nil })
		r.addMany("q", 300)
		r.addMany("q", 5, inGroup)
		r.pass(0)
		equal(r, r.counts("q"), pawl.Counts{Done: 305})
		r.pass(time.Hour)
		equal(r, r.counts("q"), pawl.Counts{})
	})
}

func TestThroughPgBouncer(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.URL(t, testdb.PgBouncer), nil)
	worker, attempts := r.observed()
	worker.declare(pawl.Retry(0)).Handle(func(_ context.Context, job *textJob) error {
		if job.Attempt == 1 {
			return errBoom
		}
		return job.SetResult(job.Payload)
	})
	worker.run()
	var wg sync.WaitGroup
	for i := range 40 {
		wg.Go(func() {
			if _, err := r.Enqueue(r.ctx, request("q", "🦀", pawl.Key(fmt.Sprint(i)), pawl.Group(fmt.Sprint(i%8)))); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	for range 80 {
		receive(r, attempts)
	}
	equal(r, r.counts("q"), pawl.Counts{Done: 40})
	equal(r, string(r.job(r.add("🦀", pawl.Key("0"), pawl.Group("0"))).Result), `"🦀"`)
}

func TestNodesThatStartTogetherAllMigrate(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.SQLite, testdb.Postgres, testdb.PgBouncer, testdb.MySQL, testdb.MariaDB}, func(t *testing.T, url string) {
		var wg sync.WaitGroup
		for range 4 {
			store := testdb.Open(t, url)
			wg.Go(func() {
				client, err := pawl.New(t.Context(), store)
				if err == nil {
					_, err = client.Enqueue(t.Context(), request("q", "a"))
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		r := newRig(t, url, nil)
		equal(r, r.counts("q"), pawl.Counts{Ready: 4})

		r.exec("INSERT INTO pawl_schema (name, version) VALUES ('engine', 999)")
		if _, err := pawl.New(r.ctx, r.store); err == nil || !strings.Contains(err.Error(), "from a newer Pawl") {
			t.Errorf("got %v for a newer database", err)
		}
	})
}

func TestAnUnknownClaimSpendsNoAttempt(t *testing.T) {
	eachServer(t, func(r *rig) {
		proxy := testdb.NewProxy(r.t, r.url)
		node, id := r.nodeAt(proxy.URL), r.add("a")
		proxy.LoseCommitReply("fence = fence + 1")
		_, err := node.Claim(r.ctx, "q", pawl.ClaimOptions{})
		r.is(err, pawl.ErrUnknown)
		leases, err := r.Claim(r.ctx, "q", pawl.ClaimOptions{Wait: patience})
		r.ok(err)
		equal(r, leases[0].Fence, 2)
		r.expect(id, pawl.Running, 1)
	})
}

func TestASilentNodeKeepsNoLocksAndStillStops(t *testing.T) {
	t.Parallel()
	var servers sync.WaitGroup // side by side, since each waits out the server's limit on idling
	for _, kind := range []string{testdb.Postgres, testdb.MySQL, testdb.MariaDB} {
		servers.Go(func() {
			t.Run(kind, func(t *testing.T) {
				r := newRig(t, testdb.URL(t, kind), stoppedClock())
				r.declare(pawl.Concurrency(5))
				id := r.add("a")
				r.addMany("other", 1)
				proxy := testdb.NewProxy(t, r.url)
				silent := r.nodeAt(proxy.URL)
				proxy.StallCommit("UPDATE pawl_queues")
				ctx, cancel := context.WithTimeout(r.ctx, 2*time.Second)
				defer cancel()
				err := silent.store.Tx(ctx, func(tx *db.Tx) error {
					_, err := tx.ExecContext(ctx, "UPDATE pawl_queues SET paused = 1")
					return err
				})
				r.is(err, pawl.ErrUnknown)

				limited := make(chan []*pawl.Lease, 1)
				go func() {
					leases, _ := r.Claim(r.ctx, "q", pawl.ClaimOptions{})
					limited <- leases
				}()
				leases, err := r.Claim(r.ctx, "other", pawl.ClaimOptions{})
				r.ok(err)
				equal(r, len(leases), 1)
				equal(r, receive(r, limited)[0].ID, id)
			})
		})
	}
	servers.Wait()
}

func TestADatabaseErrorDoesNotTurnASuccessIntoAFailure(t *testing.T) {
	each(t, func(r *rig) {
		id := r.add("a")
		lease := r.take("a")[0]
		r.exec("ALTER TABLE pawl_finished RENAME TO elsewhere")
		equal(r, r.report(lease, nil).Err != nil, true)
		r.exec("ALTER TABLE elsewhere RENAME TO pawl_finished")
		r.ok(r.report(lease, nil).Err)
		r.expect(id, pawl.Done, 1)
	})
}

func TestAWorkerWaitsForItsQueuesSettings(t *testing.T) {
	eachServer(t, func(r *rig) {
		r.addMany("q", 10)
		proxy := testdb.NewProxy(r.t, r.url)
		node := r.nodeAt(proxy.URL, pawl.WithGracePeriod(0))
		node.run()
		proxy.SetDown(true)
		q := node.declare(pawl.Concurrency(1))
		proxy.SetDown(false)
		started, _ := untilStopped(q)
		receive(r, started)
		equal(r, r.counts("q"), pawl.Counts{Running: 1, Ready: 9})
	})
}
