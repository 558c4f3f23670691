package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/redis"
)

func init() {
	scenarios := []scenario{{"sql", []contender{{name: "pawl", run: func(ctx context.Context, t trial) (outcome, error) {
		return lockAndRelease(ctx, t)
	}}}}}
	for _, server := range [][2]string{{"redis", "PAWL_TEST_REDIS"}, {"redis-cluster", "PAWL_TEST_REDIS_CLUSTER"}} {
		if address := os.Getenv(server[1]); address != "" {
			// The database takes no part, so one is enough.
			scenarios = append(scenarios, scenario{server[0], []contender{{"pawl", []string{sqlite}, lockOnRedis(address)}}})
		}
	}
	register(suite{name: "lock", scenarios: scenarios})
}

func lockOnRedis(address string) func(context.Context, trial) (outcome, error) {
	return func(ctx context.Context, t trial) (outcome, error) {
		client, err := redis.Open(ctx, address, redis.Prefix("pawl-bench"))
		if err != nil {
			return outcome{}, err
		}
		defer client.Close()
		return lockAndRelease(ctx, t, lock.WithStore(client.Locks()))
	}
}

// lockAndRelease times an acquire and its release together, with one caller.
func lockAndRelease(ctx context.Context, t trial, options ...lock.LockerOption) (outcome, error) {
	store, err := dburl.Open(ctx, t.url)
	if err != nil {
		return outcome{}, err
	}
	defer store.Close()
	locks, err := lock.New(ctx, store, options...)
	if err != nil {
		return outcome{}, err
	}
	name := rand.Text()
	var millis []float64
	var lastFence int64
	counted, total, _, err := sustain(ctx, 1, t.span, func(ctx context.Context, _ int) error {
		began := time.Now()
		held, err := locks.Try(ctx, name)
		if err != nil {
			return err
		}
		if held.Fence() <= lastFence {
			return fmt.Errorf("fence %d follows %d", held.Fence(), lastFence)
		}
		lastFence, err = held.Fence(), held.Release()
		millis = append(millis, time.Since(began).Seconds()*1000)
		return err
	})
	if err != nil {
		return outcome{}, err
	}
	if _, err := locks.Holder(ctx, name); !errors.Is(err, pawl.ErrNotFound) {
		return outcome{}, errors.Join(errors.New("the lock is not free at the end"), err)
	}
	millis = millis[total-counted:]
	return outcome{counted, []figure{
		{unit: "ms p50", value: quantile(millis, 0.5), lowerIsBetter: true},
		{unit: "ms p99", value: quantile(millis, 0.99), lowerIsBetter: true},
	}}, nil
}
