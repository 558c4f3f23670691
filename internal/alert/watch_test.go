package alert

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

func TestEachDeathIsToldOnceAcrossNodes(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		ding, feishu, wecom := r.add(typeDingTalk, English, guarded), r.add(typeFeishu, English, guarded), r.add(typeWeCom, "")
		r.start(2).kill("mail", "the mailbox is full", 3)
		r.pass(deadGap + sendGap)
		has(t, r.only(ding), "Dead letters: mail (3 new)", "Errors: the mailbox is full", testAddress+"/console/dead?queue=mail")
		has(t, r.only(feishu), "Dead letters: mail (3 new)")
		has(t, r.only(wecom), "死信：mail（新增 3 条）", "错误：the mailbox is full")

		// The count of dead jobs is the same before and after.
		must(r.app.RetryAll(t.Context(), pawl.Filter{Queue: "mail", State: pawl.Dead}, nil))
		r.work("mail", 3, pawl.Permanent(errors.New("still full")))
		// This one's worker vanishes.
		r.check(r.app.Configure(t.Context(), "video", pawl.Settings{Retry: pawl.RetryPolicy{Attempts: 1}}))
		r.enqueue("video", "{}", 1)
		must(r.app.Claim(t.Context(), "video", pawl.ClaimOptions{Lease: time.Second}))
		r.pass(sendGap)
		r.start(2).skip(time.Hour)
		r.expect("Dead letters: mail (3 new)", "Dead letters: mail (3 new)", "Dead letters: video (1 new)")
	})
}

func TestADeathJustAfterAnAlertArrivesWithinAMinute(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeWeCom, English)
	r.start(1).kill("mail", "first", 1)
	r.pass(watchGap)
	r.kill("mail", "second", 1)
	r.pass(deadGap - 2*watchGap)
	r.raise(Alert{Kind: LowStock}) // and this one takes the robot's turn
	r.pass(time.Minute - deadGap)
	has(t, fmt.Sprint(robot.Messages()), "Errors: first", "Errors: second", "2 in all")
}

var flood = flag.Int("flood", 400, "how many dead letters TestAFloodIsAFewShortMessages makes")

func TestAFloodIsAFewShortMessages(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeDingTalk, English)
	r.start(1)
	const bursts = 20
	for i := range bursts {
		for left := *flood / bursts; left > 0; left -= pawl.MaxBatch {
			r.kill("mail", fmt.Sprint("cause ", i), min(left, pawl.MaxBatch))
		}
		r.pass(watchGap)
	}
	r.pass(3 * time.Minute)
	told := must(query.Value[int](t.Context(), r.store, "SELECT SUM(number) FROM pawl_alerts"))
	if messages := robot.Messages(); told != *flood || len(messages) > 4 || len(fmt.Sprint(messages)) > 1000 {
		t.Errorf("%d were told of, in %q", told, messages)
	}
}

func TestADeathIsToldThoughADiscardOffsetsIt(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeWeCom, English)
	discard := func(queue string) {
		must(r.app.CancelAll(t.Context(), pawl.Filter{Queue: queue, State: pawl.Dead}, nil))
	}
	// Of those from before there were alerts, only what is still dead is news.
	r.kill("mail", "dealt with", 5)
	r.kill("sms", "dealt with", 5)
	discard("mail")
	discard("sms")
	r.kill("mail", "old", 1)
	r.start(1)
	discard("mail")
	r.kill("mail", "new", 1)
	r.kill("video", "brief", 2)
	discard("video")
	r.skip(deadGap)
	r.skip(deadGap)
	r.expect("Dead letters: mail (1 new)", "Dead letters: mail (1 new)", "Dead letters: video (2 new)")
	has(t, robot.Messages()[1], "Errors: new\n", "All have been retried or discarded since.")
}

func TestOnlyFreshErrorsAreQuoted(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeWeCom, English)
	r.start(1).kill("mail", "old", 3)
	r.skip(deadGap)
	r.kill("mail", "new", 1)
	r.skip(deadGap)
	has(t, robot.Messages()[1], "(1 new)", "4 in all", "Errors: new\n")
}

func TestAQueueFallsBehindAndCatchesUp(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeFeishu, English)
	r.start(1).enqueue("mail", "{}", 7)
	r.skip(5*time.Minute - watchGap)
	r.expect()
	r.pass(watchGap)
	r.skip(time.Hour)
	has(t, r.only(robot), "Queue falling behind: mail (7 ready)", "waiting for 5m, with 0 running", testAddress+"/console/queues/mail")
	r.skip(reminderGap)
	r.work("mail", 7, nil)
	r.pass(time.Minute)
	r.expect("Queue falling behind: mail (7 ready)", "Queue falling behind: mail (7 ready)", "Queue caught up: mail")
}

func TestWorkThatIsMeantToWaitIsNotBehind(t *testing.T) {
	r := onSQLite(t)
	r.add(typeFeishu, English)
	r.options.Rules.Queues = map[string]QueueRules{"archive": {never}, "patient": {Patience(2 * time.Hour)}}
	r.check(r.app.Configure(t.Context(), "mail", pawl.Settings{DeadTo: "copies"}))
	r.check(r.app.Pause(t.Context(), "paused"))
	for _, queue := range []string{"archive", "patient", "copies", "paused"} {
		r.enqueue(queue, "{}", 1)
	}
	must(pawl.NewQueue[int](r.app, "delayed").Enqueue(t.Context(), 1, pawl.Delay(time.Hour)))
	r.start(1).skip(time.Hour)
	r.check(r.app.Resume(t.Context(), "paused"))
	r.pass(watchGap)
	r.skip(4 * time.Minute)
	r.expect()
	r.skip(time.Minute)
	r.skip(time.Hour)
	r.expect("Queue falling behind: delayed (1 ready)", "Queue falling behind: paused (1 ready)", "Queue falling behind: patient (1 ready)")
}

func TestARateLimitedQueueIsBehindOnlyIfItStallsOrGrows(t *testing.T) {
	r := onSQLite(t)
	r.add(typeFeishu, English)
	for _, queue := range []string{"draining", "growing", "stalled"} {
		r.check(r.app.Configure(t.Context(), queue, pawl.Settings{Rate: pawl.Rate{Limit: 2, Per: time.Minute}}))
		r.enqueue(queue, "{}", 100)
	}
	r.start(1)
	for range 5 {
		r.work("draining", 2, nil)
		r.work("growing", 2, nil)
		r.enqueue("growing", "{}", 3)
		r.skip(time.Minute)
	}
	r.expect("Queue falling behind: growing (105 ready)", "Queue falling behind: stalled (100 ready)")
}

func TestAQueueWhoseDestinationStaysDownIsBehind(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeFeishu, English)
	// A queue of copies that someone works is like any other.
	r.check(r.app.Configure(t.Context(), "mail", pawl.Settings{DeadTo: "outbox"}))
	r.start(1).enqueue("outbox", "{}", 1)
	for range 4 {
		// The watch sees no back-off, and no job that has been ready for long.
		r.work("outbox", 1, pawl.Unavailable(time.Second, errors.New("refused")))
		r.skip(100 * time.Second)
	}
	has(t, r.only(robot), "Queue falling behind: outbox", "waiting for 5m", "Its destination is unavailable.")
	r.work("outbox", 1, nil)
	r.skip(watchGap)
	r.expect("Queue falling behind: outbox (1 ready)", "Queue caught up: outbox")
}

func TestAKeyKeepsRepeatsQuiet(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		r.add(typeWeCom, English)
		r.start(2)
		low := Alert{Kind: LowStock, Subject: "cards", Key: "cards", Quiet: time.Hour}
		for range 2 {
			for _, node := range r.nodes {
				r.check(node.store.Tx(t.Context(), func(tx *db.Tx) error { return node.RaiseTx(t.Context(), tx, low) }))
			}
			r.pass(watchGap)
		}
		undone := errors.New("undone")
		if err := r.store.Tx(t.Context(), func(tx *db.Tx) error {
			r.check(r.RaiseTx(t.Context(), tx, Alert{Kind: OrderNeedsPerson}))
			return undone
		}); !errors.Is(err, undone) {
			t.Fatal(err)
		}
		r.raise(Alert{Kind: BrokenKey, Key: "cards"})
		r.skip(time.Hour)
		r.raise(low)
		r.pass(watchGap)
		r.expect("Low stock: cards", "Broken key file", "Low stock: cards")
		if d := must(r.Destinations(t.Context()))[0]; d.Pending != 1 || d.Messages != 2 {
			t.Errorf("got %+v", d)
		}
	})
}

func TestASourceIsAskedAndOneThatFailsStopsNothing(t *testing.T) {
	r := onSQLite(t)
	r.add(typeWeCom, English)
	r.start(1).Poll(func(context.Context) ([]Alert, error) { return nil, errors.New("broken") })
	r.Poll(func(context.Context) ([]Alert, error) { return []Alert{{Kind: CertificateExpiry, Key: "a"}}, nil })
	r.pass(3 * watchGap)
	r.expect("Certificate expiring")
}

func TestCancellingTheWatchDoesNotSilenceAlerts(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeWeCom, English)
	r.start(1)
	if n := must(r.engine.CancelAll(t.Context(), pawl.Filter{State: pawl.Waiting}, nil)); n != 1 {
		t.Fatalf("cancelled %d", n)
	}
	r.kill("mail", "gone", 1)
	r.pass(watchGap)
	has(t, r.only(robot), "mail")
}

func TestWithNoDestinationNothingRuns(t *testing.T) {
	r := onSQLite(t)
	r.check((*Service)(nil).Raise(t.Context(), Alert{Kind: LowStock}))
	r.start(1).raise(Alert{Kind: LowStock})
	stored := must(query.Value[int](t.Context(), r.store, "SELECT COUNT(*) FROM pawl_alert_inbox"))
	if queues := must(r.engine.Queues(t.Context())); len(queues)+stored > 0 {
		t.Errorf("there are %d alerts, and %v", stored, queues)
	}
	if _, err := r.SendTest(t.Context(), "admin"); !errors.Is(err, ErrNoDestination) {
		t.Errorf("got %v", err)
	}

	// Nor does anything stay behind once destinations are taken out.
	r.add(typeWeCom, English).Down.Store(true)
	r.start(1).raise(Alert{Kind: LowStock})
	r.pass(watchGap)
	r.options.Destinations = nil
	r.start(1)
	if next := must(r.engine.Drain(t.Context())); next.Before(r.now().Add(time.Second)) && !next.IsZero() {
		t.Errorf("something is due at %v", next)
	}
	for _, q := range must(r.engine.Queues(t.Context())) {
		if q.Counts.Waiting+q.Counts.Ready > 0 {
			t.Errorf("%s has %+v", q.Name, q.Counts)
		}
	}

	// One that is put back starts from then.
	r.skip(time.Hour)
	robot := r.add(typeWeCom, English)
	r.start(1).raise(Alert{Kind: BrokenKey})
	r.pass(watchGap)
	lacks(t, r.only(robot), "Low stock")
}

func TestTheLogIsPrunedOnlyOnceSent(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeWeCom, English)
	robot.Down.Store(true)
	r.start(1).raiseMany(keptAlerts+200, func(i int) Alert { return Alert{Kind: OrderNeedsPerson, Subject: strconv.Itoa(i)} })
	r.pass(watchGap)
	robot.Down.Store(false)
	r.pass(outageWait)
	has(t, r.only(robot), "1,170 more left out")
	r.raise(Alert{Kind: LowStock})
	r.pass(watchGap)
	if kept := must(query.Value[int](t.Context(), r.store, "SELECT COUNT(*) FROM pawl_alerts")); kept != keptAlerts {
		t.Errorf("%d are kept", kept)
	}
}

func (r *rig) raiseMany(n int, alert func(i int) Alert) {
	r.check(r.store.Tx(r.t.Context(), func(tx *db.Tx) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = r.RaiseTx(r.t.Context(), tx, alert(i))
		}
		return err
	}))
}
