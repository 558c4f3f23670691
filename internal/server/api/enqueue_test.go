package api

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testdb"
)

const enqueue = "POST /v1/queues/q/jobs"

func TestKeysAndPayloadsStayExact(t *testing.T) {
	t.Parallel()
	const value = `{"big":123456789012345678901234567890,"huge":1e400,"one":1.0,"nul":"\u0000","text":"😀<a>&\u2028","half":"\ud83d","z":1,"z":2}`
	testdb.Each(t, func(t *testing.T, database string) {
		f := newFixture(t, database)
		f.expect(enqueue, `{"key":"a","payload":`+value+`}`, 201, value)
		job := parse[Claimed](t, f.expect("POST /v1/queues/q/claim", "", 200, value)).Jobs[0]
		f.expect("POST /v1/jobs/"+job.ID.String()+"/done", `{"token":"`+job.Token+`","result":`+value+`}`, 200, `"state":"done"`)
		first := parse[Enqueued](t, f.expect(enqueue, `{"key":"a","payload":`+value+`}`, 200, `"result":`+value))
		if first.ID != job.ID || first.State != pawl.Done || !first.Duplicate {
			t.Errorf("a repeat got %+v", first)
		}
		f.expect(enqueue, `{"key":"a","payload":2}`, 422, `"code":"key_conflict"`)
		for _, key := range []string{`"A"`, `"a "`, `"a\u0000"`, `"😀"`, `"😁"`} {
			f.expect(enqueue, `{"key":`+key+`,"payload":null}`, 201, `"key":`+key)
		}
		f.check(exchange{request: "GET /v1/jobs?key=a%20", status: 200, has: `"key":"a "`, lacks: `"key":"a"`})
		f.expect(enqueue, `{"payload":`+stringOfSize(pawl.MaxPayload)+`}`, 201, "")
	})
}

func TestBadEnqueuesNameTheirFault(t *testing.T) {
	f := onSQLite(t)
	for _, test := range []struct {
		body   string
		status int
		has    string
	}{
		{`{"payload":`, 400, "malformed JSON at byte 11"},
		{`{"payload":1} x`, 400, "malformed JSON"},
		{`{"priority":"x",`, 400, "malformed JSON"},
		{`{"payload":` + strings.Repeat("[", 20000), 400, "malformed JSON"},
		{`{"payload":` + strings.Repeat("[", 1001) + strings.Repeat("]", 1001) + `}`, 422, "payload must be nested at most 1000 levels"},
		{``, 422, "payload is required"},
		{`[]`, 422, "body must be an object"},
		{`{"Payload":1}`, 422, "Payload is unknown: expected one of payload, key, merge_key, group, priority, delay, run_at"},
		{`{"payload":"` + "\xff" + `"}`, 422, "payload must be valid JSON in UTF-8"},
		{`{"payload":1,"key":"\ud800"}`, 422, "key must be a string in valid UTF-8"},
		{`{"payload":1,"group":"` + "\xff" + `"}`, 422, "group must be a string in valid UTF-8"},
		{`{"payload":1,"key":7}`, 422, "key must be a string"},
		{`{"payload":1,"key":` + stringOfSize(515) + `}`, 422, "key is 513 bytes, and the limit is 512"},
		{`{"payload":1,"priority":101}`, 422, "priority must be from -100 to 100"},
		{`{"payload":1,"priority":1.5}`, 422, "priority must be a whole number"},
		{`{"payload":1,"priority":99999999999999999999}`, 422, "priority is out of range"},
		{`{"payload":1,"delay":30}`, 422, "delay must be a duration"},
		{`{"payload":1,"delay":"soon"}`, 422, `delay \"soon\" is not a duration`},
		{`{"payload":1,"delay":"-1s"}`, 422, `"field":"delay"`},
		{`{"payload":1,"run_at":"tomorrow"}`, 422, "run_at must be a time in RFC 3339"},
		{`{"payload":1,"key":"a","merge_key":"b"}`, 422, "merge_key cannot be combined"},
		{`{"payload":` + stringOfSize(pawl.MaxPayload+1) + `}`, 413, "payload is 1048577 bytes, and the limit is 1048576"},
		{`{"payload":` + stringOfSize(8<<20) + `}`, 413, "limit of 1114112 bytes"},
	} {
		f.expect(enqueue, test.body, test.status, test.has)
	}
	if got := f.send(enqueue, io.MultiReader(strings.NewReader(stringOfSize(2<<20)))); got.status != 413 {
		t.Errorf("a long body of no stated length got %d %s", got.status, got.body)
	}
	f.expect("POST /v1/queues/a%20b/jobs", `{"payload":1}`, 422, "queue must be 1 to 128 letters")
	f.expect("POST /v1/queues/pawl.own/jobs", `{"payload":1}`, 422, "Pawl's own")
	f.expect("POST /v1/queues/pawl.own/claim", "", 422, "Pawl's own")
	f.expect("PUT /v1/queues/pawl.own", "{}", 422, "Pawl's own")
	f.expect(enqueue+"?delay=1h", `{"payload":1}`, 422, "delay is not a query parameter")
	f.expect("GET /v1/jobs", "", 200, `{"items":[],"next":null}`)
	eventually(t, func() bool { return f.capacity.bytes.inUse() == 0 })
}

func TestEnqueueOptions(t *testing.T) {
	f := onSQLite(t)
	f.expect(enqueue, "\uFEFF"+`{"payload":1,"delay":"1h","priority":-3,"group":null}`, 201, `"state":"waiting","attempts":0,"key":"","priority":-3`)
	f.expect(enqueue, `{"payload":1,"run_at":"2099-01-01T08:00:00+08:00"}`, 201, `"run_at":"2099-01-01T00:00:00Z"`)
	f.expect(enqueue, `{"payload":`+strings.Repeat("[", 1000)+`"\"[[\\"`+strings.Repeat("]", 1000)+`}`, 201, "")
	f.expect(enqueue, `{"payload":"old","merge_key":"m"}`, 201, `"duplicate":false`)
	f.expect(enqueue, `{"payload":"new","merge_key":"m"}`, 200, `"payload":"new"`)
}

func TestIdempotencyKeyHeader(t *testing.T) {
	f := onSQLite(t)
	for _, test := range []struct {
		header, body string
		status       int
		has          string
	}{
		{`a"b`, `{"payload":1}`, 201, `"key":"a\"b"`},
		{`"a\"b"`, `{"payload":1}`, 200, `"duplicate":true`},
		{`a"b`, `{"payload":1,"key":"a\"b"}`, 200, `"duplicate":true`},
		{`c`, `{"payload":1,"key":"d"}`, 422, "key differs from the Idempotency-Key header"},
		{`"open`, `{"payload":1}`, 422, "must end its quotes"},
		{``, `{"payload":1}`, 422, "not empty"},
		{"\xff", `{"payload":1}`, 422, "valid UTF-8"},
	} {
		f.check(exchange{request: enqueue, header: []string{keyHeader, test.header}, body: test.body, status: test.status, has: test.has})
	}
	f.check(exchange{request: "POST /v1/jobs", header: []string{keyHeader, "k"}, body: `{"jobs":[{"queue":"q","payload":1}]}`,
		status: 422, has: "jobs[0].key is required"})
}

func TestBatchIsAllOrNone(t *testing.T) {
	f := onSQLite(t)
	const post, good = "POST /v1/jobs", `{"jobs":[{"queue":"a","payload":1,"key":"k"},`
	f.expect(post, good+`{"queue":"b","payload":2,"delay":"x"}]}`, 422, `"field":"jobs[1].delay"`)
	f.expect(post, good+`{"queue":"b","payload":2,"priority":999}]}`, 422, `"field":"jobs[1].priority"`)
	f.expect(post, good+`{"payload":2}]}`, 422, "jobs[1].queue is required")
	f.expect(post, good+`{"queue":"b","payload":`+stringOfSize(pawl.MaxPayload+1)+`}]}`, 413, "jobs[1].payload is 1048577 bytes")
	f.expect(post, good+strings.Repeat("{},", maxBatchJobs)+`{}]}`, 422, `"detail":"jobs must have at most 10000 items"`)
	f.expect(post, `{"jobs":[{"queue":"b!","payload":2}]}`, 422, `"field":"jobs[0].queue"`)
	f.expect(post, `{"jobs":{}}`, 422, "jobs must be a list")
	f.expect(post, `{"jobs":[]}`, 422, "jobs must list 1 to 10000")
	f.withKey("a-only", "enqueue:a").expect(post, good+`{"queue":"b","payload":2}]}`, 403, "enqueue:b")
	f.expect("GET /v1/jobs", "", 200, `"items":[]`)

	f.expect(enqueue, `{"payload":0,"key":"first"}`, 201, "")
	both := good + `{"queue":"q","payload":0,"key":"first"}]}`
	jobs := parse[enqueuedJobs](t, f.withKey("any", "enqueue:*").expect(post, both, 201, "")).Jobs
	if len(jobs) != 2 || jobs[0].Queue != "a" || jobs[0].Duplicate || !jobs[1].Duplicate || jobs[1].State != pawl.Ready {
		t.Errorf("got %+v", jobs)
	}
	f.check(exchange{request: post, body: both, status: 200, lacks: `"duplicate":false`})
}

func TestRepeatsInABatchAreDescribedWhileThereIsRoom(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		f := newFixture(t, database)
		jobs := make([]string, pawl.MaxBatch+1)
		for i := range jobs {
			jobs[i] = fmt.Sprintf(`{"queue":"q%d","key":"%d","payload":%[2]d}`, i%2, i)
		}
		body := `{"jobs":[` + strings.Join(jobs, ",") + `]}`
		f.expect("POST /v1/jobs", body, 201, "")
		f.expect("POST /v1/jobs/1/cancel", "", 200, "")
		for i, job := range parse[enqueuedJobs](t, f.expect("POST /v1/jobs", body, 200, `"state":"cancelled"`)).Jobs {
			if !job.Duplicate || job.State == "" || string(job.Payload) != job.Key || job.Key != strconv.Itoa(i) {
				t.Fatalf("repeat %d is %+v", i, job)
			}
		}

		// A short repeat can have a long answer.
		f.expect("POST /v1/queues/big/jobs", `{"key":"k","payload":1}`, 201, "")
		held := parse[Claimed](t, f.expect("POST /v1/queues/big/claim", "", 200, "token")).Jobs[0]
		f.expect("POST /v1/jobs/"+held.ID.String()+"/done", `{"token":"`+held.Token+`","result":`+stringOfSize(100<<10)+`}`, 200, "")
		f.capacity.bytes.shrink(1 << 20)
		const repeat = `{"queue":"big","key":"k","payload":1}`
		got := parse[enqueuedJobs](t, f.expect("POST /v1/jobs", `{"jobs":[`+strings.Repeat(repeat+",", 19)+repeat+`]}`, 200, "")).Jobs
		if first, last := got[0], got[19]; first.State != pawl.Done || last.State != "" || last.ID != held.ID {
			t.Errorf("the first repeat is %s, and the last is job %v, %q", first.State, last.ID, last.State)
		}
	})
}
