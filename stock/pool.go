package stock

import (
	"context"
	"fmt"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

const defaultLowBelow = 10

// Pool is how many items of a pool have each status, at one moment.
type Pool struct {
	Name    string `json:"name"`
	Free    int64  `json:"free"`
	Held    int64  `json:"held"`
	Sold    int64  `json:"sold"`
	Retired int64  `json:"retired"`
	// Low means that Free is under LowBelow.
	Low      bool  `json:"low"`
	LowBelow int64 `json:"low_below"`
}

// Pools returns every pool, by name.
func (s *Stock) Pools(ctx context.Context) ([]Pool, error) {
	names, err := query.Column[string](ctx, s.store, "SELECT name FROM pawl_stock_pools ORDER BY name")
	if err != nil {
		return nil, fmt.Errorf("list the pools: %w", err)
	}
	pools := make([]Pool, len(names))
	for i, name := range names {
		if pools[i], err = s.Pool(ctx, name); err != nil {
			return nil, err
		}
	}
	return pools, nil
}

// Pool returns one pool, or [pawl.ErrNotFound]. It reads no free or sold item.
func (s *Stock) Pool(ctx context.Context, name string) (Pool, error) {
	if err := CheckPoolName(name); err != nil {
		return Pool{}, err
	}
	// Held items are counted in the index, where they are few. That spares Hold a tally.
	found, err := query.Select(ctx, s.store,
		func(p *Pool) []any { return []any{&p.Name, &p.LowBelow, &p.Free, &p.Sold, &p.Retired, &p.Held} },
		`SELECT name, low_below, COALESCE(items, 0), COALESCE(sold, 0), COALESCE(retired, 0), held FROM pawl_stock_pools,
			(SELECT SUM(items) AS items, SUM(sold) AS sold, SUM(retired) AS retired FROM pawl_stock_tallies WHERE pool = ?) tallied,
			(SELECT COUNT(*) AS held FROM pawl_stock_items `+inRange+`) counted
		WHERE name = ?`, name, name, Held.base(), Held.base()+span, name)
	if err != nil {
		return Pool{}, fmt.Errorf("count the items of %s: %w", name, err)
	}
	if len(found) == 0 {
		return Pool{}, fmt.Errorf("pool %s: %w", name, pawl.ErrNotFound)
	}
	p := found[0]
	p.Free -= p.Held + p.Sold + p.Retired
	p.Low = p.Free < p.LowBelow
	return p, nil
}

var poolTable = query.NewTable("pawl_stock_pools", "name, low_below", func(p *Pool) []any { return []any{&p.Name, &p.LowBelow} })

// SetLowBelow has a pool count as low with fewer than n free items, and makes
// the pool if it is new. The default is 10, and with 0 it is never low.
func (s *Stock) SetLowBelow(ctx context.Context, pool string, n int64) error {
	if n < 0 {
		return invalid("low_below", "must not be negative")
	}
	if err := CheckPoolName(pool); err != nil {
		return err
	}
	return s.store.Tx(ctx, func(tx *db.Tx) error {
		return poolTable.Upsert(ctx, tx, []Pool{{Name: pool, LowBelow: n}}, 1, "low_below = new.low_below")
	})
}
