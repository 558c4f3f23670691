package pawl

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
)

// paceGap keeps a worker that waits for a batch from looking after each enqueue.
const paceGap = 20 * time.Millisecond

// Paced is for Pawl's own packages, and may change in any release.
func Paced(pace system.Pace) HandlerOption { return func(w *worker) { w.pace = &pace } }

// batchDue reports whether a paced worker should claim now. If not, at is when
// it should at the latest, or 0 if no job is ready.
func (w *worker) batchDue(ctx context.Context) (due bool, at int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, dutyTimeLimit)
	defer cancel()
	first, err := query.Column[int64](ctx, w.client.store,
		"SELECT created_at FROM pawl_jobs {index pawl_jobs_turn} WHERE state = ? AND queue = ? ORDER BY turn, id LIMIT 1", ready, w.queue)
	if len(first) == 0 {
		return false, 0, err
	}
	if at = first[0] + millis(w.pace.Age); at <= w.client.now() {
		return true, 0, nil
	}
	due, err = w.pace.Full(ctx)
	return due, at, err
}
