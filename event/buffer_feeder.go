package event

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/standing"
	"github.com/pawl/pawl/internal/system"
)

const (
	feedQueue = "event-feed"
	// A step takes about feedEvents or feedBytes of one topic, beside feedTopics others.
	feedEvents, feedBytes, feedTopics = 5000, 1 << 20, 4
	// The feeder looks again after busyGap if it found events, and else after quietGap.
	busyGap, quietGap = 50 * time.Millisecond, 500 * time.Millisecond
	longestFeed       = 5 * time.Second
	// fedMemory covers an append that arrives late, and a removal that the buffer forgets in a crash.
	fedMemory = 10 * time.Minute
)

// feeder moves entries from a [Buffer] to the database, as one job that never
// finishes. Each entry's id is stored with its events. An offset would be
// smaller, but wrong after the buffer has lost data or its clock has gone back.
type feeder struct {
	*Hub
	outside Buffer
	// name is the database's own, so that another's feeder never takes its events.
	name string
	// former is set if this node only empties the buffer.
	former bool
}

// bufferRow says whether events may be in the buffer, and how often ids were forgotten.
type bufferRow struct {
	id                 int64
	name               string
	inUse, forgettings int64
}

type fedRow struct {
	id, topic string
	at        int64
}

var (
	bufferRows = query.NewTable("pawl_event_buffer", "id, name, in_use, forgettings",
		func(r *bufferRow) []any { return []any{&r.id, &r.name, &r.inUse, &r.forgettings} })
	fedRows = query.NewTable("pawl_event_fed", "id, topic, at", func(r *fedRow) []any { return []any{&r.id, &r.topic, &r.at} })

	errFedElsewhere = errors.New("another node is feeding the same events")
)

// readBufferRow returns a zero row if the database has never had a buffer.
func readBufferRow(ctx context.Context, on query.On) (bufferRow, error) {
	rows, err := bufferRows.Select(ctx, on, "")
	return cmp.Or(rows...), err
}

// BufferInUse reports whether a hub on store has had a [Buffer] that no hub has
// since found empty as its FormerBuffer. Events may then be waiting in it.
func BufferInUse(ctx context.Context, store *db.Store) (bool, error) {
	if version, err := eventSchema.Version(ctx, store); err != nil || version < 2 {
		return false, err
	}
	row, err := readBufferRow(ctx, store)
	return row.inUse != 0, err
}

// openBuffer sets h.buffer and h.feeder, where the configuration calls for them.
func (h *Hub) openBuffer(ctx context.Context, config Config) error {
	ctx, log := system.Allow(ctx), cmp.Or(config.Log, slog.Default())
	if config.Buffer != nil {
		err := h.store.Tx(ctx, func(tx *db.Tx) error {
			return bufferRows.Upsert(ctx, tx, []bufferRow{{id: 1, name: rand.Text(), inUse: 1}}, 1, "in_use = 1")
		})
		if err != nil {
			return err
		}
	}
	row, err := readBufferRow(ctx, h.store)
	outside := cmp.Or(config.Buffer, config.FormerBuffer)
	switch {
	case err != nil || row.name == "":
		return err
	case outside == nil && row.inUse != 0:
		log.Error("events may be left in the Redis buffer, which this node does not have: give it that Redis again until they are fed in")
		return nil
	case outside == nil:
		return h.cancelFeeding(ctx)
	}
	h.feeder = &feeder{Hub: h, outside: outside, name: row.name, former: config.Buffer == nil}
	if config.Buffer != nil {
		h.buffer = &front{feeder: h.feeder, log: log}
		h.buffer.appends = batch.New(h.buffer.appendAll)
	}
	return h.feeder.start(ctx)
}

// cancelFeeding removes a job that no node would take, and that would be reported as late.
func (h *Hub) cancelFeeding(ctx context.Context) error {
	for _, state := range []pawl.State{pawl.Running, pawl.Waiting, pawl.Ready} {
		if _, err := h.client.CancelAll(ctx, pawl.Filter{Queue: system.Prefix + feedQueue, State: state}, nil); err != nil {
			return err
		}
	}
	return nil
}

func (f *feeder) start(ctx context.Context) error {
	queue := pawl.NewQueue[struct{}](f.client, system.Reserve(feedQueue), pawl.LeaseTime(5*time.Second), pawl.Backoff(100, quietGap, quietGap))
	_, err := standing.Start(ctx, f.client, queue, func(ctx context.Context, _ *standing.Run) error {
		gap, err := f.run(ctx)
		if err != nil {
			return pawl.Unavailable(quietGap, err)
		}
		return pawl.NotBefore(f.store.Now().Add(gap))
	})
	return err
}

// run feeds until each topic has reached its end, is full or has failed, and returns how long to wait.
func (f *feeder) run(ctx context.Context) (gap time.Duration, err error) {
	began := f.store.Now()
	row, err := readBufferRow(ctx, f.store)
	if err != nil {
		return 0, err
	}
	p := &pass{feeder: f, forgettings: row.forgettings, behind: map[string]error{}, gap: quietGap}
	for more, end := true, time.Now().Add(longestFeed); more && time.Now().Before(end); {
		if more, err = p.round(ctx); err != nil {
			return 0, err
		}
	}
	var inUse int64
	if !f.former || len(p.behind) > 0 {
		inUse = 1
	}
	if inUse != row.inUse {
		err = f.store.Tx(ctx, func(tx *db.Tx) error {
			_, err := query.Exec(ctx, tx, "UPDATE pawl_event_buffer SET in_use = ? WHERE id = 1", inUse)
			return err
		})
	}
	err = errors.Join(err, f.forget(ctx, began.Add(-fedMemory), slices.Collect(maps.Keys(p.behind))))
	for topic, cause := range p.behind {
		if cause == nil {
			p.gap = 0
		} else if !errors.Is(cause, ErrFull) {
			err = errors.Join(err, fmt.Errorf("topic %s: %w", topic, cause))
		}
	}
	return p.gap, err
}

// pass is one run of the feeder.
type pass struct {
	*feeder
	// forgettings is as it was before any entry was read.
	forgettings int64

	mu sync.Mutex
	// behind has the topics that have not reached their ends, with the error that stopped each.
	behind map[string]error
	gap    time.Duration
}

// round takes one step in each topic, and reports whether any has more.
func (p *pass) round(ctx context.Context) (more bool, err error) {
	backlog, err := p.outside.Backlog(ctx, p.name)
	maps.DeleteFunc(backlog, func(topic string, _ int64) bool { return p.behind[topic] != nil })
	var steps errgroup.Group
	steps.SetLimit(feedTopics)
	for topic := range backlog {
		steps.Go(func() error {
			reachedEnd, err := p.step(ctx, topic)
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.behind[topic] = err; err == nil {
				p.gap, more = busyGap, more || !reachedEnd
			}
			if reachedEnd {
				delete(p.behind, topic)
			}
			return nil
		})
	}
	err = errors.Join(err, steps.Wait())
	return more, err
}

func (p *pass) step(ctx context.Context, topic string) (reachedEnd bool, err error) {
	// More than the topic's limit would go in only when its jobs are all done.
	most := int(max(1, min(feedEvents, p.bufferLimit(topic)/2)))
	entries, err := p.outside.Oldest(ctx, p.name, topic, most, feedBytes)
	if err != nil || len(entries) == 0 {
		return err == nil, err
	}
	err = p.feedOnce(ctx, entries, func(ctx context.Context, tx *db.Tx) error {
		// A node that was frozen may hold entries whose ids are forgotten by now.
		row, err := readBufferRow(ctx, tx)
		if err == nil && row.forgettings != p.forgettings {
			return errFedElsewhere
		}
		return err
	})
	if err == nil {
		err = p.outside.Remove(ctx, p.name, topic, entries)
	}
	events, bytes := 0, 0
	for _, entry := range entries {
		events, bytes = events+entry.Count, bytes+len(entry.Body)
	}
	return err == nil && events < most && bytes < feedBytes, err
}

// feedOnce commits those of entries that the database has not had, if fence, which may be nil, agrees.
func (f *feeder) feedOnce(ctx context.Context, entries []Entry, fence write) error {
	had, err := query.Column[string](ctx, f.store, "SELECT id FROM pawl_event_fed WHERE id IN (?)", slice.Map(entries, func(e Entry) string { return e.ID }))
	if err != nil {
		return err
	}
	seen := make(map[string]bool, len(entries))
	for _, id := range had {
		seen[id] = true
	}
	var events []Event
	var fed []fedRow
	for _, entry := range entries {
		if seen[entry.ID] {
			continue
		}
		if events, err = entry.unpack(slices.Grow(events, entry.Count)); err != nil {
			return err
		}
		seen[entry.ID], fed = true, append(fed, fedRow{entry.ID, entry.Topic, f.now()})
	}
	if len(fed) == 0 {
		return nil
	}
	raced := errors.New("some of the entries have just been fed")
	err = f.feed(ctx, events, func(ctx context.Context, tx *db.Tx) error {
		switch added, err := fedRows.InsertMissing(ctx, tx, fed); {
		case err == nil && added < int64(len(fed)):
			return raced
		case err != nil || fence == nil:
			return err
		}
		return fence(ctx, tx)
	})
	if errors.Is(err, raced) {
		return f.feedOnce(ctx, entries, fence) // with fewer to feed
	}
	return err
}

// forget deletes old ids, but not those of topics that may still have their entries.
func (f *feeder) forget(ctx context.Context, before time.Time, behind []string) error {
	for {
		ids, err := query.Column[string](ctx, f.store, "SELECT id FROM pawl_event_fed WHERE at < ? AND NOT (topic IN (?)) ORDER BY at LIMIT ?",
			before.UnixMilli(), append(behind, ""), step) // a list is never empty, or MySQL would match nothing
		if err != nil || len(ids) == 0 {
			return err
		}
		err = f.store.Tx(ctx, func(tx *db.Tx) error {
			if _, err := query.Exec(ctx, tx, "UPDATE pawl_event_buffer SET forgettings = forgettings + 1 WHERE id = 1"); err != nil {
				return err
			}
			return query.Delete(ctx, tx, fedRows, ids)
		})
		if err != nil || len(ids) < step {
			return err
		}
	}
}
