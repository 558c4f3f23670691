package event

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// TopicStats is a topic's counts, across all nodes and for all time.
type TopicStats struct {
	Name  string `json:"name"`
	ID    int64  `json:"id,omitempty"`
	Title string `json:"title,omitempty"`
	// SinkName is that of the Sink's table or queue.
	Sink     SinkKind `json:"sink"`
	SinkName string   `json:"sink_name,omitempty"`
	// Received counts the events that the database took in, and Repeats those that it dropped.
	Received int64 `json:"received"`
	Repeats  int64 `json:"repeats"`
	// Delivered counts the events that reached the sink.
	Delivered int64 `json:"delivered"`
	// Backlog counts the events that wait, those in a [Buffer] too.
	Backlog     int64 `json:"backlog"`
	BufferLimit int64 `json:"buffer_limit"`
	// Retrying and Dead count the events that failed alone. Each is a job in BadQueue.
	Retrying int64 `json:"retrying"`
	Dead     int64 `json:"dead"`
	// Unhandled reports that events wait and no running node has a handler for them.
	Unhandled bool `json:"unhandled"`
	// Trouble is the sink's error while events wait because of it.
	Trouble  string `json:"trouble,omitempty"`
	Queue    string `json:"queue"`
	BadQueue string `json:"bad_queue"`
}

// NearlyFull reports that the backlog has reached nine tenths of its limit.
func (s TopicStats) NearlyFull() bool { return s.Backlog >= s.BufferLimit-s.BufferLimit/10 }

// Stats returns the counts of every topic that is listed or has had events, by
// name. It scans no events. Those in a [Buffer] that does not answer are left out.
func (h *Hub) Stats(ctx context.Context) ([]TopicStats, error) {
	totals, err := readTotals(ctx, h.store)
	if err != nil {
		return nil, err
	}
	queues, err := h.readQueues(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := h.client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	troubles, err := troubleRows.Select(ctx, h.store, "")
	if err != nil {
		return nil, err
	}
	outside := h.outsideBacklog(ctx)
	names := slices.AppendSeq(slices.Collect(maps.Keys(totals)), maps.Keys(outside))
	names = append(names, slice.Map(h.topics.all(), func(t *topic) string { return t.Name })...)
	slices.Sort(names)
	return slice.Map(slices.Compact(names), func(name string) TopicStats {
		total, bad := totals[name], queues[badQueueOf(name)]
		s := TopicStats{
			Name: name, Sink: KindUnknown, Received: total.received, Repeats: total.repeats, Delivered: total.delivered, Backlog: outside[name],
			BufferLimit: h.bufferLimit(name), Retrying: live(bad), Dead: bad.Counts.Dead, Queue: queueOf(name), BadQueue: badQueueOf(name),
		}
		t := h.topics.get(name)
		if t != nil {
			s.ID, s.Title = t.ID, t.Title
			s.Sink, s.SinkName = describe(t.Sink)
		} else if h.topics.open {
			s.Sink = KindOwn
		}
		if total.waiting > 0 && hasChunks(queues[s.Queue]) {
			s.Backlog += total.waiting
			handledHere := t == nil && h.topics.open || t != nil && (!t.listed || t.dispatched.Load())
			s.Unhandled = !handledHere && !slices.ContainsFunc(nodes, func(n pawl.Node) bool { return n.Alive && slices.Contains(n.Queues, s.Queue) })
		} else if s.Retrying == 0 {
			return s
		}
		if i := slices.IndexFunc(troubles, func(t trouble) bool { return t.topic == name && t.at >= total.deliveredAt }); i >= 0 {
			s.Trouble = string(troubles[i].message)
		}
		return s
	}), nil
}

func (h *Hub) outsideBacklog(ctx context.Context) map[string]int64 {
	if h.feeder == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, outageWait)
	defer cancel()
	backlog, _ := h.feeder.outside.Backlog(ctx, h.feeder.name)
	return backlog
}

type trouble struct {
	topic   string
	at      int64
	message query.Raw
}

var troubleRows = query.NewTable("pawl_event_troubles", "topic, at, message", func(t *trouble) []any { return []any{&t.topic, &t.at, &t.message} })

// noteTrouble is only for [Hub.Stats], so it may fail.
func (d *dispatcher) noteTrouble(ctx context.Context, cause error) {
	line, _, _ := strings.Cut(cause.Error(), "\n")
	_ = d.store.Tx(ctx, func(tx *db.Tx) error {
		return troubleRows.Upsert(ctx, tx, []trouble{{d.topic.Name, d.now(), cut(line, maxReason)}}, 1, "at = new.at, message = new.message")
	})
}

// Minute is what a topic took in and gave out in the minute that begins At.
type Minute struct {
	At        time.Time `json:"at"`
	Topic     string    `json:"topic"`
	Received  int64     `json:"received"`
	Delivered int64     `json:"delivered"`
}

// History returns the minutes of the last period, up to 7 days, in which a topic had events, oldest first.
func (h *Hub) History(ctx context.Context, period time.Duration) ([]Minute, error) {
	if period <= 0 || period > historyReach {
		return nil, invalid("period", "must be above zero, and at most 7d")
	}
	from := minuteOf(h.now() - period.Milliseconds())
	rows, err := rollups.Select(ctx, h.store, "WHERE at >= ? UNION ALL SELECT "+tallyColumns+" FROM pawl_event_tallies WHERE at >= ?", from, from)
	sums := map[minuteKey]tally{}
	for _, row := range rows {
		if key := (minuteKey{minuteOf(row.at), row.topic}); row.received+row.delivered > 0 {
			sums[key] = sums[key].plus(row)
		}
	}
	return slice.Map(inOrder(sums), func(t tally) Minute { return Minute{timeOf(t.at), t.topic, t.received, t.delivered} }), err
}

// Counters is what this process has done since the hub was made, for metrics.
type Counters struct {
	// Accepted, Rejected and Refused count the events that [Hub.Add] took, found
	// bad, and had no room for. Repeats were accepted and then dropped.
	Accepted, Rejected, Refused, Repeats int64
	// Commits counts the transactions that took events in. Each wrote its events
	// Direct to a sink, or left them Buffered.
	Commits, Direct, Buffered int64
	// Batches and Dispatched count the batches and events that left the buffer,
	// and Failures the writes and handler calls that failed.
	Batches, Dispatched, Failures int64
}

type counters struct {
	accepted, rejected, refused, repeats atomic.Int64
	commits, direct, buffered            atomic.Int64
	batches, dispatched, failures        atomic.Int64
}

// Counters makes no call to the database.
func (h *Hub) Counters() Counters {
	c := &h.counters
	return Counters{
		Accepted: c.accepted.Load(), Rejected: c.rejected.Load(), Refused: c.refused.Load(), Repeats: c.repeats.Load(),
		Commits: c.commits.Load(), Direct: c.direct.Load(), Buffered: c.buffered.Load(),
		Batches: c.batches.Load(), Dispatched: c.dispatched.Load(), Failures: c.failures.Load(),
	}
}
