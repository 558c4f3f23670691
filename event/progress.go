package event

import (
	"context"
	"math/bits"
	"slices"
	"strconv"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// chunk is a claimed job of a topic's queue. Batches need not end where chunks
// do, so one that has given up only some events has their bits stored.
type chunk struct {
	*job
	gone   bitmap
	stored bool
	// outlived is set if the sink has taken other events since this chunk failed.
	outlived bool
}

type bitmap []byte

func (b bitmap) has(i int) bool { return b[i/8]&(1<<(i%8)) != 0 }
func (b bitmap) set(i int)      { b[i/8] |= 1 << (i % 8) }

func (b bitmap) count() (n int) {
	for _, eight := range b {
		n += bits.OnesCount8(eight)
	}
	return n
}

type progressRow struct {
	jobID int64
	gone  []byte
}

var progressRows = query.NewTable("pawl_event_progress", "job_id, gone", func(r *progressRow) []any { return []any{&r.jobID, &r.gone} })

// item is an event in a chunk.
type item struct {
	chunk *chunk
	index int
	// decided is set once it is delivered, or has failed alone.
	decided bool
}

func (it *item) event() Event {
	e := it.chunk.Payload.Events[it.index]
	e.Topic = it.chunk.Payload.Topic
	return e
}

// openChunks returns jobs as chunks, and the events that they still have.
func (d *dispatcher) openChunks(ctx context.Context, jobs []*job) (chunks []*chunk, items []*item, err error) {
	chunks = slice.Map(jobs, func(j *job) *chunk { return &chunk{job: j, gone: make(bitmap, (len(j.Payload.Events)+7)/8)} })
	if err := d.recall(ctx, chunks); err != nil {
		return nil, nil, err
	}
	for _, c := range chunks {
		key := []byte("evt" + c.IdempotencyKey()[len("job"):] + "_")
		own := make([]item, len(c.Payload.Events))
		for i := range own {
			if !c.gone.has(i) {
				c.Payload.Events[i].Key = string(strconv.AppendInt(key, int64(i), 10))
				own[i] = item{chunk: c, index: i}
				items = append(items, &own[i])
			}
		}
	}
	return chunks, items, nil
}

// recall reads what became of the chunks that have been claimed before.
func (d *dispatcher) recall(ctx context.Context, chunks []*chunk) error {
	again := map[int64]*chunk{}
	var ids []int64
	for _, c := range chunks {
		if c.Fence > 1 {
			again[int64(c.ID)], ids = c, append(ids, int64(c.ID))
		}
	}
	if len(ids) == 0 {
		return nil
	}
	rows, err := progressRows.Select(ctx, d.store, "{primary} WHERE job_id IN (?)", ids)
	if err != nil {
		return err
	}
	for _, row := range rows {
		again[row.jobID].gone, again[row.jobID].stored = row.gone, true
	}
	totals, err := readTotals(ctx, d.store)
	for _, c := range again {
		failedAt := c.RunAt.Add(-retryGap)
		c.outlived = !failedAt.Before(c.CreatedAt) && totals[d.topic.Name].deliveredAt > failedAt.UnixMilli()
	}
	return err
}

// takeOut commits fn, and with it that items have left their chunks.
func (d *dispatcher) takeOut(ctx context.Context, items []*item, fn write) error {
	after := map[*chunk]bitmap{}
	for _, it := range items {
		if after[it.chunk] == nil {
			after[it.chunk] = slices.Clone(it.chunk.gone)
		}
		after[it.chunk].set(it.index)
	}
	var done, held []*job
	var changed []progressRow
	var needless []int64
	for c, gone := range after {
		if gone.count() < len(c.Payload.Events) {
			held, changed = append(held, c.job), append(changed, progressRow{int64(c.ID), gone})
		} else if done = append(done, c.job); c.stored {
			needless = append(needless, int64(c.ID))
		}
	}
	err := d.chunks.Commit(ctx, done, held, func(ctx context.Context, tx *db.Tx) error {
		if err := fn(ctx, tx); err != nil {
			return err
		}
		if err := progressRows.Upsert(ctx, tx, changed, 1, "gone = new.gone"); err != nil {
			return err
		}
		return query.Delete(ctx, tx, progressRows, needless)
	})
	if err == nil {
		for c, gone := range after {
			c.gone, c.stored = gone, true
		}
	}
	return err
}

func (c *chunk) isDone() bool { return c.gone.count() == len(c.Payload.Events) }

// expireProgress is a [chore] for what is left of chunks that were cancelled.
func (h *Hub) expireProgress(ctx context.Context) (next int64, err error) {
	ids, err := query.Column[int64](ctx, h.store, `SELECT job_id FROM pawl_event_progress p
		WHERE NOT EXISTS (SELECT 1 FROM pawl_jobs WHERE id = p.job_id) AND NOT EXISTS (SELECT 1 FROM pawl_finished WHERE id = p.job_id)`)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return 0, h.store.Tx(ctx, func(tx *db.Tx) error { return query.Delete(ctx, tx, progressRows, ids) })
}
