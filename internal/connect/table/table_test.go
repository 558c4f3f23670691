package table

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/testdb"
)

var errBusy = errors.New("it's busy; --")

func TestEachDestinationGetsARowOnceAsItIsAtItsTurn(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("CREATE TABLE parts (order_id BIGINT, sku VARCHAR(9))", "INSERT INTO parts VALUES (1, 'a'), (1, 'b')",
			"INSERT INTO orders (id, status, kind) VALUES (1, 'DONE', 1), (2, 'DONE', 0), (3, 'NEW', 1)")
		source := orders(Destination{Queue: "oms"}, Destination{Queue: "factory", Where: "kind = 1"})
		source.Table.Columns = []string{"id", "note"}
		source.Table.Include = map[string]string{"parts": "SELECT sku FROM parts WHERE order_id = :key ORDER BY sku DESC -- :last"}
		r.start(source)
		r.poll()
		r.exec("UPDATE orders SET note = 'late'")
		leases := r.take("oms", "1 2")
		equal(r, string(leases[0].Payload), `{"id":1,"note":"late","parts":[{"sku":"b"},{"sku":"a"}]}`)
		equal(r, string(leases[1].Payload), `{"id":2,"note":"late","parts":[]}`)
		equal(r, leases[0].Key, "pawl.row/orders/1/1")
		equal(r, leases[0].Until.Sub(leases[0].StartedAt), 5*time.Minute)
		equal(r, *r.health().Lag, 3)
		r.report(leases, nil)
		r.expect("factory", "1")

		r.exec("UPDATE orders SET status = 'NEW'")
		r.expect("oms", "")
		r.pass(8 * 24 * time.Hour)
		equal(r, r.counts("oms"), pawl.Counts{})
		r.exec("UPDATE orders SET status = 'DONE'")
		r.expect("oms", "3")
		r.expect("factory", "3")
	})
}

func TestARowThatStopsMatchingComesBack(t *testing.T) {
	for _, cursor := range []string{"", "seq"} {
		t.Run("cursor "+cursor, func(t *testing.T) {
			each(t, func(r *rig) {
				r.exec("INSERT INTO orders (id, seq) VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5)")
				source := orders()
				source.Table.Cursor = cursor
				r.start(source)
				r.poll()
				r.ok(r.Cancel(r.ctx, r.jobOf("oms", "3/1").ID))
				r.exec("UPDATE orders SET status = 'NEW' WHERE id IN (1, 4)", "DELETE FROM orders WHERE id = 2")
				r.expect("oms", "5")
				r.contains(r.jobOf("oms", "1/1").Cause, "no longer matches")
				r.expect("oms", "")
				equal(r, r.counts("oms"), pawl.Counts{Done: 1, Cancelled: 4})

				r.exec("UPDATE orders SET status = 'DONE'", "INSERT INTO orders (id, seq) VALUES (2, 2)")
				r.ok(r.Retry(r.ctx, r.jobOf("oms", "4/1").ID)) // ahead of the poll
				r.expect("oms", "1 2 4")
				r.ok(r.Retry(r.ctx, r.jobOf("oms", "1/1").ID)) // behind it
				r.pass(2 * time.Hour)
				r.expect("oms", "")
				equal(r, r.counts("oms"), pawl.Counts{Done: 4, Cancelled: 3})
			})
		})
	}
}

func (r *rig) jobOf(queue, keyAndNumber string) *pawl.JobInfo {
	r.t.Helper()
	jobs, _, err := r.Jobs(r.ctx, pawl.Filter{Queue: queue, Key: "pawl.row/orders/" + keyAndNumber}, pawl.Page{})
	r.ok(err)
	equal(r, len(jobs), 1)
	return jobs[0]
}

func TestADeadRowStaysOneDeadLetterAndIsWrittenBack(t *testing.T) {
	everywhere(t, func(r *rig) {
		r.exec("INSERT INTO orders (id) VALUES (1), (2)")
		r.start(orders(Destination{
			Queue: "oms", Where: "id = 1",
			OnDone: "UPDATE orders SET note = :result, seq = :attempt WHERE id = :key",
			OnFail: "UPDATE orders SET note = :error, seq = :attempt, kind = :dead WHERE id = :key AND :worker = 'w1';",
		}))
		for _, want := range []string{"1 0", "2 0", "3 1"} {
			r.poll()
			r.report(r.take("oms", "1"), errBusy)
			if r.ownURL != r.tableURL {
				r.pass(0)
			}
			equal(r, r.text("SELECT CONCAT(note, ' ', seq, ' ', kind) FROM orders WHERE id = 1"), errBusy.Error()+" "+want)
		}
		r.expect("oms", "")
		equal(r, r.counts("oms"), pawl.Counts{Dead: 1})
		equal(r, r.health().Dead, 1)
		r.ok(r.Retry(r.ctx, r.jobOf("oms", "1/1").ID))
		r.expect("oms", "1")
		r.expect("oms", "")
		equal(r, r.text("SELECT CONCAT(note, ' ', seq) FROM orders WHERE note IS NOT NULL"), `{"ref":7} 1`)
	})
}

func TestAWriteBackThatFailsUndoesNothingButItself(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("INSERT INTO orders (id) VALUES (1), (2)")
		clash := "UPDATE orders SET id = 2 WHERE id = :key"
		r.start(orders(Destination{Queue: "oms", Where: "id = 1", OnDone: clash, OnFail: clash}))
		for range 3 {
			r.poll()
			lease := r.take("oms", "1")[0]
			equal(r, errors.Is(r.Settle(r.ctx, pawl.Outcome{ID: lease.ID, Token: lease.Token})[0].Err, pawl.ErrCompletionFailed), true)
		}
		r.expect("oms", "")
		equal(r, r.counts("oms"), pawl.Counts{Dead: 1})
		r.contains(r.jobOf("oms", "1/1").Cause, "on_done: ")
	})
}

func TestSettingsKeepWhatWasSaid(t *testing.T) {
	r := newRig(t, testdb.URL(t, testdb.SQLite), testdb.URL(t, testdb.SQLite))
	r.start()
	r.ok(r.Configure(r.ctx, "oms", pawl.Settings{Lease: pawl.Duration(15 * time.Second), Concurrency: 2}))
	r.start(orders())
	q, err := r.Queue(r.ctx, "oms")
	r.ok(err)
	equal(r, []int{int(time.Duration(q.Lease).Seconds()), q.Concurrency, q.Retry.Attempts}, []int{15, 2, 3})
}

func TestATableThatIsDownSpendsNoAttempts(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		r, proxy := newRig(t, testdb.URL(t, testdb.SQLite), url), testdb.NewProxy(t, url)
		r.tableURL = proxy.URL
		r.exec("INSERT INTO orders (id) VALUES (1), (2)")
		r.start(orders(Destination{Queue: "oms", OnDone: "UPDATE orders SET kind = kind + 1 WHERE id = :key"}))
		r.poll()
		out, err := r.Claim(r.ctx, "oms", pawl.ClaimOptions{})
		r.ok(err)
		proxy.SetDown(true)
		r.report(out, nil)
		for range 4 {
			r.pass(time.Minute)
			r.take("oms", "")
		}
		equal(r, r.health().State, connect.Down)
		equal(r, r.jobOf("oms", "2/1").Attempts, 0)
		proxy.SetDown(false)
		r.pass(time.Minute)
		r.expect("oms", "2")
		r.poll()
		equal(r, r.text("SELECT SUM(kind) FROM orders"), "2")
		equal(r, r.health().State, connect.Up)

		r.exec("INSERT INTO orders (id) VALUES (3)")
		r.poll()
		r.exec("ALTER TABLE orders DROP COLUMN note")
		r.take("oms", "")
		equal(r, r.jobOf("oms", "3/1").Attempts, 0)
	})
}

func TestTwoSourcesShareAQueueWithOtherJobs(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("INSERT INTO orders (id) VALUES (1)", "CREATE TABLE refunds (id INT PRIMARY KEY, sent INT)", "INSERT INTO refunds VALUES (1, 0)")
		refunds := Source{Name: "refunds", Table: Config{Name: "refunds", Key: "id", Start: All},
			To: []Destination{{Queue: "oms", OnDone: "UPDATE refunds SET sent = 1 WHERE id = :key"}}}
		older, open := r.node(orders())
		r.ok(open(r.ctx))
		r.start(orders(), refunds)
		r.poll()
		_, err := r.Enqueue(r.ctx, pawl.Request{Queue: "oms", Payload: []byte(`{"id":"plain"}`)})
		r.ok(err)
		leases := older.take("oms", "1 plain")
		r.contains(member(leases, "status"), "DONE")
		r.report(leases, nil)
		r.poll()
		lease := r.take("oms", "1")[0]
		equal(r, errors.Is(older.Settle(r.ctx, pawl.Outcome{ID: lease.ID, Token: lease.Token})[0].Err, pawl.ErrNoSource), true)
		r.report([]*pawl.Lease{lease}, nil)
		equal(r, r.text("SELECT sent FROM refunds"), "1")
	})
}

func TestARowThatCannotBeSentIsADeadLetterAndBlocksNothing(t *testing.T) {
	each(t, func(r *rig) {
		long, half := r.by("TEXT", "TEXT", "LONGTEXT"), strings.Repeat("x", pawl.MaxPayload/2)
		r.exec("CREATE TABLE docs (id INT, body "+long+")", "CREATE TABLE parts (id INT, body "+long+")",
			"INSERT INTO docs VALUES (1, '"+half+half+"'), (2, ''), (3, ''), (4, ''), (5, ''), (5, 'twin')",
			"INSERT INTO parts VALUES (2, '"+half+"'), (2, '"+half+"'), (3, 'not JSON'), (4, '1')")
		r.start(Source{Name: "orders", To: []Destination{{Queue: "oms"}}, Table: Config{Name: "docs", Key: "id", Start: All, Include: map[string]string{
			"a": "SELECT body FROM parts WHERE id = :key",
			"b": "SELECT " + r.by("json(body)", "body::json", "18446744073709551615 + (body <> '1')") + " AS n FROM parts WHERE id = :key",
		}}})
		r.pass(0)
		r.contains(r.health().Error, "the key is not unique")
		var sent []*pawl.Lease
		for range 6 {
			sent = append(sent, r.claim("oms")...)
			r.pass(10 * time.Second)
		}
		equal(r, member(sent, "id"), "4")
		equal(r, r.counts("oms"), pawl.Counts{Running: 1, Dead: 4})
		r.contains(r.jobOf("oms", "1/1").Cause, "limit of 1 MiB")
		r.contains(r.jobOf("oms", "2/1").Cause, "limit of 1 MiB")
		r.contains(r.jobOf("oms", "3/1").Cause, "include b: ")
		r.contains(r.jobOf("oms", "5/1").Cause, "the key is not unique")
		r.exec("DELETE FROM docs WHERE body = 'twin'")
		r.poll()
	})
}
