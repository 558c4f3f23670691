package state_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/state"
)

func onEmptyTable(t *testing.T, url string) node {
	n := newEngine(t, url)
	createTable(t, n.store, "")
	return n.with(inTable(shipment))
}

func TestAFloodForAMissingRowIsOneJob(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := onEmptyTable(t, url)
		n.report("a", "SENT", "parked 0")
		var flood sync.WaitGroup
		for i := range 100 {
			flood.Go(func() {
				if result, err := n.Report(t.Context(), state.Report{ID: "a", Status: "SENT", Data: asJSON(i)}); result.Outcome != state.Parked {
					t.Error(result, err)
				}
			})
		}
		flood.Wait()
		equal(t, len(n.jobs(n.ParkedQueue(), "")), 1)
		equal(t, len(n.audit()), 1)

		n.advance(5 * time.Second)
		addRows(t, n.store, "CREATED", "a")
		n.advance(4 * time.Second)
		n.expect("a", "CREATED", 1)
		n.advance(time.Second)
		n.expectChanges("a", "SENT")
		equal(t, len(n.jobs(n.ParkedQueue(), pawl.Done)), 1)
	})
}

func TestAParkedReportDiesAndCanBeRedriven(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := onEmptyTable(t, url)
		must(t, n.store.Tx(t.Context(), func(tx *db.Tx) error {
			_, err := n.ReportTx(t.Context(), tx, state.Report{ID: "a", Status: "SENT", Data: []byte(`[1]`)})
			return err
		}))
		n.advance(time.Hour)
		waiting := n.jobs(n.ParkedQueue(), pawl.Waiting)[0]
		equal(t, waiting.RunAt.Sub(n.store.Now()), 5*time.Minute)
		n.advance(23 * time.Hour)
		dead := n.jobs(n.ParkedQueue(), pawl.Dead)[0]
		equal(t, dead.Errors[0].Error, "parked for 24h: no row has exactly this id yet")

		addRows(t, n.store, "CREATED", "a")
		must(t, n.client.Retry(t.Context(), dead.ID))
		n.advance(0)
		n.expectChanges("a", "SENT")
		equal(t, string(n.notified()["a"][0].Data), `[1]`)
	})
}

func TestParkedReportsWaitForThoseBeforeThem(t *testing.T) {
	t.Parallel()
	n := onEmptyTable(t, testdb.URL(t, testdb.SQLite))
	n.send(state.Report{ID: "a", Status: "SENT", From: "PACKED"}, "parked 0")
	n.advance(2 * time.Second)
	n.send(state.Report{ID: "a", Status: "PACKED", From: "CREATED"}, "parked 0")
	addRows(t, n.store, "CREATED", "a")
	for range 8 {
		n.advance(time.Second)
	}
	n.expectChanges("a", "PACKED", "SENT")
	equal(t, n.Stats().Conflicts, 0)
}

func TestAFailingTableIsRetriedAuditedAndParked(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := onEmptyTable(t, url)
		addRows(t, n.store, "CREATED", "a")
		exec(t, n.store, "ALTER TABLE things RENAME TO gone")
		began := time.Now()
		result := n.report("a", "SENT", "parked 0")
		equal(t, time.Since(began) >= 700*time.Millisecond, true)
		equal(t, n.Stats().Retries, 3)
		entry := n.audit()[0]
		equal(t, fmt.Sprint(entry.ID, entry.Status, entry.Outcome), fmt.Sprint("a", "SENT", state.Parked))
		equal(t, strings.Contains(entry.Error, "things") && !strings.Contains(result.Reason, "things"), true)
		n.advance(5 * time.Second)
		exec(t, n.store, "ALTER TABLE gone RENAME TO things")
		n.advance(5 * time.Second)
		n.expectChanges("a", "SENT")
	})
}

// elsewhere is a machine whose Pawl is on SQLite, and whose table is at url.
func elsewhere(t *testing.T, url, version string) (node, *db.Store) {
	there := testdb.Open(t, url)
	createTable(t, there, "CREATED", "a", "b", "c", "d")
	if version != "" {
		exec(t, there, "UPDATE things SET version = 0")
	}
	return newNode(t, testdb.URL(t, testdb.SQLite), inTable(shipment, func(table *state.Table) { table.Store, table.Version = there, version })), there
}

func TestAChangeElsewhereOutlivesACrashBeforeItsHistory(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		for _, version := range []string{"version", ""} {
			n, there := elsewhere(t, url, version)
			n.report("c", "PACKED", "applied PACKED 1")
			n.expectChanges("c", "PACKED")
			fails(t, n.store.Tx(t.Context(), func(tx *db.Tx) error {
				_, err := n.ReportTx(t.Context(), tx, state.Report{ID: "c", Status: "SENT"})
				return err
			}), "another database")

			// The last step fails, which leaves what a crash would.
			exec(t, n.store, "CREATE TRIGGER crash BEFORE INSERT ON pawl_state_history BEGIN SELECT RAISE(ABORT, 'crash'); END")
			equal(t, n.outcomes("PACKED", "a", "b", "d"), "applied applied applied")
			n.report("c", "SENT", "applied SENT 2")
			exec(t, n.store, "DROP TRIGGER crash")
			n.expectChanges("a")
			exec(t, there, "UPDATE things SET status = 'CREATED', version = 0 WHERE ref = 'd'") // as if its commit had never come
			exec(t, there, "DELETE FROM things WHERE ref = 'c'")

			n.report("a", "SENT", "applied SENT 2")
			n.expectChanges("a", "PACKED", "SENT")
			n.advance(10 * time.Second)
			n.expectChanges("b", "PACKED")
			n.expect("b", "PACKED", 1)
			n.expectChanges("d")
			n.expect("d", "CREATED", 0)
			equal(t, len(n.audit()), 1)
			equal(t, n.audit()[0].ID, "c")
			equal(t, n.count("pawl_state_intents"), 0)
			exec(t, there, "DROP TABLE things")
		}
	})
}

func TestTheOtherDatabaseFails(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		n, _ := elsewhere(t, proxy.URL, "version")
		proxy.LoseCommitReply("COALESCE")
		n.send(state.Report{ID: "a", Status: "PACKED", From: "CREATED"}, "applied PACKED 1")
		proxy.SetDown(true)
		n.report("a", "SENT", "parked 0")
		proxy.SetDown(false)
		eventually(t, func() bool {
			n.advance(5 * time.Second)
			return len(n.notified()["a"]) == 2
		})
		n.expectChanges("a", "PACKED", "SENT")
	})
}
