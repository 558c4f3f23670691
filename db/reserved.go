package db

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// reserved keeps one connection out of a pool, so that lease renewals go on
// when everything else has exhausted it.
type reserved struct {
	pool *sql.DB
	slot chan *sql.Conn // holds nil until the next user connects
}

func newReserved(pool *sql.DB) *reserved {
	r := &reserved{pool: pool, slot: make(chan *sql.Conn, 1)}
	r.slot <- nil
	return r
}

func (r *reserved) use(ctx context.Context, fn func(*sql.Conn) error) (err error) {
	var conn *sql.Conn
	select {
	case conn = <-r.slot:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { r.slot <- conn }()
	if conn == nil {
		if conn, err = r.pool.Conn(ctx); err != nil {
			return err
		}
	}
	if err = fn(conn); err != nil {
		release(ctx, conn)
		conn = nil
	}
	return err
}

// release gives a connection back to its pool. One whose work was cut short is
// dropped instead, once any commit that was abandoned on it has returned.
func release(ctx context.Context, conn *sql.Conn) {
	if ctx.Err() == nil {
		_ = conn.Close()
		return
	}
	go func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }()
}

func (r *reserved) close() {
	if conn := <-r.slot; conn != nil {
		_ = conn.Close()
	}
	r.slot <- nil
}
