// Package postgres opens a Pawl store on PostgreSQL 15 or later, directly or
// through PgBouncer in transaction mode.
package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
)

// Unnamed statements leave no state on a connection, and are planned for the
// tables as they are now: a queue goes from empty to huge and back in seconds.
const execMode = pgx.QueryExecModeCacheDescribe

// Open connects to a URL such as postgres://app:secret@db/shop.
func Open(ctx context.Context, url string, options ...db.Option) (*db.Store, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's message can quote a password that it did not recognise as one.
		return nil, errors.New("the PostgreSQL URL is not valid: write postgres://user:password@host:5432/database, with the password percent-encoded, and check its options")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	config.DefaultQueryExecMode = execMode
	own := &connector{Connector: stdlib.GetConnector(*config)}
	pool := sql.OpenDB(own)
	backend.SizePool(pool)
	b, err := open(ctx, pool, pool.Close)
	if err != nil {
		return nil, err
	}
	own.begin = "BEGIN ISOLATION LEVEL READ COMMITTED; " + b.TxSetup
	b.TxOptions, b.TxSetup, b.Copies = &sql.TxOptions{Isolation: ownLevel}, "", true
	return db.New(ctx, b, options...)
}

// Wrap uses a pool of your own, which must be on pgx's driver and allow at
// least 4 connections. Pawl keeps up to two of them.
func Wrap(ctx context.Context, pool *sql.DB, options ...db.Option) (*db.Store, error) {
	if _, ok := pool.Driver().(*stdlib.Driver); !ok {
		return nil, fmt.Errorf("the pool uses %T, and Pawl needs github.com/jackc/pgx/v5/stdlib", pool.Driver())
	}
	b, err := open(ctx, pool, func() error { return nil })
	if err != nil {
		return nil, err
	}
	return db.New(ctx, b, options...)
}

func open(ctx context.Context, pool *sql.DB, closePool func() error) (*backend.Backend, error) {
	b := &backend.Backend{
		Kind: backend.Postgres, Pool: pool, Close: closePool, Classify: classify,
		TxOptions: &sql.TxOptions{Isolation: sql.LevelReadCommitted},
		TxSetup:   fmt.Sprint("SET LOCAL idle_in_transaction_session_timeout = ", backend.IdleLimit.Milliseconds()),
		LeadArgs:  []any{execMode}, InsertArgs: []any{execMode},
		NowSQL: "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
	}
	if err := withConn(ctx, pool, func(conn *pgx.Conn) error { return adapt(ctx, b, conn) }); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to PostgreSQL: %w", b.Explain(err)), closePool())
	}
	return b, nil
}

// adapt fits b to the server, and to what stands in front of it.
func adapt(ctx context.Context, b *backend.Backend, conn *pgx.Conn) error {
	var syncCommit, fsync string
	var pid uint32
	err := conn.QueryRow(ctx, "SELECT current_setting('synchronous_commit'), current_setting('fsync'), pg_backend_pid()", execMode).
		Scan(&syncCommit, &fsync, &pid)
	if syncCommit == "off" {
		b.TxSetup += "; SET LOCAL synchronous_commit = on"
		b.LaxAutocommit = true
	}
	if fsync == "off" {
		b.Warnings = append(b.Warnings, "PostgreSQL runs with fsync off: a power cut can lose acknowledged work")
	}
	// A pooler invents the process id that it announces. Without one, a
	// connection may keep state: it can listen, and prepare statements.
	if pid == conn.PgConn().PID() {
		b.Hints = hints{b.Pool}
		if conn.Config().StatementCacheCapacity > 0 {
			b.InsertArgs = []any{pgx.QueryExecModeCacheStatement}
		}
	}
	return err
}

func withConn(ctx context.Context, pool *sql.DB, fn func(*pgx.Conn) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error { return fn(raw.(interface{ Conn() *pgx.Conn }).Conn()) })
}

func classify(err error) backend.Fault {
	if errors.As(err, new(*pgconn.ConnectError)) {
		return backend.Unreachable
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return backend.Unrecognised
	}
	switch code := refusal.Code; {
	case code == "40P01", code == "40001":
		return backend.Deadlock
	case code == "55P03":
		return backend.Locked
	case code == "25006", refusal.SeverityUnlocalized == "FATAL", refusal.SeverityUnlocalized == "PANIC",
		strings.HasPrefix(code, "08"), strings.HasPrefix(code, "53"), strings.HasPrefix(code, "57"):
		return backend.Down // read-only, connection, resources, time-out or shutdown
	}
	return backend.Refused
}
