package pawl

import (
	"context"
	"encoding/json"

	"github.com/pawl/pawl/internal/query"
)

// gate applies a queue's pause, back-off and limits to one claim.
type gate struct {
	queue   queueRow
	allowed int
	retryAt int64
	grants  []grant
}

// openGate says how many of the wanted jobs may start. A queue with limits has
// its row locked until the claim commits, so that nodes take turns.
func (ch *change) openGate(ctx context.Context, queue queueRow, wanted int) (*gate, error) {
	g := &gate{queue: queue}
	switch {
	case queue.paused != 0:
		return g, nil
	case queue.downUntil > ch.now:
		g.retryAt = queue.downUntil
		return g, nil
	}
	g.allowed = wanted
	if !queue.settings.limited() {
		return g, nil
	}
	var locked queueSet
	err := query.Impatiently(ctx, ch, func() (err error) { // other queues' claims share this transaction
		locked, err = readQueues(ctx, ch, "WHERE name = ? {lock}", queue.name)
		return err
	})
	if err != nil {
		return nil, err
	}
	g.queue, ch.now = locked.get(queue.name), ch.client.now()
	if limit := g.queue.settings.Concurrency; limit > 0 {
		busy, err := query.Value[int](ctx, ch,
			"SELECT COUNT(*) FROM pawl_jobs {index pawl_jobs_turn} WHERE state = ? AND queue = ?", running, queue.name)
		if err != nil {
			return nil, err
		}
		g.allowed = min(g.allowed, max(0, limit-busy))
	}
	if rate := g.queue.settings.Rate; rate.Limit > 0 {
		if len(g.queue.grants) > 0 {
			if err := json.Unmarshal(g.queue.grants, &g.grants); err != nil {
				return nil, err
			}
		}
		var left int
		g.grants, left = rate.allowance(g.grants, ch.now)
		g.allowed = min(g.allowed, left)
	}
	return g, nil
}

// close counts the jobs that did start against the rate.
func (g *gate) close(ctx context.Context, ch *change, started int) error {
	rate := g.queue.settings.Rate
	if rate.Limit == 0 {
		return nil
	}
	if started > 0 {
		g.grants = rate.record(g.grants, ch.now, started)
	}
	if _, left := rate.allowance(g.grants, ch.now); left == 0 {
		g.retryAt = rate.expiry(g.grants[0])
	}
	if started == 0 {
		return nil
	}
	encoded, err := json.Marshal(g.grants)
	if err != nil {
		return err
	}
	_, err = query.Exec(ctx, ch, "UPDATE pawl_queues SET grants = ? WHERE name = ?", encoded, g.queue.name)
	return err
}
