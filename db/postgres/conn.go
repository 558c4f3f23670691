package postgres

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pawl/pawl/internal/backend"
)

// ownLevel is no isolation level: it marks Pawl's transactions on a pool from
// [Open], whose connections send their settings together with BEGIN.
const ownLevel = sql.IsolationLevel(-1)

type connector struct {
	driver.Connector
	begin string // set before the first transaction
}

func (c *connector) Connect(ctx context.Context) (driver.Conn, error) {
	plain, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return ownConn{plain.(*plainConn), c}, nil
}

type plainConn = stdlib.Conn

type ownConn struct {
	*plainConn
	from *connector
}

func (c ownConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if options.Isolation != driver.IsolationLevel(ownLevel) {
		return c.plainConn.BeginTx(ctx, options)
	}
	tx, err := c.Conn().BeginTx(ctx, pgx.TxOptions{BeginQuery: c.from.begin})
	if err != nil && ctx.Err() == nil && (pgconn.SafeToRetry(err) || c.Conn().IsClosed()) {
		return nil, driver.ErrBadConn // nothing has happened, so another connection may try
	}
	return ownTx{ctx, tx}, err
}

// ExecContext adds COPY, which database/sql lacks.
func (c ownConn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) == 1 {
		if data, copies := args[0].Value.(backend.CopyData); copies {
			tag, err := c.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(data), statement)
			return driver.RowsAffected(tag.RowsAffected()), err
		}
	}
	return c.plainConn.ExecContext(ctx, statement, args)
}

type ownTx struct {
	ctx context.Context
	tx  pgx.Tx
}

func (t ownTx) Commit() error   { return t.tx.Commit(t.ctx) }
func (t ownTx) Rollback() error { return t.tx.Rollback(t.ctx) }
