package api

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl"
)

func TestQueueSettings(t *testing.T) {
	f := onSQLite(t)
	const put = "PUT /v1/queues/q"
	f.expect("GET /v1/queues/q", "", 404, "")
	f.expect(put, `{"retry":["1m","5m"],"rate":"100/s","concurrency":8}`, 200, `"retry":["1m","5m"],"lease":"15s","timeout":"1h","concurrency":8,"rate":"100/s"`)
	f.expect(put, `{"retry":[]}`, 200, `"retry":[],`)
	f.expect(put, `{"retry":{"attempts":3}}`, 200, `"retry":{"attempts":3,"first":"1s","factor":2,"max":"1h"}`)
	f.expect(put, `{"retry":["1m","soon"]}`, 422, `"field":"retry[1]"`)
	f.expect(put, `{"retry":{"tries":3}}`, 422, "retry.tries is unknown: expected one of attempts, first, factor, max")
	f.expect(put, `{"retry":3}`, 422, "retry must be a list of gaps, or an object")
	f.expect(put, `{"rate":"fast"}`, 422, "is not a rate")
	f.expect(put, `{"deliver":{"webhook":{}}}`, 422, "deliver can be set only in the configuration file")
	f.hold("q")
	f.expect(enqueue, `{"payload":1}`, 201, "")
	f.expect("POST /v1/queues/q/pause", "", 200, `"paused":true`)
	f.expect(claim, "", 200, `{"jobs":[]}`)
	read := f.expect("GET /v1/queues/q", "", 200, `"ready":1,"running":1`).body
	f.expect(put, read, 200, read)
	f.expect(put, "{}", 200, `"paused":true`)
	f.expect(put, `{"paused":false}`, 200, `"paused":false`)
	f.expect("POST /v1/queues/q/resume", "{}", 200, `"paused":false`)
}

func TestRedriveAndDiscardKeepToTheirFilter(t *testing.T) {
	var log bytes.Buffer
	f := onSQLite(t, func(o *Options) { o.Desk.Log = slog.New(slog.NewTextHandler(&log, nil)) })
	for _, failure := range [][2]string{{"q", "refused"}, {"q", "refused"}, {"q", "expired"}, {"other", "refused"}} {
		job, token := f.hold(failure[0])
		f.expect(job+"/fail", `{`+token+`,"permanent":true,"error":"`+failure[1]+`"}`, 200, "dead")
	}
	f.check(exchange{request: "GET /v1/jobs?cause=expired", status: 200, has: `"id":"3"`, lacks: "refused"})
	f.expect("POST /v1/queues/q/redrive?cause=expired", "", 422, "not a query parameter")
	f.expect("POST /v1/queues/q/redrive", `{"state":"done"}`, 422, "state must be dead")
	f.expect("POST /v1/queues/q/redrive", `{"until":"2001-01-01T00:00:00Z"}`, 200, `{"count":0}`)
	f.expect("POST /v1/queues/q/discard", `{"cause":"expired"}`, 200, `{"count":1}`)
	f.withKey("ana", "admin").expect("POST /v1/queues/q/redrive", "", 200, `{"count":2}`)
	f.expect("GET /v1/queues/q", "", 200, `"ready":2,"running":0,"done":0,"dead":0,"cancelled":1`)
	f.expect("GET /v1/queues/other", "", 200, `"dead":1`)
	if want := `msg="redrive queue" by=ana target=q jobs=2`; !strings.Contains(log.String(), want) {
		t.Errorf("the log lacks %s:\n%s", want, &log)
	}
}

func TestListsArePaged(t *testing.T) {
	f := onSQLite(t)
	for _, queue := range []string{"c", "a", "b"} {
		f.expect("POST /v1/queues/"+queue+"/jobs", `{"payload":1}`, 201, "")
	}
	for path, want := range map[string][]string{"/v1/queues": {"a", "b", "|", "c", "|"}, "/v1/jobs": {"b", "a", "|", "c", "|"}} {
		var got []string
		for cursor := new(""); cursor != nil; got = append(got, "|") {
			page := parse[List[struct{ Name, Queue string }]](t, f.expect("GET "+path+"?limit=2&cursor="+*cursor, "", 200, ""))
			for _, item := range page.Items {
				if name := item.Name + item.Queue; !strings.HasPrefix(name, "pawl.") {
					got = append(got, name)
				}
			}
			cursor = page.Next
		}
		if !slices.Equal(slices.Compact(got), want) { // Pawl's own queues make further pages
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
	f.expect("GET /v1/jobs?since=2001-01-01T00:00:00+08:00&queue=a&state=ready", "", 200, `"queue":"a"`)
	f.expect("GET /v1/jobs?since=2099-01-01T00:00:00Z", "", 200, `"items":[]`)
	f.expect("GET /v1/jobs?until=yesterday", "", 422, "until must be a time")
	f.expect("GET /v1/jobs?limit=0", "", 422, "limit must be from 1 to 1000")
	f.expect("GET /v1/jobs?state=asleep", "", 422, "state must be one of")
	f.expect("GET /v1/jobs?status=dead", "", 422, "status is not a query parameter")
	f.expect("GET /v1/jobs?key=%zz", "", 400, "malformed")
	f.expect("GET /v1/jobs/abc", "", 404, "")
	eventually(t, func() bool { return strings.Contains(f.expect("GET /v1/nodes", "", 200, "").body, `"alive":true`) })
}

func TestSchedules(t *testing.T) {
	f := onSQLite(t)
	const put = "PUT /v1/schedules/nightly"
	f.expect(put, `{"cron":"0 0 25 * * ?","queue":"q"}`, 422, `"field":"cron"`)
	f.expect(put, `{"cron":"@daily","queue":"q","timezone":"Mars/Olympus"}`, 422, `"field":"timezone"`)
	f.expect(put, `{"cron":"0 0 2 * * ?","queue":"q","payload":12345678901234567890}`, 200, `"timezone":"Asia/Shanghai"`)
	read := f.expect("GET /v1/schedules/nightly", "", 200, `"payload":12345678901234567890`)
	if next := parse[pawl.ScheduleInfo](t, read).Next; len(next) != 5 || next[0].UTC().Hour() != 18 {
		t.Errorf("next is %v", next)
	}
	f.expect(put, read.body, 200, read.body)
	f.expect("GET /v1/schedules", "", 200, `"name":"nightly"`)
	f.expect("DELETE /v1/schedules/nightly", "", 204, "")
	f.expect("DELETE /v1/schedules/nightly", "", 404, "")
}

func TestMetrics(t *testing.T) {
	f := onSQLite(t)
	job, token := f.hold("q")
	f.expect(job+"/fail", `{`+token+`,"permanent":true}`, 200, "")
	f.expect("GET /private-path", "", 404, "")
	eventually(t, func() bool { return strings.Contains(f.expect("GET /metrics", "", 200, "").body, `route="unmatched"`) })
	for _, line := range []string{
		`pawl_jobs{queue="q",state="dead"} 1`, `pawl_oldest_ready_seconds{queue="q"} 0`, `pawl_database_up 1`,
		`pawl_attempts_total{outcome="dead",queue="q"} 1`, `pawl_job_run_seconds_count{queue="q"} 1`,
		`pawl_http_requests_total{route="POST /v1/queues/{queue}/jobs",status="201"} 1`,
	} {
		f.check(exchange{request: "GET /metrics", status: 200, has: line, lacks: "private-path"})
	}
}

func TestDatabaseErrorsAreNotShown(t *testing.T) {
	f := onSQLite(t)
	_, err := f.Engine.Store().ExecContext(t.Context(), "DROP TABLE pawl_api_keys")
	must(t, err)
	f.check(exchange{request: "GET /v1/keys", status: 500, has: "the server's log says why", lacks: "pawl_api_keys"})
}

func TestAnEmptyValueNeverMeansEverything(t *testing.T) {
	f := onSQLite(t)
	f.expect("PUT /v1/queues/q", `{"retry":[],"concurrency":3}`, 200, "")
	job, token := f.hold("q")
	f.expect(job+"/fail", `{`+token+`}`, 200, `"dead"`)
	f.expect("POST /v1/queues/q/discard", `{"key":""}`, 422, "key must not be empty")
	f.expect("POST /v1/queues/q/redrive", `{"cause":""}`, 422, "cause must not be empty")
	f.expect("PUT /v1/queues/q", "", 422, "body is required")
	f.expect("GET /v1/queues/q", "", 200, `"concurrency":3`)
	f.expect("POST /v1/queues/q/discard", `{"key":null,"cause":"failed"}`, 200, `"count":1`)
}
