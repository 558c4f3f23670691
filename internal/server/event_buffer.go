package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/redis"
)

// openEventBuffer gives the hub Redis as its buffer, or else to empty if it once was.
func (n *node) openEventBuffer(ctx context.Context, settings *event.Config) error {
	events := &n.config.Events
	switch settings.Log = n.Log; {
	case n.redis == nil:
	case !events.InRedis():
		settings.FormerBuffer = n.redis.EventBuffer()
	case events.AcceptLoss:
		settings.Buffer = n.redis.EventBuffer(redis.AcceptLoss())
	default:
		settings.Buffer = n.redis.EventBuffer()
		// A Redis that is down is checked when it is back, before it gets an event.
		if err := n.redis.CheckDurable(ctx); errors.Is(err, redis.ErrNotDurable) {
			return adviseOnLoss(err)
		}
	}
	return nil
}

func adviseOnLoss(err error) error {
	if errors.Is(err, redis.ErrNotDurable) {
		return fmt.Errorf("%w: change that, use the sql buffer, or set events.accept_loss: true", err)
	}
	return err
}

func eventBufferChecks(cfg *config.Config) []check {
	if !cfg.Events.InRedis() {
		return nil
	}
	return []check{{"event buffer", func(ctx context.Context) (string, error) {
		client, err := redis.Open(ctx, string(cfg.Redis))
		if err != nil {
			return "", err
		}
		defer client.Close()
		if err = client.CheckDurable(ctx); errors.Is(err, redis.ErrNotDurable) && cfg.Events.AcceptLoss {
			return err.Error() + "; accept_loss allows that", nil
		}
		return "Redis syncs each write, and evicts no events", adviseOnLoss(err)
	}}}
}

// checkNothingStranded fails if events may be in a Redis that the configuration no longer names.
func checkNothingStranded(ctx context.Context, cfg *config.Config, store *db.Store) error {
	inUse, err := event.BufferInUse(ctx, store)
	if inUse && cfg.Redis == "" {
		return errors.New("events may be left in the Redis buffer: keep the key redis, with events.buffer as sql, until a node has fed them in")
	}
	return err
}
