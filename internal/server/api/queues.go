package api

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/operator"
)

// queueSettings also accepts what GET adds to the settings, so that an answer can be put back.
type queueSettings struct {
	pawl.Settings
	Paused *bool `json:"paused,omitempty" doc:"Left as it is unless given."`

	Deliver          json.RawMessage `json:"deliver" hidden:"true"`
	Name             json.RawMessage `json:"name" hidden:"true"`
	Counts           json.RawMessage `json:"counts" hidden:"true"`
	Deaths           json.RawMessage `json:"deaths" hidden:"true"`
	OldestReady      json.RawMessage `json:"oldest_ready" hidden:"true"`
	OldestRunning    json.RawMessage `json:"oldest_running" hidden:"true"`
	UnavailableSince json.RawMessage `json:"unavailable_since" hidden:"true"`
	UnavailableUntil json.RawMessage `json:"unavailable_until" hidden:"true"`
	UnavailableError json.RawMessage `json:"unavailable_error" hidden:"true"`
}

// Selection chooses the jobs of a queue for a bulk action.
type Selection struct {
	State pawl.State   `json:"state,omitempty" default:"dead"`
	Key   *input.Exact `json:"key,omitempty"`
	Cause *input.Exact `json:"cause,omitempty" doc:"Exactly as a job gives it."`
	Since time.Time    `json:"since,omitzero" doc:"Created at or after this time."`
	Until time.Time    `json:"until,omitzero" doc:"Created before this time."`
}

// filter refuses an empty key or cause, which would choose every job.
func (s *Selection) filter(queue string) (filter pawl.Filter, err error) {
	text := func(field string, value *input.Exact) string {
		if value == nil {
			return ""
		}
		if *value == "" {
			err = input.Invalid(field, "must not be empty: leave it out to choose every job")
		}
		return string(*value)
	}
	filter = pawl.Filter{Queue: queue, State: s.State, Key: text("key", s.Key), Cause: text("cause", s.Cause), Since: s.Since, Until: s.Until}
	return filter, err
}

// Count is how many jobs a bulk action changed.
type Count struct {
	Count int `json:"count"`
}

const bulkTimeout = time.Hour

func (a *API) queueRoutes() {
	handle(a, readers, route{pattern: "GET /v1/queues", id: "listQueues", summary: "List queues", params: pageParams}, a.listQueues)
	handle(a, readers, route{pattern: "GET /v1/queues/{queue}", id: "getQueue", summary: "Read a queue's settings and counts"}, a.getQueue)
	handle(a, admins, route{pattern: "PUT /v1/queues/{queue}", id: "putQueue", summary: "Replace a queue's settings"}, a.putQueue)
	handle(a, admins, route{pattern: "POST /v1/queues/{queue}/pause", id: "pauseQueue", summary: "Stop a queue's jobs from starting"},
		a.onQueue(operator.Operator.Pause))
	handle(a, admins, route{pattern: "POST /v1/queues/{queue}/resume", id: "resumeQueue", summary: "Let a queue's jobs start again"},
		a.onQueue(operator.Operator.Resume))
	handle(a, admins, route{pattern: "POST /v1/queues/{queue}/redrive", id: "redriveQueue", summary: "Retry dead jobs", timeout: bulkTimeout},
		inBulk(operator.Operator.Redrive))
	handle(a, admins, route{pattern: "POST /v1/queues/{queue}/discard", id: "discardJobs", summary: "Cancel dead jobs", timeout: bulkTimeout},
		inBulk(operator.Operator.Discard))
}

func (a *API) listQueues(c *call, _ *none) (List[pawl.QueueInfo], error) {
	queues, err := a.Desk.Queues(c.ctx)
	if err != nil {
		return List[pawl.QueueInfo]{}, err
	}
	return pageByName(c, queues, func(q pawl.QueueInfo) string { return q.Name })
}

func (a *API) getQueue(c *call, _ *none) (pawl.QueueInfo, error) {
	return a.Engine.Queue(c.ctx, c.path("queue"))
}

func (a *API) putQueue(c *call, in *queueSettings) (pawl.QueueInfo, error) {
	if in.Deliver != nil {
		return pawl.QueueInfo{}, input.Invalid("deliver", "can be set only in the configuration file")
	}
	if err := c.operator().Configure(c.ctx, c.path("queue"), in.Settings); err != nil {
		return pawl.QueueInfo{}, err
	}
	switch queue, err := a.getQueue(c, nil); {
	case err != nil || in.Paused == nil || *in.Paused == queue.Paused:
		return queue, err
	case *in.Paused:
		return a.onQueue(operator.Operator.Pause)(c, nil)
	}
	return a.onQueue(operator.Operator.Resume)(c, nil)
}

// onQueue returns a handler that acts on the queue in the path, and answers with it.
func (a *API) onQueue(act func(operator.Operator, context.Context, string) error) func(*call, *none) (pawl.QueueInfo, error) {
	return func(c *call, _ *none) (pawl.QueueInfo, error) {
		if err := act(c.operator(), c.ctx, c.path("queue")); err != nil {
			return pawl.QueueInfo{}, err
		}
		return a.getQueue(c, nil)
	}
}

func inBulk(act func(operator.Operator, context.Context, pawl.Filter, func(int)) (int, error)) func(*call, *Selection) (Count, error) {
	return func(c *call, in *Selection) (Count, error) {
		filter, err := in.filter(c.path("queue"))
		if err != nil {
			return Count{}, err
		}
		n, err := act(c.operator(), c.ctx, filter, nil)
		return Count{n}, err
	}
}
