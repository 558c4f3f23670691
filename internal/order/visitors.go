package order

import (
	"context"
	"errors"
	"net/netip"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/stock"
)

// addressOf names a visitor. Whoever has one IPv6 address has its whole /64.
func addressOf(from netip.Addr) string {
	if from = from.Unmap(); from.Is6() {
		return netip.PrefixFrom(from, 64).Masked().String()
	}
	return from.String()
}

type visitorRow struct{ orderID, address, pool string }

type turnRow struct{ id, takenAt int64 }

var (
	visitorRows = query.NewTable("pawl_order_visitors", "order_id, address, pool", func(v *visitorRow) []any { return []any{&v.orderID, &v.address, &v.pool} })
	turnRows    = query.NewTable("pawl_order_turn", "id, taken_at", func(t *turnRow) []any { return []any{&t.id, &t.takenAt} })
)

// visitorQuota is what visitors may still order. A nil one, the shop's, has no limits.
type visitorQuota struct {
	perAddress int64
	unpaid     map[string]int64 // by address
	// free counts each pool's free items, and held those in visitors' unpaid orders.
	free, held map[string]int64
}

// takeVisitorsTurn keeps other nodes from placing visitors' orders until tx ends.
func (s *Service) takeVisitorsTurn(ctx context.Context, tx *db.Tx, all []*placing) (*visitorQuota, error) {
	if err := turnRows.Upsert(ctx, tx, []turnRow{{1, s.now()}}, 1, "taken_at = new.taken_at"); err != nil {
		return nil, err
	}
	unpaid, err := countBy(ctx, tx, "pawl_order_visitors", "address", slice.Map(all, func(p *placing) string { return p.address }))
	return &visitorQuota{perAddress: int64(s.config.UnpaidPerClient), unpaid: unpaid, free: map[string]int64{}}, err
}

func (q *visitorQuota) readPools(ctx context.Context, tx *db.Tx, items *stock.Stock, products []productRow) (err error) {
	if q == nil {
		return nil
	}
	var pools []string
	for _, p := range products {
		if _, read := q.free[p.pool]; read || p.pool == "" || p.public == 0 {
			continue
		}
		if q.free[p.pool], err = freeIn(ctx, items, p.pool); err != nil {
			return err
		}
		pools = append(pools, p.pool)
	}
	// Second, so that an order that closes meanwhile is not counted both as free and as held.
	q.held, err = countBy(ctx, tx, "pawl_order_visitors", "pool", pools)
	return err
}

func freeIn(ctx context.Context, items *stock.Stock, name string) (int64, error) {
	pool, err := items.Pool(ctx, name)
	if errors.Is(err, pawl.ErrNotFound) {
		return 0, nil
	}
	return pool.Free, err
}

// take counts one more unpaid order, or refuses it. Visitors may hold half of
// what is left in a pool, rounded up. In a small pool one address could hold all
// of that, and so keep everyone else out, so there a newcomer is let past it.
func (q *visitorQuota) take(address, pool string) error {
	switch {
	case q == nil:
		return nil
	case q.unpaid[address] >= q.perAddress:
		return ErrTooManyUnpaid
	case pool == "":
	case q.free[pool] <= 0:
		return ErrSoldOut
	case q.held[pool] >= q.free[pool] && (q.unpaid[address] > 0 || q.held[pool] > q.perAddress):
		return ErrReserved
	default:
		q.free[pool]--
		q.held[pool]++
	}
	q.unpaid[address]++
	return nil
}

func addVisitors(ctx context.Context, tx *db.Tx, created []*placing) error {
	if created[0].address == "" {
		return nil
	}
	return visitorRows.Insert(ctx, tx, slice.Map(created, func(p *placing) visitorRow { return visitorRow{p.order.id, p.address, p.order.pool} }))
}

// countBy counts a table's rows that have each of values in a column.
func countBy(ctx context.Context, on query.On, table, column string, values []string) (map[string]int64, error) {
	type group struct {
		value string
		rows  int64
	}
	groups, err := query.Select(ctx, on, func(g *group) []any { return []any{&g.value, &g.rows} },
		"SELECT "+column+", COUNT(*) FROM "+table+" WHERE "+column+" IN (?) GROUP BY "+column, values)
	counts := make(map[string]int64, len(groups))
	for _, g := range groups {
		counts[g.value] = g.rows
	}
	return counts, err
}

// InStock reports whether an order for the product would find an item.
func (s *Service) InStock(ctx context.Context, p Product) (bool, error) {
	if p.Pool == "" {
		return true, nil
	}
	free, err := s.stock.List(ctx, p.Pool, stock.Filter{Status: stock.Free, Limit: 1})
	return len(free) > 0, err
}
