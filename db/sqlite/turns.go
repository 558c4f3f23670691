package sqlite

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/backend"
)

// turns lets this process's writers through one at a time, in order, with
// lease renewals first. SQLite's own waiting is a poll, which starves some.
type turns struct {
	limit  time.Duration
	free   chan struct{} // holds a value while nobody writes
	urgent chan struct{} // unbuffered: passes the turn straight to a renewal
}

func newTurns(limit time.Duration) *turns {
	t := &turns{limit: limit, free: make(chan struct{}, 1), urgent: make(chan struct{})}
	t.free <- struct{}{}
	return t
}

func (t *turns) take(ctx context.Context) error {
	var urgent chan struct{}
	if backend.IsUrgent(ctx) {
		urgent = t.urgent
	}
	select {
	case <-t.free:
	case <-urgent:
	case <-time.After(t.limit):
		return backend.ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (t *turns) give() {
	select {
	case t.urgent <- struct{}{}:
	default:
		t.free <- struct{}{}
	}
}
