// Package system lets Pawl's own packages use the queues named pawl.*, which
// refuse everyone else's enqueues and claims.
package system

import "context"

// Prefix begins the names of Pawl's own queues and schedules.
const Prefix = "pawl."

type allowedKey struct{}

// Allow returns a context whose calls may use Pawl's own queues.
func Allow(ctx context.Context) context.Context {
	return context.WithValue(ctx, allowedKey{}, true)
}

// Allowed reports whether ctx came from [Allow].
func Allowed(ctx context.Context) bool { return ctx.Value(allowedKey{}) != nil }
