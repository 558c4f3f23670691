package pawl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// RetryPolicy says how often a job is tried, and how far apart. It is a list
// of gaps, or else exponential backoff. In JSON it is an array or an object.
type RetryPolicy struct {
	// Gaps has the wait before each retry. Empty but not nil means no retry.
	Gaps []Duration `json:"-"`

	// Attempts counts the first one too. The default is 20.
	Attempts int `json:"attempts,omitempty"`
	// First is the gap after the first failure (1s), Factor multiplies each
	// later one (2), and Max caps them (1h). Each is shortened by up to a fifth,
	// at random, so that jobs that failed together do not return together.
	First  Duration `json:"first,omitempty"`
	Factor float64  `json:"factor,omitempty"`
	Max    Duration `json:"max,omitempty"`
}

// backoff is RetryPolicy without its JSON methods.
type backoff RetryPolicy

// MarshalJSON implements [json.Marshaler].
func (p RetryPolicy) MarshalJSON() ([]byte, error) {
	if p.Gaps != nil {
		return json.Marshal(p.Gaps)
	}
	return json.Marshal(backoff(p))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *RetryPolicy) UnmarshalJSON(data []byte) error {
	*p = RetryPolicy{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if bytes.HasPrefix(data, []byte("[")) {
		return decoder.Decode(&p.Gaps)
	}
	return decoder.Decode((*backoff)(p))
}

func (p RetryPolicy) check() error {
	if p.Gaps != nil && (p.Attempts != 0 || p.First != 0 || p.Factor != 0 || p.Max != 0) {
		return invalid("retry", "must be a list of gaps or a backoff, not both")
	}
	if len(p.Gaps) >= maxAttempts {
		return invalid("retry", "has %d gaps, and the limit is %d", len(p.Gaps), maxAttempts-1)
	}
	for i, gap := range p.Gaps {
		if err := checkDuration(fmt.Sprintf("retry[%d]", i), gap, 0, maxDelay); err != nil {
			return err
		}
	}
	if p = p.withDefaults(); p.Gaps != nil {
		return nil
	}
	return cmp.Or(
		checkRange("retry.attempts", p.Attempts, 1, maxAttempts),
		checkDuration("retry.first", p.First, time.Millisecond, maxDelay),
		checkRange("retry.factor", p.Factor, 1, 100),
		checkDuration("retry.max", p.Max, time.Duration(p.First), maxDelay),
	)
}

func (p RetryPolicy) withDefaults() RetryPolicy {
	if p.Gaps == nil {
		p.Attempts = cmp.Or(p.Attempts, 20)
		p.First = cmp.Or(p.First, min(Duration(time.Second), cmp.Or(p.Max, Duration(time.Second))))
		p.Factor = cmp.Or(p.Factor, 2)
		p.Max = cmp.Or(p.Max, max(p.First, Duration(time.Hour)))
	}
	return p
}

// isLast reports whether a failure of this attempt kills the job. Like gap, it
// needs a policy with its defaults.
func (p RetryPolicy) isLast(attempt int64) bool {
	if p.Gaps != nil {
		return attempt > int64(len(p.Gaps))
	}
	return attempt >= int64(p.Attempts)
}

// gap returns the wait after a failed attempt that was not the last.
func (p RetryPolicy) gap(attempt int64) time.Duration {
	if p.Gaps != nil {
		return time.Duration(p.Gaps[attempt-1])
	}
	full := min(float64(p.First)*math.Pow(p.Factor, float64(attempt-1)), float64(p.Max))
	return time.Duration(full * (1 - rand.Float64()/5))
}
