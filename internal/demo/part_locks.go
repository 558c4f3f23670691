package demo

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/lock"
)

func init() { register(func() part { return new(tills) }) }

// tills has tellers add to a balance by reading and then writing it, under a
// lock. Now and then one freezes for longer than its lock lasts, and its late
// write must be refused by its fence.
type tills struct {
	mu                sync.Mutex
	fence             int64
	balance, deposits int
	refused           int
}

const tillTTL = time.Second

func (*tills) prepare(*stage) error { return nil }

func (p *tills) play(s *stage) {
	for i := range 3 {
		teller := fmt.Sprint("teller-", i+1)
		s.send(300*time.Millisecond, func(n int) error {
			takes := about(80 * time.Millisecond)
			if i == 0 && n%15 == 3 {
				takes = 2 * tillTTL
			}
			return p.deposit(s, teller, takes)
		})
	}
	// One owner enters this again and again, so the console has a lasting lock to show.
	s.send(5*time.Second, func(int) error {
		_, err := acquireLock(s, "price-import", "importer", 15*time.Second)
		return err
	})
}

// acquireLock returns a zero grant if another owner keeps the lock.
func acquireLock(s *stage, name, owner string, ttl time.Duration) (grant lock.Grant, err error) {
	request := api.AcquireLock{Owner: input.Exact(owner), TTL: pawl.Duration(ttl), Wait: pawl.Duration(2 * time.Second)}
	if err = s.call(http.MethodPost, client.Path("locks", name, "acquire"), request, &grant); client.Status(err) == http.StatusConflict {
		return grant, nil
	}
	return grant, err
}

func (p *tills) deposit(s *stage, teller string, takes time.Duration) error {
	grant, err := acquireLock(s, "till:1", teller, tillTTL)
	if err != nil || grant.Token == "" {
		return err
	}
	var balance int
	accepted := p.fenced(grant.Fence, func() { balance = p.balance })
	pause(s.sending, takes)
	accepted = accepted && p.fenced(grant.Fence, func() { p.balance, p.deposits = balance+1, p.deposits+1 })
	switch err := s.call(http.MethodPost, client.Path("locks", "till:1", "release"), api.ReleaseLock{Token: grant.Token}, nil); {
	case err == nil && !accepted:
		return fmt.Errorf("a later fence was granted while %s still held the lock", teller)
	case client.Status(err) == http.StatusConflict: // it had expired
		return nil
	default:
		return err
	}
}

// fenced uses the balance, unless a higher fence has.
func (p *tills) fenced(fence int64, use func()) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fence < p.fence {
		p.refused++
		return false
	}
	p.fence = fence
	use()
	return true
}

func (p *tills) count(context.Context, *stage) ([]line, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return []line{{name: "deposits, under a lock", sent: p.deposits, failures: p.refused, effective: p.balance, lost: p.deposits - p.balance}}, nil
}
