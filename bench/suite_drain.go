package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/pawl/pawl"
)

func init() {
	register(suite{name: "drain", scenarios: []scenario{
		{"plain", everyEngine(drainPlain)},
		{"many-groups", pawlAlone(drainGroups(20_000, func(jobs int) int { return max(1, jobs/4) }))},
		{"one-group", pawlAlone(drainGroups(750, func(int) int { return 1 }))},
		{"half-fail", pawlAlone(drainHalfFailing)},
	}})
}

// Contenders get the same backlog, which the slowest must be able to finish.
var plainBacklog = map[string]int{sqlite: 10_000, postgres: 60_000, mysql: 40_000, mariadb: 40_000}

func drainPlain(ctx context.Context, t trial, e engine) (outcome, error) {
	b := newBacklog(t.backlog(plainBacklog[t.kind]))
	if err := b.load(ctx, t, e.enqueueMany); err != nil {
		return outcome{}, err
	}
	return b.drain(ctx, t, e, func(ctx context.Context) (func() error, error) { return e.work(ctx, forThroughput, b.finish) })
}

// drainGroups deals the jobs round the groups, and checks each group's order.
func drainGroups(jobs int, groupsFor func(jobs int) int) measurement[*pawlEngine] {
	return func(ctx context.Context, t trial, p *pawlEngine) (outcome, error) {
		b := newBacklog(t.backlog(jobs))
		groups := groupsFor(len(b.runs))
		err := b.load(ctx, t, func(ctx context.Context, batch []message) error {
			requests := make([]pawl.Request, len(batch))
			for i, m := range batch {
				requests[i] = p.queue.Request(m, pawl.Group(strconv.Itoa(m.N%groups)))
			}
			_, err := p.client.Enqueue(ctx, requests...)
			return err
		})
		if err != nil {
			return outcome{}, err
		}
		var early atomic.Int64
		result, err := b.drain(ctx, t, p, func(ctx context.Context) (func() error, error) {
			return p.work(ctx, forThroughput, func(m message) {
				if m.N >= groups && b.runs[m.N-groups].Load() == 0 {
					early.Add(1)
				}
				b.finish(m)
			})
		})
		return result, errors.Join(err, expect("jobs run out of order", int(early.Load()), 0))
	}
}

// drainHalfFailing retries with no gap, so that it times work and not waiting.
func drainHalfFailing(ctx context.Context, t trial, p *pawlEngine) (outcome, error) {
	b := newBacklog(t.backlog(30_000))
	if err := b.load(ctx, t, p.enqueueMany); err != nil {
		return outcome{}, err
	}
	failure := pawl.RetryIn(0, errors.New("the first attempt fails"))
	result, err := b.drain(ctx, t, p, func(ctx context.Context) (func() error, error) {
		return p.workJobs(ctx, func(_ context.Context, job *pawl.Job[message]) error {
			if job.Payload.N%2 == 1 && job.Attempt == 1 {
				return failure
			}
			b.finish(job.Payload)
			return nil
		}), nil
	})
	if err != nil {
		return outcome{}, err
	}
	return result, t.expectRows(ctx, "pawl_errors", len(b.runs)/2)
}

// backlog is jobs numbered from 0, and how often each has succeeded.
type backlog struct {
	runs     []atomic.Int32
	finished atomic.Int64
	all      chan struct{}
}

func newBacklog(size int) *backlog {
	return &backlog{runs: make([]atomic.Int32, size), all: make(chan struct{})}
}

func (b *backlog) load(ctx context.Context, t trial, enqueue func(context.Context, []message) error) error {
	source := newMessages(t.payload)
	err := inBatches(len(b.runs), t.bulkSize(), func(first, n int) error { return enqueue(ctx, source.batch(first, n)) })
	if err != nil {
		return fmt.Errorf("load the backlog: %w", err)
	}
	return t.analyze(ctx)
}

func (b *backlog) finish(m message) {
	if b.runs[m.N].Add(1) == 1 && b.finished.Add(1) == int64(len(b.runs)) {
		close(b.all)
	}
}

// drain times from the workers' start until the last completion is committed.
func (b *backlog) drain(ctx context.Context, t trial, e engine, start func(context.Context) (stop func() error, err error)) (outcome, error) {
	stop := func() error { return nil }
	took, err := timed(ctx, func(ctx context.Context) error {
		started, err := start(ctx)
		if err != nil {
			return err
		}
		stop = started
		// The database is left alone until every handler has run, so that
		// watching it slows nobody.
		select {
		case <-b.all:
			return t.awaitEmpty(ctx, e.rows().running)
		case <-ctx.Done():
			return fmt.Errorf("%d of %d jobs ran: %w", b.finished.Load(), len(b.runs), ctx.Err())
		}
	})
	if err == nil {
		err = expectDone(ctx, t, e, len(b.runs)) // before stop, which would flush what is left
	}
	if err = errors.Join(err, stop()); err != nil {
		return outcome{}, err
	}
	runs := 0
	for i := range b.runs {
		runs += int(b.runs[i].Load())
	}
	return rate(len(b.runs), "jobs", took), expect("successful runs", runs, len(b.runs))
}
