package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/system"
)

// Request asks for one job. [Queue.Request] makes one from a typed payload.
type Request struct {
	Queue string
	// Payload is any JSON, and is stored byte for byte. Empty means null.
	Payload json.RawMessage
	// These are described at the options of the same names.
	Key      string
	MergeKey string
	Group    string
	Priority int
	Delay    time.Duration
	RunAt    time.Time

	encoded []byte // Payload as Queue.Request made it, which needs no check or copy
	err     error
}

// Receipt is the answer to one [Request].
type Receipt struct {
	ID ID
	// Duplicate reports that nothing new was stored: ID is the first job with
	// this key, or the job that the request merged into.
	Duplicate bool
	// Job is the job as it was stored, or nil for a duplicate.
	Job *JobInfo
}

// JobOption sets a field of a [Request].
type JobOption func(*Request)

// Key makes an enqueue safe to repeat: while the queue retains a job with this
// key, finished or not, a repeat returns that job. A repeat with another
// payload or group gets [ErrKeyConflict]. Keys compare as bytes.
func Key(key string) JobOption { return func(r *Request) { r.Key = key } }

// MergeKey means "run once more". Requests with this key merge into the job
// that is waiting to run, which takes the latest payload and the earliest run
// time, and, if it has failed, fresh attempts and a new idempotency key. One that arrives while such a job runs causes one more run, after
// it. It cannot be combined with [Key] or [Group].
func MergeKey(key string) JobOption { return func(r *Request) { r.MergeKey = key } }

// Group runs a queue's jobs with this name one at a time, on whichever node.
// If A committed before B's enqueue began, or came first in the same call or
// transaction, A runs first, whatever their priorities, delays and retries.
func Group(name string) JobOption { return func(r *Request) { r.Group = name } }

// Priority orders a queue's ready jobs, from 100, which goes first, to -100.
// The default is 0.
func Priority(n int) JobOption { return func(r *Request) { r.Priority = n } }

// Delay keeps the job from running until d after it is stored.
func Delay(d time.Duration) JobOption { return func(r *Request) { r.Delay = d } }

// RunAt keeps the job from running before t, by the database's clock.
func RunAt(t time.Time) JobOption { return func(r *Request) { r.RunAt = t } }

// trusted reports whether Payload is still what Queue.Request encoded.
func (r *Request) trusted() bool {
	return len(r.encoded) > 0 && len(r.encoded) == len(r.Payload) && &r.encoded[0] == &r.Payload[0]
}

func (r *Request) check(ctx context.Context, now time.Time) error {
	checkPayload := checkJSON
	if r.trusted() {
		checkPayload = checkSize
	}
	switch {
	case r.err != nil:
		return r.err
	case strings.HasPrefix(r.Key, system.RowKey) && !system.Allowed(ctx):
		return invalid("key", "must not begin with %q: those keys are Pawl's own", system.RowKey)
	case r.MergeKey != "" && (r.Key != "" || r.Group != ""):
		return invalid("merge_key", "cannot be combined with key or group")
	case r.Delay != 0 && !r.RunAt.IsZero():
		return invalid("run_at", "cannot be combined with delay")
	case !r.RunAt.IsZero() && r.RunAt.Sub(now) > maxDelay:
		return invalid("run_at", "must be at most %v ahead", Duration(maxDelay))
	}
	return cmp.Or(
		checkOpenName(ctx, "queue", r.Queue),
		checkPayload("payload", r.Payload),
		checkLength("key", r.Key, maxKey),
		checkLength("merge_key", r.MergeKey, maxKey),
		checkLength("group", r.Group, maxKey),
		checkRange("priority", r.Priority, -maxPriority, maxPriority),
		checkDuration("delay", r.Delay, 0, maxDelay),
	)
}

// atIndex says which of several requests err is about.
func atIndex(err error, index, of int) error {
	if of == 1 {
		return err
	}
	if bad, ok := errors.AsType[*InvalidError](err); ok {
		return invalid(fmt.Sprintf("jobs[%d].%s", index, bad.Field), "%s", bad.Reason)
	}
	return fmt.Errorf("jobs[%d]: %w", index, err)
}
