package stock

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	defaultPage = 100
	// step is how many rows are read or changed at a time, and the longest page.
	step = 1000
)

// Item is one thing for sale.
type Item struct {
	ID     int64  `json:"id,string"`
	Pool   string `json:"pool"`
	Status Status `json:"status"`
	// Owner is empty for a free item.
	Owner string `json:"owner,omitempty"`
	// ChangedAt is when the item got its status.
	ChangedAt time.Time `json:"changed_at"`
	// Secret is empty unless [Filter.Secrets] asked for it.
	Secret string `json:"secret,omitempty"`
}

func itemOf(r itemRow) Item {
	return Item{ID: r.id, Pool: r.pool, Status: r.status(), Owner: string(r.owner), ChangedAt: time.UnixMilli(r.changedAt).UTC()}
}

// Secret returns the secret of an item that was sold to the claim's owner, or
// retired from them. For any other, a held one included, it returns [ErrNotOwner].
func (s *Stock) Secret(ctx context.Context, claim Claim) (string, error) {
	if _, err := claimed(ctx, s.store, []Claim{claim}, []Status{Sold, Retired}, ""); err != nil {
		return "", err
	}
	secrets, err := s.secrets(ctx, []int64{claim.Item})
	if err == nil && len(secrets) == 0 {
		err = fmt.Errorf("%w: item %d is gone", ErrNotOwner, claim.Item)
	}
	return secrets[claim.Item], err
}

func (s *Stock) secrets(ctx context.Context, ids []int64) (map[int64]string, error) {
	if err := s.key.Confirm(ctx, s.store); err != nil {
		return nil, err
	}
	rows, err := storedSecrets.Select(ctx, s.store, "{primary} WHERE id IN (?)", ids)
	if err != nil {
		return nil, fmt.Errorf("read secrets: %w", err)
	}
	secrets := make(map[int64]string, len(rows))
	for _, r := range rows {
		plain, err := s.key.Unseal(r.sealed, r.label())
		if err != nil {
			return nil, fmt.Errorf("item %d: %w", r.id, err)
		}
		secrets[r.id] = string(plain)
	}
	return secrets, nil
}

// Filter chooses a page of a pool's items.
type Filter struct {
	// Status, if set, is the only one listed.
	Status Status
	// After is the last id of the page before.
	After int64
	// Limit is from 1 to 1,000, or 0 for 100.
	Limit int
	// Secrets has the items' secrets decrypted, whoever owns them.
	Secrets bool
}

// List returns items of a pool, by id. A page that is not full is the last.
func (s *Stock) List(ctx context.Context, pool string, filter Filter) ([]Item, error) {
	wanted, limit := statuses, cmp.Or(filter.Limit, defaultPage)
	if filter.Status != "" {
		wanted = []Status{filter.Status}
	}
	switch {
	case !slices.Contains(statuses, wanted[0]):
		return nil, invalid("status", "must be free, held, sold or retired")
	case limit < 1 || limit > step:
		return nil, invalid("limit", "must be from 1 to %d", step)
	}
	if err := CheckPoolName(pool); err != nil {
		return nil, err
	}
	// One statement, so that an item that moves meanwhile is listed once.
	var (
		statement string
		args      []any
	)
	for i, status := range wanted {
		if i > 0 {
			statement += " UNION ALL "
		}
		statement += "SELECT * FROM (SELECT " + itemTable.Columns() + " FROM pawl_stock_items " + inRange + firstByPlace(s.store) + ") those_" + string(status)
		args = append(args, pool, status.base()+min(max(filter.After, 0), span-1), status.base()+span, limit)
	}
	rows, err := query.Select(ctx, s.store, itemTable.Fields, statement+" ORDER BY id LIMIT ?", append(args, limit)...)
	if err != nil {
		return nil, fmt.Errorf("list the items of %s: %w", pool, err)
	}
	items := slice.Map(rows, itemOf)
	if !filter.Secrets || len(rows) == 0 {
		return items, nil
	}
	secrets, err := s.secrets(ctx, slice.Map(rows, idOf))
	if err != nil {
		return nil, err
	}
	for i := range items {
		items[i].Secret = secrets[items[i].ID]
	}
	return items, nil
}

// Get returns, by id and without secrets, those of the items that exist.
func (s *Stock) Get(ctx context.Context, ids ...int64) ([]Item, error) {
	rows, err := readItems(ctx, s.store, ids, "")
	return slice.Map(rows, itemOf), err
}

// All yields every item of every pool once, by id and without its secret, and
// stops after an error. It reads a page at a time, so it is not a snapshot.
func (s *Stock) All(ctx context.Context) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for after := int64(0); ; {
			rows, err := itemTable.Select(ctx, s.store, "WHERE id > ? ORDER BY id LIMIT ?", after, step)
			if err != nil {
				yield(Item{}, fmt.Errorf("read items: %w", err))
				return
			}
			for _, r := range rows {
				if after = r.id; !yield(itemOf(r), nil) {
					return
				}
			}
			if len(rows) < step {
				return
			}
		}
	}
}
