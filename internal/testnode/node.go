package testnode

import (
	"bufio"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Node is one `pawl serve`, through all its restarts. It fails the test if it exits unasked.
// Start and Kill are for one goroutine at a time.
type Node struct {
	cluster *Cluster
	name    string
	address atomic.Pointer[url.URL] // nil while it is down
	process *os.Process
	exited  chan struct{}
}

func (n *Node) command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Dir, command.Env = n.cluster.Folder, append(slices.Clip(n.cluster.env), "PAWL_DATA="+n.name)
	return command
}

func (n *Node) logPath() string { return filepath.Join(n.cluster.Folder, n.name+".log") }

// Log returns what the node has logged in all its lives.
func (n *Node) Log() string {
	text, _ := os.ReadFile(n.logPath()) // one that never started has logged nothing
	return string(text)
}

// URL is the node's own address, or empty while it is down.
func (n *Node) URL() string {
	if address := n.address.Load(); address != nil {
		return address.String()
	}
	return ""
}

// PID is that of the process that was last started.
func (n *Node) PID() int { return n.process.Pid }

// Start returns once the node is listening, on a new port.
func (n *Node) Start() error {
	log, err := os.OpenFile(n.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command := n.command("serve")
	command.Stderr = log
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	ready, exited := make(chan struct{}), make(chan struct{})
	n.process, n.exited = command.Process, exited
	go func() {
		defer close(exited)
		if address := announced(stdout); address != nil {
			n.address.Store(address)
			close(ready)
		}
		_, _ = io.Copy(io.Discard, stdout)
		if err := command.Wait(); n.address.Swap(nil) != nil {
			n.cluster.t.Errorf("%s exited unasked: %v", n.name, err)
		}
	}()
	select {
	case <-ready:
		return nil
	case <-exited:
	case <-time.After(time.Minute):
	}
	return fmt.Errorf("%s did not start:\n%s", n.name, n.lastLines())
}

// announced reads the address from the server's greeting.
func announced(stdout io.Reader) *url.URL {
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if _, text, ok := strings.Cut(lines.Text(), "listening on "); ok {
			address, _ := url.Parse(text)
			return address
		}
	}
	return nil
}

// Kill is kill -9. It returns once the process is gone.
func (n *Node) Kill() {
	if n.process != nil {
		n.address.Store(nil)
		_ = n.process.Kill() // it may be gone already
		<-n.exited
	}
}

func (n *Node) close() {
	if n.Kill(); n.cluster.t.Failed() {
		n.cluster.t.Logf("the end of %s's log:\n%s", n.name, n.lastLines())
	}
}

func (n *Node) lastLines() string {
	lines := slices.Collect(strings.Lines(n.Log()))
	return strings.Join(lines[max(len(lines)-20, 0):], "")
}
