package state_test

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/state"
)

func TestStatusesOnlyMoveForward(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.SQLite, testdb.Postgres, testdb.PgBouncer, testdb.MySQL, testdb.MariaDB}, func(t *testing.T, url string) {
		n := newNode(t, url, payment)
		n.send(state.Report{ID: "a", Status: "NEW", Version: new(int64(0)), Data: []byte(`{"sum":1.10,"by":"<b>"}`)}, "applied NEW 1")
		n.report("a", "NEW", "stale NEW 1")
		n.send(state.Report{ID: "a", Status: "PAID", From: "CLOSED"}, "conflict NEW 1")
		n.send(state.Report{ID: "a", Status: "PAID", Version: new(int64(2))}, "conflict NEW 1")
		n.send(state.Report{ID: "a", Status: "SETTLED", From: "NEW", Version: new(int64(1))}, "applied SETTLED 2")
		n.report("a", "PAID", "stale SETTLED 2")
		n.send(state.Report{ID: "a", Status: "PAID", From: "NEW"}, "conflict SETTLED 2")
		n.report("a", "CLOSED", "conflict SETTLED 2")
		n.send(state.Report{ID: "b", Status: "PAID", From: "NEW"}, "conflict 0")
		n.expectChanges("a", "NEW", "SETTLED")
		equal(t, string(n.notified()["a"][0].Data), `{"sum":1.10,"by":"<b>"}`)
		_, err := n.Get(t.Context(), "b")
		equal(t, errors.Is(err, pawl.ErrNotFound), true)
		equal(t, len(n.audit()), 5)
		equal(t, n.audit()[1].Error, "CLOSED is on another branch than SETTLED")

		for _, id := range []string{"A", "a ", "a\x00", "á", strings.Repeat("x", 512)} {
			n.report(id, "CLOSED", "applied CLOSED 1")
		}
		n.expect("a", "SETTLED", 2)
		equal(t, n.Stats().Applied, 7)
		equal(t, n.Stats().Conflicts, 5)
	})
}

func TestManyReportsAreAnsweredAsIfInTurn(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := newNode(t, url, payment)
		reports := []state.Report{
			{ID: "b", Status: "NEW"}, {ID: "a", Status: "CLOSED"}, {ID: "b", Status: "PAID", From: "NEW"}, {ID: "a", Status: "PAID"},
			{ID: "b", Status: "NEW"}, {ID: "b", Status: "SETTLED", Version: new(int64(2))},
		}
		for i := range 1200 {
			reports = append(reports, state.Report{ID: fmt.Sprint(i), Status: "NEW"})
		}
		results := get(n.ReportMany(t.Context(), reports))(t)
		for i, want := range []string{"applied NEW 1", "applied CLOSED 1", "applied PAID 2", "conflict CLOSED 1", "stale PAID 2", "applied SETTLED 3"} {
			equal(t, brief(results[i]), want)
		}
		n.expectChanges("b", "NEW", "PAID", "SETTLED")
		n.report("7", "PAID", "applied PAID 2")

		const counts = `{"CLOSED":1,"NEW":1199,"PAID":1,"SETTLED":1}`
		equal(t, string(asJSON(get(n.Counts(t.Context()))(t).ByStatus)), counts)
		n.advance(time.Minute)
		equal(t, n.count("pawl_state_tallies"), 4)
		equal(t, string(asJSON(get(n.Counts(t.Context()))(t).ByStatus)), counts)

		first, next, err := n.History(t.Context(), "b", pawl.Page{Limit: 2})
		must(t, err)
		rest, end, err := n.History(t.Context(), "b", pawl.Page{Limit: 2, Cursor: next})
		must(t, err)
		equal(t, fmt.Sprint(len(first), len(rest), rest[0].From, end), fmt.Sprint(2, 1, "PAID", ""))
	})
}

func TestAMachineCanForbidSkipping(t *testing.T) {
	t.Parallel()
	n := newNode(t, testdb.URL(t, testdb.SQLite), state.Definition{Name: "order", NoSkip: true, Edges: map[string][]string{
		"pending": {"paid", "closed"}, "closed": {"paid", "refunding"}, "paid": {"fulfilled", "refunding"},
		"fulfilled": {"refunding"}, "refunding": {"refunded"},
	}})
	equal(t, strings.Join(n.Statuses(), " "), "pending closed paid fulfilled refunding refunded")
	n.report("a", "paid", "conflict 0")
	n.report("a", "pending", "applied pending 1")
	equal(t, n.report("a", "fulfilled", "conflict pending 1").Reason, "going from pending to fulfilled would skip a step")
	n.report("a", "paid", "applied paid 2")
	n.report("a", "closed", "stale paid 2")
	n.report("a", "fulfilled", "applied fulfilled 3")
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	n := newNode(t, testdb.URL(t, testdb.SQLite), shipment)
	for want, report := range map[string]state.Report{
		`status must be one of CREATED, PACKED, SENT, DELIVERED, and not "sent"`: {ID: "a", Status: "sent"},
		"from must be one of":     {ID: "a", Status: "SENT", From: "x"},
		"id must be 1 to 512":     {ID: strings.Repeat("x", 513), Status: "SENT"},
		"bytes of UTF-8":          {ID: "\xff", Status: "SENT"},
		"data must be valid JSON": {ID: "a", Status: "SENT", Data: []byte("{")},
		"the limit is 524288":     {ID: "a", Status: "SENT", Data: asJSON(strings.Repeat("x", state.MaxData))},
	} {
		_, err := n.Report(t.Context(), report)
		fails(t, err, want)
		_, err = n.ReportMany(t.Context(), []state.Report{{ID: "b", Status: "SENT"}, report})
		fails(t, err, "reports[1].")
	}
	equal(t, n.count("pawl_state_records"), 0)
	n.send(state.Report{ID: "a", Status: "SENT", Data: []byte(`"` + strings.Repeat("<", state.MaxData-2) + `"`)}, "applied SENT 1")

	list := []string{"A", "B"}
	for want, def := range map[string]state.Definition{
		"or edges must be given":   {},
		`lists "A" twice`:          {Statuses: []string{"A", "B", "A"}},
		"one leads to B, C":        {Edges: map[string][]string{"A": {"B"}, "B": {"C"}, "C": {"B"}}},
		"statuses of 1 to 100":     {Statuses: []string{""}},
		"notify must not begin":    {Statuses: list, Notify: "pawl.x"},
		"park_for must be from":    {Statuses: list, ParkFor: -1},
		"table.name must be":       {Statuses: list, Table: &state.Table{Name: "t; DROP TABLE t", ID: "id", Status: "s"}},
		"table.id must be a col":   {Statuses: list, Table: &state.Table{Name: "t", ID: "id`", Status: "s"}},
		"a column of its own":      {Statuses: list, Table: &state.Table{Name: "t", ID: "id", Status: "ID"}},
		"has no value for B":       {Statuses: list, Table: &state.Table{Name: "t", ID: "id", Status: "s", Values: map[string]string{"A": "1"}}},
		"gives A and B the same v": {Statuses: list, Table: &state.Table{Name: "t", ID: "id", Status: "s", Values: map[string]string{"A": "1", "B": "1"}}},
	} {
		def.Name = "m"
		fails(t, def.Check(), want)
	}
}

func TestReportsJoinACallersTransaction(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := newNode(t, url, shipment)
		undo := errors.New("undo")
		err := n.store.Tx(t.Context(), func(tx *db.Tx) error {
			equal(t, brief(get(n.ReportTx(t.Context(), tx, state.Report{ID: "a", Status: "SENT"}))(t)), "applied SENT 1")
			equal(t, brief(get(n.ReportTx(t.Context(), tx, state.Report{ID: "a", Status: "PACKED"}))(t)), "stale SENT 1")
			return undo
		})
		equal(t, err, undo)
		n.report("a", "PACKED", "applied PACKED 1")

		tx := get(n.store.DB().BeginTx(t.Context(), nil))(t)
		defer tx.Rollback()
		results := get(n.ReportManyTx(t.Context(), tx, []state.Report{{ID: "a", Status: "SENT"}, {ID: "b", Status: "SENT", From: "PACKED"}}))(t)
		equal(t, brief(results[0])+", "+brief(results[1]), "applied SENT 2, conflict 0")
		must(t, tx.Commit())
		n.expectChanges("a", "PACKED", "SENT")
		equal(t, n.count("pawl_state_records"), 1)
		equal(t, string(asJSON(get(n.Counts(t.Context()))(t).ByStatus)), `{"CREATED":0,"DELIVERED":0,"PACKED":0,"SENT":1}`)
	})
}

func TestRepeatableReadSeesPastItsSnapshotAndLocksNoGaps(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.MySQL, testdb.MariaDB}, func(t *testing.T, url string) {
		n := newNode(t, url, shipment)
		n.report("c", "CREATED", "applied CREATED 1")
		tx := get(n.store.DB().BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead}))(t)
		defer tx.Rollback()
		exec(t, n.store.Join(tx), "SELECT COUNT(*) FROM pawl_state_records")
		n.report("c", "SENT", "applied SENT 2")
		results := get(n.ReportManyTx(t.Context(), tx, []state.Report{
			{ID: "c", Status: "PACKED"}, {ID: "m", Status: "PACKED"}, {ID: "t", Status: "SENT", From: "PACKED"},
		}))(t)
		equal(t, brief(results[0]), "stale SENT 2")
		for _, id := range []string{"b", "d", "n", "s", "z"} {
			n.report(id, "SENT", "applied SENT 1")
		}
		equal(t, n.Stats().Retries, 0)
	})
}

func TestAStuckRowIsParkedAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for name, def := range map[string]state.Definition{"own": shipment, "table": inTable(shipment)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testdb.Servers(t, func(t *testing.T, url string) {
				n := newEngine(t, url)
				createTable(t, n.store, "CREATED", "stuck", "free")
				n = n.with(def)
				get(n.ReportMany(t.Context(), []state.Report{{ID: "stuck", Status: "CREATED"}, {ID: "free", Status: "CREATED"}}))(t)
				tx := get(n.store.DB().BeginTx(t.Context(), nil))(t)
				defer tx.Rollback()
				get(n.ReportTx(t.Context(), tx, state.Report{ID: "stuck", Status: "PACKED"}))(t)

				answered := make(chan []state.Result, 1)
				go func() {
					results, _ := n.ReportMany(t.Context(), []state.Report{{ID: "stuck", Status: "SENT"}, {ID: "free", Status: "PACKED"}})
					answered <- results
				}()
				eventually(t, func() bool { return n.Stats().Retries > 0 })
				n.report("free", "SENT", "applied SENT 3")
				equal(t, len(answered), 0)
				results := <-answered
				equal(t, brief(results[0])+", "+brief(results[1]), "parked 0, applied PACKED 2")
				equal(t, n.Stats().Retries, 3)
				equal(t, n.audit()[0].Error, "another transaction holds the record's row")
				must(t, tx.Commit())
				n.advance(5 * time.Second)
				n.expect("stuck", "SENT", 3)
			})
		})
	}
}

func TestARecordThatIsBeingCreatedHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		n := newNode(t, url, shipment)
		tx := get(n.store.DB().BeginTx(t.Context(), nil))(t)
		defer tx.Rollback()
		get(n.ReportTx(t.Context(), tx, state.Report{ID: "stuck", Status: "PACKED"}))(t)
		answered := make(chan []state.Result, 1)
		go func() {
			results, _ := n.ReportMany(t.Context(), []state.Report{{ID: "stuck", Status: "SENT"}, {ID: "free", Status: "SENT"}})
			answered <- results
		}()
		eventually(t, func() bool { return n.count("pawl_state_records") == 1 })
		must(t, tx.Commit())
		results := <-answered
		equal(t, brief(results[0])+", "+brief(results[1]), "applied SENT 2, applied SENT 1")
	})
}

func TestAnUnknownCommitIsFoundOut(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		n := newNode(t, proxy.URL, shipment)
		proxy.LoseCommitReply("pawl_state_history")
		n.send(state.Report{ID: "a", Status: "CREATED", Version: new(int64(0))}, "applied CREATED 1")
		proxy.LoseCommitReply("pawl_state_witnesses")
		n.send(state.Report{ID: "a", Status: "SENT", From: "CREATED"}, "applied SENT 2")
		n.expectChanges("a", "CREATED", "SENT")
		equal(t, len(n.audit()), 0)

		proxy.SetDown(true)
		_, err := n.Report(t.Context(), state.Report{ID: "a", Status: "DELIVERED"})
		equal(t, backend.Passing(err), true)
		equal(t, n.Stats().Retries >= 3, true)
		proxy.SetDown(false)
		n.report("a", "DELIVERED", "applied DELIVERED 3")
	})
}

func TestTheAuditLogIsPagedAndExpires(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := newNode(t, url, shipment)
		other := n.with(payment)
		n.send(state.Report{ID: "old", Status: "SENT", From: "PACKED"}, "conflict 0")
		n.advance(29 * 24 * time.Hour)
		n.send(state.Report{ID: "new", Status: "SENT", From: "PACKED"}, "conflict 0")
		other.send(state.Report{ID: "new", Status: "PAID", From: "NEW"}, "conflict 0")
		list := func(filter state.AuditFilter) (found []string) {
			for page := (pawl.Page{Limit: 1}); ; {
				entries, next, err := state.Audit(t.Context(), n.client, filter, page)
				must(t, err)
				for _, e := range entries {
					found = append(found, e.ID+":"+e.Status)
				}
				if page.Cursor = next; next == "" {
					return found
				}
			}
		}
		equal(t, fmt.Sprint(list(state.AuditFilter{}), list(state.AuditFilter{Machine: "shipment"}), list(state.AuditFilter{Machine: "payment", ID: "new"})),
			"[new:PAID new:SENT old:SENT] [new:SENT old:SENT] [new:PAID]")
		equal(t, fmt.Sprint(list(state.AuditFilter{ID: "new"})), "[new:PAID new:SENT]")
		n.advance(2 * 24 * time.Hour)
		equal(t, fmt.Sprint(list(state.AuditFilter{})), "[new:PAID new:SENT]")
		n.advance(29 * 24 * time.Hour)
		equal(t, len(n.audit()), 0)
	})
}
