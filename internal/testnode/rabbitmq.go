package testnode

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testdb"
)

// rabbitScripts are Debian's, without the wrappers that change the user.
const rabbitScripts = "/usr/lib/rabbitmq/bin/"

// RabbitMQ is a broker that one test has to itself. It takes several seconds to
// start. Start and Kill are for one goroutine at a time.
type RabbitMQ struct {
	// URL stays the same through restarts. Its user is pawl.
	URL string

	folder  string
	env     []string
	process *exec.Cmd
}

// NewRabbitMQ starts a broker that lasts as long as the test, which is skipped
// where the tests have no RabbitMQ. settings are added to its rabbitmq.conf.
func NewRabbitMQ(t testing.TB, settings string, plugins ...string) *RabbitMQ {
	t.Helper()
	testdb.Server(t, "rabbitmq")
	ports := FreePorts(t, 3)
	r := &RabbitMQ{URL: "amqp://pawl:pawl@127.0.0.1:" + ports[0] + "/", folder: t.TempDir()}
	in := func(name string) string { return filepath.Join(r.folder, name) }
	r.env = append(os.Environ(), "HOME="+r.folder, "ERL_EPMD_PORT="+ports[1], "RABBITMQ_DIST_PORT="+ports[2],
		"ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}", "LC_ALL=C.UTF-8",
		"RUNNING_UNDER_SYSTEMD=true", // so the script becomes the server, and there is one process to kill
		"RABBITMQ_NODENAME=test@localhost", "RABBITMQ_LOGS=-", "RABBITMQ_LOG_BASE="+r.folder, "RABBITMQ_CONF_ENV_FILE="+os.DevNull,
		"RABBITMQ_CONFIG_FILE="+in("rabbitmq.conf"), "RABBITMQ_MNESIA_BASE="+in("data"), "RABBITMQ_ENABLED_PLUGINS_FILE="+in("plugins"))
	settings = "listeners.tcp.1 = 127.0.0.1:" + ports[0] + "\ndefault_user = pawl\ndefault_pass = pawl\n" + settings + "\n"
	epmd := exec.Command("epmd", "-d", "-address", "127.0.0.1", "-port", ports[1])
	t.Cleanup(func() {
		r.Kill()
		kill(epmd)
	})
	err := errors.Join(
		os.WriteFile(in("rabbitmq.conf"), []byte(settings), 0o600),
		os.WriteFile(in("plugins"), []byte("["+strings.Join(plugins, ",")+"].\n"), 0o600),
		startAndAwait(epmd, "epmd running"))
	if err == nil {
		err = r.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Start returns once the broker has recovered its queues.
func (r *RabbitMQ) Start() error {
	r.process = r.command("rabbitmq-server")
	return startAndAwait(r.process, "Server startup complete")
}

// Kill is kill -9. It returns once the process is gone.
func (r *RabbitMQ) Kill() {
	kill(r.process)
	r.process = nil
}

// Control runs rabbitmqctl.
func (r *RabbitMQ) Control(args ...string) error {
	if output, err := r.command("rabbitmqctl", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("rabbitmqctl: %w: %s", err, output)
	}
	return nil
}

func (r *RabbitMQ) command(script string, args ...string) *exec.Cmd {
	command := exec.Command(rabbitScripts+script, args...)
	command.Env, command.Dir = r.env, r.folder
	return command
}

// FreePorts returns n different ports on which nothing listens on loopback.
func FreePorts(t testing.TB, n int) (ports []string) {
	t.Helper()
	for range n {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer free.Close()
		ports = append(ports, strings.TrimPrefix(free.Addr().String(), "127.0.0.1:"))
	}
	return ports
}

// startAndAwait returns once a server has logged ready.
func startAndAwait(server *exec.Cmd, ready string) error {
	output, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	server.Stderr = server.Stdout
	if err := server.Start(); err != nil {
		return err
	}
	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); log.WriteString("\n" + lines.Text()) {
		if strings.Contains(lines.Text(), ready) {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return nil
		}
	}
	return errors.New(filepath.Base(server.Path) + " did not start:" + log.String())
}

func kill(server *exec.Cmd) {
	if server != nil && server.Process != nil {
		_, _ = server.Process.Kill(), server.Wait() // it may be gone already
	}
}
