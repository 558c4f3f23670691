package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
)

// maxPrepared bounds the statements that the writer keeps compiled.
const maxPrepared = 256

// writer runs all of Pawl's transactions on one connection, so that its page
// cache and compiled statements stay warm. Its pool hands out mere handles to
// that connection: callers then queue in turns, which knows what is urgent,
// and not in the pool. Only the holder of the turn touches conn.
type writer struct {
	driver.Connector
	turns *turns
	pool  *sql.DB

	conn     driverConn
	prepared map[string]*statement
}

type statement struct {
	driver.Stmt
	reading bool
}

func newWriter(plain driver.Connector, turns *turns) *writer {
	w := &writer{Connector: plain, turns: turns}
	w.pool = sql.OpenDB(w)
	return w
}

func (w *writer) Connect(context.Context) (driver.Conn, error) { return handle{w}, nil }

func (w *writer) close() error {
	err := errors.Join(w.pool.Close(), w.turns.take(context.Background()))
	if err != nil {
		return err
	}
	defer w.turns.give()
	return w.disconnect()
}

func (w *writer) disconnect() error {
	if w.conn == nil {
		return nil
	}
	for _, s := range w.prepared {
		_ = s.Close()
	}
	conn := w.conn
	w.conn = nil
	return conn.Close()
}

func (w *writer) begin(ctx context.Context) (driver.Tx, error) {
	if w.conn != nil && !w.conn.IsValid() {
		_ = w.disconnect()
	}
	if w.conn == nil {
		conn, err := connect(ctx, w.Connector)
		if err != nil {
			return nil, err
		}
		w.conn, w.prepared = conn, map[string]*statement{}
		if _, err := conn.ExecContext(ctx, "PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 4000", nil); err != nil {
			return nil, errors.Join(err, w.disconnect())
		}
	}
	return w.conn.BeginTx(ctx, driver.TxOptions{})
}

// compiled returns the kept statement for query, or nil if there is none to be had.
func (w *writer) compiled(ctx context.Context, query string) *statement {
	s := w.prepared[query]
	if s == nil && len(w.prepared) < maxPrepared {
		if stmt, err := w.conn.PrepareContext(ctx, query); err == nil {
			s = &statement{Stmt: stmt}
			w.prepared[query] = s
		}
	}
	if s != nil && s.reading {
		return nil
	}
	return s
}

// handle is valid for statements only inside a transaction.
type handle struct{ w *writer }

func (handle) Close() error { return nil }

func (h handle) Begin() (driver.Tx, error) {
	return h.BeginTx(context.Background(), driver.TxOptions{})
}

func (h handle) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	if err := h.w.turns.take(ctx); err != nil {
		return nil, err
	}
	tx, err := h.w.begin(ctx)
	if err != nil {
		h.w.turns.give()
		return nil, err
	}
	return watchedTx{tx, h.w.turns.give}, nil
}

// Prepare compiles nothing: database/sql closes statements after the turn has ended.
func (h handle) Prepare(query string) (driver.Stmt, error) { return lazyStatement{h, query}, nil }

// ExecContext is never interrupted. SQLite answers an interrupt by rolling the
// transaction back, and any later statement would then commit by itself.
func (h handle) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	ctx = context.WithoutCancel(ctx)
	if s := h.w.compiled(ctx, query); s != nil {
		return s.Stmt.(driver.StmtExecContext).ExecContext(ctx, args)
	}
	return h.w.conn.ExecContext(ctx, query, args)
}

func (h handle) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	ctx = context.WithoutCancel(ctx)
	s := h.w.compiled(ctx, query)
	if s == nil {
		return h.w.conn.QueryContext(ctx, query, args)
	}
	rows, err := s.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
	if err != nil {
		return nil, err
	}
	s.reading = true
	return statementRows{rows, s}, nil
}

type statementRows struct {
	driver.Rows
	of *statement
}

func (r statementRows) Close() error {
	r.of.reading = false
	return r.Rows.Close()
}

type lazyStatement struct {
	handle
	query string
}

func (lazyStatement) NumInput() int { return -1 }

func (lazyStatement) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }

func (lazyStatement) Query([]driver.Value) (driver.Rows, error) { return nil, errors.ErrUnsupported }

func (s lazyStatement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.handle.ExecContext(ctx, s.query, args)
}

func (s lazyStatement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.handle.QueryContext(ctx, s.query, args)
}
