package event

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	historyReach = 7 * 24 * time.Hour
	// recentLife is how long other nodes' changes to a backlog can go unseen.
	recentLife = 250 * time.Millisecond
	allTime    = 0
)

// tally is a change in a topic's counts, or a sum of them. Each transaction
// appends its own, so no row is contended.
type tally struct {
	serial, at                            int64
	topic                                 string
	received, repeats, waiting, delivered int64
	deliveredAt, promptAt                 int64
}

const tallyColumns = "at, topic, received, repeats, waiting, delivered, delivered_at, prompt_at"

func (t *tally) fields() []any {
	return []any{&t.at, &t.topic, &t.received, &t.repeats, &t.waiting, &t.delivered, &t.deliveredAt, &t.promptAt}
}

var (
	newTallies    = query.NewTable("pawl_event_tallies", tallyColumns, (*tally).fields)
	storedTallies = query.NewTable("pawl_event_tallies", "id, "+tallyColumns, func(t *tally) []any { return append([]any{&t.serial}, t.fields()...) })
	rollups       = query.NewTable("pawl_event_rollups", tallyColumns, (*tally).fields)
)

func (t tally) plus(u tally) tally {
	return tally{
		topic: u.topic, received: t.received + u.received, repeats: t.repeats + u.repeats,
		waiting: t.waiting + u.waiting, delivered: t.delivered + u.delivered,
		deliveredAt: max(t.deliveredAt, u.deliveredAt), promptAt: max(t.promptAt, u.promptAt),
	}
}

func (h *Hub) tally(ctx context.Context, tx *db.Tx, tallies ...tally) error {
	if err := newTallies.Insert(ctx, tx, tallies); err != nil {
		return err
	}
	reads := h.recent.current()
	tx.AfterCommit(func() { h.recent.add(reads, tallies) })
	return h.suggestUpkeep(ctx, tx)
}

// readTotals is one statement, so that it sees a tally that is being folded exactly once.
func readTotals(ctx context.Context, on query.On) (map[string]tally, error) {
	rows, err := query.Select(ctx, on, (*tally).fields, `
		SELECT 0, topic, SUM(received), SUM(repeats), SUM(waiting), SUM(delivered), MAX(delivered_at), MAX(prompt_at)
		FROM pawl_event_tallies GROUP BY topic
		UNION ALL SELECT `+tallyColumns+" FROM pawl_event_rollups WHERE at = ?", allTime)
	totals := make(map[string]tally, len(rows))
	for _, row := range rows {
		totals[row.topic] = totals[row.topic].plus(row)
	}
	return totals, err
}

// recentTotals is the totals as they were last read, and this node's changes
// since. A change that commits during a read is missed until the next.
type recentTotals struct {
	mu     sync.Mutex
	totals map[string]tally
	readAt int64
	reads  int64
}

func (r *recentTotals) current() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reads
}

// add applies tallies that have committed, unless a read since they were written may have seen them.
func (r *recentTotals) add(reads int64, tallies []tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reads != r.reads || r.totals == nil {
		r.totals = nil
		return
	}
	for _, t := range tallies {
		r.totals[t.topic] = r.totals[t.topic].plus(t)
	}
}

func (h *Hub) recentTotal(ctx context.Context, on query.On, topic string) (tally, error) {
	r, now := &h.recent, h.now()
	r.mu.Lock()
	total, fresh := r.totals[topic], r.totals != nil && now-r.readAt < recentLife.Milliseconds()
	r.mu.Unlock()
	if fresh {
		return total, nil
	}
	totals, err := readTotals(ctx, on)
	if err != nil {
		return tally{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals, r.readAt, r.reads = totals, now, r.reads+1
	return totals[topic], nil
}

type minuteKey struct {
	at    int64
	topic string
}

func minuteOf(at int64) int64 { return at - at%time.Minute.Milliseconds() }

// inOrder returns sums by time and then by topic.
func inOrder(sums map[minuteKey]tally) []tally {
	keys := slices.SortedFunc(maps.Keys(sums), func(a, b minuteKey) int {
		return cmp.Or(cmp.Compare(a.at, b.at), strings.Compare(a.topic, b.topic))
	})
	return slice.Map(keys, func(key minuteKey) tally {
		sum := sums[key]
		sum.at = key.at
		return sum
	})
}

// foldTallies is a [chore] that moves tallies into the roll-ups.
func (h *Hub) foldTallies(ctx context.Context) (next int64, err error) {
	err = h.store.Tx(ctx, func(tx *db.Tx) error {
		rows, err := storedTallies.Select(ctx, tx, "ORDER BY id LIMIT ? {skip locked}", step)
		if next = 0; err != nil || len(rows) == 0 {
			return err
		}
		if len(rows) == step {
			next = h.now()
		}
		sums := map[minuteKey]tally{}
		for _, row := range rows {
			for _, key := range []minuteKey{{allTime, row.topic}, {minuteOf(row.at), row.topic}} {
				sums[key] = sums[key].plus(row)
			}
		}
		if err := query.Delete(ctx, tx, storedTallies, slice.Map(rows, func(t tally) int64 { return t.serial })); err != nil {
			return err
		}
		if _, err := query.Exec(ctx, tx, "DELETE FROM pawl_event_rollups WHERE at > ? AND at < ?",
			allTime, minuteOf(h.now()-historyReach.Milliseconds())); err != nil {
			return err
		}
		return rollups.Upsert(ctx, tx, inOrder(sums), 2, `received = old.received + new.received, repeats = old.repeats + new.repeats,
			waiting = old.waiting + new.waiting, delivered = old.delivered + new.delivered,
			delivered_at = CASE WHEN new.delivered_at > old.delivered_at THEN new.delivered_at ELSE old.delivered_at END,
			prompt_at = CASE WHEN new.prompt_at > old.prompt_at THEN new.prompt_at ELSE old.prompt_at END`)
	})
	return next, err
}
