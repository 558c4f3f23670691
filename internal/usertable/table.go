// Package usertable is how Pawl names, and learns about, a table that belongs
// to a user. It gives pieces of SQL for package query, in which every name is
// quoted and every value is bound.
//
// A database's own equality is loose: it may ignore case and trailing spaces,
// or take '7abc' for 7. So values travel as text, [Column.Canonical] says which
// texts a column can hold, and [Column.Text] compares exactly.
package usertable

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// No quote, placeholder or mark of package query can occur in a name.
const identifier = `[\pL\pN_](?:[\pL\pN_$ -]{0,62}[\pL\pN_$])?`

var (
	columnName = regexp.MustCompile(`^` + identifier + `$`)
	tableName  = regexp.MustCompile(`^(?:` + identifier + `\.)?` + identifier + `$`)
)

// CheckTableName accepts "table" and "schema.table". Its error follows the name of a field.
func CheckTableName(name string) error {
	if !tableName.MatchString(name) {
		return errors.New("must be a table's name, such as orders or shop.orders, without quotes")
	}
	return nil
}

// CheckColumnName is like [CheckTableName] for a column.
func CheckColumnName(name string) error {
	if !columnName.MatchString(name) {
		return errors.New("must be a column's name: up to 64 letters, digits, spaces or _ $ -, without quotes")
	}
	return nil
}

func quote(kind backend.Kind, name string) string {
	mark := "`" // SQLite reads an unknown name in double quotes as a string
	if kind == backend.Postgres {
		mark = `"`
	}
	return mark + strings.ReplaceAll(name, ".", mark+"."+mark) + mark
}

// Table is a table or a view, as it was when it was described.
type Table struct {
	// Name is as the user wrote it, and SQL as a statement needs it.
	Name, SQL string
	// Transactional is false for MySQL's engines other than InnoDB.
	Transactional bool

	kind    backend.Kind
	columns []Column
}

// Describe reads a table's columns. On PostgreSQL the case of name counts.
func Describe(ctx context.Context, on query.On, name string) (*Table, error) {
	if err := CheckTableName(name); err != nil {
		return nil, fmt.Errorf("%.80q %w", name, err)
	}
	kind := on.Backend().Kind
	t := &Table{Name: name, SQL: quote(kind, name), Transactional: true, kind: kind}
	described, err := readCatalog(ctx, on, t)
	if err != nil {
		return nil, fmt.Errorf("read the columns of %s: %w", name, err)
	}
	if len(described) == 0 {
		return nil, fmt.Errorf("the table %s does not exist, or this database user may not see it", name)
	}
	for _, d := range described {
		t.Transactional = d.transactional
		t.columns = append(t.columns, d.column(kind))
	}
	return t, nil
}

// Column finds a column: by its exact name, or else ignoring case.
func (t *Table) Column(name string) (Column, error) {
	if err := CheckColumnName(name); err != nil {
		return Column{}, fmt.Errorf("%.80q %w", name, err)
	}
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.Name
	}
	at := slices.Index(names, name)
	if at < 0 {
		at = slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	}
	if at < 0 {
		return Column{}, fmt.Errorf("the table %s has no column %s: it has %s", t.Name, name, strings.Join(names, ", "))
	}
	return t.columns[at], nil
}

// ForUpdate ends a query that locks rows whose key will not change. On
// PostgreSQL, rows that refer to them can still be inserted.
func (t *Table) ForUpdate(skipLocked bool) string {
	switch {
	case t.kind == backend.Postgres && skipLocked:
		return "FOR NO KEY UPDATE SKIP LOCKED"
	case t.kind == backend.Postgres:
		return "FOR NO KEY UPDATE"
	case skipLocked:
		return "{skip locked}"
	}
	return "{lock}"
}
