package testdb

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy stands between a store and its server, and breaks things on demand.
type Proxy struct {
	// URL reaches the database through the proxy.
	URL string

	loseAfter atomic.Pointer[string]

	mu    sync.Mutex
	down  bool
	conns map[net.Conn]struct{}
}

// NewProxy starts a proxy for the server at a URL, until the test ends.
func NewProxy(t testing.TB, server string) *Proxy {
	t.Helper()
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	target := address.Host
	address.Host = listener.Addr().String()
	p := &Proxy{URL: address.String(), conns: map[net.Conn]struct{}{}}
	t.Cleanup(func() {
		_ = listener.Close()
		p.SetDown(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, target)
		}
	}()
	return p
}

// SetDown cuts every connection and refuses new ones, or ends that.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.down = down; down {
		for conn := range p.conns {
			_ = conn.Close()
		}
		clear(p.conns)
	}
}

// LoseCommitReply lets the next transaction that mentions text commit, and
// cuts its connection in place of the reply.
func (p *Proxy) LoseCommitReply(text string) { p.loseAfter.Store(&text) }

func (p *Proxy) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[conn] = struct{}{}
	return !p.down
}

func (p *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	if !p.admit(client) {
		return
	}
	var doomed, inTransaction bool
	var cut atomic.Bool
	go func() {
		defer client.Close()
		_, _ = io.Copy(inspected{client, func([]byte) bool { return !cut.Load() }}, server)
	}()
	_, _ = io.Copy(inspected{server, func(request []byte) bool {
		if text := p.loseAfter.Load(); text != nil && bytes.Contains(request, []byte(*text)) && p.loseAfter.CompareAndSwap(text, nil) {
			doomed = true
		}
		if len(request) < 50 {
			switch command := bytes.ToLower(request); {
			case bytes.Contains(command, []byte("begin")), bytes.Contains(command, []byte("start transaction")):
				inTransaction = true
			case bytes.Contains(command, []byte("commit\x00")), bytes.HasSuffix(command, []byte("commit")):
				inTransaction = false
			}
		}
		cut.Store(doomed && !inTransaction)
		return true
	}}, client)
}

// inspected writes only what pass allows, and otherwise fails.
type inspected struct {
	io.Writer
	pass func([]byte) bool
}

func (w inspected) Write(data []byte) (int, error) {
	if !w.pass(data) {
		return 0, io.ErrClosedPipe
	}
	return w.Writer.Write(data)
}
