package console

import (
	"context"
	"encoding/json"
	"errors"
	"html"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/server/metrics"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/testdb"
)

const adminSecret = "the-admin-secret"

// site is a console and an API on a real store, whose clock the test can shift.
type site struct {
	*Console
	t     *testing.T
	url   string
	shift *atomic.Int64
	hub   *connect.Hub
	// down makes the server drop every request.
	down atomic.Bool
}

// strictLog fails the test when the console logs an error.
type strictLog struct {
	slog.Handler
	t *testing.T
}

func (strictLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (l strictLog) Handle(ctx context.Context, record slog.Record) error {
	l.t.Fail()
	return l.Handler.Handle(ctx, record)
}

func newSite(t *testing.T, database string) *site {
	t.Helper()
	s, log := &site{t: t, shift: new(atomic.Int64)}, slog.New(strictLog{slog.NewTextHandler(t.Output(), nil), t})
	store := testdb.Open(t, database, db.WithClock(func() time.Time { return time.Now().Add(time.Duration(s.shift.Load())) }))
	engine := must(pawl.New(t.Context(), store, pawl.WithLogger(slog.New(slog.DiscardHandler))))
	keys := must(apikey.Open(t.Context(), store, adminSecret))
	desk := must(operator.Open(t.Context(), operator.Options{Engine: engine, Keys: keys, Log: log}))
	t.Cleanup(desk.Close)
	s.hub = connect.New(engine, log)
	t.Cleanup(s.hub.Close)
	routes := api.New(t.Context(), api.Options{Engine: engine, Keys: keys, Desk: desk, Connectors: s.hub, Metrics: metrics.New(), Log: log, Version: "test"})
	s.Console = New(Options{Engine: engine, Keys: keys, Desk: desk, Log: log, Version: "test", OpenAPI: routes.OpenAPI(), FileQueues: []string{"partner-sync"}})
	s.WatchWebhooks([]string{"partner-sync"})
	s.Mount(routes.Main)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		routes.Main.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func onSQLite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	return newSite(t, testdb.URL(t, testdb.SQLite))
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// pass moves the clock, and does what then comes due.
func (s *site) pass(d time.Duration) {
	s.shift.Add(int64(d))
	must(s.Engine.Drain(s.t.Context()))
}

func (s *site) enqueue(requests ...pawl.Request) pawl.ID {
	return must(s.Engine.Enqueue(s.t.Context(), requests...))[0].ID
}

// work settles up to n ready jobs as outcome says, and returns their ids.
func (s *site) work(queue, worker string, n int, outcome func(i int) error) (ids []pawl.ID) {
	var outcomes []pawl.Outcome
	for i, lease := range must(s.Engine.Claim(s.t.Context(), queue, pawl.ClaimOptions{Max: n, Worker: worker})) {
		ids, outcomes = append(ids, lease.ID), append(outcomes, pawl.Outcome{ID: lease.ID, Token: lease.Token, Err: outcome(i)})
	}
	for _, settled := range s.Engine.Settle(s.t.Context(), outcomes...) {
		s.check(settled.Err)
	}
	return ids
}

func always(err error) func(int) error { return func(int) error { return err } }

func requests(queue string, n int) []pawl.Request {
	all := make([]pawl.Request, n)
	for i := range all {
		all[i] = pawl.Request{Queue: queue, Payload: json.RawMessage(`{}`)}
	}
	return all
}

// kill makes n dead jobs.
func (s *site) kill(queue, cause string, n int) []pawl.ID {
	s.enqueue(requests(queue, n)...)
	return s.work(queue, "worker", n, always(pawl.Permanent(errors.New(cause))))
}

func (s *site) counts(queue string) pawl.Counts {
	return must(s.Engine.Queue(s.t.Context(), queue)).Counts
}

func (s *site) newKey(name string, scopes ...apikey.Scope) string {
	_, secret, err := s.Keys.Create(s.t.Context(), name, scopes)
	s.check(err)
	return secret
}

// visitor has cookies of their own, and follows no redirect.
type visitor struct {
	*site
	client *http.Client
}

func (s *site) stranger() visitor {
	return visitor{s, &http.Client{
		Jar: must(cookiejar.New(nil)), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (s *site) signedIn(secret string) visitor {
	s.t.Helper()
	v := s.stranger()
	v.post(signInPath, "key", secret).is(http.StatusSeeOther)
	return v
}

func (s *site) admin() visitor { return s.signedIn(adminSecret) }

type answer struct {
	t       *testing.T
	request string
	status  int
	header  http.Header
	body    string
}

// send takes headers as names and values.
func (v visitor) send(method, path, body string, headers ...string) answer {
	v.t.Helper()
	request := must(http.NewRequestWithContext(v.t.Context(), method, v.url+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	v.check(err)
	defer response.Body.Close()
	return answer{v.t, method + " " + clip(200, path), response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (v visitor) get(path string, headers ...string) answer {
	v.t.Helper()
	return v.send(http.MethodGet, path, "", headers...)
}

// post takes fields as names and values.
func (v visitor) post(path string, fields ...string) answer {
	v.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.send(http.MethodPost, path, form.Encode())
}

// is checks the status, and text that the body must have.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	_, main, _ := strings.Cut(a.body, "<main")
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d\n%s", a.request, a.status, status, clip(3000, main))
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Errorf("%s lacks %q:\n%s", a.request, text, clip(3000, main))
		}
	}
	return a
}

func (a answer) lacks(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.body, text) {
			a.t.Errorf("%s has %q", a.request, text)
		}
	}
	return a
}

func (a answer) leadsTo(path string) {
	a.t.Helper()
	if got := a.is(http.StatusSeeOther).header.Get("Location"); got != path {
		a.t.Errorf("%s leads to %q, want %q", a.request, got, path)
	}
}

// find returns a pattern's group, as a browser would read it.
func (a answer) find(pattern string) string {
	a.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if match == nil {
		a.t.Fatalf("%s lacks %s", a.request, pattern)
	}
	return html.UnescapeString(match[1])
}

func eventually(t *testing.T, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !met(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
