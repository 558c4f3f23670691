// Package db is the storage that Pawl's packages share: a [Store] on SQLite,
// PostgreSQL or MySQL, its clock, and its transactions.
//
// Open a store with package sqlite, postgres or mysql below this one. Only the
// driver that you import is linked.
package db

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/backend"
)

var (
	// ErrUnknown is returned when a commit was sent and no answer came: it may
	// or may not have been applied. Repeat the call with the same key.
	ErrUnknown = backend.ErrUnknown
	// ErrUnavailable is returned when the database cannot be reached or cannot
	// write. Nothing was committed.
	ErrUnavailable = backend.ErrUnavailable
	// ErrBusy is returned when SQLite's one writer stayed taken for 10 seconds,
	// as when a goroutine with an open transaction begins another.
	ErrBusy = backend.ErrBusy
)

// minConnections covers the reserved connection, a listener and the work itself.
const minConnections = 4

// Store is an open database. It is safe for concurrent use.
type Store struct {
	backend  *backend.Backend
	reserved *reserved    // nil on SQLite
	clock    *serverClock // nil on SQLite
}

// Option changes how a store is opened.
type Option func(*backend.Options)

// NoMigrate is for a database that others administer: Pawl checks that its
// tables are current, and never creates or changes them.
func NoMigrate() Option { return func(o *backend.Options) { o.NoMigrate = true } }

// WithClock replaces the database's clock. It is meant for tests.
func WithClock(now func() time.Time) Option { return func(o *backend.Options) { o.Clock = now } }

// New is called by the driver packages, and closes b if it fails.
func New(ctx context.Context, b *backend.Backend, options ...Option) (*Store, error) {
	for _, option := range options {
		option(&b.Options)
	}
	s := &Store{backend: b}
	if b.NowSQL == "" {
		return s, nil
	}
	if limit := b.Pool.Stats().MaxOpenConnections; limit > 0 && limit < minConnections {
		return nil, errors.Join(fmt.Errorf("the pool allows %d connections, and Pawl needs %d", limit, minConnections), b.Close())
	}
	s.reserved = newReserved(s.writer())
	var err error
	if s.clock, err = followClock(ctx, s.readClock); err != nil {
		return nil, errors.Join(fmt.Errorf("read the database's clock: %w", b.Explain(err)), s.Close())
	}
	return s, nil
}

func (s *Store) writer() *sql.DB { return cmp.Or(s.backend.Writer, s.backend.Pool) }

// DB returns the store's pool, for your own tables and transactions.
func (s *Store) DB() *sql.DB { return s.backend.Pool }

// Backend is for Pawl's own packages; what it returns may change in any release.
func (s *Store) Backend() *backend.Backend { return s.backend }

// Now returns the time by the database's clock. It makes no call: the store
// follows that clock in the background, and is never ahead of it.
func (s *Store) Now() time.Time {
	switch {
	case s.backend.Clock != nil:
		return s.backend.Clock()
	case s.clock != nil:
		return s.clock.now()
	}
	return time.Now()
}

// ExecContext runs a statement outside any transaction.
func (s *Store) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return s.backend.Pool.ExecContext(ctx, query, args...)
}

// QueryContext runs a query outside any transaction.
func (s *Store) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return s.backend.Pool.QueryContext(ctx, query, args...)
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.backend.Explain(s.backend.Pool.PingContext(ctx))
}

// Close releases the store's connections. A pool given to Wrap stays open.
func (s *Store) Close() error {
	if s.clock != nil {
		s.clock.stop()
	}
	if s.reserved != nil {
		s.reserved.close()
	}
	return s.backend.Close()
}

// readClock uses the reserved connection, which also keeps that alive.
func (s *Store) readClock(ctx context.Context) (time.Time, error) {
	var micros int64
	err := s.reserved.use(ctx, func(conn *sql.Conn) error {
		return conn.QueryRowContext(ctx, s.backend.NowSQL, s.backend.LeadArgs...).Scan(&micros)
	})
	return time.UnixMicro(micros), err
}
