package state

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

const (
	upkeepGap = 10 * time.Second
	// step is how many rows one transaction of upkeep takes.
	step = 1000
)

// upkeep is a job that writers ask for, and not a schedule, so that a machine
// that is idle, or no longer defined, makes no jobs.
type upkeep struct {
	queue   *pawl.Queue[struct{}]
	askedAt atomic.Int64
}

func (m *Machine) startUpkeep() {
	m.upkeep.queue = pawl.NewQueue[struct{}](m.client, system.Reserve("state."+m.def.Name+".upkeep"), pawl.Retention(time.Minute))
	m.upkeep.queue.HandleBatch(pawl.MaxBatch, func(ctx context.Context, _ []*pawl.Job[struct{}]) error {
		err := errors.Join(m.foldTallies(ctx), m.expireAudit(ctx), m.expireWitnesses(ctx), m.recoverIntents(ctx))
		if err != nil {
			return pawl.Unavailable(upkeepGap, err)
		}
		return nil
	}, pawl.Workers(1))
}

// requestUpkeep has upkeep run soon after tx commits.
func (m *Machine) requestUpkeep(ctx context.Context, tx *db.Tx) error {
	_, err := m.client.EnqueueTx(system.Allow(ctx), tx, m.upkeep.queue.Request(struct{}{}, pawl.Delay(upkeepGap)))
	return err
}

// suggestUpkeep is requestUpkeep unless this node has asked lately.
func (m *Machine) suggestUpkeep(ctx context.Context, tx *db.Tx) error {
	now, last := m.now(), m.upkeep.askedAt.Load()
	if now >= last && now-last < upkeepGap.Milliseconds() || !m.upkeep.askedAt.CompareAndSwap(last, now) {
		return nil
	}
	return m.requestUpkeep(ctx, tx)
}

// upkeepAt has upkeep run at a time, or sooner, even if nothing is written meanwhile.
func (m *Machine) upkeepAt(ctx context.Context, at time.Time) error {
	_, err := m.upkeep.queue.Enqueue(system.Allow(ctx), struct{}{}, pawl.MergeKey("later"), pawl.RunAt(at))
	return err
}
