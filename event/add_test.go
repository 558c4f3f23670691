package event_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/testdb"
)

func TestABadEventIsRejectedByItself(t *testing.T) {
	n := onSQLite(t).with(event.Topic{Name: "login", ID: 7})
	one := []byte("1")
	for want, bad := range map[string]event.Event{
		"topic is required":        {Params: one},
		"topic must be 1 to 100":   {Topic: "a b", Params: one},
		`topic "other" is not one`: {Topic: "other", Params: one},
		"params must not be blank": {Topic: "login", Params: []byte(" null\n")},
		"params must be valid":     {Topic: "login", Params: []byte("\"\xff\"")},
		"params must not nest":     {Topic: "login", Params: []byte(strings.Repeat("[", 1001) + strings.Repeat("]", 1001))},
		"params is 65537 bytes":    {Topic: "login", Params: []byte(strings.Repeat("1", event.MaxParams+1))},
		"timestamp must be":        {Topic: "login", Params: one, Time: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
		"id is 257 bytes":          {Topic: "login", Params: one, ID: strings.Repeat("x", 257)},
		"user_id must be valid":    {Topic: "login", Params: one, UserID: "\xff"},
	} {
		results := n.add(bad, event.Event{Topic: "7", Params: one})
		if err := results[0].Err; err == nil || !strings.HasPrefix(err.Error(), want) || results[1].Err != nil {
			t.Errorf("got %v, want %q and then success", results, want)
		}
	}
	equal(t, n.count("pawl_events WHERE topic = 'login'"), 10)
	equal(t, n.Counters(), event.Counters{Accepted: 10, Rejected: 10, Commits: 10, Direct: 10})
}

func TestEventsAreKeptExactlyOnEveryPath(t *testing.T) {
	onEach(t, func(n node) {
		var handed []event.Event
		n = n.with(event.Topic{Name: "own"}, event.Topic{Name: "queued", Sink: event.ToQueue("out")},
			event.Topic{Name: "handled", Sink: event.ToHandler()})
		n.watch("handled", func(events []event.Event) error { handed = append(handed, events...); return nil })
		sent := event.Event{
			ID: "a\x00\"", UserID: "用户\\<😀> ", Time: time.Date(2020, 1, 2, 3, 4, 5, 6e6, time.UTC),
			Params: []byte(`{"big": 123456789012345678901234567890, "x":1.10,"nul":"\u0000", "s":"<😀>\ud800'"}`),
		}
		for _, sent.Topic = range []string{"own", "queued", "handled"} {
			n.add(sent)
		}
		n.advance(time.Second)
		found, _, err := n.Search(n.t.Context(), event.Filter{UserID: sent.UserID}, pawl.Page{})
		n.ok(err)
		var queued event.QueuedBatch
		n.ok(json.Unmarshal(n.jobs("out", pawl.Ready)[0].Payload, &queued))
		for topic, got := range map[string]event.Event{"own": found[0].Event, "queued": queued.Events[0], "handled": handed[0]} {
			equal(n.t, got.Key != "", topic != "own")
			sent.Topic, got.Key = topic, ""
			equal(n.t, got, sent)
		}
	})
}

func TestALargeBatchIsKeptExactly(t *testing.T) {
	onEach(t, func(n node) {
		n = n.with(event.Topic{Name: "own"})
		sent := make([]event.Event, copied)
		for i := range sent {
			sent[i] = event.Event{Topic: "own", Time: lateEvening.Add(-time.Duration(i) * time.Second), Params: []byte("[\"\\\\N\",\t\r\n1]")}
		}
		sent[1].ID, sent[1].UserID = "\\N", "\t\x00\n\\."
		n.add(sent...)
		found, _, err := n.Search(n.t.Context(), event.Filter{Topic: "own"}, pawl.Page{Limit: copied})
		n.ok(err)
		equal(n.t, len(found), len(sent))
		for i, got := range found {
			equal(n.t, got.Event, sent[i])
		}
		equal(n.t, n.count("pawl_events WHERE user_id IS NULL AND event_id IS NULL"), copied-1)
	})
}

func TestAnIDIsStoredOnceForADay(t *testing.T) {
	onEach(t, func(n node) {
		nodes := []node{n.with(), n.another().with()}
		var senders sync.WaitGroup
		var fresh atomic.Int64
		for i := range 8 {
			senders.Go(func() {
				for from := 0; from < 100; from += 10 {
					results, err := nodes[i%2].Add(n.t.Context(), withIDs(numbered("a", from, from+20))...)
					if err != nil {
						n.t.Error(err)
					}
					fresh.Add(int64(len(slices.DeleteFunc(results, func(r event.Result) bool { return r.Repeat }))))
				}
			})
		}
		senders.Wait()
		n = nodes[0]
		equal(n.t, [3]int64{fresh.Load(), int64(n.count("pawl_events")), n.stats("a").Repeats}, [3]int64{110, 110, 1490})
		again := withIDs(slices.Concat(numbered("a", 0, 1), numbered("", 0, 1), numbered("b", 0, 1), numbered("b", 0, 1)))
		n.advance(24*time.Hour - time.Second)
		results := n.add(again...)
		equal(n.t, [3]bool{results[0].Repeat, results[2].Repeat, results[3].Repeat}, [3]bool{true, false, true})
		n.advance(2 * time.Minute)
		equal(n.t, n.count("pawl_event_ids"), 1)
		equal(n.t, n.add(again[0])[0].Repeat, false)
	})
}

func TestAFullBufferRefusesTheWholeCallAndDropsNothing(t *testing.T) {
	onEach(t, func(n node) {
		n = n.with(event.Topic{Name: "a", Sink: event.ToHandler(), BufferLimit: 10}, event.Topic{Name: "b"})
		n.add(numbered("a", 0, 8)...)
		mixed := withIDs(slices.Concat(numbered("b", 0, 1), numbered("a", 8, 11)))
		_, err := n.Add(n.t.Context(), mixed...)
		equal(n.t, errors.Is(err, event.ErrFull), true)
		equal(n.t, n.add(mixed[:3]...), make([]event.Result, 3))
		n.advance(time.Minute)
		n.expect("a", standing{backlog: 10})
		equal(n.t, n.stats("a").Unhandled, true)

		other := n.another().with(event.Topic{Name: "a", Sink: event.ToHandler()})
		other.handle("a", func([]int) error { return nil })
		other.advance(time.Second)
		n.expectSeen(10)
		n.add(numbered("a", 10, 20)...)

		get(n.client.CancelAll(n.t.Context(), pawl.Filter{Queue: n.stats("a").Queue, State: pawl.Ready}, nil))(n.t)
		n.expect("a", standing{delivered: 10})
		n.advance(5 * time.Second)
		n.add(numbered("a", 20, 30)...)
	})
}

func TestUnlistedTopicsAreLimitedAcrossNodes(t *testing.T) {
	onEach(t, func(n node) {
		config := event.Config{Topics: []event.Topic{{Name: "listed"}}, Open: true, MaxTopics: 5}
		var senders sync.WaitGroup
		for _, each := range []node{n.configured(config), n.another().configured(config)} {
			for i := range 10 {
				senders.Go(func() {
					if _, err := each.Add(n.t.Context(), numbered(fmt.Sprint("t", i), 0, 1)...); err != nil {
						n.t.Error(err)
					}
				})
			}
		}
		senders.Wait()
		equal(n.t, [2]int{n.count("pawl_events"), n.count("(SELECT DISTINCT topic FROM pawl_events) d")}, [2]int{10, 5})
		results := n.another().configured(config).add(slices.Concat(numbered("listed", 0, 1), numbered("late", 0, 1))...)
		equal(n.t, fmt.Sprint(results), `[{<nil> false} {topic "late" would be one too many: the limit is 5 topics false}]`)
	})
}

func TestASinkInTroubleIsLeftToTheBufferUntilItRecovers(t *testing.T) {
	for name, trouble := range map[string]event.SinkFunc{
		"fails": func(ctx context.Context, tx *db.Tx, _ []event.Event) error {
			_, err := tx.ExecContext(ctx, "INSERT INTO missing VALUES (1)")
			return err
		},
		"hangs":  func(ctx context.Context, _ *db.Tx, _ []event.Event) error { <-ctx.Done(); return ctx.Err() },
		"panics": func(context.Context, *db.Tx, []event.Event) error { panic("oops") },
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(n node) {
				broken, calls := true, 0
				n = n.with(event.Topic{Name: "own"}, event.Topic{Name: "a", Sink: event.SinkFunc(func(ctx context.Context, tx *db.Tx, events []event.Event) error {
					calls++
					if err := writeSeen(ctx, tx, events); err != nil || !broken {
						return err
					}
					return trouble(ctx, tx, events)
				})})
				for i := range 3 {
					n.add(withIDs(slices.Concat(numbered("a", i, i+1), numbered("own", i, i+1)))...)
				}
				equal(n.t, calls, 1)
				n.expect("a", standing{backlog: 3})
				n.expect("own", standing{delivered: 3})
				broken = false
				sent := 3
				for ; sent == 3 || n.stats("a").Backlog > 0 && sent < 20; sent++ { // a busy machine makes any sink slow
					n.advance(time.Second)
					n.add(numbered("a", sent, sent+1)...)
				}
				n.expectSeen(sent)
			})
		})
	}
}

func TestALockedTableDelaysNoRequestForLong(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		n := firstNode(t, url).with(event.Topic{Name: "a", Sink: event.SinkFunc(writeSeen)})
		lock, unlock := "LOCK TABLES seen WRITE", "UNLOCK TABLES"
		if n.store.Backend().Kind == backend.Postgres {
			lock, unlock = "BEGIN; LOCK TABLE seen", "ROLLBACK"
		}
		conn := get(n.store.DB().Conn(t.Context()))(t)
		defer conn.Close()
		get(conn.ExecContext(t.Context(), lock))(t)
		n.add(withIDs(numbered("a", 0, 5))...)
		n.advance(time.Second)
		n.expect("a", standing{backlog: 5})
		get(conn.ExecContext(t.Context(), unlock))(t)
		n.advance(5 * time.Second)
		n.expectSeen(5)
	})
}

func TestASinkThatFailsOnlyAtCommitIsDiverted(t *testing.T) {
	t.Parallel()
	n := firstNode(t, testdb.URL(t, testdb.Postgres)).with(event.Topic{Name: "a", Sink: event.SinkFunc(writeSeen)})
	n.exec("ALTER TABLE seen ADD UNIQUE (n) DEFERRABLE INITIALLY DEFERRED")
	n.add(numbered("a", 0, 1)...)
	n.add(numbered("a", 0, 3)...)
	n.advance(20 * time.Second)
	n.expect("a", standing{delivered: 3, dead: 1})
}

func TestAFloodTakesTwoConnectionsAndBoundedMemory(t *testing.T) {
	t.Parallel()
	var inside, most atomic.Int64
	release := make(chan struct{})
	n := firstNode(t, testdb.URL(t, testdb.Postgres)).with(event.Topic{Name: "a", Sink: event.SinkFunc(func(context.Context, *db.Tx, []event.Event) error {
		if inside.Add(1) > 2 {
			most.Add(1)
		}
		defer inside.Add(-1)
		<-release
		return nil
	})})
	large := event.Event{Topic: "a", Params: []byte(strings.Repeat("1", event.MaxParams))}
	errs := make(chan error, 600)
	for range cap(errs) {
		go func() {
			_, err := n.Add(t.Context(), large)
			errs <- err
		}()
	}
	const room = 512 // for 32 MiB
	for i := range cap(errs) {
		if i == cap(errs)-room {
			close(release)
		}
		equal(t, errors.Is(<-errs, event.ErrOverloaded), i < cap(errs)-room)
	}
	equal(t, [2]int64{most.Load(), n.stats("a").Received}, [2]int64{0, room})
}

func TestAConfigIsChecked(t *testing.T) {
	for want, topics := range map[string][]event.Topic{
		"topics.b cannot be known as 1":  {{Name: "a", ID: 1}, {Name: "b", ID: 1}},
		"topics.a cannot be known as a":  {{Name: "a"}, {Name: "a"}},
		"topics.a.batch_size must":       {{Name: "a", BatchSize: 10_001}},
		"topics.a.sink.queue must not b": {{Name: "a", Sink: event.ToQueue("pawl.x")}},
	} {
		if err := (event.Config{Topics: topics}).Check(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
