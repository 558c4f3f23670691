// Package sqlite opens a Pawl store in a SQLite file, with no cgo.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
)

// writerWait is how long a transaction waits for the one writer.
const writerWait = 10 * time.Second

// firstSafeVersion fixed a checkpoint race that could lose commits.
const firstSafeVersion = 3_051_003

// Open opens the file at path, and creates it, for its owner alone, if it is
// missing. Commits are synced to disk. The pool from [db.Store.DB] takes turns
// with Pawl at writing, so use it for your own transactions.
func Open(ctx context.Context, path string, options ...db.Option) (*db.Store, error) {
	b, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open SQLite database %s: %w", path, err)
	}
	return db.New(ctx, b, options...)
}

func open(ctx context.Context, path string) (*backend.Backend, error) {
	if codes.SQLITE_VERSION_NUMBER < firstSafeVersion {
		return nil, fmt.Errorf("SQLite %s can lose commits: upgrade modernc.org/sqlite", codes.SQLITE_VERSION)
	}
	if path == "" || path == ":memory:" {
		return nil, errors.New("a durable store needs the path of a file")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// O_EXCL, because closing a second handle on an open database would drop
	// this process's POSIX locks on it.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	plain, err := sqlite.NewConnector(dataSourceName(path))
	if err != nil {
		return nil, err
	}
	turns := newTurns(writerWait)
	pool := sql.OpenDB(connector{Connector: plain, turns: turns})
	backend.SizePool(pool)
	writer := newWriter(plain, turns)
	b := &backend.Backend{
		Kind: backend.SQLite, Pool: pool, Writer: writer.pool, IDStep: 1, Classify: classify,
		Close: func() error { return errors.Join(pool.Close(), writer.close()) },
	}
	if err := useWAL(ctx, pool); err != nil {
		return nil, errors.Join(b.Explain(err), b.Close())
	}
	return b, nil
}

func dataSourceName(path string) string {
	location := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	location.RawQuery = url.Values{
		"_txlock":       {"immediate"},
		"_busy_timeout": {fmt.Sprint(writerWait.Milliseconds())},
		"_pragma":       {"synchronous(FULL)", "fullfsync(1)", "temp_store(MEMORY)", "journal_size_limit(67108864)"},
	}.Encode()
	return location.String()
}

// useWAL waits by itself for another process that is opening the same new
// file, since SQLite does not apply its busy timeout to this change.
func useWAL(ctx context.Context, pool *sql.DB) error {
	for giveUp := time.Now().Add(writerWait); ; time.Sleep(10 * time.Millisecond) {
		var mode string
		err := pool.QueryRowContext(ctx, "PRAGMA journal_mode = WAL").Scan(&mode)
		if err == nil && mode != "wal" {
			return errors.New("its file system does not support write-ahead logging")
		}
		if classify(err) != backend.Busy || time.Now().After(giveUp) {
			return err
		}
	}
}

func classify(err error) backend.Fault {
	var refusal *sqlite.Error
	if !errors.As(err, &refusal) {
		return backend.Unrecognised
	}
	switch refusal.Code() & 0xff {
	case codes.SQLITE_BUSY:
		return backend.Busy
	case codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN:
		return backend.Down
	}
	return backend.Refused
}
