package api

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/state"
)

func withMachines(t *testing.T) fixture {
	return onSQLite(t, func(o *Options) {
		_, err := o.Engine.Store().ExecContext(t.Context(),
			"CREATE TABLE payments (id INTEGER PRIMARY KEY, status TEXT); INSERT INTO payments VALUES (7, 'NEW')")
		must(t, err)
		o.Machines = map[string]*state.Machine{}
		for _, def := range []state.Definition{
			{Name: "shipment", Statuses: []string{"CREATED", "PACKED", "SENT"}, Notify: "changed"},
			{Name: "payment", Edges: map[string][]string{"NEW": {"PAID", "CLOSED"}}, Table: &state.Table{Name: "payments", ID: "id", Status: "status"}},
		} {
			o.Machines[def.Name], err = state.New(t.Context(), o.Engine, def)
			must(t, err)
			o.Metrics.WatchMachine(o.Machines[def.Name])
		}
	})
}

func TestReportingStatuses(t *testing.T) {
	f := withMachines(t)
	const parcel = "POST /v1/states/shipment/a%2Fb"
	f.check(
		exchange{request: parcel, body: `{"status":"PACKED","data":{"kg":1.10}}`, status: 200, has: `{"outcome":"applied","status":"PACKED","version":1}`},
		exchange{request: parcel, body: `{"status":"CREATED"}`, status: 200, has: `{"outcome":"stale","status":"PACKED","version":1,"cached":true}`},
		exchange{request: parcel, body: `{"status":"LOST"}`, status: 422, has: "must be one of CREATED, PACKED, SENT"},
		exchange{request: parcel, body: `{"status":"SENT","version":"1"}`, status: 422, has: `"field":"version"`},
		exchange{request: parcel, body: `{"status":"SENT","data":` + strings.Repeat("[", 1001) + strings.Repeat("]", 1001) + `}`, status: 422, has: "nested"},
		exchange{request: "POST /v1/states/shipment/%FF", body: `{"status":"SENT"}`, status: 422, has: `"field":"id"`},
		exchange{request: "POST /v1/states/other/a", body: `{"status":"SENT"}`, status: 404},
		exchange{request: "POST /v1/states/payment/8", body: `{"status":"PAID"}`, status: 202, has: `"outcome":"parked"`},
		exchange{request: "POST /v1/states/payment/07", body: `{"status":"PAID"}`, status: 422, has: "whole number"},
		exchange{request: "GET /v1/states/shipment/a%2Fb", status: 200, has: `{"id":"a/b","status":"PACKED","version":1,"updated_at":`},
		exchange{request: "GET /v1/states/shipment/a%2Fb/history", status: 200, has: `"version":1,"data":{"kg":1.10}`},
		exchange{request: "GET /v1/states/shipment/a", status: 404},
		exchange{request: "GET /v1/states/shipment/a/history", status: 404},
		exchange{request: "GET /v1/states/payment/7/history", status: 200, has: `"items":[]`},
		exchange{request: "GET /v1/jobs?queue=changed", status: 200, has: `"group":"a/b"`},
		exchange{request: "GET /v1/states/shipment", status: 200, has: `"counts":{"CREATED":0,"PACKED":1,"SENT":0}`},
		exchange{request: "GET /v1/states", status: 200, has: `{"name":"payment","statuses":["NEW","PAID","CLOSED"]}`},
	)
	got := f.send(parcel, strings.NewReader(`{"status":"SENT","from":"CREATED"}`))
	if got.status != 409 || !strings.HasPrefix(got.body, `{"outcome":"conflict","status":"PACKED","version":1,"reason":"expected CREATED`) {
		t.Errorf("a conflict is answered %d %s", got.status, got.body)
	}
	f.check(
		exchange{request: "GET /v1/audit", status: 200, has: `{"machine":"payment","id":"8","status":"PAID","outcome":"parked","error":"no row`},
		exchange{request: "GET /v1/audit?machine=shipment", status: 200, has: `"outcome":"conflict"`, lacks: "parked"},
		exchange{request: "GET /metrics", status: 200, has: `pawl_state_reports_total{machine="shipment",outcome="conflict"} 1`},
		exchange{request: "GET /metrics", status: 200, has: `pawl_state_cache_hits_total{cache="local",machine="shipment"} 1`},
	)
	other := f.withKey("payments", "report:payment")
	other.expect(parcel, `{"status":"SENT"}`, 403, "report:shipment")
	other.expect("GET /v1/states/shipment/a%2Fb", "", 403, "")
	other.expect("GET /v1/states/payment/7", "", 200, `"status":"NEW"`)
}

func TestReportingManyStatuses(t *testing.T) {
	f := withMachines(t)
	const post = "POST /v1/states/payment"
	f.expect(post, `{"reports":[]}`, 422, "must list")
	f.expect(post, `{"reports":[{"id":"7","status":"CLOSED"},{"id":"7","status":"LOST"}]}`, 422, `"field":"reports[1].status"`)
	f.expect(post, `{"reports":[{"id":7.5,"status":"CLOSED"}]}`, 422, `"field":"reports[0].id"`)
	got := parse[ReportResults](t, f.expect(post,
		`{"reports":[{"id":7,"status":"PAID"},{"id":"7x","status":"PAID"},{"id":"7","status":"CLOSED"},{"id":"7","status":"NEW"},{"id":"9","status":"NEW"}]}`, 200, ""))
	var outcomes string
	for _, result := range got.Results {
		outcomes += result.ID + ":" + string(result.Outcome) + " "
	}
	if outcomes != "7:applied 7x:invalid 7:conflict 7:stale 9:parked " {
		t.Error(outcomes)
	}
}
