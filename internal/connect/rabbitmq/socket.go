package rabbitmq

import (
	"net"
	"sync"
)

// socket is a connection whose writes never wait.
//
// A broker under an alarm stops reading. The library would then wait in a write,
// holding locks that its heartbeats and its Close need. It also makes a system
// call for each message, and these are joined here. What is kept is bounded by
// the batches under way.
//
// Nor do writes fail: the reader meets the same trouble, after whatever reason
// the broker gave, and ends the connection.
type socket struct {
	net.Conn

	mu      sync.Mutex
	pending []byte
	writing bool
}

func newSocket(conn net.Conn) *socket { return &socket{Conn: conn} }

func (s *socket) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, data...)
	if !s.writing {
		s.writing = true
		go s.flush()
	}
	return len(data), nil
}

func (s *socket) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.pending) > 0 {
		data := s.pending
		s.pending = nil
		s.mu.Unlock()
		_, _ = s.Conn.Write(data)
		s.mu.Lock()
	}
	s.writing = false
}
