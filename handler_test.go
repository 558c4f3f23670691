package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

type textJob = pawl.Job[string]

func (r *rig) createEffects() { r.exec("CREATE TABLE effects (id BIGINT NOT NULL PRIMARY KEY)") }

func (r *rig) effects() int64 { return r.number("SELECT COUNT(*) FROM effects") }

func effect(id pawl.ID) func(context.Context, *db.Tx) error {
	return func(ctx context.Context, tx *db.Tx) error {
		_, err := query.Exec(ctx, tx, "INSERT INTO effects (id) VALUES (?)", int64(id))
		return err
	}
}

func TestHandlerOutcomes(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry()).Handle(func(_ context.Context, job *textJob) error {
			switch job.Payload {
			case "panic":
				panic("oops")
			case "exit":
				runtime.Goexit()
			case "huge":
				return job.SetResult(strings.Repeat("x", pawl.MaxPayload))
			}
			return job.SetResult(len(job.Payload))
		})
		fine, panics, exits, huge := r.add("fine"), r.add("panic"), r.add("exit"), r.add("huge")
		undecodable, err := pawl.NewQueue[int](r.Client, "q").Enqueue(r.ctx, 7)
		r.ok(err)
		unhandled := r.addMany("unknown", 1)[0].ID
		r.pass(0)
		equal(r, string(r.expect(fine, pawl.Done, 1).Result), "4")
		r.expect(unhandled, pawl.Ready, 0)
		for id, cause := range map[pawl.ID]string{
			panics: "panic: oops", exits: "the handler ended", huge: "result is # bytes", undecodable.ID: "decode the payload",
		} {
			if job := r.expect(id, pawl.Dead, 1); !strings.HasPrefix(job.Cause, cause) {
				r.t.Errorf("got cause %q, want %q", job.Cause, cause)
			}
		}
	})
}

func TestOnDoneFailsAloneAndWritesNothing(t *testing.T) {
	each(t, func(r *rig) {
		r.createEffects()
		next := pawl.NewQueue[string](r.Client, "next")
		r.declare(pawl.Retry(time.Hour)).HandleBatch(20, func(_ context.Context, jobs []*textJob) error {
			for _, job := range jobs {
				job.OnDone(effect(job.ID))
				job.OnDone(func(ctx context.Context, tx *db.Tx) error {
					switch job.Payload {
					case "3":
						return effect(job.ID)(ctx, tx) // breaks the primary key
					case "7":
						panic("oops")
					case "11":
						return pawl.Permanent(errBoom)
					case "15":
						return db.ErrUnavailable // some other database's
					}
					_, err := next.EnqueueTx(ctx, tx, job.Payload, inGroup)
					return err
				})
			}
			return nil
		})
		r.addMany("q", 20)
		r.pass(0)
		equal(r, r.counts("q"), pawl.Counts{Done: 16, Waiting: 3, Dead: 1})
		equal(r, r.counts("next"), pawl.Counts{Ready: 1, Blocked: 15})
		equal(r, r.effects(), 16)
	})
}

func TestOnDoneBehindALockHoldsUpNoNeighbour(t *testing.T) {
	eachServer(t, func(r *rig) {
		r.createEffects()
		receipts := r.addMany("q", 10)
		tx := r.begin()
		r.ok(effect(receipts[0].ID)(r.ctx, r.store.Join(tx)))
		worker, attempts := r.observed()
		worker.declare().HandleBatch(10, func(_ context.Context, jobs []*textJob) error {
			for _, job := range jobs {
				job.OnDone(effect(job.ID))
			}
			return nil
		})
		worker.run()
		for range 9 {
			equal(r, receive(r, attempts).State, pawl.Done)
		}
		r.ok(tx.Rollback())
		equal(r, receive(r, attempts).State, pawl.Done)
		equal(r, r.effects(), 10)
	})
}

func TestAHandlerThatLostItsLeaseHasNoEffect(t *testing.T) {
	each(t, func(r *rig) {
		r.createEffects()
		id := r.add("a")
		frozen, thawed, checkpoints := make(chan struct{}), make(chan struct{}), make(chan error, 2)
		worker := r.node()
		worker.declare().Handle(func(ctx context.Context, job *textJob) error {
			checkpoints <- job.Checkpoint(ctx, effect(100))
			close(frozen)
			<-thawed
			checkpoints <- job.Checkpoint(context.WithoutCancel(ctx), effect(101))
			job.OnDone(effect(102))
			return nil
		}, pawl.Workers(1))
		stop := worker.run()
		receive(r, frozen)
		for len(r.claim(1)) == 0 { // a renewal may get in between
			r.pass(time.Minute)
		}
		close(thawed)
		r.ok(receive(r, checkpoints))
		r.is(receive(r, checkpoints), pawl.ErrLeaseLost)
		stop()
		r.expect(id, pawl.Running, 2)
		equal(r, r.effects(), 1)
	})
}

func TestALeaseIsRenewedWhileItsHandlerLives(t *testing.T) {
	eachLive(t, func(r *rig) {
		const lease = 3 * time.Second
		worker, attempts := r.observed()
		worker.declare(pawl.LeaseTime(lease)).Handle(func(ctx context.Context, _ *textJob) error {
			select {
			case <-time.After(lease * 3 / 2):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		id := r.add("a")
		r.run()
		worker.run()
		receive(r, attempts)
		r.expect(id, pawl.Done, 1)
	})
}

// untilStopped handles jobs by waiting for their context, and reports its start and its cause.
func untilStopped(q *pawl.Queue[string]) (started <-chan pawl.ID, causes <-chan error) {
	starts, ends := make(chan pawl.ID, 10), make(chan error, 10)
	q.Handle(func(ctx context.Context, job *textJob) error {
		starts <- job.ID
		<-ctx.Done()
		ends <- context.Cause(ctx)
		return ctx.Err()
	})
	return starts, ends
}

func TestCancellingAJobStopsItsHandlerOnAnyNode(t *testing.T) {
	each(t, func(r *rig) {
		worker := r.node()
		started, causes := untilStopped(worker.declare(pawl.LeaseTime(3 * time.Second)))
		worker.run()
		for _, canceller := range []*rig{worker, r} {
			id := worker.add("a")
			receive(r, started)
			r.ok(canceller.Cancel(r.ctx, id))
			r.is(receive(r, causes), pawl.ErrLeaseLost)
			equal(r, r.expect(id, pawl.Cancelled, 1).Cause, "cancelled on request")
		}
	})
}

func TestTheTimeLimitFailsAnAttempt(t *testing.T) {
	each(t, func(r *rig) {
		_, causes := untilStopped(r.declare(pawl.Timeout(20*time.Millisecond), pawl.Retry()))
		id := r.add("a")
		r.pass(0)
		r.is(receive(r, causes), pawl.ErrTimeout)
		equal(r, r.expect(id, pawl.Dead, 1).Cause, "the attempt passed its time limit: context deadline exceeded")
	})
}

func TestAHandlerThatIgnoresItsTimeLimitLosesItsJob(t *testing.T) {
	eachLive(t, func(r *rig) {
		worker, attempts := r.observed()
		release := make(chan struct{})
		defer close(release)
		worker.declare(pawl.Timeout(50*time.Millisecond), pawl.LeaseTime(300*time.Millisecond), pawl.Retry()).
			Handle(func(context.Context, *textJob) error { <-release; return nil })
		r.add("a")
		worker.run()
		equal(r, receive(r, attempts).State, pawl.Dead)
	})
}

func TestShutdownFinishesOrHandsBack(t *testing.T) {
	each(t, func(r *rig) {
		worker := r.node(pawl.WithGracePeriod(time.Second))
		started, stopping, release := make(chan struct{}, 3), make(chan struct{}), make(chan struct{})
		defer close(release)
		worker.declare(pawl.Retry()).Handle(func(ctx context.Context, job *textJob) error {
			started <- struct{}{}
			switch job.Payload {
			case "quick":
				<-stopping
			case "slow":
				<-ctx.Done()
			case "deaf":
				<-release
			}
			return ctx.Err()
		})
		quick, slow, deaf := r.add("quick"), r.add("slow"), r.add("deaf")
		ctx, cancel := context.WithCancel(r.ctx)
		stopped := make(chan error)
		go func() { stopped <- worker.Run(ctx) }()
		for range 3 {
			receive(r, started)
		}
		cancel()
		close(stopping)
		r.ok(receive(r, stopped))
		r.expect(quick, pawl.Done, 1)
		r.expect(slow, pawl.Ready, 0)
		r.expect(deaf, pawl.Ready, 0)
	})
}

func TestAWorkerHoldsNoMoreThanItsSlots(t *testing.T) {
	each(t, func(r *rig) {
		r.addMany("q", 10)
		worker := r.node(pawl.WithGracePeriod(0))
		started := make(chan struct{}, 10)
		worker.declare().Handle(func(ctx context.Context, _ *textJob) error {
			started <- struct{}{}
			<-ctx.Done()
			return ctx.Err()
		}, pawl.Workers(3))
		worker.run()
		for range 3 {
			receive(r, started)
		}
		equal(r, len(r.claim(10)), 7)
	})
}

func TestABatchHasAnOutcomeForEachJob(t *testing.T) {
	each(t, func(r *rig) {
		var sizes [5]atomic.Int64
		r.declare(pawl.Retry(time.Hour)).HandleBatch(4, func(_ context.Context, jobs []*textJob) error {
			sizes[len(jobs)].Add(1)
			if len(jobs) < 4 {
				return errBoom
			}
			jobs[1].Fail(pawl.Permanent(errBoom))
			return nil
		})
		r.addMany("q", 10)
		r.pass(0)
		equal(r, [2]int64{sizes[4].Load(), sizes[2].Load()}, [2]int64{2, 1})
		equal(r, r.counts("q"), pawl.Counts{Done: 6, Dead: 2, Waiting: 2})
	})
}

func TestCancellingOneOfABatchSparesTheOthers(t *testing.T) {
	each(t, func(r *rig) {
		receipts := r.addMany("q", 3)
		r.declare(pawl.Retry()).HandleBatch(3, func(ctx context.Context, jobs []*textJob) error {
			if len(jobs) == 3 {
				return errors.Join(r.Cancel(r.ctx, jobs[0].ID), ctx.Err())
			}
			return nil
		})
		r.pass(0)
		equal(r, r.counts("q"), pawl.Counts{Done: 2, Cancelled: 1})
		r.expect(receipts[1].ID, pawl.Done, 1)
	})
}

func TestHooks(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(0))
		var seen []string
		r.Hook("q", pawl.Hooks{
			BeforeRun: func(_ context.Context, job *pawl.Lease) error {
				if string(job.Payload) == `"stale"` {
					return pawl.Cancel("no longer matches")
				}
				job.Payload = []byte(`"fresh"`)
				return nil
			},
			OnSettle: func(_ context.Context, tx *db.Tx, job pawl.Settlement) error {
				if job.Key == "poison" {
					return errors.New("hook broke")
				}
				tx.AfterCommit(func() { seen = append(seen, fmt.Sprintf("%s %s %s %s", job.Key, job.Payload, job.State, job.Error)) })
				return nil
			},
		})
		r.add("stale", pawl.Key("s"))
		r.add("a", pawl.Key("a"))
		r.settle(r.claim(1), errBoom)
		r.take("fresh")
		r.pass(time.Minute)
		r.add("b", pawl.Key("b"))
		r.settle(r.take("fresh"), nil)
		equal(r, seen, []string{
			`s "stale" cancelled no longer matches`, `a "a" ready boom`,
			`a "a" dead the lease ran out: the worker crashed, stalled or lost its connection`, `b "b" done `,
		})

		poison := r.add("p", pawl.Key("poison"))
		for range 2 {
			equal(r, r.report(r.take("fresh")[0], nil).Err.Error(), "the attempt failed while being completed: hook broke")
		}
		r.expect(poison, pawl.Dead, 2)
	})
}

func TestTheTraceReachesTheHandler(t *testing.T) {
	each(t, func(r *rig) {
		state, err := trace.ParseTraceState("vendor=1")
		r.ok(err)
		sent := trace.NewSpanContext(trace.SpanContextConfig{
			TraceID: trace.TraceID{1, 2}, SpanID: trace.SpanID{3}, TraceFlags: trace.FlagsSampled, TraceState: state, Remote: true,
		})
		var got trace.SpanContext
		q := r.declare()
		q.Handle(func(ctx context.Context, _ *textJob) error { got = trace.SpanContextFromContext(ctx); return nil })
		_, err = q.Enqueue(trace.ContextWithSpanContext(r.ctx, sent), "a")
		r.ok(err)
		r.pass(0)
		equal(r, got, sent)
	})
}

func TestCheckpointsKeepTheLeaseUntilTheTimeLimit(t *testing.T) {
	eachLive(t, func(r *rig) {
		var last, cause error
		r.declare(pawl.LeaseTime(2*time.Second), pawl.Timeout(3*time.Second), pawl.Retry()).Handle(func(ctx context.Context, job *textJob) error {
			for last == nil {
				last = job.Checkpoint(context.WithoutCancel(ctx), func(context.Context, *db.Tx) error {
					time.Sleep(200 * time.Millisecond) // renewals find the job locked
					return nil
				})
			}
			cause = context.Cause(ctx)
			return last
		})
		r.add("a")
		_, err := r.Drain(r.ctx)
		r.ok(err)
		equal(r, [2]error{last, cause}, [2]error{pawl.ErrTimeout, pawl.ErrTimeout})
	})
}

func TestAHookThatPutsJobsOffDoesNotSpin(t *testing.T) {
	each(t, func(r *rig) {
		id := r.add("a")
		r.Hook("q", pawl.Hooks{BeforeRun: func(context.Context, *pawl.Lease) error { return pawl.NotBefore(epoch) }})
		equal(r, len(r.claim(1)), 0)
		r.expect(id, pawl.Waiting, 0)
	})
}
