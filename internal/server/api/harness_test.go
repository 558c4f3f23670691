package api

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/server/metrics"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/stock"
)

const adminSecret = "the-admin-secret"

// fixture is an API on a real store, called as the admin.
type fixture struct {
	*API
	t      *testing.T
	url    string
	secret string
	stop   context.CancelFunc
}

func newFixture(t *testing.T, database string, adjust ...func(*Options)) fixture {
	t.Helper()
	log, measures, store := slog.New(slog.DiscardHandler), metrics.New(), testdb.Open(t, database)
	engine, err := pawl.New(t.Context(), store, pawl.WithLogger(log), pawl.WithObserver(measures.Attempt))
	must(t, err)
	measures.WatchQueues(engine)
	keys, err := apikey.Open(t.Context(), store, adminSecret)
	must(t, err)
	desk, err := operator.Open(t.Context(), operator.Options{Engine: engine, Keys: keys, Log: log, Timezone: "Asia/Shanghai"})
	must(t, err)
	locks, err := lock.New(t.Context(), store)
	must(t, err)
	options := Options{Engine: engine, Locks: locks, Keys: keys, Desk: desk, Metrics: measures, Log: log, Version: "test"}
	options.Stock, err = stock.New(t.Context(), engine, "the-secret-key")
	must(t, err)
	for _, change := range adjust {
		change(&options)
	}
	if options.Events == nil {
		options.Events, err = event.New(t.Context(), engine, event.Config{})
		must(t, err)
	}
	stopping, stop := context.WithCancel(t.Context())
	t.Cleanup(stop)
	var running sync.WaitGroup
	running.Go(func() { _ = engine.Run(t.Context()) })
	t.Cleanup(running.Wait)
	f := fixture{API: New(stopping, options), t: t, secret: adminSecret, stop: stop}
	return f.at(f.Main)
}

func onSQLite(t *testing.T, adjust ...func(*Options)) fixture {
	t.Helper()
	t.Parallel()
	return newFixture(t, testdb.URL(t, testdb.SQLite), adjust...)
}

func (f fixture) at(port http.Handler) fixture {
	server := httptest.NewServer(port)
	f.t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f fixture) as(secret string) fixture {
	f.secret = secret
	return f
}

// withKey calls with a new key.
func (f fixture) withKey(name string, scopes ...apikey.Scope) fixture {
	_, secret, err := f.Keys.Create(f.t.Context(), name, scopes)
	must(f.t, err)
	return f.as(secret)
}

// exchange is a request, and what its answer must be.
type exchange struct {
	request string // a method and a path
	body    string
	status  int
	has     string
	header  []string // names and values
	lacks   string
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (f fixture) send(request string, body io.Reader, header ...string) answer {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, f.url+path, body)
	if err != nil {
		return answer{body: err.Error()}
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl -d sends
	if f.secret != "" {
		r.Header.Set("Authorization", "Bearer "+f.secret)
	}
	for i := 0; i < len(header); i += 2 {
		r.Header.Add(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}
}

// check makes the exchanges in order, and returns the last answer.
func (f fixture) check(exchanges ...exchange) (got answer) {
	f.t.Helper()
	for _, e := range exchanges {
		got = f.send(e.request, strings.NewReader(e.body), e.header...)
		if got.status != e.status || !strings.Contains(got.body, e.has) || e.lacks != "" && strings.Contains(got.body, e.lacks) {
			f.t.Errorf("%s %.200s\n got %d %.600s\nwant %d with %.200s and without %s", e.request, e.body, got.status, got.body, e.status, e.has, e.lacks)
		} else if got.status >= 400 {
			problem := parse[Problem](f.t, got)
			if got.header.Get("Content-Type") != problemType || problem.Status != got.status || problem.Title != http.StatusText(got.status) {
				f.t.Errorf("%s: not a problem document: %v %s", e.request, got.header, got.body)
			}
		}
	}
	return got
}

func (f fixture) expect(request, body string, status int, has string) answer {
	f.t.Helper()
	return f.check(exchange{request: request, body: body, status: status, has: has})
}

// hold enqueues a job and claims it. It returns the job's route and its token as a JSON member.
func (f fixture) hold(queue string) (post, token string) {
	f.t.Helper()
	f.expect("POST /v1/queues/"+queue+"/jobs", `{"payload":1}`, 201, "")
	job := parse[Claimed](f.t, f.expect("POST /v1/queues/"+queue+"/claim", `{"wait":"10s"}`, 200, `"token"`)).Jobs[0]
	return "POST /v1/jobs/" + job.ID.String(), `"token":"` + job.Token + `"`
}

// inBackground sends a request, and returns once the server has admitted it to lane.
func (f fixture) inBackground(lane *budget, request, body string) <-chan answer {
	f.t.Helper()
	before, got := lane.inUse(), make(chan answer, 1)
	go func() { got <- f.send(request, strings.NewReader(body)) }()
	eventually(f.t, func() bool { return lane.inUse() > before })
	return got
}

func (b *budget) inUse() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

func (b *budget) shrink(limit int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for tick, limit := time.Tick(2*time.Millisecond), time.After(20*time.Second); !condition(); {
		select {
		case <-tick:
		case <-limit:
			t.Fatal("the condition never held")
		}
	}
}

func parse[T any](t *testing.T, got answer) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(got.body), &value))
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stringOfSize(n int) string { return `"` + strings.Repeat("x", n-2) + `"` }
