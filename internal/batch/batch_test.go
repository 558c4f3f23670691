package batch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/backend"
)

type item int

func (item) Weight() (rows, bytes int) { return 1, 0 }

// recorder is a database in which each batch takes a millisecond.
type recorder struct {
	*Batcher[item]
	mu      sync.Mutex
	batches [][]item
}

func record(outcome func([]item) error) *recorder {
	r := &recorder{}
	r.Batcher = New(func(_ context.Context, items []item) error {
		r.mu.Lock()
		r.batches = append(r.batches, items)
		r.mu.Unlock()
		time.Sleep(time.Millisecond)
		return outcome(items)
	})
	return r
}

func (r *recorder) expect(t *testing.T, want ...[]item) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.EqualFunc(r.batches, want, slices.Equal) {
		t.Errorf("got batches %v, want %v", r.batches, want)
	}
}

// send starts a call, and returns once it is waiting.
func (r *recorder) send(ctx context.Context, it item) <-chan error {
	done := make(chan error, 1)
	go func() { done <- r.Do(ctx, it) }()
	synctest.Wait()
	return done
}

func failWith(err error, bad item) func([]item) error {
	return func(items []item) error {
		if slices.Contains(items, bad) {
			return err
		}
		return nil
	}
}

func TestCallsJoinTheNextBatchWithNoTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := record(failWith(nil, 0)), time.Now()
		r.send(t.Context(), 1)
		r.send(t.Context(), 2)
		if err := <-r.send(t.Context(), 3); err != nil || time.Since(start) != 2*time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		r.expect(t, []item{1}, []item{2, 3})
	})
}

func TestABadItemFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bad := errors.New("bad")
		errs := record(failWith(bad, 3)).DoEach(t.Context(), []item{1, 2, 3, 4, 5})
		if !slices.Equal(errs, []error{nil, nil, bad, nil, nil}) {
			t.Errorf("got %v", errs)
		}
	})
}

func TestAnUnknownCommitIsNotRunAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(failWith(backend.ErrUnknown, 1))
		if errs := r.DoEach(t.Context(), []item{1, 2}); !slices.Equal(errs, []error{backend.ErrUnknown, backend.ErrUnknown}) {
			t.Errorf("got %v", errs)
		}
		r.expect(t, []item{1, 2})
	})
}

func TestAStuckItemWaitsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := record(failWith(backend.ErrLocked, 2)), time.Now()
		r.send(t.Context(), 1)
		stuck, other := r.send(t.Context(), 2), r.send(t.Context(), 3)
		if err := <-other; err != nil || time.Since(start) != 3*time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if err := <-stuck; !errors.Is(err, backend.ErrLocked) || time.Since(start) < timeLimit {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestASlowBatchLetsTheNextPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := record(func(items []item) error {
			if items[0] == 1 {
				time.Sleep(time.Second)
			}
			return nil
		}), time.Now()
		slow := r.send(t.Context(), 1)
		if err := <-r.send(t.Context(), 2); err != nil || time.Since(start) != slowAfter+time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if err := errors.Join(<-slow, r.Do(t.Context(), 3)); err != nil {
			t.Error(err)
		}
	})
}

func TestACallerWhoLeavesCancelsOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := record(failWith(nil, 0))
		ctx, cancel := context.WithCancel(t.Context())
		underWay, queued, other := r.send(ctx, 1), r.send(ctx, 2), r.send(t.Context(), 3)
		cancel()
		if err := <-underWay; !errors.Is(err, backend.ErrUnknown) {
			t.Errorf("under way: got %v", err)
		}
		if err := <-queued; !errors.Is(err, context.Canceled) || errors.Is(err, backend.ErrUnknown) {
			t.Errorf("queued: got %v", err)
		}
		if err := <-other; err != nil {
			t.Error(err)
		}
		r.expect(t, []item{1}, []item{3})
	})
}

func TestAPairOverlapsInAFloodAndNeverRunsThree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var running, most int
		pair := NewPair(10, func(_ context.Context, items []item) error {
			mu.Lock()
			running++
			most = max(most, running)
			mu.Unlock()
			time.Sleep(time.Millisecond)
			mu.Lock()
			defer mu.Unlock()
			if running--; len(items) > 1 && slices.Contains(items, 100) {
				return backend.ErrLocked // so each runs alone
			}
			return nil
		})
		for _, flood := range []struct{ from, to, want int }{{0, 3, 1}, {3, 60, 2}, {60, 120, 2}} {
			var callers sync.WaitGroup
			most = 0
			for i := flood.from; i < flood.to; i++ {
				callers.Go(func() {
					if err := pair.Do(t.Context(), item(i)); err != nil {
						t.Error(err)
					}
				})
			}
			if callers.Wait(); most != flood.want {
				t.Errorf("%d callers had %d batches at once, want %d", flood.to-flood.from, most, flood.want)
			}
			synctest.Wait()
		}
	})
}

func TestAPairOverlapsForACrowdOfSmallCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started, release := make(chan int, 2), make(chan struct{})
		defer close(release)
		pair := NewPair(1000, func(_ context.Context, items []item) error {
			started <- len(items)
			<-release
			return nil
		})
		for i := range 1 + crowd {
			if synctest.Wait(); len(started) != min(i, 1) {
				t.Fatalf("%d calls started %d batches", i, len(started))
			}
			pair.Go(t.Context(), item(i), func(error) {})
		}
		if synctest.Wait(); len(started) != 2 {
			t.Error("a crowd waits for the first batch")
		}
	})
}
