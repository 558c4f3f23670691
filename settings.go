package pawl

import (
	"cmp"
	"time"
)

// Settings say how a queue runs its jobs. They are kept in the database, so
// every node obeys the same ones. A zero field has its default.
type Settings struct {
	Retry RetryPolicy `json:"retry,omitzero"`
	// Lease is how long a job is held without a renewal: 15s.
	Lease Duration `json:"lease,omitempty"`
	// Timeout limits one attempt: 1h.
	Timeout Duration `json:"timeout,omitempty"`
	// Concurrency limits the running jobs across all nodes: no limit.
	Concurrency int `json:"concurrency,omitempty"`
	// Rate limits starts across all nodes: no limit.
	Rate Rate `json:"rate,omitzero"`
	// DeadTo names a queue that gets a copy of each job that dies.
	DeadTo string `json:"dead_to,omitempty"`
	// HoldGroups makes a dead job block its group until it is retried or cancelled.
	HoldGroups bool `json:"hold_groups,omitempty"`
	// Retention is how long done and cancelled jobs, and their keys, are kept: 7d.
	Retention Duration `json:"retention,omitempty"`
}

// Check returns an [InvalidError] for the first setting that is out of range.
func (s Settings) Check() error {
	var deadTo error
	if s.DeadTo != "" {
		deadTo = CheckName("dead_to", s.DeadTo)
	}
	return cmp.Or(
		s.Retry.check(),
		checkOptionalDuration("lease", s.Lease, minLease, maxLease),
		checkOptionalDuration("timeout", s.Timeout, time.Millisecond, 365*day),
		checkRange("concurrency", s.Concurrency, 0, 1_000_000),
		s.Rate.check(),
		deadTo,
		checkOptionalDuration("retention", s.Retention, time.Second, maxDelay),
	)
}

func (s Settings) withDefaults() Settings {
	s.Retry = s.Retry.withDefaults()
	s.Lease = cmp.Or(s.Lease, Duration(15*time.Second))
	s.Timeout = cmp.Or(s.Timeout, Duration(time.Hour))
	s.Retention = cmp.Or(s.Retention, Duration(7*day))
	return s
}

// overtime is how long a lease may outlast its attempt's time limit, for the
// holder to stop and report.
const overtime = 15 * time.Second

// leaseEnd caps the end of the lease of an attempt that began at startedAt.
func (s Settings) leaseEnd(startedAt, wanted int64) int64 {
	return min(wanted, startedAt+millis(s.Timeout)+millis(overtime))
}

func (s Settings) limited() bool { return s.Concurrency > 0 || s.Rate.Limit > 0 }

// QueueOption gives one of a queue's [Settings] to [NewQueue].
type QueueOption func(*Settings)

// Retry tries a failed job again after each of gaps, and so once more than
// there are gaps. With none, a job is tried once.
func Retry(gaps ...time.Duration) QueueOption {
	policy := RetryPolicy{Gaps: make([]Duration, len(gaps))}
	for i, gap := range gaps {
		policy.Gaps[i] = Duration(gap)
	}
	return func(s *Settings) { s.Retry = policy }
}

// Backoff tries a job up to attempts times, with jittered gaps that double
// from first to longest.
func Backoff(attempts int, first, longest time.Duration) QueueOption {
	return func(s *Settings) {
		s.Retry = RetryPolicy{Attempts: attempts, First: Duration(first), Max: Duration(longest)}
	}
}

// LeaseTime sets how long a job is held without a renewal, and so how soon a
// crashed worker's job runs again. It does not limit how long a handler runs.
func LeaseTime(d time.Duration) QueueOption { return func(s *Settings) { s.Lease = Duration(d) } }

// Timeout limits how long one attempt runs.
func Timeout(d time.Duration) QueueOption { return func(s *Settings) { s.Timeout = Duration(d) } }

// Concurrency limits how many jobs run at once, across all nodes.
func Concurrency(n int) QueueOption { return func(s *Settings) { s.Concurrency = n } }

// RateLimit lets at most n jobs start in any stretch of time as long as per,
// across all nodes.
func RateLimit(n int, per time.Duration) QueueOption {
	return func(s *Settings) { s.Rate = Rate{n, per} }
}

// DeadTo enqueues a copy of each job that dies in another queue.
func DeadTo(queue string) QueueOption { return func(s *Settings) { s.DeadTo = queue } }

// HoldGroups makes a dead job block its group until it is retried or cancelled.
func HoldGroups() QueueOption { return func(s *Settings) { s.HoldGroups = true } }

// Retention sets how long done and cancelled jobs, and their keys, are kept.
func Retention(d time.Duration) QueueOption { return func(s *Settings) { s.Retention = Duration(d) } }
