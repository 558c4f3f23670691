package pawl_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

func TestCommitCompletesSomeJobsWithItsWrites(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("CREATE TABLE effects (n INT)")
		effect := func(ctx context.Context, tx *db.Tx) error {
			_, err := tx.ExecContext(ctx, "INSERT INTO effects VALUES (1)")
			return err
		}
		a, b, c := r.add("a"), r.add("b"), r.add("c")
		var errs []error
		q := r.declare()
		q.HandleBatch(3, func(ctx context.Context, jobs []*textJob) error {
			ctx = context.WithoutCancel(ctx)
			errs = append(errs, q.Commit(ctx, jobs[:1], jobs[1:], effect), q.Commit(ctx, jobs[:1], nil, effect))
			errs = append(errs, r.Cancel(ctx, c), q.Commit(ctx, jobs[1:2], jobs[2:], effect))
			return pawl.Permanent(errors.New("no"))
		})
		_, err := r.Drain(r.ctx)
		r.ok(err)
		equal(r, errs, []error{nil, pawl.ErrLeaseLost, nil, pawl.ErrLeaseLost})
		equal(r, r.number("SELECT COUNT(*) FROM effects"), 1)
		r.expect(a, pawl.Done, 1)
		r.expect(b, pawl.Dead, 1)
	})
}

func TestAPacedWorkerWaitsForAgeAndStopsAtItsBytes(t *testing.T) {
	each(t, func(r *rig) {
		var sizes []int
		r.declare().HandleBatch(100, func(_ context.Context, jobs []*textJob) error {
			sizes = append(sizes, len(jobs))
			return nil
		}, pawl.Workers(1), pawl.Paced(system.Pace{
			Age: time.Second, Bytes: func() int { return 40_000 },
			Full: func(context.Context) (bool, error) { return false, nil },
		}))
		for range 25 {
			r.add(strings.Repeat("x", 2000))
		}
		r.pass(999 * time.Millisecond)
		_, err := r.Drain(r.ctx)
		r.ok(err)
		equal(r, len(sizes), 0)
		r.pass(time.Millisecond)
		_, err = r.Drain(r.ctx)
		r.ok(err)
		equal(r, sizes, []int{20, 5})
	})
}
