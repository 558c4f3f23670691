package event

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
)

const (
	// Upkeep runs upkeepGap after a write, and otherwise when something expires,
	// though no sooner than in idleGap.
	upkeepGap = 2 * time.Second
	idleGap   = time.Minute
	// step is how many rows one transaction of upkeep takes.
	step = 5000
)

// upkeep is a job that writers ask for, and not a schedule, so that an idle hub makes no jobs.
type upkeep struct {
	queue   *pawl.Queue[struct{}]
	askedAt atomic.Int64
}

// chore does a step of upkeep, and returns when it has more to do, or 0.
type chore func(context.Context) (next int64, err error)

type settings struct{ id, retention int64 }

var settingsRows = query.NewTable("pawl_event_settings", "id, retention", func(s *settings) []any { return []any{&s.id, &s.retention} })

func (h *Hub) startUpkeep(ctx context.Context, retention time.Duration) error {
	h.upkeep.queue = pawl.NewQueue[struct{}](h.client, system.Reserve("event-upkeep"), pawl.Retention(time.Minute), pawl.Concurrency(1))
	h.upkeep.queue.Handle(func(ctx context.Context, _ *pawl.Job[struct{}]) error {
		if err := h.doChores(ctx); err != nil {
			return pawl.Unavailable(upkeepGap, err)
		}
		return nil
	}, pawl.Workers(1))
	return h.store.Tx(ctx, func(tx *db.Tx) error {
		wanted := settings{1, retention.Milliseconds()}
		if retention == 0 {
			wanted.retention = DefaultRetention.Milliseconds()
		}
		added, err := settingsRows.InsertMissing(ctx, tx, []settings{wanted})
		if err != nil || added > 0 || retention == 0 {
			return err
		}
		changed, err := query.Exec(ctx, tx, "UPDATE pawl_event_settings SET retention = ? WHERE id = 1 AND retention <> ?", wanted.retention, wanted.retention)
		if err != nil || changed == 0 {
			return err
		}
		return h.suggestUpkeep(ctx, tx)
	})
}

// suggestUpkeep has upkeep run soon after tx commits, unless this node has asked lately.
func (h *Hub) suggestUpkeep(ctx context.Context, tx *db.Tx) error {
	now := h.now()
	if since := now - h.upkeep.askedAt.Load(); since >= 0 && since < upkeepGap.Milliseconds() {
		return nil
	}
	tx.AfterCommit(func() { h.upkeep.askedAt.Store(now) })
	_, err := h.client.EnqueueTx(system.Allow(ctx), tx, h.upkeep.queue.Request(struct{}{}, pawl.Delay(upkeepGap), pawl.MergeKey("soon")))
	return err
}

// doChores gives each chore a turn, so that a long one starves no other.
func (h *Hub) doChores(ctx context.Context) (failed error) {
	var soonest int64
	for _, do := range []chore{h.foldTallies, h.watchBacklogs, h.trimRejects, h.expireIDs, h.expireEvents, h.expireProgress} {
		next, err := h.takeTurn(ctx, do)
		if failed = errors.Join(failed, err); next != 0 && (soonest == 0 || next < soonest) {
			soonest = next
		}
	}
	if failed != nil || soonest == 0 {
		return failed
	}
	if now := h.now(); soonest > now {
		soonest = min(max(soonest, now+idleGap.Milliseconds()), now+idMemory.Milliseconds())
	}
	_, err := h.upkeep.queue.Enqueue(system.Allow(ctx), struct{}{}, pawl.MergeKey("later"), pawl.RunAt(timeOf(soonest)))
	return err
}

func (h *Hub) takeTurn(ctx context.Context, do chore) (next int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	for began := time.Now(); ; {
		if next, err = do(ctx); err != nil || next == 0 || next > h.now() || time.Since(began) > time.Second {
			return next, err
		}
	}
}

// watchBacklogs is a [chore] that gives unlisted topics with a backlog their
// dispatchers, and corrects the backlog of a topic whose chunks a person cancelled.
func (h *Hub) watchBacklogs(ctx context.Context) (next int64, err error) {
	before, err := readTotals(ctx, h.store)
	var waiting, unlisted bool
	for name, total := range before {
		if t := h.topics.get(name); total.waiting != 0 {
			waiting, unlisted = true, unlisted || h.topics.open && (t == nil || !t.listed)
		}
	}
	if !waiting {
		return 0, err
	}
	if unlisted {
		if err := h.dispatchUnlisted(ctx); err != nil {
			return 0, err
		}
		next = h.now() + idleGap.Milliseconds() // on another node, if this one stops
	}
	queues, err := h.readQueues(ctx)
	if err != nil {
		return 0, err
	}
	after, err := readTotals(ctx, h.store)
	var corrections []tally
	for name, total := range after {
		if total.waiting != 0 && total == before[name] && !hasChunks(queues[queueOf(name)]) {
			corrections = append(corrections, tally{at: h.now(), topic: name, waiting: -total.waiting})
		}
	}
	if len(corrections) == 0 {
		return next, err
	}
	return next, h.store.Tx(ctx, func(tx *db.Tx) error { return h.tally(ctx, tx, corrections...) })
}

func live(queue pawl.QueueInfo) int64 {
	return queue.Counts.Waiting + queue.Counts.Ready + queue.Counts.Running
}

func hasChunks(queue pawl.QueueInfo) bool { return live(queue)+queue.Counts.Dead > 0 }
