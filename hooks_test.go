package pawl_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/system"
)

func TestOneHookCallSeesAWholeClaim(t *testing.T) {
	each(t, func(r *rig) {
		r.declare(pawl.Retry())
		r.add("a")
		unwanted, short := r.add("b"), r.add("c")
		r.Hook("q", pawl.Hooks{BeforeRunAll: func(_ context.Context, jobs []*pawl.Lease) []error {
			if len(jobs) == 1 {
				return nil
			}
			jobs[0].Payload, jobs[0].Edition = []byte(`"fresh"`), "_v2"
			return []error{nil, pawl.Cancel("unwanted")}
		}})
		leases := r.claim(2)
		equal(r, namesOf(leases), []string{"fresh"})
		equal(r, strings.HasSuffix(leases[0].IdempotencyKey(), "_v2"), true)
		r.expect(unwanted, pawl.Cancelled, 1)
		equal(r, len(r.claim(2)), 0)
		r.expect(short, pawl.Dead, 1) // too few answers are a panic
	})
}

func TestARowsJobNeedsItsSource(t *testing.T) {
	each(t, func(r *rig) {
		ctx, row := r.t.Context(), request("q", "row", pawl.Key(system.RowKey+"orders/7/1"))
		_, err := r.Enqueue(ctx, row)
		equal(r, errors.As(err, new(*pawl.InvalidError)), true)
		receipts, err := r.Enqueue(system.Allow(ctx), row)
		r.ok(err)
		other := r.node()
		other.Hook("q", pawl.Hooks{Serves: func(source string) bool { return source == "refunds" }})
		for _, lacking := range []*rig{r, other} {
			_, err = lacking.Claim(ctx, "q", pawl.ClaimOptions{})
			r.is(err, pawl.ErrNoSource)
			r.expect(receipts[0].ID, pawl.Waiting, 0)
			r.pass(time.Second)
		}
		serving := r.node()
		serving.Hook("q", pawl.Hooks{Serves: func(source string) bool { return source == "orders" }})
		lease := serving.take("row")[0]
		r.is(r.report(lease, nil).Err, pawl.ErrNoSource)
		r.is(other.report(lease, errors.New("no")).Err, pawl.ErrNoSource)
		r.expect(lease.ID, pawl.Running, 1)
		r.ok(serving.report(lease, nil).Err)
	})
}
