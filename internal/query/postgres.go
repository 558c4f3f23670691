package query

import (
	"context"
	"slices"
)

// PostgresLockWait is the lock_timeout of [Impatiently].
const PostgresLockWait = "'250ms'"

// Part is an argument that stands for a piece of a statement. Parts are for
// the few statements that have a form for PostgreSQL alone.
type Part func(*text)

// Inserting is an INSERT of rows, in their order.
func (t Table[T]) Inserting(rows []T) Part {
	return func(s *text) { t.writeInsert(s, rows, "INSERT") }
}

// Unnesting is rows as a table to select from.
func (t Table[T]) Unnesting(rows []T) Part {
	return func(s *text) { t.writeArrays(s, rows) }
}

// Array is a bigint[].
func Array(values []int64) Part {
	return func(s *text) {
		s.bind(values)
		s.WriteString("::bigint[]")
	}
}

// CommitInserts runs a statement that only inserts as a transaction of its
// own, in one round trip, and returns, sorted, the ids that it selects.
func CommitInserts(ctx context.Context, store On, statement string, args ...any) ([]int64, error) {
	b := store.Backend()
	statement, args = translate(b.Kind, b.InsertArgs, statement, args)
	ids, err := selectNative(ctx, store, nil, itself[int64], statement, args)
	slices.Sort(ids)
	return ids, b.ExplainCommit(err)
}
