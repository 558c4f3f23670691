package main

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // the driver that Pawl uses
)

// These are the settings of River's own benchmark.
const (
	riverCooldown = 2 * time.Millisecond
	riverPoll     = 20 * time.Millisecond
)

// riverPragmas are the ones that Pawl sets.
const riverPragmas = "?_txlock=immediate&_busy_timeout=10000&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
	"&_pragma=fullfsync(1)&_pragma=temp_store(MEMORY)&_pragma=journal_size_limit(67108864)"

type riverEngine[Tx any] struct {
	driver    riverdriver.Driver[Tx]
	client    *river.Client[Tx]
	closePool func() error
}

func openRiver(ctx context.Context, t trial) (engine, error) {
	if t.kind == sqlite {
		pool, err := sql.Open("sqlite", "file:"+strings.TrimPrefix(t.url, "sqlite:")+riverPragmas)
		if err != nil {
			return nil, err
		}
		pool.SetMaxOpenConns(1) // as its driver advises: more only fight for the write lock
		return newRiver(ctx, riversqlite.New(pool), pool.Close)
	}
	config, err := pgxpool.ParseConfig(t.url)
	if err != nil {
		return nil, err
	}
	config.MaxConns = int32(t.riverPool)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return newRiver(ctx, riverpgxv5.New(pool), func() error { pool.Close(); return nil })
}

func newRiver[Tx any](ctx context.Context, driver riverdriver.Driver[Tx], closePool func() error) (engine, error) {
	r := &riverEngine[Tx]{driver: driver, closePool: closePool}
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: engineLog})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err == nil {
		// The cooldown also spaces out an insert's notifications, so a client that
		// only inserts is better off with the long default.
		r.client, err = river.NewClient(driver, &river.Config{Logger: engineLog})
	}
	if err != nil {
		return nil, errors.Join(err, closePool())
	}
	return r, nil
}

func (r *riverEngine[Tx]) enqueue(ctx context.Context, m message) error {
	_, err := r.client.Insert(ctx, m, &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: m.Key != ""}})
	return err
}

func (r *riverEngine[Tx]) enqueueMany(ctx context.Context, batch []message) error {
	params := make([]river.InsertManyParams, len(batch))
	for i, m := range batch {
		params[i].Args = m
	}
	_, err := r.client.InsertManyFast(ctx, params)
	return err
}

func (r *riverEngine[Tx]) work(ctx context.Context, g goal, handle func(message)) (stop func() error, err error) {
	poll := riverPoll
	if g == forLatency && r.driver.DatabaseName() == riverdriver.DatabaseNameSQLite {
		poll = riverCooldown // there River learns of a new job only by polling
	}
	handlers := river.NewWorkers()
	river.AddWorker(handlers, river.WorkFunc(func(_ context.Context, job *river.Job[message]) error {
		handle(job.Args)
		return nil
	}))
	r.client, err = river.NewClient(r.driver, &river.Config{
		FetchCooldown:     riverCooldown,
		FetchPollInterval: poll,
		Logger:            engineLog,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}},
		Workers:           handlers,
	})
	if err != nil {
		return nil, err
	}
	return func() error { return r.client.Stop(context.WithoutCancel(ctx)) }, r.client.Start(ctx)
}

func (*riverEngine[Tx]) rows() jobRows {
	return jobRows{
		ready:   "river_job WHERE state = 'available'",
		running: "river_job WHERE state = 'running'",
		done:    "river_job WHERE state = 'completed'",
		keyed:   "river_job WHERE unique_key IS NOT NULL",
	}
}

func (r *riverEngine[Tx]) close() error { return r.closePool() }
