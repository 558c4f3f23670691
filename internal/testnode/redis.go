package testnode

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os/exec"
	"strings"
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
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	r := &Redis{URL: "redis://" + address, port: strings.TrimPrefix(address, "127.0.0.1:"), folder: t.TempDir()}
	t.Cleanup(r.Kill)
	if err := errors.Join(free.Close(), r.Start()); err != nil {
		t.Fatal(err)
	}
	return r
}

// Start returns once the server has read its log back.
func (r *Redis) Start() error {
	command := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", r.port, "--dir", r.folder,
		"--save", "", "--appendonly", "yes", "--appendfsync", "always")
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	r.process = command
	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); log.WriteString("\n" + lines.Text()) {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return nil
		}
	}
	return errors.New("redis-server did not start:" + log.String())
}

// Kill is kill -9. It returns once the process is gone.
func (r *Redis) Kill() {
	if r.process != nil {
		_, _ = r.process.Process.Kill(), r.process.Wait() // it may be gone already
		r.process = nil
	}
}
