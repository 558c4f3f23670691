package lock_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/db/sqlite"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/redis"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "pawl")
	check(err)
	defer os.RemoveAll(dir)
	store, err := sqlite.Open(ctx, filepath.Join(dir, "pawl.db"))
	check(err)
	defer store.Close()
	locks, err := lock.New(ctx, store)
	check(err)

	held, err := locks.Wait(ctx, "invoice:42", 5*time.Second)
	check(err)
	_, err = locks.Try(ctx, "invoice:42")
	fmt.Println("a second caller:", err)

	// The work stops if the lock is lost, and cannot commit after a later holder's.
	work := held.Context()
	check(store.Tx(work, func(tx *db.Tx) error {
		if err := held.Check(work, tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(work, "CREATE TABLE invoices (id INTEGER)")
		return err
	}))
	fmt.Println("released:", held.Release())
	// Output:
	// a second caller: another owner holds the lock
	// released: <nil>
}

func ExampleWithStore() {
	ctx := context.Background()
	store, err := sqlite.Open(ctx, "pawl.db")
	check(err)
	defer store.Close()
	cache, err := redis.Open(ctx, "redis://127.0.0.1:6379?prefix=shop")
	check(err)
	defer cache.Close()

	locks, err := lock.New(ctx, store, lock.WithStore(cache.Locks()))
	check(err)
	held, err := locks.Try(ctx, "nightly-import", lock.TTL(10*time.Second))
	check(err)
	fmt.Println(held.Fence(), held.Release())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
