package db

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/pawl/pawl/internal/backend"
)

const deadlockRetries = 10

// Transaction is an open transaction: a *[sql.Tx], a type that embeds one, or
// a *[Tx].
type Transaction interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	StmtContext(ctx context.Context, stmt *sql.Stmt) *sql.Stmt
}

// Tx is a transaction that someone else commits. Statements go to the driver
// as written, so use your database's own placeholders.
type Tx struct {
	Transaction
	backend     *backend.Backend
	afterCommit []func()
}

// AfterCommit has fn called once the transaction has committed. In one from
// [Store.Join], whose commit Pawl cannot see, fn is never called.
func (tx *Tx) AfterCommit(fn func()) { tx.afterCommit = append(tx.afterCommit, fn) }

// Backend is for Pawl's own packages; what it returns may change in any release.
func (tx *Tx) Backend() *backend.Backend { return tx.backend }

// Join wraps a transaction of your own on the store's database.
func (s *Store) Join(tx Transaction) *Tx {
	if own, ok := tx.(*Tx); ok {
		return own
	}
	foreign := *s.backend
	foreign.Copies = false // tx may be from any pool
	return &Tx{Transaction: tx, backend: &foreign}
}

// Tx runs fn in a durable READ COMMITTED transaction, and commits if it returns
// nil. After a deadlock fn runs again, so it must have no other effects. A
// database server ends the transaction if fn leaves it idle for 10 seconds.
func (s *Store) Tx(ctx context.Context, fn func(*Tx) error) error {
	for try := 0; ; try++ {
		tx, err := s.tryTx(ctx, fn)
		if err == nil {
			for _, after := range tx.afterCommit {
				after()
			}
			return nil
		}
		if s.backend.Classify(err) != backend.Deadlock {
			return err
		}
		if try == deadlockRetries {
			return backend.Mark(backend.ErrLocked, err)
		}
		select {
		case <-time.After(rand.N(time.Millisecond << try)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type beginner interface {
	BeginTx(context.Context, *sql.TxOptions) (*sql.Tx, error)
}

func (s *Store) tryTx(ctx context.Context, fn func(*Tx) error) (tx *Tx, err error) {
	b := s.backend
	onConn := func(conn *sql.Conn) error {
		tx, err = s.runTx(ctx, conn, fn)
		if b.TxReset != "" && ctx.Err() == nil {
			_, _ = conn.ExecContext(ctx, b.TxReset) // if it fails, so has the connection
		}
		return err
	}
	switch {
	case s.reserved != nil && backend.IsUrgent(ctx):
		if failed := s.reserved.use(ctx, onConn); err == nil {
			err = b.Explain(failed)
		}
		return tx, err
	case b.TxReset == "":
		return s.runTx(ctx, s.writer(), fn)
	}
	conn, err := s.writer().Conn(ctx)
	if err != nil {
		return nil, b.Explain(err)
	}
	defer release(ctx, conn)
	err = onConn(conn)
	return tx, err
}

func (s *Store) runTx(ctx context.Context, on beginner, fn func(*Tx) error) (*Tx, error) {
	b := s.backend
	sqlTx, err := on.BeginTx(ctx, b.TxOptions)
	if err != nil {
		return nil, b.Explain(err)
	}
	tx, returned := &Tx{Transaction: sqlTx, backend: b}, false
	defer func() {
		if !returned { // fn panicked
			_ = s.end(ctx, sqlTx.Rollback)
		}
	}()
	if b.TxSetup != "" {
		_, err = sqlTx.ExecContext(ctx, b.TxSetup)
	}
	if err = b.Explain(err); err == nil {
		err = fn(tx)
	}
	if returned = true; err == nil {
		err = b.Explain(ctx.Err())
	}
	if err != nil {
		return nil, s.explainRollback(err, s.end(ctx, sqlTx.Rollback))
	}
	return tx, b.ExplainCommit(s.end(ctx, sqlTx.Commit))
}

// end commits or rolls back, and stops waiting for that when ctx ends, which
// MySQL's driver does not do by itself.
func (s *Store) end(ctx context.Context, finish func() error) error {
	if s.backend.Kind != backend.MySQL {
		return finish()
	}
	ended := make(chan error, 1)
	go func() { ended <- finish() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// explainRollback marks the cause of a rollback. A network error in cause may
// be the caller's own, so only a failed rollback shows that the connection is gone.
func (s *Store) explainRollback(cause, rollback error) error {
	switch {
	case s.backend.Classify(cause) != backend.Unrecognised:
		return s.backend.Explain(cause)
	case rollback != nil && !errors.Is(rollback, sql.ErrTxDone) && !errors.Is(rollback, context.Canceled):
		return backend.Mark(ErrUnavailable, cause)
	}
	return cause
}
