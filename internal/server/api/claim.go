package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
)

const maxWait = 5 * time.Minute

// Claim asks for jobs to work on.
type Claim struct {
	Max    int           `json:"max,omitempty" minimum:"1" maximum:"1000" default:"1"`
	Lease  pawl.Duration `json:"lease,omitempty" doc:"From 100ms to 24h. The default is the queue's."`
	Wait   pawl.Duration `json:"wait,omitempty" doc:"How long to wait for a first job, up to 5m."`
	Worker string        `json:"worker,omitempty" maxLength:"200" doc:"Names the worker in the job's history. The default is the API key's name."`
}

// Claimed is the answer to a [Claim].
type Claimed struct {
	Jobs []ClaimedJob `json:"jobs" nullable:"false"`
}

// ClaimedJob is a job, and the right to settle it.
type ClaimedJob struct {
	ID             pawl.ID         `json:"id"`
	Queue          string          `json:"queue"`
	Token          string          `json:"token"`
	Attempt        int             `json:"attempt"`
	Last           bool            `json:"last" doc:"The job dies if this attempt fails."`
	Fence          int64           `json:"fence" doc:"Rises with each claim of this job."`
	Key            string          `json:"key"`
	Group          string          `json:"group"`
	IdempotencyKey string          `json:"idempotency_key" doc:"The same in every attempt, and unique beyond this installation."`
	Payload        json.RawMessage `json:"payload"`
	StartedAt      time.Time       `json:"started_at"`
	LeaseUntil     time.Time       `json:"lease_until"`
	Deadline       time.Time       `json:"deadline" doc:"When the attempt reaches the queue's time limit."`
	Traceparent    string          `json:"traceparent,omitempty"`
	Tracestate     string          `json:"tracestate,omitempty"`
}

func (a *API) claimRoutes() {
	handle(a, onPath(apikey.Work, "queue"), route{
		pattern: "POST /v1/queues/{queue}/claim", id: "claim", summary: "Claim due jobs, waiting for one if asked",
		maxBody: smallBody, timeout: maxWait + defaultTimeout, lane: a.capacity.claims,
	}, a.claim)
}

// waiting runs a request that may wait, with a context that ends when the node begins to stop.
func (c *call) waiting(wait pawl.Duration, work func(context.Context) error) error {
	if wait < 0 || time.Duration(wait) > maxWait {
		return input.Invalid("wait", "must be from 0s to %v", pawl.Duration(maxWait))
	}
	if c.late { // an empty answer would bring the caller straight back
		return errStopping()
	}
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	defer context.AfterFunc(c.api.stopping, cancel)()
	return work(ctx)
}

func (a *API) claim(c *call, in *Claim) (Claimed, error) {
	var leases []*pawl.Lease
	err := c.waiting(in.Wait, func(ctx context.Context) (err error) {
		leases, err = a.Engine.Claim(ctx, c.path("queue"), pawl.ClaimOptions{
			Max: in.Max, Lease: time.Duration(in.Lease), Wait: time.Duration(in.Wait), Worker: cmp.Or(in.Worker, c.key.Name),
		})
		return err
	})
	if err != nil && (a.stopping.Err() == nil || !errors.Is(err, context.Canceled)) {
		return Claimed{}, err
	}
	out, size := Claimed{make([]ClaimedJob, len(leases))}, 0
	for i, lease := range leases {
		out.Jobs[i], size = claimedJob(lease), size+len(lease.Payload)
	}
	if len(leases) > 0 {
		// The key may have been revoked during the wait.
		if err := cmp.Or(a.authorize(c), c.holdMemory(size)); err != nil {
			a.handBack(c.ctx, leases)
			return Claimed{}, err
		}
	}
	return out, nil
}

func claimedJob(lease *pawl.Lease) ClaimedJob {
	parent, state := lease.Trace()
	return ClaimedJob{
		ID: lease.ID, Queue: lease.Queue, Token: lease.Token, Attempt: lease.Attempt, Last: lease.Last, Fence: lease.Fence,
		Key: lease.Key, Group: lease.Group, IdempotencyKey: lease.IdempotencyKey(), Payload: lease.Payload,
		StartedAt: lease.StartedAt, LeaseUntil: lease.Until, Deadline: lease.Deadline, Traceparent: parent, Tracestate: state,
	}
}

// handBack returns jobs that no worker has seen. If it fails, their leases run out.
func (a *API) handBack(ctx context.Context, leases []*pawl.Lease) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), defaultTimeout)
	defer cancel()
	outcomes := make([]pawl.Outcome, len(leases))
	for i, lease := range leases {
		outcomes[i] = pawl.Outcome{ID: lease.ID, Token: lease.Token, Err: pawl.NotBefore(time.Time{})}
	}
	a.Engine.Settle(ctx, outcomes...)
}

func errStopping() error {
	return refusal(http.StatusServiceUnavailable, "the server is stopping").coded("stopping")
}
