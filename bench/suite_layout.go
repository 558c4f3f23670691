package main

import (
	"context"
	"embed"
	"errors"
	"math/rand/v2"
	"sync/atomic"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

// The layout suite compares two places for a job's payload, in bare batched
// SQL with no engine and with ids made in the process.
func init() {
	register(suite{name: "layout", optional: true, scenarios: []scenario{
		{"bulk-230B", bothLayouts(230, layout.bulk)},
		{"bulk-100kB", bothLayouts(100_000, layout.bulk)},
		{"drain-230B", bothLayouts(230, layout.drain)},
		{"drain-100kB", bothLayouts(100_000, layout.drain)},
	}})
}

//go:embed migrations/001_layout.sql
var layoutMigrations embed.FS

type layoutRow struct {
	id, state int64
	queue     string
	payload   []byte
}

func (r *layoutRow) idOnly() []any      { return []any{&r.id} }
func (r *layoutRow) withPayload() []any { return []any{&r.id, &r.payload} }
func (r *layoutRow) narrow() []any      { return []any{&r.id, &r.state, &r.queue} }
func (r *layoutRow) wide() []any        { return append(r.narrow(), &r.payload) }

var splitJobs = query.NewTable("split_jobs", "id, payload", (*layoutRow).withPayload)

type layout struct {
	name    string // begins the names of its tables
	inserts []query.Table[layoutRow]
	claimed query.Table[layoutRow]
	moved   string // the columns that go from live to done
	kept    string // the table that has the payloads in the end
	store   *db.Store
	payload []byte
}

var layouts = []layout{{
	name:    "inline",
	inserts: []query.Table[layoutRow]{query.NewTable("inline_live", "id, state, queue, payload", (*layoutRow).wide)},
	claimed: query.NewTable("inline_live", "id, payload", (*layoutRow).withPayload),
	moved:   "id, token, queue, payload",
	kept:    "inline_done",
}, {
	name:    "split",
	inserts: []query.Table[layoutRow]{splitJobs, query.NewTable("split_live", "id, state, queue", (*layoutRow).narrow)},
	claimed: query.NewTable("split_live", "id", (*layoutRow).idOnly),
	moved:   "id, token, queue",
	kept:    "split_jobs",
}}

func bothLayouts(payload int, measure func(layout, context.Context, trial) (outcome, error)) (both []contender) {
	for _, l := range layouts {
		both = append(both, contender{name: l.name, run: func(ctx context.Context, t trial) (result outcome, err error) {
			t.payload, l.payload = payload, []byte(newMessages(payload))
			if l.store, err = dburl.Open(ctx, t.url); err != nil {
				return result, err
			}
			if err = schema.Define("layout", layoutMigrations).Ensure(ctx, l.store); err == nil {
				result, err = measure(l, ctx, t)
			}
			return result, errors.Join(err, l.store.Close())
		}})
	}
	return both
}

func (l layout) bulk(ctx context.Context, t trial) (outcome, error) {
	size := t.bulkSize()
	counted, total, took, err := sustain(ctx, 1, t.span, func(ctx context.Context, n int) error {
		return l.insert(ctx, n*size, size)
	})
	if err != nil {
		return outcome{}, err
	}
	return rate(counted*size, "jobs", took), t.expectRows(ctx, l.name+"_live", total*size)
}

func (l layout) drain(ctx context.Context, t trial) (outcome, error) {
	count := t.backlog(100_000)
	err := inBatches(count, t.bulkSize(), func(first, n int) error { return l.insert(ctx, first, n) })
	if err = errors.Join(err, t.analyze(ctx)); err != nil {
		return outcome{}, err
	}
	var read atomic.Int64
	took, err := timed(ctx, func(ctx context.Context) error {
		// Two loops, so that a claim overlaps a settle as it does in the engine.
		return together(ctx, 2, func(ctx context.Context) error {
			for {
				token := rand.Int64()
				ids, bytes, err := l.claim(ctx, token, min(pawl.MaxBatch, t.bulkSize()))
				if err != nil || len(ids) == 0 {
					return err
				}
				read.Add(int64(bytes))
				if err := l.settle(ctx, token, ids); err != nil {
					return err
				}
			}
		})
	})
	if err != nil {
		return outcome{}, err
	}
	return rate(count, "jobs", took), errors.Join(
		expect("payload bytes claimed", int(read.Load()), count*t.payload),
		t.expectRows(ctx, l.name+"_live", 0),
		t.expectRows(ctx, l.name+"_done", count),
		t.expectRows(ctx, l.kept+" WHERE length(payload) > 0", count))
}

func (l layout) insert(ctx context.Context, first, count int) error {
	rows := make([]layoutRow, count)
	for i := range rows {
		rows[i] = layoutRow{int64(first + i + 1), 3, "bench", l.payload}
	}
	return l.store.Tx(ctx, func(tx *db.Tx) error {
		for _, table := range l.inserts {
			if err := table.Insert(ctx, tx, rows); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l layout) claim(ctx context.Context, token int64, limit int) (ids []int64, bytes int, err error) {
	var rows []layoutRow
	err = l.store.Tx(ctx, func(tx *db.Tx) (err error) {
		ids = nil
		rows, err = l.claimed.Select(ctx, tx, "{index "+l.name+"_claim} WHERE state = 3 AND queue = ? ORDER BY id LIMIT ? {skip locked}", "bench", limit)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			ids = append(ids, row.id)
		}
		if rows[0].payload == nil {
			if rows, err = splitJobs.Select(ctx, tx, "{primary} WHERE id IN (?)", ids); err != nil {
				return err
			}
		}
		_, err = query.Exec(ctx, tx, "UPDATE "+l.name+"_live {primary} SET state = 4, token = ? WHERE id IN (?)", token, ids)
		return err
	})
	for _, row := range rows {
		bytes += len(row.payload)
	}
	return ids, bytes, err
}

func (l layout) settle(ctx context.Context, token int64, ids []int64) error {
	return l.store.Tx(ctx, func(tx *db.Tx) error {
		_, err := query.Exec(ctx, tx, "INSERT INTO "+l.name+"_done ("+l.moved+") SELECT "+l.moved+
			" FROM "+l.name+"_live {primary} WHERE token = ? AND id IN (?)", token, ids)
		if err != nil {
			return err
		}
		return query.Delete(ctx, tx, l.inserts[len(l.inserts)-1], ids)
	})
}
