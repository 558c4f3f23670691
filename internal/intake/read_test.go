package intake

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/input"
)

// outcomes has a line for each event, in the body's order.
func outcomes(b *Batch) (lines []string) {
	for _, e := range b.Events {
		at := ""
		if !e.Time.IsZero() {
			at = e.Time.UTC().Format(time.RFC3339Nano)
		}
		lines = append(lines, strings.Join([]string{e.Topic, e.ID, e.UserID, at, string(e.Params)}, "|"))
	}
	for _, r := range b.Rejections(nil) {
		lines = slices.Insert(lines, r.Index, "! "+r.Error)
	}
	return lines
}

// agrees takes a wanted rejection to be the start of one.
func agrees(got, want string) bool {
	return got == want || strings.HasPrefix(want, "! ") && strings.HasPrefix(got, want)
}

const good, goodOutcome = `{"topic":"a","params":{}}`, "a||||{}"

var events = map[string]string{
	`{"id":"x","topic":"a","user_id":"u","timestamp":1700000000123,"params":{"n": 1e400}}`: `a|x|u|2023-11-14T22:13:20.123Z|{"n": 1e400}`,
	`{"eventTopic":2,"userId":12345678901234567890123,"eventParams":"{\"a\":\"\\n\"}"}`:    `2||12345678901234567890123||{"a":"\n"}`,
	`{"id":9007199254740993,"t\u006fpic":"2","params":[1]}`:                                `2|9007199254740993|||[1]`,
	`{"id":null,"topic":"a","eventTopic":null,"timestamp":null,"params":0,"extra":null}`:   `a||||0`,
	`{"topic":"a","params":1,"seq":"7","stored_at":"x","key":"k"}`:                         `a||||1`,

	`{"topic":"a","params":1,"timestamp":"1700000000123"}`:              "a|||2023-11-14T22:13:20.123Z|1",
	`{"topic":"a","params":1,"timestamp":1700000000123.7}`:              "a|||2023-11-14T22:13:20.123Z|1",
	`{"topic":"a","params":1,"timestamp":"2030-01-02T08:00:00+08:00"}`:  "a|||2030-01-02T00:00:00Z|1",
	`{"topic":"a","params":1,"timestamp":"2030-01-02T08:00:00.5+0800"}`: "a|||2030-01-02T00:00:00.5Z|1",
	`{"topic":"a","params":1,"timestamp":1700000000}`:                   "! timestamp is before 1973",
	`{"topic":"a","params":1,"timestamp":1700000000.5}`:                 "! timestamp is before 1973",
	`{"topic":"a","params":1,"timestamp":0}`:                            "! timestamp is before 1973",
	`{"topic":"a","params":1,"timestamp":1700000000123456}`:             "! timestamp is after the year 9999",
	`{"topic":"a","params":1,"timestamp":1e999}`:                        "! timestamp is after the year 9999",
	`{"topic":"a","params":1,"timestamp":"0001-01-01T00:00:00Z"}`:       "! timestamp must be in the years",
	`{"topic":"a","params":1,"timestamp":"2030-01-02 08:00:00"}`:        "! timestamp must be epoch milliseconds, or",
	`{"topic":"a","params":1,"timestamp":true}`:                         "! timestamp must be epoch milliseconds, or",

	`{"params":1}`:                                              "! topic is required",
	`{"topic":1.5,"params":1}`:                                  "! topic must be a name or a whole number",
	`{"topic":"a","eventTopic":"b","params":1}`:                 "! eventTopic is given twice",
	`{"topic":"a","params":1,"app":"ios","user":{},"userId":7}`: `a||7||1`,
	`{"topic":"a","params":1,"userID":"u"}`:                     `! "userID" is unknown: the field is named user_id`,
	`{"topic":"a","params":1,"time":1}`:                         `! "time" is unknown: the field is named timestamp`,
	`{"topic":"a","params":1,"user":"u"}`:                       `! "user" is unknown`,
	`{"topic":"a","params":1,"user_id":{}}`:                     "! user_id must be a string or a number",
	`{"topic":"a","params":1,"id":"\ud800"}`:                    "! id must be valid UTF-8",
	`{"topic":"a","params":1,"id":"segment:abc"}`:               "! id must not begin with",
	`7`: "! an event must be a JSON object",
}

func TestEachEventStandsOrFallsAlone(t *testing.T) {
	for text, want := range events {
		for _, body := range []string{"[" + good + ", " + text + " ," + good + "]", good + "\n" + text + "\n" + good} {
			var b Batch
			err := Read([]byte(body), Options{}, &b)
			if got := outcomes(&b); err != nil || !slices.EqualFunc(got, []string{goodOutcome, want, goodOutcome}, agrees) {
				t.Errorf("%s\n got %q, %v\nwant %q", body, got, err, want)
			}
		}
	}
}

func TestShapesOfBodies(t *testing.T) {
	const broken = "! malformed JSON"
	for _, c := range []struct {
		body  string
		lines bool
		want  []string
		err   error
	}{
		{body: "\uFEFF{\r\n \"topic\": \"a\",\r\n \"params\": {}\r\n}\r\n", want: []string{goodOutcome}},
		{body: "\uFEFF [\n" + good + "\n]\n", want: []string{goodOutcome}},
		{body: "[]"},
		{body: "\uFEFF\r\n" + good + "\r\n \t\r\n\uFEFF" + good + "\r\n\r\n", want: []string{goodOutcome, goodOutcome}},
		{body: `{"topic":"a","params":` + "\n" + good + "\n" + good + good, want: []string{broken, goodOutcome, broken}},
		{body: "[oops\n" + good, lines: true, want: []string{broken, goodOutcome}},
		{body: "{oops", lines: true, want: []string{broken}},
		{body: "{oops", err: input.ErrMalformed},
		{body: "{\n\"topic\":\"a\",\n\"params\":{},\n}", err: input.ErrMalformed},
		{body: "[" + good + ",", err: input.ErrMalformed},
		{body: "[" + good + "]" + good, err: input.ErrMalformed},
		{body: " ", err: input.ErrMalformed},
		{body: "[" + strings.Repeat("1,", MaxEvents) + "1]", err: ErrTooLarge},
		{body: strings.Repeat(good+"\n", MaxEvents+1), err: ErrTooLarge},
	} {
		var b Batch
		err := Read([]byte(c.body), Options{Lines: c.lines}, &b)
		if got := outcomes(&b); !errors.Is(err, c.err) || err == nil && !slices.EqualFunc(got, c.want, agrees) {
			t.Errorf("%.80q\n got %.80q, %v\nwant %q, %v", c.body, got[:min(len(got), 5)], err, c.want, c.err)
		}
	}
}

func TestRejectionsKeepTheirPlaces(t *testing.T) {
	var b Batch
	if err := Read([]byte("[0,1,"+good+","+good+",4,"+good+",6]"), Options{}, &b); err != nil {
		t.Fatal(err)
	}
	var got []int
	for _, r := range b.Rejections([]event.Result{{Err: errNotObject}, {}, {Err: errNotObject}}) {
		got = append(got, r.Index)
	}
	if want := []int{0, 1, 2, 4, 5, 6}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAShortBodyOfManyItemsIsCounted(t *testing.T) {
	full := errors.New("full")
	b := Batch{Reserve: func(int) error { return full }}
	if err := Read([]byte("["+strings.Repeat("1,", 5000)+"1]"), Options{}, &b); !errors.Is(err, full) || b.Len() > 100 {
		t.Errorf("read %d items: %v", b.Len(), err)
	}
}

// FuzzRead holds the reading of arrays against encoding/json.
func FuzzRead(f *testing.F) {
	for text := range events {
		f.Add([]byte("[" + text + "]"))
		f.Add([]byte(text + "\n" + text))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		before := bytes.Clone(body)
		var b Batch
		err := Read(body, Options{}, &b)
		if !bytes.Equal(body, before) {
			t.Fatal("the body was changed")
		}
		var items []json.RawMessage
		if text := bytes.TrimLeft(input.TrimBOM(body), space); bytes.HasPrefix(text, []byte("[")) && !errors.Is(err, ErrTooLarge) {
			if valid := json.Unmarshal(text, &items) == nil; valid != (err == nil) || valid && len(items) != len(outcomes(&b)) {
				t.Fatalf("read %d of %d items: %v", b.Len(), len(items), err)
			}
		}
		var lines Batch
		want := len(slices.DeleteFunc(slices.Collect(bytes.Lines(body)), func(line []byte) bool { return len(TrimLine(line)) == 0 }))
		if err := Read(body, Options{Lines: true}, &lines); want <= MaxEvents && (err != nil || lines.Len() != want) {
			t.Fatalf("read %d of %d lines: %v", lines.Len(), want, err)
		}
	})
}

func BenchmarkRead100(b *testing.B) {
	var items []string
	for i := range 100 {
		items = append(items, fmt.Sprintf(`{"topic":"read","user_id":%d,"timestamp":1700000000123,"params":{"imageId":%d,"source":"home","tags":["a","b"]}}`, i, i))
	}
	body := []byte("[" + strings.Join(items, ",") + "]")
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	for b.Loop() {
		if err := Read(body, Options{}, new(Batch)); err != nil {
			b.Fatal(err)
		}
	}
}
