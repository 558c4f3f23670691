package stock

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
)

const upkeepGap = 10 * time.Second

// tallyRow is a change in a pool's counts. Each transaction appends its own, so no row is contended.
type tallyRow struct {
	id, items, sold, retired int64
	pool                     string
}

var (
	newTallies = query.NewTable("pawl_stock_tallies", "pool, items, sold, retired",
		func(t *tallyRow) []any { return []any{&t.pool, &t.items, &t.sold, &t.retired} })
	storedTallies = query.NewTable("pawl_stock_tallies", "id, pool, items, sold, retired",
		func(t *tallyRow) []any { return []any{&t.id, &t.pool, &t.items, &t.sold, &t.retired} })
)

// tallies are changes by pool.
type tallies map[string]tallyRow

// add counts n more items with a status.
func (t tallies) add(pool string, status Status, n int64) {
	row := t[pool]
	row.items += n
	switch status {
	case Sold:
		row.sold += n
	case Retired:
		row.retired += n
	}
	t[pool] = row
}

// rows leaves out the pools whose counts stay as they are.
func (t tallies) rows() (rows []tallyRow) {
	for pool, row := range t {
		if row != (tallyRow{}) {
			row.pool = pool
			rows = append(rows, row)
		}
	}
	return rows
}

// upkeep is a job that writers ask for, so that idle stock makes no jobs.
type upkeep struct {
	queue   *pawl.Queue[struct{}]
	askedAt atomic.Int64
}

func (s *Stock) startUpkeep() {
	s.upkeep.queue = pawl.NewQueue[struct{}](s.client, system.Reserve("stock.upkeep"), pawl.Retention(time.Minute))
	s.upkeep.queue.HandleBatch(pawl.MaxBatch, func(ctx context.Context, _ []*pawl.Job[struct{}]) error {
		if err := s.foldTallies(ctx); err != nil {
			return pawl.Unavailable(upkeepGap, err)
		}
		return nil
	}, pawl.Workers(1))
}

// tally stores changes, and asks for upkeep unless this process has lately.
func (s *Stock) tally(ctx context.Context, tx *db.Tx, changes tallies) error {
	rows := changes.rows()
	if len(rows) == 0 {
		return nil
	}
	if err := newTallies.Insert(ctx, tx, rows); err != nil {
		return fmt.Errorf("count items: %w", err)
	}
	now, last := s.now(), s.upkeep.askedAt.Load()
	if now >= last && now-last < upkeepGap.Milliseconds() || !s.upkeep.askedAt.CompareAndSwap(last, now) {
		return nil
	}
	_, err := s.client.EnqueueTx(system.Allow(ctx), tx, s.upkeep.queue.Request(struct{}{}, pawl.Delay(upkeepGap)))
	return err
}

// foldTallies replaces the tallies by their sums.
func (s *Stock) foldTallies(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		err = s.store.Tx(ctx, func(tx *db.Tx) error {
			rows, err := storedTallies.Select(ctx, tx, "ORDER BY id LIMIT ? {skip locked}", 10*step)
			sums := tallies{}
			for _, row := range rows {
				sum := sums[row.pool]
				sums[row.pool] = tallyRow{items: sum.items + row.items, sold: sum.sold + row.sold, retired: sum.retired + row.retired}
			}
			if more = false; err != nil || len(sums) == len(rows) {
				return err
			}
			more = len(rows) == 10*step
			if err := query.Delete(ctx, tx, storedTallies, slice.Map(rows, func(t tallyRow) int64 { return t.id })); err != nil {
				return err
			}
			return newTallies.Insert(ctx, tx, sums.rows())
		})
	}
	return err
}
