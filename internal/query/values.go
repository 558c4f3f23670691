package query

import (
	"fmt"
	"regexp"
	"slices"
)

var newColumn = regexp.MustCompile(`\bnew\.(\w+)`)

// writeTuples binds rows one after another.
func (t Table[T]) writeTuples(s *text, rows []T, before, between, after string) {
	var row T
	fields := t.fields(&row)
	s.args = slices.Grow(s.args, len(rows)*len(fields))
	s.WriteString(before)
	for i := range rows {
		if i > 0 {
			s.WriteString(between)
		}
		row = rows[i]
		for j, field := range fields {
			if j > 0 {
				s.WriteByte(',')
			}
			s.bind(valueOf(field))
		}
	}
	s.WriteString(after)
}

// writeArrays binds rows as one PostgreSQL array for each column.
func (t Table[T]) writeArrays(s *text, rows []T) {
	var row T
	s.WriteString("unnest(")
	for i, field := range t.fields(&row) {
		if i > 0 {
			s.WriteByte(',')
		}
		switch field := field.(type) {
		case *int64:
			s.bind(gather(rows, &row, func() int64 { return *field }))
			s.WriteString("::bigint[]")
		case *string:
			s.bind(gather(rows, &row, func() string { return *field }))
			s.WriteString("::text[]")
		case *[]byte:
			s.bind(gather(rows, &row, func() []byte { return *field }))
			s.WriteString("::bytea[]")
		case *Raw:
			s.bind(gather(rows, &row, func() []byte { return []byte(*field) }))
			s.WriteString("::bytea[]")
		default:
			panic(unsupported(field))
		}
	}
	s.WriteByte(')')
}

// gather copies each of rows to *row in turn, and collects what read sees.
func gather[T, V any](rows []T, row *T, read func() V) []V {
	values := make([]V, len(rows))
	for i := range rows {
		*row = rows[i]
		values[i] = read()
	}
	return values
}

func valueOf(field any) any {
	switch field := field.(type) {
	case *int64:
		return *field
	case *string:
		return *field
	case *Raw:
		return []byte(*field)
	case *[]byte:
		if *field == nil {
			return nil
		}
		return *field
	}
	panic(unsupported(field))
}

func sizeOf(fields []any) (size int) {
	for _, field := range fields {
		switch field := field.(type) {
		case *Raw:
			size += len(*field)
		case *[]byte:
			size += len(*field)
		}
	}
	return size
}

func unsupported(field any) string { return fmt.Sprintf("query: cannot store a %T", field) }
