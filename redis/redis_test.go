package redis_test

import (
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/redis"
)

// The store for locks is tested with the others, in package lock.

func TestABadURLIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"", "127.0.0.1:6379", "http://:hush@127.0.0.1", "redis://:hush/x@127.0.0.1", "redis://user:1/hush@127.0.0.1",
		"redis://user:1?hush@127.0.0.1", "redis://user:1#hush@127.0.0.1", "redis://:hush%zz@127.0.0.1",
		"redis://:hush@127.0.0.1?colour=red", "redis://:hush@127.0.0.1?prefix={a}", "redis://:hush@127.0.0.1/1?addr=127.0.0.1:1",
		"redis://:hush@127.0.0.1?prefix=a;b",
	} {
		if _, err := redis.Open(t.Context(), address); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v", address, err)
		}
	}
}

func TestAWrappedClientStaysOpen(t *testing.T) {
	t.Parallel()
	options, err := goredis.ParseClusterURL(testdb.Server(t, "redis_cluster"))
	if err != nil {
		t.Fatal(err)
	}
	own := goredis.NewClusterClient(options)
	defer own.Close()
	client := redis.Wrap(own)
	if err := client.Close(); err != nil {
		t.Fatal(err)
	}
	if err := client.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}
