package pawl

import (
	"errors"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testdb"
)

// The rescue reads expired jobs, and settles them in a later transaction.
func TestARescueLosesToWhatHappenedSinceItLooked(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		ctx := t.Context()
		c, err := New(ctx, testdb.Open(t, url))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.Enqueue(ctx, Request{Queue: "q"}, Request{Queue: "q"}); err != nil {
			t.Fatal(err)
		}
		leases, err := c.Claim(ctx, "q", ClaimOptions{Max: 2, Lease: minLease})
		if err != nil {
			t.Fatal(err)
		}
		_, err = c.Extend(ctx, Renewal{ID: leases[1].ID, Token: leases[1].Token, Lease: time.Hour})
		if err := errors.Join(err, c.Settle(ctx, Outcome{ID: leases[0].ID, Token: leases[0].Token})[0].Err); err != nil {
			t.Fatal(err)
		}
		for i, want := range []State{Done, Running} {
			late := c.settle(ctx, []*report{reportOn(leases[i], verdict{kind: expired, cause: errLeaseExpired})})[0]
			job, err := c.Job(ctx, leases[i].ID)
			if err != nil || !errors.Is(late.Err, ErrLeaseLost) || job.State != want || len(job.Errors) > 0 {
				t.Errorf("the rescue got %v, and left %+v (%v)", late.Err, job, err)
			}
		}
	})
}
