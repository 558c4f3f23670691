package query

import (
	"context"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/slice"
)

// Table maps some columns of a table to a struct, and reads and writes many
// rows at a time in the way that is fastest on each database.
type Table[T any] struct {
	name    string
	list    string
	columns []string
	fields  func(*T) []any
}

// NewTable maps columns, separated by commas, to the fields that fields points
// to. Each is an *int64, *string, *[]byte or *[Raw].
func NewTable[T any](name, columns string, fields func(*T) []any) Table[T] {
	return Table[T]{name, columns, strings.Fields(strings.ReplaceAll(columns, ",", " ")), fields}
}

// Columns returns the mapped columns, separated by commas.
func (t Table[T]) Columns() string { return t.list }

// Select returns the rows chosen by rest, which follows the table's name.
func (t Table[T]) Select(ctx context.Context, on On, rest string, args ...any) ([]T, error) {
	return Select(ctx, on, t.fields, "SELECT "+t.Columns()+" FROM "+t.name+" "+rest, args...)
}

// Fields returns the destinations in row of [Table.Columns].
func (t Table[T]) Fields(row *T) []any { return t.fields(row) }

// Insert adds rows, in their order.
func (t Table[T]) Insert(ctx context.Context, on On, rows []T) error {
	_, err := t.insert(ctx, on, rows, "INSERT", "")
	return err
}

// InsertMissing adds the rows whose key is not taken, and returns their number.
func (t Table[T]) InsertMissing(ctx context.Context, on On, rows []T) (int64, error) {
	if on.Backend().Kind == backend.MySQL {
		return t.insert(ctx, on, rows, "INSERT IGNORE", "")
	}
	return t.insert(ctx, on, rows, "INSERT", " ON CONFLICT DO NOTHING")
}

// Upsert adds rows, or locks and changes those with the same key, which is the
// first keys columns. In set, "old." and "new." name the stored and the given
// row's columns. No two of rows may have the same key.
func (t Table[T]) Upsert(ctx context.Context, on On, rows []T, keys int, set string) error {
	clause, incoming := " ON CONFLICT ("+strings.Join(t.columns[:keys], ", ")+") DO UPDATE SET ", "excluded.$1"
	if on.Backend().Kind == backend.MySQL {
		clause, incoming = " ON DUPLICATE KEY UPDATE ", "VALUES($1)"
	}
	set = newColumn.ReplaceAllString(strings.ReplaceAll(set, "old.", t.name+"."), incoming)
	_, err := t.insert(ctx, on, rows, "INSERT", clause+set)
	return err
}

// InsertNumbered adds rows to a table with a generated id column, and returns
// their ids, which rise in the order of rows.
func (t Table[T]) InsertNumbered(ctx context.Context, on On, rows []T) ([]int64, error) {
	b := on.Backend()
	ids := make([]int64, 0, len(rows))
	for chunk := range t.chunks(b.Kind, rows) {
		statement := t.insertText(b, chunk, "INSERT")
		if b.Kind == backend.Postgres {
			made, err := selectNative(ctx, on, nil, itself[int64], statement.String()+" RETURNING id", statement.args)
			if err != nil {
				return nil, b.Explain(err)
			}
			slices.Sort(made)
			ids = append(ids, made...)
			continue
		}
		result, err := execNative(ctx, on, statement.String(), statement.args)
		if err != nil {
			return nil, err
		}
		// One statement's ids are consecutive. MySQL reports the first, SQLite the last.
		first, err := result.LastInsertId()
		if err != nil {
			return nil, err
		}
		if b.Kind == backend.SQLite {
			first -= int64(len(chunk) - 1)
		}
		for i := range chunk {
			ids = append(ids, first+int64(i)*b.IDStep)
		}
	}
	return ids, nil
}

// Update stores rows by their first column, which is the primary key.
func (t Table[T]) Update(ctx context.Context, on On, rows []T) error {
	b := on.Backend()
	for chunk := range t.chunks(b.Kind, rows) {
		statement := t.updateText(b, chunk)
		if _, err := execNative(ctx, on, statement.String(), statement.args); err != nil {
			return err
		}
	}
	return nil
}

func (t Table[T]) insert(ctx context.Context, on On, rows []T, verb, suffix string) (total int64, err error) {
	for chunk := range t.chunks(on.Backend().Kind, rows) {
		statement := t.insertText(on.Backend(), chunk, verb)
		n, err := affected(execNative(ctx, on, statement.String()+suffix, statement.args))
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

// chunkBytes keeps a statement inside MariaDB's default packet of 16 MiB, even
// if every byte is escaped and the last row is as large as a row can be.
const chunkBytes = 4 << 20

var chunkRows = [...]int{backend.SQLite: 32, backend.Postgres: 10_000, backend.MySQL: 1000}

// chunks cuts rows into what one statement takes. On SQLite the lengths are
// powers of two, so that few statements need compiling.
func (t Table[T]) chunks(kind backend.Kind, rows []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		var row T
		fields := t.fields(&row)
		for len(rows) > 0 {
			n := 0
			for size := 0; n < len(rows) && n < chunkRows[kind] && size < chunkBytes; n++ {
				row = rows[n]
				size += sizeOf(fields)
			}
			if kind == backend.SQLite {
				n = 1 << (bits.Len(uint(n)) - 1)
			}
			if !yield(rows[:n]) {
				return
			}
			rows = rows[n:]
		}
	}
}

func (t Table[T]) insertText(b *backend.Backend, rows []T, verb string) *text {
	s := newText(b.Kind, b.InsertArgs)
	t.writeInsert(s, rows, verb)
	return s
}

func (t Table[T]) writeInsert(s *text, rows []T, verb string) {
	s.WriteString(verb + " INTO " + t.name + " (" + t.list + ") ")
	if s.kind == backend.Postgres && len(rows) != 1 {
		s.WriteString("SELECT * FROM ")
		t.writeArrays(s, rows)
	} else {
		s.WriteString("VALUES ")
		t.writeTuples(s, rows, "(", "),(", ")")
	}
}

func (t Table[T]) updateText(b *backend.Backend, rows []T) *text {
	s := newText(b.Kind, b.LeadArgs)
	key := t.columns[0]
	match := t.name + "." + key + " = given." + key
	assign := func(prefix string) string {
		return strings.Join(slice.Map(t.columns[1:], func(c string) string { return prefix + c + " = given." + c }), ", ")
	}
	switch b.Kind {
	case backend.Postgres:
		fmt.Fprintf(s, "UPDATE %s SET %s FROM ", t.name, assign(""))
		t.writeArrays(s, rows)
		fmt.Fprintf(s, " AS given (%s) WHERE %s", t.Columns(), match)
	case backend.SQLite:
		fmt.Fprintf(s, "WITH given (%s) AS (VALUES ", t.Columns())
		t.writeTuples(s, rows, "(", "),(", ")")
		fmt.Fprintf(s, ") UPDATE %s SET %s FROM given WHERE %s", t.name, assign(""), match)
	case backend.MySQL:
		// The empty first query gives the columns their names and types.
		fmt.Fprintf(s, "UPDATE (SELECT %s FROM %s WHERE FALSE", t.Columns(), t.name)
		t.writeTuples(s, rows, " UNION ALL SELECT ", " UNION ALL SELECT ", "")
		fmt.Fprintf(s, ") given STRAIGHT_JOIN %s FORCE INDEX (PRIMARY) ON %s SET %s", t.name, match, assign(t.name+"."))
	}
	return s
}
