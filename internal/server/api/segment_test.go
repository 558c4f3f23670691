package api

import (
	"encoding/base64"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/intake"
)

const writeKey = "public-key"

func track(name, id string) string {
	return fmt.Sprintf(`{"type":"track","event":%q,"userId":"u","messageId":%q}`, name, id)
}

func batchOf(messages ...string) string {
	return `{"writeKey":"` + writeKey + `","batch":[` + strings.Join(messages, ",") + `]}`
}

func basic(user string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"))}
}

func (f fixture) rejects() []event.Reject {
	rejects, err := f.Events.Rejects(f.t.Context(), pawl.MaxBatch)
	must(f.t, err)
	return rejects
}

func TestSegmentPathsAndKeys(t *testing.T) {
	f := withTopics(t)
	public := f.at(f.Public).as("")
	const bare, keyed = `{"event":"e","userId":"u"}`, `{"event":"e","userId":"u","writeKey":"` + writeKey + `"}`
	for _, kind := range append([]string{"batch"}, intake.MessageTypes...) {
		for _, path := range []string{"/v1/" + kind, "/v1/" + kind[:1], "/" + kind[:1]} {
			body, want := keyed, kind
			if kind == "batch" {
				body, want = batchOf(track("e", "")), "track"
			}
			public.expect("POST "+path, body, 200, `{"success":true,"accepted":1,"rejected":[]}`)
			f.check(exchange{request: "GET /v1/events/tail?limit=1", status: 200, has: `"params":{"type":"` + want + `"`, lacks: writeKey})
			got := public.check(exchange{request: "OPTIONS " + path, header: []string{"Origin", "https://shop.example"}, status: 204})
			if origin := got.header.Get("Access-Control-Allow-Origin"); origin != "https://shop.example" {
				t.Errorf("%s allows %q", path, origin)
			}
		}
	}
	public.check(
		exchange{request: "POST /v1/track", body: bare, header: basic(writeKey), status: 200},
		exchange{request: "POST /v1/track", body: deflate(t, keyed), header: gzipped, status: 200},
		exchange{request: "POST /v1/track", body: bare, status: 401},
		exchange{request: "POST /v1/track", body: bare, header: basic(adminSecret), status: 401},
	)
	public.as("a-token").expect("POST /v1/track", keyed, 200, "")
	f.expectStored("segment", 24)
	if rejects := f.rejects(); len(rejects) != 1 || !strings.Contains(rejects[0].Reason, "write key") {
		t.Errorf("two wrong keys left %+v", rejects)
	}
	f.expect("GET /openapi.json", "", 200, `"segmentBatch"`)
}

func TestAWriteKeyReachesNothingPrivate(t *testing.T) {
	f := withTopics(t)
	f.as(writeKey).expect(addEvents, `{"topic":"login","params":1}`, 401, "")
	f.as("").check(exchange{request: "GET /v1/events", header: basic(writeKey), status: 401})
	body := batchOf(track("login", "1"), track("1", "2"), track("new", "3"), track("Signed Up", "order-7"))
	for range 2 {
		f.as("").expect("POST /v1/batch", body, 200, `"accepted":4`)
	}
	f.expect(addEvents, `{"id":"order-7","topic":"signup","params":1}`, 202, `"accepted":1`)
	f.expect("GET /v1/events/counts", "", 200, `{"topics":{"held":0,"login":0,"segment":3,"signup":2}}`)
}

func TestSegmentRejectsAreKeptWithinBounds(t *testing.T) {
	f := withTopics(t)
	public := f.as("")
	big := `{"type":"page","userId":"u","name":` + stringOfSize(intake.MaxMessage) + `}`
	public.check(
		exchange{request: "POST /v1/track", body: `{"writeKey":"` + writeKey + `","event":"nobody's"}`, status: 200, has: `"accepted":0`},
		exchange{request: "POST /v1/batch", body: batchOf(track("e", "1"), big), status: 200, has: `"accepted":1,"rejected":[{"index":1`},
		exchange{request: "POST /v1/batch", body: batchOf("{oops"), status: 400},
		exchange{request: "POST /v1/page", body: big, header: basic(writeKey), status: 400, has: "32768 bytes"},
		exchange{request: "POST /v1/batch", body: batchOf(stringOfSize(maxSegmentBatch)), header: basic(writeKey), status: 400, has: "512000 bytes"},
		exchange{request: "POST /v1/batch", body: deflate(t, batchOf(stringOfSize(maxSegmentBatch))), header: append(basic(writeKey), gzipped...), status: 400, has: "inflates"},
	)
	f.check(exchange{request: "GET /v1/events/rejects", status: 200, has: "nobody's", lacks: writeKey})
	if n := len(f.rejects()); n != 6 {
		t.Errorf("%d rejects are kept", n)
	}
	public.expect("POST /v1/batch", batchOf(strings.Repeat("1,", 500)+"1"), 200, `"accepted":0`)
	if n := len(f.rejects()); n < 20 || n > 25 {
		t.Errorf("after a flood from one address, %d rejects are kept", n)
	}
}

func TestOneAddressCannotUseUpAWriteKey(t *testing.T) {
	f := onSQLite(t, func(o *Options) {
		o.Proxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
		o.Segment = &SegmentOptions{
			WriteKeys: []string{writeKey}, Topic: "segment", AddressRate: pawl.Rate{Limit: 2, Per: time.Hour}, KeyRate: pawl.Rate{Limit: 7, Per: time.Hour},
		}
	})
	from := func(address string, status int) answer {
		t.Helper()
		body := batchOf(track("e", ""), track("e", ""), track("e", ""))
		return f.as("").check(exchange{request: "POST /v1/batch", body: body, header: []string{"X-Forwarded-For", address}, status: status})
	}
	from("192.0.2.1", 200) // a batch may be larger than the burst
	for range 10 {
		got := from("192.0.2.1", 429)
		if wait, _ := time.ParseDuration(got.header.Get("Retry-After") + "s"); wait < 29*time.Minute || wait > 30*time.Minute || got.header.Get("Access-Control-Allow-Origin") == "" {
			t.Fatalf("the refusal has %v", got.header)
		}
	}
	from("192.0.2.2", 200)
	from("192.0.2.3", 200)
	from("192.0.2.4", 429)
	f.expectStored("segment", 9)
}
