//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/testnode"
)

var binary string

func TestMain(m *testing.M) {
	var remove func()
	binary, remove = testnode.Build()
	defer remove()
	m.Run()
}

// user works in a folder of their own.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T, env ...string) *user {
	dir := filepath.Join(t.TempDir(), "it's a folder")
	must(t, os.Mkdir(dir, 0o700))
	return &user{t, dir, slices.Concat(testnode.Environ(), []string{"PAWL_LISTEN=127.0.0.1:0"}, env)}
}

// userOf leaves SQLite where it is by default.
func userOf(t *testing.T, database string) *user {
	if strings.HasPrefix(database, "sqlite:") {
		return newUser(t)
	}
	return newUser(t, "PAWL_DATABASE="+database)
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, text string) { must(u.t, os.WriteFile(u.path(name), []byte(text), 0o600)) }

// process is a running program.
type process struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (u *user) start(program string, args ...string) *process {
	u.t.Helper()
	p := &process{t: u.t, command: exec.Command(program, args...), exited: make(chan struct{})}
	p.command.Dir, p.command.Env, p.command.Stdout, p.command.Stderr = u.dir, u.env, &p.stdout, &p.stderr
	must(u.t, p.command.Start())
	go func() {
		defer close(p.exited)
		_ = p.command.Wait()
	}()
	u.t.Cleanup(p.kill)
	return p
}

const patience = 30 * time.Second

func (p *process) wait() (status int) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v has not exited:\n%s", p.command.Args, &p.stderr)
	}
	return p.command.ProcessState.ExitCode()
}

func (p *process) kill() {
	_ = p.command.Process.Kill()
	p.wait()
}

func (p *process) terminate() { must(p.t, p.command.Process.Signal(syscall.SIGTERM)) }

// succeeds waits for a clean exit, and returns standard output.
func (p *process) succeeds() string {
	p.t.Helper()
	if status := p.wait(); status != 0 {
		p.t.Fatalf("%v exited with %d:\n%s%s", p.command.Args, status, &p.stdout, &p.stderr)
	}
	return p.stdout.String()
}

// await waits until the program has printed text.
func (p *process) await(text string) {
	p.t.Helper()
	if !eventually(func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), text) }) {
		p.t.Fatalf("%v has not printed %q:\n%s%s", p.command.Args, text, &p.stdout, &p.stderr)
	}
}

func (u *user) pawl(args ...string) string {
	u.t.Helper()
	return u.start(binary, args...).succeeds()
}

// fails runs a command that must fail, and returns all that it printed.
func (u *user) fails(args ...string) string {
	u.t.Helper()
	p := u.start(binary, args...)
	if p.wait() == 0 {
		u.t.Errorf("%v succeeded:\n%s", args, &p.stdout)
	}
	return p.stdout.String() + p.stderr.String()
}

// node is a running server.
type node struct {
	*process
	url, key string
	client   *client.Client
}

func (u *user) serve(args ...string) *node {
	u.t.Helper()
	n := &node{process: u.start(binary, append([]string{"serve"}, args...)...)}
	n.await("curl")
	data := config.DataDir(u.path("pawl-data"))
	address, _ := data.Address()
	n.url = n.printed(`listening on (\S+)`)
	n.key, _ = data.Secret(config.AdminKeyFile)
	var err error
	n.client, err = client.New(client.Options{URL: n.url, Key: n.key, Certificate: address.Certificate})
	must(u.t, err)
	return n
}

func (n *node) printed(pattern string) string {
	return regexp.MustCompile(pattern).FindStringSubmatch(n.stdout.String())[1]
}

// pasteCurl runs the line that the server printed.
func (u *user) pasteCurl(n *node) {
	u.t.Helper()
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") == "" {
		u.t.Log("curl is not installed")
		return
	}
	contains(u.t, u.start("sh", "-c", n.printed(`(curl .*)`)).succeeds(), `"state":"ready"`)
}

func post[T any](n *node, path, body string) (answer T) {
	n.t.Helper()
	must(n.t, n.client.Call(n.t.Context(), http.MethodPost, path, json.RawMessage(body), &answer))
	return answer
}

func (n *node) enqueue(queue, payload string) pawl.ID {
	n.t.Helper()
	return post[pawl.JobInfo](n, "/v1/queues/"+queue+"/jobs", `{"payload":`+payload+`}`).ID
}

// awaitJob returns a job once it is in state.
func (n *node) awaitJob(id pawl.ID, state pawl.State) (job pawl.JobInfo) {
	n.t.Helper()
	if !eventually(func() bool {
		must(n.t, n.client.Call(n.t.Context(), http.MethodGet, "/v1/jobs/"+id.String(), nil, &job))
		return job.State == state
	}) {
		n.t.Fatalf("job %v is not %s: %+v", id, state, job.Errors)
	}
	return job
}

func eventually(condition func() bool) bool {
	for tick, limit := time.Tick(10*time.Millisecond), time.After(patience); !condition(); {
		select {
		case <-tick:
		case <-limit:
			return false
		}
	}
	return true
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
