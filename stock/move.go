package stock

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Sell makes held items their owners' for good, as part of tx. Selling one to
// its owner again changes nothing. If any claim does not hold, Sell changes no
// item and returns [ErrNotOwner], and tx can go on; so do the other steps.
func (s *Stock) Sell(ctx context.Context, tx db.Transaction, claims ...Claim) error {
	return s.move(ctx, s.store.Join(tx), claims, Sold, Held, Sold)
}

// Release puts held items back on sale, as part of tx. That ends their claims,
// so a second release is [ErrNotOwner].
func (s *Stock) Release(ctx context.Context, tx db.Transaction, claims ...Claim) error {
	return s.move(ctx, s.store.Join(tx), claims, Free, Held)
}

// Retire takes held or sold items that may have been used out of sale for good,
// as part of tx. They keep their owners. Retiring one again changes nothing.
func (s *Stock) Retire(ctx context.Context, tx db.Transaction, claims ...Claim) error {
	return s.move(ctx, s.store.Join(tx), claims, Retired, Held, Sold, Retired)
}

func (s *Stock) move(ctx context.Context, tx *db.Tx, claims []Claim, to Status, from ...Status) error {
	rows, err := claimed(ctx, tx, claims, from, "{lock}")
	if rows = slices.DeleteFunc(rows, func(r itemRow) bool { return r.status() == to }); err != nil || len(rows) == 0 {
		return err
	}
	changes := tallies{}
	for _, r := range rows {
		changes.add(r.pool, r.status(), -1)
		changes.add(r.pool, to, 1)
	}
	set, args := "place = id + ?, changed_at = ?", []any{to.base(), s.now()}
	if to == Free {
		set, args = set+", owner = ?", append(args, query.Raw(""))
		tx.AfterCommit(func() {
			for pool := range changes {
				s.fronts.Delete(pool)
			}
		})
	}
	if _, err := query.Exec(ctx, tx, "UPDATE pawl_stock_items {primary} SET "+set+" WHERE id IN (?)", append(args, slice.Map(rows, idOf))...); err != nil {
		return fmt.Errorf("mark items as %s: %w", to, err)
	}
	return s.tally(ctx, tx, changes)
}

// claimed returns the rows of claims by id, if all hold and have an allowed status.
func claimed(ctx context.Context, on query.On, claims []Claim, allowed []Status, locking string) ([]itemRow, error) {
	if len(claims) == 0 {
		return nil, nil
	}
	rows, err := readItems(ctx, on, slice.Map(claims, func(c Claim) int64 { return c.Item }), locking)
	if err != nil {
		return nil, err
	}
	for _, c := range claims {
		i, found := slices.BinarySearchFunc(rows, c.Item, func(r itemRow, id int64) int { return cmp.Compare(r.id, id) })
		switch {
		case !found || string(rows[i].owner) != c.Owner:
			return nil, fmt.Errorf("%w: item %d does not belong to %q", ErrNotOwner, c.Item, c.Owner)
		case !slices.Contains(allowed, rows[i].status()):
			return nil, fmt.Errorf("%w: item %d is %s", ErrNotOwner, c.Item, rows[i].status())
		}
	}
	return rows, nil
}

// readItems returns, by id, those of ids that exist.
func readItems(ctx context.Context, on query.On, ids []int64, locking string) ([]itemRow, error) {
	rows, err := itemTable.Select(ctx, on, "{primary} WHERE id IN (?) ORDER BY id "+locking, slices.Compact(slices.Sorted(slices.Values(ids))))
	if err != nil {
		return nil, fmt.Errorf("read items: %w", err)
	}
	return rows, nil
}
