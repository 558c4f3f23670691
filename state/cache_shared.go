package state

import (
	"context"
	"encoding/binary"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/slice"
)

const (
	sharedLife = time.Hour
	// Reports wait for a read of the shared cache, but not for a write.
	sharedReadLimit  = 50 * time.Millisecond
	sharedWriteLimit = time.Second
	// sharedRest is how long the shared cache is left alone after it fails.
	sharedRest = 3 * time.Second
	// After freshRun changes in a row, reads would only miss. They are skipped
	// until a repeat reaches the database, or commits pause for freshPause.
	freshRun   = 1000
	freshPause = 10 * time.Millisecond
)

// Cache is a store of short values that nodes share. It may lose any of them at
// any time, and may be shared with other machines and installations.
type Cache interface {
	// Get returns a value for each key, which is empty for a missing one.
	Get(ctx context.Context, keys []string) ([]string, error)
	// Set stores entries for a time, each in place of any value before it.
	Set(ctx context.Context, entries []CacheEntry, life time.Duration) error
}

// CacheEntry is a key and its value. Both may hold any bytes.
type CacheEntry struct{ Key, Value string }

type sharedEntries []CacheEntry

func (e sharedEntries) Weight() (rows, bytes int) { return len(e), 0 }

// sharedCache keeps a slow or dead [Cache] from holding reports up. A nil one is always empty.
type sharedCache struct {
	cache     Cache
	machine   *Machine
	prefix    string
	writes    *batch.Batcher[sharedEntries]
	restUntil atomic.Pointer[time.Time]
	// fresh counts the changes since a report was last not one, and skipUntil follows from it.
	fresh     atomic.Int64
	skipUntil atomic.Pointer[time.Time]
}

func newSharedCache(m *Machine, cache Cache, epoch string) *sharedCache {
	s := &sharedCache{cache: cache, machine: m, prefix: epoch + ":"}
	s.restUntil.Store(new(time.Time))
	s.skipUntil.Store(new(time.Time))
	s.writes = batch.New(func(ctx context.Context, items []sharedEntries) error {
		s.within(ctx, sharedWriteLimit, func(ctx context.Context) error { return cache.Set(ctx, slices.Concat(items...), sharedLife) })
		return nil
	})
	return s
}

func (s *sharedCache) usable() bool { return s != nil && time.Until(*s.restUntil.Load()) <= 0 }

func (s *sharedCache) worthAsking() bool { return s.usable() && time.Until(*s.skipUntil.Load()) <= 0 }

func (s *sharedCache) noteCommit(records []*record) {
	switch {
	case s == nil:
	case slices.ContainsFunc(records, func(rec *record) bool { return !rec.changed() }):
		s.noteRepeat()
	case s.fresh.Add(int64(len(records))) >= freshRun:
		s.skipUntil.Store(new(time.Now().Add(freshPause)))
	}
}

func (s *sharedCache) noteRepeat() {
	s.fresh.Store(0)
	s.skipUntil.Store(new(time.Time))
}

// within reports whether use succeeded in time. It stops waiting even for a cache that ignores its context.
func (s *sharedCache) within(ctx context.Context, limit time.Duration, use func(context.Context) error) bool {
	if !s.usable() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- use(ctx) }()
	select {
	case err := <-ended:
		if err == nil {
			return true
		}
	case <-ctx.Done():
	}
	s.machine.counted.sharedErrors.Add(1)
	s.restUntil.Store(new(time.Now().Add(sharedRest)))
	return false
}

// get returns an entry for each id, which is zero for a missing one, or else none at all.
func (s *sharedCache) get(ctx context.Context, ids []string) []entry {
	var values []string
	read := func(ctx context.Context) (err error) {
		values, err = s.cache.Get(ctx, slice.Map(ids, func(id string) string { return s.prefix + id }))
		return err
	}
	if len(ids) == 0 || !s.within(ctx, sharedReadLimit, read) || len(values) != len(ids) {
		return nil
	}
	return slice.Map(values, decodeEntry)
}

func (s *sharedCache) set(entries sharedEntries) {
	if len(entries) > 0 {
		s.writes.Go(context.Background(), entries, func(error) {})
	}
}

// A value is three numbers of eight bytes, and then the status.
const numbersSize = 3 * 8

func (s *sharedCache) encode(id string, e entry) CacheEntry {
	value := make([]byte, 0, numbersSize+len(e.status))
	for _, n := range [...]int64{e.proof.witness, e.proof.commits, e.version} {
		value = binary.BigEndian.AppendUint64(value, uint64(n))
	}
	return CacheEntry{s.prefix + id, string(append(value, e.status...))}
}

func decodeEntry(value string) entry {
	if len(value) <= numbersSize {
		return entry{}
	}
	number := func(i int) int64 { return int64(binary.BigEndian.Uint64([]byte(value[8*i : 8*i+8]))) }
	return entry{proof: proof{number(0), number(1)}, version: number(2), status: value[numbersSize:]}
}
