package site

import (
	"fmt"
	"time"
)

// Error is a failure whose nature is known. Any other error is worth a retry.
// Its text is for the operator, and holds no secret.
type Error struct {
	Err error
	// Permanent says that a retry cannot help until a person acts.
	Permanent bool
	// Down says that the site cannot be reached, or takes nothing at present.
	Down bool
	// Wait, unless it is zero, says that nothing has failed: an earlier request
	// may still be under way. Try again after it, and spend no attempt.
	Wait time.Duration
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

func permanent(format string, args ...any) error {
	return &Error{Err: fmt.Errorf(format, args...), Permanent: true}
}

func down(format string, args ...any) error {
	return &Error{Err: fmt.Errorf(format, args...), Down: true}
}
