package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/redis"
)

// AcquireLock asks for a hold on a lock.
type AcquireLock struct {
	Owner input.Exact   `json:"owner" maxLength:"200" doc:"Whoever names the owner that holds the lock enters it too, so give each thread its own."`
	TTL   pawl.Duration `json:"ttl,omitempty" doc:"From 100ms to 24h. The default is 60s."`
	Wait  pawl.Duration `json:"wait,omitempty" doc:"How long to wait for the lock to come free, up to 5m."`
}

// RenewLock makes a hold last longer.
type RenewLock struct {
	Token string        `json:"token"`
	TTL   pawl.Duration `json:"ttl,omitempty" doc:"Counts from now, and never shortens the hold. The default is the ttl that it was acquired with."`
}

// ReleaseLock ends a hold.
type ReleaseLock struct {
	Token string `json:"token"`
}

type releasedLock struct {
	Count int `json:"count" doc:"How many holds the owner has left. At 0 the lock is free."`
}

func (a *API) lockRoutes() {
	lockers := onPath(apikey.Lock, "name")
	handle(a, lockers, route{
		pattern: "POST /v1/locks/{name}/acquire", id: "acquireLock", summary: "Take a lock, waiting for it if asked",
		maxBody: smallBody, timeout: maxWait + defaultTimeout, lane: a.capacity.claims,
	}, a.acquireLock)
	handle(a, lockers, route{
		pattern: "POST /v1/locks/{name}/renew", id: "renewLock", summary: "Make a hold on a lock last longer", maxBody: smallBody, lane: a.capacity.reports,
	}, func(c *call, in *RenewLock) (lock.Grant, error) {
		grant, err := a.Locks.Renew(c.ctx, c.path("name"), in.Token, time.Duration(in.TTL))
		return grant, a.explainLock(err)
	})
	handle(a, lockers, route{
		pattern: "POST /v1/locks/{name}/release", id: "releaseLock", summary: "End a hold on a lock", maxBody: smallBody, lane: a.capacity.reports,
	}, func(c *call, in *ReleaseLock) (releasedLock, error) {
		left, err := a.Locks.Release(c.ctx, c.path("name"), in.Token)
		return releasedLock{left}, a.explainLock(err)
	})
	handle(a, readers, route{pattern: "GET /v1/locks/{name}", id: "getLock", summary: "Read who holds a lock"},
		func(c *call, _ *none) (lock.Info, error) {
			info, err := a.Locks.Holder(c.ctx, c.path("name"))
			return info, a.explainLock(err)
		})
	handle(a, readers, route{pattern: "GET /v1/locks", id: "listLocks", summary: "List the locks that are held", params: pageParams, large: true},
		func(c *call, _ *none) (List[lock.Info], error) {
			page, err := c.page(100)
			if err != nil {
				return List[lock.Info]{}, err
			}
			held, next, err := a.Locks.List(c.ctx, page)
			return listOf(held, next), a.explainLock(err)
		})
}

func (a *API) acquireLock(c *call, in *AcquireLock) (lock.Grant, error) {
	if in.Owner == "" {
		return lock.Grant{}, input.Invalid("owner", "is required")
	}
	var grant lock.Grant
	err := c.waiting(in.Wait, func(ctx context.Context) (err error) {
		grant, err = a.Locks.Acquire(ctx, c.path("name"), time.Duration(in.Wait), lock.Owner(string(in.Owner)), lock.TTL(time.Duration(in.TTL)))
		return err
	})
	if errors.Is(err, context.Canceled) && a.stopping.Err() != nil {
		return lock.Grant{}, errStopping()
	} else if err != nil {
		return lock.Grant{}, a.explainLock(err)
	}
	// The caller may have left during the wait, or lost its key.
	if err := cmp.Or(c.ctx.Err(), a.authorize(c)); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), defaultTimeout)
		defer cancel()
		_, _ = a.Locks.Release(ctx, c.path("name"), grant.Token) // or else it expires
		return lock.Grant{}, err
	}
	return grant, nil
}

func (a *API) explainLock(err error) error {
	switch {
	case errors.Is(err, lock.ErrHeld):
		return refusal(http.StatusConflict, "%v", err).coded("lock_held")
	case errors.Is(err, lock.ErrLost):
		return refusal(http.StatusConflict, "%v: this token holds nothing", err).coded("lock_lost")
	case errors.Is(err, lock.ErrTooDeep):
		return refusal(http.StatusConflict, "%v: the limit is %d", err, lock.MaxCount).coded("lock_too_deep")
	case errors.Is(err, redis.ErrUnavailable):
		a.outageLog.Do(func() { a.Log.Warn("Redis is failing requests for locks", "error", err) })
		return refusal(http.StatusServiceUnavailable, "the locks are kept in Redis, which is unavailable: try again").coded("redis_unavailable")
	}
	return err
}
