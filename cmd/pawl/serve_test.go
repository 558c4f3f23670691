//go:build unix

package main

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/testdb"
)

func TestAJobFromFirstStartToRedrive(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		u := userOf(t, database)
		n := u.serve()
		u.pasteCurl(n)
		for name, mode := range map[string]os.FileMode{"pawl-data": 0o700, "pawl-data/admin.key": 0o600} {
			if info, err := os.Stat(u.path(name)); err != nil || info.Mode().Perm() != mode {
				t.Errorf("%s: %v, %v", name, info, err)
			}
		}

		u.pawl("queues", "set", "mail", "--retry", "50ms")
		const order = `{"payload":{"to":"private@example.com"},"key":"welcome-42"}`
		first, second := post[api.Enqueued](n, "/v1/queues/mail/jobs", order), post[api.Enqueued](n, "/v1/queues/mail/jobs", order)
		if first.Duplicate || !second.Duplicate || first.ID != second.ID {
			t.Fatalf("got %+v, then %+v", first, second)
		}
		secrets := []string{n.key, "private@example.com"}
		attempt := func(action, rest string, want pawl.State) {
			t.Helper()
			job := post[api.Claimed](n, "/v1/queues/mail/claim", `{"wait":"20s"}`).Jobs[0]
			secrets = append(secrets, job.Token)
			if got := post[api.Settled](n, client.Path("jobs", job.ID.String(), action), `{"token":"`+job.Token+`",`+rest+`}`); got.State != want {
				t.Fatalf("after %s the job is %s, want %s", action, got.State, want)
			}
		}
		attempt("fail", `"error":"mailbox full"`, pawl.Waiting)
		attempt("fail", `"error":"mailbox full"`, pawl.Dead)
		contains(t, u.pawl("jobs", "--state", "dead"), "welcome-42", "mailbox full")
		contains(t, u.pawl("queues", "redrive", "mail"), "Redrove 1 job.")
		attempt("done", `"result":"sent"`, pawl.Done)
		if job := n.awaitJob(first.ID, pawl.Done); string(job.Result) != `"sent"` || len(job.Errors) != 2 {
			t.Errorf("got %+v", job)
		}

		n.terminate()
		lacks(t, n.succeeds()+n.stderr.String(), append(secrets, ":pawl@")...)
	})
}

func TestKillLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		u := userOf(t, database)
		var stored, finished sync.Map // by id
		for round := range 2 {
			n := u.serve()
			var answers atomic.Int64
			var callers sync.WaitGroup
			for caller := range 8 {
				callers.Go(func() { workUntilKilled(n, fmt.Sprint(round, "-", caller), &stored, &finished, &answers) })
			}
			if !eventually(func() bool { return answers.Load() >= 100 }) {
				t.Errorf("only %d answers:\n%s", answers.Load(), &n.stderr)
			}
			n.kill()
			callers.Wait()
		}

		n := u.serve()
		var again struct {
			Jobs []map[string]string `json:"jobs"`
		}
		for _, key := range stored.Range {
			again.Jobs = append(again.Jobs, map[string]string{"queue": "q", "key": key.(string), "payload": key.(string)})
		}
		for _, job := range post[struct{ Jobs []api.Enqueued }](n, "/v1/jobs", encode(again, "")).Jobs {
			key, _ := stored.Load(job.ID)
			if _, done := finished.Load(job.ID); !job.Duplicate || key != job.Key || done && job.State != pawl.Done {
				t.Errorf("acknowledged as %v, done %v, and now %+v", key, done, job)
			}
		}
	})
}

func workUntilKilled(n *node, name string, stored, finished *sync.Map, answers *atomic.Int64) {
	call := func(path string, in, out any) bool {
		return n.client.Call(n.t.Context(), http.MethodPost, path, in, out) == nil
	}
	for i := 0; ; i++ {
		key := fmt.Sprint(name, "-", i)
		var job api.Enqueued
		if !call("/v1/queues/q/jobs", map[string]string{"key": key, "payload": key}, &job) {
			return
		}
		stored.Store(job.ID, key)
		answers.Add(1)
		var claimed api.Claimed
		if i%2 == 0 && call("/v1/queues/q/claim", nil, &claimed) && len(claimed.Jobs) > 0 {
			if held := claimed.Jobs[0]; call(client.Path("jobs", held.ID.String(), "done"), api.Done{Token: held.Token}, nil) {
				finished.Store(held.ID, true)
			}
		}
	}
}

func TestTerminationSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		arrived, finish := make(chan struct{}, 2), make(chan struct{})
		endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			arrived <- struct{}{}
			if string(body) == `"quick"` {
				<-finish
			} else {
				<-r.Context().Done()
			}
		}))
		t.Cleanup(endpoint.Close)
		release := sync.OnceFunc(func() { close(finish) })
		defer release()
		u := userOf(t, database)
		u.write("hooks.yaml", fmt.Sprintf("grace: 2s\nqueues: {hook: {deliver: {webhook: {url: %q, secret: s}}}}", endpoint.URL))
		n := u.serve("--config", "hooks.yaml")
		quick, stuck := n.enqueue("hook", `"quick"`), n.enqueue("hook", `"stuck"`)
		if !eventually(func() bool { return len(arrived) == 2 }) {
			t.Fatal("the jobs were not delivered")
		}
		n.terminate()
		n.await("stopping")
		if err := n.client.Call(t.Context(), http.MethodGet, "/readyz", nil, nil); client.Status(err) != 503 {
			t.Errorf("/readyz while stopping: %v", err)
		}
		release()
		n.succeeds()

		n = u.serve()
		n.awaitJob(quick, pawl.Done)
		if job := n.awaitJob(stuck, pawl.Ready); job.Attempts != 0 || len(job.Errors) != 0 {
			t.Errorf("got %+v", job)
		}
	})
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	t.Parallel()
	u := newUser(t, "PAWL_DATABASE=sqlite:env.db", "PAWL_ADMIN_KEY=a-key-from-the-environment")
	u.write("pawl.yaml", `
database: sqlite:file.db
listen: 127.0.0.1:1
timezone: Asia/Shanghai
queues: {hook: {deliver: {webhook: {url: "http://127.0.0.1/never-called", secret: s}}}}
schedules: {yearly: {cron: "@yearly", queue: reports}}`)
	n := u.serve("--database", "sqlite:flag.db")
	contains(t, n.stdout.String(), "sqlite:flag.db", "Bearer $PAWL_ADMIN_KEY")
	lacks(t, n.stdout.String(), "a-key-from", "127.0.0.1:1\n")
	if n.key != "" {
		t.Error("an admin key was saved though one was given")
	}
	u.pasteCurl(n)
	lacks(t, u.pawl("queues", "show", "hook", "--json"), "deliver", "never-called")
	contains(t, u.pawl("schedules"), "Asia/Shanghai")
}

func TestTLSAndThePublicPort(t *testing.T) {
	t.Parallel()
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	must(t, err)
	u := newUser(t)
	u.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw})))
	u.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	u.write("pawl.yaml", "tls: {cert: cert.pem, key: key.pem}\npublic: {listen: '127.0.0.1:0', workers: true}")
	contains(t, u.pawl("check"), "the certificate is valid until")
	n := u.serve()
	u.pasteCurl(n)
	id, public := n.enqueue("q", "1"), n.printed(`public port +(https://\S+)`)
	contains(t, u.pawl("queues"), "q ")
	contains(t, u.fails("queues", "--url", public), "certificate")
	contains(t, u.fails("queues", "--url", public, "--ca", "cert.pem"), "no route")
	u.start(binary, "work", "q", "--url", public, "--ca", "cert.pem", "--", "true")
	n.awaitJob(id, pawl.Done)
}

func TestSpansAreExported(t *testing.T) {
	t.Parallel()
	var received output
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&received, r.Body) }))
	defer collector.Close()
	n := newUser(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL).serve()
	n.enqueue("q", "1")
	if job := post[api.Claimed](n, "/v1/queues/q/claim", "{}").Jobs[0]; job.Traceparent == "" {
		t.Error("the job does not continue its request's trace")
	}
	n.terminate()
	n.succeeds()
	contains(t, received.String(), "POST /v1/queues/{queue}/jobs")
}
