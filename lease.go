package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Lease is a claimed job, and the right to settle it.
type Lease struct {
	ID    ID
	Queue string
	// Token proves the claim. No other claim ever has the same one.
	Token string
	// Attempt counts from 1, and starts again when a dead job is retried.
	Attempt int
	// Last reports that the job dies if this attempt fails.
	Last bool
	// Fence rises with each claim of this job, and never starts again. An
	// outside system can use it to refuse an earlier holder.
	Fence int64

	Key      string
	MergeKey string
	Group    string
	Payload  json.RawMessage
	// Edition is set by a hook whose payload may be a new one in each attempt,
	// and ends the idempotency key, so that it is not taken for a repeat.
	Edition string

	CreatedAt time.Time
	RunAt     time.Time
	// StartedAt, Until and Deadline are when the claim was made, when it runs
	// out unless it is extended, and when the attempt reaches its time limit.
	StartedAt time.Time
	Until     time.Time
	Deadline  time.Time

	secret, nonce int64
	trace         query.Raw
}

// IdempotencyKey is the same in every attempt at this job, and differs from
// that of any other job in any database. Give it to services that drop repeats.
func (l *Lease) IdempotencyKey() string {
	return fmt.Sprintf("job_%016x%x%s", l.nonce, int64(l.ID), l.Edition)
}

func tokenText(id, secret int64) string {
	text := strconv.AppendInt(make([]byte, 0, 32), id, 36)
	return string(strconv.AppendInt(append(text, '-'), secret, 36))
}

// noSecret matches no stored token.
const noSecret = -1

func secretOf(id ID, token string) int64 {
	_, text, _ := strings.Cut(token, "-")
	secret, err := strconv.ParseInt(text, 36, 64)
	if err != nil || secret <= 0 || token != tokenText(int64(id), secret) {
		return noSecret
	}
	return secret
}

// Renewal asks for a lease to go on.
type Renewal struct {
	ID    ID
	Token string
	// Lease counts from now. Zero means as long as the claim was for.
	Lease time.Duration
	// Permit, if set, is given the job's queue, and refuses by returning an error.
	Permit func(queue string) error
}

// Extend renews a lease from [Client.Claim], and returns when it will run out.
// It returns [ErrLeaseLost] if the job is no longer held by the token. Past
// the queue's time limit it fails the attempt, and returns that too.
func (c *Client) Extend(ctx context.Context, r Renewal) (time.Time, error) {
	if err := checkOptionalDuration("lease", r.Lease, minLease, maxLease); err != nil {
		return time.Time{}, err
	}
	for {
		call := &renewalCall{id: int64(r.ID), secret: secretOf(r.ID, r.Token), lease: millis(r.Lease), permit: r.Permit}
		if err := c.renewals.Do(ctx, call); err != nil {
			return time.Time{}, err
		}
		switch {
		case errors.Is(call.refusal, backend.ErrLocked): // by a settle or a rescue, which is brief
			sleep(ctx, 10*time.Millisecond)
		case call.refusal != nil:
			return time.Time{}, call.refusal
		case call.overdue:
			failed := c.Settle(ctx, Outcome{ID: r.ID, Token: r.Token, Err: ErrTimeout})[0].Err
			return time.Time{}, cmp.Or(failed, fmt.Errorf("%w: %w", ErrLeaseLost, ErrTimeout))
		default:
			return timeOf(call.until), nil
		}
	}
}

type renewalCall struct {
	id, secret, lease int64
	permit            func(queue string) error

	until   int64
	overdue bool
	refusal error
}

func (*renewalCall) Weight() (rows, bytes int) { return 1, 0 }

// renewalTimeLimit frees the reserved connection if it has gone silent.
const renewalTimeLimit = 5 * time.Second

func (c *Client) renewBatch(ctx context.Context, calls []*renewalCall) error {
	ctx, cancel := context.WithTimeout(backend.Urgent(ctx), renewalTimeLimit)
	defer cancel()
	return c.transact(ctx, func(ch *change) error { return ch.renew(ctx, calls) })
}

// renew waits for no lock: one job's long checkpoint must not cost others their leases.
func (ch *change) renew(ctx context.Context, calls []*renewalCall) error {
	locked, err := liveJobs.Select(ctx, ch, "{primary} WHERE id IN (?) {skip locked}",
		slice.Map(calls, func(call *renewalCall) int64 { return call.id }))
	if err != nil {
		return err
	}
	if err := ch.loadQueues(ctx, queuesOf(locked)); err != nil {
		return err
	}
	jobs := byID(locked)
	idsByEnd := map[int64][]int64{}
	var missed []*renewalCall
	for _, call := range calls {
		job := jobs[call.id]
		if job == nil {
			missed = append(missed, call)
			continue
		}
		if call.refusal = refusal(call.permit, job.queue, job.token == call.secret); call.refusal == nil {
			settings := ch.queues[job.queue].settings
			call.until = settings.leaseEnd(job.startedAt, ch.now+cmp.Or(call.lease, job.lease))
			call.overdue = ch.now > job.startedAt+millis(settings.Timeout)
			idsByEnd[call.until] = append(idsByEnd[call.until], job.id)
		}
	}
	for until, ids := range idsByEnd {
		if _, err := query.Exec(ctx, ch, "UPDATE pawl_jobs {primary} SET lease_until = ? WHERE id IN (?)", until, ids); err != nil {
			return err
		}
	}
	return ch.explainMissed(ctx, missed)
}

// explainMissed tells renewals whose job could not be locked why that was.
func (ch *change) explainMissed(ctx context.Context, calls []*renewalCall) error {
	holders, err := readHolders(ctx, ch, slice.Map(calls, func(call *renewalCall) int64 { return call.id }))
	for _, call := range calls {
		job, found := holders[call.id]
		if !found {
			call.refusal = notFound(ID(call.id))
			continue
		}
		call.refusal = cmp.Or(refusal(call.permit, job.queue, job.state == running && job.token == call.secret), backend.ErrLocked)
	}
	return err
}

// refusal is what to answer a request about a job in queue, or nil.
func refusal(permit func(string) error, queue string, held bool) error {
	if permit != nil {
		if err := permit(queue); err != nil {
			return err
		}
	}
	if !held {
		return ErrLeaseLost
	}
	return nil
}

func notFound(id ID) error { return fmt.Errorf("job %d: %w", id, ErrNotFound) }

// holder is a job, live or finished, and the token that holds or last settled it.
type holder struct {
	id, state, token int64
	queue            string
}

func readHolders(ctx context.Context, on query.On, ids []int64) (map[int64]holder, error) {
	const columns = "id, state, token, queue"
	rows, err := selectAnywhere(ctx, on, func(h *holder) []any { return []any{&h.id, &h.state, &h.token, &h.queue} },
		columns, columns, ids)
	holders := make(map[int64]holder, len(rows))
	for _, row := range rows {
		holders[row.id] = row
	}
	return holders, err
}

var errLeaseExpired = errors.New("the lease ran out: the worker crashed, stalled or lost its connection")

// rescueExpired fails a step's worth of the attempts whose leases have run out.
func (c *Client) rescueExpired(ctx context.Context) (rescued int, err error) {
	ids, err := query.Column[int64](ctx, c.store,
		"SELECT id FROM pawl_jobs {index pawl_jobs_turn} WHERE state = ? AND lease_until <= ? LIMIT ?", running, c.now(), step)
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	// Pass over jobs that are locked, so that one of them cannot hold up the sweep.
	var jobs []liveJob
	err = c.transact(ctx, func(ch *change) (err error) {
		jobs, err = liveJobs.Select(ctx, ch, "{primary} WHERE id IN (?) {skip locked}", ids)
		return err
	})
	if err != nil {
		return 0, err
	}
	reports := slice.Map(slices.DeleteFunc(jobs, func(job liveJob) bool { return job.state != running }), func(job liveJob) *report {
		return &report{id: job.id, secret: job.token, verdict: verdict{kind: expired, cause: errLeaseExpired}}
	})
	for _, settled := range c.settle(ctx, reports) {
		if settled.Err == nil {
			rescued++
		} else if !errors.Is(settled.Err, ErrLeaseLost) && err == nil {
			err = settled.Err
		}
	}
	return rescued, err
}
