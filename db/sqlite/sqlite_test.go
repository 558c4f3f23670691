package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTemporary(t *testing.T) *db.Store {
	path := filepath.Join(t.TempDir(), "a name? 100% #1.db")
	store, err := Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	_, err = store.ExecContext(t.Context(), "CREATE TABLE numbers (n INTEGER)")
	check(t, err)
	if info, err := os.Stat(path + "-wal"); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the log is %v, %v", info, err)
	}
	return store
}

func TestRenewalsGoFirstAndTheRestInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := newTurns(writerWait)
		check(t, turns.take(t.Context()))
		var order []int
		var wg sync.WaitGroup
		for i, ctx := range []context.Context{t.Context(), t.Context(), backend.Urgent(t.Context())} {
			wg.Go(func() {
				if turns.take(ctx) == nil {
					order = append(order, i)
					turns.give()
				}
			})
			synctest.Wait()
		}
		turns.give()
		wg.Wait()
		if !slices.Equal(order, []int{2, 0, 1}) {
			t.Errorf("got order %v", order)
		}
	})
}

func TestWaitingForOwnTransactionEndsInANamedError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, start := openTemporary(t), time.Now()
		tx, err := store.DB().BeginTx(t.Context(), nil)
		check(t, err)
		err = store.Tx(t.Context(), func(*db.Tx) error { return nil })
		if !errors.Is(err, db.ErrBusy) || time.Since(start) != writerWait {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		check(t, tx.Rollback())
		check(t, store.Tx(t.Context(), func(*db.Tx) error { return nil }))
	})
}

func TestUsersAndPawlWriteSideBySide(t *testing.T) {
	store, ctx := openTemporary(t), t.Context()
	const insert = "INSERT INTO numbers SELECT COUNT(*) FROM numbers"
	writers := []func() error{
		func() error { _, err := store.ExecContext(ctx, insert); return err },
		func() error {
			return store.Tx(ctx, func(tx *db.Tx) error {
				statement, err := tx.PrepareContext(ctx, insert)
				if err == nil {
					_, err = statement.ExecContext(ctx)
				}
				return err
			})
		},
	}
	var wg sync.WaitGroup
	for i := range 100 {
		wg.Go(func() {
			if err := writers[i%2](); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	var distinct int
	if err := store.DB().QueryRowContext(ctx, "SELECT COUNT(DISTINCT n) FROM numbers").Scan(&distinct); distinct != 100 {
		t.Errorf("got %d rows, %v", distinct, err)
	}
}

func TestAQueryMayRunInsideItself(t *testing.T) {
	ctx := t.Context()
	const numbers = "SELECT value FROM json_each('[1,2,3]')"
	check(t, openTemporary(t).Tx(ctx, func(tx *db.Tx) error {
		rows, err := tx.QueryContext(ctx, numbers)
		check(t, err)
		defer rows.Close()
		var got []int
		for rows.Next() && len(got) < 10 {
			var outer, inner int
			check(t, errors.Join(rows.Scan(&outer), tx.QueryRowContext(ctx, numbers).Scan(&inner)))
			got = append(got, outer, inner)
		}
		if !slices.Equal(got, []int{1, 1, 2, 1, 3, 1}) {
			t.Errorf("got %v", got)
		}
		return rows.Err()
	}))
}

func TestSQLiteIsPastTheCheckpointRace(t *testing.T) {
	var text string
	check(t, openTemporary(t).DB().QueryRowContext(t.Context(), "SELECT sqlite_version()").Scan(&text))
	var major, minor, patch int
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &major, &minor, &patch); err != nil || major*1e6+minor*1e3+patch < firstSafeVersion {
		t.Errorf("SQLite is %s (%v)", text, err)
	}
}
