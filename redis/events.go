package redis

import (
	"context"
	_ "embed" // for the scripts
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/event"
)

var (
	//go:embed scripts/event_append.lua
	eventAppend string
	//go:embed scripts/event_oldest.lua
	eventOldest string
	//go:embed scripts/event_remove.lua
	eventRemove string

	appendEntries = goredis.NewScript(eventAppend)
	oldestEntries = goredis.NewScript(eventOldest)
	removeEntries = goredis.NewScript(eventRemove)
)

// durableFor is how long the servers' settings are trusted.
const durableFor = time.Second

// BufferOption changes how an event buffer works.
type BufferOption func(*eventBuffer)

// AcceptLoss lets an event buffer use a Redis that fails [Client.CheckDurable].
// Its crash, or its eviction of keys, then loses events that were acknowledged.
func AcceptLoss() BufferOption { return func(b *eventBuffer) { b.acceptLoss = true } }

// EventBuffer returns a buffer for [event.Config], with a stream for each
// topic. It needs Redis 6.2, and takes events only while [Client.CheckDurable]
// passes: call that at start, to fail early. Events go through the database meanwhile.
func (c *Client) EventBuffer(options ...BufferOption) event.Buffer {
	b := &eventBuffer{Client: c}
	for _, option := range options {
		option(b)
	}
	return b
}

type eventBuffer struct {
	*Client
	acceptLoss bool
	checkedAt  atomic.Pointer[time.Time]
}

// key is in one slot with all of the hub's keys, so that a call with several topics is all or none.
func (b *eventBuffer) key(hub, name string) string { return b.prefix + "events:{" + hub + "}:" + name }

func (b *eventBuffer) topicKeys(hub, topic string) []string {
	return []string{b.key(hub, "backlogs"), b.key(hub, "stream:"+topic)}
}

func (b *eventBuffer) Ready(ctx context.Context) error {
	if b.acceptLoss {
		return b.Ping(ctx)
	}
	err := b.CheckDurable(ctx)
	if err == nil {
		b.checkedAt.Store(new(time.Now()))
	}
	return err
}

func (b *eventBuffer) Append(ctx context.Context, hub string, entries []event.Entry, limit func(string) int64) error {
	if at := b.checkedAt.Load(); !b.acceptLoss && (at == nil || time.Since(*at) > durableFor) {
		if err := b.Ready(ctx); err != nil {
			return err
		}
	}
	keys, args := []string{b.key(hub, "backlogs"), b.key(hub, "answer:"+entries[0].ID)}, make([]any, 0, 5*len(entries))
	for _, e := range entries {
		keys, args = append(keys, b.key(hub, "stream:"+e.Topic)), append(args, e.ID, e.Topic, e.Count, limit(e.Topic), e.Body)
	}
	var full string
	err := b.do(ctx, func(ctx context.Context, client goredis.UniversalClient) (err error) {
		full, err = appendEntries.Run(ctx, client, keys, args...).Text()
		return err
	})
	if full != "" {
		return fmt.Errorf("topic %s: %w", full, event.ErrFull)
	}
	return err
}

func (b *eventBuffer) Oldest(ctx context.Context, hub, topic string, events, bytes int) (entries []event.Entry, err error) {
	var parts []string
	err = b.do(ctx, func(ctx context.Context, client goredis.UniversalClient) (err error) {
		parts, err = oldestEntries.Run(ctx, client, b.topicKeys(hub, topic), topic, events, bytes).StringSlice()
		return err
	})
	for part := range slices.Chunk(parts, 4) {
		count, _ := strconv.Atoi(part[2]) // the script has read it as a number
		entries = append(entries, event.Entry{Place: part[0], ID: part[1], Topic: topic, Count: count, Body: []byte(part[3])})
	}
	return entries, err
}

func (b *eventBuffer) Remove(ctx context.Context, hub, topic string, entries []event.Entry) error {
	args := []any{topic}
	for _, e := range entries {
		args = append(args, e.Place, e.ID)
	}
	return b.do(ctx, func(ctx context.Context, client goredis.UniversalClient) error {
		return removeEntries.Run(ctx, client, b.topicKeys(hub, topic), args...).Err()
	})
}

func (b *eventBuffer) Backlog(ctx context.Context, hub string) (map[string]int64, error) {
	var counts map[string]string
	err := b.do(ctx, func(ctx context.Context, client goredis.UniversalClient) (err error) {
		counts, err = client.HGetAll(ctx, b.key(hub, "backlogs")).Result()
		return err
	})
	backlog := make(map[string]int64, len(counts))
	for topic, count := range counts {
		backlog[topic], _ = strconv.ParseInt(count, 10, 64) // HINCRBY wrote it
	}
	return backlog, err
}
