package event

import (
	"context"
	"errors"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

// Sink stores a topic's events in the hub's own database, and so exactly once.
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

// outsideSink is a table in another database.
type outsideSink struct {
	buffered
	table *tableSink
}

// queueSink is not written directly, or each small commit would be a job.
type queueSink struct {
	buffered
	name string
}

func (s queueSink) check(field string) error {
	if strings.HasPrefix(s.name, system.Prefix) {
		return invalid(field, "must not begin with %q: those names are Pawl's own", system.Prefix)
	}
	return pawl.CheckName(field, s.name)
}

// SinkKind is a sort of sink.
type SinkKind string

// The kinds of sink.
const (
	KindOwn     SinkKind = "own" // Pawl's own table
	KindTable   SinkKind = "table"
	KindQueue   SinkKind = "queue"
	KindHandler SinkKind = "handler"
	KindCustom  SinkKind = "custom"
	// KindUnknown is that of a topic which this node does not have.
	KindUnknown SinkKind = "unknown"
)

// describe returns a sink's kind, and the name of its table or queue.
func describe(sink Sink) (SinkKind, string) {
	switch sink := sink.(type) {
	case nil:
		return KindOwn, ""
	case *tableSink:
		return KindTable, sink.name
	case outsideSink:
		return KindTable, sink.table.name
	case queueSink:
		return KindQueue, sink.name
	case handlerSink:
		return KindHandler, ""
	}
	return KindCustom, ""
}
