package pawl

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/slice"
)

// ClaimOptions say what [Client.Claim] asks for.
type ClaimOptions struct {
	// Max is the most jobs to take, up to [MaxBatch]. The default is 1. A claim
	// stops early once its payloads pass 32 MiB.
	Max int
	// Lease replaces the queue's lease time for these jobs.
	Lease time.Duration
	// Wait is how long to wait for a first job.
	Wait time.Duration
	// Worker names the claimer in the job's history.
	Worker string

	bytes int // replaces readBytes
}

// Claim takes due jobs of a queue, for a worker that is not a handler. That
// worker must [Client.Extend] each lease in time, and [Client.Settle] it. After
// Wait with no job, Claim returns none and no error.
//
// Delays, retries and lost leases come due only while some client on the
// database is in [Client.Run].
func (c *Client) Claim(ctx context.Context, queue string, options ClaimOptions) ([]*Lease, error) {
	options.Max = cmp.Or(options.Max, 1)
	if err := cmp.Or(
		checkOpenName(ctx, "queue", queue),
		checkRange("max", options.Max, 1, MaxBatch),
		checkOptionalDuration("lease", options.Lease, minLease, maxLease),
		checkDuration("wait", options.Wait, 0, day),
		checkLength("worker", options.Worker, maxWorker),
	); err != nil {
		return nil, err
	}
	bell := c.wakeups.subscribe(queue)
	defer c.wakeups.unsubscribe(queue)
	waitCtx, cancel := context.WithTimeout(ctx, options.Wait)
	defer cancel()
	for began := time.Now(); ; {
		claimed, err := c.claimOnce(ctx, queue, options)
		if claimed.more || err != nil {
			bell.ring() // for the next claimer that is waiting
		}
		if err != nil || len(claimed.leases) > 0 {
			return claimed.leases, err
		}
		limit := c.until(claimed.retryAt)
		if !c.registry.isRunning() {
			limit = min(limit, pollEvery) // nothing else here polls
		}
		// A hook may have stopped every job of a full claim. Try the next ones, for a while.
		if claimed.more && time.Since(began) < max(options.Wait, time.Second) {
			continue
		}
		if !bell.wait(waitCtx, limit) {
			return nil, ctx.Err()
		}
	}
}

// claimed is the result of one claim.
type claimed struct {
	leases []*Lease
	// more is set when another claim may well find jobs at once.
	more bool
	// retryAt is when a rate limit or a back-off will next allow a job, or 0.
	retryAt int64
}

type claimCall struct {
	queue string
	ClaimOptions
	claimed
}

func (call *claimCall) Weight() (rows, bytes int) { return call.Max, 0 }

// claimOnce does not wait for jobs. If ctx ends meanwhile, it hands back
// whatever it got.
func (c *Client) claimOnce(ctx context.Context, queue string, options ClaimOptions) (claimed, error) {
	if err := ctx.Err(); err != nil {
		return claimed{}, err
	}
	c.node.noteClaim(queue)
	options.Worker = cleanText(options.Worker, maxWorker)
	call := &claimCall{queue: queue, ClaimOptions: options}
	answer := make(chan error, 1)
	c.claims.Go(ctx, call, func(err error) { answer <- err })
	var err error
	select {
	case err = <-answer:
	case <-ctx.Done():
		returned := newBell()
		go func() {
			defer returned.ring()
			if err := <-answer; err == nil || errors.Is(err, ErrUnknown) {
				c.giveBack(call.leases)
			}
		}()
		returned.wait(context.Background(), lastCall)
		return claimed{}, ctx.Err()
	}
	if errors.Is(err, ErrUnknown) {
		go c.giveBack(call.leases)
	}
	if err != nil {
		return claimed{}, err
	}
	if call.leases, err = c.beforeRun(ctx, queue, call.leases); ctx.Err() != nil {
		c.giveBack(call.leases)
		return claimed{}, ctx.Err()
	}
	return call.claimed, err
}

// giveBack undoes a claim, which may not have committed, whose jobs nobody has
// seen. If the database stays away, their leases run out.
func (c *Client) giveBack(leases []*Lease) {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	for {
		answers := c.settle(ctx, slice.Map(leases, func(lease *Lease) *report { return reportOn(lease, handBack) }))
		if !slices.ContainsFunc(answers, func(s Settled) bool { return backend.Passing(s.Err) }) || !sleep(ctx, pauseAfterError) {
			return
		}
	}
}

func (c *Client) claimBatch(ctx context.Context, calls []*claimCall) error {
	byQueue := map[string][]*claimCall{}
	for _, call := range calls {
		byQueue[call.queue] = append(byQueue[call.queue], call)
	}
	names := sortedKeys(byQueue)
	return c.transact(ctx, func(ch *change) error {
		if err := ch.loadQueues(ctx, names); err != nil {
			return err
		}
		for _, name := range names {
			if err := ch.claim(ctx, ch.queues[name], byQueue[name]); err != nil {
				return err
			}
		}
		return nil
	})
}

// claim shares a queue's next jobs among calls, first come first served.
func (ch *change) claim(ctx context.Context, queue queueRow, calls []*claimCall) error {
	wanted, bytes := 0, 0
	for _, call := range calls {
		wanted, bytes = wanted+call.Max, min(bytes+cmp.Or(call.bytes, readBytes), readBytes)
	}
	gate, err := ch.openGate(ctx, queue, wanted)
	if err != nil {
		return err
	}
	jobs, more, err := ch.lockNext(ctx, queue.name, gate.allowed, bytes)
	if err != nil {
		return err
	}
	if err := gate.close(ctx, ch, len(jobs)); err != nil {
		return err
	}
	starts := map[start][]int64{}
	secret := newSecret()
	for _, call := range calls {
		var own []readyJob
		own, jobs = jobs[:min(call.Max, len(jobs))], jobs[min(call.Max, len(jobs)):]
		terms := start{secret, queue.settings.leaseEnd(0, millis(cmp.Or(Duration(call.Lease), queue.settings.Lease))), call.Worker}
		call.claimed = claimed{ch.leases(queue, own, terms), more && gate.allowed == wanted, gate.retryAt}
		for _, job := range own {
			starts[terms] = append(starts[terms], job.id)
		}
	}
	return ch.start(ctx, starts)
}
