package lock_test

import (
	"database/sql"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/lock"
)

// begin starts a caller's own transaction, at the server's default isolation, with its snapshot taken.
func (n node) begin() *sql.Tx {
	n.t.Helper()
	tx, err := n.db.DB().BeginTx(n.t.Context(), nil)
	must(n.t, err)
	n.t.Cleanup(func() { _ = tx.Rollback() })
	must(n.t, tx.QueryRowContext(n.t.Context(), "SELECT COUNT(*) FROM pawl_lock_fences").Scan(new(int)))
	return tx
}

func (n node) check(name string, fence int64) error {
	return n.db.Tx(n.t.Context(), func(tx *db.Tx) error { return n.CheckFence(n.t.Context(), tx, name, fence) })
}

func TestCheckRefusesALowerFence(t *testing.T) {
	eachStore(t, func(t *testing.T, s site) {
		n := s.node(t)
		paused := n.take("a", lock.TTL(short))
		must(t, n.check("a", paused.Fence))
		next := n.hold("a")
		tx := n.begin()
		must(t, next.Check(t.Context(), tx))
		must(t, tx.Rollback())
		must(t, n.check("a", paused.Fence)) // a fence that was rolled back was not used
		for range 2 {
			tx = n.begin()
			must(t, next.Check(t.Context(), tx))
			must(t, tx.Commit())
		}
		expect(t, n.check("a", paused.Fence), lock.ErrLost)
		must(t, n.check("A", paused.Fence))
		must(t, next.Release())
		expect(t, next.Check(t.Context(), n.begin()), lock.ErrLost)
	})
}

func TestCheckSeesPastAnOldSnapshot(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		n := site{database: url}.node(t)
		paused := n.take("a", lock.TTL(short))
		must(t, n.check("a", paused.Fence))
		old := n.begin()
		must(t, n.check("a", n.take("a").Fence))
		expect(t, n.CheckFence(t.Context(), old, "a", paused.Fence), lock.ErrLost)
	})
}

func TestRenewalsPassACheckAndAnEmptyPool(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		n, other := site{database: url}.node(t), site{database: url}.node(t)
		held := n.hold("a", lock.TTL(2*time.Second))
		must(t, n.Sweep(t.Context()))
		tx := n.begin()
		must(t, held.Check(t.Context(), tx))
		n.db.DB().SetMaxOpenConns(n.db.DB().Stats().InUse)
		_, err := other.Wait(t.Context(), "a", 3*time.Second)
		expect(t, err, lock.ErrHeld)
		must(t, held.Context().Err())
		must(t, tx.Commit())
	})
}

func TestFencesOutliveTheirRows(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		var hours atomic.Int64
		n := site{database: url}.node(t, db.WithClock(func() time.Time { return time.Unix(1e9+3600*hours.Load(), 0) }))
		rows := func(table string) int {
			count, err := query.Value[int](t.Context(), n.db, "SELECT COUNT(*) FROM "+table)
			must(t, err)
			return count
		}
		var grants []lock.Grant
		for i := range 3 {
			grants = append(grants, n.take("a"))
			must(t, n.check("a", grants[i].Fence))
			n.release("a", grants[i], 0)
			n.take(fmt.Sprint("abandoned", i))
		}
		kept := n.take("kept", lock.TTL(24*time.Hour))
		must(t, n.check("kept", kept.Fence))

		hours.Store(3)
		must(t, n.Sweep(t.Context()))
		if locks, fences := rows("pawl_locks"), rows("pawl_lock_fences"); locks != 1 || fences != 0 {
			t.Fatalf("%d locks and %d fences are left", locks, fences)
		}
		expect(t, n.check("a", grants[0].Fence), lock.ErrLost)
		must(t, n.check("kept", kept.Fence))

		hours.Store(-100)
		if next := n.take("a"); next.Fence <= grants[2].Fence {
			t.Errorf("fence %d follows %d", next.Fence, grants[2].Fence)
		}

		hours.Store(3) // with no call of Sweep: a new locker's first grant sets one off
		n.with().take("b")
		eventually(t, func() bool { return rows("pawl_locks") == 2 })
	})
}
