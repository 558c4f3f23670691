package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
)

// workers is the count in River's own benchmark. Every engine gets as many.
const workers = 2000

// engine is a job queue, as the scenarios that compare queues use it.
type engine interface {
	// enqueue stores one job, once for its key if it has one.
	enqueue(ctx context.Context, m message) error
	enqueueMany(ctx context.Context, batch []message) error
	// work starts handling jobs, and goes on until stop is called.
	work(ctx context.Context, g goal, handle func(message)) (stop func() error, err error)
	rows() jobRows
	close() error
}

// goal lets a peer take the settings that suit what is measured.
type goal int

const (
	forThroughput goal = iota
	forLatency
)

// jobRows says where an engine's jobs are in the database, each as a table
// with an optional WHERE clause.
type jobRows struct{ ready, running, done, keyed string }

type measurement[E any] func(context.Context, trial, E) (outcome, error)

var engineLog = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))

// everyEngine enters Pawl and each of its peers.
func everyEngine(measure measurement[engine]) []contender {
	return []contender{
		enter("pawl", nil, func(ctx context.Context, t trial) (engine, error) { return openPawl(ctx, t) }, measure),
		enter("river", []string{sqlite, postgres}, openRiver, measure),
	}
}

// pawlAlone is for a scenario that needs more than [engine] offers.
func pawlAlone(measure measurement[*pawlEngine]) []contender {
	return []contender{enter("pawl", nil, openPawl, measure)}
}

func enter[E interface{ close() error }](name string, databases []string, open func(context.Context, trial) (E, error), measure measurement[E]) contender {
	return contender{name, databases, func(ctx context.Context, t trial) (outcome, error) {
		e, err := open(ctx, t)
		if err != nil {
			return outcome{}, err
		}
		result, err := measure(ctx, t, e)
		return result, errors.Join(err, e.close())
	}}
}

// expectDone checks that the database has count jobs done, and none to do.
func expectDone(ctx context.Context, t trial, e engine, count int) error {
	rows := e.rows()
	return errors.Join(t.expectRows(ctx, rows.done, count), t.expectRows(ctx, rows.ready, 0), t.expectRows(ctx, rows.running, 0))
}
