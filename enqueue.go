package pawl

import (
	"bytes"
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Enqueue stores jobs, in any queues, all or none. It returns once they are
// committed, with a receipt for each. Concurrent calls share a transaction.
//
// After [ErrUnknown] the jobs may be stored; only keys make a repeat safe.
func (c *Client) Enqueue(ctx context.Context, requests ...Request) ([]Receipt, error) {
	call, err := c.prepareEnqueue(ctx, requests)
	if err != nil || len(requests) == 0 {
		return nil, err
	}
	if err := c.enqueues.Do(ctx, call); err != nil {
		return nil, err
	}
	return call.receipts()
}

// EnqueueTx is like [Client.Enqueue] in a transaction of yours on the store's
// database: the jobs exist if, and once, it commits. It is still usable after
// an [InvalidError] or [ErrKeyConflict]; roll it back after any other error.
//
// A request with a merge key is always stored, and is cancelled in favour of
// an earlier job once the transaction has committed.
func (c *Client) EnqueueTx(ctx context.Context, tx db.Transaction, requests ...Request) ([]Receipt, error) {
	call, err := c.prepareEnqueue(ctx, requests)
	if err != nil || len(requests) == 0 {
		return nil, err
	}
	if err := c.join(ctx, tx, func(ch *change) error { return ch.enqueue(ctx, call) }); err != nil {
		return nil, err
	}
	return call.receipts()
}

// newJob is a job on its way into pawl_jobs.
type newJob struct {
	placement
	priority, createdAt, nonce int64
	queue                      string
	key, line, trace           query.Raw
	payload                    []byte

	delay, notBefore int64
	keyName, digest  query.Raw
	// sameAs, when set, is the job that stands for this one: a stored one, of
	// which only the id is known, or an earlier one in the transaction.
	sameAs *newJob
}

var newJobs = query.NewTable("pawl_jobs",
	"state, turn, wake_at, priority, run_at, created_at, nonce, queue, job_key, line, trace, payload",
	func(j *newJob) []any {
		return []any{&j.state, &j.turn, &j.wakeAt, &j.priority, &j.runAt, &j.createdAt, &j.nonce,
			&j.queue, &j.key, &j.line, &j.trace, &j.payload}
	})

// enqueueCall is one caller's jobs, which are stored all or none.
type enqueueCall struct {
	jobs    []newJob
	bytes   int
	refusal error
}

func (call *enqueueCall) Weight() (rows, bytes int) { return len(call.jobs), call.bytes }

func (c *Client) prepareEnqueue(ctx context.Context, requests []Request) (*enqueueCall, error) {
	call := &enqueueCall{jobs: make([]newJob, len(requests))}
	now, trace := c.store.Now(), traceOf(ctx)
	for i := range requests {
		r := &requests[i]
		if err := r.check(ctx, now); err != nil {
			return nil, atIndex(err, i, len(requests))
		}
		payload := r.Payload
		if !r.trusted() {
			payload = payloadOrNull(bytes.Clone(payload)) // a batch can outlive a caller who gives up
		}
		call.jobs[i] = newJobFor(r, payload)
		call.jobs[i].trace = trace
		call.bytes += len(payload)
	}
	return call, nil
}

func payloadOrNull(payload []byte) []byte {
	if len(payload) == 0 {
		return []byte("null")
	}
	return payload
}

func newJobFor(r *Request, payload []byte) newJob {
	job := newJob{
		queue: r.Queue, key: query.Raw(r.Key), line: lineName(r), payload: payload,
		priority: int64(r.Priority), delay: millis(r.Delay),
	}
	if r.RunAt.Unix() > 0 {
		job.notBefore = dueMillis(r.RunAt)
	}
	if r.Key != "" {
		job.keyName, job.digest = keyName(r.Queue, r.Key), digestOf(&job)
	}
	return job
}

func (call *enqueueCall) receipts() ([]Receipt, error) {
	if call.refusal != nil {
		return nil, call.refusal
	}
	receipts := make([]Receipt, len(call.jobs))
	for i := range call.jobs {
		job := &call.jobs[i]
		if job.sameAs != nil {
			receipts[i] = Receipt{ID: ID(job.sameAs.id), Duplicate: true}
			continue
		}
		group, mergeKey := splitLine(job.line)
		receipts[i] = Receipt{ID: ID(job.id), Job: &JobInfo{
			ID: ID(job.id), Queue: job.queue, State: states[job.state], Key: string(job.key), MergeKey: mergeKey,
			Group: group, Priority: int(job.priority), Payload: job.payload, Errors: []Failure{},
			CreatedAt: timeOf(job.createdAt), RunAt: timeOf(job.runAt),
		}}
	}
	return receipts, nil
}

func (c *Client) enqueueBatch(ctx context.Context, calls []*enqueueCall) error {
	if fitsOneStatement(c.store.Backend(), calls) {
		// Any refusal, above all a key that another node has just taken, is for
		// the general way to sort out.
		if err := c.enqueueInOneStatement(ctx, calls); err == nil || backend.Passing(err) {
			return err
		}
	}
	return c.transact(ctx, func(ch *change) error { return ch.enqueue(ctx, calls...) })
}

// enqueue stores the jobs of calls, and gives a call whose key conflicts its refusal.
func (ch *change) enqueue(ctx context.Context, calls ...*enqueueCall) error {
	for raced := false; ; raced = true {
		fresh, err := ch.dropRepeats(ctx, calls, raced)
		if err != nil {
			return err
		}
		if err := ch.insertJobs(ctx, fresh); err != nil {
			return err
		}
		won, err := ch.takeKeys(ctx, fresh)
		if err != nil {
			return err
		}
		if won {
			return ch.admit(ctx, fresh)
		}
	}
}

// rowsFor decides where new jobs begin, and returns them as pawl_jobs has them.
func (ch *change) rowsFor(jobs []*newJob) []newJob {
	nonce := rand.Int64()
	return slice.Map(jobs, func(job *newJob) newJob {
		job.createdAt, job.nonce = ch.now, nonce
		job.placement = ch.place(0, job.priority, 0, cmp.Or(job.notBefore, ch.now+job.delay))
		if job.line != "" {
			job.placement = placement{state: blocked, runAt: job.runAt}
		}
		row := *job
		row.payload = inline(job.payload)
		return row
	})
}

func (ch *change) insertJobs(ctx context.Context, jobs []*newJob) error {
	ids, err := newJobs.InsertNumbered(ctx, ch, ch.rowsFor(jobs))
	if err != nil {
		return err
	}
	for i, id := range ids {
		jobs[i].id = id
	}
	return ch.insertLarge(ctx, slice.Map(jobs, func(job *newJob) body { return body{id: job.id, payload: job.payload} }))
}

func (ch *change) tallyNew(jobs []*newJob) {
	for _, job := range jobs {
		ch.move(job.queue, absent, job.state).enqueued++
	}
}

// admit tallies inserted jobs, and puts those that have a line in it.
func (ch *change) admit(ctx context.Context, jobs []*newJob) error {
	ch.tallyNew(jobs)
	lined := slices.DeleteFunc(jobs, func(job *newJob) bool { return job.line == "" })
	if len(lined) == 0 {
		return nil
	}
	if err := ch.joinLines(ctx, slice.Map(lined, func(job *newJob) member { return member{job.id, job.line} })); err != nil {
		return err
	}
	unborn := make(map[int64]*newJob, len(lined))
	for _, job := range lined {
		unborn[job.id] = job
	}
	return ch.advanceLines(ctx, unborn)
}
