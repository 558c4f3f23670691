package event

import (
	"context"
	"errors"
	"slices"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/system"
)

// intakeCall is one caller's part of the group commit, which is stored all or none.
type intakeCall struct {
	events []Event
	topics []*topic // of each event
	bytes  int
	also   func(context.Context, *db.Tx) error

	digests []digest // of each event, or nil if none has an id
	repeats []bool   // likewise
	refusal error
}

func (call *intakeCall) Weight() (rows, bytes int) { return max(1, len(call.events)), call.bytes }

// parcel is one topic's part of the group commit.
type parcel struct {
	*topic
	direct  bool
	waiting int64 // in the buffer before, unless direct
	events  []Event
	repeats int64
	// kept and keptRepeats are what the calls that were admitted brought.
	kept        int
	keptRepeats int64
}

// intake is one try at the group commit.
type intake struct {
	*Hub
	calls   []*intakeCall
	parcels []*parcel
	byName  map[string]*parcel
	// diverted has the topics whose sinks failed in earlier tries.
	diverted map[*topic]bool
	// suspects are the topics whose sinks are to blame if this try fails.
	suspects []*topic
}

// takeIn commits calls. It takes no savepoint for a sink, which would cost every
// batch two round trips: one that fails is diverted, and the transaction runs again.
func (h *Hub) takeIn(ctx context.Context, calls []*intakeCall) error {
	for _, call := range calls {
		call.digestIDs()
	}
	in := &intake{Hub: h, calls: calls, diverted: map[*topic]bool{}}
	for {
		committing := false
		err := h.store.Tx(ctx, func(tx *db.Tx) error {
			err := in.write(ctx, tx)
			committing = err == nil
			return err
		})
		if committing && err != nil && !backend.Passing(err) { // as for a deferred constraint
			for _, p := range in.parcels {
				if p.direct && p.Sink != nil {
					in.suspects = append(in.suspects, p.topic)
				}
			}
		}
		if err == nil || ctx.Err() != nil || len(in.suspects) == 0 && !errors.Is(err, errRaced) {
			return err
		}
		for _, t := range in.suspects {
			h.counters.failures.Add(1)
			in.diverted[t] = true
			t.health.divert(h.now())
		}
		in.suspects = nil
	}
}

// write does the sinks first: a connection that is abandoned in one then holds
// no lock that the next try needs.
func (in *intake) write(ctx context.Context, tx *db.Tx) error {
	in.parcels, in.byName, in.suspects = nil, map[string]*parcel{}, nil
	ids, err := in.readIDs(ctx, tx)
	if err != nil {
		return err
	}
	if err := in.openParcels(ctx, tx); err != nil {
		return err
	}
	for _, call := range in.calls {
		in.admit(call, ids)
	}
	if err := in.writeDirect(ctx, tx); err != nil {
		return err
	}
	if err := ids.store(ctx, tx, in.now()); err != nil {
		return err
	}
	for _, call := range in.calls {
		if call.also != nil && call.refusal == nil {
			if err := call.also(ctx, tx); err != nil {
				return err
			}
		}
	}
	return in.writeBuffered(ctx, tx)
}

// openParcels decides which way each topic's events go.
func (in *intake) openParcels(ctx context.Context, tx *db.Tx) error {
	sizes := map[*parcel]int{}
	for _, call := range in.calls {
		for _, t := range call.topics {
			p := in.byName[t.Name]
			if p == nil {
				p = &parcel{topic: t}
				in.byName[t.Name], in.parcels = p, append(in.parcels, p)
			}
			sizes[p]++
		}
	}
	// One order, so that two transactions do not deadlock in the sinks' tables.
	slices.SortFunc(in.parcels, func(a, b *parcel) int { return compareTopics(a.topic, b.topic) })
	for _, p := range in.parcels {
		p.events = make([]Event, 0, sizes[p])
		eligible := p.takesDirect() && !in.diverted[p.topic]
		if p.direct = eligible && p.health.ok(); p.direct {
			continue
		}
		total, err := in.recentTotal(ctx, tx, p.Name)
		if err != nil {
			return err
		}
		p.waiting, p.direct = total.waiting, eligible && p.health.recovered(in.now(), total.promptAt)
	}
	return nil
}

// admit puts a call's new events in their parcels, unless a buffer has no room
// for them. An empty buffer always has, so that no call is refused for ever.
func (in *intake) admit(call *intakeCall, ids *idSet) {
	call.refusal = nil
	claimed := len(ids.fresh)
	var touched []*parcel
	for i, t := range call.topics {
		p := in.byName[t.Name]
		if len(p.events) == p.kept && p.repeats == p.keptRepeats {
			touched = append(touched, p)
		}
		if call.events[i].ID != "" {
			if call.repeats[i] = !ids.claim(call.digests[i]); call.repeats[i] {
				p.repeats++
				continue
			}
		}
		p.events = append(p.events, call.events[i])
		if !p.direct && p.waiting+int64(p.kept) > 0 && p.waiting+int64(len(p.events)) > p.bufferLimit() {
			call.refusal = errFull(p.Name)
			ids.release(claimed)
			break
		}
	}
	for _, p := range touched {
		if call.refusal != nil {
			p.events, p.repeats = p.events[:p.kept], p.keptRepeats
		}
		p.kept, p.keptRepeats = len(p.events), p.repeats
	}
}

// writeBuffered enqueues what did not go to a sink, and tallies everything.
func (in *intake) writeBuffered(ctx context.Context, tx *db.Tx) error {
	var chunks []pawl.Request
	var tallies []tally
	var direct, buffered, repeats int64
	now := in.now()
	for _, p := range in.parcels {
		n := int64(len(p.events))
		t := tally{at: now, topic: p.Name, received: n, repeats: p.repeats}
		if p.direct && n > 0 {
			t.delivered, t.deliveredAt = n, now
		} else {
			t.waiting, chunks = n, append(chunks, requestsFor(queueOf(p.Name), p.events, chunkEvents, chunkBytes)...)
		}
		if n+p.repeats > 0 {
			tallies = append(tallies, t)
		}
		direct, buffered, repeats = direct+t.delivered, buffered+t.waiting, repeats+t.repeats
	}
	if len(chunks) > 0 {
		if _, err := in.client.EnqueueTx(system.Allow(ctx), tx, chunks...); err != nil {
			return err
		}
	}
	if len(tallies) > 0 {
		tx.AfterCommit(func() {
			in.counters.commits.Add(1)
			in.counters.direct.Add(direct)
			in.counters.buffered.Add(buffered)
			in.counters.repeats.Add(repeats)
		})
	}
	return in.tally(ctx, tx, tallies...)
}
