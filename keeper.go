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
	holds    map[*call]struct{}
	watching bool
	renewing bool
}

// holding is the keeper's record of a call. Its times are this machine's,
// taken before each request, so they never outlast the database's.
type holding struct {
	length    time.Duration
	renewedAt time.Time
	lost      []ID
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

// spared reports whether a call was stopped for the sake of other leases than this.
func (k *keeper) spared(c *call, lease *Lease) bool {
	if len(c.leases) == 1 {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(c.lost) > 0 && !slices.Contains(c.lost, lease.ID)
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
		for _, lease := range c.leases {
			if _, found := slices.BinarySearch(ids, int64(lease.ID)); found {
				c.lose(lease.ID)
			}
		}
	}
}

func (c *call) lose(id ID) {
	if !slices.Contains(c.lost, id) {
		c.lost = append(c.lost, id)
	}
	c.cancel(ErrLeaseLost)
}

// abandon stops renewing what a shift still holds, and returns it.
func (k *keeper) abandon(s *shift) (leases []*Lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for c := range k.holds {
		if c.hand.shift == s {
			leases = append(leases, c.leases...)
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
	var soon []*call
	due := false
	for c := range k.holds {
		age := now.Sub(c.renewedAt)
		if age >= c.length {
			c.cancel(ErrLeaseLost)
		}
		// A handler that ignores its time limit loses its job.
		if limitAt, _ := c.hand.limited.Deadline(); age >= c.length/6 && now.Before(limitAt) && len(c.lost) < len(c.leases) {
			soon = append(soon, c)
			due = due || age >= c.length/3
		}
	}
	if due && !k.renewing {
		k.renewing = true
		go k.renew(soon, now)
	}
	k.watching = len(k.holds) > 0
	return k.watching
}

func (k *keeper) renew(holds []*call, asked time.Time) {
	var calls []*renewalCall
	for _, c := range holds {
		for _, lease := range c.leases {
			calls = append(calls, &renewalCall{id: int64(lease.ID), secret: lease.secret})
		}
	}
	errs := k.client.renewals.DoEach(context.Background(), calls)
	if errs[0] != nil {
		k.client.logTrouble(holds[0].hand.shift.settling, "renew leases", errs[0])
		sleep(holds[0].hand.shift.settling, min(pauseAfterError, holds[0].length/10))
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.renewing = false
	for _, c := range holds {
		renewed := true
		for i, lease := range c.leases {
			if errs[i] != nil || errors.Is(calls[i].refusal, backend.ErrLocked) {
				renewed = false
			} else if calls[i].refusal != nil {
				c.lose(lease.ID)
			}
		}
		if renewed {
			c.renewedAt = asked
		}
		calls, errs = calls[len(c.leases):], errs[len(c.leases):]
	}
}
