package server

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/redis"
)

func init() { goredis.SetLogger(redisLog{}) }

// redisLog keeps go-redis from writing a line to stderr for every failed dial.
type redisLog struct{}

func (redisLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}

// openRedis sets n.redis if the configuration names one. A node starts without it too.
func (n *node) openRedis(ctx context.Context) (err error) {
	if n.config.Redis == "" {
		return nil
	}
	if n.redis, err = redis.Open(ctx, string(n.config.Redis)); err != nil {
		return err
	}
	n.undo = append(n.undo, func() { _ = n.redis.Close() })
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := n.redis.Ping(ctx); err != nil {
		n.Log.Warn("starting while Redis is down", "error", err)
	}
	return nil
}

func (n *node) openLocks(ctx context.Context, store *db.Store) (*lock.Locker, error) {
	options := []lock.LockerOption{lock.WithLogger(n.Log)}
	if n.config.Locks.InRedis() {
		options = append(options, lock.WithStore(n.redis.Locks()))
	}
	return lock.New(ctx, store, options...)
}

func checkRedis(ctx context.Context, address config.Redis) (string, error) {
	client, err := redis.Open(ctx, string(address))
	if err != nil {
		return "", err
	}
	defer client.Close()
	return address.String() + " answers", client.Ping(ctx)
}
