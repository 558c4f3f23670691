package webhook

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

// maxRetryAfter keeps a mistaken endpoint from putting work off for ever.
const maxRetryAfter = 24 * time.Hour

// An Error is a failed call. It holds neither the secret nor the URL's
// userinfo, path or query, so it can be stored and shown.
type Error struct {
	// Status is the HTTP status, or 0 if no answer came.
	Status int
	// Detail is the start of the answer's body, or why none came: one line of about 512 bytes at most.
	Detail string
	// RetryAfter is the wait that the endpoint asked for, up to 24 hours, or 0.
	RetryAfter time.Duration
	// Unreachable says that no connection was made, so the message certainly did not arrive.
	// Without it and without a Status, the outcome is unknown.
	Unreachable bool
}

func (e *Error) Error() string {
	text := "webhook gave no answer"
	switch {
	case e.Unreachable:
		text = "webhook is unreachable"
	case e.Status != 0:
		text = "webhook answered " + strconv.Itoa(e.Status)
	}
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// retryAfter reads Retry-After as seconds or as a date. A date is measured
// from the answer's own Date, if any, since the two clocks may differ.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}
