package lock

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

const (
	sweepEvery = 10 * time.Second
	sweepStep  = 500
	// freeRowKept spares a busy name from being inserted again and again.
	freeRowKept = time.Minute
)

// sweeper removes the rows of names that are out of use. Grants set it off,
// since only they lead to new rows, so a locker needs no running engine.
type sweeper struct {
	running sync.Mutex
	last    time.Time
	failed  bool
}

func (l *Locker) sweepIfDue() {
	s := &l.sweeper
	if !s.running.TryLock() {
		return
	}
	if time.Since(s.last) < sweepEvery {
		s.running.Unlock()
		return
	}
	go func() {
		defer s.running.Unlock()
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		err := l.sweep(ctx)
		if err != nil && s.failed { // a single failure may be a program that is closing its store
			l.logTrouble("remove old locks", err)
		}
		s.last, s.failed = time.Now(), err != nil
	}()
}

func (l *Locker) sweep(ctx context.Context) error {
	now := l.db.Now()
	return errors.Join(
		l.sweepTable(ctx, "pawl_locks", "expires_at", now.Add(-freeRowKept), removeLocks),
		l.sweepTable(ctx, "pawl_lock_fences", "fence", now.Add(-fenceMemory), func(ctx context.Context, tx *db.Tx, names []query.Raw) error {
			return query.Delete(ctx, tx, usedFences, names)
		}))
}

// sweepTable passes to remove the rows whose column is before a time, and that nobody has locked.
func (l *Locker) sweepTable(ctx context.Context, table, column string, before time.Time, remove func(context.Context, *db.Tx, []query.Raw) error) error {
	for {
		old, err := query.Column[query.Raw](ctx, l.db, "SELECT name FROM "+table+" WHERE "+column+" < ? LIMIT ?", before.UnixMicro(), sweepStep)
		if err != nil || len(old) == 0 {
			return err
		}
		var taken []query.Raw
		err = l.db.Tx(ctx, func(tx *db.Tx) (err error) {
			taken, err = query.Column[query.Raw](ctx, tx,
				"SELECT name FROM "+table+" {primary} WHERE name IN (?) AND "+column+" < ? {skip locked}", old, before.UnixMicro())
			if err != nil || len(taken) == 0 {
				return err
			}
			return remove(ctx, tx, taken)
		})
		if err != nil || len(taken) == 0 || len(old) < sweepStep {
			return err
		}
	}
}

type floorRow struct{ id, fence int64 }

var floorTable = query.NewTable("pawl_lock_floor", "id, fence", func(f *floorRow) []any { return []any{&f.id, &f.fence} })

// removeLocks raises the floor in the same transaction, so that a name's next
// fence is above its last even if the clock has been set back.
func removeLocks(ctx context.Context, tx *db.Tx, names []query.Raw) error {
	highest, err := query.Value[int64](ctx, tx, "SELECT MAX(fence) FROM pawl_locks {primary} WHERE name IN (?)", names)
	if err != nil {
		return err
	}
	if err := floorTable.Upsert(ctx, tx, []floorRow{{1, highest}}, 1, keepHigherFence); err != nil {
		return err
	}
	return query.Delete(ctx, tx, lockTable, names)
}
