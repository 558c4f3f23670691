package api

import (
	"cmp"
	"context"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/server/operator"
)

func (a *API) jobRoutes() {
	handle(a, readers, route{
		pattern: "GET /v1/jobs", id: "listJobs", summary: "List jobs, newest first", large: true,
		params: append([]param{
			queryParam("queue", ""),
			queryParam("state", "waiting, blocked, ready, running, done, dead or cancelled."),
			queryParam("key", ""),
			queryParam("cause", "Why a job is dead or cancelled, exactly as the job gives it."),
			queryParam("since", "Created at or after this time."),
			queryParam("until", "Created before this time."),
		}, pageParams...),
	}, a.listJobs)
	handle(a, readers, route{pattern: "GET /v1/jobs/{id}", id: "getJob", summary: "Read a job"},
		a.onJob(func(operator.Operator, context.Context, pawl.ID) error { return nil }))
	handle(a, admins, route{pattern: "POST /v1/jobs/{id}/retry", id: "retryJob", summary: "Run a dead, cancelled or waiting job now"},
		a.onJob(operator.Operator.Retry))
	handle(a, admins, route{pattern: "POST /v1/jobs/{id}/cancel", id: "cancelJob", summary: "Cancel a job, or discard a dead one"},
		a.onJob(operator.Operator.Cancel))
}

func (a *API) listJobs(c *call, _ *none) (List[*pawl.JobInfo], error) {
	q := c.query
	filter := pawl.Filter{Queue: q.Get("queue"), State: pawl.State(q.Get("state")), Key: q.Get("key"), Cause: q.Get("cause")}
	page, err := c.page(100)
	if err := cmp.Or(err, c.timeParam("since", &filter.Since), c.timeParam("until", &filter.Until)); err != nil {
		return List[*pawl.JobInfo]{}, err
	}
	jobs, next, err := a.Engine.Jobs(c.ctx, filter, page)
	size := 0
	for _, job := range jobs {
		size += sizeOf(job)
	}
	return listOf(jobs, next), cmp.Or(err, c.holdMemory(size))
}

// onJob returns a handler that acts on the job in the path, and answers with it.
func (a *API) onJob(act func(operator.Operator, context.Context, pawl.ID) error) func(*call, *none) (*pawl.JobInfo, error) {
	return func(c *call, _ *none) (*pawl.JobInfo, error) {
		id, err := parseJobID(c.path("id"))
		if err != nil {
			return nil, err
		}
		if err := act(c.operator(), c.ctx, id); err != nil {
			return nil, err
		}
		return a.Engine.Job(c.ctx, id)
	}
}
