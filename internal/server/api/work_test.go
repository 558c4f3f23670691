package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
)

const claim = "POST /v1/queues/q/claim"

func TestClaimCarriesWhatAWorkerNeeds(t *testing.T) {
	f := onSQLite(t)
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	f.expect(claim, `{"wait":"1ms"}`, 200, `{"jobs":[]}`)
	f.expect(claim, `{"wait":"6m"}`, 422, "wait must be from 0s to 5m")
	f.expect(claim, `{"max":1001}`, 422, "max must be from 1 to 1000")
	waiting := f.inBackground(f.capacity.claims, claim, `{"wait":"1m","lease":"1m"}`)
	f.check(exchange{request: enqueue, body: `{"payload":[1],"key":"k","group":"g"}`, header: []string{"traceparent", parent}, status: 201})
	job := parse[Claimed](t, <-waiting).Jobs[0]
	if job.Key != "k" || job.Group != "g" || job.Attempt != 1 || job.Fence != 1 || job.Traceparent != parent ||
		!strings.HasPrefix(job.IdempotencyKey, "job_") || job.LeaseUntil.Sub(job.StartedAt) != time.Minute || job.Deadline.Sub(job.StartedAt) != time.Hour {
		t.Errorf("got %+v", job)
	}
}

func TestReports(t *testing.T) {
	f := onSQLite(t)
	job, token := f.hold("done")
	f.expect(job+"/done", `{}`, 422, "token is required")
	f.expect(job+"/done", `{"token":"stale"}`, 409, `"code":"lease_lost"`)
	f.expect(job+"/extend", `{"token":"stale"}`, 409, `"code":"lease_lost"`)
	f.expect("POST /v1/jobs/999/done", `{`+token+`}`, 404, "")
	f.expect(job+"/done", `{`+token+`,"result":`+stringOfSize(pawl.MaxPayload+1)+`}`, 413, `"field":"result"`)
	stranger := f.withKey("stranger", "work:other")
	for _, action := range []string{"/done", "/fail", "/release", "/extend"} {
		stranger.expect(job+action, `{`+token+`}`, 403, "work:done")
	}
	if until := parse[extended](t, f.expect(job+"/extend", `{`+token+`,"lease":"1h"}`, 200, "")).LeaseUntil; time.Until(until) < 59*time.Minute {
		t.Errorf("the lease runs until %v", until)
	}
	f.withKey("owner", "work:done").expect(job+"/done", `{`+token+`}`, 200, `"state":"done"`)
	f.expect(job+"/done", `{`+token+`}`, 200, `"state":"done"`)
	f.expect(job+"/fail", `{`+token+`,"error":"late"}`, 409, "")
	f.expect(job+"/cancel", "", 409, `"code":"wrong_state"`)

	job, token = f.hold("fail")
	f.expect(job+"/fail", `{`+token+`,"retry_in":"-1s"}`, 422, "retry_in must not be negative")
	f.expect(job+"/fail", `{`+token+`,"error":"boom`+"\xff"+`","retry_in":"1h"}`, 200, `"state":"waiting"`)
	f.expect(job+"/fail", `{`+token+`,"error":"boom"}`, 200, `"state":"waiting"`)
	f.expect(job+"/retry", "", 200, `"state":"ready","attempts":1`)
	f.expect(job+"/cancel", "", 200, `"state":"cancelled"`)

	job, token = f.hold("release")
	f.expect(job+"/release", `{`+token+`}`, 200, `"state":"ready"`)
	again := parse[Claimed](t, f.expect("POST /v1/queues/release/claim", "", 200, `"attempt":1,"last":false,"fence":2`)).Jobs[0]
	f.expect(job+"/release", `{"token":"`+again.Token+`","delay":"1h"}`, 200, `"state":"waiting"`)
}

func TestEachReportOfABatchStandsAlone(t *testing.T) {
	f := onSQLite(t)
	item := func(queue, rest string) string {
		job, token := f.hold(queue)
		return fmt.Sprintf(`{"id":%q,%s%s}`, strings.TrimPrefix(job, "POST /v1/jobs/"), token, rest)
	}
	body := fmt.Sprintf(`{"done":[{"id":"x","token":"t"},%s,%s,%s,{"id":"1","token":"stale"}],"fail":[{"id":"1"},%s]}`,
		item("q", ""), item("other", ""), item("q", `,"result":`+stringOfSize(pawl.MaxPayload+1)), item("q", `,"error":"no","permanent":true`))
	answers := parse[reportAnswers](t, f.withKey("worker", "work:q").expect("POST /v1/jobs/settle", body, 200, ""))
	var got []string
	for _, answer := range slices.Concat(answers.Done, answers.Fail) {
		got = append(got, fmt.Sprint(answer.Status, " ", answer.State))
	}
	if want := []string{"404 ", "200 done", "403 ", "413 ", "409 ", "422 ", "200 dead"}; !slices.Equal(got, want) || len(answers.Fail) != 2 {
		t.Errorf("got %q, want %q", got, want)
	}
	f.expect("POST /v1/jobs/settle", "", 200, `{"done":[],"fail":[]}`)
}

func TestStoppingEndsLongPollsAndKeepsReports(t *testing.T) {
	f := onSQLite(t)
	job, token := f.hold("held")
	f.expect("GET /readyz", "", 200, "")
	eventually(t, func() bool { return f.capacity.claims.inUse() == 0 })
	waiting := f.inBackground(f.capacity.claims, claim, `{"wait":"5m"}`)
	f.stop()
	if got := <-waiting; got.status != 200 || got.body != "{\"jobs\":[]}\n" {
		t.Errorf("the long poll got %d %s", got.status, got.body)
	}
	f.expect("GET /readyz", "", 503, "stopping")
	f.expect("GET /healthz", "", 200, "")
	f.expect(claim, "", 503, "stopping")
	f.expect(job+"/done", `{`+token+`}`, 200, "")
}

func TestAKeyRevokedDuringALongPollGetsNoJob(t *testing.T) {
	f := onSQLite(t)
	waiting := f.withKey("worker", "work:q").inBackground(f.capacity.claims, claim, `{"wait":"1m"}`)
	f.expect("DELETE /v1/keys/worker", "", 204, "")
	f.expect(enqueue, `{"payload":1}`, 201, "")
	if got := <-waiting; got.status != 401 {
		t.Errorf("got %d %s", got.status, got.body)
	}
	f.expect("GET /v1/jobs/1", "", 200, `"state":"ready","attempts":0`)
}

func TestACompletionThatFailsIsAConflict(t *testing.T) {
	f := onSQLite(t)
	f.Engine.Hook("q", pawl.Hooks{OnSettle: func(_ context.Context, _ *db.Tx, job pawl.Settlement) error {
		if job.State == pawl.Done {
			return errors.New("no such table: ledger")
		}
		return nil
	}})
	job, token := f.hold("q")
	f.check(
		exchange{request: job + "/done", body: "{" + token + "}", status: 409, has: `"code":"completion_failed"`, lacks: "ledger"},
		exchange{request: "GET /v1/jobs/1", status: 200, has: "no such table: ledger", lacks: `"state":"done"`},
	)
}
