package pawl

import (
	"context"
	"math/rand/v2"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// A ready job's turn orders its queue with one number: the highest priority
// first, then the fewest attempts, then the longest ready. Its top bits, above
// the time, are the job's class.
const (
	timeBits    = 44
	attemptBits = 10
	timeMask    = 1<<timeBits - 1
	attemptMask = 1<<attemptBits - 1
)

func turnOf(priority, attempts, readyAt int64) int64 {
	return ((maxPriority-priority)<<attemptBits|min(attempts, attemptMask))<<timeBits | readyAt&timeMask
}

func priorityOf(turn int64) int64 { return maxPriority - turn>>(timeBits+attemptBits) }

// placement is where a live job stands when nobody holds it.
type placement struct {
	id, state, turn, wakeAt, runAt, attempts, token int64
}

var placements = query.NewTable("pawl_jobs", "id, state, turn, wake_at, run_at, attempts, token",
	func(p *placement) []any {
		return []any{&p.id, &p.state, &p.turn, &p.wakeAt, &p.runAt, &p.attempts, &p.token}
	})

// place makes a job ready if it is due at runAt, and otherwise waiting.
func (ch *change) place(id, priority, attempts, runAt int64) placement {
	p := placement{id: id, runAt: runAt, attempts: attempts}
	if runAt > ch.now {
		p.state, p.wakeAt = waiting, runAt
	} else {
		p.state, p.turn = ready, turnOf(priority, attempts, ch.now)
	}
	return p
}

// liveJob is a job in pawl_jobs, less its payload.
type liveJob struct {
	id, state, priority, attempts, fence, token int64
	lease, leaseUntil, startedAt, runAt         int64
	queue                                       string
	key, line, worker                           query.Raw
}

var liveJobs = query.NewTable("pawl_jobs",
	"id, state, priority, attempts, fence, token, lease, lease_until, started_at, run_at, queue, job_key, line, worker",
	func(j *liveJob) []any {
		return []any{&j.id, &j.state, &j.priority, &j.attempts, &j.fence, &j.token,
			&j.lease, &j.leaseUntil, &j.startedAt, &j.runAt, &j.queue, &j.key, &j.line, &j.worker}
	})

func byID(jobs []liveJob) map[int64]*liveJob {
	index := make(map[int64]*liveJob, len(jobs))
	for i := range jobs {
		index[jobs[i].id] = &jobs[i]
	}
	return index
}

func queuesOf(lists ...[]liveJob) (names []string) {
	for _, jobs := range lists {
		for i := range jobs {
			if i == 0 || jobs[i].queue != jobs[i-1].queue {
				names = append(names, jobs[i].queue)
			}
		}
	}
	return names
}

func (ch *change) lockJobs(ctx context.Context, ids []int64) ([]liveJob, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return liveJobs.Select(ctx, ch, "{primary} WHERE id IN (?) ORDER BY id {lock}", ids)
}

// placeAll makes locked jobs ready or waiting, as their run times say.
func (ch *change) placeAll(ctx context.Context, jobs []liveJob) error {
	return placements.Update(ctx, ch, slice.Map(jobs, func(job liveJob) placement {
		p := ch.place(job.id, job.priority, job.attempts, job.runAt)
		ch.move(job.queue, job.state, p.state)
		return p
	}))
}

// promoteDue makes a step's worth of due waiting jobs ready.
func (c *Client) promoteDue(ctx context.Context) (promoted int, err error) {
	err = c.transact(ctx, func(ch *change) error {
		jobs, err := liveJobs.Select(ctx, ch,
			"{index pawl_jobs_wake} WHERE wake_at > 0 AND wake_at <= ? ORDER BY wake_at LIMIT ? {skip locked}", ch.now, step)
		if err != nil {
			return err
		}
		promoted = len(jobs)
		return placements.Update(ctx, ch, slice.Map(jobs, func(job liveJob) placement {
			ch.move(job.queue, waiting, ready)
			p := ch.place(job.id, job.priority, job.attempts, job.runAt)
			p.turn = turnOf(job.priority, job.attempts, job.runAt) // it has been ready since it was due
			return p
		}))
	})
	return promoted, err
}

// renewIdentity gives live jobs new idempotency keys, because they are now new
// work, which a service that drops repeats must not drop.
func (ch *change) renewIdentity(ctx context.Context, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := query.Exec(ctx, ch, "UPDATE pawl_jobs {primary} SET nonce = ? WHERE id IN (?)", rand.Int64(), ids)
	return err
}

// keptColumns go with a job between pawl_jobs and pawl_finished.
const keptColumns = "id, priority, fence, started_at, created_at, nonce, queue, job_key, line, worker, trace, payload"

// insertFinished takes the state and the time, and needs a FROM.
const insertFinished = "INSERT INTO pawl_finished (state, finished_at, attempts, token, run_at, " + keptColumns +
	") SELECT ?, ?, attempts, token, run_at, " + keptColumns

// finish moves locked live jobs to pawl_finished. The caller tallies them.
func (ch *change) finish(ctx context.Context, ids []int64, state int64) error {
	if len(ids) == 0 {
		return nil
	}
	_, err := query.Exec(ctx, ch, insertFinished+" FROM pawl_jobs {primary} WHERE id IN (?)", state, ch.now, ids)
	if err != nil {
		return err
	}
	return query.Delete(ctx, ch, placements, ids)
}

// ending is what a finished job has to show for itself.
type ending struct {
	id     int64
	cause  query.Raw
	result []byte
}

var endings = query.NewTable("pawl_finished", "id, cause, result",
	func(e *ending) []any { return []any{&e.id, &e.cause, &e.result} })
