package shop

import (
	"net/netip"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"
)

const (
	// A visitor may send postBurst different forms at once, and one more each postGap.
	postBurst = 20
	postGap   = 3 * time.Second
	// mostVisitors bounds memory. The limit on unpaid orders, which guards the stock, is kept in the database.
	mostVisitors = 50_000
)

// pacer limits how fast each visitor's forms reach the database from this node.
type pacer struct {
	visitors *otter.Cache[netip.Addr, *pace]
}

type pace struct {
	mu      sync.Mutex
	limiter *rate.Limiter
	last    string
}

func newPacer() pacer {
	return pacer{otter.Must(&otter.Options[netip.Addr, *pace]{MaximumSize: mostVisitors})}
}

// allow counts a form. More clicks on the last one are free: the answer to the
// final click is the one that the buyer sees, and it must lead to their order.
func (p pacer) allow(visitor netip.Addr, form string, now time.Time) bool {
	v, _ := p.visitors.ComputeIfAbsent(visitor, func() (*pace, bool) {
		return &pace{limiter: rate.NewLimiter(rate.Every(postGap), postBurst)}, false
	})
	v.mu.Lock()
	defer v.mu.Unlock()
	if form != v.last && !v.limiter.AllowN(now, 1) {
		return false
	}
	v.last = form
	return true
}
