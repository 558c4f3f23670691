package event_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/testdb"
)

func (n node) intoTable(table event.Table) node {
	return n.with(event.Topic{Name: "read", Sink: get(event.ToTable(n.t.Context(), n.store, table))(n.t)})
}

var seenTable = event.Table{Name: "seen", Columns: map[string]string{"n": "params"}}

func TestOnlyAnEventThatDoesNotFitItsTableDies(t *testing.T) {
	onEach(t, func(n node) {
		n.exec("CREATE UNIQUE INDEX seen_once ON seen (n)")
		n = n.intoTable(seenTable)
		n.add(append(numbered("read", 0, 50), readWith("1.5"), readWith("7"))...)
		n.advance(time.Minute)
		n.expectSeen(50)
		n.expect("read", standing{delivered: 50, dead: 2})
		var causes string
		for _, job := range n.jobs("pawl.bad-events.read", pawl.Dead) {
			causes += job.Cause
		}
		if !strings.Contains(causes, "seen.n (bigint") || !strings.Contains(causes, "is not a whole number") {
			n.t.Errorf("the causes are %q", causes)
		}
	})
}

func TestEventsWaitForATableThatIsMissingOrLocked(t *testing.T) {
	onEach(t, func(n node) {
		n = n.intoTable(seenTable)
		n.exec("ALTER TABLE seen RENAME TO away")
		n.add(numbered("read", 0, 20)...)
		n.advance(20 * time.Second)
		n.expect("read", standing{backlog: 20})
		n.exec("ALTER TABLE away RENAME TO seen")

		if kind := n.store.Backend().Kind; kind != backend.SQLite {
			holder := get(n.store.DB().Conn(n.t.Context()))(n.t)
			defer holder.Close()
			lock, unlock := "LOCK TABLES seen WRITE", "UNLOCK TABLES"
			if kind == backend.Postgres {
				lock, unlock = "BEGIN; LOCK TABLE seen", "COMMIT"
			}
			get(holder.ExecContext(n.t.Context(), lock))(n.t)
			n.millis.Add(time.Minute.Milliseconds())
			n.advance(0)
			n.expect("read", standing{backlog: 20})
			get(holder.ExecContext(n.t.Context(), unlock))(n.t)
		}
		n.advance(20 * time.Second)
		n.expectSeen(20)
		n.expect("read", standing{delivered: 20})
	})
}

func TestAKeyMakesRowsInAnotherDatabaseOnce(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		there := tableRig{t, testdb.Open(t, proxy.URL, db.NoMigrate())}
		there.run("CREATE TABLE log (n BIGINT, `key` VARCHAR(100) UNIQUE, other TEXT)")
		n := firstNode(t, testdb.URL(t, testdb.SQLite))
		if _, err := event.ToTable(t.Context(), n.store, event.Table{Name: "log", Store: there.store, Columns: map[string]string{"other": "key"}}); err == nil {
			t.Error("keys went in a column with no index")
		}
		n = n.intoTable(event.Table{Name: "log", Store: there.store, Columns: map[string]string{"n": "params", "key": "key"}})

		proxy.SetDown(true)
		n.add(numbered("read", 0, 20)...)
		n.advance(5 * time.Second)
		n.expect("read", standing{backlog: 20})
		proxy.SetDown(false)

		proxy.LoseCommitReply("INSERT INTO")
		n.advance(10 * time.Second)
		n.add(readWith("1.5"))
		n.advance(10 * time.Second)
		there.expect("SELECT COUNT(*), COUNT(DISTINCT n) FROM log", "20|20")
		n.expect("read", standing{delivered: 20, dead: 1})
	})
}
