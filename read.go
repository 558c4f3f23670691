package pawl

import (
	"cmp"
	"context"
	"slices"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Job returns one job, or [ErrNotFound].
func (c *Client) Job(ctx context.Context, id ID) (*JobInfo, error) {
	jobs, err := c.readJobs(ctx, []int64{int64(id)}, 0)
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 {
		return nil, notFound(id)
	}
	return jobs[0], nil
}

// storedJob is all of a job, live or finished.
type storedJob struct {
	liveJob
	createdAt, finishedAt int64
	cause                 query.Raw
	payload, result       []byte
}

// readJobs returns jobs, newest first, each with the errors of its last
// lastRuns runs, or of all if that is 0.
func (c *Client) readJobs(ctx context.Context, ids []int64, lastRuns int64) ([]*JobInfo, error) {
	const common = "id, state, priority, attempts, fence, started_at, run_at, created_at, queue, job_key, line, worker, " + payloadOfJob + ", "
	rows, err := selectAnywhere(ctx, c.store, func(j *storedJob) []any {
		return []any{&j.id, &j.state, &j.priority, &j.attempts, &j.fence, &j.startedAt, &j.runAt, &j.createdAt,
			&j.queue, &j.key, &j.line, &j.worker, &j.payload, &j.leaseUntil, &j.finishedAt, &j.cause, &j.result}
	}, common+"lease_until, 0, NULL, NULL", common+"0, finished_at, cause, result", ids)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b storedJob) int { return cmp.Compare(b.id, a.id) })
	failures, err := c.readFailures(ctx, rows, lastRuns)
	return slice.Map(rows, func(j storedJob) *JobInfo {
		if j.state != running {
			j.leaseUntil = 0
		}
		group, mergeKey := splitLine(j.line)
		return &JobInfo{
			ID: ID(j.id), Queue: j.queue, State: states[j.state], Attempts: int(j.attempts),
			Key: string(j.key), MergeKey: mergeKey, Group: group, Priority: int(j.priority),
			Payload: j.payload, Result: nilIfEmpty(j.result), Errors: append([]Failure{}, failures[j.id]...),
			Cause: string(j.cause), Worker: string(j.worker), CreatedAt: timeOf(j.createdAt), RunAt: timeOf(j.runAt),
			StartedAt: timeOf(j.startedAt), LeaseUntil: timeOf(j.leaseUntil), FinishedAt: timeOf(j.finishedAt),
		}
	}), err
}

func nilIfEmpty(value []byte) []byte {
	if len(value) == 0 {
		return nil
	}
	return value
}

func (c *Client) readFailures(ctx context.Context, jobs []storedJob, lastRuns int64) (map[int64][]Failure, error) {
	idsByFloor := map[int64][]int64{}
	fences := map[int64]int64{}
	for _, job := range jobs {
		if job.fence == 0 {
			continue
		}
		var floor int64
		if lastRuns > 0 {
			floor = max(0, job.fence-lastRuns)
		}
		idsByFloor[floor] = append(idsByFloor[floor], job.id)
		if fences[job.id] = job.fence; job.state == running {
			fences[job.id]-- // should that run fail meanwhile, the job as read does not show it
		}
	}
	failures := map[int64][]Failure{}
	for floor, ids := range idsByFloor {
		rows, err := failureRows.Select(ctx, c.store, "{primary} WHERE job_id IN (?) AND fence > ? ORDER BY job_id, fence", ids, floor)
		if err != nil {
			return nil, err
		}
		for _, f := range rows {
			if f.fence <= fences[f.jobID] {
				failures[f.jobID] = append(failures[f.jobID],
					Failure{int(f.attempt), string(f.message), string(f.worker), timeOf(f.startedAt), timeOf(f.failedAt)})
			}
		}
	}
	return failures, nil
}
