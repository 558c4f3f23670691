package table

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/usertable"
)

// statement is SQL as the driver takes it. A user's SQL cannot go through
// package query, which gives question marks and braces a meaning.
type statement struct {
	kind backend.Kind
	text string
	args []any
	// prepare has it prepared, if it runs in a transaction.
	prepare bool
}

// bind returns the placeholder for value. Placeholders must be written in the order of their binding.
func (s *statement) bind(value any) string {
	if s.args = append(s.args, value); s.kind == backend.Postgres {
		return "$" + strconv.Itoa(len(s.args))
	}
	return "?"
}

// bound returns a user's statement with its arguments. A missing one is NULL.
func bound(user *usertable.Statement, values map[string]any) statement {
	text, names := user.Native()
	s := statement{text: text}
	for _, name := range names {
		s.args = append(s.args, values[name])
	}
	return s
}

func (s statement) exec(ctx context.Context, on query.On) error {
	_, err := on.ExecContext(ctx, s.text, slices.Concat(on.Backend().LeadArgs, s.args)...)
	return on.Backend().Explain(err)
}

// each calls columns, unless it is nil, and then row with each row's values as
// the driver gives them, until that returns false.
func (s statement) each(ctx context.Context, on query.On, columns func([]*sql.ColumnType), row func([]any) bool) error {
	ask := func() (*sql.Rows, error) {
		return on.QueryContext(ctx, s.text, slices.Concat(on.Backend().LeadArgs, s.args)...)
	}
	if tx, ok := on.(*db.Tx); ok && s.prepare {
		prepared, err := tx.PrepareContext(ctx, s.text)
		if err != nil {
			return on.Backend().Explain(err)
		}
		defer prepared.Close()
		ask = func() (*sql.Rows, error) { return prepared.QueryContext(ctx, s.args...) }
	}
	rows, err := ask()
	if err != nil {
		return on.Backend().Explain(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return on.Backend().Explain(err)
	}
	if columns != nil {
		columns(types)
	}
	values, targets := make([]any, len(types)), make([]any, len(types))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil || !row(values) {
			return on.Backend().Explain(err)
		}
	}
	return on.Backend().Explain(rows.Err())
}

// first returns the first row's values as text, or nil if there is no row.
func (s statement) first(ctx context.Context, on query.On) (texts []string, err error) {
	err = s.each(ctx, on, nil, func(values []any) bool {
		for _, value := range values {
			texts = append(texts, textOf(value))
		}
		return false
	})
	return texts, err
}

// fields describes the statement's columns.
func (s statement) fields(ctx context.Context, on query.On) (fields []field, err error) {
	err = s.each(ctx, on, func(types []*sql.ColumnType) { fields = fieldsOf(on.Backend().Kind, types) }, func([]any) bool { return false })
	return fields, err
}

func textOf(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []byte:
		return string(value)
	case string:
		return value
	}
	return fmt.Sprint(value)
}

// inSnapshot lets read see the database as it is at read's first query, and write nothing.
func inSnapshot(ctx context.Context, store *db.Store, read func(query.On) error) error {
	options := &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}
	if store.Backend().Kind == backend.SQLite {
		options.Isolation = sql.LevelDefault
	}
	tx, err := store.DB().BeginTx(ctx, options)
	if err != nil {
		return store.Backend().Explain(err)
	}
	defer tx.Rollback()
	return read(store.Join(tx))
}

// blame lays a database's refusal on the field whose SQL it refused.
func blame(field string, err error) error {
	if err == nil || backend.Passing(err) {
		return err
	}
	return input.Invalid(field, "was refused by the database: %s", strings.Join(strings.Fields(err.Error()), " "))
}
