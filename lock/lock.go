package lock

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Lock is a hold that renews itself until it is released or lost. It is safe
// for concurrent use.
type Lock struct {
	locker *Locker
	request
	grant  Grant
	ctx    context.Context
	cancel context.CancelCauseFunc

	release func() error

	mu       sync.Mutex
	ended    bool
	deadline time.Time // until when nobody else can have been granted the lock
	expiry   *time.Timer
	renewal  *time.Timer
}

// Try takes a lock, or returns [ErrHeld] at once. A name is 1 to 512 bytes of
// any text. Release the lock when done: the end of ctx does not.
func (l *Locker) Try(ctx context.Context, name string, options ...Option) (*Lock, error) {
	return l.Wait(ctx, name, 0, options...)
}

// Wait is like [Locker.Try], but waits up to limit for the lock to come free.
func (l *Locker) Wait(ctx context.Context, name string, limit time.Duration, options ...Option) (*Lock, error) {
	r, err := newRequest(name, limit, options)
	if err != nil {
		return nil, err
	}
	grant, asked, err := l.acquire(ctx, r)
	if err != nil {
		return nil, err
	}
	k := &Lock{locker: l, request: r, grant: grant}
	k.ctx, k.cancel = context.WithCancelCause(ctx)
	k.release = sync.OnceValue(k.releaseOnce)
	// A grant that was slow to come may have little time left, or none.
	if time.Since(asked) > r.ttl/2 {
		if asked, err = k.renewOnce(ctx); err == nil && time.Since(asked) >= k.trusted() {
			err = ErrLost
		}
	}
	k.keep(asked)
	if err != nil {
		_ = k.Release() // or else it expires
		return nil, err
	}
	return k, nil
}

// Context returns a child of the context that the lock was taken with. It ends
// when the lock is released, and with the cause [ErrLost] when a renewal is
// refused or none has succeeded for nine tenths of the ttl.
func (k *Lock) Context() context.Context { return k.ctx }

// Fence returns a number higher than that of every earlier holder of the lock.
func (k *Lock) Fence() int64 { return k.grant.Fence }

// Owner returns the holder's name, with which [Owner] enters the lock again.
func (k *Lock) Owner() string { return k.owner }

// Release ends the lock's context, and then gives up the hold. It returns
// [ErrLost] if the lock was lost before that. After any other error the hold
// expires by itself. Later calls only return the same result.
func (k *Lock) Release() error { return k.release() }

func (k *Lock) releaseOnce() error {
	k.mu.Lock()
	held := k.holds()
	k.end(context.Canceled)
	k.mu.Unlock()
	// The store may still have a hold that was given up for lost.
	if err := k.locker.releaseDetached(k.name, k.grant.Token); held {
		return err
	}
	return ErrLost
}

// trusted leaves a tenth of the ttl for clocks that drift and timers that are late.
func (k *Lock) trusted() time.Duration { return k.ttl - k.ttl/10 }

func (k *Lock) keep(asked time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.deadline = asked.Add(k.trusted())
	k.expiry = time.AfterFunc(time.Until(k.deadline), func() { k.held() })
	k.renewal = time.AfterFunc(k.untilRenewal(asked), k.renew)
}

var started = time.Now()

// untilRenewal ends when a sixth to a third of the ttl is used, at a moment that
// locks with the same ttl share, so that their renewals form batches.
func (k *Lock) untilRenewal(asked time.Time) time.Duration {
	return time.Until(started.Add((asked.Sub(started) + k.ttl/3).Truncate(k.ttl / 6)))
}

func (k *Lock) renewOnce(ctx context.Context) (asked time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, min(k.trusted(), callLimit))
	defer cancel()
	asked = time.Now()
	_, err = k.locker.store.Renew(ctx, k.name, k.grant.Token, 0)
	return asked, err
}

func (k *Lock) renew() {
	asked, err := k.renewOnce(context.Background())
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case !k.holds():
	case err == nil:
		k.deadline = asked.Add(k.trusted())
		k.expiry.Reset(time.Until(k.deadline))
		k.renewal.Reset(k.untilRenewal(asked))
	case errors.Is(err, ErrLost):
		k.end(ErrLost)
	default:
		k.renewal.Reset(min(k.ttl/10, time.Second))
		go k.locker.logTrouble("renew a lock", err) // a slow log must not delay the expiry
	}
}

func (k *Lock) held() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.holds()
}

// holds ends a lock that is past its deadline. k.mu is held.
func (k *Lock) holds() bool {
	if !k.ended && !time.Now().Before(k.deadline) {
		k.end(ErrLost)
	}
	return !k.ended
}

func (k *Lock) end(cause error) {
	k.ended = true
	k.expiry.Stop()
	k.renewal.Stop()
	k.cancel(cause)
}
