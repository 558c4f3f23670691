package pawl

import (
	"context"
	"sync"
	"time"
)

// troubleGap keeps a database that is down from flooding the log.
const troubleGap = 10 * time.Second

// troubles remembers when each kind of background work last logged an error.
type troubles struct {
	mu       sync.Mutex
	loggedAt map[string]time.Time
}

// logTrouble logs that background work failed, unless it was only told to stop.
func (c *Client) logTrouble(ctx context.Context, work string, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	t := &c.troubles
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.loggedAt[work]) < troubleGap {
		return
	}
	if t.loggedAt == nil {
		t.loggedAt = map[string]time.Time{}
	}
	t.loggedAt[work] = time.Now()
	c.log.ErrorContext(ctx, "cannot "+work+"; will try again", "error", err)
}
