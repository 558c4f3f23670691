package stock_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/db/sqlite"
	"github.com/pawl/pawl/stock"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "stock")
	check(err)
	defer os.RemoveAll(dir)
	store, err := sqlite.Open(ctx, filepath.Join(dir, "pawl.db"))
	check(err)
	defer store.Close()
	client, err := pawl.New(ctx, store)
	check(err)
	items, err := stock.New(ctx, client, "read this from your secret store")
	check(err)

	imported, err := items.Import(ctx, "cards", []string{"0071-AAAA", "0072-BBBB", "0071-AAAA"})
	check(err)
	fmt.Println(imported.Added, "added,", len(imported.Repeats), "repeated")

	// Store the claims with your orders, in the same transaction.
	var claims []stock.Claim
	check(store.Tx(ctx, func(tx *db.Tx) (err error) {
		claims, err = items.Hold(ctx, tx, "cards", "order-1", "order-2", "order-3")
		return err
	}))
	fmt.Println(len(claims), "held")

	// The first order is paid, and the second is given up.
	check(store.Tx(ctx, func(tx *db.Tx) error { return items.Sell(ctx, tx, claims[0]) }))
	check(store.Tx(ctx, func(tx *db.Tx) error { return items.Release(ctx, tx, claims[1]) }))
	secret, err := items.Secret(ctx, claims[0])
	check(err)
	pool, err := items.Pool(ctx, "cards")
	check(err)
	fmt.Println(claims[0].Owner, "gets", secret, "and", pool.Free, "is free")
	// Output:
	// 2 added, 1 repeated
	// 2 held
	// order-1 gets 0071-AAAA and 1 is free
}
