package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
)

// Done reports a success.
type Done struct {
	Token  string          `json:"token"`
	Result json.RawMessage `json:"result,omitempty" doc:"Any JSON, up to 1 MiB."`
}

// Fail reports a failed attempt.
type Fail struct {
	Token     string         `json:"token"`
	Error     string         `json:"error" doc:"The first 4 KiB are kept."`
	Permanent bool           `json:"permanent,omitempty" doc:"The job is dead at once."`
	RetryIn   *pawl.Duration `json:"retry_in,omitempty" doc:"Replaces the gap before the next attempt."`
}

// Release hands a job back.
type Release struct {
	Token string        `json:"token"`
	Delay pawl.Duration `json:"delay,omitempty" doc:"How long the job waits before it is due again."`
}

// Extend renews a lease.
type Extend struct {
	Token string        `json:"token"`
	Lease pawl.Duration `json:"lease,omitempty" doc:"Counts from now. The default is as long as the claim was for."`
}

// Settled is what a report made of a job.
type Settled struct {
	ID    pawl.ID    `json:"id"`
	State pawl.State `json:"state"`
}

type extended struct {
	ID         pawl.ID   `json:"id"`
	LeaseUntil time.Time `json:"lease_until"`
}

type doneJob struct {
	ID string `json:"id"`
	Done
}

type failedJob struct {
	ID string `json:"id"`
	Fail
}

type reports struct {
	Done batch[doneJob]   `json:"done,omitempty" maxItems:"10000"`
	Fail batch[failedJob] `json:"fail,omitempty" maxItems:"10000"`
}

type reportAnswers struct {
	Done []reportAnswer `json:"done" nullable:"false"`
	Fail []reportAnswer `json:"fail" nullable:"false"`
}

type reportAnswer struct {
	ID     string     `json:"id"`
	Status int        `json:"status" doc:"What the route for one job would have answered."`
	State  pawl.State `json:"state,omitempty"`
	Code   string     `json:"code,omitempty"`
	Error  string     `json:"error,omitempty"`
}

func (a *API) settleRoutes() {
	workers, lane := onEach(apikey.Work, "queue"), a.capacity.reports
	handle(a, workers, route{pattern: "POST /v1/jobs/{id}/done", id: "done", summary: "Complete a claimed job", lane: lane},
		func(c *call, in *Done) (Settled, error) { return a.settle(c, in) })
	handle(a, workers, route{pattern: "POST /v1/jobs/{id}/fail", id: "fail", summary: "Fail an attempt", lane: lane},
		func(c *call, in *Fail) (Settled, error) { return a.settle(c, in) })
	handle(a, workers, route{pattern: "POST /v1/jobs/{id}/release", id: "release", summary: "Hand a job back without spending an attempt", lane: lane},
		func(c *call, in *Release) (Settled, error) { return a.settle(c, in) })
	handle(a, workers, route{pattern: "POST /v1/jobs/{id}/extend", id: "extend", summary: "Renew a lease", lane: lane}, a.extend)
	handle(a, workers, route{
		pattern: "POST /v1/jobs/settle", id: "settle", summary: "Complete and fail many jobs, each on its own", lane: lane, maxBody: maxBatchBody,
	}, a.settleMany)
}

// report is what a worker says became of a job.
type report interface {
	outcome(now time.Time) (pawl.Outcome, error)
}

func (d *Done) outcome(time.Time) (pawl.Outcome, error) {
	return pawl.Outcome{Token: d.Token, Result: d.Result}, checkValue("result", d.Result)
}

func (f *Fail) outcome(time.Time) (pawl.Outcome, error) {
	failure := errors.New(cmp.Or(f.Error, "failed"))
	switch {
	case f.RetryIn != nil && *f.RetryIn < 0:
		return pawl.Outcome{}, input.Invalid("retry_in", "must not be negative")
	case f.Permanent:
		failure = pawl.Permanent(failure)
	case f.RetryIn != nil:
		failure = pawl.RetryIn(time.Duration(*f.RetryIn), failure)
	}
	return pawl.Outcome{Token: f.Token, Err: failure}, nil
}

func (r *Release) outcome(now time.Time) (pawl.Outcome, error) {
	var due time.Time
	if r.Delay < 0 {
		return pawl.Outcome{}, input.Invalid("delay", "must not be negative")
	} else if r.Delay > 0 {
		due = now.Add(time.Duration(r.Delay))
	}
	return pawl.Outcome{Token: r.Token, Err: pawl.NotBefore(due)}, nil
}

func (a *API) outcomeOf(c *call, id string, r report) (pawl.Outcome, error) {
	outcome, err := r.outcome(a.Engine.Store().Now())
	if err == nil {
		outcome.ID, err = heldJob(id, outcome.Token)
	}
	outcome.Permit = c.permitWork
	return outcome, err
}

func heldJob(id, token string) (pawl.ID, error) {
	if token == "" {
		return 0, input.Invalid("token", "is required")
	}
	return parseJobID(id)
}

func (c *call) permitWork(queue string) error { return c.key.Permit(apikey.Work, queue) }

func (a *API) settle(c *call, r report) (Settled, error) {
	outcome, err := a.outcomeOf(c, c.path("id"), r)
	if err != nil {
		return Settled{}, err
	}
	answer := a.Engine.Settle(c.ctx, outcome)[0]
	return Settled{outcome.ID, answer.State}, answer.Err
}

func (a *API) extend(c *call, in *Extend) (out extended, err error) {
	if out.ID, err = heldJob(c.path("id"), in.Token); err != nil {
		return out, err
	}
	out.LeaseUntil, err = a.Engine.Extend(c.ctx, pawl.Renewal{ID: out.ID, Token: in.Token, Lease: time.Duration(in.Lease), Permit: c.permitWork})
	return out, err
}

func (a *API) settleMany(c *call, in *reports) (reportAnswers, error) {
	answers := make([]reportAnswer, 0, len(in.Done)+len(in.Fail))
	outcomes, places := make([]pawl.Outcome, 0, cap(answers)), make([]int, 0, cap(answers))
	add := func(id string, r report) {
		outcome, err := a.outcomeOf(c, id, r)
		if err == nil {
			outcomes, places = append(outcomes, outcome), append(places, len(answers))
		}
		answers = append(answers, a.answerReport(c, id, pawl.Settled{Err: err}))
	}
	for i := range in.Done {
		add(in.Done[i].ID, &in.Done[i].Done)
	}
	for i := range in.Fail {
		add(in.Fail[i].ID, &in.Fail[i].Fail)
	}
	for i, result := range a.Engine.Settle(c.ctx, outcomes...) {
		answer := &answers[places[i]]
		// Repeating the whole request is safe, and a status of 200 would hide the need.
		if *answer = a.answerReport(c, answer.ID, result); answer.Status == http.StatusServiceUnavailable {
			return reportAnswers{}, errors.Join(pawl.ErrUnknown, result.Err)
		}
	}
	return reportAnswers{answers[:len(in.Done)], answers[len(in.Done):]}, nil
}

func (a *API) answerReport(c *call, id string, result pawl.Settled) reportAnswer {
	if result.Err == nil {
		return reportAnswer{ID: id, Status: http.StatusOK, State: result.State}
	}
	problem := a.explain(c, result.Err)
	return reportAnswer{ID: id, Status: problem.Status, Code: problem.Code, Error: problem.Detail}
}
