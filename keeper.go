package pawl

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend"
)

const keeperTick = 25 * time.Millisecond

// keeper renews the leases of the jobs in this process's handlers, and stops a
// handler whose lease is gone. It has a goroutine only while it holds any.
type keeper struct {
	client *Client

	mu       sync.Mutex
	holds    map[*hold]struct{}
	watching bool
	renewing bool
}

// hold is the leases of one call of a handler. Its times are this machine's,
// taken before each request, so they never outlast the database's.
type hold struct {
	shift  *shift
	leases []*Lease
	cancel context.CancelCauseFunc
	length time.Duration
	// giveUpAt ends renewals for a handler that ignores its time limit.
	giveUpAt  time.Time
	renewedAt time.Time
	lost      []ID
}

func (k *keeper) hold(s *shift, leases []*Lease, asked, limitAt time.Time, cancel context.CancelCauseFunc) *hold {
	h := &hold{
		shift: s, leases: leases, cancel: cancel, length: leases[0].Until.Sub(leases[0].StartedAt),
		giveUpAt: limitAt, renewedAt: asked,
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.holds == nil {
		k.holds = map[*hold]struct{}{}
	}
	k.holds[h] = struct{}{}
	if !k.watching {
		k.watching = true
		go k.watch()
	}
	return h
}

func (k *keeper) drop(h *hold) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.holds, h)
}

// spared reports whether a hold was stopped for the sake of other leases than this.
func (k *keeper) spared(h *hold, lease *Lease) bool {
	if len(h.leases) == 1 {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(h.lost) > 0 && !slices.Contains(h.lost, lease.ID)
}

// lose stops the handlers, if they are in this process, of jobs that were cancelled.
func (k *keeper) lose(ids []int64) {
	if len(ids) == 0 {
		return
	}
	ids = slices.Sorted(slices.Values(ids))
	k.mu.Lock()
	defer k.mu.Unlock()
	for h := range k.holds {
		for _, lease := range h.leases {
			if _, found := slices.BinarySearch(ids, int64(lease.ID)); found {
				h.lose(lease.ID)
			}
		}
	}
}

func (h *hold) lose(id ID) {
	if !slices.Contains(h.lost, id) {
		h.lost = append(h.lost, id)
	}
	h.cancel(ErrLeaseLost)
}

// abandon stops renewing what a shift still holds, and returns it.
func (k *keeper) abandon(s *shift) (leases []*Lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for h := range k.holds {
		if h.shift == s {
			leases = append(leases, h.leases...)
			delete(k.holds, h)
		}
	}
	return leases
}

func (k *keeper) watch() {
	ticker := time.NewTicker(keeperTick)
	defer ticker.Stop()
	for range ticker.C {
		if !k.inspect(time.Now()) {
			return
		}
	}
}

// inspect reports whether anything is still held. Once one lease has used a
// third of its time, all that have used a sixth are renewed with it.
func (k *keeper) inspect(now time.Time) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	var soon []*hold
	due := false
	for h := range k.holds {
		age := now.Sub(h.renewedAt)
		if age >= h.length {
			h.cancel(ErrLeaseLost)
		}
		if age >= h.length/6 && now.Before(h.giveUpAt) && len(h.lost) < len(h.leases) {
			soon = append(soon, h)
			due = due || age >= h.length/3
		}
	}
	if due && !k.renewing {
		k.renewing = true
		go k.renew(soon, now)
	}
	k.watching = len(k.holds) > 0
	return k.watching
}

func (k *keeper) renew(holds []*hold, asked time.Time) {
	var calls []*renewalCall
	for _, h := range holds {
		for _, lease := range h.leases {
			calls = append(calls, &renewalCall{id: int64(lease.ID), secret: lease.secret})
		}
	}
	errs := k.client.renewals.DoEach(context.Background(), calls)
	if errs[0] != nil {
		k.client.logTrouble(holds[0].shift.settling, "renew leases", errs[0])
		sleep(holds[0].shift.settling, min(pauseAfterError, holds[0].length/10))
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.renewing = false
	for _, h := range holds {
		renewed := true
		for i, lease := range h.leases {
			if errs[i] != nil || errors.Is(calls[i].refusal, backend.ErrLocked) {
				renewed = false
			} else if calls[i].refusal != nil {
				h.lose(lease.ID)
			}
		}
		if renewed {
			h.renewedAt = asked
		}
		calls, errs = calls[len(h.leases):], errs[len(h.leases):]
	}
}
