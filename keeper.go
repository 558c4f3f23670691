package pawl

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/slice"
)

const keeperTick = 25 * time.Millisecond

// keeper renews the leases of the jobs in this process's handlers, and stops a
// handler whose lease is gone. It has a goroutine only while it holds any.
type keeper struct {
	client *Client

	mu       sync.Mutex
	holds    map[*call]struct{}
	watching bool
	renewing bool
}

func (k *keeper) hold(calls []*call) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.holds == nil {
		k.holds = map[*call]struct{}{}
	}
	for _, c := range calls {
		k.holds[c] = struct{}{}
	}
	if !k.watching {
		k.watching = true
		go k.watch()
	}
}

func (k *keeper) drop(c *call) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.holds, c)
}

// spared reports whether a job's call was stopped only for the sake of others.
func (k *keeper) spared(r *run) bool {
	if len(r.call.runs) == 1 {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return !r.lost && slices.ContainsFunc(r.call.runs, func(other *run) bool { return other.lost })
}

func (k *keeper) noteRenewed(r *run, at time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r.noteRenewed(at)
}

func (k *keeper) setCompleted(runs []*run, completed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, r := range runs {
		r.completed = completed
	}
}

func (r *run) noteRenewed(at time.Time) {
	if at.After(r.renewedAt) {
		r.renewedAt = at
	}
}

// lose stops the handlers, if they are in this process, of jobs that were cancelled.
func (k *keeper) lose(ids []int64) {
	if len(ids) == 0 {
		return
	}
	ids = slices.Sorted(slices.Values(ids))
	k.mu.Lock()
	defer k.mu.Unlock()
	for c := range k.holds {
		for _, r := range c.runs {
			if _, found := slices.BinarySearch(ids, int64(r.lease.ID)); found {
				r.lose()
			}
		}
	}
}

func (r *run) lose() {
	r.lost = true
	r.call.cancel(ErrLeaseLost)
}

// abandon stops renewing what a shift still holds, and returns it.
func (k *keeper) abandon(s *shift) (leases []*Lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for c := range k.holds {
		if c.hand.shift == s {
			leases = append(leases, slice.Map(c.runs, func(r *run) *Lease { return r.lease })...)
			delete(k.holds, c)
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
	var soon []*run
	due := false
	for c := range k.holds {
		limitAt, _ := c.hand.limited.Deadline() // a handler that ignores it loses its job
		for _, r := range c.runs {
			if r.completed {
				continue
			}
			age := now.Sub(r.renewedAt)
			if age >= c.length {
				c.cancel(ErrLeaseLost)
			}
			if age >= c.length/6 && now.Before(limitAt) && !r.lost {
				soon, due = append(soon, r), due || age >= c.length/3
			}
		}
	}
	if due && !k.renewing {
		k.renewing = true
		go k.renew(soon, now)
	}
	k.watching = len(k.holds) > 0
	return k.watching
}

func (k *keeper) renew(runs []*run, asked time.Time) {
	calls := slice.Map(runs, func(r *run) *renewalCall { return &renewalCall{id: int64(r.lease.ID), secret: r.lease.secret} })
	errs := k.client.renewals.DoEach(context.Background(), calls)
	if first := runs[0].call; errs[0] != nil {
		k.client.logTrouble(first.hand.shift.settling, "renew leases", errs[0])
		sleep(first.hand.shift.settling, min(pauseAfterError, first.length/10))
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.renewing = false
	for i, r := range runs {
		switch {
		case errs[i] != nil, r.completed, errors.Is(calls[i].refusal, backend.ErrLocked):
		case calls[i].refusal != nil:
			r.lose()
		default:
			r.noteRenewed(asked)
		}
	}
}
