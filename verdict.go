package pawl

import (
	"errors"
	"time"

	"github.com/pawl/pawl/internal/system"
)

// A handler steers its job by returning one of these errors, wrapped or not.
// Any other error is a failure that is retried as the queue's policy says.

// Permanent fails a job with no further attempt: it is dead at once.
func Permanent(err error) error { return &verdict{kind: failedForGood, cause: err} }

// RetryIn fails an attempt, and replaces the gap before the next one.
func RetryIn(d time.Duration, err error) error {
	return &verdict{kind: failedFor, wait: min(max(0, d), maxDelay), cause: err}
}

// NotBefore puts a job back until t. It is no failure, and spends no attempt.
func NotBefore(t time.Time) error { return &verdict{kind: postponed, until: t} }

// Unavailable says that the queue's destination is down. The job goes back
// without spending an attempt, and none of the queue's jobs starts for d, on
// any node. err is shown in [QueueInfo].
func Unavailable(d time.Duration, err error) error {
	return &verdict{kind: unavailable, wait: min(max(pollEvery, d), maxDelay), cause: err}
}

// Cancel ends a job as cancelled, because it is no longer wanted.
func Cancel(reason string) error { return &verdict{kind: withdrawn, cause: errors.New(reason)} }

type verdictKind int

const (
	succeeded verdictKind = iota
	failed
	failedFor
	failedForGood
	expired
	postponed
	unavailable
	withdrawn
)

// verdict is what becomes of an attempt.
type verdict struct {
	kind  verdictKind
	wait  time.Duration
	until time.Time
	cause error
}

// handBack returns a job to its queue as if it had not been claimed.
var handBack = verdict{kind: postponed}

func verdictOf(err error) verdict {
	if err == nil {
		return verdict{kind: succeeded}
	}
	v := verdict{kind: failed}
	if steered, ok := errors.AsType[*verdict](err); ok {
		v = *steered
	}
	v.cause = err
	return v
}

func (v *verdict) Error() string {
	switch {
	case v.cause != nil:
		return v.cause.Error()
	case v.kind == postponed:
		return "not before " + v.until.Format(time.RFC3339)
	case v.kind == unavailable:
		return "the destination is unavailable"
	}
	return "failed"
}

func (v *verdict) Unwrap() error { return v.cause }

// Steering implements [system.Steered].
func (v *verdict) Steering() system.Steering {
	return system.Steering{
		Permanent: v.kind == failedForGood, Wait: v.wait, Until: v.until,
		Later: v.kind == unavailable || v.kind == postponed || v.kind == failedFor,
	}
}

// isFailure reports whether the attempt is spent, and its error kept.
func (v *verdict) isFailure() bool { return v.kind >= failed && v.kind <= expired }
