package apikey

import (
	"context"
	"crypto/subtle"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// A node keeps every key in memory, so an unknown secret costs none. It reads
// them again only while they are in use.
const (
	// refreshAge is when a copy is replaced in the background.
	refreshAge = time.Second
	// maxAge is when a copy is no longer trusted, and so how long a revoked key can last.
	maxAge = 3 * time.Second
	// readGap spaces the reads, however many unknown secrets arrive.
	readGap     = 100 * time.Millisecond
	readTimeout = 5 * time.Second
)

type cache struct {
	latest    atomic.Pointer[snapshot]
	expiredAt atomic.Pointer[time.Time]
	reading   singleflight.Group
	lastRead  time.Time // guarded by reading

	memorizing atomic.Bool
	// revokedAt has a time for the name of each key that this node was asked to revoke.
	revokedAt sync.Map
}

type snapshot struct {
	keys    map[hash]*Key
	begunAt time.Time
}

func (c *cache) expire() { c.expiredAt.Store(new(time.Now())) }

// Verify returns the key with this secret, or [ErrUnknownKey]. While the
// database is down it accepts only the admin key.
func (s *Store) Verify(ctx context.Context, secret string) (*Key, error) {
	sum := hashOf(secret)
	if secret != "" && subtle.ConstantTimeCompare(sum[:], s.admin.hash[:]) == 1 {
		return s.admin, nil
	}
	if !strings.HasPrefix(secret, prefix) {
		return nil, ErrUnknownKey
	}
	now := time.Now()
	oldest := now.Add(-maxAge)
	if at := s.cache.expiredAt.Load(); at != nil && at.After(oldest) {
		oldest = *at
	}
	// A key that is missing may have just been made, so look again in a new copy.
	for _, since := range [...]time.Time{oldest, now} {
		copied, err := s.snapshotAfter(ctx, since)
		if err != nil {
			return nil, err
		}
		if key := copied.keys[sum]; key != nil {
			if now.Sub(copied.begunAt) > refreshAge {
				s.cache.reading.DoChan("", s.read)
			}
			return key, nil
		}
	}
	return nil, ErrUnknownKey
}

func (s *Store) snapshotAfter(ctx context.Context, since time.Time) (*snapshot, error) {
	for {
		if latest := s.cache.latest.Load(); latest != nil && latest.begunAt.After(since) {
			return latest, nil
		}
		select {
		case read := <-s.cache.reading.DoChan("", s.read):
			if read.Err != nil {
				return nil, read.Err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Store) read() (any, error) {
	time.Sleep(readGap - time.Since(s.cache.lastRead))
	s.cache.lastRead = time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	rows, err := keyRows.Select(ctx, s.db, "")
	if err != nil {
		return nil, err
	}
	fresh := &snapshot{keys: make(map[hash]*Key, len(rows)), begunAt: s.cache.lastRead}
	for _, row := range rows {
		key := row.key()
		fresh.keys[key.hash] = &key
	}
	s.cache.latest.Store(fresh)
	return nil, nil
}
