package event

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

// Sink stores a topic's events in the hub's own database, and so exactly once.
// If it is a [fmt.Stringer], that describes it in [TopicStats].
type Sink interface {
	// Write stores events, all of one topic, in tx. It may be called from several
	// goroutines, and again after a rollback. It must make no outside calls, return
	// every error from tx, return when ctx ends, and neither change nor keep events.
	Write(ctx context.Context, tx *db.Tx, events []Event) error
}

// SinkFunc is a function as a [Sink].
type SinkFunc func(ctx context.Context, tx *db.Tx, events []Event) error

// Write calls f.
func (f SinkFunc) Write(ctx context.Context, tx *db.Tx, events []Event) error {
	return f(ctx, tx, events)
}

// ToHandler keeps a topic's events in the buffer for [Handle]. They wait until
// some node has a handler for them.
func ToHandler() Sink { return handlerSink{} }

// ToQueue makes each batch a job in a queue, with a [QueuedBatch] as its payload.
// A batch that is too large for one job becomes several.
func ToQueue(name string) Sink { return queueSink{name: name} }

// ToOutside gives batches from the buffer to send, outside any transaction, and
// so at least once: see [Event.Key]. The description is for [TopicStats].
func ToOutside(description string, send func(ctx context.Context, events []Event) error) Sink {
	return outsideSink{description: description, send: send}
}

// QueuedBatch is the payload of a job from [ToQueue].
type QueuedBatch struct {
	Topic  string  `json:"topic"`
	Events []Event `json:"events"`
}

// buffered marks the sinks that take events only from the buffer.
type buffered struct{}

func (buffered) Write(context.Context, *db.Tx, []Event) error {
	return errors.New("this sink works only as a topic's own, and cannot be wrapped")
}

type handlerSink struct{ buffered }

func (handlerSink) String() string { return "handler" }

type outsideSink struct {
	buffered
	description string
	send        func(context.Context, []Event) error
}

func (s outsideSink) String() string { return s.description }

// queueSink is not written directly, or each small commit would be a job.
type queueSink struct {
	buffered
	name string
}

func (s queueSink) String() string { return "queue " + s.name }

func (s queueSink) check(field string) error {
	if strings.HasPrefix(s.name, system.Prefix) {
		return invalid(field, "must not begin with %q: those names are Pawl's own", system.Prefix)
	}
	return pawl.CheckName(field, s.name)
}

func describe(sink Sink) string {
	switch sink := sink.(type) {
	case nil:
		return "table pawl_events"
	case fmt.Stringer:
		return sink.String()
	}
	return "custom"
}
