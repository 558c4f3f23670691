package console

import (
	"context"
	"hash/maphash"
	"net/netip"
	"sync"
	"time"
)

const (
	// An address may fail freeFailures times, and once more each failureGap.
	freeFailures = 10
	failureGap   = time.Minute
	penalty      = time.Second
)

// throttle slows sign-ins from an address that keeps failing. It never turns a
// valid key away, since behind a proxy a stranger shares its owner's address.
type throttle struct {
	mu sync.Mutex
	// forgivenAt is when the failures of the addresses with one hash will have aged out.
	forgivenAt [4096]time.Time
}

var addressSeed = maphash.MakeSeed()

func (t *throttle) slot(remote string) *time.Time {
	from, _ := netip.ParseAddrPort(remote)
	network, _ := from.Addr().Unmap().Prefix(min(from.Addr().Unmap().BitLen(), 64))
	return &t.forgivenAt[maphash.Comparable(addressSeed, network)%uint64(len(t.forgivenAt))]
}

func (t *throttle) add(remote string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := t.slot(remote)
	*at = time.Now().Add(min(max(time.Until(*at), 0)+failureGap, freeFailures*failureGap))
}

// hold waits if the address has no failures left, and reports whether it did.
// It comes before the key is checked, so a guesser learns nothing by hanging up.
func (t *throttle) hold(ctx context.Context, remote string) bool {
	t.mu.Lock()
	spent := time.Until(*t.slot(remote)) > (freeFailures-1)*failureGap
	t.mu.Unlock()
	if spent {
		select {
		case <-time.After(penalty):
		case <-ctx.Done():
		}
	}
	return spent
}
