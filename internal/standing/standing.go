// Package standing runs work that never ends, such as a poll, as one job that
// keeps putting itself off. Its lease lets one node at a time do the work, and
// fences what it writes with [pawl.Job.Checkpoint].
package standing

import (
	"context"
	"errors"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

const key = "standing"

// Run is one turn of the job.
type Run = pawl.Job[struct{}]

// Job is the only job of one of Pawl's own queues.
type Job struct {
	client *pawl.Client
	queue  *pawl.Queue[struct{}]
}

// Start has client work the queue's job, and makes that due now. turn says when
// it is next due with [pawl.NotBefore] or [pawl.Unavailable]. A job that ends in
// any way, even by an operator's cancel, starts again, as long as the node that
// ends it has called Start.
func Start(ctx context.Context, client *pawl.Client, queue *pawl.Queue[struct{}], turn func(context.Context, *Run) error) (*Job, error) {
	client.Hook(queue.Name(), pawl.Hooks{OnSettle: func(ctx context.Context, tx *db.Tx, _ pawl.Settlement) error {
		_, err := queue.ReviveTx(system.Allow(ctx), tx, key)
		return err
	}})
	queue.Handle(func(ctx context.Context, run *Run) error { return turn(system.Allow(ctx), run) }, pawl.Workers(1))
	job := &Job{client, queue}
	return job, job.Wake(ctx)
}

// Wake makes the job due now, unless it is running.
func (j *Job) Wake(ctx context.Context) error {
	ctx = system.Allow(ctx)
	receipt, err := j.queue.Enqueue(ctx, struct{}{}, pawl.Key(key))
	if err != nil || !receipt.Duplicate {
		return err
	}
	if err := j.client.Retry(ctx, receipt.ID); !errors.Is(err, pawl.ErrWrongState) {
		return err
	}
	return nil
}
