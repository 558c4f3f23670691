package event

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
)

// Buffer keeps events outside the database until the hub feeds them in, so that
// [Hub.Add] goes on while the database is down. Package redis has one.
//
// hub names one database's share of the buffer. A buffer may repeat an entry, or
// keep one whose append failed: the database remembers the ids that it has had.
type Buffer interface {
	// Ready returns nil if appends are likely to work.
	Ready(ctx context.Context) error
	// Append durably stores entries, all or none. It stores none, and returns
	// [ErrFull], if a topic that has a backlog would have more than limit(topic) events.
	Append(ctx context.Context, hub string, entries []Entry, limit func(topic string) int64) error
	// Oldest returns a topic's first entries: all, or until they reach so many events or bytes of bodies.
	Oldest(ctx context.Context, hub, topic string, events, bytes int) ([]Entry, error)
	// Remove deletes entries from Oldest, if they are still there.
	Remove(ctx context.Context, hub, topic string, entries []Entry) error
	// Backlog returns how many events each topic has, and leaves out no topic that has entries.
	Backlog(ctx context.Context, hub string) (map[string]int64, error)
}

// Entry is some of one topic's events in a [Buffer].
type Entry struct {
	// ID is never given to another entry.
	ID, Topic string
	// Count is how many events Body has.
	Count int
	Body  []byte
	// Place is the buffer's own, from Oldest to Remove.
	Place string
}

// entryFormat begins a body. Each event follows as its time, and three fields with their lengths.
const entryFormat = 1

// pack makes entries of the calls' events. Their ids rise with now, which keeps an index of them compact.
func pack(calls []*intakeCall, now int64) (entries []Entry) {
	open := map[string]int{}
	for _, call := range calls {
		for i := range call.events {
			e := &call.events[i]
			at, found := open[e.Topic]
			if !found || entries[at].Count == chunkEvents || len(entries[at].Body) >= chunkBytes {
				at, open[e.Topic] = len(entries), len(entries)
				entries = append(entries, Entry{ID: fmt.Sprintf("%011x%.20s", now, rand.Text()), Topic: e.Topic, Body: []byte{entryFormat}})
			}
			body := binary.AppendVarint(entries[at].Body, e.Time.UnixMilli())
			entries[at].Body = appendField(appendField(appendField(body, e.ID), e.UserID), e.Params)
			entries[at].Count++
		}
	}
	return entries
}

func appendField[T ~string | ~[]byte](body []byte, field T) []byte {
	return append(binary.AppendUvarint(body, uint64(len(field))), field...)
}

var errUnreadable = errors.New("an entry in the buffer is damaged, or from a newer Pawl")

// unpack appends the entry's events, whose parameters are parts of its body.
func (entry Entry) unpack(events []Event) ([]Event, error) {
	if len(entry.Body) == 0 || entry.Body[0] != entryFormat {
		return nil, errUnreadable
	}
	for rest := entry.Body[1:]; len(rest) > 0; {
		millis, n := binary.Varint(rest)
		if n <= 0 {
			return nil, errUnreadable
		}
		rest = rest[n:]
		var fields [3][]byte
		for i := range fields {
			length, n := binary.Uvarint(rest)
			if n <= 0 || length > uint64(len(rest)-n) {
				return nil, errUnreadable
			}
			fields[i], rest = rest[n:][:length:length], rest[n:][length:]
		}
		events = append(events, Event{Topic: entry.Topic, Time: timeOf(millis), ID: string(fields[0]), UserID: string(fields[1]), Params: fields[2]})
	}
	return events, nil
}
