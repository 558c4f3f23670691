package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/redis"
)

// mostMegabytes is the resident size that the server must stay under.
const mostMegabytes = 200

var backlogEvents = flag.Int("events", 10_000_000, "`number` of events in the backlog suite")

func init() {
	drain := func(name string, load eventLoad) scenario {
		return scenario{name, []contender{{name: "pawl", run: load.drainBacklog}}}
	}
	scenarios := []scenario{drain("own", eventLoad{table: ownEventTable}), drain("user", eventLoad{table: userEventTable})}
	if eventRedis != "" {
		scenarios = append(scenarios, drain("redis", eventLoad{table: ownEventTable, inRedis: true}))
	}
	register(suite{name: "backlog", optional: true, setUp: 2 * time.Hour, scenarios: scenarios})
}

// drainBacklog leaves events in the buffer, and then starts a real server, which has a sink for them.
func (l eventLoad) drainBacklog(ctx context.Context, t trial) (result outcome, err error) {
	if err := l.table.create(ctx, t); err != nil {
		return outcome{}, err
	}
	err = withRedisPrefix(ctx, l.inRedis, func(prefix string) error {
		if err := errors.Join(l.fillBuffer(ctx, t, prefix), t.expectRows(ctx, l.table.name, 0)); err != nil {
			return err
		}
		s, err := l.serve(ctx, t, prefix)
		if err != nil {
			return err
		}
		result, err = l.watchDrain(ctx, t, s.process.Process.Pid)
		return errors.Join(err, s.close())
	})
	return result, err
}

func (l eventLoad) fillBuffer(ctx context.Context, t trial, redisPrefix string) error {
	config := event.Config{Topics: []event.Topic{{Name: eventTopic, Sink: event.ToHandler(), BufferLimit: int64(*backlogEvents)}}}
	if l.inRedis {
		client, err := redis.Open(ctx, eventRedis, redis.Prefix(redisPrefix))
		if err != nil {
			return err
		}
		defer client.Close()
		config.Buffer = client.EventBuffer()
	}
	return withHub(ctx, t, config, func(_ *pawl.Client, hub *event.Hub) error {
		return inBatches(*backlogEvents, 1000, func(first, n int) error { return addEvents(ctx, hub, first, n) })
	})
}

// watchDrain gives the process's peak early on too, by which to see whether it is flat.
func (l eventLoad) watchDrain(ctx context.Context, t trial, pid int) (outcome, error) {
	began := time.Now()
	var early float64
	for rows := 0; rows < *backlogEvents; time.Sleep(100 * time.Millisecond) {
		peak, err := peakMegabytes(pid)
		if err != nil {
			return outcome{}, err
		}
		if rows <= *backlogEvents/3 {
			early = peak
		}
		if rows, err = l.table.idSpan(ctx, t); err != nil {
			return outcome{}, err
		}
	}
	arrived, err := l.table.awaitRows(ctx, t, *backlogEvents)
	if err != nil {
		return outcome{}, err
	}
	peak, err := peakMegabytes(pid)
	if peak >= mostMegabytes {
		err = fmt.Errorf("the server's resident size reached %.0f MB, and the limit is %d", peak, mostMegabytes)
	}
	result := rate(*backlogEvents, "events", arrived.Sub(began))
	result.figures = append(result.figures, figure{"MB at the peak of the first third", early, true}, figure{"MB at the peak", max(early, peak), true})
	return result, err
}

// peakMegabytes is the most that a process has had resident, by the kernel's account.
func peakMegabytes(pid int) (float64, error) {
	var kibibytes float64
	if _, err := fmt.Sscan(procField(fmt.Sprintf("/proc/%d/status", pid), "VmHWM"), &kibibytes); err != nil {
		return 0, errors.New("the server has exited, or this system has no /proc")
	}
	return kibibytes * 1024 / 1e6, nil
}
