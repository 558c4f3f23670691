package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/pawl/pawl/internal/query"
)

// queueRow is what is stored about a queue. One with no row has the defaults.
type queueRow struct {
	name      string
	paused    int64
	downSince int64
	downUntil int64
	downError query.Raw
	encoded   []byte
	grants    []byte

	settings Settings // from encoded, with its defaults
}

var queueRows = query.NewTable("pawl_queues", "name, paused, down_since, down_until, down_error, settings, grants",
	func(q *queueRow) []any {
		return []any{&q.name, &q.paused, &q.downSince, &q.downUntil, &q.downError, &q.encoded, &q.grants}
	})

// queueSet holds queues' rows by name.
type queueSet map[string]queueRow

func (s queueSet) get(name string) queueRow {
	if row, ok := s[name]; ok {
		return row
	}
	return queueRow{name: name, settings: Settings{}.withDefaults()}
}

func readQueues(ctx context.Context, on query.On, rest string, args ...any) (queueSet, error) {
	rows, err := queueRows.Select(ctx, on, rest, args...)
	if err != nil {
		return nil, err
	}
	set := make(queueSet, len(rows))
	for _, row := range rows {
		if len(row.encoded) > 0 {
			if err := json.Unmarshal(row.encoded, &row.settings); err != nil {
				return nil, fmt.Errorf("read the settings of queue %s: %w", row.name, err)
			}
		}
		row.settings = row.settings.withDefaults()
		set[row.name] = row
	}
	return set, nil
}

// Configure replaces a queue's settings, on every node and at once. It leaves
// a paused queue paused.
func (c *Client) Configure(ctx context.Context, queue string, settings Settings) error {
	if err := cmp.Or(checkOpenName(ctx, "queue", queue), settings.Check()); err != nil {
		return err
	}
	encoded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return c.transact(ctx, func(ch *change) error {
		if err := ch.checkDeadTo(ctx, queue, settings.DeadTo); err != nil {
			return err
		}
		before, err := ch.queue(ctx, queue)
		if err != nil {
			return err
		}
		if before.settings.HoldGroups && !settings.HoldGroups {
			if err := ch.requestEveryGroup(ctx, queue); err != nil {
				return err
			}
		}
		ch.wake(queue)
		return queueRows.Upsert(ctx, ch, []queueRow{{name: queue, encoded: encoded}}, 1, "settings = new.settings")
	})
}

// checkDeadTo refuses a ring of queues, round which a bad job would go for ever.
func (ch *change) checkDeadTo(ctx context.Context, queue, next string) error {
	if next == "" {
		return nil
	}
	if err := checkOpenName(ctx, "dead_to", next); err != nil {
		return err
	}
	for seen := map[string]bool{"": true}; !seen[next]; {
		if next == queue {
			return invalid("dead_to", "must not lead back to queue %s", queue)
		}
		seen[next] = true
		row, err := ch.queue(ctx, next)
		if err != nil {
			return err
		}
		next = row.settings.DeadTo
	}
	return nil
}

// Pause stops a queue's jobs from starting, on every node. Running jobs
// finish, and enqueues go on.
func (c *Client) Pause(ctx context.Context, queue string) error {
	return c.setQueue(ctx, queueRow{name: queue, paused: 1}, "paused = new.paused")
}

// Resume undoes [Client.Pause], and ends a back-off from [Unavailable].
func (c *Client) Resume(ctx context.Context, queue string) error {
	return c.setQueue(ctx, queueRow{name: queue}, "paused = 0, down_until = 0")
}

func (c *Client) setQueue(ctx context.Context, row queueRow, set string) error {
	if err := CheckName("queue", row.name); err != nil {
		return err
	}
	return c.transact(ctx, func(ch *change) error {
		ch.wake(row.name)
		return queueRows.Upsert(ctx, ch, []queueRow{row}, 1, set)
	})
}

// queue returns a queue's row, read once in a transaction.
func (ch *change) queue(ctx context.Context, name string) (queueRow, error) {
	err := ch.loadQueues(ctx, []string{name})
	return ch.queues[name], err
}

// loadQueues fills ch.queues for names, with one query.
func (ch *change) loadQueues(ctx context.Context, names []string) error {
	missing := queueSet{}
	for _, name := range names {
		if _, known := ch.queues[name]; !known {
			missing[name] = missing.get(name)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	found, err := readQueues(ctx, ch, "WHERE name IN (?)", sortedKeys(missing))
	if err != nil {
		return err
	}
	maps.Copy(missing, found)
	maps.Copy(missing, ch.queues)
	ch.queues = missing
	return nil
}
