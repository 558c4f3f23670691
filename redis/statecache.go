package redis

import (
	"context"
	"errors"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/state"
)

// StateCache returns a cache for [state.WithCache]. Redis needs no persistence
// for it, and may evict its keys. Each call is one round trip to each server.
func (c *Client) StateCache() state.Cache { return stateCache{c, c.prefix + "state:"} }

type stateCache struct {
	client *Client
	prefix string
}

func (s stateCache) Get(ctx context.Context, keys []string) ([]string, error) {
	values, full := make([]string, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		full[i] = s.prefix + key
	}
	err := s.client.do(ctx, func(ctx context.Context, client goredis.UniversalClient) error {
		if _, single := client.(*goredis.Client); single {
			found, err := client.MGet(ctx, full...).Result()
			for i, value := range found {
				values[i], _ = value.(string)
			}
			return err
		}
		// MGET cannot span a Cluster's slots.
		pipeline, replies := client.Pipeline(), make([]*goredis.StringCmd, len(keys))
		for i, key := range full {
			replies[i] = pipeline.Get(ctx, key)
		}
		if _, err := pipeline.Exec(ctx); err != nil && !errors.Is(err, goredis.Nil) {
			return err
		}
		for i, reply := range replies {
			if values[i] = reply.Val(); reply.Err() != nil && !errors.Is(reply.Err(), goredis.Nil) {
				return reply.Err()
			}
		}
		return nil
	})
	return values, err
}

func (s stateCache) Set(ctx context.Context, entries []state.CacheEntry, life time.Duration) error {
	return s.client.do(ctx, func(ctx context.Context, client goredis.UniversalClient) error {
		pipeline := client.Pipeline()
		for _, entry := range entries {
			pipeline.Set(ctx, s.prefix+entry.Key, entry.Value, life)
		}
		_, err := pipeline.Exec(ctx)
		return err
	})
}
