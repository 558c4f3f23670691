package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

func init() {
	register(suite{name: "latency", scenarios: []scenario{{"idle", everyEngine(idleLatency)}}})
}

// idleLatency times from the call to enqueue until the handler starts, with
// one job at a time.
func idleLatency(ctx context.Context, t trial, e engine) (outcome, error) {
	started := make(chan time.Time, workers)
	stop, err := e.work(ctx, forLatency, func(message) { started <- time.Now() })
	if err != nil {
		return outcome{}, err
	}
	source := newMessages(t.payload)
	var waits []float64
	counted, total, _, err := sustain(ctx, 1, 2*t.span, func(ctx context.Context, n int) error {
		// The pause outlasts River's cooldown, and is random so that it cannot
		// fall into step with a poll.
		time.Sleep(2*riverCooldown + rand.N(4*time.Millisecond))
		m, sent := source.plain(n), time.Now()
		if err := e.enqueue(ctx, m); err != nil {
			return err
		}
		select {
		case at := <-started:
			waits = append(waits, at.Sub(sent).Seconds()*1000)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err == nil {
		err = t.awaitEmpty(ctx, e.rows().running)
	}
	if err = errors.Join(err, stop()); err != nil {
		return outcome{}, err
	}
	waits = waits[total-counted:]
	return outcome{counted, []figure{
		{unit: "ms p50", value: quantile(waits, 0.5), lowerIsBetter: true},
		{unit: "ms p99", value: quantile(waits, 0.99), lowerIsBetter: true},
	}}, expectDone(ctx, t, e, total)
}
