package db

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	clockReadEvery   = 5 * time.Second
	clockReadTimeout = 2 * time.Second
)

// serverClock follows a database's clock with this machine's monotonic one,
// so that the wall clocks of nodes never matter.
type serverClock struct {
	origin   time.Time
	atOrigin atomic.Int64 // the server's Unix nanoseconds at origin
	read     func(context.Context) (time.Time, error)
	stop     func()
}

func followClock(ctx context.Context, read func(context.Context) (time.Time, error)) (*serverClock, error) {
	c := &serverClock{origin: time.Now(), read: read}
	if err := c.adjust(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	c.stop = func() { cancel(); <-stopped }
	go func() {
		defer close(stopped)
		for ticks := time.Tick(clockReadEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			readCtx, cancel := context.WithTimeout(ctx, clockReadTimeout)
			_ = c.adjust(readCtx) // the monotonic clock carries on meanwhile
			cancel()
		}
	}()
	return c, nil
}

func (c *serverClock) now() time.Time {
	return time.Unix(0, c.atOrigin.Load()+int64(time.Since(c.origin)))
}

// adjust keeps the estimate if a new reading allows it, so that a slow answer
// cannot set the clock back, and otherwise takes the reading's lower bound.
func (c *serverClock) adjust(ctx context.Context) error {
	asked := time.Since(c.origin)
	reading, err := c.read(ctx)
	if err != nil {
		return err
	}
	lowest := reading.UnixNano() - int64(time.Since(c.origin))
	highest := reading.UnixNano() - int64(asked)
	if estimate := c.atOrigin.Load(); estimate < lowest || estimate > highest {
		c.atOrigin.Store(lowest)
	}
	return nil
}
