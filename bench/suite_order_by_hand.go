package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/query"
)

// ordersByHand is the usual way: a transaction for each order, which inserts it and
// takes an item with UPDATE ... LIMIT 1. Its statements are prepared, it reads no
// product and starts no job. It runs at several pool sizes, and gives the best.
func ordersByHand(ctx context.Context, t trial) (best outcome, err error) {
	for _, connections := range []int{2, 4, 8, 16, 64} {
		result, err := ordersByHandWithPool(ctx, t, connections)
		if err != nil {
			return outcome{}, fmt.Errorf("with %d connections: %w", connections, err)
		}
		if best.figures == nil || result.figures[0].value > best.figures[0].value {
			best = result
		}
	}
	return best, nil
}

func (t trial) createShopByHand(ctx context.Context) error {
	for _, statement := range []string{
		"DROP TABLE IF EXISTS orders, items",
		`CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, order_key VARCHAR(64) NOT NULL UNIQUE, sku VARCHAR(32) NOT NULL,
			amount BIGINT NOT NULL, status INT NOT NULL DEFAULT 0, created_at DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP)`,
		`CREATE TABLE items (id BIGINT AUTO_INCREMENT PRIMARY KEY, pool VARCHAR(32) NOT NULL DEFAULT 'cards', secret VARCHAR(64) NOT NULL,
			status INT NOT NULL DEFAULT 0, order_id BIGINT, INDEX (pool, status))`,
	} {
		if _, err := t.observer.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	items := query.NewTable("items", "secret", func(secret *string) []any { return []any{secret} })
	err := t.observer.Tx(ctx, func(tx *db.Tx) error { return items.Insert(ctx, tx, itemSecrets(0, t.stockFor(10_000))) })
	return errors.Join(err, t.analyze(ctx))
}

func ordersByHandWithPool(ctx context.Context, t trial, connections int) (outcome, error) {
	if err := t.createShopByHand(ctx); err != nil {
		return outcome{}, err
	}
	store, err := dburl.Open(ctx, t.url)
	if err != nil {
		return outcome{}, err
	}
	defer store.Close()
	pool := store.DB()
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	insert, err := pool.PrepareContext(ctx, "INSERT INTO orders (order_key, sku, amount) VALUES (?, 'card', ?)")
	if err != nil {
		return outcome{}, err
	}
	// Without the hint the server may walk the primary key, past every item that is sold.
	take, err := pool.PrepareContext(ctx, "UPDATE items FORCE INDEX (pool) SET status = 1, order_id = ? WHERE pool = 'cards' AND status = 0 LIMIT 1")
	if err != nil {
		return outcome{}, err
	}
	counted, total, took, err := sustain(ctx, orderClients, t.span, func(ctx context.Context, n int) error {
		for {
			if err := orderByHand(ctx, pool, insert, take, n); store.Backend().Classify(err) != backend.Deadlock {
				return err
			}
		}
	})
	if err != nil {
		return outcome{}, err
	}
	return rate(counted, "orders", took), errors.Join(t.expectRows(ctx, "orders", total), t.expectRows(ctx, "items WHERE status = 1", total))
}

func orderByHand(ctx context.Context, pool *sql.DB, insert, take *sql.Stmt, n int) error {
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()
	inserted, err := tx.StmtContext(ctx, insert).ExecContext(ctx, orderKey(n), orderPrice)
	if err != nil {
		return err
	}
	id, err := inserted.LastInsertId()
	if err != nil {
		return err
	}
	if taken, err := changesRow(tx.StmtContext(ctx, take).ExecContext(ctx, id)); !taken {
		return cmp.Or(err, errors.New("the table has too few items for this rate"))
	}
	return tx.Commit()
}
