package event

import (
	"context"
	"errors"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
)

var errPending = errors.New("not built yet")

// Hub takes events in and hands them on. It is safe for concurrent use.
type Hub struct {
	client *pawl.Client
	store  *db.Store
	buffer Buffer
}

// New returns the hub of client, which can have only one, after creating or upgrading its tables.
func New(ctx context.Context, client *pawl.Client, config Config) (*Hub, error) {
	return &Hub{client: client, store: client.Store(), buffer: config.Buffer}, config.Check()
}

// Add stores events, and returns once they are committed, with a result for
// each. A bad event is rejected by itself. With an error, such as [ErrFull],
// none is stored, except that after [pawl.ErrUnknown] all may be.
func (h *Hub) Add(ctx context.Context, events ...Event) ([]Result, error) { return nil, errPending }

// feed commits events from a [Buffer] as Add does without one, and runs also in
// that transaction, after the sinks. If also fails, nothing is stored and feed
// returns its error. It returns [ErrFull] while a topic's jobs are at its limit.
func (h *Hub) feed(ctx context.Context, events []Event, also func(context.Context, *db.Tx) error) error {
	return errPending
}

// Topic returns a topic by its name or numeric id, if this node knows it.
func (h *Hub) Topic(name string) (Topic, bool) { return Topic{}, false }

// Typed is an event with its parameters decoded. Event.Params has their JSON.
type Typed[T any] struct {
	Event
	Params T
}

// Batch is some of one topic's events, as a handler sees them.
type Batch[T any] struct {
	Topic  string
	Events []Typed[T]
}

// OnDone has fn run in the transaction that takes the batch out of the buffer, and so exactly once.
func (b *Batch[T]) OnDone(fn func(ctx context.Context, tx *db.Tx) error) {}

// Handle has [pawl.Client.Run] call handler with the batches of a topic whose sink is [ToHandler].
func Handle[T any](hub *Hub, topic string, handler func(ctx context.Context, batch *Batch[T]) error) error {
	return errPending
}

// Filter chooses events in Pawl's own table. A zero field matches all.
type Filter struct {
	// Topic is a name or a numeric id.
	Topic  string
	UserID string
	// From and Before bound the events' own times: From <= Time < Before.
	From, Before time.Time
}

// Stored is an event in Pawl's own table.
type Stored struct {
	Event
	// Seq rises as events are stored.
	Seq      int64     `json:"seq,string"`
	StoredAt time.Time `json:"stored_at"`
}

// Search returns a page of the events in Pawl's own table, the latest Time first, and the next page's cursor.
func (h *Hub) Search(ctx context.Context, filter Filter, page pawl.Page) (events []Stored, next string, err error) {
	return nil, "", errPending
}

// Tail returns up to limit of the events that were stored last, with a Seq above after, the last first.
func (h *Hub) Tail(ctx context.Context, filter Filter, after int64, limit int) ([]Stored, error) {
	return nil, errPending
}

// TopicStats is a topic's counts, across all nodes and for all time.
type TopicStats struct {
	Name  string `json:"name"`
	ID    int64  `json:"id,omitempty"`
	Title string `json:"title,omitempty"`
	// Sink describes the sink, and is empty for a topic that this node does not have.
	Sink string `json:"sink"`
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
	// Trouble is the sink's error while it is taken to be down.
	Trouble  string `json:"trouble,omitempty"`
	Queue    string `json:"queue"`
	BadQueue string `json:"bad_queue"`
}

// Stats returns the counts of every topic that is listed or has had events, by name.
func (h *Hub) Stats(ctx context.Context) ([]TopicStats, error) { return nil, errPending }

// Minute is what a topic took in and gave out in the minute that begins At.
type Minute struct {
	At        time.Time `json:"at"`
	Topic     string    `json:"topic"`
	Received  int64     `json:"received"`
	Delivered int64     `json:"delivered"`
}

// History returns the minutes of the last period, up to 7 days, in which a topic had events, oldest first.
func (h *Hub) History(ctx context.Context, period time.Duration) ([]Minute, error) {
	return nil, errPending
}

// Reject is an event that was refused, kept for an operator because its sender will not look.
type Reject struct {
	// At is set by Pawl.
	At time.Time `json:"at"`
	// Source says how it came, such as "segment".
	Source string `json:"source"`
	Reason string `json:"reason"`
	// Body is what was sent, cut to 2 KiB. It must hold no secret.
	Body string `json:"body"`
}

// KeepRejects stores rejects. Only the latest 1,000 are kept.
func (h *Hub) KeepRejects(ctx context.Context, rejects ...Reject) error { return errPending }

// Rejects returns up to limit of the kept rejects, the latest first.
func (h *Hub) Rejects(ctx context.Context, limit int) ([]Reject, error) { return nil, errPending }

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

// Counters makes no call to the database.
func (h *Hub) Counters() Counters { return Counters{} }
