package lock

import (
	"context"
	"fmt"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

// A fence is also a time. A used one is forgotten when it is older than
// fenceMemory, so one of half that age is no longer judged by the table alone.
const fenceMemory = 2 * time.Hour

const keepHigherFence = "fence = CASE WHEN new.fence > old.fence THEN new.fence ELSE old.fence END"

type usedFence struct {
	name  query.Raw
	fence int64
}

var usedFences = query.NewTable("pawl_lock_fences", "name, fence", func(f *usedFence) []any { return []any{&f.name, &f.fence} })

// Check guards a transaction on the locker's database, whichever store keeps the
// lock. It returns [ErrLost] if the lock is known to be lost, or if a transaction
// with a higher fence has committed. Otherwise a later holder's Check waits until
// tx ends, so no write of tx can land after one of theirs.
//
// Call it before tx reads anything, and roll back if it fails.
func (k *Lock) Check(ctx context.Context, tx db.Transaction) error {
	if !k.held() {
		return ErrLost
	}
	return k.locker.checkFence(ctx, tx, k.name, k.grant.Fence)
}

func (l *Locker) checkFence(ctx context.Context, transaction db.Transaction, name string, fence int64) error {
	tx := l.db.Join(transaction)
	if err := usedFences.Upsert(ctx, tx, []usedFence{{query.Raw(name), fence}}, 1, keepHigherFence); err != nil {
		return fmt.Errorf("record the fence: %w", err)
	}
	// At REPEATABLE READ only a locking read is sure to see the newest row.
	highest, err := query.Value[int64](ctx, tx, "SELECT fence FROM pawl_lock_fences {primary} WHERE name = ? {lock}", query.Raw(name))
	switch {
	case err != nil:
		return fmt.Errorf("read the fence: %w", err)
	case highest > fence:
		return fmt.Errorf("%w: its fence is %d, and %d has been used", ErrLost, fence, highest)
	case fence > l.db.Now().Add(-fenceMemory/2).UnixMicro():
		return nil
	}
	var held []Info
	if own, ok := l.store.(*sqlStore); ok {
		held, err = own.holdersDuring(ctx, tx, []string{name})
	} else {
		held, err = l.store.Holders(ctx, []string{name})
	}
	if err == nil && (len(held) == 0 || held[0].Fence != fence) {
		return ErrLost
	}
	return err
}
