package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl"
)

const (
	// MaxParams is the size in bytes of the largest parameters of an event.
	MaxParams = 64 << 10

	maxID    = 256
	maxDepth = 1000
	// lastMilli ends the year 9999, after which RFC 3339 has no times.
	lastMilli = 253402300799999
)

var (
	// ErrFull is returned when a topic's buffer has no room for a call's events.
	// Nothing from that call is stored.
	ErrFull = errors.New("the buffer is full")
	// ErrOverloaded is returned when 32 MiB of events already wait for their
	// commit in this process. Nothing from that call is stored.
	ErrOverloaded = errors.New("too many events are waiting to be committed")
)

// Event is one thing that happened.
type Event struct {
	// ID is optional, and up to 256 bytes. For at least 24 hours, a topic drops
	// further events with the same one.
	ID string `json:"id,omitempty"`
	// Topic is a topic's name. [Hub.Add] also takes its numeric id, in decimal.
	Topic string `json:"topic"`
	// UserID is optional, and up to 256 bytes.
	UserID string `json:"user_id,omitempty"`
	// Time is kept to the millisecond. Zero means now.
	Time time.Time `json:"timestamp"`
	// Params is any JSON but null. It is kept byte for byte, less the space around it.
	Params json.RawMessage `json:"params"`
	// Key is set by Pawl on events that leave the buffer. It is the same in every
	// attempt, and no other event anywhere has it: give it to services that drop repeats.
	Key string `json:"key,omitempty"`
}

// Result is what became of one event given to [Hub.Add].
type Result struct {
	// Err, if set, is a [*pawl.InvalidError] that says why the event was rejected.
	Err error
	// Repeat reports that the event was accepted and dropped, because its topic
	// has had its ID. With a [Buffer], repeats are dropped later and not reported.
	Repeat bool
}

// check expects trimmed parameters, and a time.
func (e *Event) check() error {
	switch {
	case e.Topic == "":
		return invalid("topic", "is required")
	case len(e.Params) == 0 || string(e.Params) == "null":
		return invalid("params", "must not be blank")
	case len(e.Params) > MaxParams:
		return invalid("params", "is %d bytes, and the limit is %d", len(e.Params), MaxParams)
	case tooDeep(e.Params):
		return invalid("params", "must not nest more than %d deep", maxDepth)
	case !utf8.Valid(e.Params) || !json.Valid(e.Params):
		return invalid("params", "must be valid JSON in UTF-8")
	case e.Time.Unix() < 0 || e.Time.Unix() > lastMilli/1000:
		return invalid("timestamp", "must be in the years 1970 to 9999")
	}
	if err := checkID("id", e.ID); err != nil {
		return err
	}
	return checkID("user_id", e.UserID)
}

func checkID(field, id string) error {
	if len(id) > maxID {
		return invalid(field, "is %d bytes, and the limit is %d", len(id), maxID)
	}
	if !utf8.ValidString(id) {
		return invalid(field, "must be valid UTF-8")
	}
	return nil
}

// tooDeep keeps parameters readable inside a job's payload, since parsers limit nesting.
func tooDeep(params []byte) bool {
	if len(params) <= 2*maxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(params) && depth <= maxDepth; i++ {
		switch c := params[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxDepth
}

func trimSpace(params []byte) []byte { return bytes.Trim(params, " \t\r\n") }

// size is about what the event takes in memory.
func (e *Event) size() int { return 128 + len(e.ID) + len(e.UserID) + len(e.Params) }

func sizeOf(events []Event) (size int) {
	for i := range events {
		size += events[i].size()
	}
	return size
}

func invalid(field, format string, args ...any) error {
	return &pawl.InvalidError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

func timeOf(millis int64) time.Time { return time.UnixMilli(millis).UTC() }
