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

	loseAfter, stallAfter, swallowFrom atomic.Pointer[string]
	swallowing                         atomic.Int64

	closed chan struct{}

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
	p := &Proxy{URL: address.String(), conns: map[net.Conn]struct{}{}, closed: make(chan struct{})}
	t.Cleanup(func() {
		_ = listener.Close()
		close(p.closed)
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

// StallCommit swallows the commit of the next transaction that mentions text,
// and leaves both ends of its connection waiting.
func (p *Proxy) StallCommit(text string) { p.stallAfter.Store(&text) }

// Swallow drops each connection's requests, from the first that mentions text
// until the connection ends. Replies still pass. "" spares the connections that are left.
func (p *Proxy) Swallow(text string) { p.swallowFrom.Store(&text) }

// Swallowing is the number of open connections whose requests are dropped.
func (p *Proxy) Swallowing() int { return int(p.swallowing.Load()) }

// springs disarms trap if request mentions its text.
func springs(trap *atomic.Pointer[string], request []byte) bool {
	text := trap.Load()
	return text != nil && bytes.Contains(request, []byte(*text)) && trap.CompareAndSwap(text, nil)
}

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
	var cut, stalled atomic.Bool
	go func() {
		_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
			if cut.Load() || stalled.Load() {
				return 0, io.ErrClosedPipe
			}
			return client.Write(reply)
		}), server)
		if !stalled.Load() {
			_ = client.Close()
		}
	}()
	var toLose, toStall, inTransaction, swallowed bool
	_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
		if text := p.swallowFrom.Load(); !swallowed && text != nil && *text != "" && bytes.Contains(request, []byte(*text)) {
			swallowed = true
			p.swallowing.Add(1)
		}
		if swallowed {
			return len(request), nil
		}
		toLose, toStall = toLose || springs(&p.loseAfter, request), toStall || springs(&p.stallAfter, request)
		if len(request) < 50 || bytes.Contains(request, []byte("BEGIN ISOLATION LEVEL")) {
			switch command := bytes.ToLower(request); {
			case bytes.Contains(command, []byte("begin")), bytes.Contains(command, []byte("start transaction")):
				inTransaction = true
			case bytes.Contains(command, []byte("commit\x00")), bytes.HasSuffix(command, []byte("commit")):
				inTransaction = false
			}
		}
		cut.Store(toLose && !inTransaction)
		if toStall && !inTransaction {
			stalled.Store(true)
			return len(request), nil
		}
		return server.Write(request)
	}), client)
	if swallowed {
		p.swallowing.Add(-1)
	}
	if stalled.Load() {
		<-p.closed // the server must not learn that the client has gone
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }
