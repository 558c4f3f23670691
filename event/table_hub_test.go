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
		n.stride(4, 5*time.Second)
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
		n.stride(2, 2*time.Second)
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

// These errors have the codes of bad data, and meet every row alike.
func TestATableThatRefusesEveryRowMakesNoDeadLetters(t *testing.T) {
	const plain = "CREATE TABLE log (n BIGINT)"
	for name, c := range map[string]struct {
		kind   string
		create []string
		mend   string
	}{
		"a trigger on SQLite": {testdb.SQLite, []string{plain, "CREATE TRIGGER shut BEFORE INSERT ON log BEGIN SELECT RAISE(ABORT, 'shut'); END"}, "DROP TRIGGER shut"},
		"a trigger on MariaDB": {
			testdb.MariaDB, []string{plain, "CREATE TRIGGER shut BEFORE INSERT ON log FOR EACH ROW SIGNAL SQLSTATE '45000'"}, "DROP TRIGGER shut",
		},
		"a trigger on PostgreSQL": {testdb.Postgres, []string{
			plain, "CREATE FUNCTION shut() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''shut''; END'",
			"CREATE TRIGGER shut BEFORE INSERT ON log FOR EACH ROW EXECUTE FUNCTION shut()",
		}, "DROP TRIGGER shut ON log"},
		"no partition on PostgreSQL": {testdb.Postgres, []string{plain + " PARTITION BY RANGE (n)"}, "CREATE TABLE rest PARTITION OF log DEFAULT"},
		"no partition on MySQL": {
			testdb.MySQL, []string{plain + " PARTITION BY RANGE (n) (PARTITION past VALUES LESS THAN (0))"},
			"ALTER TABLE log ADD PARTITION (PARTITION rest VALUES LESS THAN MAXVALUE)",
		},
		"no ids left on MySQL": {
			testdb.MySQL, []string{"CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, n BIGINT)", "INSERT INTO log (id) VALUES (2147483647)"},
			"ALTER TABLE log MODIFY id BIGINT AUTO_INCREMENT",
		},
		"no ids left on PostgreSQL": {
			testdb.Postgres, []string{"CREATE SEQUENCE ids START 2147483648", "CREATE TABLE log (id INT DEFAULT nextval('ids'), n BIGINT)"},
			"ALTER TABLE log ALTER id TYPE BIGINT",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := firstNode(t, testdb.URL(t, c.kind))
			tableRig{t, n.store}.run(c.create...)
			n = n.intoTable(event.Table{Name: "log", Columns: seenTable.Columns})
			n.add(numbered("read", 0, 10)...)
			n.advance(2 * time.Second)
			n.expect("read", standing{backlog: 10})
			n.exec(c.mend)
			n.advance(5 * time.Second)
			n.expect("read", standing{delivered: 10})
		})
	}
}

func TestARowThatATriggerRefusesDiesAmongGoodOnes(t *testing.T) {
	n := onSQLite(t)
	tableRig{t, n.store}.run("CREATE TRIGGER picky BEFORE INSERT ON seen WHEN new.n = 3 BEGIN SELECT RAISE(ABORT, 'not 3'); END")
	n = n.intoTable(seenTable)
	n.add(numbered("read", 0, 5)...)
	n.advance(12 * time.Second)
	n.expect("read", standing{delivered: 4, dead: 1})
}
