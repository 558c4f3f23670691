package pawl

import (
	"cmp"
	"context"
	"slices"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
)

// PostgreSQL can write several tables in one statement. The two commonest
// cases use that, and leave every decision to the general code.

func fitsOneStatement(b *backend.Backend, calls []*enqueueCall) bool {
	const mostRows = 10_000
	return b.Kind == backend.Postgres && !b.LaxAutocommit && !slices.ContainsFunc(calls, func(call *enqueueCall) bool {
		return len(call.jobs) > mostRows ||
			slices.ContainsFunc(call.jobs, func(job newJob) bool { return job.line != "" || inline(job.payload) == nil })
	})
}

// enqueueInOneStatement stores jobs that are in no line, with their keys and
// tallies, in one round trip.
func (c *Client) enqueueInOneStatement(ctx context.Context, calls []*enqueueCall) error {
	ch := c.newChange(c.store)
	fresh, err := ch.dropRepeats(ctx, calls, false)
	if err != nil || len(fresh) == 0 {
		return err
	}
	rows := ch.rowsFor(fresh)
	ch.tallyNew(fresh)
	statement, args := "WITH tallies AS (?), jobs AS (? RETURNING id)", []any{newTallies.Inserting(ch.tallyRows()), newJobs.Inserting(rows)}
	for i, job := range fresh {
		job.id = int64(i + 1) // its key finds the real id by this position
	}
	if keys := keysOf(fresh); len(keys) > 0 {
		statement += `, keys AS (INSERT INTO pawl_keys (name, job_id, digest)
			SELECT name, (SELECT array_agg(id ORDER BY id) FROM jobs)[position], digest FROM ? AS k (name, position, digest)
			WHERE (SELECT set_config('lock_timeout', ` + query.PostgresLockWait + `, true)) IS NOT NULL)`
		args = append(args, keyRows.Unnesting(keys))
	}
	ids, err := query.CommitInserts(ctx, c.store, statement+" SELECT id FROM jobs", args...)
	if err != nil {
		return err
	}
	for i, id := range ids {
		fresh[i].id = id
	}
	c.wakeups.announce(ch.woken)
	return nil
}

// moveSucceeded moves the jobs of plain successes to pawl_finished, if their
// tokens hold them, and returns them as they were. That saves locking and
// finding each twice more. A report on a table source's job may yet be refused.
func (ch *change) moveSucceeded(ctx context.Context, reports []*report) ([]liveJob, error) {
	if ch.Backend().Kind != backend.Postgres {
		return nil, nil
	}
	reports = slices.SortedFunc(slices.Values(reports), func(a, b *report) int { return cmp.Compare(a.id, b.id) })
	var ids, secrets []int64
	for i, r := range reports {
		alone := (i == 0 || reports[i-1].id != r.id) && (i == len(reports)-1 || reports[i+1].id != r.id)
		if alone && r.verdict.kind == succeeded && r.permit == nil {
			ids, secrets = append(ids, r.id), append(secrets, r.secret)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	// width_bucket is a binary search. A join might be planned as a scan.
	return query.Select(ctx, ch, liveJobs.Fields, `
		WITH gone AS (DELETE FROM pawl_jobs WHERE id IN (?) AND token = (?)[width_bucket(id, ?)]
			AND (job_key IS NULL OR job_key NOT LIKE '`+system.RowKey+`%') RETURNING *),
		kept AS (`+insertFinished+` FROM gone)
		SELECT `+liveJobs.Columns()+` FROM gone`, ids, query.Array(secrets), query.Array(ids), done, ch.now)
}
