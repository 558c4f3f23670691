package lock

import (
	"context"

	"github.com/pawl/pawl/db"
)

func (l *Locker) Store() Store { return l.store }

// Sweep waits for any sweep that a grant has set off, and then makes its own.
func (l *Locker) Sweep(ctx context.Context) error {
	l.sweeper.running.Lock()
	defer l.sweeper.running.Unlock()
	return l.sweep(ctx)
}

// CheckFence is the Check of a holder who has not noticed any loss.
func (l *Locker) CheckFence(ctx context.Context, tx db.Transaction, name string, fence int64) error {
	return l.checkFence(ctx, tx, name, fence)
}

func (l *Locker) Waiting(name string) int {
	l.waiters.mu.Lock()
	defer l.waiters.mu.Unlock()
	if line := l.waiters.lines[name]; line != nil {
		return len(line.waiters)
	}
	return 0
}
