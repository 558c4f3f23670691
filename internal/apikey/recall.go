package apikey

import (
	"context"
	"time"
)

// Memorize keeps this node's copy of the keys current until ctx ends, for
// [Store.Recall]. It returns after the first read.
func (s *Store) Memorize(ctx context.Context) error {
	if _, err := s.snapshotAfter(ctx, time.Now()); err != nil {
		return err
	}
	s.cache.memorizing.Store(true)
	go func() {
		for ticks := time.Tick(refreshAge); ; {
			select {
			case <-ticks:
				s.cache.reading.DoChan("", s.read)
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}

// Recall is [Store.Verify] for work that goes on while the database is down.
// After [Store.Memorize] it accepts, without waiting, a key that was valid when
// the database last answered, unless this node was since asked to revoke it.
func (s *Store) Recall(ctx context.Context, secret string) (*Key, error) {
	if s.cache.memorizing.Load() {
		latest := s.cache.latest.Load()
		if key := latest.keys[hashOf(secret)]; key != nil {
			if at, asked := s.cache.revokedAt.Load(key.Name); !asked || latest.begunAt.After(at.(time.Time)) {
				return key, nil
			}
		}
	}
	return s.Verify(ctx, secret)
}
