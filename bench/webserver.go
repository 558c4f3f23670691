package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// webServer is a server in a process of its own, and connections to it.
type webServer struct {
	// stores is false for a server that only answers.
	stores  bool
	key     string
	process *exec.Cmd
	folder  string
	idle    chan *connection

	address, adminKey string
}

// connection stands in for http.Client, which costs more than a bare handler
// and so would hide the difference between servers.
type connection struct {
	net.Conn
	answers *bufio.Reader
	request []byte
}

func startPawl(ctx context.Context, t trial) (*webServer, error) {
	return servePawl(ctx, t, "", "enqueue:bench", "work:bench")
}

// pawlBinary is built at first use, so that every run has the same one. Its folder is removed at the end.
var pawlBinary string

func buildPawl(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "pawl-bench-")
	if err != nil {
		return err
	}
	binary := filepath.Join(folder, "pawl")
	if output, err := exec.CommandContext(ctx, "go", "build", "-C", "..", "-ldflags=-s", "-o", binary, "./cmd/pawl").CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("build pawl: %w: %s", err, output), os.RemoveAll(folder))
	}
	pawlBinary = binary
	return nil
}

func removePawl() {
	if pawlBinary != "" {
		_ = os.RemoveAll(filepath.Dir(pawlBinary))
	}
}

// servePawl starts `pawl serve` with a configuration file, and calls it with a key that has scopes.
func servePawl(ctx context.Context, t trial, configuration string, scopes ...string) (*webServer, error) {
	if pawlBinary == "" {
		if err := buildPawl(ctx); err != nil {
			return nil, err
		}
	}
	folder, err := os.MkdirTemp("", "pawl-bench-")
	if err != nil {
		return nil, err
	}
	s, file := &webServer{stores: true, key: rand.Text(), folder: folder}, filepath.Join(folder, "pawl.yaml")
	if err := os.WriteFile(file, []byte(configuration), 0o600); err != nil {
		return nil, errors.Join(err, s.close())
	}
	command := exec.CommandContext(ctx, pawlBinary, "serve", "--config", file, "--listen", "127.0.0.1:0", "--data", folder, "--log-level", "warn")
	command.Env = []string{"PAWL_ADMIN_KEY=" + s.key, "PAWL_DATABASE=" + t.url}
	if err := s.start(command); err != nil {
		return nil, err
	}
	// A real caller has a stored key, which costs more to check than the admin's.
	var created struct{ Key string }
	if err := s.post("/v1/keys", fmt.Appendf(nil, `{"name":"bench","scopes":["%s"]}`, strings.Join(scopes, `","`)), &created); err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.adminKey, s.key = s.key, created.Key
	return s, nil
}

func startBare(ctx context.Context, t trial) (*webServer, error) {
	return startSelf(ctx, bareVariable+"="+strconv.Itoa(t.payload))
}

// startSelf runs this program as the server that its environment chooses.
func startSelf(ctx context.Context, environment ...string) (*webServer, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s, command := &webServer{key: rand.Text()}, exec.CommandContext(ctx, self)
	command.Env = environment
	return s, s.start(command)
}

var listening = regexp.MustCompile(`listening on http://(\S+)`)

// start runs the command, and connects to the address that it prints first.
func (s *webServer) start(command *exec.Cmd) error {
	command.Stderr = os.Stderr
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return errors.Join(err, s.close())
	}
	s.process, s.idle = command, make(chan *connection, manyCallers)
	line, _ := bufio.NewReader(output).ReadString('\n')
	address := listening.FindStringSubmatch(line)
	if address == nil {
		return errors.Join(errors.New("the server did not print its address"), s.close())
	}
	s.address = address[1]
	for range manyCallers {
		conn, err := net.Dial("tcp", address[1])
		if err != nil {
			return errors.Join(err, s.close())
		}
		s.idle <- &connection{Conn: conn, answers: bufio.NewReader(conn)}
	}
	return nil
}

func (s *webServer) close() (err error) {
	for len(s.idle) > 0 {
		err = errors.Join(err, (<-s.idle).Close())
	}
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGTERM)
		_ = s.process.Wait() // the bare server ends by the signal
	}
	return errors.Join(err, os.RemoveAll(s.folder))
}

// post reads the answer into out, unless that is nil.
func (s *webServer) post(path string, body []byte, out any) error {
	c := <-s.idle
	defer func() { s.idle <- c }()
	c.request = fmt.Appendf(c.request[:0],
		"POST %s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		path, s.key, len(body), body)
	if _, err := c.Write(c.request); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close() // which reads the rest
	if response.StatusCode/100 != 2 {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s: %s", path, response.Status, text)
	}
	if out == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(out)
}

// bareVariable turns this program into the bare server, and gives its payloads' size.
const bareVariable = "BENCH_BARE_SERVER"

func serveBare(size string) error {
	payloadSize, err := strconv.Atoi(size)
	if err != nil {
		return err
	}
	payload, err := json.Marshal(newMessages(payloadSize).plain(0))
	if err != nil {
		return err
	}
	job := claimedJob{ID: "1", Token: "token", Payload: payload}
	answer := func(pattern string, with any) {
		http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var request claimedJob
			if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(with)
		})
	}
	answer("POST /v1/queues/{queue}/jobs", claimedJob{ID: job.ID})
	answer("POST /v1/jobs/{id}/done", claimedJob{ID: job.ID})
	answer("POST /v1/queues/{queue}/claim", claimAnswer{[]claimedJob{job}})
	return announceAndServe()
}

func announceAndServe() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("listening on http://%s\n", listener.Addr())
	return http.Serve(listener, nil)
}
