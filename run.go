package pawl

import (
	"context"
	"sync"
	"time"
)

const (
	// step is how many rows one maintenance transaction takes.
	step = 1000
	// dutyTimeLimit ends a step of maintenance whose connection has gone silent.
	dutyTimeLimit = 20 * time.Second
)

// Run works the queues that have handlers, and does this node's share of the
// upkeep: delays, retries, lost leases, schedules, counts and retention. At
// least one client on a database must be running.
//
// It outlasts a database that is down. When ctx ends it claims no more, gives
// handlers the grace period to finish, hands back the rest without spending an
// attempt, and returns nil. It returns an error only if it cannot start.
func (c *Client) Run(ctx context.Context) error {
	if err := c.registry.declareAll(ctx); err != nil {
		return err
	}
	s, endShift := c.beginShift(ctx)
	defer endShift()
	var loops sync.WaitGroup
	launch := func(w *worker) {
		c.node.noteClaim(w.queue) // so that the first heartbeat has it
		loops.Go(func() { w.work(ctx, s) })
	}
	if err := c.registry.startWorkers(launch); err != nil {
		return err
	}
	loops.Go(func() { c.wakeups.listen(ctx) })
	loops.Go(func() { c.keepPolling(ctx) })
	loops.Go(func() { c.repeat(ctx, "rescue jobs", time.Second, c.rescueExpired) })
	loops.Go(func() { c.repeat(ctx, "fold counts", time.Second, c.foldTallies) })
	loops.Go(func() { c.repeat(ctx, "remove old jobs", 10*time.Second, c.sweep) })
	loops.Go(func() {
		c.repeat(ctx, "store settings", time.Second, func(ctx context.Context) (int, error) { return 0, c.registry.declareAll(ctx) })
	})
	loops.Go(func() { c.keepNodeListed(ctx) })
	<-ctx.Done()
	c.registry.stopWorkers()
	loops.Wait()
	return nil
}

// duty does one step of upkeep, and returns how many rows it dealt with.
type duty func(context.Context) (int, error)

func (d duty) once(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, dutyTimeLimit)
	defer cancel()
	return d(ctx)
}

// repeat does a duty at once while it has full steps to take, and otherwise every so often.
func (c *Client) repeat(ctx context.Context, name string, every time.Duration, d duty) {
	for ctx.Err() == nil {
		n, err := d.once(ctx)
		c.logTrouble(ctx, name, err)
		if err != nil || n < step {
			sleep(ctx, every)
		}
	}
}

// Drain does what is due, until nothing is: it fires schedules, rescues jobs,
// runs handlers and waits for them. Use it in place of [Client.Run] in a program
// that starts, works and exits. It returns when something next comes due, or
// the zero time if nothing will.
func (c *Client) Drain(ctx context.Context) (next time.Time, err error) {
	if err := c.registry.declareAll(ctx); err != nil {
		return next, err
	}
	s, endShift := c.beginShift(ctx)
	defer endShift()
	for {
		due, progress, err := c.drainOnce(ctx, s)
		if err != nil || !progress {
			return timeOf(due), err
		}
	}
}

func (c *Client) drainOnce(ctx context.Context, s *shift) (due int64, progress bool, err error) {
	for _, d := range []duty{c.rescueExpired, c.foldTallies, c.sweep} {
		n, err := d.once(ctx)
		if err != nil {
			return 0, false, err
		}
		progress = progress || n > 0
	}
	due, polled, err := c.poll(ctx)
	if err != nil {
		return 0, false, err
	}
	for _, w := range c.registry.allWorkers() {
		got, err := w.claimAndStart(ctx, s, nil)
		if err != nil {
			return 0, false, err
		}
		due, progress = earliest(due, got.retryAt), progress || got.more || len(got.leases) > 0
	}
	select {
	case <-s.idle().Done():
		return due, progress || polled, nil
	case <-ctx.Done():
		return 0, false, ctx.Err()
	}
}
