package db

import (
	"context"
	"database/sql"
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
		_ = conn.Close() // the pool knows whether it is still sound
		conn = nil
	}
	return err
}

func (r *reserved) close() {
	if conn := <-r.slot; conn != nil {
		_ = conn.Close()
	}
	r.slot <- nil
}
