// Package mysql opens a Pawl store on MySQL 8 or MariaDB 10.6, or later.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
)

// Open connects to a URL such as mysql://app:secret@db:3306/shop. Its query
// takes the options of github.com/go-sql-driver/mysql, such as tls=true.
func Open(ctx context.Context, url string, options ...db.Option) (*db.Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	plain, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("the MySQL URL is not valid: %w", err)
	}
	pool, writer := sql.OpenDB(plain), sql.OpenDB(forTransactions{plain})
	backend.SizePool(pool)
	backend.SizePool(writer)
	writer.SetConnMaxIdleTime(backend.IdleLimit / 2) // before the server ends them
	closeBoth := func() error { return errors.Join(pool.Close(), writer.Close()) }
	return open(ctx, &backend.Backend{Pool: pool, Writer: writer, Close: closeBoth}, options)
}

// limitIdling applies between transactions too: MySQL has nothing narrower.
var limitIdling = fmt.Sprint("SET SESSION wait_timeout = ", int(backend.IdleLimit.Seconds()))

// Wrap uses a pool of your own, which must be on github.com/go-sql-driver/mysql
// and allow at least 4 connections. Pawl keeps one of them. Setting
// interpolateParams=true on the pool saves a round trip for each statement.
func Wrap(ctx context.Context, pool *sql.DB, options ...db.Option) (*db.Store, error) {
	return open(ctx, &backend.Backend{
		Pool: pool, Close: func() error { return nil },
		TxOptions: &sql.TxOptions{Isolation: sql.LevelReadCommitted},
		TxSetup:   limitIdling, TxReset: "SET SESSION wait_timeout = DEFAULT",
	}, options)
}

func open(ctx context.Context, b *backend.Backend, options []db.Option) (*db.Store, error) {
	b.Kind, b.Classify = backend.MySQL, classify
	b.NowSQL = "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"
	var flush int
	err := b.Pool.QueryRowContext(ctx, "SELECT @@auto_increment_increment, @@innodb_flush_log_at_trx_commit").
		Scan(&b.IDStep, &flush)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("connect to MySQL: %w", b.Explain(err)), b.Close())
	}
	if flush == 0 || flush == 2 {
		b.Warnings = append(b.Warnings,
			fmt.Sprintf("MySQL runs with innodb_flush_log_at_trx_commit=%d: a crash can lose acknowledged work", flush))
	}
	return db.New(ctx, b, options...)
}

func parseURL(text string) (*mysql.Config, error) {
	// The parser's own message would quote the password.
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "mysql" || u.Hostname() == "" || len(u.Path) < 2 {
		return nil, errors.New("the MySQL URL is not valid: write mysql://user:password@host:3306/database, with the password percent-encoded")
	}
	config, err := mysql.ParseDSN("/?" + u.Query().Encode())
	if err != nil {
		return nil, fmt.Errorf("the MySQL URL has a bad option: %w", err)
	}
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config.DBName = strings.TrimPrefix(u.Path, "/")
	config.Timeout = cmp.Or(config.Timeout, 10*time.Second)
	config.InterpolateParams = true
	config.Logger = &mysql.NopLogger{} // each error that it would print is also returned
	config.TLS = nil                   // derived again, now that the host is known
	return config, nil
}

// forTransactions sets a connection up once, which saves three round trips in
// each transaction. At the default isolation level, claims take gap locks that
// deadlock with enqueues.
type forTransactions struct{ driver.Connector }

func (c forTransactions) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, setting := range []string{"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", limitIdling} {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, setting, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}

func classify(err error) backend.Fault {
	if errors.Is(err, mysql.ErrInvalidConn) {
		return backend.Down
	}
	var refusal *mysql.MySQLError
	if !errors.As(err, &refusal) {
		return backend.Unrecognised
	}
	switch refusal.Number {
	case 1213, 1020: // deadlock; MariaDB's snapshot conflict
		return backend.Deadlock
	case 1205:
		return backend.Locked
	case 1060, 1061:
		return backend.Exists
	case 1021, 1114, // disk or table full
		1040, 1053, 1317, 1927, 4031, // too many connections, shutdown, killed, idle too long
		1180, 1290, 1836, 1969, 3024: // failed commit, read-only, statement time-out
		return backend.Down
	}
	return backend.Refused
}
