package shop

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"
)

// visitor returns where a request came from: an IPv4 address, or the start of
// an IPv6 one's /64, since a single machine may use all of that.
func (p *Pages) visitor(r *http.Request) netip.Addr {
	peer := parseHop(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	if r.Header.Get("X-Forwarded-For") != "" && (peer.IsLoopback() || peer.IsPrivate()) && !p.isProxy(peer) {
		p.proxyHint.Do(func() {
			p.Log.Warn("an order came through a proxy that public.proxies does not list, so its buyers share one limit", "proxy", peer)
		})
	}
	// Each proxy appends the address that called it. What stands before the first proxy's entry is the visitor's own text.
	for _, text := range slices.Backward(hops) {
		hop := parseHop(text)
		if !p.isProxy(peer) || !hop.IsValid() {
			break
		}
		peer = hop
	}
	if peer.Is6() {
		return netip.PrefixFrom(peer, 64).Masked().Addr()
	}
	return peer
}

func (p *Pages) isProxy(address netip.Addr) bool {
	return slices.ContainsFunc(p.Proxies, func(network netip.Prefix) bool { return network.Contains(address) })
}

// parseHop reads an address that may have a port. It returns the zero one for anything else.
func parseHop(text string) netip.Addr {
	text = strings.TrimSpace(text)
	address, _ := netip.ParseAddr(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}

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
