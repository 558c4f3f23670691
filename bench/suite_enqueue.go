package main

import (
	"context"
	"errors"
)

func init() {
	register(suite{name: "enqueue", scenarios: []scenario{
		{"1-caller", everyEngine(enqueueSingly(1, false))},
		{"64-callers", everyEngine(enqueueSingly(manyCallers, false))},
		{"keyed", everyEngine(enqueueSingly(manyCallers, true))},
		{"bulk", everyEngine(enqueueInBulk)},
	}})
}

func enqueueSingly(callers int, keyed bool) measurement[engine] {
	return func(ctx context.Context, t trial, e engine) (outcome, error) {
		source := newMessages(t.payload)
		next := source.plain
		if keyed {
			next = source.keyed
		}
		counted, total, took, err := sustain(ctx, callers, t.span, func(ctx context.Context, n int) error {
			return e.enqueue(ctx, next(n))
		})
		if err != nil {
			return outcome{}, err
		}
		if keyed {
			err = t.expectRows(ctx, e.rows().keyed, total)
		}
		return rate(counted, "jobs", took), errors.Join(err, t.expectRows(ctx, e.rows().ready, total))
	}
}

func enqueueInBulk(ctx context.Context, t trial, e engine) (outcome, error) {
	source, size := newMessages(t.payload), t.bulkSize()
	counted, total, took, err := sustain(ctx, 1, t.span, func(ctx context.Context, n int) error {
		return e.enqueueMany(ctx, source.batch(n*size, size))
	})
	if err != nil {
		return outcome{}, err
	}
	return rate(counted*size, "jobs", took), t.expectRows(ctx, e.rows().ready, total*size)
}
