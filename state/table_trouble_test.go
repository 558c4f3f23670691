package state_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/state"
)

// lockTable holds all of the table, as a migration or a dump does.
func lockTable(t *testing.T, url string) (unlock func()) {
	other := testdb.Open(t, url)
	lock, end := "LOCK TABLES things WRITE", "UNLOCK TABLES"
	switch other.Backend().Kind {
	case backend.SQLite:
		t.Skip("SQLite locks no single table")
	case backend.Postgres:
		lock, end = "LOCK TABLE things", "SELECT 1"
	}
	tx := get(other.DB().BeginTx(context.Background(), nil))(t)
	unlock = func() {
		_, _ = tx.ExecContext(context.Background(), end)
		_ = tx.Rollback()
	}
	t.Cleanup(unlock)
	get(tx.ExecContext(t.Context(), lock))(t)
	return unlock
}

// parkInTime sends a batch, which must be parked within limit.
func (n node) parkInTime(size int, limit time.Duration) {
	reports := make([]state.Report, size)
	for i := range reports {
		reports[i] = state.Report{ID: strconv.Itoa(i), Status: "SENT"}
	}
	ctx, cancel := context.WithTimeout(n.t.Context(), limit)
	defer cancel()
	for _, result := range get(n.ReportMany(ctx, reports))(n.t) {
		equal(n.t, result.Outcome, state.Parked)
	}
}

func TestAMissingTableParksAWholeBatchInTime(t *testing.T) {
	t.Parallel()
	n := onEmptyTable(t, testdb.URL(t, testdb.Postgres))
	exec(t, n.store, "ALTER TABLE things RENAME TO gone")
	n.parkInTime(10_000, 15*time.Second)
}

func TestALockedTableParksAWholeBatchInTime(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := onEmptyTable(t, url)
		addRows(t, n.store, "CREATED", "7")
		unlock := lockTable(t, url)
		n.parkInTime(400, 30*time.Second)
		equal(t, n.audit()[0].Error, "another transaction holds the whole table")
		unlock()
		n.advance(5 * time.Second)
		n.expectChanges("7", "SENT")
	})
}

func TestARefusedStatusDoesNotKeepOthersParked(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := newEngine(t, url)
		exec(t, n.store, "CREATE TABLE things (ref VARCHAR(40) PRIMARY KEY, status VARCHAR(20), version INT, CHECK (status <> 'DELIVERED'))")
		n = n.with(inTable(shipment))
		for _, status := range []string{"DELIVERED", "PACKED", "SENT"} {
			n.report("a", status, "parked 0")
		}
		addRows(t, n.store, "CREATED", "a")
		n.advance(5 * time.Second)
		n.expectChanges("a", "PACKED", "SENT")
		equal(t, len(n.jobs(n.ParkedQueue(), pawl.Waiting)), 1)

		addRows(t, n.store, "CREATED", "b", "c")
		results := get(n.ReportMany(t.Context(), []state.Report{{ID: "b", Status: "DELIVERED"}, {ID: "c", Status: "SENT"}}))(t)
		equal(t, brief(results[0])+", "+brief(results[1]), "parked 0, applied SENT 2")
	})
}
