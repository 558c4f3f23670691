package pawl

import (
	"context"

	"github.com/pawl/pawl/internal/query"
)

// readBytes is roughly the most payload that one claim or page loads.
const readBytes = 32 << 20

// body is the part of a job that its sender gave.
type body struct {
	id               int64
	key, line, trace query.Raw
	payload          []byte
}

var livePayloads = query.NewTable("pawl_jobs", "id, payload", func(b *body) []any { return []any{&b.id, &b.payload} })

// readBodies finds jobs, live or finished, by id.
func readBodies(ctx context.Context, on query.On, ids []int64) (map[int64]body, error) {
	const columns = "id, job_key, line, trace, payload"
	rows, err := selectAnywhere(ctx, on, func(b *body) []any { return []any{&b.id, &b.key, &b.line, &b.trace, &b.payload} },
		columns, columns, ids)
	bodies := make(map[int64]body, len(rows))
	for _, row := range rows {
		bodies[row.id] = row
	}
	return bodies, err
}

// selectAnywhere reads both tables in one statement, so that a job that is
// moving between them is seen exactly once.
func selectAnywhere[T any](ctx context.Context, on query.On, fields func(*T) []any, live, finished string, ids []int64) (all []T, err error) {
	const most = 500 // short enough that the lists are not split
	for ; len(ids) > 0; ids = ids[min(most, len(ids)):] {
		part := ids[:min(most, len(ids))]
		rows, err := query.Select(ctx, on, fields, "SELECT "+live+" FROM pawl_jobs {primary} WHERE id IN (?) UNION ALL SELECT "+
			finished+" FROM pawl_finished {primary} WHERE id IN (?)", part, part)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}
