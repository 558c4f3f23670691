package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/server/api"
)

// hold renews a job's lease until release is called. Its context ends at the
// job's time limit, and when the lease is refused or has run out unrenewed,
// since another worker may then have the job.
//
// It uses only differences between the server's times, so the clocks need not agree.
func (r *Runner) hold(parent context.Context, job api.ClaimedJob) (_ context.Context, release func()) {
	held, lose := context.WithCancelCause(parent)
	lease := job.LeaseUntil.Sub(job.StartedAt)
	expiry := time.AfterFunc(lease, func() { lose(fmt.Errorf("%w: it could not be renewed in time", pawl.ErrLeaseLost)) })
	go func() {
		defer expiry.Stop()
		for gap := lease / 3; sleep(held, gap); {
			asked := time.Now()
			ctx, cancel := context.WithTimeout(held, lease/2) // leaves time for a second try
			err := r.call(ctx, client.Path("jobs", job.ID.String(), "extend"), api.Extend{Token: job.Token}, nil)
			cancel()
			switch {
			case err == nil:
				expiry.Reset(lease - time.Since(asked))
				gap = lease/3 - time.Since(asked)
			case client.Refused(err):
				lose(fmt.Errorf("%w: the server refused to renew it: %w", pawl.ErrLeaseLost, err))
			default:
				gap = min(retryGap, lease/10)
			}
		}
	}()
	limited, cancel := context.WithTimeoutCause(held, job.Deadline.Sub(job.StartedAt), pawl.ErrTimeout)
	return limited, func() { cancel(); lose(nil) }
}
