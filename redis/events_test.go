package redis_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/testnode"
	"github.com/pawl/pawl/redis"
)

// The buffer is tested with a hub in package event.

// ownServer returns a client of a server that the test may reconfigure, and a way to do so.
func ownServer(t *testing.T) (client *redis.Client, command func(...any) *goredis.Cmd) {
	t.Parallel()
	options, err := goredis.ParseURL(testnode.NewRedis(t).URL)
	if err != nil {
		t.Fatal(err)
	}
	own := goredis.NewClient(options)
	t.Cleanup(func() { _ = own.Close() })
	return redis.Wrap(own), func(args ...any) *goredis.Cmd {
		t.Helper()
		answer := own.Do(t.Context(), args...)
		if answer.Err() != nil {
			t.Fatal(answer.Err())
		}
		return answer
	}
}

func appendOne(t *testing.T, buffer event.Buffer, id string) error {
	return buffer.Append(t.Context(), "hub", []event.Entry{{ID: id, Topic: "t", Count: 2, Body: []byte("\x00\xff")}}, func(string) int64 { return 4 })
}

func TestOnlyADurableRedisTakesEvents(t *testing.T) {
	client, command := ownServer(t)
	refused := func(want string) {
		t.Helper()
		if err := appendOne(t, client.EventBuffer(), want); !errors.Is(err, redis.ErrNotDurable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal for %s", err, want)
		}
	}
	for _, setting := range [][3]string{
		{"appendfsync", "everysec", "always"}, {"no-appendfsync-on-rewrite", "yes", "no"},
		{"maxmemory-policy", "allkeys-lru", "volatile-lru"}, {"appendonly", "no", "yes"},
	} {
		if err := client.CheckDurable(t.Context()); err != nil {
			t.Fatal(err)
		}
		command("CONFIG", "SET", setting[0], setting[1])
		refused(setting[0] + ` "` + setting[1])
		command("CONFIG", "SET", setting[0], setting[2])
	}
	command("ACL", "SETUSER", "default", "-config")
	refused("CONFIG GET")
	if err := appendOne(t, client.EventBuffer(redis.AcceptLoss()), "accepted"); err != nil {
		t.Error(err)
	}
}

func TestARepeatedAppendGetsItsFirstAnswer(t *testing.T) {
	client, _ := ownServer(t)
	buffer := client.EventBuffer()
	for _, id := range []string{"a", "a", "b", "b", "full", "full"} {
		if err := appendOne(t, buffer, id); err != nil && id != "full" || id == "full" && !errors.Is(err, event.ErrFull) {
			t.Errorf("%s: got %v", id, err)
		}
	}
	if backlog, err := buffer.Backlog(t.Context(), "hub"); err != nil || !maps.Equal(backlog, map[string]int64{"t": 4}) {
		t.Errorf("the backlog is %v, %v", backlog, err)
	}
}

func TestAPlaceThatIsReusedAfterAFlushIsNotRemoved(t *testing.T) {
	client, command := ownServer(t)
	ctx, buffer := t.Context(), client.EventBuffer()
	const stream = "pawl:events:{hub}:stream:t"
	// Redis gives the next entry the place after its last, if its clock is behind that.
	appendWithClockBehind := func(id string) []event.Entry {
		command("FLUSHALL")
		command("XADD", stream, "MAXLEN", 0, "99999999999999-0", "to", "trim")
		err := appendOne(t, buffer, id)
		entries, failed := buffer.Oldest(ctx, "hub", "t", 10, 1000)
		if err != nil || failed != nil || len(entries) != 1 || entries[0].Place != "99999999999999-1" || string(entries[0].Body) != "\x00\xff" {
			t.Fatalf("got %+v, %v, %v", entries, err, failed)
		}
		return entries
	}
	before, after := appendWithClockBehind("before"), appendWithClockBehind("after")
	for left, entries := range [][]event.Entry{before, after} {
		if err := buffer.Remove(ctx, "hub", "t", entries); err != nil {
			t.Fatal(err)
		}
		backlog, err := buffer.Backlog(ctx, "hub")
		if kept, _ := command("EXISTS", stream).Int(); kept != 1-left || len(backlog) != kept || err != nil {
			t.Errorf("after removing %s there are %d streams, and the backlog is %v, %v", entries[0].ID, kept, backlog, err)
		}
	}
}
