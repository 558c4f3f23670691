package usertable

import (
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// Native returns the statement as the driver takes it, and the name of each of its placeholders.
func (s *Statement) Native() (text string, names []string) { return s.native, s.names }

// QuoteName quotes any name that a database gave for a column. It is not for package query.
func QuoteName(kind backend.Kind, name string) string {
	mark := quote(kind, "")[:1]
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

// Nullable reports whether the column can hold NULL.
func (c Column) Nullable() bool { return !c.notNull }

// Binary reports whether the column holds bytes and not text.
func (c Column) Binary() bool {
	return slices.Contains([]string{"binary", "varbinary", "bytea", "blob"}, c.Type)
}

// Coarse reports whether the column may hold a time in ticks longer than a
// microsecond, so that two changes of a row can have the same one.
func (c Column) Coarse() bool {
	switch c.kind {
	case backend.SQLite:
		return c.Class == Time || c.Class == Text
	case backend.Postgres:
		if c.Type != "date" && !strings.Contains(c.declared, "(") {
			return false
		}
	}
	return c.Class == Time && !strings.Contains(c.declared, "(6)")
}

var uniqueColumns = [...]string{
	backend.SQLite: `
		SELECT MAX(c.name) FROM (SELECT COALESCE(NULLIF(?, ''), 'main') AS schema, ? AS name) t, pragma_table_xinfo(t.name, t.schema) c
		WHERE c.pk > 0 HAVING COUNT(*) = 1
		UNION ALL
		SELECT MAX(k.name) FROM (SELECT COALESCE(NULLIF(?, ''), 'main') AS schema, ? AS name) t,
			pragma_index_list(t.name, t.schema) i, pragma_index_info(i.name, t.schema) k
		WHERE i."unique" AND NOT i.partial GROUP BY i.name HAVING COUNT(*) = 1 AND COUNT(k.name) = 1`,
	backend.Postgres: `
		SELECT a.attname FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
		WHERE i.indrelid = to_regclass(?) AND i.indisunique AND i.indisvalid AND i.indnkeyatts = 1 AND i.indpred IS NULL`,
	backend.MySQL: `
		SELECT MAX(column_name) FROM information_schema.statistics
		WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ? AND non_unique = 0
		GROUP BY index_name HAVING COUNT(*) = 1 AND COUNT(column_name) = 1`,
}

// IsUnique reports whether an index keeps the values of c alone unique.
func (t *Table) IsUnique(ctx context.Context, on query.On, c Column) (bool, error) {
	schema, name := t.schemaAndName()
	args := [...][]any{backend.SQLite: {schema, name, schema, name}, backend.Postgres: {t.SQL}, backend.MySQL: {schema, name}}
	names, err := query.Column[string](ctx, on, uniqueColumns[t.kind], args[t.kind]...)
	return slices.Contains(names, c.Name), err
}

// JSONTexts names the columns that MariaDB was told are JSON. It keeps them as text with a constraint.
func (t *Table) JSONTexts(ctx context.Context, on query.On) ([]string, error) {
	if t.kind != backend.MySQL {
		return nil, nil
	}
	if version, err := query.Value[string](ctx, on, "SELECT VERSION()"); !strings.Contains(version, "MariaDB") {
		return nil, err
	}
	schema, name := t.schemaAndName()
	return query.Column[string](ctx, on, `
		SELECT constraint_name FROM information_schema.check_constraints
		WHERE constraint_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ? AND check_clause = CONCAT(?, constraint_name, ?)`,
		schema, name, "json_valid(`", "`)")
}

func (t *Table) schemaAndName() (schema, name string) {
	if schema, name, qualified := strings.Cut(t.Name, "."); qualified {
		return schema, name
	}
	return "", t.Name
}
