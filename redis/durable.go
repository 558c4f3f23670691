package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

// ErrNotDurable is returned for a Redis that can lose what it has acknowledged,
// or that will not show its settings.
var ErrNotDurable = errors.New("this Redis can lose acknowledged events")

// CheckDurable returns [ErrNotDurable] unless every master syncs its log before
// it answers, and evicts no key that has no expiry. It needs CONFIG GET.
func (c *Client) CheckDurable(ctx context.Context) error {
	var flaw string
	err := c.eachMaster(ctx, func(ctx context.Context, node goredis.Cmdable) error {
		settings, err := readSettings(ctx, node)
		found := ""
		switch {
		case goredis.HasErrorPrefix(err, "NOPERM"), goredis.HasErrorPrefix(err, "unknown"), goredis.HasErrorPrefix(err, "Unknown"):
			found = "does not allow CONFIG GET, so its settings cannot be checked"
		case err != nil:
			return err
		default:
			found = flawOf(settings)
		}
		if found != "" {
			flaw = nameOf(node) + " " + found
		}
		return nil
	})
	if flaw != "" {
		return fmt.Errorf("%w: %s", ErrNotDurable, flaw)
	}
	return err
}

// readSettings asks for one pattern at a time, as Redis 6 needs.
func readSettings(ctx context.Context, node goredis.Cmdable) (map[string]string, error) {
	pipe := node.Pipeline()
	logging, memory := pipe.ConfigGet(ctx, "*append*"), pipe.ConfigGet(ctx, "maxmemory*")
	_, err := pipe.Exec(ctx)
	settings := map[string]string{}
	maps.Copy(settings, logging.Val())
	maps.Copy(settings, memory.Val())
	return settings, err
}

func flawOf(settings map[string]string) string {
	for _, need := range [][2]string{{"appendonly", "yes"}, {"appendfsync", "always"}, {"no-appendfsync-on-rewrite", "no"}} {
		if got := settings[need[0]]; got != need[1] {
			return fmt.Sprintf("has %s %q, and needs %q", need[0], got, need[1])
		}
	}
	policy := settings["maxmemory-policy"]
	if policy != "noeviction" && !strings.HasPrefix(policy, "volatile-") {
		return fmt.Sprintf(`has maxmemory-policy %q, and needs "noeviction" or a volatile one`, policy)
	}
	return ""
}

func nameOf(node goredis.Cmdable) string {
	if single, ok := node.(*goredis.Client); ok {
		return single.Options().Addr
	}
	return "the server"
}
