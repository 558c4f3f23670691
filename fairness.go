package pawl

import (
	"context"
	"slices"

	"github.com/pawl/pawl/internal/query"
)

// Jobs with fewer attempts go first, so under steady fresh load a retry would
// never run. Once a node's claims have passed over due retries for patience,
// or for patientClaims jobs, one job in retryShare is a retry.
const (
	patience      = 2000 // milliseconds
	patientClaims = 10_000
	retryShare    = 8
	lookEvery     = 250 // milliseconds between looks for retries while none is known
)

type passedOver struct {
	lookedAt int64
	since    int64 // when a retry was first left behind, or 0
	jobs     int   // claimed since then
	credit   int   // jobs claimed towards the next retry's turn
}

// shareWithRetries swaps the last of a full claim's jobs for retries of their
// priority, if those have been passed over for too long. It serves the most
// attempts first: each level is fed only by the one below, so all get a turn.
func (ch *change) shareWithRetries(ctx context.Context, queue string, p *passedOver, jobs []readyJob) ([]readyJob, error) {
	owed := 0
	if p.since != 0 && (ch.now-p.since >= patience || p.jobs >= patientClaims) {
		p.credit += len(jobs)
		owed, p.credit = min(len(jobs), p.credit/retryShare), p.credit%retryShare
	}
	p.jobs += len(jobs)
	if owed == 0 && ch.now-p.lookedAt < lookEvery && (p.since != 0 || p.jobs < patientClaims) {
		return jobs, nil
	}
	served := jobs[len(jobs)-1].turn
	last, err := query.Value[int64](ctx, ch, `SELECT turn FROM pawl_jobs {index pawl_jobs_turn}
		WHERE state = ? AND queue = ? AND turn > ? AND turn <= ? ORDER BY turn DESC LIMIT 1`,
		ready, queue, served|timeMask, turnOf(priorityOf(served), attemptMask, timeMask))
	if err != nil || last == 0 {
		*p = passedOver{lookedAt: ch.now}
		return jobs, err
	}
	if p.lookedAt = ch.now; p.since == 0 {
		p.since, p.jobs = ch.now, 0
	}
	retries, err := ch.lockReady(ctx, queue, last&^timeMask, last, owed)
	return slices.Concat(jobs[:len(jobs)-len(retries)], retries), err
}
