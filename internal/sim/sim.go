// Package sim simulates the services outside Pawl, for the demo and for tests.
//
// A simulator shares no code with Pawl, so that it cannot share a mistake. It
// misbehaves as the real service might, and keeps its own record of what took effect.
package sim

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Serve puts a simulator on a free loopback port, until stop is called.
func Serve(simulator http.Handler) (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, fmt.Errorf("open a simulator's port: %w", err)
	}
	server := &http.Server{Handler: simulator, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String(), func() { _ = server.Close() }, nil
}

// Journal is the record of a service that drops repeated calls by their
// idempotency key. The zero value is empty, and it is safe for concurrent use.
type Journal struct {
	mu      sync.Mutex
	seen    map[string]bool
	effects []string
}

// Apply records an effect on subject, unless a call with this key came before.
// Two keys for one subject are two effects.
func (j *Journal) Apply(key, subject string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.seen == nil {
		j.seen = map[string]bool{}
	}
	if !j.seen[key] {
		j.seen[key], j.effects = true, append(j.effects, subject)
	}
}

// Effects returns the subject of each effect, oldest first.
func (j *Journal) Effects() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.effects)
}
