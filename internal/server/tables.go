package server

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/dburl"
)

// openExisting opens a database that has users' tables, and never creates one.
func openExisting(ctx context.Context, database config.Database) (*db.Store, error) {
	if file, ok := database.File(); ok {
		if _, err := os.Stat(file); err != nil {
			return nil, err
		}
	}
	store, err := dburl.Open(ctx, string(database), db.NoMigrate())
	if err != nil {
		return nil, fmt.Errorf("open %v: %w", database, err)
	}
	return store, nil
}

// tableStore returns the store for a user's table whose `database:` is given,
// which may be empty. Tables in one database share one.
func (n *node) tableStore(ctx context.Context, database config.Database) (*db.Store, error) {
	if !n.config.IsElsewhere(database) {
		return n.engine.Store(), nil
	}
	if store := n.elsewhere[database]; store != nil {
		return store, nil
	}
	store, err := openExisting(ctx, database)
	if err != nil {
		return nil, err
	}
	if n.elsewhere == nil {
		n.elsewhere = map[config.Database]*db.Store{}
	}
	n.elsewhere[database] = store
	n.undo = append(n.undo, func() { _ = store.Close() })
	return store, nil
}

// checkTable calls look with the store of a user's table, for `pawl check`.
func checkTable(ctx context.Context, cfg *config.Config, database config.Database, look func(*db.Store) (string, error)) (string, error) {
	store, err := openExisting(ctx, cmp.Or(database, cfg.Database))
	if err != nil {
		return "", err
	}
	defer store.Close()
	return look(store)
}
