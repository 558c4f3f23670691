package stock

import (
	"context"
	"fmt"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

const (
	maxOwner = 200
	// patience is how long Hold waits to learn what becomes of a pool's last items.
	patience = 500 * time.Millisecond
	// frontLife is how long items that another process frees may be passed over for newer ones.
	frontLife = time.Second
)

// Claim is an item and whose it is.
type Claim struct {
	Item  int64
	Owner string
}

// Hold gives one free item of a pool to each of owners, as part of tx. An owner
// is your name for who gets it, such as an order's id, in 1 to 200 bytes; name one
// twice for two items. Items go out about in the order of their import.
//
// The claims are in the order of owners. If there are fewer, the pool is sold out
// for the owners that are left. Hold passes over items that other transactions are
// taking. If only such are left, it waits up to half a second to see whether they
// roll back.
func (s *Stock) Hold(ctx context.Context, tx db.Transaction, pool string, owners ...string) ([]Claim, error) {
	if err := checkHold(pool, owners); err != nil || len(owners) == 0 {
		return nil, err
	}
	claims, err := s.hold(ctx, s.store.Join(tx), pool, owners)
	if err != nil {
		return nil, fmt.Errorf("hold items of %s: %w", pool, err)
	}
	return claims, nil
}

func checkHold(pool string, owners []string) error {
	for _, owner := range owners {
		if owner == "" || len(owner) > maxOwner {
			return invalid("owner", "must be 1 to %d bytes", maxOwner)
		}
	}
	return CheckPoolName(pool)
}

func (s *Stock) hold(ctx context.Context, tx *db.Tx, pool string, owners []string) (claims []Claim, err error) {
	if err := s.key.Confirm(ctx, tx); err != nil { // or this process would sell what it cannot hand over
		return nil, err
	}
	if f := s.frontOf(pool); f.after > 0 {
		if claims, err = s.take(ctx, tx, pool, f, owners); err != nil || len(claims) == len(owners) {
			return claims, err
		}
	}
	// This looks again, and does not wait for a row's lock: those who wait for locks
	// while they hold some of the last items deadlock with each other.
	for began, pause := time.Now(), time.Millisecond; ; pause = min(2*pause, patience/20) {
		more, err := s.take(ctx, tx, pool, front{since: time.Now()}, owners[len(claims):])
		if claims = append(claims, more...); err != nil || len(claims) == len(owners) || time.Since(began) > patience {
			return claims, err
		}
		contested, err := query.Value[int64](ctx, tx, "SELECT place FROM pawl_stock_items "+inRange+firstByPlace(tx), pool, 0, span, 1)
		if err != nil || contested == 0 {
			return claims, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// take holds the first items after a front that nobody has locked.
func (s *Stock) take(ctx context.Context, tx *db.Tx, pool string, from front, owners []string) ([]Claim, error) {
	ids, err := lockFree(ctx, tx, pool, from.after, len(owners))
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	claims, rows, now := make([]Claim, len(ids)), make([]itemRow, len(ids)), s.now()
	for i, id := range ids {
		claims[i] = Claim{id, owners[i]}
		rows[i] = itemRow{id: id, pool: pool, place: Held.base() + id, owner: query.Raw(owners[i]), changedAt: now}
	}
	tx.AfterCommit(func() { s.fronts.Store(pool, front{ids[len(ids)-1], from.since}) })
	// The rows exist. An upsert finds each by its key, and has no plan that could scan the table.
	return claims, itemTable.Upsert(ctx, tx, rows, 1, "place = new.place, owner = new.owner, changed_at = new.changed_at")
}

// lockFree locks up to limit free items after an id, and passes over those that others have locked.
func lockFree(ctx context.Context, tx *db.Tx, pool string, after int64, limit int) ([]int64, error) {
	// A free item's place is its id.
	return query.Column[int64](ctx, tx, "SELECT place FROM pawl_stock_items "+inRange+firstByPlace(tx)+" {skip locked}", pool, after, span, limit)
}

// front is a hint of where a pool's free items begin. Until the database has
// cleaned up, the index has an entry for each item that was lately held, and a
// search from the start reads them all.
type front struct {
	after int64
	// since is when a search last began at the start.
	since time.Time
}

func (s *Stock) frontOf(pool string) front {
	if known, ok := s.fronts.Load(pool); ok && time.Since(known.(front).since) < frontLife {
		return known.(front)
	}
	return front{}
}
