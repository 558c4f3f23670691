package pawl

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Each table has one index for finding jobs, on state and queue, because every
// further one would slow each job down. So a search tries the newest rows by
// id, and if that does not fill the page, merges the newest of each partition.

const (
	liveTable     = "pawl_jobs"
	finishedTable = "pawl_finished"
	// window is how many ids a search reads in order before it turns to the index.
	window = 10_000
	// idSlack is how far, in milliseconds, ids may stray from the order of creation.
	idSlack = 1000
)

func tableOf(state int64) string {
	if state >= done {
		return finishedTable
	}
	return liveTable
}

// partition is the jobs of one queue in one state.
type partition struct {
	queue        string
	state, count int64
}

// partitions returns those that match the filter's queue and state, and have jobs.
func (c *Client) partitions(ctx context.Context, filter Filter) (parts []partition, err error) {
	if err := filter.check(); err != nil {
		return nil, err
	}
	totals, err := c.readTotals(ctx, filter.Queue)
	for _, t := range totals {
		for state := waiting; state <= cancelled; state++ {
			if t.states[state] > 0 && (filter.State == "" || filter.State == states[state]) {
				parts = append(parts, partition{t.queue, state, t.states[state]})
			}
		}
	}
	return parts, err
}

// match returns what follows FROM to read the partition through its index. To
// keep to that index, order it by the columns after state.
func (p partition) match(kind backend.Kind) (string, []any) {
	text, args := "pawl_finished {index pawl_finished_queue}", []any{p.state, p.queue}
	if tableOf(p.state) == liveTable {
		text = "pawl_jobs {index pawl_jobs_turn}"
	}
	if kind == backend.Postgres {
		// With "=" the planner may walk the primary key, past millions of other rows.
		return text + " WHERE state = ? AND queue >= ? AND queue <= ?", append(args, p.queue)
	}
	return text + " WHERE state = ? AND queue = ?", args
}

// search is a filter on one table.
type search struct {
	store        query.On
	filter       Filter
	table        string
	from, before int64 // ids: from <= id < before
	limit        int
}

// findIDs returns up to limit ids of jobs that match, below before unless that
// is 0, highest first.
func (c *Client) findIDs(ctx context.Context, filter Filter, before int64, limit int) (ids []int64, err error) {
	parts, err := c.partitions(ctx, filter)
	if err != nil {
		return nil, err
	}
	if before == 0 {
		before = math.MaxInt64
	}
	// Live first: a job that finishes meanwhile is then found twice, and not never.
	for _, table := range []string{liveTable, finishedTable} {
		if filter.State != "" && tableOf(filter.State.code()) != table || filter.Cause != "" && table == liveTable {
			continue
		}
		s := search{store: c.store, filter: filter, table: table, before: before, limit: limit}
		if len(ids) == limit {
			s.from = ids[limit-1]
		}
		found, err := s.run(ctx, parts)
		if err != nil {
			return nil, err
		}
		ids = highest(append(ids, found...), limit)
	}
	return ids, nil
}

func highest(ids []int64, limit int) []int64 {
	slices.Sort(ids)
	ids = slices.Compact(ids)
	slices.Reverse(ids)
	return ids[:min(limit, len(ids))]
}

func (s search) run(ctx context.Context, parts []partition) ([]int64, error) {
	if s.filter.Key != "" {
		return s.byKey(ctx, parts)
	}
	if s.filter.IDs != nil {
		return s.byID(ctx, "id IN (?)", slice.Map(s.filter.IDs, func(id ID) int64 { return int64(id) }))
	}
	if err := s.narrowByTime(ctx); err != nil {
		return nil, err
	}
	ids, searchedFrom, err := s.newest(ctx)
	if err != nil || len(ids) == s.limit || searchedFrom <= s.from {
		return ids, err
	}
	s.before = searchedFrom
	for _, part := range parts {
		if tableOf(part.state) != s.table {
			continue
		}
		found, err := s.inPartition(ctx, part)
		if err != nil {
			return nil, err
		}
		if ids = highest(append(ids, found...), s.limit); len(ids) == s.limit {
			s.from = ids[s.limit-1]
		}
	}
	return ids, nil
}

// ids completes a query with the conditions that no index serves.
func (s search) ids(ctx context.Context, from string, args []any, order string) ([]int64, error) {
	from, args = from+" AND id >= ? AND id < ?", append(args, s.from, s.before)
	if !s.filter.Since.IsZero() {
		from, args = from+" AND created_at >= ?", append(args, dueMillis(s.filter.Since))
	}
	if !s.filter.Until.IsZero() {
		from, args = from+" AND created_at < ?", append(args, dueMillis(s.filter.Until))
	}
	switch asOf := dueMillis(s.filter.AsOf); {
	case s.filter.AsOf.IsZero():
	case s.table == finishedTable:
		from, args = from+" AND finished_at < ?", append(args, asOf)
	default:
		from += ` AND created_at < ? AND started_at < ? AND (turn & ?) < ?
			AND (fence = 0 OR NOT EXISTS (SELECT 1 FROM pawl_errors WHERE job_id = pawl_jobs.id AND failed_at >= ?))`
		args = append(args, asOf, asOf, int64(timeMask), asOf, asOf)
	}
	if s.filter.Cause != "" {
		from, args = from+" AND cause = ?", append(args, query.Raw(s.filter.Cause))
	}
	return query.Column[int64](ctx, s.store, "SELECT id FROM "+from+" ORDER BY "+order+" LIMIT ?", append(args, s.limit)...)
}

// byID reads rows by primary key. Its needless arithmetic keeps
// planners off the other index.
func (s search) byID(ctx context.Context, match string, args ...any) ([]int64, error) {
	if s.filter.State != "" {
		match, args = match+" AND state + 0 = ?", append(args, s.filter.State.code())
	}
	if s.filter.Queue != "" {
		match, args = match+" AND SUBSTR(queue, 1) = ?", append(args, s.filter.Queue)
	}
	return s.ids(ctx, s.table+" {primary} WHERE "+match, args, "id DESC")
}

func (s search) byKey(ctx context.Context, parts []partition) ([]int64, error) {
	names := slices.Compact(slice.Map(parts, func(p partition) query.Raw { return keyName(p.queue, s.filter.Key) }))
	ids, err := query.Column[int64](ctx, s.store, "SELECT job_id FROM pawl_keys {primary} WHERE name IN (?)", names)
	ids = slices.DeleteFunc(ids, func(id int64) bool { return s.filter.IDs != nil && !slices.Contains(s.filter.IDs, ID(id)) })
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	return s.byID(ctx, "id IN (?)", ids)
}

// newest searches the window of highest ids, and says where that began.
func (s search) newest(ctx context.Context) (ids []int64, from int64, err error) {
	top, err := query.Value[int64](ctx, s.store, "SELECT id FROM "+s.table+" {primary} WHERE id < ? ORDER BY id DESC LIMIT 1", s.before)
	if err != nil || top == 0 {
		return nil, 0, err
	}
	if s.filter.Queue != "" || s.filter.State != "" || s.filter.Cause != "" {
		s.from = max(s.from, top-window)
	}
	ids, err = s.byID(ctx, "TRUE")
	return ids, s.from, err
}

func (s search) inPartition(ctx context.Context, part partition) ([]int64, error) {
	match, args := part.match(s.store.Backend().Kind)
	switch {
	case s.table == finishedTable:
		return s.ids(ctx, match, args, "queue DESC, id DESC")
	case part.state == ready && part.count <= window:
		return s.ids(ctx, match, args, sortedByID)
	case part.state == ready:
		return s.amongReady(ctx, part.queue, match, args)
	}
	return s.ids(ctx, match+" AND turn = 0", args, "queue DESC, id DESC")
}

// sortedByID keeps planners from walking the primary key for the order.
const sortedByID = "id + 0 DESC"

// amongReady searches jobs that the index has by class and by when they became
// ready. The last of a class are a page of candidates, and a job with a higher
// id than those was created, and so became ready, no sooner than they were created.
func (s search) amongReady(ctx context.Context, queue, match string, args []any) (ids []int64, err error) {
	match += " AND turn >= ? AND turn <= ?"
	firsts, err := firstOfEachClass(ctx, s.store, queue)
	for i, first := range firsts {
		if i == mostClasses-1 {
			rest, err := s.ids(ctx, match, append(args, first, int64(math.MaxInt64)), sortedByID)
			return append(ids, rest...), err
		}
		found, err := s.ids(ctx, match, append(args, first, first|timeMask), "queue DESC, turn DESC, id DESC")
		if err == nil && len(found) == s.limit {
			var createdAt int64
			if createdAt, err = query.Value[int64](ctx, s.store, "SELECT created_at FROM pawl_jobs WHERE id = ?", slices.Min(found)); err == nil {
				found, err = s.ids(ctx, match, append(args, first&^timeMask|max(0, createdAt-idSlack), first|timeMask), sortedByID)
			}
		}
		if err != nil {
			return nil, err
		}
		ids = append(ids, found...)
	}
	return ids, err
}

// narrowByTime turns the filter's times into ids, which rise with them.
func (s *search) narrowByTime(ctx context.Context) error {
	if since := s.filter.Since; !since.IsZero() {
		id, err := s.firstCreatedAt(ctx, since.Add(-idSlack*time.Millisecond))
		if err != nil {
			return err
		}
		s.from = max(s.from, id)
	}
	if until := s.filter.Until; !until.IsZero() {
		id, err := s.firstCreatedAt(ctx, until.Add(idSlack*time.Millisecond))
		if err != nil {
			return err
		}
		s.before = min(s.before, id)
	}
	return nil
}

// firstCreatedAt finds, by bisection, the id from which jobs were created at t or later.
func (s search) firstCreatedAt(ctx context.Context, t time.Time) (int64, error) {
	top, err := query.Value[int64](ctx, s.store, "SELECT id FROM "+s.table+" {primary} ORDER BY id DESC LIMIT 1")
	low, high := int64(0), top+1
	for low < high && err == nil {
		middle := low + (high-low)/2
		var createdAt int64
		createdAt, err = query.Value[int64](ctx, s.store,
			"SELECT created_at FROM "+s.table+" {primary} WHERE id >= ? ORDER BY id LIMIT 1", middle)
		if createdAt != 0 && createdAt < t.UnixMilli() {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, err
}
