package sqlite

import (
	"context"
	"database/sql/driver"
)

// driverConn is the part of the driver's connection that database/sql uses.
type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

func connect(ctx context.Context, plain driver.Connector) (driverConn, error) {
	conn, err := plain.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn.(driverConn), nil
}

// connector makes connections whose writes wait their turn.
type connector struct {
	driver.Connector
	turns *turns
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := connect(ctx, c.Connector)
	if err != nil {
		return nil, err
	}
	return &politeConn{driverConn: conn, turns: c.turns}, nil
}

type politeConn struct {
	driverConn
	turns   *turns
	hasTurn bool
}

func (c *politeConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if options.ReadOnly {
		return c.driverConn.BeginTx(ctx, options)
	}
	if err := c.turns.take(ctx); err != nil {
		return nil, err
	}
	tx, err := c.driverConn.BeginTx(ctx, options)
	if err != nil {
		c.turns.give()
		return nil, err
	}
	c.hasTurn = true
	return watchedTx{tx, func() { c.hasTurn = false; c.turns.give() }}, nil
}

func (c *politeConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if !c.hasTurn {
		if err := c.turns.take(ctx); err != nil {
			return nil, err
		}
		defer c.turns.give()
	}
	return c.driverConn.ExecContext(ctx, query, args)
}

// watchedTx calls ended when the transaction is over.
type watchedTx struct {
	driver.Tx
	ended func()
}

func (tx watchedTx) Commit() error {
	defer tx.ended()
	return tx.Tx.Commit()
}

func (tx watchedTx) Rollback() error {
	defer tx.ended()
	return tx.Tx.Rollback()
}
