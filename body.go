package pawl

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	// readBytes is roughly the most payload that one claim or page loads.
	readBytes = 32 << 20
	// A payload up to inlineBytes is in its job's row, which saves an insert and
	// a read. A larger one is kept apart, so that it is written only once.
	inlineBytes = 1500

	// These read the payload of the job j, and its length, wherever it is.
	payloadOfJob = "COALESCE(payload, (SELECT p.payload FROM pawl_payloads p WHERE p.job_id = j.id))"
	lengthOfJob  = "COALESCE(LENGTH(payload), (SELECT LENGTH(p.payload) FROM pawl_payloads p WHERE p.job_id = j.id))"
)

// body is the part of a job that its sender gave.
type body struct {
	id               int64
	key, line, trace query.Raw
	payload          []byte
}

func (b *body) idAndPayload() []any { return []any{&b.id, &b.payload} }

var (
	inlinePayloads = query.NewTable("pawl_jobs", "id, payload", (*body).idAndPayload)
	largePayloads  = query.NewTable("pawl_payloads", "job_id, payload", (*body).idAndPayload)
)

// inline returns what goes in a job's own row: its payload, or nil if that is large.
func inline(payload []byte) []byte {
	if len(payload) > inlineBytes {
		return nil
	}
	return payload
}

// insertLarge stores those payloads that are not inline.
func (ch *change) insertLarge(ctx context.Context, bodies []body) error {
	return largePayloads.Insert(ctx, ch, slices.DeleteFunc(bodies, func(b body) bool { return inline(b.payload) != nil }))
}

// replacePayloads gives locked live jobs new payloads.
func (ch *change) replacePayloads(ctx context.Context, bodies []body) error {
	if err := query.Delete(ctx, ch, largePayloads, slice.Map(bodies, func(b body) int64 { return b.id })); err != nil {
		return err
	}
	if err := inlinePayloads.Update(ctx, ch, slice.Map(bodies, func(b body) body { return body{id: b.id, payload: inline(b.payload)} })); err != nil {
		return err
	}
	return ch.insertLarge(ctx, bodies)
}

// erase removes jobs that this transaction inserted, and that are in no line.
func (ch *change) erase(ctx context.Context, jobs []*newJob) error {
	var ids, large []int64
	for _, job := range jobs {
		if ids = append(ids, job.id); inline(job.payload) == nil {
			large = append(large, job.id) // on MySQL, deleting what is missing locks a gap
		}
	}
	if err := query.Delete(ctx, ch, placements, ids); err != nil {
		return err
	}
	return query.Delete(ctx, ch, largePayloads, large)
}

// inPieces gives use the bodies of ids, in order, as many at a time as fit in memory.
func (ch *change) inPieces(ctx context.Context, ids []int64, use func(bodies []body) error) error {
	for len(ids) > 0 {
		n, err := fitting(ctx, ch, ids)
		if err != nil {
			return err
		}
		bodies, err := readBodies(ctx, ch, ids[:n])
		if err != nil {
			return err
		}
		if err := use(slice.Map(ids[:n], func(id int64) body { return bodies[id] })); err != nil {
			return err
		}
		ids = ids[n:]
	}
	return nil
}

// readBodies finds jobs, live or finished, by id.
func readBodies(ctx context.Context, on query.On, ids []int64) (map[int64]body, error) {
	const columns = "id, job_key, line, trace, " + payloadOfJob
	rows, err := selectAnywhere(ctx, on, func(b *body) []any { return []any{&b.id, &b.key, &b.line, &b.trace, &b.payload} },
		columns, columns, ids)
	bodies := make(map[int64]body, len(rows))
	for _, row := range rows {
		bodies[row.id] = row
	}
	return bodies, err
}

// fitting returns how many of ids, from the first, can be loaded within readBytes.
func fitting(ctx context.Context, on query.On, ids []int64) (int, error) {
	return fittingIn(ctx, on, ids, readBytes)
}

// fittingIn measures ever more jobs at a time, since MySQL reads a payload to measure it.
func fittingIn(ctx context.Context, on query.On, ids []int64, bytes int) (n int, err error) {
	if len(ids)*2*MaxPayload <= bytes {
		return len(ids), nil
	}
	type sized struct{ id, bytes int64 }
	for left, most := int64(bytes), max(16, bytes>>15); n < len(ids); most *= 2 {
		piece := ids[n:min(n+most, len(ids))]
		rows, err := selectAnywhere(ctx, on, func(s *sized) []any { return []any{&s.id, &s.bytes} },
			"id, "+lengthOfJob, "id, "+lengthOfJob+" + COALESCE(LENGTH(result), 0)", piece)
		if err != nil {
			return 0, err
		}
		sizes := make(map[int64]int64, len(rows))
		for _, row := range rows {
			sizes[row.id] = row.bytes
		}
		for _, id := range piece {
			if n, left = n+1, left-sizes[id]; left < 0 {
				return n, nil
			}
		}
	}
	return n, nil
}

// selectAnywhere reads both tables in one statement, so that a job that is
// moving between them is seen exactly once.
func selectAnywhere[T any](ctx context.Context, on query.On, fields func(*T) []any, live, finished string, ids []int64) (all []T, err error) {
	const most = 500 // short enough that the lists are not split
	for ; len(ids) > 0; ids = ids[min(most, len(ids)):] {
		part := ids[:min(most, len(ids))]
		rows, err := query.Select(ctx, on, fields, "SELECT "+live+" FROM pawl_jobs j {primary} WHERE id IN (?) UNION ALL SELECT "+
			finished+" FROM pawl_finished j {primary} WHERE id IN (?)", part, part)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}
