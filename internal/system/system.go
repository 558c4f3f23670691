// Package system lets Pawl's own packages use the queues named pawl.*, which
// refuse everyone else's enqueues and claims.
package system

import (
	"context"
	"sync"
)

// Prefix begins the names of Pawl's own queues and schedules.
const Prefix = "pawl."

// A topic's name completes these, as the names of its buffer and of its events that failed alone.
const (
	EventsPrefix    = Prefix + "events."
	BadEventsPrefix = Prefix + "bad-events."
)

var reserved sync.Map

// Reserve returns the name of one of Pawl's own queues, Prefix and then name,
// and lets pawl.NewQueue configure and handle it.
func Reserve(name string) string {
	reserved.Store(Prefix+name, true)
	return Prefix + name
}

// IsReserved reports whether name came from [Reserve].
func IsReserved(name string) bool {
	_, found := reserved.Load(name)
	return found
}

type allowedKey struct{}

// Allow returns a context whose calls may use Pawl's own queues.
func Allow(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowedKey{}, true)
}

// Allowed reports whether ctx came from [Allow].
func Allowed(ctx context.Context) bool { return ctx.Value(allowedKey{}) != nil }
