package pawl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// tally is what some transactions did to one queue. Each transaction appends
// its own, so counts are exact and no row is contended; upkeep folds them.
type tally struct {
	id, span, at int64
	queue        string
	states       [cancelled + 1]int64 // the change in the number of jobs in each

	enqueued, started, waited, succeeded, failed, died int64
}

const tallyColumns = "waiting, blocked, ready, running, done, dead, cancelled, enqueued, started, waited, succeeded, failed, died"

// figures points to what tallyColumns names.
func (t *tally) figures() []*int64 {
	figures := make([]*int64, 0, 13)
	for state := waiting; state <= cancelled; state++ {
		figures = append(figures, &t.states[state])
	}
	return append(figures, &t.enqueued, &t.started, &t.waited, &t.succeeded, &t.failed, &t.died)
}

func (t *tally) fields(keys ...any) []any {
	return append(keys, slice.Map(t.figures(), func(figure *int64) any { return figure })...)
}

func (t *tally) add(other *tally) {
	own := t.figures()
	for i, figure := range other.figures() {
		*own[i] += *figure
	}
}

// eachTallyColumn fills pattern with each column's name.
func eachTallyColumn(pattern string) string {
	return strings.Join(slice.Map(strings.Split(tallyColumns, ", "), func(column string) string { return fmt.Sprintf(pattern, column) }), ", ")
}

var (
	newTallies    = query.NewTable("pawl_tallies", "at, queue, "+tallyColumns, func(t *tally) []any { return t.fields(&t.at, &t.queue) })
	storedTallies = query.NewTable("pawl_tallies", "id, at, queue, "+tallyColumns, func(t *tally) []any { return t.fields(&t.id, &t.at, &t.queue) })
	rollups       = query.NewTable("pawl_rollups", "span, at, queue, "+tallyColumns, func(t *tally) []any { return t.fields(&t.span, &t.at, &t.queue) })

	addToRollup = eachTallyColumn("%[1]s = old.%[1]s + new.%[1]s")
	tallySums   = eachTallyColumn("SUM(%s)")
)

func (ch *change) tallyRows() []tally {
	rows := make([]tally, 0, len(ch.tallies))
	for _, t := range ch.tallies {
		rows = append(rows, *t)
	}
	return rows
}

// resolution is one size of bucket in a queue's history, and how far back it goes.
type resolution struct{ span, reach time.Duration }

var resolutions = []resolution{{time.Minute, time.Hour}, {15 * time.Minute, day}, {2 * time.Hour, 7 * day}}

// foldTallies moves a step's worth of tallies into the roll-ups.
func (c *Client) foldTallies(ctx context.Context) (folded int, err error) {
	if first, err := query.Value[int64](ctx, c.store, "SELECT id FROM pawl_tallies ORDER BY id LIMIT 1"); err != nil || first == 0 {
		return 0, err
	}
	err = c.transact(ctx, func(ch *change) error {
		tallies, err := storedTallies.Select(ctx, ch, "ORDER BY id LIMIT ? {skip locked}", step)
		if err != nil {
			return err
		}
		folded = len(tallies)
		if err := query.Delete(ctx, ch, storedTallies, slice.Map(tallies, func(t tally) int64 { return t.id })); err != nil {
			return err
		}
		return rollups.Upsert(ctx, ch, rollUp(tallies), 3, addToRollup)
	})
	return folded, err
}

// rollUp sums tallies for all time and for each bucket, in the order of the roll-ups' key.
func rollUp(tallies []tally) []tally {
	sums := map[tally]*tally{}
	add := func(key tally, t *tally) {
		if sums[key] == nil {
			sums[key] = new(key)
		}
		sums[key].add(t)
	}
	for i := range tallies {
		t := &tallies[i]
		add(tally{queue: t.queue}, t)
		for _, r := range resolutions {
			span := millis(r.span)
			add(tally{span: span, at: t.at - t.at%span, queue: t.queue}, t)
		}
	}
	return slice.Map(slices.SortedFunc(maps.Values(sums), func(a, b *tally) int {
		return cmp.Or(cmp.Compare(a.span, b.span), cmp.Compare(a.at, b.at), cmp.Compare(a.queue, b.queue))
	}), func(t *tally) tally { return *t })
}

// readTotals returns the exact all-time tally of one queue, or of each if queue is empty.
func (c *Client) readTotals(ctx context.Context, queue string) ([]tally, error) {
	match, args := "", []any{}
	if queue != "" {
		match, args = " AND queue = ?", []any{queue, queue}
	}
	return query.Select(ctx, c.store, func(t *tally) []any { return t.fields(&t.queue) },
		"SELECT queue, "+tallySums+" FROM (SELECT queue, "+tallyColumns+" FROM pawl_rollups WHERE span = 0 AND at = 0"+match+
			" UNION ALL SELECT queue, "+tallyColumns+" FROM pawl_tallies WHERE TRUE"+match+") parts GROUP BY queue ORDER BY queue", args...)
}
