// Package batch is group commit: concurrent calls share one transaction.
package batch

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/backend"
)

const (
	maxRows  = 5000
	maxBytes = 8 << 20
	// A batch that has run for slowAfter no longer keeps the next from starting,
	// up to maxRunning at once.
	slowAfter  = 50 * time.Millisecond
	maxRunning = 4
	// timeLimit ends a batch whose connection has gone silent.
	timeLimit = 30 * time.Second
	// Gathering ends after gatherYields with no new call, or after gatherLimit.
	gatherYields = 20
	gatherLimit  = 300 * time.Microsecond
	// maxAlone bounds the connections taken by items that run alone.
	maxAlone = 8
	// crowd is how many calls start a pair's second batch, which keeps the
	// processors busy while the first waits for the disk.
	crowd = 16
)

// Item is one caller's part of a batch. It carries its own results.
type Item interface {
	// Weight says how much of a batch the item takes.
	Weight() (rows, bytes int)
}

// Batcher runs items in batches. A batch leaves as soon as the one before it
// returns, so a lone caller waits for nothing. An idle Batcher has no goroutine.
type Batcher[T Item] struct {
	run   func(context.Context, []T) error
	alone chan struct{}
	// These are the constants of the same names, unless [NewPair] says otherwise.
	maxRows, maxRunning int
	overlap             bool

	mu      sync.Mutex
	queue   []*call[T]
	rows    int // in the queue
	running int
	prompt  int // running batches that are not yet slow
}

type call[T Item] struct {
	item  T
	rows  int         // what it added to the Batcher's
	taken atomic.Bool // by a batch, or by a caller who gives up first
	err   error
	done  chan struct{} // or else
	then  func(error)
}

// New returns a Batcher that calls run for each batch, which must commit all
// of its items or none. Items of a batch that certainly rolled back run again
// in smaller ones, so that a bad or stuck item fails or waits alone.
func New[T Item](run func(ctx context.Context, items []T) error) *Batcher[T] {
	return &Batcher[T]{run: run, alone: make(chan struct{}, maxAlone), maxRows: maxRows, maxRunning: maxRunning}
}

// NewPair is like [New] for a flood. It never calls run more than twice at once,
// ends a batch at about rows, and starts a second beside a first as soon as half
// that many wait, or a crowd of calls does.
func NewPair[T Item](rows int, run func(ctx context.Context, items []T) error) *Batcher[T] {
	turns := make(chan struct{}, 2) // items that run alone need one too
	b := New(func(ctx context.Context, items []T) error {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
			return run(ctx, items)
		case <-ctx.Done():
			return backend.Mark(backend.ErrUnavailable, ctx.Err())
		}
	})
	b.maxRows, b.maxRunning, b.overlap = rows, cap(turns), true
	return b
}

// Do runs item and returns its batch's error. If ctx ends while that batch is
// under way, the batch goes on, the error matches [backend.ErrUnknown], and
// the caller must not touch item again.
func (b *Batcher[T]) Do(ctx context.Context, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := &call[T]{item: item, done: make(chan struct{})}
	b.submit(c)
	err := b.outcome(ctx, c)
	if errors.Is(err, backend.ErrLocked) {
		return b.runAlone(ctx, item)
	}
	return err
}

// Go is like Do without a goroutine that waits: it gives the error to then,
// which must not block. ctx only ends the wait of an item that is stuck.
func (b *Batcher[T]) Go(ctx context.Context, item T, then func(error)) {
	b.submit(&call[T]{item: item, then: func(err error) {
		if errors.Is(err, backend.ErrLocked) {
			go func() { then(b.runAlone(ctx, item)) }()
		} else {
			then(err)
		}
	}})
}

// DoEach is like Do for several items, each with its own outcome.
func (b *Batcher[T]) DoEach(ctx context.Context, items []T) []error {
	calls := make([]*call[T], len(items))
	for i, item := range items {
		calls[i] = &call[T]{item: item, done: make(chan struct{})}
	}
	b.submit(calls...)
	errs := make([]error, len(items))
	var stuck sync.WaitGroup
	for i, c := range calls {
		if errs[i] = b.outcome(ctx, c); errors.Is(errs[i], backend.ErrLocked) {
			stuck.Go(func() { errs[i] = b.runAlone(ctx, c.item) })
		}
	}
	stuck.Wait()
	return errs
}

func (b *Batcher[T]) outcome(ctx context.Context, c *call[T]) error {
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
	}
	if c.taken.CompareAndSwap(false, true) {
		return ctx.Err()
	}
	select {
	case <-c.done:
		return c.err
	default:
		return backend.Mark(backend.ErrUnknown, ctx.Err())
	}
}

// runAlone is for each item of a batch that met a lock: all but the stuck one
// then pass at once, and that one keeps trying, with no connection in between.
func (b *Batcher[T]) runAlone(ctx context.Context, item T) error {
	for giveUp := time.Now().Add(timeLimit); ; {
		select {
		case b.alone <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		err := b.runLimited(ctx, []T{item})
		<-b.alone
		if !errors.Is(err, backend.ErrLocked) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-time.After(rand.N(2 * slowAfter)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *Batcher[T]) runLimited(ctx context.Context, items []T) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	return b.run(ctx, items)
}

func (b *Batcher[T]) submit(calls ...*call[T]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.queue = append(b.queue, calls...); b.overlap {
		for _, c := range calls {
			c.rows, _ = c.item.Weight()
			b.rows += c.rows
		}
	}
	b.start()
}

// start begins a runner if one is needed and allowed. b.mu is held.
func (b *Batcher[T]) start() {
	if len(b.queue) > 0 && (b.prompt == 0 || b.crowded()) && b.running < b.maxRunning {
		b.running++
		b.prompt++
		go b.runBatches()
	}
}

// crowded reports whether those who wait are worth a batch beside one that is prompt. b.mu is held.
func (b *Batcher[T]) crowded() bool {
	return b.overlap && (len(b.queue) >= crowd || b.rows >= b.maxRows/2)
}

func (b *Batcher[T]) runBatches() {
	turnSlow := func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.prompt--
		b.start()
	}
	for calls := b.next(); len(calls) > 0; calls = b.next() {
		slow := time.AfterFunc(slowAfter, turnSlow)
		b.commit(calls)
		if !slow.Stop() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.running--
			b.start()
			return
		}
		b.gather(len(calls))
	}
}

// gather yields to the callers that a batch has just released, for as long as
// they keep coming back. Otherwise busy callers settle into two halves that
// take turns, and each commit serves half as many.
func (b *Batcher[T]) gather(released int) {
	if released == 1 {
		return
	}
	began := time.Now()
	length := b.length()
	for want, idle := length+released, 0; length < want && idle < gatherYields && time.Since(began) < gatherLimit; {
		runtime.Gosched()
		if now := b.length(); now > length {
			length, idle = now, 0
		} else {
			idle++
		}
	}
}

func (b *Batcher[T]) length() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.queue)
}

// next takes a batch from the queue, or retires the runner if it is empty.
func (b *Batcher[T]) next() []*call[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls := make([]*call[T], 0, min(len(b.queue), b.maxRows))
	var rows, bytes, used int
	for ; used < len(b.queue) && rows < b.maxRows && bytes < maxBytes; used++ {
		c := b.queue[used]
		if b.rows -= c.rows; c.taken.CompareAndSwap(false, true) {
			r, n := c.item.Weight()
			rows, bytes, calls = rows+r, bytes+n, append(calls, c)
		}
	}
	kept := copy(b.queue, b.queue[used:])
	clear(b.queue[kept:])
	b.queue = b.queue[:kept]
	if len(calls) == 0 {
		b.running--
		b.prompt--
	}
	return calls
}

func (b *Batcher[T]) commit(calls []*call[T]) {
	items := make([]T, len(calls))
	for i, c := range calls {
		items[i] = c.item
	}
	err := b.runLimited(context.Background(), items)
	if err != nil && len(calls) > 1 && !backend.Passing(err) {
		b.commit(calls[:len(calls)/2])
		b.commit(calls[len(calls)/2:])
		return
	}
	for _, c := range calls {
		if c.err = err; c.then != nil {
			c.then(err)
		} else {
			close(c.done)
		}
	}
}
