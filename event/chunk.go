package event

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/pawl/pawl"
)

// A chunk is a job in a topic's queue. Its limits keep a claim close to its own.
const (
	chunkEvents = 1000
	chunkBytes  = 256 << 10
)

// requestsFor packs events of one topic into jobs of at most so many events and
// bytes, each a [QueuedBatch]. Package json would parse the parameters again, and respace them.
func requestsFor(queue string, events []Event, most, bytes int) (requests []pawl.Request) {
	const end = "]}"
	for len(events) > 0 {
		payload := make([]byte, 0, min(bytes, sizeOf(events[:min(most, len(events))])))
		payload = append(appendString(append(payload, `{"topic":`...), events[0].Topic), `,"events":[`...)
		payload = appendEvent(payload, &events[0])
		n := 1
		for ; n < min(most, len(events)); n++ {
			longer := appendEvent(append(payload, ','), &events[n])
			if len(longer)+len(end) > bytes {
				break
			}
			payload = longer
		}
		requests = append(requests, pawl.Request{Queue: queue, Payload: append(payload, end...)})
		events = events[n:]
	}
	return requests
}

// appendEvent leaves out the topic of an event that is on its way into the buffer.
func appendEvent(b []byte, e *Event) []byte {
	b = append(b, '{')
	if e.ID != "" {
		b = append(appendString(append(b, `"id":`...), e.ID), ',')
	}
	if e.Key != "" {
		b = append(appendString(append(b, `"key":`...), e.Key), ',')
		b = append(appendString(append(b, `"topic":`...), e.Topic), ',')
	}
	if e.UserID != "" {
		b = append(appendString(append(b, `"user_id":`...), e.UserID), ',')
	}
	b = e.Time.UTC().AppendFormat(append(b, `"timestamp":"`...), time.RFC3339Nano)
	return append(append(append(b, `","params":`...), e.Params...), '}')
}

func appendString(b []byte, s string) []byte {
	start := len(b) + 1
	b = append(append(b, '"'), s...)
	if !slices.ContainsFunc(b[start:], func(c byte) bool { return c < ' ' || c == '"' || c == '\\' }) {
		return append(b, '"')
	}
	quoted, _ := json.Marshal(s) // a string always encodes
	return append(b[:start-1], quoted...)
}
