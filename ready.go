package pawl

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// readyJob is a job that a claim has locked.
type readyJob struct {
	body
	turn, attempts, fence, runAt, createdAt, nonce int64
}

var readyJobs = query.NewTable("pawl_jobs", "id, turn, attempts, fence, run_at, created_at, nonce, job_key, line, trace, payload",
	func(j *readyJob) []any {
		return []any{&j.id, &j.turn, &j.attempts, &j.fence, &j.runAt, &j.createdAt, &j.nonce, &j.key, &j.line, &j.trace, &j.payload}
	})

// lockReady locks up to n of a queue's ready jobs, with turns from first to
// last, in order.
func (ch *change) lockReady(ctx context.Context, queue string, first, last int64, n int) ([]readyJob, error) {
	if n == 0 {
		return nil, nil
	}
	return readyJobs.Select(ctx, ch,
		"{index pawl_jobs_turn} WHERE state = ? AND queue = ? AND turn >= ? AND turn <= ? ORDER BY turn, id LIMIT ? {skip locked}",
		ready, queue, first, last, n)
}

// mostClasses is far more than a queue's ready jobs usually have.
const mostClasses = 50

// firstOfEachClass returns the turn of the first ready job in each of a queue's best classes.
func firstOfEachClass(ctx context.Context, on query.On, queue string) (turns []int64, err error) {
	for after := int64(0); len(turns) < mostClasses; after = turns[len(turns)-1] | timeMask {
		turn, err := query.Value[int64](ctx, on,
			"SELECT turn FROM pawl_jobs {index pawl_jobs_turn} WHERE state = ? AND queue = ? AND turn > ? ORDER BY turn LIMIT 1",
			ready, queue, after)
		if err != nil || turn == 0 {
			return turns, err
		}
		turns = append(turns, turn)
	}
	return turns, nil
}

// lockNext locks up to n jobs that go next in a queue, until their payloads pass
// bytes, and reports whether it stopped for a reason other than running out of them.
func (ch *change) lockNext(ctx context.Context, queue string, n, bytes int) (jobs []readyJob, more bool, err error) {
	if n == 0 {
		return nil, false, nil
	}
	b := ch.client.backlogs.get(queue)
	if jobs, err = ch.lockFront(ctx, queue, &b.bookmark, n); err != nil {
		return nil, false, err
	}
	if more = len(jobs) == n; !more {
		b = backlog{}
	} else if jobs, err = ch.shareWithRetries(ctx, queue, &b.passedOver, jobs); err != nil {
		return nil, false, err
	}
	loaded, err := ch.loadLarge(ctx, jobs, bytes)
	if len(loaded) < len(jobs) {
		b.bookmark = bookmark{} // it is past the jobs that did not fit
	}
	ch.client.backlogs.set(queue, b)
	return loaded, more || len(loaded) < len(jobs), err
}

// loadLarge returns as many of jobs as fit in bytes, with their payloads.
func (ch *change) loadLarge(ctx context.Context, jobs []readyJob, bytes int) ([]readyJob, error) {
	var large []int64
	small := 0
	for i := range jobs {
		if small > bytes {
			jobs = jobs[:i]
			break
		}
		small += len(jobs[i].payload)
		if jobs[i].payload == nil {
			large = append(large, jobs[i].id)
		}
	}
	n, err := fittingIn(ctx, ch, large, bytes)
	if err != nil {
		return nil, err
	}
	bodies, err := readBodies(ctx, ch, large[:n])
	for i := range jobs {
		if jobs[i].payload != nil {
			continue
		}
		if jobs[i].payload = bodies[jobs[i].id].payload; jobs[i].payload == nil {
			return jobs[:i], err
		}
	}
	return jobs, err
}

// start is the terms on which some jobs are claimed.
type start struct {
	secret, lease int64
	worker        string
}

func newSecret() int64 { return rand.Int64N(math.MaxInt64) + 1 }

// start makes locked jobs running.
func (ch *change) start(ctx context.Context, starts map[start][]int64) error {
	for terms, ids := range starts {
		slices.Sort(ids)
		_, err := query.Exec(ctx, ch, `UPDATE pawl_jobs {primary} SET state = ?, turn = 0, attempts = attempts + 1, fence = fence + 1,
			token = ?, lease = ?, lease_until = ?, started_at = ?, worker = ? WHERE id IN (?)`,
			running, terms.secret, terms.lease, ch.now+terms.lease, ch.now, query.Raw(terms.worker), ids)
		if err != nil {
			return err
		}
	}
	return nil
}

func (ch *change) leases(queue queueRow, jobs []readyJob, terms start) []*Lease {
	now, until, deadline := timeOf(ch.now), timeOf(ch.now+terms.lease), timeOf(ch.now+millis(queue.settings.Timeout))
	return slice.Map(jobs, func(job readyJob) *Lease {
		t := ch.move(queue.name, ready, running)
		t.started++
		t.waited += max(0, ch.now-job.turn&timeMask)
		group, mergeKey := splitLine(job.line)
		return &Lease{
			ID: ID(job.id), Queue: queue.name, Token: tokenText(job.id, terms.secret),
			Attempt: int(job.attempts + 1), Last: queue.settings.Retry.isLast(job.attempts + 1), Fence: job.fence + 1,
			Key: string(job.key), MergeKey: mergeKey, Group: group, Payload: job.payload,
			CreatedAt: timeOf(job.createdAt), RunAt: timeOf(job.runAt), StartedAt: now, Until: until, Deadline: deadline,
			secret: terms.secret, nonce: job.nonce, trace: job.trace,
		}
	})
}
