package main

import (
	"context"
	"errors"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/dburl"
)

// pawlEngine is Pawl with its defaults, apart from the number of workers.
type pawlEngine struct {
	client *pawl.Client
	queue  *pawl.Queue[message]
}

func openPawl(ctx context.Context, t trial) (*pawlEngine, error) {
	store, err := dburl.Open(ctx, t.url)
	if err != nil {
		return nil, err
	}
	client, err := pawl.New(ctx, store, pawl.WithLogger(engineLog))
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return &pawlEngine{client, pawl.NewQueue[message](client, "bench")}, nil
}

func (p *pawlEngine) enqueue(ctx context.Context, m message) error {
	var options []pawl.JobOption
	if m.Key != "" {
		options = append(options, pawl.Key(m.Key))
	}
	_, err := p.queue.Enqueue(ctx, m, options...)
	return err
}

func (p *pawlEngine) enqueueMany(ctx context.Context, batch []message) error {
	_, err := p.queue.EnqueueMany(ctx, batch)
	return err
}

func (p *pawlEngine) work(ctx context.Context, _ goal, handle func(message)) (stop func() error, err error) {
	return p.workJobs(ctx, func(_ context.Context, job *pawl.Job[message]) error {
		handle(job.Payload)
		return nil
	}), nil
}

func (p *pawlEngine) workJobs(ctx context.Context, handler func(context.Context, *pawl.Job[message]) error) (stop func() error) {
	p.queue.Handle(handler, pawl.Workers(workers))
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() { ended <- p.client.Run(ctx) }()
	return func() error {
		cancel()
		return <-ended
	}
}

// rows names the tables, since the engine's own counts would prove nothing.
func (*pawlEngine) rows() jobRows {
	return jobRows{
		ready:   "pawl_jobs WHERE state = 3",
		running: "pawl_jobs WHERE state = 4",
		done:    "pawl_finished WHERE state = 5",
		keyed:   "pawl_keys",
	}
}

func (p *pawlEngine) close() error { return p.client.Store().Close() }
