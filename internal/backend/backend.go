// Package backend is the contract between package db and the packages that
// connect it to one kind of database.
package backend

import (
	"context"
	"database/sql"
	"time"
)

// Kind names a family of databases that share one form of SQL.
type Kind int

// The supported families. MySQL includes MariaDB.
const (
	SQLite Kind = iota
	Postgres
	MySQL
)

func (k Kind) String() string { return [...]string{"sqlite", "postgres", "mysql"}[k] }

// IdleLimit is how long a server lets one of Pawl's transactions sit between
// statements, so that a node that vanishes or freezes gives up its locks
// before its leases end.
const IdleLimit = 10 * time.Second

// Backend is an open database and what is particular to it.
type Backend struct {
	Kind Kind
	// Pool serves reads, and transactions unless Writer is set.
	Pool *sql.DB
	// Writer is a pool whose connections are set up for Pawl's transactions.
	Writer *sql.DB
	// TxOptions and TxSetup make a transaction READ COMMITTED, durable, and
	// subject to IdleLimit. TxReset undoes what outlasts the transaction.
	TxOptions        *sql.TxOptions
	TxSetup, TxReset string
	// LaxAutocommit is set when a statement outside a transaction is not durable.
	LaxAutocommit bool
	// LeadArgs go before the arguments of each of Pawl's own statements. Plain
	// inserts, whose plans cannot go stale, get InsertArgs instead.
	LeadArgs, InsertArgs []any
	// Copies is set when a COPY FROM STDIN can be executed with a [CopyData] as its argument.
	Copies bool
	// IDStep is the distance between the ids that one INSERT generates.
	IDStep int64
	// NowSQL selects the server's time in Unix microseconds. It is empty when
	// the database runs in this process.
	NowSQL string
	// Classify tells what a driver's error means.
	Classify func(error) Fault
	// Hints, when set, carries wake-ups between nodes.
	Hints Hints
	// Warnings name server settings that weaken Pawl's promises.
	Warnings []string
	// Close releases what opening the backend acquired.
	Close func() error

	Options
}

// CopyData is the input of a COPY.
type CopyData []byte

// Options are the choices that a user makes when opening a store.
type Options struct {
	NoMigrate bool
	Clock     func() time.Time
}

// Hints is a lossy broadcast of short texts between nodes.
type Hints interface {
	Send(ctx context.Context, text string) error
	// Listen calls receive for each text until ctx ends or the connection fails.
	Listen(ctx context.Context, receive func(text string)) error
}

type urgentKey struct{}

// Urgent marks the transactions begun with the returned context as lease
// renewals: they get the reserved connection, or the first turn on SQLite.
func Urgent(ctx context.Context) context.Context {
	return context.WithValue(ctx, urgentKey{}, true)
}

// IsUrgent reports whether ctx came from [Urgent].
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) != nil }

// SizePool gives a pool that Pawl owns its size, and keeps its connections open.
func SizePool(pool *sql.DB) {
	const connections = 20
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	pool.SetConnMaxIdleTime(5 * time.Minute)
}
