package api

import (
	"bytes"
	"compress/gzip"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
)

const addEvents = "POST /v1/events"

// withTopics has the topics login (1), signup and segment in Pawl's own table,
// held, whose two events wait for ever, and the write key "public-key".
func withTopics(t *testing.T, adjust ...func(*SegmentOptions)) fixture {
	return onSQLite(t, func(o *Options) {
		var err error
		o.Events, err = event.New(t.Context(), o.Engine, event.Config{Topics: []event.Topic{
			{Name: "login", ID: 1}, {Name: "signup"}, {Name: "segment"}, {Name: "held", Sink: event.ToHandler(), BufferLimit: 2},
		}})
		must(t, err)
		o.Segment = &SegmentOptions{WriteKeys: []string{writeKey}, Topic: "segment", Claims: map[string]string{"Signed Up": "signup", "Held": "held"}}
		for _, change := range adjust {
			change(o.Segment)
		}
	})
}

func (f fixture) stored(topic string) []event.Stored {
	f.t.Helper()
	events, _, err := f.Events.Search(f.t.Context(), event.Filter{Topic: topic}, pawl.Page{Limit: pawl.MaxBatch})
	must(f.t, err)
	return events
}

func (f fixture) expectStored(topic string, n int) []event.Stored {
	f.t.Helper()
	events := f.stored(topic)
	if len(events) != n {
		f.t.Fatalf("topic %s has %d events, want %d: %+v", topic, len(events), n, events[:min(len(events), 5)])
	}
	return events
}

var gzipped = []string{"Content-Encoding", "gzip"}

func deflate(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = writer.Write([]byte(text))
	must(t, writer.Close())
	return packed.String()
}

func TestEventsComeInAndAreListed(t *testing.T) {
	f := withTopics(t)
	const first = `{"id":"a","eventTopic":1,"userId":9007199254740993,"timestamp":1700000000123,"eventParams":"{\"n\":12345678901234567890}"}`
	f.expect(addEvents, first, 202, `{"accepted":1,"rejected":[]}`)
	f.expect(addEvents, `[`+first+`,{"params":1},{"topic":"1","params":" "},{"topic":"login","params":"{oops"},{"topic":"nope","params":1},{"topic":"login","params":{}}]`,
		202, `{"accepted":2,"rejected":[{"index":1,"error":"topic is required"},{"index":2,"error":"params must not be blank"},{"index":3,"error":"params must be valid JSON`)
	f.check(
		exchange{request: addEvents, body: deflate(t, "{oops\r\n\r\n"+`{"topic":"signup","params":1}`), header: gzipped, status: 202, has: `{"accepted":1,"rejected":[{"index":0,`},
		exchange{request: addEvents, body: "{oops", status: 400, has: "malformed JSON at byte 1"},
		exchange{request: addEvents, body: "{oops", header: gzipped, status: 400, has: "not valid gzip"},
		exchange{request: addEvents, body: deflate(t, first)[:60], header: gzipped, status: 400, has: "not valid gzip"},
		exchange{request: addEvents, body: first, header: []string{"Content-Encoding", "br"}, status: 415},
		exchange{request: addEvents, body: strings.Repeat("1\n", 10_001) + first, status: 400},
		exchange{request: addEvents, body: strings.Repeat(first+"\n", 10_001), status: 413, has: "at most 10000 events"},
	)
	f.expectStored("login", 2)
	f.expect("GET /v1/events?topic=1&user_id=9007199254740993", "", 200,
		`{"items":[{"id":"a","topic":"login","user_id":"9007199254740993","timestamp":"2023-11-14T22:13:20.123Z","params":{"n":12345678901234567890},`)
	f.check(exchange{request: "GET /v1/events?since=2024-01-01T00:00:00Z", status: 200, has: `"signup"`, lacks: `"id":"a"`})
	f.check(exchange{request: "GET /v1/events/tail?limit=1", status: 200, has: `"signup"`, lacks: `"login"`})
	f.expect("GET /v1/events/counts", "", 200, `{"topics":{"held":0,"login":2,"segment":0,"signup":1}}`)
	f.expect("GET /metrics", "", 200, `pawl_events_total{outcome="rejected",source="api"} 5`)
}

func TestAKeyTracksOnlyItsTopics(t *testing.T) {
	f := withTopics(t)
	f.withKey("app", "track:login").expect(addEvents, `[{"topic":1,"params":1},{"topic":"signup","params":1},{"topic":"login","params":1}]`, 202,
		`it needs the scope track:signup"}]}`)
	f.expectStored("login", 2)
	f.expectStored("signup", 0)
}

func TestAFullTopicStoresNothingOfARequest(t *testing.T) {
	f := withTopics(t)
	const held = `{"topic":"held","params":1}`
	f.expect(addEvents, held+"\n"+held, 202, `"accepted":2`)
	if got := f.expect(addEvents, `{"topic":"login","params":1}`+"\n"+held, 429, "topic_full"); got.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	f.as("").expect("POST /v1/batch", batchOf(track("Signed Up", "1"), track("Held", "2")), 429, "topic_full")
	f.expectStored("", 0)
	f.expect("GET /v1/events/topics", "", 200, `"backlog":2,"buffer_limit":2`)
}

func TestGzipBombsAreRefusedInLittleMemory(t *testing.T) {
	f := withTopics(t)
	mebibyte := deflate(t, strings.Repeat(" ", 1<<20))
	padded := func(n int) string { return strings.Repeat(mebibyte, n) + deflate(t, `{"topic":"login","params":1}`) }
	f.capacity.bytes.shrink(8 << 20) // of which a key has half
	f.check(
		exchange{request: addEvents, body: padded(1024), header: gzipped, status: 413, has: "inflates past"},
		exchange{request: addEvents, body: padded(5), header: gzipped, status: 429, has: "bytes of bodies"},
		exchange{request: addEvents, body: padded(2) + "junk", header: gzipped, status: 400, has: "not valid gzip"},
		exchange{request: addEvents, body: padded(2), header: gzipped, status: 202, has: `"accepted":1`},
	)
	eventually(t, func() bool { return f.capacity.bytes.inUse() == 0 })
}

func TestLargeGzipBodiesTakeTurns(t *testing.T) {
	f := withTopics(t)
	small := deflate(t, `{"topic":"login","params":1}`)
	large := strings.Repeat(deflate(t, strings.Repeat(" ", 1<<20)), 2) + small
	must(t, f.capacity.inflating.Acquire(t.Context(), inflatedTogether-1))
	var sending sync.WaitGroup
	sending.Go(func() { f.check(exchange{request: addEvents, body: large, header: gzipped, status: 202}) })
	eventually(t, func() bool { return !f.capacity.inflating.TryAcquire(0) }) // it fails while anyone waits
	f.check(exchange{request: addEvents, body: small, header: gzipped, status: 202})
	f.expectStored("login", 1)
	f.capacity.inflating.Release(inflatedTogether - 1)
	sending.Wait()
	if f.expectStored("login", 2); !f.capacity.inflating.TryAcquire(inflatedTogether) {
		t.Error("the turn was not given back")
	}
}

func TestTrackCallsAreFoundByName(t *testing.T) {
	f := withTopics(t)
	f.as("").expect("POST /v1/batch", batchOf(track("Left", "1"), track("Left early", "2"), `{"type":"track","userId":"u","event":"\u8d2d\u4e70 \"\u003ca>"}`,
		`{"type":"page","userId":"u","event":"Left"}`, `{"userId":"u","properties":{"event":"Left"},"event":"购买 \"<a>","type":"track"}`), 200, `"accepted":5`)
	for name, want := range map[string]int{"Left": 1, `购买 "<a>`: 2, "left": 0} {
		for _, path := range []string{"/v1/events", "/v1/events/tail"} {
			if got := f.expect("GET "+path+"?event="+url.QueryEscape(name), "", 200, ""); strings.Count(got.body, `"seq"`) != want {
				t.Errorf("%s for %s gives %s, want %d events", path, name, got.body, want)
			}
		}
	}
}
