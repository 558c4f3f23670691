package api

import (
	"cmp"
	"net/netip"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"github.com/pawl/pawl"
)

var (
	defaultAddressRate = pawl.Rate{Limit: 2000, Per: time.Second}
	defaultKeyRate     = pawl.Rate{Limit: 20_000, Per: time.Second}
)

const (
	// leastBurst is how far ahead of its rate a sender may get, unless the rate's period is longer.
	leastBurst = 10 * time.Second
	// bytesPerEvent is what large events count by.
	bytesPerEvent = 1 << 10
	// mostSenders bounds memory.
	mostSenders = 50_000
	// strangers is how often a request with a wrong key is kept as a reject, so that those cannot push out the rest.
	strangers = time.Minute
)

// allowance admits a request of any size while it is not in debt, so that no batch is too large ever to pass.
type allowance struct {
	rate pawl.Rate
	// paidAt is when all that was spent will have been earned back.
	paidAt time.Time
}

func (a *allowance) wait(now time.Time) time.Duration {
	return a.paidAt.Sub(now.Add(max(leastBurst, a.rate.Per)))
}

func (a *allowance) spend(now time.Time, events int) {
	if a.paidAt.Before(now) {
		a.paidAt = now
	}
	a.paidAt = a.paidAt.Add(a.rate.Per * time.Duration(events) / time.Duration(a.rate.Limit))
}

// sender is one address that uses write keys.
type sender struct {
	events  allowance
	rejects *rate.Limiter
}

// writeLimits are those of write keys on this node.
type writeLimits struct {
	addressRate        pawl.Rate
	senders            *otter.Cache[netip.Addr, *sender]
	rejects, wrongKeys *rate.Limiter
	// keys is never changed.
	keys map[string]*allowance
	// mu guards every allowance.
	mu sync.Mutex
}

func newWriteLimits(options *SegmentOptions) *writeLimits {
	l := &writeLimits{
		addressRate: cmp.Or(options.AddressRate, defaultAddressRate), keys: map[string]*allowance{},
		senders: otter.Must(&otter.Options[netip.Addr, *sender]{MaximumSize: mostSenders}),
		rejects: rate.NewLimiter(5, 100), wrongKeys: rate.NewLimiter(rate.Every(strangers), 1),
	}
	for _, key := range options.WriteKeys {
		l.keys[key] = &allowance{rate: cmp.Or(options.KeyRate, defaultKeyRate)}
	}
	return l
}

func (l *writeLimits) sender(address netip.Addr) *sender {
	s, _ := l.senders.ComputeIfAbsent(address, func() (*sender, bool) {
		return &sender{events: allowance{rate: l.addressRate}, rejects: rate.NewLimiter(rate.Every(10*time.Second), 20)}, false
	})
	return s
}

// spend counts events against all of the allowances, or else against none, and returns how long to wait.
func (l *writeLimits) spend(now time.Time, events int, allowances ...*allowance) (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range allowances {
		wait = max(wait, a.wait(now))
	}
	for _, a := range allowances {
		if wait == 0 {
			a.spend(now, events)
		}
	}
	return wait
}

// mayKeep reports whether one more reject of a sender's may be written.
func (l *writeLimits) mayKeep(s *sender) bool { return s.rejects.Allow() && l.rejects.Allow() }
