package intake

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/input"
)

var arrival = Arrival{At: time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC), Topic: "segment", Claims: map[string]string{"Signed Up": "signup"}}

func open(body, kind string, arrival Arrival) (*Batch, error) {
	var b Batch
	envelope, err := ReadEnvelope([]byte(body), kind)
	if err == nil {
		err = envelope.Open(arrival, &b)
	}
	return &b, err
}

const mixedBatch = `{"batch":[
	{"type":"track","event":"Signed Up","userId":9007199254740993,"messageId":"m1","context":{"ip":"own","os":1}},
	{"type":"track","event":"login","anonymousId":"anon","writeKey":"k","integrations":{"All":false}},
	{"type":"page","event":"Signed Up","userId":"u","topic":"login","context":null},
	{"type":"track","userId":"u"},
	{"type":"identify"},
	{"userId":"u"},
	{"type":"identify","userId":"u","timestamp":"yesterday"},
	[]
],"context":{"ip":"shared","app":2},"writeKey":"k"}`

func TestBatchOfSegment(t *testing.T) {
	const at, shared = "|2030-01-02T12:00:00Z|", `"context":{"ip":"shared","app":2}`
	want := []string{
		"signup|segment:m1|9007199254740993" + at +
			`{"type":"track","event":"Signed Up","userId":9007199254740993,"messageId":"m1","context":{"ip":"own","os":1,"app":2}}`,
		"segment||anon" + at + `{"type":"track","event":"login","anonymousId":"anon",` + shared + `,"integrations":{"All":false}}`,
		"segment||u" + at + `{"type":"page","event":"Signed Up","userId":"u","topic":"login",` + shared + `}`,
		"! event is required", "! userId or anonymousId", "! type must be", "! timestamp must be", "! an event must be",
	}
	b, err := open(mixedBatch, "", arrival)
	if got := outcomes(b); err != nil || !slices.EqualFunc(got, want, agrees) {
		t.Errorf("%v\n got %s\nwant %s", err, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestClockSkew(t *testing.T) {
	for _, c := range []struct {
		timestamp, sentAt string
		resends           time.Duration
		want              string
	}{
		{`"2030-01-02T08:59:00Z"`, `"2030-01-02T09:00:00Z"`, 0, "11:59:00"},
		{`"2030-01-02T12:59:00Z"`, `"2030-01-02T13:00:00Z"`, time.Hour, "11:59:00"},
		{`"1970-01-01T00:00:00Z"`, `"1970-01-01T00:01:00Z"`, 0, "11:59:00"},
		{`"2500-01-01T00:00:00Z"`, `"2500-01-01T00:01:00Z"`, 0, "11:59:00"},
		{`"2030-01-02T11:59:00Z"`, `"2030-01-02T11:59:20Z"`, 0, "11:59:40"},
		{`"2030-01-02T11:59:00Z"`, `"2030-01-02T11:59:20Z"`, time.Hour, "11:59:00"},
		{`"2030-01-02T08:00:00Z"`, `"2030-01-02T11:59:59.7Z"`, 0, "08:00:00"},
		{`"2030-01-02T08:00:00Z"`, `null`, 0, "08:00:00"},
		{`"2030-01-02T08:00:00Z"`, `"soon"`, 0, "08:00:00"},
		{`null`, `"2030-01-02T09:00:00Z"`, 0, "12:00:00"},
	} {
		arrival := arrival
		arrival.Resends = c.resends
		for kind, form := range map[string]string{
			"page": `{"userId":"u","timestamp":%s,"sentAt":%s}`, "": `{"batch":[{"type":"page","userId":"u","timestamp":%s}],"sentAt":%s}`,
		} {
			b, err := open(fmt.Sprintf(form, c.timestamp, c.sentAt), kind, arrival)
			if got := outcomes(b); err != nil || !strings.Contains(got[0], "|2030-01-02T"+c.want+"Z|") {
				t.Errorf("%+v gave %q, %v", c, got, err)
			}
		}
	}
}

func TestLimitsOfSegment(t *testing.T) {
	const item = `{"type":"page","userId":"u"}`
	long := func(n int) string { return `"` + strings.Repeat("x", n) + `"` }
	for body, want := range map[string]error{
		`[]`: input.ErrMalformed, `{}`: input.ErrMalformed, `{"batch":[]}{}`: input.ErrMalformed, `{"batch":[]}`: nil,
		`{"batch":[` + strings.Repeat("1,", MaxEvents) + `1]}`:                                    ErrTooLarge,
		`{"context":{"a":` + long(30_000) + `},"batch":[` + strings.Repeat(item+",", 300) + `1]}`: ErrTooLarge,
	} {
		if _, err := open(body, "", arrival); !errors.Is(err, want) {
			t.Errorf("%.40s gave %v, want %v", body, err, want)
		}
	}
	b, err := open(`{"batch":[{"type":"page","userId":"u","name":`+long(MaxMessage)+`},{"type":"page","userId":"u","messageId":`+long(999)+`}]}`, "", arrival)
	if got := outcomes(b); err != nil || !agrees(got[0], "! the event is 32") || len(b.Events[0].ID) != len(PublicPrefix)+64 {
		t.Errorf("got %.100q, %v", got, err)
	}
}

// FuzzSegment checks that no body leads anywhere but to the topics and ids of write keys.
func FuzzSegment(f *testing.F) {
	f.Add(mixedBatch, true)
	f.Add(`{"event":"Signed Up","userId":1,"messageId":2,"writeKey":"k","context":{},"timestamp":1700000000000,"sentAt":"2030-01-02T09:00:00Z"}`, false)
	f.Fuzz(func(t *testing.T, body string, isBatch bool) {
		b, _ := open(body, map[bool]string{false: "track"}[isBatch], arrival)
		for _, e := range b.Events {
			var params map[string]json.RawMessage
			if err := json.Unmarshal(e.Params, &params); err != nil || params["writeKey"] != nil ||
				e.Topic != "segment" && e.Topic != "signup" || e.ID != "" && !strings.HasPrefix(e.ID, PublicPrefix) {
				t.Fatalf("%+v: %v", e, err)
			}
		}
	})
}
