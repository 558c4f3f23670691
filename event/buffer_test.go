package event_test

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
	"github.com/pawl/pawl/redis"
)

// faultyBuffer is a real buffer whose calls a test can get around.
type faultyBuffer struct {
	event.Buffer
	appends atomic.Int64
	// appendErr is returned after an append, as if its reply was lost, and removeErr in place of a removal.
	appendErr, removeErr error
	afterRead            func()
}

func (b *faultyBuffer) Append(ctx context.Context, hub string, entries []event.Entry, limit func(string) int64) error {
	b.appends.Add(1)
	return errors.Join(b.Buffer.Append(ctx, hub, entries, limit), b.appendErr)
}

func (b *faultyBuffer) Oldest(ctx context.Context, hub, topic string, events, bytes int) ([]event.Entry, error) {
	entries, err := b.Buffer.Oldest(ctx, hub, topic, events, bytes)
	if after := b.afterRead; after != nil {
		b.afterRead = nil
		after()
	}
	return entries, err
}

func (b *faultyBuffer) Remove(ctx context.Context, hub, topic string, entries []event.Entry) error {
	if b.removeErr != nil {
		return b.removeErr
	}
	return b.Buffer.Remove(ctx, hub, topic, entries)
}

func bufferAt(t *testing.T, url string) *faultyBuffer {
	client := get(redis.Open(t.Context(), url, redis.Prefix("test-"+rand.Text())))(t)
	t.Cleanup(func() { _ = client.Close() })
	return &faultyBuffer{Buffer: client.EventBuffer()}
}

var seenTopic = event.Topic{Name: "seen", Sink: event.SinkFunc(writeSeen)}

func (n node) behind(buffer event.Buffer, topics ...event.Topic) node {
	return n.configured(event.Config{Buffer: buffer, Topics: append(topics, seenTopic), Log: slog.New(slog.DiscardHandler)})
}

// feedNow runs the feeder on this node, as it would after taking over the lease.
func (n node) feedNow() {
	n.t.Helper()
	n.millis.Add(time.Minute.Milliseconds())
	n.advance(time.Second)
}

func TestBufferedEventsArriveOnceAndUnchanged(t *testing.T) {
	for _, kind := range []string{"redis", "redis_cluster"} {
		t.Run(kind, func(t *testing.T) {
			onEach(t, func(n node) {
				buffer := bufferAt(n.t, testdb.Server(n.t, kind))
				n = n.behind(buffer, event.Topic{Name: "own"})
				const callers, each = 60, 100
				var adding sync.WaitGroup
				for i := range callers {
					adding.Go(func() {
						if _, err := n.Add(n.t.Context(), numbered("seen", i*each, (i+1)*each)...); err != nil {
							n.t.Error(err)
						}
					})
				}
				adding.Wait()
				if trips := buffer.appends.Load(); trips >= callers {
					n.t.Errorf("%d callers made %d round trips", callers, trips)
				}
				sent := event.Event{ID: "\x00é", Topic: "own", UserID: "用户", Time: lateEvening, Params: []byte(`{"a":  1.50}`)}
				n.add(sent, sent)
				n.expectSeen(0)
				n.expect("seen", standing{backlog: callers * each})

				n.advance(2 * time.Second)
				n.expectSeen(callers * each)
				n.expect("seen", standing{delivered: callers * each})
				stored := get(n.Tail(n.t.Context(), event.Filter{}, 0, 10))(n.t)
				equal(n.t, len(stored), 1)
				equal(n.t, stored[0].Event, sent)
			})
		})
	}
}

func TestAnEntryThatStaysInTheBufferIsNotFedAgain(t *testing.T) {
	onEach(t, func(n node) {
		buffer := bufferAt(n.t, testdb.Server(n.t, "redis"))
		n, buffer.removeErr = n.behind(buffer), errors.New("killed")
		n.add(numbered("seen", 0, 10)...)
		n.feedNow()
		n.expectSeen(10)

		n.millis.Add(72 * time.Hour.Milliseconds())
		n.add(numbered("seen", 10, 20)...)
		n.feedNow()
		n.feedNow()
		buffer.removeErr = nil
		n.feedNow()
		n.expectSeen(20)
		n.expect("seen", standing{delivered: 20})

		n.millis.Add(time.Hour.Milliseconds())
		n.feedNow()
		equal(n.t, n.count("pawl_event_fed"), 0)
	})
}

func TestAFrozenFeederRepeatsNothing(t *testing.T) {
	onEach(t, func(n node) {
		buffer := bufferAt(n.t, testdb.Server(n.t, "redis"))
		n = n.behind(buffer)
		other := n.another().behind(buffer.Buffer)
		n.add(numbered("seen", 0, 10)...)
		frozen, thaw, finished := make(chan struct{}), make(chan struct{}), make(chan struct{})
		buffer.afterRead = func() { close(frozen); <-thaw }
		go func() {
			defer close(finished)
			_, _ = n.client.Drain(n.t.Context()) // it loses its lease
		}()
		<-frozen
		for range 2 {
			n.millis.Add(time.Hour.Milliseconds())
			other.feedNow()
		}
		remembered := n.count("pawl_event_fed")
		close(thaw)
		<-finished
		equal(n.t, remembered, 0)
		n.expectSeen(10)
	})
}

func TestAnAppendWithNoAnswerGoesThroughTheDatabaseOnce(t *testing.T) {
	onEach(t, func(n node) {
		buffer := bufferAt(n.t, testdb.Server(n.t, "redis"))
		n, buffer.appendErr = n.behind(buffer), redis.ErrUnavailable
		n.add(numbered("seen", 0, 10)...)
		n.expectSeen(10)
		equal(n.t, n.stats("seen").Backlog, 10)
		n.feedNow()
		n.expectSeen(10)
		n.expect("seen", standing{delivered: 10})
	})
}

func TestAFeedWhoseCommitIsUnknownHappensOnce(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		n := firstNode(t, proxy.URL).behind(bufferAt(t, testdb.Server(t, "redis")))
		n.add(numbered("seen", 0, 10)...)
		proxy.LoseCommitReply("INTO pawl_event_fed")
		n.advance(0)
		n.expect("seen", standing{delivered: 10, backlog: 10})
		n.feedNow()
		n.expectSeen(10)
		n.expect("seen", standing{delivered: 10})
	})
}

func TestAFullTopicRefusesWholeCallsAndHoldsUpNoOther(t *testing.T) {
	n := onSQLite(t)
	n = n.behind(bufferAt(t, testdb.Server(t, "redis")), event.Topic{Name: "small", Sink: event.ToHandler(), BufferLimit: 10})
	n.add(numbered("small", 0, 12)...) // an empty buffer takes any call
	n.feedNow()
	var taken atomic.Int64
	var adding sync.WaitGroup
	for i := range 20 {
		adding.Go(func() {
			_, err := n.Add(t.Context(), append(numbered("small", 100+2*i, 102+2*i), numbered("seen", 1000+i, 1001+i)...)...)
			if err == nil {
				taken.Add(1)
			} else if !errors.Is(err, event.ErrFull) {
				t.Error(err)
			}
		})
	}
	adding.Wait()
	equal(t, taken.Load(), 5)
	n.add(numbered("seen", 2000, 2001)...)
	n.feedNow()
	n.expectSeen(6)
	n.expect("small", standing{backlog: 22})

	n.handle("small", func([]int) error { return nil })
	n.advance(10 * time.Second)
	n.expectSeen(28)
}

func TestEventsOutlastARestartOfRedis(t *testing.T) {
	n, server := onSQLite(t), testnode.NewRedis(t)
	buffer := bufferAt(t, server.URL)
	n = n.behind(buffer)
	n.add(numbered("seen", 0, 10)...)
	server.Kill()
	n.add(numbered("seen", 10, 20)...)
	n.add(numbered("seen", 20, 30)...)
	n.expectSeen(20)
	n.ok(server.Start())
	sent := 30
	for ; buffer.appends.Load() < 3; sent++ {
		n.add(numbered("seen", sent, sent+1)...)
		time.Sleep(10 * time.Millisecond)
	}
	n.feedNow()
	n.expectSeen(sent)
}

func TestAFormerBufferIsEmptied(t *testing.T) {
	n, buffer := onSQLite(t), bufferAt(t, testdb.Server(t, "redis"))
	n.behind(buffer).add(numbered("seen", 0, 10)...)
	restart := func(former event.Buffer) (_ node, logged string) {
		var log strings.Builder
		config := event.Config{FormerBuffer: former, Topics: []event.Topic{seenTopic}, Log: slog.New(slog.NewTextHandler(&log, nil))}
		return n.another().configured(config), log.String()
	}
	if _, logged := restart(nil); !strings.Contains(logged, "may be left") || !get(event.BufferInUse(t.Context(), n.store))(t) {
		t.Errorf("without the buffer, the log has %q", logged)
	}

	// Another database's feeder leaves them alone.
	stranger := firstNode(t, testdb.URL(t, testdb.SQLite)).behind(buffer)
	stranger.feedNow()
	stranger.expectSeen(0)

	n, _ = restart(buffer)
	n.add(numbered("seen", 10, 11)...)
	n.expect("seen", standing{delivered: 1, backlog: 10})
	n.ok(n.client.Cancel(system.Allow(t.Context()), n.jobs("pawl.event-feed", pawl.Ready)[0].ID))
	n.feedNow()
	n.expectSeen(11)

	_, logged := restart(nil)
	equal(t, logged, "")
	equal(t, len(n.jobs("pawl.event-feed", pawl.Waiting)), 0)
}

func TestWithNeitherRedisNorTheDatabaseNothingIsAcknowledged(t *testing.T) {
	t.Parallel()
	database, cache := testdb.NewProxy(t, testdb.URL(t, testdb.Postgres)), testdb.NewProxy(t, testdb.Server(t, "redis"))
	n := firstNode(t, database.URL).behind(bufferAt(t, cache.URL))
	database.SetDown(true)
	n.add(numbered("seen", 0, 10)...)
	cache.SetDown(true)
	for _, want := range []error{db.ErrUnknown, db.ErrUnavailable} {
		if _, err := n.Add(t.Context(), numbered("seen", 10, 20)...); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
