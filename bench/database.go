package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

// database is one run's own file, schema or database.
type database struct {
	kind string
	url  string
	// observer shares no connection with the contender, so it sees only what
	// has been committed.
	observer *db.Store
}

// expectRows checks the size of from, a table with an optional WHERE clause.
func (d database) expectRows(ctx context.Context, from string, want int) error {
	got, err := query.Value[int](ctx, d.observer, "SELECT count(*) FROM "+from)
	if err != nil {
		return err
	}
	return expect("rows in "+from, got, want)
}

func (d database) hasRows(ctx context.Context, from string) (bool, error) {
	one, err := query.Value[int](ctx, d.observer, "SELECT 1 FROM "+from+" LIMIT 1")
	return one == 1, err
}

// awaitEmpty returns once from has no rows.
func (d database) awaitEmpty(ctx context.Context, from string) error {
	for {
		if some, err := d.hasRows(ctx, from); err != nil || !some {
			return err
		}
		time.Sleep(2 * time.Millisecond)
	}
}

// analyze gathers statistics on the tables that have rows, as a server that
// had been running for a while would have.
func (d database) analyze(ctx context.Context) error {
	list, command := "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()", "ANALYZE TABLE "
	switch d.kind {
	case sqlite:
		list, command = "SELECT name FROM sqlite_schema WHERE type = 'table'", "ANALYZE "
	case postgres:
		list, command = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()", "ANALYZE "
	}
	tables, err := query.Column[string](ctx, d.observer, list)
	for _, table := range tables {
		some, failed := d.hasRows(ctx, table)
		if some {
			_, failed = d.observer.ExecContext(ctx, command+table)
		}
		err = errors.Join(err, failed)
	}
	if err != nil {
		return fmt.Errorf("analyze: %w", err)
	}
	return nil
}
