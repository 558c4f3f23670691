package event

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
)

// Typed is an event with its parameters decoded. Event.Params has their JSON.
type Typed[T any] struct {
	Event
	Params T
}

// Batch is some of one topic's events, as a handler sees them.
type Batch[T any] struct {
	Topic  string
	Events []Typed[T]

	onDone []write
}

// OnDone has fn run in the transaction that takes the batch out of the buffer,
// if the handler succeeds. What fn writes therefore happens exactly once, and an
// error from it fails the batch. It may be run again after a rollback, so it must
// make no outside calls, and return every error from tx. Its context ends after
// a minute, or after 5 seconds on SQLite.
func (b *Batch[T]) OnDone(fn func(ctx context.Context, tx *db.Tx) error) {
	b.onDone = append(b.onDone, fn)
}

// Handle has [pawl.Client.Run] call handler with the batches of a topic whose
// sink is [ToHandler], one at a time in each process.
//
// After an error or a panic the events come again, in other batches, so outside
// calls should carry [Event.Key]. [pawl.Permanent] says that the batch has a bad
// event, which is found and becomes a dead letter at once, as does one whose
// parameters are not a T. [pawl.Unavailable] makes the topic wait, and blames no
// event; so do [pawl.RetryIn] and [pawl.NotBefore].
func Handle[T any](hub *Hub, topic string, handler func(ctx context.Context, batch *Batch[T]) error) error {
	t := hub.topics.get(topic)
	if t == nil || t.Sink != ToHandler() {
		return invalid("topic", "%q must be listed with the sink event.ToHandler()", topic)
	}
	started := hub.dispatch(t, func(ctx context.Context, events []Event) ([]write, error) {
		batch := &Batch[T]{Topic: t.Name, Events: make([]Typed[T], len(events))}
		for i, e := range events {
			batch.Events[i].Event = e
			if err := json.Unmarshal(e.Params, &batch.Events[i].Params); err != nil {
				return nil, pawl.Permanent(fmt.Errorf("decode the parameters: %w", err))
			}
		}
		err := handler(ctx, batch)
		return batch.onDone, err
	})
	if !started {
		return invalid("topic", "%q already has a handler", topic)
	}
	return nil
}
