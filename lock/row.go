package lock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/query"
)

// row is a lock in the database. Times are Unix microseconds.
type row struct {
	name, owner                  query.Raw
	fence, acquiredAt, expiresAt int64
	encoded                      []byte

	// now is the database's time when the row was read, and holds are those alive then.
	now   int64
	holds []hold
}

type hold struct {
	Token string `json:"token"`
	TTL   int64  `json:"ttl"`
	Until int64  `json:"until"`
}

var lockTable = query.NewTable("pawl_locks", "name, owner, fence, acquired_at, expires_at, holds",
	func(r *row) []any { return []any{&r.name, &r.owner, &r.fence, &r.acquiredAt, &r.expiresAt, &r.encoded} })

func (r *row) decode() error {
	if len(r.encoded) == 0 {
		return nil
	}
	if err := json.Unmarshal(r.encoded, &r.holds); err != nil {
		return fmt.Errorf("read the holds of lock %q: %w", r.name, err)
	}
	r.holds = slices.DeleteFunc(r.holds, func(h hold) bool { return h.Until <= r.now })
	return nil
}

func (r *row) encode() {
	r.expiresAt = r.now
	for _, h := range r.holds {
		r.expiresAt = max(r.expiresAt, h.Until)
	}
	r.encoded, _ = json.Marshal(r.holds) // strings and numbers cannot fail
}

func (r *row) find(token string) int {
	return slices.IndexFunc(r.holds, func(h hold) bool { return h.Token == token })
}

func (r *row) shutsOut(owner string) bool { return len(r.holds) > 0 && string(r.owner) != owner }

func (r *row) acquire(owner, token string, ttl time.Duration) (Grant, error) {
	switch at := r.find(token); {
	case r.shutsOut(owner):
		return Grant{}, ErrHeld
	case at >= 0:
		return r.grant(at), nil
	case len(r.holds) >= MaxCount:
		return Grant{}, ErrTooDeep
	case len(r.holds) == 0:
		r.owner, r.acquiredAt, r.fence = query.Raw(owner), r.now, max(r.fence+1, r.now)
	}
	r.holds = append(r.holds, hold{token, ttl.Microseconds(), r.now + ttl.Microseconds()})
	return r.grant(len(r.holds) - 1), nil
}

func (r *row) renew(token string, ttl time.Duration) (Grant, error) {
	at := r.find(token)
	if at < 0 {
		return Grant{}, ErrLost
	}
	h := &r.holds[at]
	h.Until = max(h.Until, r.now+cmp.Or(ttl.Microseconds(), h.TTL))
	return r.grant(at), nil
}

func (r *row) release(token string) (Grant, error) {
	at := r.find(token)
	if at < 0 {
		return Grant{}, ErrLost
	}
	r.holds = slices.Delete(r.holds, at, at+1)
	return Grant{Count: len(r.holds)}, nil
}

func (r *row) grant(at int) Grant {
	return Grant{Token: r.holds[at].Token, Fence: r.fence, ExpiresAt: timeOf(r.holds[at].Until), Count: len(r.holds)}
}

func (r *row) info() Info {
	return Info{string(r.name), string(r.owner), r.fence, len(r.holds), timeOf(r.acquiredAt), timeOf(r.expiresAt)}
}

// timeOf rounds down to what the rest of Pawl shows.
func timeOf(micros int64) time.Time { return time.UnixMilli(micros / 1000).UTC() }
