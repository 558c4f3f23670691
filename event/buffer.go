package event

import "context"

// Buffer keeps events outside the database until the hub feeds them in, so that
// [Hub.Add] goes on while the database is down. Package redis has one.
type Buffer interface {
	// Append durably stores events, which are valid and name their topics, all or
	// none. If that would take a topic past limit(topic) events, the error
	// matches [ErrFull].
	Append(ctx context.Context, events []Event, limit func(topic string) int64) error
	// Backlog returns how many events each topic has in the buffer.
	Backlog(ctx context.Context) (map[string]int64, error)
}
