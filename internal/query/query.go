// Package query lets Pawl's packages write each statement once for all databases.
//
// A statement uses ? for its arguments, and a []int64, []string or [][Raw]
// argument fills a whole list, as in "id IN (?)". A statement with a long list
// may be run for one part of it at a time. These marks stand for what differs
// between databases:
//
//	{lock}         FOR UPDATE
//	{skip locked}  FOR UPDATE SKIP LOCKED
//	{primary}      after a table: read it by its primary key
//	{index NAME}   after a table: read it by that index
//
// MySQL needs the last two because a scan that its optimiser prefers would
// wait for rows that other transactions have not committed.
package query

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/pawl/pawl/internal/backend"
)

// On is where a statement runs: a *db.Store or a *db.Tx.
type On interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	Backend() *backend.Backend
}

// Exec runs a statement, and returns how many rows it changed.
func Exec(ctx context.Context, on On, statement string, args ...any) (total int64, err error) {
	for _, args := range inParts(on.Backend().Kind, args) {
		statement, args := translate(on.Backend().Kind, on.Backend().LeadArgs, statement, args)
		n, err := affected(execNative(ctx, on, statement, args))
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// Select returns a query's rows. fields gives the destinations in a T, in the
// order of the query's columns.
func Select[T any](ctx context.Context, on On, fields func(*T) []any, statement string, args ...any) (all []T, err error) {
	for _, args := range inParts(on.Backend().Kind, args) {
		statement, args := translate(on.Backend().Kind, on.Backend().LeadArgs, statement, args)
		if all, err = selectNative(ctx, on, all, fields, statement, args); err != nil {
			return nil, on.Backend().Explain(err)
		}
	}
	return all, nil
}

// Column returns the rows of a query that has one column.
func Column[T any](ctx context.Context, on On, statement string, args ...any) ([]T, error) {
	return Select(ctx, on, itself[T], statement, args...)
}

// Value returns the first row of a query that has one column, or the zero
// value if there is no row or it is NULL.
func Value[T any](ctx context.Context, on On, statement string, args ...any) (value T, err error) {
	values, err := Column[sql.Null[T]](ctx, on, statement, args...)
	if len(values) > 0 {
		value = values[0].V
	}
	return value, err
}

// Delete removes the rows whose first mapped column, which begins the primary
// key, is among keys. The last mapped column must not be part of that key.
func Delete[T any, K int64 | string | Raw](ctx context.Context, on On, table Table[T], keys []K) error {
	if len(keys) == 0 {
		return nil
	}
	statement := "DELETE FROM " + table.name + " WHERE " + table.columns[0] + " IN (?)"
	if on.Backend().Kind == backend.MySQL {
		// Despite the hint, MySQL scans an index that has every column named.
		other := table.columns[len(table.columns)-1]
		statement = "DELETE " + table.name + " FROM " + table.name + " {primary} WHERE " + table.columns[0] +
			" IN (?) AND (" + other + " IS NULL OR " + other + " IS NOT NULL)"
	}
	_, err := Exec(ctx, on, statement, keys)
	return err
}

// Impatiently runs fn with a short limit on each wait for a lock, after
// which the statement fails with [backend.ErrLocked]. tx must be a transaction
// of Pawl's own.
func Impatiently(ctx context.Context, tx On, fn func() error) error {
	var limit, restore string
	switch tx.Backend().Kind {
	case backend.SQLite:
		return fn()
	case backend.Postgres:
		limit = "SET LOCAL lock_timeout = " + PostgresLockWait
	case backend.MySQL:
		limit, restore = "SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1", "SET innodb_lock_wait_timeout = DEFAULT, lock_wait_timeout = DEFAULT"
	}
	if _, err := tx.ExecContext(ctx, limit); err != nil {
		return tx.Backend().Explain(err)
	}
	err := fn()
	if restore != "" {
		if _, failed := tx.ExecContext(ctx, restore); failed != nil {
			return errors.Join(err, tx.Backend().Explain(failed))
		}
	}
	return err
}

func itself[T any](value *T) []any { return []any{value} }

func affected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func execNative(ctx context.Context, on On, statement string, args []any) (sql.Result, error) {
	result, err := on.ExecContext(ctx, statement, args...)
	return result, on.Backend().Explain(err)
}

// selectNative appends a query's rows to all.
func selectNative[T any](ctx context.Context, on On, all []T, fields func(*T) []any, statement string, args []any) ([]T, error) {
	rows, err := on.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var row T
	destinations := fields(&row)
	for rows.Next() {
		if err := rows.Scan(destinations...); err != nil {
			return nil, err
		}
		if len(all) == cap(all) {
			all = slices.Grow(all, 3*len(all)) // rows are wide, and come by the thousand
		}
		all = append(all, row)
	}
	return all, rows.Err()
}
