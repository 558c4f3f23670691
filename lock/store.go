package lock

import (
	"context"
	"errors"
	"time"
)

var (
	// ErrHeld is returned when another owner holds the lock, and still did when
	// any wait ended.
	ErrHeld = errors.New("another owner holds the lock")
	// ErrLost is returned for a hold that has expired, was released or never
	// existed. It is also the [context.Cause] of a [Lock] that was lost.
	ErrLost = errors.New("the lock is lost or was released")
	// ErrTooDeep is returned when an owner already holds the lock [MaxCount] times.
	ErrTooDeep = errors.New("the owner already holds the lock as many times as it may")
)

// MaxCount is how many times one owner may hold a lock at once.
const MaxCount = 1000

// Grant is one hold on a lock. An owner who enters a lock again gets another,
// with the same fence, and the lock is free once every hold has ended.
type Grant struct {
	// Token renews and releases this hold alone. Keep it secret.
	Token string `json:"token"`
	// Fence is higher than that of every earlier holder. It is below 2^53.
	Fence int64 `json:"fence"`
	// ExpiresAt is when this hold ends unless it is renewed, by the store's clock.
	ExpiresAt time.Time `json:"expires_at"`
	// Count is how many holds the owner has, with this one.
	Count int `json:"count"`
}

// Info describes a lock that is held. It has no secret.
type Info struct {
	Name       string    `json:"name"`
	Owner      string    `json:"owner"`
	Fence      int64     `json:"fence"`
	Count      int       `json:"count"`
	AcquiredAt time.Time `json:"acquired_at"`
	// ExpiresAt is when the last of its holds ends.
	ExpiresAt time.Time `json:"expires_at"`
}

// Store keeps locks: the SQL database by default, or package redis. Use it
// through a [Locker], which checks the input. Each call on a name is atomic.
type Store interface {
	// Acquire adds a hold that lasts for at least ttl from the start of the call,
	// or returns [ErrHeld] or [ErrTooDeep]. A repeat with the same token adds
	// nothing. A new holder's fence is above the last, and no lower than the
	// store's time in Unix microseconds.
	Acquire(ctx context.Context, name, owner, token string, ttl time.Duration) (Grant, error)
	// Renew makes a hold last for at least ttl more, or if that is zero for the
	// ttl that it was acquired with. It returns [ErrLost] if the hold has ended.
	Renew(ctx context.Context, name, token string, ttl time.Duration) (Grant, error)
	// Release ends a hold and returns how many are left, or [ErrLost].
	Release(ctx context.Context, name, token string) (left int, err error)
	// Holders describes those of names that are held, in any order.
	Holders(ctx context.Context, names []string) ([]Info, error)
	// List describes the first limit held locks whose names come after after, in
	// the order of their bytes.
	List(ctx context.Context, after string, limit int) ([]Info, error)
}
