// Package lock gives named locks to processes that share a database or a Redis.
//
// [Locker.Try] and [Locker.Wait] return a [Lock] that renews itself until it is
// released. If its process dies, it expires. A process that only pauses may wake
// up believing in a lock that has passed on, so do the work under [Lock.Context],
// and guard writes with [Lock.Check] or [Lock.Fence].
//
// [Locker.Acquire], [Locker.Renew] and [Locker.Release] work with tokens, for a
// holder that is in another process.
package lock

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/schema"
)

const (
	defaultTTL = time.Minute
	minTTL     = 100 * time.Millisecond
	maxTTL     = 24 * time.Hour
	maxName    = 512
	maxOwner   = 200
	maxToken   = 100
	// callLimit ends a call that no caller's context limits.
	callLimit = 15 * time.Second
)

//go:embed migrations/*.sql
var migrations embed.FS

var lockSchema = schema.Define("lock", migrations)

// Locker grants locks. It is safe for concurrent use, and needs no closing.
type Locker struct {
	db      *db.Store
	store   Store
	log     *slog.Logger
	waiters waiters
	sweeper sweeper
	// loggedAt is when trouble was last logged, in Unix nanoseconds.
	loggedAt atomic.Int64
}

// LockerOption changes how a [Locker] works.
type LockerOption func(*Locker)

// WithStore keeps the locks in store, and not in the database. Every process
// that uses a name must use the same store.
func WithStore(store Store) LockerOption { return func(l *Locker) { l.store = store } }

// WithLogger sets where failed renewals and cleanups are logged. The default is
// [slog.Default].
func WithLogger(log *slog.Logger) LockerOption { return func(l *Locker) { l.log = log } }

// New returns a locker, after creating or upgrading its tables. The database
// keeps the fences of [Lock.Check], and by default the locks too.
func New(ctx context.Context, database *db.Store, options ...LockerOption) (*Locker, error) {
	if err := lockSchema.Ensure(ctx, database); err != nil {
		return nil, err
	}
	l := &Locker{db: database, store: newSQLStore(database), log: slog.Default()}
	for _, option := range options {
		option(l)
	}
	l.waiters.store, l.waiters.lines = l.store, map[string]*line{}
	return l, nil
}

// logTrouble is silent for a while after each line, since an outage fails every renewal.
func (l *Locker) logTrouble(action string, err error) {
	const quiet = 5 * time.Second
	if last, now := l.loggedAt.Load(), time.Now().UnixNano(); now-last > int64(quiet) && l.loggedAt.CompareAndSwap(last, now) {
		l.log.Warn("could not "+action, "error", err)
	}
}

// Option changes one request for a lock.
type Option func(*request)

// TTL sets how long a hold lasts without a renewal, from 100 ms to 24 hours.
// The default is 60 seconds.
func TTL(ttl time.Duration) Option { return func(r *request) { r.ttl = ttl } }

// Owner names who asks, in up to 200 bytes. Whoever names the owner that holds
// a lock enters it too. Without a name, each request is an owner of its own.
func Owner(owner string) Option { return func(r *request) { r.owner = owner } }

type request struct {
	name, owner string
	ttl, wait   time.Duration
	anonymous   bool
}

var process = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%.40s/%d/", host, os.Getpid())
})

func newRequest(name string, wait time.Duration, options []Option) (request, error) {
	r := request{name: name, wait: wait}
	for _, option := range options {
		option(&r)
	}
	if r.anonymous = r.owner == ""; r.anonymous {
		r.owner = process() + rand.Text()[:16]
	}
	r.ttl = cmp.Or(r.ttl, defaultTTL)
	if wait < 0 {
		return r, &pawl.InvalidError{Field: "wait", Reason: "must not be negative"}
	}
	return r, cmp.Or(checkText("name", name, maxName), checkText("owner", r.owner, maxOwner), checkTTL(r.ttl))
}

func checkText(field, text string, limit int) error {
	if text == "" || len(text) > limit || !utf8.ValidString(text) {
		return &pawl.InvalidError{Field: field, Reason: fmt.Sprintf("must be 1 to %d bytes of UTF-8", limit)}
	}
	return nil
}

func checkTTL(ttl time.Duration) error {
	if ttl < minTTL || ttl > maxTTL {
		return &pawl.InvalidError{Field: "ttl", Reason: fmt.Sprintf("must be from %v to %v", minTTL, pawl.Duration(maxTTL))}
	}
	return nil
}

func checkHold(name, token string) error {
	return cmp.Or(checkText("name", name, maxName), checkText("token", token, maxToken))
}

// Acquire is like [Locker.Wait], but nothing renews the hold.
func (l *Locker) Acquire(ctx context.Context, name string, wait time.Duration, options ...Option) (Grant, error) {
	r, err := newRequest(name, wait, options)
	if err != nil {
		return Grant{}, err
	}
	grant, _, err := l.acquire(ctx, r)
	return grant, err
}

// acquire also returns a moment at which the hold's ttl had not begun to run.
func (l *Locker) acquire(ctx context.Context, r request) (grant Grant, asked time.Time, err error) {
	if r.wait == 0 {
		return l.attempt(ctx, r)
	}
	limit := time.NewTimer(r.wait)
	defer limit.Stop()
	// Joining first means that no release is missed between an attempt and the wait.
	w, first := l.waiters.join(r.name, r.owner)
	defer l.waiters.leave(r.name, w)
	for turn := first || !r.anonymous; ; turn = true {
		if turn {
			if grant, asked, err = l.attempt(ctx, r); !errors.Is(err, ErrHeld) {
				return grant, asked, err
			}
		}
		select {
		case err = <-w.wake:
		case <-limit.C:
			return l.attempt(ctx, r) // it may have come free since the last poll
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return Grant{}, asked, err
		}
	}
}

func (l *Locker) attempt(ctx context.Context, r request) (Grant, time.Time, error) {
	token, asked := rand.Text(), time.Now()
	if err := ctx.Err(); err != nil {
		return Grant{}, asked, err
	}
	grant, err := l.store.Acquire(ctx, r.name, r.owner, token, r.ttl)
	switch {
	case err == nil:
		l.sweepIfDue()
		if !r.anonymous {
			l.waiters.granted(r.name, r.owner)
		}
	case !errors.Is(err, ErrHeld) && !errors.Is(err, ErrTooDeep):
		// It may have been granted unheard. If this fails too, the hold expires.
		go func() { _ = l.releaseDetached(r.name, token) }()
	}
	return grant, asked, err
}

// Renew makes a hold last for ttl from now, or if that is zero for the ttl that
// it was acquired with. It never shortens one, and leaves the owner's other
// holds as they are. It returns [ErrLost] if the hold has ended.
func (l *Locker) Renew(ctx context.Context, name, token string, ttl time.Duration) (Grant, error) {
	if err := cmp.Or(checkHold(name, token), checkTTL(cmp.Or(ttl, defaultTTL))); err != nil {
		return Grant{}, err
	}
	return l.store.Renew(ctx, name, token, ttl)
}

// Release ends a hold, and returns how many its owner has left. If the hold has
// ended already, as on a repeat, it changes nothing and returns [ErrLost].
func (l *Locker) Release(ctx context.Context, name, token string) (left int, err error) {
	if err := checkHold(name, token); err != nil {
		return 0, err
	}
	if left, err = l.store.Release(ctx, name, token); err == nil && left == 0 {
		l.waiters.released(name)
	}
	return left, err
}

func (l *Locker) releaseDetached(name, token string) error {
	ctx, cancel := context.WithTimeout(context.Background(), callLimit)
	defer cancel()
	_, err := l.Release(ctx, name, token)
	return err
}

// Holder describes a lock, or returns [pawl.ErrNotFound] if it is free.
func (l *Locker) Holder(ctx context.Context, name string) (Info, error) {
	if err := checkText("name", name, maxName); err != nil {
		return Info{}, err
	}
	held, err := l.store.Holders(ctx, []string{name})
	if err != nil {
		return Info{}, err
	}
	if len(held) == 0 {
		return Info{}, fmt.Errorf("holder of lock %q: %w", name, pawl.ErrNotFound)
	}
	return held[0], nil
}

// List returns a page of the locks that are held, by name, and the cursor of
// the next page, which is empty after the last.
func (l *Locker) List(ctx context.Context, page pawl.Page) (held []Info, next string, err error) {
	limit := cmp.Or(page.Limit, 100)
	if limit < 1 || limit > pawl.MaxBatch {
		return nil, "", &pawl.InvalidError{Field: "limit", Reason: fmt.Sprintf("must be from 1 to %d", pawl.MaxBatch)}
	}
	after, err := base64.RawURLEncoding.DecodeString(page.Cursor)
	if err != nil || len(after) > maxName {
		return nil, "", &pawl.InvalidError{Field: "cursor", Reason: "must be the next of an earlier page"}
	}
	if held, err = l.store.List(ctx, string(after), limit+1); err != nil || len(held) <= limit {
		return held, "", err
	}
	return held[:limit], base64.RawURLEncoding.EncodeToString([]byte(held[limit-1].Name)), nil
}
