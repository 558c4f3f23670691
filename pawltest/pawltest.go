// Package pawltest runs Pawl in tests, with no server and no real waiting.
//
// An [Env] is the real engine on a temporary SQLite file, with a clock that
// moves only when the test says so. Nothing runs in the background: handlers
// run inside [Env.Drain] and [Env.Advance], and have finished when those return.
package pawltest

import (
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/db/sqlite"
)

// Env is an engine for one test. Its methods fail the test on any error.
type Env struct {
	// Client is what the code under test should use. Do not call its Run.
	Client *pawl.Client
	// Store is Client's database, for the test's own tables too.
	Store *db.Store

	t   testing.TB
	now atomic.Int64 // Unix milliseconds
}

// New returns an empty engine whose clock stands at midnight UTC on Monday,
// 1 January 2024. It is removed when the test ends.
func New(t testing.TB, options ...pawl.Option) *Env {
	t.Helper()
	return NewAt(t, time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC), options...)
}

// NewAt is like [New] with the clock at start.
func NewAt(t testing.TB, start time.Time, options ...pawl.Option) *Env {
	t.Helper()
	e := &Env{t: t}
	e.now.Store(start.UnixMilli())
	var err error
	e.Store, err = sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "pawl.db"), db.WithClock(e.Now))
	e.check(err)
	t.Cleanup(func() { e.check(e.Store.Close()) })
	log := pawl.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil)))
	e.Client, err = pawl.New(t.Context(), e.Store, append([]pawl.Option{log}, options...)...)
	e.check(err)
	return e
}

// Now returns the time on the engine's clock.
func (e *Env) Now() time.Time { return time.UnixMilli(e.now.Load()).UTC() }

// Drain runs every job that is due, and those that they make due, without
// moving the clock.
func (e *Env) Drain() {
	e.t.Helper()
	e.Advance(0)
}

// Advance moves the clock on by d. It stops at each moment on the way at which
// a job, a retry or a schedule comes due, and drains.
func (e *Env) Advance(d time.Duration) {
	e.t.Helper()
	for end := e.Now().Add(d.Truncate(time.Millisecond)); ; {
		next, err := e.Client.Drain(e.t.Context())
		e.check(err)
		if !e.Now().Before(end) {
			return
		}
		if next.IsZero() || next.After(end) {
			next = end
		}
		e.now.Store(next.UnixMilli())
	}
}

// Downtime moves the clock on by d with nothing running, as if every node had
// been stopped.
func (e *Env) Downtime(d time.Duration) { e.now.Add(d.Milliseconds()) }

// Job returns a job as it is now.
func (e *Env) Job(id pawl.ID) *pawl.JobInfo {
	e.t.Helper()
	job, err := e.Client.Job(e.t.Context(), id)
	e.check(err)
	return job
}

// Jobs returns all of a queue's jobs, oldest first.
func (e *Env) Jobs(queue string) (all []*pawl.JobInfo) {
	e.t.Helper()
	for page := (pawl.Page{Limit: pawl.MaxBatch}); ; {
		jobs, next, err := e.Client.Jobs(e.t.Context(), pawl.Filter{Queue: queue}, page)
		e.check(err)
		if all, page.Cursor = append(all, jobs...), next; next == "" {
			slices.Reverse(all)
			return all
		}
	}
}

func (e *Env) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatalf("pawltest: %v", err)
	}
}
