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
	return &Tx{Transaction: tx, backend: s.backend}
}

// Tx runs fn in a durable READ COMMITTED transaction, and commits if it returns
// nil. After a deadlock fn runs again, so it must have no other effects.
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
	switch {
	case s.backend.Writer != nil:
		return s.runTx(ctx, s.backend.Writer, fn)
	case !backend.IsUrgent(ctx):
		return s.runTx(ctx, s.backend.Pool, fn)
	}
	err = s.reserved.use(ctx, func(conn *sql.Conn) error {
		tx, err = s.runTx(ctx, conn, fn)
		return err
	})
	return tx, err
}

func (s *Store) runTx(ctx context.Context, on beginner, fn func(*Tx) error) (*Tx, error) {
	b := s.backend
	sqlTx, err := on.BeginTx(ctx, b.TxOptions)
	if err != nil {
		return nil, b.Explain(err)
	}
	defer sqlTx.Rollback() //nolint:errcheck // for a panic in fn; otherwise the transaction has ended
	if b.TxSetup != "" {
		if _, err := sqlTx.ExecContext(ctx, b.TxSetup); err != nil {
			return nil, b.Explain(err)
		}
	}
	tx := &Tx{Transaction: sqlTx, backend: b}
	if err := fn(tx); err != nil {
		return nil, s.abandon(sqlTx, err)
	}
	if err := ctx.Err(); err != nil {
		return nil, b.Explain(err)
	}
	return tx, b.ExplainCommit(sqlTx.Commit())
}

// abandon rolls back after fn failed with cause. A network error in cause may
// be fn's own, so only a failed rollback shows that the connection is gone.
func (s *Store) abandon(tx *sql.Tx, cause error) error {
	err := tx.Rollback()
	switch {
	case s.backend.Classify(cause) != backend.Unrecognised:
		return s.backend.Explain(cause)
	case err != nil && !errors.Is(err, sql.ErrTxDone):
		return backend.Mark(ErrUnavailable, cause)
	}
	return cause
}
