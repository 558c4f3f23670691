package config

import (
	"context"
	"net/url"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/redis"
)

// Redis is the URL of a Redis server or Cluster. It prints without its credentials and options.
type Redis string

func (r Redis) String() string {
	u, err := url.Parse(string(r))
	if err != nil || r == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// Locks says where locks are kept.
type Locks struct {
	// Store is "sql" or "redis".
	Store string `json:"store"`
}

// InRedis reports whether the locks are kept there, and not in the database.
func (l Locks) InRedis() bool { return l.Store == "redis" }

func (c *Config) checkRedis() error {
	switch {
	case c.Locks.Store != "" && c.Locks.Store != "sql" && !c.Locks.InRedis():
		return input.Invalid("locks.store", "must be sql or redis")
	case c.Locks.InRedis() && c.Redis == "":
		return input.Invalid("locks.store", "is redis, so the key redis must give its URL")
	case c.Redis == "":
		return nil
	}
	client, err := redis.Open(context.Background(), string(c.Redis)) // which does not connect
	if err != nil {
		return input.Invalid("redis", "is not usable: %v", err)
	}
	return client.Close()
}
