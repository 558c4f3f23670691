package pawl

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Outcome is a worker's report on a job from [Client.Claim].
type Outcome struct {
	ID    ID
	Token string
	// Err is what a handler would return: nil means done.
	Err error
	// Result is kept with a job that is done.
	Result json.RawMessage
	// Permit, if set, is given the job's queue, and refuses by returning an error.
	Permit func(queue string) error
}

// Settled is the answer to one [Outcome].
type Settled struct {
	// State is the job's state afterwards, if Err is nil.
	State State
	// Err matches [ErrLeaseLost] if the token no longer holds the job. Repeating
	// a success or a failure that was accepted is not an error.
	Err error
}

// Settle reports what became of claimed jobs. Each outcome stands or falls alone.
func (c *Client) Settle(ctx context.Context, outcomes ...Outcome) []Settled {
	answers := make([]Settled, len(outcomes))
	var reports []*report
	for i, o := range outcomes {
		if answers[i].Err = checkJSON("result", o.Result); answers[i].Err == nil {
			reports = append(reports, &report{
				id: int64(o.ID), secret: secretOf(o.ID, o.Token), verdict: verdictOf(o.Err),
				result: bytes.Clone(o.Result), permit: o.Permit,
			})
		}
	}
	settled := c.settle(ctx, reports)
	for i := range answers {
		if answers[i].Err == nil {
			answers[i], settled = settled[0], settled[1:]
		}
	}
	return answers
}

// anySecret lets an operator cancel a job that someone else may hold.
const anySecret = -2

// report asks for one live job to be settled.
type report struct {
	id, secret int64
	verdict    verdict
	result     []byte
	permit     func(queue string) error
	onDone     []func(context.Context, *db.Tx) error
	skipHook   bool
	// from, if set, is the state that a job must be in to be cancelled.
	from int64

	answer      Settled
	ranUserCode bool
}

func (r *report) Weight() (rows, bytes int) { return 1, len(r.result) }

func reportOn(lease *Lease, v verdict) *report {
	return &report{id: int64(lease.ID), secret: lease.secret, verdict: v}
}

// settle commits reports. Users' code runs in that transaction and can fail it.
// Then a success becomes a failure, and any other report goes on without the
// hook, so that every job can end.
func (c *Client) settle(ctx context.Context, reports []*report) []Settled {
	answers := make([]Settled, len(reports))
	for i, err := range c.settles.DoEach(ctx, reports) {
		r := reports[i]
		switch {
		case err == nil:
			answers[i] = r.answer
		case backend.Passing(err) || ctx.Err() != nil || r.skipHook || !r.ranUserCode:
			answers[i].Err = err
		case r.verdict.kind == succeeded:
			failure := &report{id: r.id, secret: r.secret, permit: r.permit, verdict: verdictOf(unsealed(err))}
			if answers[i] = c.settle(ctx, []*report{failure})[0]; answers[i].Err == nil {
				answers[i].Err = fmt.Errorf("%w: %s", ErrCompletionFailed, err.Error())
			}
		default:
			r.skipHook = true
			r.verdict.cause = fmt.Errorf("%s (and then, while recording that: %w)", r.verdict.Error(), err)
			answers[i] = c.settle(ctx, []*report{r})[0]
		}
	}
	return answers
}

func (c *Client) settleBatch(ctx context.Context, reports []*report) error {
	mayWait := c.registry.hasSettleHooks() || slices.ContainsFunc(reports, func(r *report) bool {
		return len(r.onDone) > 0 || r.secret == anySecret
	})
	return c.transact(ctx, func(ch *change) error {
		if mayWait {
			return query.Impatiently(ctx, ch, func() error { return ch.settle(ctx, reports) })
		}
		return ch.settle(ctx, reports)
	})
}

func (ch *change) settle(ctx context.Context, reports []*report) error {
	moved, err := ch.moveSucceeded(ctx, reports)
	if err != nil {
		return err
	}
	s := &settlement{change: ch, moved: byID(moved), taken: make([]settledJob, 0, len(reports))}
	ids := slices.DeleteFunc(slice.Map(reports, func(r *report) int64 { return r.id }), func(id int64) bool { return s.moved[id] != nil })
	slices.Sort(ids)
	locked, err := ch.lockJobs(ctx, ids)
	if err != nil {
		return err
	}
	if err := ch.loadQueues(ctx, queuesOf(locked, moved)); err != nil {
		return err
	}
	jobs := byID(locked)
	var missed []*report
	for _, r := range reports {
		job := cmp.Or(s.moved[r.id], jobs[r.id])
		if job == nil || !r.holds(job, ch.now) {
			missed = append(missed, r)
			continue
		}
		if r.answer = (Settled{Err: cmp.Or(refusal(r.permit, job.queue, true), ch.client.checkHooks(r, job))}); r.answer.Err == nil {
			s.decide(job, r)
			delete(jobs, r.id) // a second report on it is a repeat, or too late
		}
	}
	if err := s.write(ctx); err != nil {
		return err
	}
	return ch.answerMissed(ctx, missed)
}

// checkHooks refuses a worker's report that would skip a table source's
// write-back. Any node may still cancel, rescue or hand back the job.
func (c *Client) checkHooks(r *report, job *liveJob) error {
	if job.key == "" || r.secret == anySecret || r.verdict.kind == expired || r.verdict.kind == postponed {
		return nil
	}
	return c.registry.hooksOf(job.queue).check(job.queue, string(job.key))
}

func (r *report) holds(job *liveJob, now int64) bool {
	if r.verdict.kind == expired && job.leaseUntil > now {
		return false // renewed since it was seen
	}
	if r.secret == anySecret {
		return r.from == absent || r.from == job.state
	}
	return job.state == running && job.token == r.secret
}

// answerMissed tells repeats from reports that come too late.
func (ch *change) answerMissed(ctx context.Context, reports []*report) error {
	if len(reports) == 0 {
		return nil
	}
	ids := slice.Map(reports, func(r *report) int64 { return r.id })
	holders, err := readHolders(ctx, ch, ids)
	if err != nil {
		return err
	}
	type attempt struct{ id, secret int64 }
	failures, err := query.Select(ctx, ch, func(a *attempt) []any { return []any{&a.id, &a.secret} },
		"SELECT job_id, token FROM pawl_errors {primary} WHERE job_id IN (?)", ids)
	if err != nil {
		return err
	}
	reported := make(map[attempt]bool, len(failures))
	for _, failure := range failures {
		reported[failure] = true
	}
	for _, r := range reports {
		job, found := holders[r.id]
		if !found {
			r.answer = Settled{Err: notFound(ID(r.id))}
			continue
		}
		repeat := r.verdict.kind == succeeded && job.state == done && job.token == r.secret ||
			r.verdict.isFailure() && r.verdict.kind != expired && reported[attempt{r.id, r.secret}]
		r.answer = Settled{State: states[job.state], Err: refusal(r.permit, job.queue, repeat)}
	}
	return nil
}
