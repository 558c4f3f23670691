package pawl

import (
	"errors"
	"fmt"

	"github.com/pawl/pawl/db"
)

var (
	// ErrNotFound is returned for a job, queue or schedule that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrKeyConflict is returned when a key is already taken by a job with
	// another payload or group. Nothing from that call is stored.
	ErrKeyConflict = errors.New("the key belongs to a job with other content")
	// ErrLeaseLost is returned for a token that no longer holds its job. It is
	// also the [context.Cause] of a handler whose lease ran out or whose job
	// was cancelled.
	ErrLeaseLost = errors.New("the lease is lost")
	// ErrWrongState is returned when a job's state does not allow the action,
	// such as cancelling one that is done.
	ErrWrongState = errors.New("the job's state does not allow that")
	// ErrCompletionFailed is returned when a success could not be committed
	// because [Hooks.OnSettle] failed. The attempt is settled as a failure.
	ErrCompletionFailed = errors.New("the attempt failed while being completed")
	// ErrNoSource is returned for a claim of, or a report on, a job that comes
	// from a table source that this client lacks. The job is left for another.
	ErrNoSource = errors.New("this node's configuration lacks the job's source")
	// ErrTimeout is the [context.Cause] of a handler that passed its time limit.
	ErrTimeout = errors.New("the attempt passed its time limit")
	// ErrShutdown is the [context.Cause] of a handler that is still running when
	// the grace period of [Client.Run] ends. Its job is handed back.
	ErrShutdown = errors.New("the worker is shutting down")
	// ErrUnknown is returned when a commit may or may not have been applied.
	// Repeat the call: with a key or a token, that is safe.
	ErrUnknown = db.ErrUnknown
)

// InvalidError reports input that Pawl refuses. Nothing from that call is stored.
type InvalidError struct {
	// Field names the input as the HTTP API does, such as "priority" or "jobs[2].key".
	Field string
	// Reason says what is wrong, and gives the limit.
	Reason string
}

func (e *InvalidError) Error() string { return e.Field + " " + e.Reason }

func invalid(field, format string, args ...any) error {
	return &InvalidError{Field: field, Reason: fmt.Sprintf(format, args...)}
}
