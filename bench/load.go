package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const manyCallers = 64

// sustain has callers repeat call for span, and returns how many calls were
// timed, and how many were made in all. Each call gets its own number, from 0.
func sustain(ctx context.Context, callers int, span time.Duration, call func(ctx context.Context, n int) error) (counted, total int, took time.Duration, err error) {
	var calls atomic.Int64
	repeat := func(ctx context.Context, span time.Duration) error {
		end := time.Now().Add(span)
		return together(ctx, callers, func(ctx context.Context) error {
			for {
				if err := call(ctx, int(calls.Add(1)-1)); err != nil || time.Now().After(end) {
					return errors.Join(err, ctx.Err())
				}
			}
		})
	}
	// Connections open and statements are prepared before the clock starts.
	if err := repeat(ctx, span/10); err != nil {
		return 0, 0, 0, err
	}
	warmUp := int(calls.Load())
	took, err = timed(ctx, func(ctx context.Context) error { return repeat(ctx, span) })
	total = int(calls.Load())
	return total - warmUp, total, took, err
}

// together runs n copies of work, and stops them all at the first error.
func together(ctx context.Context, n int, work func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for range n {
		group.Go(func() error { return work(ctx) })
	}
	return group.Wait()
}

// inBatches covers 0 to count in steps of at most size.
func inBatches(count, size int, batch func(first, n int) error) error {
	for first := 0; first < count; first += size {
		if err := batch(first, min(size, count-first)); err != nil {
			return err
		}
	}
	return nil
}

// bulkSize is the jobs in one bulk call: as in River's own benchmark, unless
// they are large.
func (o options) bulkSize() int { return min(5000, 16<<20/o.payload) }

// backlog scales a number of jobs with --time, and keeps large ones from
// filling the disk.
func (o options) backlog(jobs int) int {
	return max(2, int(float64(min(jobs, 256<<20/o.payload))*float64(o.span)/float64(defaultSpan)))
}
