package pawl_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

func TestRetriesByGapsThenDeadThenRedriven(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(time.Minute, 5*time.Minute), pawl.DeadTo("failed"))
		id := r.add("a", pawl.Key("k"))
		tokens := map[string]bool{}
		var key string
		attempt := func(err error) *pawl.Lease {
			lease := r.take("a")[0]
			tokens[lease.Token] = true
			if key == "" {
				key = lease.IdempotencyKey()
			}
			equal(r, lease.IdempotencyKey(), key)
			r.ok(r.report(lease, err).Err)
			return lease
		}
		for i, gap := range []time.Duration{time.Minute, 5 * time.Minute} {
			equal(r, attempt(fmt.Errorf("failure %d", i+1)).Last, false)
			r.pass(gap - time.Millisecond)
			r.expect(id, pawl.Waiting, i+1)
			r.pass(time.Millisecond)
		}
		equal(r, attempt(errors.New("failure 3 of order 123456\nat line 2")).Last, true)
		job := r.expect(id, pawl.Dead, 3)
		equal(r, job.Cause, "failure 3 of order #")
		equal(r, job.Errors[1], pawl.Failure{Attempt: 2, Error: "failure 2", StartedAt: epoch.Add(time.Minute), At: epoch.Add(time.Minute)})

		copies, _, err := r.Jobs(r.ctx, pawl.Filter{Queue: "failed", State: pawl.Ready}, pawl.Page{})
		r.ok(err)
		equal(r, len(copies), 1)
		equal(r, copies[0].Payload, job.Payload)

		n, err := r.RetryAll(r.ctx, pawl.Filter{Queue: "q", State: pawl.Dead}, nil)
		r.ok(err)
		equal(r, n, 1)
		equal(r, attempt(nil).Fence, 4)
		equal(r, len(r.expect(id, pawl.Done, 1).Errors), 3)
		equal(r, len(tokens), 4)
	})
}

func TestVerdicts(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(time.Hour))
		for _, c := range []struct {
			err      error
			state    pawl.State
			attempts int
			due      time.Duration
			errors   int
		}{
			{errBoom, pawl.Waiting, 1, time.Hour, 1},
			{fmt.Errorf("wrapped: %w", pawl.Permanent(errBoom)), pawl.Dead, 1, 0, 1},
			{pawl.Permanent(nil), pawl.Dead, 1, 0, 1},
			{pawl.RetryIn(time.Second, errBoom), pawl.Waiting, 1, time.Second, 1},
			{pawl.NotBefore(epoch.Add(time.Minute)), pawl.Waiting, 0, time.Minute, 0},
			{pawl.Cancel("not wanted"), pawl.Cancelled, 1, 0, 0},
			{pawl.NotBefore(time.Time{}), pawl.Ready, 0, 0, 0},
		} {
			id := r.add("a")
			equal(r, r.report(r.take("a")[0], c.err), pawl.Settled{State: c.state})
			job := r.expect(id, c.state, c.attempts)
			equal(r, job.RunAt, epoch.Add(c.due))
			equal(r, len(job.Errors), c.errors)
		}
	})
}

func TestAStaleTokenChangesNothing(t *testing.T) {
	each(t, func(r *rig) {
		id := r.add("a")
		r.add("b")
		stale := r.take("a", "b")
		r.is(r.report(&pawl.Lease{ID: id, Token: stale[1].Token}, nil).Err, pawl.ErrLeaseLost)
		r.settle(stale[1:], nil)

		r.pass(15*time.Second - time.Millisecond)
		r.take()
		r.pass(time.Millisecond)
		refused := func() {
			for _, token := range []string{stale[0].Token, "", "0", id.String() + "-0", id.String() + "--2"} {
				r.is(r.report(&pawl.Lease{ID: id, Token: token}, nil).Err, pawl.ErrLeaseLost)
				r.is(r.report(&pawl.Lease{ID: id, Token: token}, errBoom).Err, pawl.ErrLeaseLost)
				_, err := r.Extend(r.ctx, pawl.Renewal{ID: id, Token: token})
				r.is(err, pawl.ErrLeaseLost)
			}
		}
		refused()
		current := r.take("a")
		refused()
		r.expect(id, pawl.Running, 2)
		r.settle(current, nil)
		refused()
		equal(r, len(r.expect(id, pawl.Done, 2).Errors), 1)
		r.is(r.report(&pawl.Lease{ID: 999, Token: stale[0].Token}, nil).Err, pawl.ErrNotFound)
	})
}

func TestARepeatedReportIsAcceptedOnce(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(0))
		id := r.add("a")
		first := r.take("a")[0]
		r.settle([]*pawl.Lease{first, first}, errBoom)
		second := r.take("a")[0]
		equal(r, r.report(first, errBoom), pawl.Settled{State: pawl.Running})
		r.is(r.report(first, nil).Err, pawl.ErrLeaseLost)
		r.settle([]*pawl.Lease{second, second}, nil)
		equal(r, r.report(second, nil), pawl.Settled{State: pawl.Done})
		r.is(r.report(second, errBoom).Err, pawl.ErrLeaseLost)
		equal(r, len(r.expect(id, pawl.Done, 2).Errors), 1)
	})
}

func TestExtendKeepsAJobUntilItsTimeLimit(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(), pawl.Timeout(time.Minute))
		id := r.add("a")
		renewal := pawl.Renewal{ID: id, Token: r.take("a")[0].Token}
		for i := range 6 {
			r.pass(10 * time.Second)
			until, err := r.Extend(r.ctx, renewal)
			r.ok(err)
			equal(r, until, epoch.Add(time.Duration(i*10+25)*time.Second))
		}
		r.pass(time.Second)
		_, err := r.Extend(r.ctx, renewal)
		r.is(err, pawl.ErrLeaseLost)
		equal(r, r.expect(id, pawl.Dead, 1).Cause, pawl.ErrTimeout.Error())
	})
}

func TestPermitIsAskedBeforeAnythingChanges(t *testing.T) {
	each(t, func(r *rig) {
		id := r.add("a")
		lease := r.take("a")[0]
		deny := func(queue string) error { return fmt.Errorf("%w %s", errBoom, queue) }
		for _, token := range []string{lease.Token, "wrong"} {
			equal(r, r.Settle(r.ctx, pawl.Outcome{ID: id, Token: token, Permit: deny})[0].Err.Error(), "boom q")
			_, err := r.Extend(r.ctx, pawl.Renewal{ID: id, Token: token, Lease: time.Hour, Permit: deny})
			r.is(err, errBoom)
		}
		equal(r, r.expect(id, pawl.Running, 1).LeaseUntil, lease.Until)
	})
}

func TestAJobThatKillsItsWorkerEndsDead(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry(time.Hour, time.Hour))
		id := r.add("a")
		for range 3 {
			r.take("a")
			r.pass(15 * time.Second)
			r.pass(3 * time.Second)
		}
		equal(r, strings.HasPrefix(r.expect(id, pawl.Dead, 3).Cause, "the lease ran out"), true)
	})
}

func TestTheRescueReachesEveryLostJob(t *testing.T) {
	each(t, func(r *rig) {
		r.addMany("q", 2100)
		_, err := r.Claim(r.ctx, "q", pawl.ClaimOptions{Max: 1000, Lease: time.Hour})
		r.ok(err)
		r.claim(1000)
		r.claim(1000)
		r.pass(15 * time.Second)
		equal(r, r.counts("q"), pawl.Counts{Running: 1000, Ready: 1100})
	})
}

func TestAnyErrorTextIsKeptAndHarmsNoNeighbour(t *testing.T) {
	each(t, func(r *rig) {
		receipts := r.addMany("q", 4)
		leases := r.claim(4)
		settled := r.Settle(r.ctx,
			pawl.Outcome{ID: leases[0].ID, Token: leases[0].Token, Err: errors.New("a\x00b\xff")},
			pawl.Outcome{ID: leases[1].ID, Token: leases[1].Token, Result: []byte("{")},
			pawl.Outcome{ID: leases[2].ID, Token: leases[2].Token, Err: pawl.Permanent(errors.New(strings.Repeat("界", 1<<20)))},
			pawl.Outcome{ID: leases[3].ID, Token: leases[3].Token})
		equal(r, settled[1].Err.Error(), "result must be valid JSON in UTF-8")
		equal(r, r.expect(receipts[0].ID, pawl.Waiting, 1).Errors[0].Error, "a\uFFFDb\uFFFD")
		r.expect(receipts[1].ID, pawl.Running, 1)
		equal(r, r.expect(receipts[2].ID, pawl.Dead, 1).Errors[0].Error, strings.Repeat("界", 1364)+"…")
		r.expect(receipts[3].ID, pawl.Done, 1)
	})
}

func TestNoLeaseOutlastsTheTimeLimitByMuch(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Timeout(time.Minute))
		id := r.add("a")
		leases, err := r.Claim(r.ctx, "q", pawl.ClaimOptions{Lease: time.Hour})
		r.ok(err)
		r.pass(30 * time.Second)
		until, err := r.Extend(r.ctx, pawl.Renewal{ID: id, Token: leases[0].Token, Lease: time.Hour})
		r.ok(err)
		equal(r, [2]time.Time{leases[0].Until, until}, [2]time.Time{epoch.Add(75 * time.Second), epoch.Add(75 * time.Second)})
	})
}
