package backend

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
)

// Fault is what a database error means to its caller.
type Fault int

// The meanings of database errors.
const (
	// Unrecognised is an error that did not come from the database.
	Unrecognised Fault = iota
	// Refused is any answer of the server's that has no meaning of its own.
	Refused
	// Deadlock asks for the whole transaction to run again.
	Deadlock
	// Locked means that the wait for another transaction's row lock ran out.
	Locked
	// Busy means that the wait for the one writer ran out.
	Busy
	// Unreachable means that no connection could be made.
	Unreachable
	// Down means that the connection broke, or the server is stopping, read-only or full.
	Down
	// Exists means that a column or index to be created is already there.
	Exists
)

// These are documented where package db exports them.
var (
	ErrUnknown     = errors.New("the outcome of the commit is unknown")
	ErrUnavailable = errors.New("the database is unavailable")
	ErrBusy        = errors.New("the database is busy: another transaction holds its write lock")
	ErrLocked      = errors.New("another transaction holds a row that this one needs")
)

// Explain marks an error from the driver with the sentinel for its meaning.
func (b *Backend) Explain(err error) error {
	if err == nil {
		return nil
	}
	switch fault := b.Classify(err); {
	case fault == Locked:
		return Mark(ErrLocked, err)
	case fault == Busy:
		return Mark(ErrBusy, err)
	case fault == Unreachable, fault == Down, fault == Unrecognised && connectionFailed(err):
		return Mark(ErrUnavailable, err)
	}
	return err
}

// ExplainCommit is Explain for a request that would have committed: unless the
// server refused it, it may have been applied.
func (b *Backend) ExplainCommit(err error) error {
	if fault := b.Classify(err); err != nil && (fault == Unrecognised || fault == Down) {
		return Mark(ErrUnknown, err)
	}
	return b.Explain(err)
}

// Mark makes err match sentinel, unless it does already.
func Mark(sentinel, err error) error {
	if errors.Is(err, sentinel) {
		return err
	}
	return fmt.Errorf("%w: %w", sentinel, err)
}

// Passing reports whether err is the database's trouble and not the
// request's, so that the same request may succeed later.
func Passing(err error) bool {
	return errors.Is(err, ErrUnknown) || errors.Is(err, ErrUnavailable) ||
		errors.Is(err, ErrBusy) || errors.Is(err, ErrLocked)
}

func connectionFailed(err error) bool {
	var network net.Error // context.DeadlineExceeded is one too
	return errors.As(err, &network) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
