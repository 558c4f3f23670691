package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/query"
)

// Bulk is [RetryJobs] or [CancelJobs] on all that match a filter: dead jobs,
// unless it names a state.
type Bulk struct {
	Action Action
	Filter pawl.Filter
	// Expected is how many jobs the operator was told match, or 0.
	Expected int64
}

// Redrive is [pawl.Client.RetryAll], on dead jobs unless filter names a state.
func (o Operator) Redrive(ctx context.Context, filter pawl.Filter, progress func(total int)) (int, error) {
	return o.perform(ctx, Bulk{Action: RetryJobs, Filter: filter}, progress)
}

// Discard is [pawl.Client.CancelAll], on dead jobs unless filter names a state.
func (o Operator) Discard(ctx context.Context, filter pawl.Filter, progress func(total int)) (int, error) {
	return o.perform(ctx, Bulk{Action: CancelJobs, Filter: filter}, progress)
}

func (o Operator) perform(ctx context.Context, b Bulk, progress func(int)) (int, error) {
	id, err := o.begin(ctx, &b)
	if err != nil {
		return 0, err
	}
	return o.carryOut(ctx, id, b, progress)
}

// Start begins a bulk action that goes on until it ends or the desk closes.
// It returns the id of the [Entry] in which every node can follow it.
func (o Operator) Start(ctx context.Context, b Bulk) (int64, error) {
	id, err := o.begin(ctx, &b)
	if err == nil {
		o.desk.background.Go(func() {
			if _, err := o.carryOut(o.desk.open, id, b, nil); err != nil {
				o.desk.Log.Warn("a bulk action stopped early", "action", b.Action, "by", o.name, "error", err)
			}
		})
	}
	return id, err
}

// Check returns the error with which the engine would refuse b.
func (d *Desk) Check(ctx context.Context, b Bulk) error {
	b.Filter.IDs = []pawl.ID{0} // no job's
	_, err := d.apply(ctx, b, nil)
	return err
}

func (d *Desk) apply(ctx context.Context, b Bulk, progress func(int)) (int, error) {
	if b.Action == RetryJobs {
		return d.Engine.RetryAll(ctx, b.Filter, progress)
	}
	return d.Engine.CancelAll(ctx, b.Filter, progress)
}

// begin logs b before it changes anything, so that a crash cannot hide it.
func (o Operator) begin(ctx context.Context, b *Bulk) (int64, error) {
	b.Filter.State = cmp.Or(b.Filter.State, pawl.Dead)
	if err := o.desk.Check(ctx, *b); err != nil {
		return 0, err
	}
	chosen, err := json.Marshal(b.Filter)
	if err != nil {
		return 0, err
	}
	return o.add(ctx, entryRow{
		action: string(b.Action), target: query.Raw(b.Filter.Queue), status: string(Running), expected: b.Expected, chosen: query.Raw(chosen),
	})
}

func (o Operator) carryOut(ctx context.Context, id int64, b Bulk, progress func(int)) (int, error) {
	save := rate.Sometimes{Interval: 250 * time.Millisecond}
	jobs, err := o.desk.apply(ctx, b, func(total int) {
		save.Do(func() { o.desk.update(ctx, id, Running, total) })
		if progress != nil {
			progress(total)
		}
	})
	status := Finished
	if err != nil {
		status = Stopped
	}
	o.desk.update(ctx, id, status, jobs)
	o.announce(ctx, b.Action, b.Filter.Queue, slog.Int("jobs", jobs))
	return jobs, err
}
