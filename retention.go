package pawl

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/query"
)

// sweeper remembers how far retention has come in each partition, so that one
// with nothing to remove costs no query.
type sweeper struct {
	mu       sync.Mutex
	marks    map[partition]sweepMark
	prunedAt int64
}

type sweepMark struct {
	// after is the last id that the pass under way has seen, or 0 between passes.
	after int64
	// floor is a time before which none of the partition's jobs, or none that
	// this pass has kept, finished.
	floor int64
	// restUntil puts off the next pass by a millisecond for each old job that this
	// one had to read and keep, as it must when delays outlast the retention.
	restUntil int64
}

// sweep takes a step in each partition that may have jobs past their retention,
// and returns the most rows that one step saw.
func (c *Client) sweep(ctx context.Context) (most int, err error) {
	s := &c.sweeper
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.marks == nil {
		s.marks = map[partition]sweepMark{}
	}
	parts, err := c.partitions(ctx, Filter{})
	if err != nil {
		return 0, err
	}
	queues, err := readQueues(ctx, c.store, "")
	if err != nil {
		return 0, err
	}
	for _, part := range parts {
		part.count = 0
		mark, cutoff := s.marks[part], c.now()-millis(queues.get(part.queue).settings.Retention)
		if part.state != done && part.state != cancelled || mark.after == 0 && (mark.floor > cutoff || mark.restUntil > c.now()) {
			continue
		}
		mark, seen, err := c.sweepStep(ctx, part, mark, cutoff)
		if err != nil {
			return 0, err
		}
		s.marks[part], most = mark, max(most, seen)
	}
	if now := c.now(); now-s.prunedAt > millis(10*time.Minute) {
		s.prunedAt = now
		err = c.pruneRecords(ctx)
	}
	return most, err
}

// sweepStep walks a partition by id, which is the order of creation, and stops
// at the first job that was created too late to have finished by cutoff.
func (c *Client) sweepStep(ctx context.Context, part partition, mark sweepMark, cutoff int64) (next sweepMark, seen int, err error) {
	if mark.after == 0 {
		mark.floor = c.now() - millis(dutyTimeLimit) // a settle under way may be that old
	}
	match, args := part.match(c.store.Backend().Kind)
	jobs, err := query.Select(ctx, c.store, func(j *storedJob) []any { return []any{&j.id, &j.createdAt, &j.finishedAt} },
		"SELECT id, created_at, finished_at FROM "+match+" AND id > ? ORDER BY queue, id LIMIT ?", append(args, mark.after, step)...)
	if err != nil {
		return mark, 0, err
	}
	var old []int64
	for _, job := range jobs {
		if job.createdAt > cutoff {
			mark.floor = min(mark.floor, job.createdAt-idSlack)
			break
		}
		if seen, mark.after = seen+1, job.id; job.finishedAt <= cutoff {
			old = append(old, job.id)
		} else {
			mark.floor = min(mark.floor, job.finishedAt)
		}
	}
	if kept := int64(seen - len(old)); seen == step && kept > 0 {
		mark.restUntil = max(mark.restUntil, c.now()) + kept
	}
	if seen < step {
		mark.after, seen = 0, len(old)
	}
	if len(old) > 0 {
		err = c.transact(ctx, func(ch *change) error { return ch.remove(ctx, old, part.state, cutoff) })
	}
	return mark, seen, err
}

// remove deletes jobs, with their keys and errors, if they are still in state and old enough.
func (ch *change) remove(ctx context.Context, ids []int64, state, cutoff int64) error {
	jobs, err := ch.lockFinished(ctx, ids, state)
	if err != nil {
		return err
	}
	jobs = slices.DeleteFunc(jobs, func(job storedJob) bool { return job.finishedAt > cutoff })
	var keys []query.Raw
	var mayHaveFailed []int64
	for _, job := range jobs {
		ch.move(job.queue, state, absent)
		if job.key != "" {
			keys = append(keys, keyName(job.queue, string(job.key)))
		}
		if job.fence > 1 || state != done {
			mayHaveFailed = append(mayHaveFailed, job.id)
		}
	}
	if err := query.Delete(ctx, ch, keyRows, keys); err != nil {
		return err
	}
	if err := query.Delete(ctx, ch, failureRows, mayHaveFailed); err != nil {
		return err
	}
	if err := query.Delete(ctx, ch, largePayloads, idsOf(jobs)); err != nil {
		return err
	}
	return query.Delete(ctx, ch, endings, idsOf(jobs))
}

// pruneRecords removes history that no chart reaches, and nodes that are long gone.
func (c *Client) pruneRecords(ctx context.Context) error {
	return c.transact(ctx, func(ch *change) error {
		for _, r := range resolutions {
			_, err := query.Exec(ctx, ch, "DELETE FROM pawl_rollups WHERE span = ? AND at < ?", millis(r.span), ch.now-millis(r.reach+r.span))
			if err != nil {
				return err
			}
		}
		_, err := query.Exec(ctx, ch, "DELETE FROM pawl_nodes WHERE seen_at < ?", ch.now-millis(time.Hour))
		return err
	})
}
