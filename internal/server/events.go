package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/server/metrics"
)

// openEvents sets n.events.
func (n *node) openEvents(ctx context.Context, measures *metrics.Metrics) (err error) {
	settings := n.config.Events.Hub()
	if err := cmp.Or(n.openEventTables(ctx, settings.Topics), n.openEventBuffer(ctx, &settings)); err != nil {
		return fmt.Errorf("events: %w", err)
	}
	if n.events, err = event.New(ctx, n.engine, settings); err != nil {
		return fmt.Errorf("events: %w", err)
	}
	measures.WatchEvents(n.events)
	seen := stalls{}
	n.alerts.Poll(func(ctx context.Context) ([]alert.Alert, error) {
		topics, err := n.events.Stats(ctx)
		return seen.look(n.engine.Store().Now(), topics), err
	})
	return nil
}

func eventChecks(cfg *config.Config) (all []check) {
	if events := &cfg.Events; len(events.Topics) > 0 || len(events.WriteKeys) > 0 {
		all = append(all, check{"events", func(context.Context) (string, error) { return describeEvents(cfg), nil }})
	}
	return slices.Concat(all, eventTableChecks(cfg), eventBufferChecks(cfg))
}

// describeEvents says who can write where, which is easy to get wrong and valid all the same.
func describeEvents(cfg *config.Config) string {
	events := &cfg.Events
	text := "only the listed topics are accepted"
	if events.Hub().Open {
		text = "any topic is accepted"
	}
	open := config.SegmentTopic
	for _, name := range events.TopicNames() {
		if name != config.SegmentTopic && len(events.Topics[name].Claims) > 0 {
			open += ", " + name
		}
	}
	switch {
	case len(events.WriteKeys) > 0:
		text += "; write keys can add to " + open
	case len(events.Claims()) > 0:
		text += "; there is no write key, so claims have no effect"
	}
	return text
}
