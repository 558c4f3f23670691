package api

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/apikey"
)

// needs has every route, so that adding one means deciding who may use it.
var needs = map[apikey.Scope][]string{
	"":          {"GET /healthz", "GET /readyz"},
	"enqueue:q": {"POST /v1/queues/q/jobs", "POST /v1/jobs"},
	"work:q": {"POST /v1/queues/q/claim", "POST /v1/jobs/settle",
		"POST /v1/jobs/7/done", "POST /v1/jobs/7/fail", "POST /v1/jobs/7/extend", "POST /v1/jobs/7/release"},
	"lock:n":   {"POST /v1/locks/n/acquire", "POST /v1/locks/n/renew", "POST /v1/locks/n/release"},
	"stock:p":  {"POST /v1/pools/p/items"},
	"track:t":  {"POST /v1/events"},
	"report:m": {"POST /v1/states/m", "POST /v1/states/m/7"},
	"read": {"GET /metrics", "GET /v1/locks", "GET /v1/locks/n", "GET /openapi.json", "GET /v1/nodes", "GET /v1/jobs", "GET /v1/jobs/7",
		"GET /v1/queues", "GET /v1/queues/q", "GET /v1/schedules", "GET /v1/schedules/n", "GET /v1/alerts", "GET /v1/alerts/destinations", "GET /v1/connectors",
		"GET /v1/pools", "GET /v1/pools/p", "GET /v1/pools/p/items",
		"GET /v1/events", "GET /v1/events/tail", "GET /v1/events/counts", "GET /v1/events/topics", "GET /v1/events/rejects",
		"GET /v1/states", "GET /v1/states/m", "GET /v1/states/m/7", "GET /v1/states/m/7/history", "GET /v1/audit"},
	"admin": {"POST /v1/jobs/7/retry", "POST /v1/jobs/7/cancel", "PUT /v1/queues/q",
		"POST /v1/queues/q/pause", "POST /v1/queues/q/resume", "POST /v1/queues/q/redrive", "POST /v1/queues/q/discard", "POST /v1/alerts/test",
		"PUT /v1/pools/p", "POST /v1/pools/p/items/remove",
		"PUT /v1/schedules/n", "DELETE /v1/schedules/n", "GET /v1/keys", "POST /v1/keys", "DELETE /v1/keys/n", "POST /v1/console/links"},
}

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	f := onSQLite(t)
	var described, listed []string
	spec := f.check(exchange{request: "GET /openapi.json", status: 200, has: `"merge_key"`, lacks: `"deliver"`})
	fill := strings.NewReplacer("{queue}", "q", "{pool}", "p", "{id}", "7", "{name}", "n", "{machine}", "m")
	for path, operations := range parse[struct {
		Paths map[string]map[string]struct{}
	}](t, spec).Paths {
		for method := range operations {
			described = append(described, strings.ToUpper(method)+" "+fill.Replace(path))
		}
	}
	for _, requests := range needs {
		listed = append(listed, requests...)
	}
	slices.Sort(described)
	if slices.Sort(listed); !slices.Equal(described, listed) {
		t.Errorf("described: %q\nlisted: %q", described, listed)
	}
}

func TestEveryRouteChecksItsKeyAndScope(t *testing.T) {
	f := withMachines(t)
	callers := map[apikey.Scope]fixture{}
	for scope := range needs {
		if scope != "" {
			callers[scope] = f.withKey("key-"+string(scope), scope)
		}
	}
	for needed, requests := range needs {
		for _, request := range requests {
			if needed == "" {
				f.as("").expect(request, "", 200, "")
				continue
			}
			f.as("").expect(request, "{malformed", 401, "Bearer KEY")
			f.as("wrong").expect(request, "{malformed", 401, "not valid")
			for scope, caller := range callers {
				if scope != needed && scope != "admin" && (scope != "report:m" || request != "GET /v1/states/m/7") {
					caller.expect(request, "{malformed", 403, "needs the scope")
				} else if got := caller.send(request, nil); got.status == 401 || got.status == 403 || got.status >= 500 || got.status == 0 {
					t.Errorf("%s with %s: %d %s", request, scope, got.status, got.body)
				}
			}
		}
	}
	callers["enqueue:q"].expect("POST /v1/queues/q2/jobs", `{"payload":1}`, 403, "enqueue:q2")
	callers["work:q"].expect("POST /v1/queues/*/claim", "", 403, "")
}

func TestPublicPort(t *testing.T) {
	for _, workers := range []bool{false, true} {
		t.Run(fmt.Sprint("workers=", workers), func(t *testing.T) {
			f := onSQLite(t, func(o *Options) { o.PublicWorkers = workers })
			public := f.at(f.Public)
			for needed, requests := range needs {
				for _, request := range requests {
					switch {
					case needed == "":
						public.as("").expect(request, "", 200, "")
					case needed == "work:q" && workers:
						public.as("").expect(request, "", 401, "")
						public.expect(request, "{malformed", 400, "")
					default:
						public.expect(request, "", 404, "no route")
					}
				}
			}
		})
	}
}

func TestWrongMethod(t *testing.T) {
	if allow := onSQLite(t).expect("DELETE /v1/queues/q", "", 405, "").header.Get("Allow"); allow != "GET, PUT" {
		t.Errorf("Allow is %q", allow)
	}
}

func TestKeyRoutes(t *testing.T) {
	f := onSQLite(t)
	const create = "POST /v1/keys"
	f.expect(create, `{"scopes":["read"]}`, 422, "name is required")
	f.expect(create, `{"name":"a"}`, 422, "scopes must list 1 to 100")
	f.expect(create, `{"name":"a","scopes":["read","work"]}`, 422, "scopes[1] must be one of admin, read, enqueue:NAME, work:NAME")
	f.expect(create, `{"name":"admin","scopes":["read"]}`, 409, "name_taken")
	secret := parse[CreatedKey](t, f.expect(create, `{"name":"a","scopes":["read"]}`, 201, `"key":"pawl_`)).Secret
	f.expect(create, `{"name":"a","scopes":["admin"]}`, 409, "name_taken")
	f.check(exchange{request: "GET /v1/keys", status: 200, has: `{"items":[{"name":"a","scopes":["read"]`, lacks: secret})
	f.as(secret).expect("GET /v1/queues", "", 200, "")
	f.expect("DELETE /v1/keys/a", "", 204, "")
	f.as(secret).expect("GET /v1/queues", "", 401, "")
}

// stall sends the start of an enqueue that announces the largest body.
func (f fixture) stall(sent int) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(f.url, "http://"))
	must(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: pawl\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s",
		enqueue, f.secret, maxBody, strings.Repeat(" ", sent))
	must(f.t, err)
	return conn
}

func TestSlowClientsLeaveRoomForOthers(t *testing.T) {
	f := onSQLite(t)
	f.capacity.requests.shrink(2)
	f.capacity.bytes.shrink(256 << 10)
	response, err := http.ReadResponse(bufio.NewReader(f.as("wrong").stall(1)), nil)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != 401 {
		t.Errorf("a stranger whose body never comes got %s", response.Status)
	}

	slow, large := f.withKey("slow", "enqueue:q"), `{"payload":`+stringOfSize(50<<10)+`}`
	for range 5 {
		slow.stall(1)
	}
	conn := slow.stall(100 << 10)
	eventually(t, func() bool { return f.capacity.bytes.inUse() == 128<<10 })
	if after := slow.expect(enqueue, large, 429, "bytes of bodies").header.Get("Retry-After"); after != "1" {
		t.Errorf("Retry-After is %q", after)
	}
	slow.expect(enqueue, `{"payload":1}`, 201, "")
	f.expect(enqueue, large, 201, "")
	must(t, conn.Close())
	eventually(t, func() bool { return f.capacity.bytes.inUse() == 0 })
}

func TestAFullNodeAnswers429AndLosesNothing(t *testing.T) {
	f := onSQLite(t)
	f.expect(enqueue, `{"payload":`+stringOfSize(100<<10)+`}`, 201, "")
	f.capacity.bytes.shrink(0)
	f.expect("GET /v1/jobs", "", 429, "")
	f.expect(claim, "", 429, "")
	f.expect("GET /v1/queues/q", "", 200, `"ready":1,"running":0`)

	f.capacity.claims.shrink(2)
	waiting := f.inBackground(f.capacity.claims, "POST /v1/queues/idle/claim", `{"wait":"1m"}`)
	f.expect(claim, "", 429, "too many claims")
	f.expect("POST /v1/queues/idle/jobs", `{"payload":1}`, 201, "")
	job := parse[Claimed](t, <-waiting).Jobs[0]

	f.capacity.requests.shrink(0)
	f.expect(enqueue, `{"payload":1}`, 429, "too many requests")
	f.expect("GET /readyz", "", 200, "")
	f.expect("POST /v1/jobs/"+job.ID.String()+"/done", `{"token":"`+job.Token+`"}`, 200, "")
}

func TestDatabaseTroubleIs503(t *testing.T) {
	f := onSQLite(t)
	for path, cause := range map[string]error{"/unknown": db.ErrUnknown, "/down": db.ErrUnavailable, "/busy": db.ErrBusy} {
		handle(f.API, admins, route{pattern: "POST " + path}, func(*call, *none) (none, error) {
			return none{}, errors.Join(cause, errors.New("dial db.internal:5432"))
		})
		if got := f.check(exchange{request: "POST " + path, status: 503, lacks: "db.internal"}); got.header.Get("Retry-After") == "" {
			t.Errorf("%s: no Retry-After", path)
		}
	}
	f.expect("POST /unknown", "", 503, "repeat it with the same key")
}
