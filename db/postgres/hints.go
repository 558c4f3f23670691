package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	pingAfterSilence = 15 * time.Second
	pingTimeout      = 5 * time.Second
)

// hints carries wake-ups by LISTEN and NOTIFY.
type hints struct{ pool *sql.DB }

func (h hints) Send(ctx context.Context, text string) error {
	// NOTIFY holds a server-wide lock while it commits, so do not wait for the disk.
	_, err := h.pool.ExecContext(ctx,
		"SELECT set_config('synchronous_commit', 'off', true), pg_notify('pawl', $1)", execMode, text)
	return err
}

func (h hints) Listen(ctx context.Context, receive func(string)) error {
	return withConn(ctx, h.pool, func(conn *pgx.Conn) error {
		// A bad connection does not go back to the pool, and one that listens must not.
		return errors.Join(listen(ctx, conn, receive), driver.ErrBadConn)
	})
}

func listen(ctx context.Context, conn *pgx.Conn, receive func(string)) error {
	if _, err := conn.Exec(ctx, "LISTEN pawl"); err != nil {
		return err
	}
	for {
		waitCtx, cancel := context.WithTimeout(ctx, pingAfterSilence)
		note, err := conn.WaitForNotification(waitCtx)
		cancel()
		switch {
		case err == nil:
			receive(note.Payload)
		case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
			pingCtx, cancel := context.WithTimeout(ctx, pingTimeout)
			err = conn.Ping(pingCtx)
			cancel()
		}
		if err != nil {
			return err
		}
	}
}
