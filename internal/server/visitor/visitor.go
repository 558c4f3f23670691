// Package visitor tells apart the callers of public routes, so that each can have its own limits.
package visitor

import (
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Finder finds where requests came from.
type Finder struct {
	proxies []netip.Prefix
	log     *slog.Logger
	hint    rate.Sometimes
}

// NewFinder returns one that believes the X-Forwarded-For of proxies alone.
func NewFinder(proxies []netip.Prefix, log *slog.Logger) *Finder {
	return &Finder{proxies: proxies, log: log, hint: rate.Sometimes{Interval: time.Hour}}
}

// Of returns where a request came from: an IPv4 address, or the start of
// an IPv6 one's /64, since a single machine may use all of that.
func (f *Finder) Of(r *http.Request) netip.Addr {
	peer := parseHop(r.RemoteAddr)
	hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
	if r.Header.Get("X-Forwarded-For") != "" && (peer.IsLoopback() || peer.IsPrivate()) && !f.isProxy(peer) {
		f.hint.Do(func() {
			f.log.Warn("a request came through a proxy that public.proxies does not list, so its visitors share one limit", "proxy", peer)
		})
	}
	// Each proxy appends the address that called it. What stands before the first proxy's entry is the visitor's own text.
	for _, text := range slices.Backward(hops) {
		hop := parseHop(text)
		if !f.isProxy(peer) || !hop.IsValid() {
			break
		}
		peer = hop
	}
	if peer.Is6() {
		return netip.PrefixFrom(peer, 64).Masked().Addr()
	}
	return peer
}

func (f *Finder) isProxy(address netip.Addr) bool {
	return slices.ContainsFunc(f.proxies, func(network netip.Prefix) bool { return network.Contains(address) })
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
