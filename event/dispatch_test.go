package event_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/testdb"
)

var (
	handled  = event.Topic{Name: "a", Sink: event.ToHandler()}
	errNoWay = errors.New("no way")
)

// refusing fails each batch with a number that is bad.
func refusing(err error, bad func(int) bool) func([]int) error {
	return func(numbers []int) error {
		if slices.ContainsFunc(numbers, bad) {
			return err
		}
		return nil
	}
}

func TestBatchesLeaveByAgeOrSize(t *testing.T) {
	onEach(t, func(n node) {
		n = n.with(handled, event.Topic{Name: "b", Sink: event.ToHandler(), BatchSize: 30})
		var sizes []int
		for _, topic := range []string{"a", "b"} {
			n.handle(topic, func(numbers []int) error { sizes = append(sizes, len(numbers)); return nil })
		}
		for i := range 40 {
			n.add(numbered("a", i, i+1)...)
		}
		n.advance(999 * time.Millisecond)
		equal(n.t, len(sizes), 0)
		n.advance(time.Millisecond)
		n.add(numbered("a", 40, 1039)...)
		n.advance(0)
		n.add(numbered("a", 1039, 1040)...)
		n.advance(0)
		n.add(numbered("b", 1040, 1110)...)
		n.advance(0)
		equal(n.t, sizes, []int{40, 1000, 30, 30, 10})
		n.expectSeen(1110)
		equal(n.t, n.count("pawl_event_progress"), 0)
	})
}

func TestABacklogLeavesInLargeBatchesOfBoundedBytes(t *testing.T) {
	n := onSQLite(t)
	var sizes []int
	n = n.with(handled, event.Topic{Name: "q", Sink: event.ToQueue("out")})
	n.watch("a", func(events []event.Event) error { sizes = append(sizes, len(events)); return nil })
	n.add(numbered("a", 0, 12_000)...)
	n.advance(0)
	equal(t, sizes, []int{10_000, 2000})

	sizes = nil
	large := event.Event{Topic: "a", Params: []byte(strings.Repeat("1", event.MaxParams))}
	n.add(slices.Repeat([]event.Event{large}, 50)...)
	large.Topic = "q"
	n.add(slices.Repeat([]event.Event{large}, 20)...)
	n.advance(time.Second)
	equal(t, sizes, []int{33, 17})
	equal(t, len(n.jobs("out", pawl.Ready)), 2)
}

func TestAPoisonEventDiesAloneAndCanBeRetried(t *testing.T) {
	onEach(t, func(n node) {
		n = n.with(handled)
		poison := 77
		n.handle("a", refusing(errNoWay, func(i int) bool { return i == poison }))
		n.add(numbered("a", 0, 100)...)
		n.add(numbered("a", 100, 200)...)
		n.advance(time.Second)
		n.expect("a", standing{delivered: 199, retrying: 1})
		n.advance(10 * time.Second)
		n.expect("a", standing{delivered: 199, dead: 1})

		dead := n.jobs(n.stats("a").BadQueue, pawl.Dead)[0]
		var letter event.QueuedBatch
		n.ok(json.Unmarshal(dead.Payload, &letter))
		equal(n.t, string(letter.Events[0].Params), "77")
		poison = -1
		n.ok(n.client.Retry(n.t.Context(), dead.ID))
		n.advance(0)
		n.expect("a", standing{delivered: 200})
		n.expectSeen(200)
	})
}

func TestPoisonIsFoundWhereverItLies(t *testing.T) {
	for name, c := range map[string]struct {
		sent, batchSize int
		bad             func(int) bool
		dead            int64
	}{
		"first of two":   {2, 0, func(i int) bool { return i == 0 }, 1},
		"last of two":    {2, 0, func(i int) bool { return i == 1 }, 1},
		"every fifth":    {25, 0, func(i int) bool { return i%5 == 0 }, 5},
		"the last third": {51, 0, func(i int) bool { return i >= 34 }, 17},
		"a whole batch":  {24, 8, func(i int) bool { return i < 8 }, 8},
		"batches of one": {5, 1, func(i int) bool { return i == 2 }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			n := onSQLite(t).with(event.Topic{Name: "a", Sink: event.ToHandler(), BatchSize: c.batchSize})
			n.handle("a", refusing(errNoWay, c.bad))
			n.add(numbered("a", 0, c.sent)...)
			n.stride(14, 2*time.Second)
			n.expect("a", standing{delivered: int64(c.sent) - c.dead, dead: c.dead})
			n.expectSeen(c.sent - int(c.dead))
		})
	}
}

func TestPoisonInAQuietTopicBlocksNothing(t *testing.T) {
	for _, poison := range []int{1, 9} {
		t.Run(fmt.Sprint(poison), func(t *testing.T) {
			n := onSQLite(t).with(handled)
			n.handle("a", refusing(errNoWay, func(i int) bool { return i < poison }))
			n.add(numbered("a", 0, poison)...)
			n.stride(12, 2500*time.Millisecond)
			n.expect("a", standing{backlog: int64(poison)})
			equal(t, n.stats("a").Trouble, "no way")
			n.add(numbered("a", 100, 101)...)
			n.stride(map[int]int{1: 1, 9: 10}[poison], time.Second)
			n.expectSeen(1)
			n.stride(12, 2*time.Second)
			n.expect("a", standing{delivered: 1, dead: int64(poison)})
		})
	}
}

func TestASinkThatIsDownMakesNoDeadLetters(t *testing.T) {
	for name, c := range map[string]struct {
		err  error
		sent int
		// works says which calls succeed before the sink is mended.
		works func(call int) bool
	}{
		"one event":           {errNoWay, 1, func(int) bool { return false }},
		"a backlog":           {errNoWay, 250, func(int) bool { return false }},
		"in a drain":          {errNoWay, 105, func(call int) bool { return call == 1 }},
		"while being halved":  {errNoWay, 20, func(call int) bool { return call == 2 }},
		"and says so":         {pawl.Unavailable(5*time.Second, errNoWay), 5, func(call int) bool { return call == 2 }},
		"and asks to cancel":  {pawl.Cancel("no way"), 5, func(int) bool { return false }},
		"and gives a new gap": {pawl.RetryIn(5*time.Second, errNoWay), 5, func(int) bool { return false }},
	} {
		t.Run(name, func(t *testing.T) {
			n := onSQLite(t).with(event.Topic{Name: "a", Sink: event.ToHandler(), BatchSize: 100})
			calls, mended := 0, false
			n.handle("a", func([]int) error {
				if calls++; mended || c.works(calls) {
					return nil
				}
				return c.err
			})
			n.add(numbered("a", 0, c.sent)...)
			n.stride(12, 5*time.Second)
			equal(t, n.stats("a").Dead, 0)
			mended = true
			n.stride(3, 5*time.Second)
			n.expect("a", standing{delivered: int64(c.sent)})
			n.expectSeen(c.sent)
			equal(t, n.stats("a").Trouble, "")
		})
	}
}

func TestPermanentAndUndecodableEventsDieAtOnce(t *testing.T) {
	n := onSQLite(t).with(handled)
	n.handle("a", refusing(pawl.Permanent(errNoWay), func(i int) bool { return i < 20 }))
	n.add(append(numbered("a", 0, 20), event.Event{Topic: "a", Params: []byte(`"text"`)})...)
	n.advance(time.Second)
	n.expect("a", standing{dead: 21})
}

func TestABatchThatTakesTooLongIsHalved(t *testing.T) {
	n := onSQLite(t).with(handled)
	n.ok(event.Handle(n.Hub, "a", func(_ context.Context, batch *event.Batch[int]) error {
		batch.OnDone(func(ctx context.Context, _ *db.Tx) error {
			if len(batch.Events) > 5 {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		return nil
	}))
	n.add(numbered("a", 0, 10)...)
	n.advance(time.Second)
	n.expect("a", standing{delivered: 10})
}

func TestAnEventKeepsItsKey(t *testing.T) {
	n := onSQLite(t)
	keys, calls := map[string]string{}, 0
	n = n.with(handled)
	n.watch("a", func(events []event.Event) error {
		for _, e := range events {
			if before, seen := keys[e.Key]; seen && before != string(e.Params) {
				t.Errorf("%s and %s share a key", before, e.Params)
			}
			keys[e.Key] = string(e.Params)
		}
		if calls++; calls < 12 || slices.ContainsFunc(events, func(e event.Event) bool { return string(e.Params) == "3" }) {
			return errNoWay
		}
		return nil
	})
	n.add(numbered("a", 0, 10)...)
	n.add(numbered("a", 10, 20)...)
	n.stride(15, 2*time.Second)
	n.expect("a", standing{delivered: 19, dead: 1})
	equal(t, len(keys), 20)
}

func TestABatchWhoseCommitIsUnknownIsWrittenOnce(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		n := firstNode(t, proxy.URL).with(event.Topic{Name: "a", Sink: event.ToHandler(), BatchSize: 10})
		calls := 0
		n.handle("a", func([]int) error {
			if calls++; calls%2 == 1 { // part of a chunk, and then its end
				proxy.LoseCommitReply("pawl_event_progress")
			}
			return nil
		})
		n.add(numbered("a", 0, 30)...)
		n.advance(5 * time.Second)
		equal(t, [2]int64{int64(calls), n.Counters().Failures}, [2]int64{3, 2})
		n.expect("a", standing{delivered: 30})
		n.expectSeen(30)
	})
}

func TestRunningNodesShareTheWorkPastAStuckTopic(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.SQLite, testdb.Postgres, testdb.PgBouncer, testdb.MySQL, testdb.MariaDB}, func(t *testing.T, url string) {
		const senders, each = 6, 300
		ctx, stop := context.WithCancel(t.Context())
		var nodes []node
		var running, sending sync.WaitGroup
		defer running.Wait()
		defer stop()
		for i := range 3 {
			n := node{t: t, url: url}.another().with(event.Topic{Name: "stuck", Sink: event.ToHandler(), BatchSize: 1},
				event.Topic{Name: "a", Sink: event.ToHandler(), BatchSize: 70, BatchAge: 50 * time.Millisecond})
			if random := rand.New(rand.NewPCG(1, uint64(i))); i > 0 {
				n.handle("a", refusing(errNoWay, func(int) bool { return random.IntN(200) == 0 }))
			} else {
				n.exec("CREATE TABLE seen (n BIGINT NOT NULL)")
				n.add(numbered("stuck", 0, 1)...)
			}
			n.handle("stuck", func([]int) error { <-ctx.Done(); return errNoWay })
			nodes = append(nodes, n)
			running.Go(func() { _ = n.client.Run(ctx) })
		}
		for i := range senders {
			sending.Go(func() {
				for from := i * each; from < (i+1)*each; from += 30 {
					if _, err := nodes[i%3].Add(ctx, numbered("a", from, from+30)...); err != nil {
						t.Error(err)
					}
				}
			})
		}
		sending.Wait()
		for giveUp := time.Now().Add(time.Minute); nodes[0].stats("a").Delivered < senders*each && time.Now().Before(giveUp); {
			time.Sleep(50 * time.Millisecond)
		}
		nodes[0].expectSeen(senders * each)
	})
}

func TestAnUnknownCommitIsNotUndoneBySettingPoisonAside(t *testing.T) {
	t.Parallel()
	proxy := testdb.NewProxy(t, testdb.URL(t, testdb.Postgres))
	n := firstNode(t, proxy.URL).with(event.Topic{Name: "a", Sink: event.ToHandler(), BatchSize: 1})
	var lose sync.Once
	n.handle("a", func(numbers []int) error {
		if numbers[0] == 0 {
			return pawl.Permanent(errNoWay)
		}
		lose.Do(func() { proxy.LoseCommitReply("pawl_event_progress") })
		return nil
	})
	n.add(numbered("a", 0, 3)...)
	n.advance(5 * time.Second)
	n.expectSeen(2)
	n.expect("a", standing{delivered: 2, dead: 1})
}

func TestAnEventThatWaitsAloneForItsSinkIsShown(t *testing.T) {
	n := onSQLite(t).with(event.Topic{Name: "a", Sink: event.ToHandler(), BatchSize: 100})
	calls := 0
	n.handle("a", func([]int) error {
		if calls++; calls == 2 {
			return nil
		}
		return errNoWay
	})
	n.add(numbered("a", 0, 20)...)
	n.stride(4, 3*time.Second)
	n.expect("a", standing{delivered: 1, retrying: 19})
	equal(t, n.stats("a").Trouble, "no way")
}
