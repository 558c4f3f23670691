package table

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

func startingNow(to ...Destination) Source {
	source := orders(to...)
	source.Table.Start = Now
	return source
}

func TestStartNowPassesOverTheRowsOfEachDestinationsFirstStart(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("INSERT INTO orders (id, status) VALUES (1, 'DONE'), (2, 'NEW'), (3, 'SENT'), (9, 'DONE')")
		r.start(startingNow())
		r.exec("UPDATE orders SET status = 'DONE' WHERE id = 2")
		source := startingNow(Destination{Queue: "oms"}, Destination{Queue: "factory"})
		r.start(source)
		r.exec("INSERT INTO orders (id) VALUES (4)")
		r.expect("oms", "2 4")
		r.expect("factory", "4")

		source.Table.Where, source.Table.Cursor, source.Table.Start = "status <> 'NEW'", "id", All
		r.start(source)
		r.expect("oms", "3")
		r.expect("factory", "3")

		source.Table.Key = "v"
		_, open := r.node(source)
		r.contains(fmt.Sprint(open(r.ctx)), "has been orders (id), and its ledger does not fit orders (v)")
	})
}

func TestStartNowOutlastsACrashAndSeveralNodes(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		r, proxy := newRig(t, url, testdb.URL(t, testdb.SQLite)), testdb.NewProxy(t, url)
		r.insert("orders (id, seq, status)", 2100, func(i int) string {
			return fmt.Sprintf("%d, %d, '%s'", i, i, map[bool]string{true: "NEW", false: "DONE"}[i%1000 == 7])
		})
		source := startingNow()
		source.Table.Cursor, source.Table.Version = "seq", "v"
		r.start()
		r.ownURL = proxy.URL
		_, open := r.node(source)
		proxy.LoseCommitReply("pawl_table_ledger")
		equal(r, open(r.ctx) != nil, true)
		passed, err := query.Value[int](r.ctx, r.Store(), "SELECT COUNT(*) FROM pawl_table_ledger")
		r.ok(err)
		equal(r, passed, pageRows)

		r.exec("INSERT INTO orders (id) VALUES (3000)", "UPDATE orders SET status = 'DONE' WHERE id = 7",
			"UPDATE orders SET status = 'DONE', seq = 5000 WHERE id = 2007")
		r.ownURL = url
		r.clock.Add(stalledAfter.Milliseconds())
		var nodes errgroup.Group
		for range 3 {
			_, open := r.node(source)
			nodes.Go(func() error { return open(r.ctx) })
		}
		r.ok(nodes.Wait())
		r.start(source)
		r.exec("UPDATE orders SET v = 2 WHERE id = 1500")
		r.expect("oms", "1500 2007 3000 7")
	})
}

func TestPagesOfTextKeysMissNoneUnderAnyCollation(t *testing.T) {
	each(t, func(r *rig) {
		const n = pageRows + 200
		r.exec("CREATE TABLE codes (id " + r.by("TEXT COLLATE NOCASE", `TEXT COLLATE "und-x-icu"`, "VARCHAR(400) CHARACTER SET latin1 COLLATE latin1_german2_ci") + " PRIMARY KEY)")
		r.insert("codes", n, func(i int) string {
			return fmt.Sprintf("'%s%d'", []string{"a", "B", "é", "_", "Ö ", "''?", strings.Repeat("é", 300)}[i%7], i)
		})
		r.start(Source{Name: "orders", Table: Config{Name: "codes", Key: "id", Start: All}, To: []Destination{{Queue: "oms"}}})
		r.poll()
		r.poll()
		distinct := map[string]bool{}
		for _, lease := range append(r.claim("oms"), r.claim("oms")...) {
			distinct[string(lease.Payload)] = true
		}
		equal(r, len(distinct), n)
		equal(r, r.counts("oms"), pawl.Counts{Running: n})
	})
}

func TestKeysAreExact(t *testing.T) {
	each(t, func(r *rig) {
		sources, want := []Source{}, []string{"9007199254740993", "9007199254740993", "AP8B"}
		for i, c := range [][3]string{
			{"BIGINT", "9007199254740992", "9007199254740993"},
			{"DECIMAL(30,0)", "9007199254740992", "9007199254740993"},
			{r.by("BLOB", "BYTEA", "BINARY(3)"), r.by("x'00ff00'", `'\x00ff00'`, "x'00ff00'"), r.by("x'00ff01'", `'\x00ff01'`, "x'00ff01'")},
		} {
			name := fmt.Sprint("t", i)
			r.exec(fmt.Sprintf("CREATE TABLE %s (id %s PRIMARY KEY, n INT, twin %[2]s, f FLOAT)", name, c[0]),
				fmt.Sprintf("INSERT INTO %s VALUES (%s, 0, %[2]s, 0), (%s, 1, %[3]s, 1)", name, c[1], c[2]))
			include := map[string]string{"plain": "SELECT n FROM " + name + " WHERE twin = :key", "prepared": "SELECT f FROM " + name + " WHERE twin = :key"}
			sources = append(sources, Source{Name: name, Table: Config{Name: name, Key: "id", Where: "n = 1", Start: All, Include: include},
				To: []Destination{{Queue: name, OnDone: "UPDATE " + name + " SET n = n + 10 WHERE id = :key"}}})
		}
		r.start(sources...)
		for i, source := range sources {
			r.poll()
			leases := r.take(source.Name, want[i])
			equal(r, member(leases, "plain")+member(leases, "prepared"), `[{"n":1}][{"f":1}]`)
			r.report(leases, nil)
			equal(r, r.text("SELECT SUM(n) FROM "+source.Name), "11")
		}
	})
}

func TestAWholeNumberKeyFindsSQLiteColumnsThatHaveNoType(t *testing.T) {
	url := testdb.URL(t, testdb.SQLite)
	r := newRig(t, url, url)
	r.exec("INSERT INTO orders (id) VALUES (1), (2)", "CREATE TABLE lines (order_id, as_text TEXT, doc, sent)",
		`INSERT INTO lines VALUES (1, '1', '{"order": 1}', 0), (2, '2', '{"order": 2}', 0)`)
	source := orders(Destination{Queue: "oms", Where: "id = 1", OnDone: "UPDATE lines SET sent = 1 WHERE order_id = :key"})
	source.Table.Include = map[string]string{
		"untyped":  "SELECT sent FROM lines WHERE order_id = :key",
		"text":     "SELECT sent FROM lines WHERE as_text = :key",
		"computed": "SELECT sent FROM lines WHERE doc ->> 'order' = :key",
	}
	r.start(source)
	r.poll()
	leases := r.take("oms", "1")
	for name := range source.Table.Include {
		equal(r, member(leases, name), `[{"sent":0}]`)
	}
	r.report(leases, nil)
	equal(r, r.text("SELECT order_id FROM lines WHERE sent = 1"), "1")
}

func TestACursorFindsTiesAndNullsAndTheSweepFindsTheRest(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("ALTER TABLE orders ADD COLUMN touched " + r.by("DATETIME", "TIMESTAMPTZ", "DATETIME"))
		add := func(id int, at string) {
			r.exec(fmt.Sprintf("INSERT INTO orders (id, touched) VALUES (%d, %s)", id, at))
		}
		source := orders()
		source.Table.Cursor = "touched"
		r.start(source)
		r.expect("oms", "")
		add(5, "'2020-01-05 00:00:00'")
		add(6, "'2999-01-01 00:00:00'")
		r.expect("oms", "5 6")
		r.poll()
		add(4, "'2020-01-05 00:00:00'")
		add(3, "NULL")
		add(2, "'2020-01-01 00:00:00'")
		add(8, "'2020-01-08 00:00:00'")
		r.expect("oms", "3 4 8")
		add(7, "'2020-01-07 00:00:00'") // a little late
		r.expect("oms", "7")
		r.pass(time.Hour)
		r.expect("oms", "2")

		r.insert("orders (id, touched)", pageRows+100, func(i int) string { return fmt.Sprintf("%d, '2020-02-01 00:00:00'", 100+i) })
		for range 3 {
			r.poll()
			equal(r, r.counts("oms").Ready, pageRows+100)
		}
		add(9, "'2020-02-01 00:00:00'") // idle polls no longer read the crowd
		add(10, "'2020-02-02 00:00:00'")
		r.poll()
		equal(r, r.counts("oms").Ready, pageRows+101)
		r.pass(time.Hour)
		equal(r, r.counts("oms").Ready, pageRows+102)
	})
}

func TestAConditionStaysAsItWasWritten(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("INSERT INTO orders (id, kind, seq, note) VALUES (1, 1, 1, '{lock} ? :key $1'), (2, 1, 2, 'b'), (3, 0, 3, 'b'), (4, 1, 4, 'c')")
		source := startingNow(Destination{Queue: "oms", Where: "/* it's :key? */ kind = 1 OR kind = 2;"})
		source.Table.Cursor = "seq"
		source.Table.Where = "status = 'SENT' AND orders.note = '{lock} ? :key $1' OR status = 'SENT' AND note = 'b' " +
			r.by("", `AND '{"a":1}'::jsonb ? 'a'`, "AND 1--1 = 2 # why?\n") + " -- isn't it {primary}?"
		r.start(source)
		r.poll()
		r.exec("UPDATE orders SET status = 'SENT', seq = seq + 10")
		r.expect("oms", "1 2")
	})
}

func TestAPollThatLostItsLeaseWritesNothing(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.Postgres}, func(t *testing.T, url string) {
		r := newRig(t, testdb.URL(t, testdb.SQLite), url)
		r.exec("INSERT INTO orders (id) VALUES (1)")
		r.start(orders())
		other, open := r.node()
		r.ok(open(r.ctx))
		lock, err := r.legacy.DB().BeginTx(r.ctx, nil)
		r.ok(err)
		defer lock.Rollback()
		_, err = lock.ExecContext(r.ctx, "LOCK TABLE orders")
		r.ok(err)
		var stalled errgroup.Group
		stalled.Go(func() error {
			_, err := r.Drain(context.WithoutCancel(r.ctx))
			return err
		})
		for r.counts("pawl.table.orders").Running == 0 {
			time.Sleep(5 * time.Millisecond)
		}
		r.ok(other.Pause(r.ctx, "pawl.table.orders"))
		other.pass(time.Minute)
		r.ok(lock.Rollback())
		r.ok(stalled.Wait())
		entered, err := query.Value[int](r.ctx, r.Store(), "SELECT COUNT(*) FROM pawl_table_ledger")
		r.ok(err)
		equal(r, entered, 0)
		r.ok(r.Resume(r.ctx, "pawl.table.orders"))
		r.expect("oms", "1")
	})
}
