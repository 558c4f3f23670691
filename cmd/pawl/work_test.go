//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

// work runs each payload, a JSON string, as a shell script.
func (u *user) work(flags ...string) *process {
	const script = `payload=$(cat); payload=${payload#\"}; eval "${payload%\"}"`
	return u.start(binary, append(append([]string{"work", "q"}, flags...), "--", "sh", "-c", script, "a,b")...)
}

func (n *node) script(text string) pawl.ID { return n.enqueue("q", `"`+text+`"`) }

func TestWorkTurnsExitsIntoOutcomes(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	n := u.serve()
	u.pawl("queues", "set", "q", "--retry", "0s")
	u.env = append(u.env, "PAWL_KEY="+strings.TrimSpace(u.pawl("keys", "create", "worker", "--scope", "work:q")), "PAWL_ADMIN_KEY=unused")
	u.work("--concurrency", "4")
	for _, test := range []struct {
		script   string
		state    pawl.State
		attempts int
		want     string // the result, or in the last error
	}{
		{"echo $PAWL_JOB_ID $PAWL_JOB_QUEUE $PAWL_JOB_ATTEMPT $0 $PAWL_KEY $PAWL_ADMIN_KEY", pawl.Done, 1, `"1 q 1 a,b"`},
		{"echo [12345678901234567890]", pawl.Done, 1, "[12345678901234567890]"},
		{"test $PAWL_JOB_LAST = true", pawl.Done, 2, "null"},
		{"echo no such user >&2; exit 65", pawl.Dead, 1, "exit status 65: no such user"},
		{"yes | head -c 100000 >&2; echo the end >&2; exit 3", pawl.Dead, 2, "y\nthe end"},
		{"yes | head -c 3000000", pawl.Dead, 1, "over the limit"},
		{"yes [ | head -n 1001; yes ] | head -n 1001", pawl.Dead, 1, "its result must be nested at most"},
	} {
		job := n.awaitJob(n.script(test.script), test.state)
		if job.Attempts != test.attempts || test.state == pawl.Done && string(job.Result) != test.want {
			t.Errorf("%s: %d attempts, result %s", test.script, job.Attempts, job.Result)
		} else if test.state == pawl.Dead {
			contains(t, job.Errors[len(job.Errors)-1].Error, test.want)
		}
	}
	must(t, syscall.Mkfifo(u.path("meet"), 0o600))
	reader := n.script("cat meet")
	n.script("echo together >meet")
	contains(t, string(n.awaitJob(reader, pawl.Done).Result), "together")
	contains(t, u.fails("work", "other", "--", "true"), "work:other")
	contains(t, u.fails("work", "q", "--", "no-such-program"), "not found")
}

// stuck starts a job whose command has a child that never ends. The function
// that it returns waits until that child is gone.
func (u *user) stuck(n *node, name string) (id pawl.ID, awaitKill func()) {
	must(u.t, syscall.Mkfifo(u.path(name), 0o600))
	id = n.script(fmt.Sprintf("sleep 60 >%s & wait", name))
	pipe, err := os.Open(u.path(name))
	must(u.t, err)
	return id, func() {
		u.t.Helper()
		defer pipe.Close()
		began := time.Now()
		if _, _ = io.ReadAll(pipe); time.Since(began) > patience {
			u.t.Error("the command's child was not killed")
		}
	}
}

func TestWorkKillsWhatHasLostItsJob(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	n := u.serve()
	u.pawl("queues", "set", "q", "--retry", "none")
	worker := u.work("--lease", "1500ms")

	id, awaitKill := u.stuck(n, "cancelled")
	first := n.awaitJob(id, pawl.Running).LeaseUntil
	if !eventually(func() bool { return n.awaitJob(id, pawl.Running).LeaseUntil.Sub(first) > 1500*time.Millisecond }) {
		t.Error("the lease was not renewed")
	}
	u.pawl("jobs", "cancel", id.String())
	awaitKill()

	u.pawl("queues", "set", "q", "--timeout", "300ms")
	id, awaitKill = u.stuck(n, "late")
	awaitKill()
	contains(t, n.awaitJob(id, pawl.Dead).Cause, "time limit")

	u.pawl("queues", "set", "q", "--timeout", "1h")
	_, awaitKill = u.stuck(n, "cut-off")
	n.kill()
	awaitKill()
	worker.await("could not be renewed")
}

func TestProgramsDieWithTheirWorker(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can do this")
	}
	t.Parallel()
	u := newUser(t)
	n := u.serve()
	worker := u.work()
	must(t, syscall.Mkfifo(u.path("later"), 0o600))
	n.awaitJob(n.script("(cat later >left) >/dev/null 2>&1 &"), pawl.Done)
	_, awaitKill := u.stuck(n, "orphan")
	worker.kill()
	awaitKill()
	u.start("sh", "-c", "echo >later").succeeds() // what a finished program left behind lives on
}

func TestWorkFinishesOrHandsBackWhenTerminated(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	n := u.serve()
	worker := u.work("--concurrency", "2", "--grace", "1s")
	must(t, syscall.Mkfifo(u.path("go-on"), 0o600))
	quick := n.script("echo started >&2; cat go-on")
	stuck, awaitKill := u.stuck(n, "stuck")
	worker.await("started")
	worker.terminate()
	u.write("go-on", "finished")
	awaitKill()
	worker.succeeds()
	n.awaitJob(quick, pawl.Done)
	if job := n.awaitJob(stuck, pawl.Ready); job.Attempts != 0 {
		t.Errorf("got %+v", job)
	}
}

func TestWorkOutlastsARestartOfTheServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	n := u.serve()
	worker := u.work("--concurrency", "2")
	must(t, syscall.Mkfifo(u.path("go-on"), 0o600))
	id := n.script("echo started >&2; cat go-on")
	worker.await("started")
	n.kill()
	u.write("go-on", "finished")
	worker.await("waiting for the server")
	n = u.serve() // on another port
	if job := n.awaitJob(id, pawl.Done); job.Attempts != 1 {
		t.Errorf("got %+v", job)
	}
	n.awaitJob(n.script("true"), pawl.Done)
}
