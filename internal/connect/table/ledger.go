package table

import (
	"context"
	"maps"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// entry is a row's line in the ledger of one feed. It says that a job was made,
// and not how that ended: the engine lets no job vanish, so a row whose job is
// done, dead or cancelled by a person needs no other until it changes.
type entry struct {
	feed int64
	name query.Raw
	// These are described in the migration.
	job, jobs, fence, withdrawn, watchedAt int64
	stamp                                  stamp
}

var ledger = query.NewTable("pawl_table_ledger", "feed, row_key, job_id, jobs, fence, withdrawn, watched_at, stamp",
	func(e *entry) []any {
		return []any{&e.feed, &e.name, &e.job, &e.jobs, &e.fence, &e.withdrawn, &e.watchedAt, &e.stamp}
	})

type entries map[query.Raw]entry

func readEntries(ctx context.Context, on query.On, feed int64, names []query.Raw) (entries, error) {
	return selectEntries(ctx, on, "{primary} WHERE feed = ? AND row_key IN (?)", feed, names)
}

func lockEntries(ctx context.Context, on query.On, feed int64, names []query.Raw) (entries, error) {
	return selectEntries(ctx, on, "{primary} WHERE feed = ? AND row_key IN (?) ORDER BY row_key {lock}", feed, names)
}

func selectEntries(ctx context.Context, on query.On, rest string, feed int64, names []query.Raw) (entries, error) {
	if len(names) == 0 {
		return nil, nil
	}
	list, err := ledger.Select(ctx, on, rest, feed, names)
	found := make(entries, len(list))
	for _, e := range list {
		found[e.name] = e
	}
	return found, err
}

func writeEntries(ctx context.Context, on query.On, list []entry) error {
	return ledger.Upsert(ctx, on, list, 2,
		"job_id = new.job_id, jobs = new.jobs, fence = new.fence, withdrawn = new.withdrawn, watched_at = new.watched_at, stamp = new.stamp")
}

// liveJobs says, for those of the entries' jobs that have not finished, whether they are running.
func liveJobs(ctx context.Context, on query.On, of entries) (map[int64]bool, error) {
	if len(of) == 0 {
		return nil, nil
	}
	var ids []int64
	for _, e := range of {
		ids = append(ids, e.job)
	}
	type job struct{ id, token int64 }
	jobs, err := query.Select(ctx, on, func(j *job) []any { return []any{&j.id, &j.token} },
		"SELECT id, token FROM pawl_jobs {primary} WHERE id IN (?)", ids)
	live := make(map[int64]bool, len(jobs))
	for _, j := range jobs {
		live[j.id] = j.token != 0
	}
	return live, err
}

// look gives the rows that read finds for keys their real stamps. A write-back
// records its echo no later than it commits, so an echo that is the same before
// and after the reading fits the row. Where it is not, the row is unsure.
func (s *source) look(ctx context.Context, keys []string, read func() (map[string]row, error)) (rows map[string]row, unsure map[string]bool, err error) {
	names := slice.Map(keys, nameOf)
	before, err := s.readEchoes(ctx, s.own, names)
	if err != nil {
		return nil, nil, err
	}
	if rows, err = read(); err != nil {
		return nil, nil, err
	}
	after, err := s.readEchoes(ctx, s.own, names)
	unsure = map[string]bool{}
	for key, r := range rows {
		name := nameOf(key)
		r.stamp, unsure[key] = s.stamper.real(r.stamp, after[name]), before[name] != after[name]
		rows[key] = r
	}
	return rows, unsure, err
}

// mostLooks allows for two write-backs, each of which stores its echo and then confirms it.
const mostLooks = 5

// lookUntilSure reads unsure rows again, so that a write-back which overlaps a
// poll does not keep a change waiting for the next.
func (s *source) lookUntilSure(ctx context.Context, keys []string, read func(keys []string) (map[string]row, error)) (rows map[string]row, unsure map[string]bool, err error) {
	rows = make(map[string]row, len(keys))
	for looks := 0; looks < mostLooks && len(keys) > 0; looks++ {
		var found map[string]row
		if found, unsure, err = s.look(ctx, keys, func() (map[string]row, error) { return read(keys) }); err != nil {
			return nil, nil, err
		}
		for _, key := range keys {
			delete(rows, key) // it may have gone since the last look
		}
		maps.Copy(rows, found)
		keys = slice.Filter(keys, func(key string) bool { return unsure[key] })
	}
	return rows, unsure, nil
}

// realStamps is for a page, whose stamps are only a first guess.
func (s *source) realStamps(ctx context.Context, rows []row) error {
	found, err := s.readEchoes(ctx, s.own, namesOf(rows))
	for i, r := range rows {
		rows[i].stamp = s.stamper.real(r.stamp, found[nameOf(r.key)])
	}
	return err
}
