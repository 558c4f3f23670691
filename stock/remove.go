package stock

import (
	"context"
	"fmt"
	"slices"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Remove deletes those of the items that are free and in the pool, and returns
// their number. Their secrets are forgotten, and so can be imported again.
func (s *Stock) Remove(ctx context.Context, pool string, ids ...int64) (int, error) {
	return s.remove(ctx, pool, func(tx *db.Tx) ([]int64, error) {
		rows, err := readItems(ctx, tx, ids, "{lock}")
		return slice.Map(slices.DeleteFunc(rows, func(r itemRow) bool { return r.pool != pool || r.status() != Free }), idOf), err
	})
}

// RemoveAll is [Stock.Remove] for all of a pool's free items, but for those that
// others are taking at that moment. It removes [MaxImport] in each transaction.
func (s *Stock) RemoveAll(ctx context.Context, pool string) (total int, err error) {
	for n := MaxImport; n == MaxImport && err == nil; total += n {
		n, err = s.remove(ctx, pool, func(tx *db.Tx) ([]int64, error) {
			return lockFree(ctx, tx, pool, 0, MaxImport)
		})
	}
	return total, err
}

// remove deletes the free items that lock has locked.
func (s *Stock) remove(ctx context.Context, pool string, lock func(*db.Tx) ([]int64, error)) (int, error) {
	if _, err := s.Pool(ctx, pool); err != nil {
		return 0, err
	}
	var ids []int64
	err := s.inTurn(ctx, func(tx *db.Tx) (err error) {
		if ids, err = lock(tx); err != nil {
			return err
		}
		if err := query.Delete(ctx, tx, itemTable, ids); err != nil {
			return err
		}
		if err := query.Delete(ctx, tx, storedSecrets, ids); err != nil {
			return err
		}
		return s.tally(ctx, tx, tallies{pool: {items: -int64(len(ids))}})
	})
	if err != nil {
		return 0, fmt.Errorf("remove items of %s: %w", pool, err)
	}
	return len(ids), nil
}
