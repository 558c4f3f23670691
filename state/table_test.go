package state_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/state"
)

// forKind chooses among the forms for SQLite, PostgreSQL and MySQL.
func (n node) forKind(forms ...string) string { return forms[n.store.Backend().Kind] }

func (n node) outcomes(status string, ids ...string) string {
	n.t.Helper()
	var reports []state.Report
	for _, id := range ids {
		reports = append(reports, state.Report{ID: id, Status: status})
	}
	var outcomes []string
	for _, result := range get(n.ReportMany(n.t.Context(), reports))(n.t) {
		outcomes = append(outcomes, string(result.Outcome))
	}
	return strings.Join(outcomes, " ")
}

func TestNumbersInAUsersTable(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.SQLite, testdb.Postgres, testdb.PgBouncer, testdb.MySQL, testdb.MariaDB}, func(t *testing.T, url string) {
		n := newEngine(t, url)
		order := n.forKind(`"order"`, `"order"`, "`order`")
		exec(t, n.store, "CREATE TABLE "+order+" (ref "+n.forKind("INTEGER", "INT", "INT(5) ZEROFILL")+
			" PRIMARY KEY, status SMALLINT, version BIGINT, touched TIMESTAMP NULL)")
		exec(t, n.store, "INSERT INTO "+order+" (ref, status, version) VALUES (0, 0, 1), (7, 0, 5), (8, 0, NULL), (9, NULL, 1), (10, 42, 1), (11, 0, 9007199254740993)")
		n = n.with(inTable(shipment, func(table *state.Table) {
			table.Name, table.Touch = "order", "touched"
			table.Values = map[string]string{"CREATED": "0", "PACKED": "1", "SENT": "2", "DELIVERED": "3"}
		}))
		equal(t, n.outcomes("SENT", "7abc", "007", "7 ", "7.0", "abc", "99999999999", "8", "9", "10"),
			"invalid invalid invalid invalid invalid parked applied conflict conflict")
		_, err := n.Report(t.Context(), state.Report{ID: "007", Status: "SENT"})
		fails(t, err, "id must be a whole number")
		_, err = n.Get(t.Context(), "7abc")
		equal(t, errors.Is(err, pawl.ErrNotFound), true)
		n.expect("0", "CREATED", 1)
		n.expect("7", "CREATED", 5)
		n.expect("8", "SENT", 1)
		equal(t, n.report("10", "SENT", "conflict 42 1").Reason, `the stored status "42" is not one of the machine's`)
		equal(t, n.count(order+" WHERE touched IS NOT NULL"), 1)

		get(n.ReportMany(t.Context(), []state.Report{
			{ID: "7", Status: "PACKED"}, {ID: "7", Status: "SENT"}, {ID: "8", Status: "DELIVERED"}, {ID: "11", Status: "PACKED"},
		}))(t)
		n.expect("7", "SENT", 7)
		n.expect("8", "DELIVERED", 2)
		n.expect("11", "PACKED", 9007199254740994)
		n.expectChanges("7", "PACKED", "SENT")

		exec(t, n.store, "UPDATE "+order+" SET status = 0 WHERE ref = 7") // as another program might, version and all
		n.report("7", "PACKED", "applied PACKED 8")
		counts := get(n.Counts(t.Context()))(t)
		equal(t, fmt.Sprint(counts.ByStatus, counts.Unknown, counts.Partial), "map[CREATED:1 DELIVERED:1 PACKED:2 SENT:0] 2 false")
	})
}

func TestLookAlikeIDsAreOtherRows(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := newEngine(t, url)
		if n.store.Backend().Kind == backend.Postgres {
			exec(t, n.store, "CREATE TYPE progress AS ENUM ('CREATED', 'PACKED', 'SENT', 'DELIVERED')")
		}
		exec(t, n.store, "CREATE TABLE things ("+n.forKind("ref TEXT COLLATE NOCASE, status TEXT", "ref CHAR(10), status progress",
			"ref VARCHAR(10) CHARACTER SET latin1, status ENUM('CREATED', 'PACKED', 'SENT', 'DELIVERED')")+")")
		exec(t, n.store, "INSERT INTO things VALUES ('abc', 'CREATED'), ('ABC', 'CREATED'), ('two', 'CREATED'), ('two', 'CREATED'), ('é', 'CREATED'), ('o''k', 'CREATED')")
		def := inTable(shipment, func(table *state.Table) { table.Version = "" })
		equal(t, len(get(def.CheckTable(t.Context(), n.store))(t)), 1)
		n = n.with(def)
		equal(t, n.outcomes("PACKED", "abc", "Abc", "ABC ", "two", "e", "é", "😀", "a\x00", "o'k"),
			"applied parked parked conflict parked applied parked invalid applied")
		n.expect("ABC", "CREATED", 0)
		equal(t, n.count("things WHERE status = 'PACKED'"), 3)

		get(n.ReportMany(t.Context(), []state.Report{{ID: "abc", Status: "SENT", Version: new(int64(1))}, {ID: "ABC", Status: "DELIVERED"}}))(t)
		n.expect("abc", "SENT", 2)
		n.expect("ABC", "DELIVERED", 1)
		n.expectChanges("abc", "PACKED", "SENT")
	})
}

func TestUUIDsAndLongNumbersAsIDs(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.Postgres, testdb.MariaDB}, func(t *testing.T, url string) {
		const id = "0198c2f3-7a10-4c4e-9f6b-2d5e8a1b3c4d"
		n := newEngine(t, url)
		exec(t, n.store, "CREATE TABLE things (ref UUID PRIMARY KEY, number DECIMAL(20), status VARCHAR(20), version INT, touched BIGINT)")
		exec(t, n.store, "INSERT INTO things VALUES ('"+id+"', 18446744073709551614, 'CREATED', 1, 0), ('"+id[:35]+"e', 18446744073709551615, 'CREATED', 1, 0)")
		n = n.with(inTable(shipment, func(table *state.Table) { table.Touch = "touched" }))
		equal(t, n.outcomes("PACKED", "nonsense", strings.ToUpper(id), id), "invalid applied stale")
		n.expectChanges(id, "PACKED")
		equal(t, get(query.Value[int64](t.Context(), n.store, "SELECT MAX(touched) FROM things"))(t) > 1e12, true)

		byNumber := inTable(shipment, func(table *state.Table) { table.ID = "number" })
		byNumber.Name = "numbered"
		n.with(byNumber).report("18446744073709551615", "SENT", "applied SENT 2")
		n.expect(id, "PACKED", 2)
	})
}

func TestATableThatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		n := newEngine(t, url)
		exec(t, n.store, "CREATE TABLE things (ref VARCHAR(9) PRIMARY KEY, status VARCHAR(20), version INT, code INT, tiny VARCHAR(3), price FLOAT)")
		cases := map[string]func(*state.Table){
			"the table nothing does not exist":     func(table *state.Table) { table.Name = "nothing" },
			"has no column id: it has ref, status": func(table *state.Table) { table.ID = "id" },
			"must hold integers":                   func(table *state.Table) { table.Version = "price" },
			"values must say how to store CREATED": func(table *state.Table) { table.Status = "code" },
			"cache cannot be used":                 func(table *state.Table) { table.Cache, table.Store = true, testdb.Open(t, url) },
		}
		if n.store.Backend().Kind != backend.SQLite {
			cases["at most 3 characters"] = func(table *state.Table) { table.Status = "tiny" }
		}
		if n.store.Backend().Kind == backend.MySQL {
			exec(t, n.store, "CREATE TABLE loose (ref INT, status TEXT, version INT) ENGINE=MyISAM")
			cases["convert it to InnoDB"] = func(table *state.Table) { table.Name = "loose" }
		}
		for want, change := range cases {
			_, err := state.New(t.Context(), n.client, inTable(shipment, change))
			fails(t, err, want)
		}
		schema := get(query.Value[string](t.Context(), n.store, n.forKind("SELECT 'main'", "SELECT current_schema()", "SELECT DATABASE()")))(t)
		qualified := inTable(shipment, func(table *state.Table) { table.Name, table.ID = schema+".things", "REF" })
		equal(t, len(get(qualified.CheckTable(t.Context(), n.store))(t)), 0)
		n.with(qualified).report("a", "SENT", "parked 0")
	})
}
