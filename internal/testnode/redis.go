package testnode

import (
	"os/exec"
	"testing"

	"github.com/pawl/pawl/internal/testdb"
)

// Redis is a redis-server that one test has to itself, and that syncs each write.
// Start and Kill are for one goroutine at a time.
type Redis struct {
	// URL stays the same through restarts.
	URL string

	port, folder string
	process      *exec.Cmd
}

// NewRedis starts a server that lasts as long as the test, which is skipped where the tests have no Redis.
func NewRedis(t testing.TB) *Redis {
	t.Helper()
	testdb.Server(t, "redis")
	port := FreePorts(t, 1)[0]
	r := &Redis{URL: "redis://127.0.0.1:" + port, port: port, folder: t.TempDir()}
	t.Cleanup(r.Kill)
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	return r
}

// Start returns once the server has read its log back.
func (r *Redis) Start() error {
	r.process = exec.Command("redis-server", "--bind", "127.0.0.1", "--port", r.port, "--dir", r.folder,
		"--save", "", "--appendonly", "yes", "--appendfsync", "always")
	return startAndAwait(r.process, "Ready to accept connections")
}

// Kill is kill -9. It returns once the process is gone.
func (r *Redis) Kill() {
	kill(r.process)
	r.process = nil
}
