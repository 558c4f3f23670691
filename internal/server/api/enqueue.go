package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
)

// NewJob asks for one job.
type NewJob struct {
	Payload  json.RawMessage `json:"payload" doc:"Any JSON, up to 1 MiB."`
	Key      input.Exact     `json:"key,omitempty" maxLength:"512" doc:"A repeat with this key returns the first job."`
	MergeKey input.Exact     `json:"merge_key,omitempty" maxLength:"512" doc:"Requests with this key merge until their job starts."`
	Group    input.Exact     `json:"group,omitempty" maxLength:"512" doc:"Jobs of one group run one at a time, in order."`
	Priority int             `json:"priority,omitempty" minimum:"-100" maximum:"100" doc:"Higher goes first."`
	Delay    pawl.Duration   `json:"delay,omitempty" example:"30s"`
	RunAt    time.Time       `json:"run_at,omitzero"`
}

// Enqueued is a job that was stored, now or by an earlier request.
type Enqueued struct {
	pawl.JobInfo
	Duplicate bool `json:"duplicate"`
}

type queuedJob struct {
	Queue string `json:"queue"`
	NewJob
}

type newJobs struct {
	Jobs batch[queuedJob] `json:"jobs" maxItems:"10000" nullable:"false"`
}

type enqueuedJobs struct {
	Jobs []Enqueued `json:"jobs" nullable:"false"`
}

const keyHeader = "Idempotency-Key"

func (a *API) enqueueRoutes() {
	handle(a, onPath(apikey.Enqueue, "queue"), route{
		pattern: "POST /v1/queues/{queue}/jobs", id: "enqueue", summary: "Enqueue a job",
		status: http.StatusCreated, repeats: true, params: []param{{"header", keyHeader, "string", "The job's key, bare or quoted."}},
	}, a.enqueue)
	handle(a, onEach(apikey.Enqueue, "queue"), route{
		pattern: "POST /v1/jobs", id: "enqueueMany", summary: "Enqueue jobs in any queues, all or none",
		status: http.StatusCreated, repeats: true, maxBody: maxBatchBody,
	}, a.enqueueMany)
}

func (a *API) enqueue(c *call, in *NewJob) (*Enqueued, error) {
	request, err := in.request(c.path("queue"))
	if err != nil {
		return nil, err
	}
	if request.Key, err = idempotencyKey(c.request.Header, request.Key); err != nil {
		return nil, err
	}
	receipts, err := a.Engine.Enqueue(c.ctx, request)
	if err != nil {
		return nil, err
	}
	if receipt := receipts[0]; !receipt.Duplicate {
		return &Enqueued{JobInfo: *receipt.Job}, nil
	}
	first, err := a.Engine.Job(c.ctx, receipts[0].ID)
	if errors.Is(err, pawl.ErrNotFound) {
		return nil, refusal(http.StatusServiceUnavailable, "the first job with this key has just expired: try again").coded("unavailable")
	} else if err != nil {
		return nil, err
	}
	c.status = http.StatusOK
	return &Enqueued{*first, true}, c.holdMemory(sizeOf(first))
}

func (a *API) enqueueMany(c *call, in *newJobs) (out enqueuedJobs, err error) {
	if len(in.Jobs) == 0 {
		return out, input.Invalid("jobs", "must list 1 to %d jobs", maxBatchJobs)
	}
	requests := make([]pawl.Request, len(in.Jobs))
	for i, job := range in.Jobs {
		if job.Queue == "" {
			return out, inJob(i, input.Invalid("queue", "is required"))
		}
		if err := c.key.Permit(apikey.Enqueue, job.Queue); err != nil {
			return out, err
		}
		if job.Key == "" && len(c.request.Header[keyHeader]) > 0 {
			return out, inJob(i, input.Invalid("key", "is required: %s does not make a batch safe to repeat", keyHeader))
		}
		if requests[i], err = job.request(job.Queue); err != nil {
			return out, inJob(i, err)
		}
	}
	receipts, err := a.Engine.Enqueue(c.ctx, requests...)
	if err != nil && len(requests) == 1 { // the engine gives no index then
		return out, inJob(0, err)
	} else if err != nil {
		return out, err
	}
	if !slices.ContainsFunc(receipts, func(r pawl.Receipt) bool { return !r.Duplicate }) {
		c.status = http.StatusOK
	}
	return enqueuedJobs{a.describeReceipts(c, requests, receipts)}, nil
}

// describeReceipts cannot fail, since the jobs are stored. A first job that
// cannot be read, or has no room, is given by its id, queue and key alone.
func (a *API) describeReceipts(c *call, requests []pawl.Request, receipts []pawl.Receipt) []Enqueued {
	firsts, size := a.firstJobs(c, receipts), 0
	jobs := make([]Enqueued, len(receipts))
	for i, receipt := range receipts {
		job := receipt.Job
		if first := firsts[receipt.ID]; job == nil && first != nil {
			// Many repeats of one job are read once, but each is written out.
			if size += sizeOf(first); size <= maxBatchBody && c.holdMemory(size) == nil {
				job = first
			}
		}
		if job == nil {
			job = &pawl.JobInfo{ID: receipt.ID, Queue: requests[i].Queue, Key: requests[i].Key}
		}
		jobs[i] = Enqueued{*job, receipt.Duplicate}
	}
	return jobs
}

// firstJobs reads the jobs that receipts repeat, as far as there is room.
func (a *API) firstJobs(c *call, receipts []pawl.Receipt) map[pawl.ID]*pawl.JobInfo {
	var ids []pawl.ID
	for _, receipt := range receipts {
		if receipt.Duplicate {
			ids = append(ids, receipt.ID)
		}
	}
	firsts, size := map[pawl.ID]*pawl.JobInfo{}, 0
	for ids := range slices.Chunk(ids, pawl.MaxBatch) {
		jobs, next, err := a.Engine.Jobs(c.ctx, pawl.Filter{IDs: ids}, pawl.Page{Limit: len(ids)})
		for _, job := range jobs {
			firsts[job.ID], size = job, size+sizeOf(job)
		}
		if err != nil || next != "" || size > maxBatchBody || c.holdMemory(size) != nil {
			break
		}
	}
	return firsts
}

func sizeOf(job *pawl.JobInfo) int {
	size := len(job.Payload) + len(job.Result)
	for _, failure := range job.Errors {
		size += len(failure.Error)
	}
	return size
}

// inJob says which job of a batch err is about.
func inJob(index int, err error) error {
	job := fmt.Sprintf("jobs[%d]", index)
	if problem, ok := errors.AsType[*Problem](err); ok {
		problem.Field, problem.Detail = job+"."+problem.Field, job+"."+problem.Detail
	}
	return input.Within(job, err)
}

func (j *NewJob) request(queue string) (pawl.Request, error) {
	if len(j.Payload) == 0 {
		return pawl.Request{}, input.Invalid("payload", "is required; it may be any JSON, null too")
	}
	return pawl.Request{
		Queue: queue, Payload: j.Payload, Key: string(j.Key), MergeKey: string(j.MergeKey), Group: string(j.Group),
		Priority: j.Priority, Delay: time.Duration(j.Delay), RunAt: j.RunAt,
	}, checkValue("payload", j.Payload)
}

var (
	quotedString = regexp.MustCompile(`^"(?:[^"\\]|\\["\\])*"$`)
	unescape     = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// idempotencyKey returns the key from the header, which is bare or a
// Structured Field string, or else the one from the body.
func idempotencyKey(header http.Header, inBody string) (string, error) {
	values := header[keyHeader]
	if len(values) == 0 {
		return inBody, nil
	}
	key := values[0]
	if strings.HasPrefix(key, `"`) {
		if !quotedString.MatchString(key) {
			return "", input.Invalid(keyHeader, `must end its quotes, and escape only \" and \\`)
		}
		key = unescape.Replace(key[1 : len(key)-1])
	}
	switch {
	case len(values) > 1:
		return "", input.Invalid(keyHeader, "must be given once")
	case key == "" || !utf8.ValidString(key):
		return "", input.Invalid(keyHeader, "must be valid UTF-8, and not empty")
	case inBody != "" && inBody != key:
		return "", input.Invalid("key", "differs from the %s header", keyHeader)
	}
	return key, nil
}
