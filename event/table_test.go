package event_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/usertable"
)

// tableRig is a database with a user's table named log.
type tableRig struct {
	*testing.T
	store *db.Store
}

// lateEvening is 23:59:59.678 on the 1st in UTC, and the 2nd in Shanghai.
var lateEvening = time.Date(2026, 3, 1, 23, 59, 59, 678e6, time.UTC)

func (r tableRig) run(statements ...string) {
	r.Helper()
	for _, statement := range statements {
		if r.store.Backend().Kind == backend.Postgres {
			statement = strings.ReplaceAll(statement, "`", `"`)
		}
		if _, err := r.store.ExecContext(r.Context(), statement); err != nil {
			r.Fatalf("%s: %v", statement, err)
		}
	}
}

func (r tableRig) sink(columns map[string]string) event.Sink {
	r.Helper()
	zone, _ := time.LoadLocation("Asia/Shanghai")
	sink, err := event.ToTable(r.Context(), r.store, event.Table{Name: "log", Columns: columns, Zone: zone})
	if err != nil {
		r.Fatal(err)
	}
	return sink
}

func (r tableRig) write(sink event.Sink, events ...event.Event) error {
	return r.store.Tx(r.Context(), func(tx *db.Tx) error { return sink.Write(r.Context(), tx, events) })
}

// rows returns a query's answer, with | between columns and ; between rows.
func (r tableRig) rows(statement string) string {
	r.Helper()
	if r.store.Backend().Kind == backend.Postgres {
		statement = strings.ReplaceAll(statement, "`", `"`)
	}
	rows, err := r.store.QueryContext(r.Context(), statement)
	if err != nil {
		r.Fatal(err)
	}
	defer rows.Close()
	names, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		cells, texts := make([]any, len(names)), make([]string, len(names))
		for i := range cells {
			cells[i] = &sql.NullString{}
		}
		if err := rows.Scan(cells...); err != nil {
			r.Fatal(err)
		}
		for i, cell := range cells {
			if texts[i] = cell.(*sql.NullString).String; !cell.(*sql.NullString).Valid {
				texts[i] = "<null>"
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	if err := rows.Err(); err != nil {
		r.Fatal(err)
	}
	return strings.Join(lines, ";")
}

func (r tableRig) expect(statement, want string) {
	r.Helper()
	if got := r.rows(statement); got != want {
		r.Errorf("%s\n got %s\nwant %s", statement, got, want)
	}
}

func readWith(params string) event.Event {
	return event.Event{Topic: "read", Time: lateEvening, Params: json.RawMessage(params)}
}

func TestTableColumnsGetFieldsAndPaths(t *testing.T) {
	t.Parallel()
	kinds := []string{testdb.SQLite, testdb.Postgres, testdb.PgBouncer, testdb.MySQL, testdb.MariaDB}
	testdb.On(t, kinds, func(t *testing.T, url string) {
		r := tableRig{t, testdb.Open(t, url)}
		r.run("CREATE TABLE log (n BIGINT, `order` TEXT, `User Id` BIGINT, `select` TEXT, 商品 TEXT, items TEXT, dotted TEXT, whole TEXT, note VARCHAR(9) DEFAULT 'kept')")
		sink := r.sink(map[string]string{
			"n": "params.n", "order": "id", "User Id": "user_id", "select": "topic", "商品": "params.items[1].sku",
			"items": "params.items", "dotted": `params["a.b"].0`, "whole": "params",
		})
		full := readWith(`{"x":{"n":9},"\u006e":1, "items": [ {"sku":"a"}, {"sku":"书 \"\\,{NULL}?'"} ],"a.b":["NULL"]}`)
		full.ID, full.UserID = "e1", "9007199254740993"
		twice := readWith(`{"n":2,"items":[0,{"sku":"old"}],"items":7,"a.b":{"0":null}}`)
		if err := r.write(sink, full, twice, readWith(`{"n":3}`)); err != nil {
			t.Fatal(err)
		}
		r.expect("SELECT * FROM log ORDER BY n",
			`1|e1|9007199254740993|read|书 "\,{NULL}?'|[ {"sku":"a"}, {"sku":"书 \"\\,{NULL}?'"} ]|NULL|`+string(full.Params)+`|kept;`+
				`2|<null>|<null>|read|<null>|7|<null>|`+string(twice.Params)+`|kept;3|<null>|<null>|read|<null>|<null>|<null>|{"n":3}|kept`)

		// More rows, and more bytes, than one statement takes.
		r.run("DELETE FROM log")
		many := make([]event.Event, 5001)
		for i := range many {
			many[i] = readWith(fmt.Sprintf(`{"n":%d,"pad":%q}`, i, strings.Repeat("'", max(0, 60_000-400*i))))
		}
		if err := r.write(sink, many...); err != nil {
			t.Fatal(err)
		}
		r.expect("SELECT COUNT(DISTINCT n), COUNT(*), MAX(n) FROM log", "5001|5001|5000")
	})
}

// misfit stands for what is stored when the event is refused. A value of "" is the event's time.
const misfit = "<misfit>"

// columnCases are for SQLite, PostgreSQL, MySQL and MariaDB, by the letters s, p, m and a.
var columnCases = []struct {
	on, column string
	stored     map[string]string
}{
	{"spma", "BIGINT", map[string]string{
		"9223372036854775807": "9223372036854775807", `"-42"`: "-42", "1.20e2": "120", "-0": "0", "true": "1", "": "1772409599678",
		"9223372036854775808": misfit, "1.5": misfit, `"7abc"`: misfit, `"007"`: misfit, `""`: misfit, "[1]": misfit, "1e999999999": misfit,
	}},
	{"spma", "INTEGER", map[string]string{"": "1772409599", "false": "0", "null": "<null>"}},
	{"pma", "SMALLINT", map[string]string{"-32768": "-32768", "32768": misfit, "": misfit}},
	{"ma", "BIGINT UNSIGNED", map[string]string{"18446744073709551615": "18446744073709551615", "18446744073709551616": misfit, "-1": misfit}},
	{"ma", "BIT(1)", map[string]string{"true": "\x01", "2": misfit}},
	{"spma", "DECIMAL(6,2)", map[string]string{"19.99": "19.99", `"-0.050"`: "-0.05", "1999e-2": "19.99", "19.999": misfit, "10000": misfit}},
	{"pma", "DECIMAL(40,10)", map[string]string{"123456789012345678901234567890.0123456789": "123456789012345678901234567890.0123456789"}},
	{"s", "DECIMAL(40,10)", map[string]string{"123456789012345678901234567890.0123456789": misfit}},
	{"p", "NUMERIC", map[string]string{"1e30": "1" + strings.Repeat("0", 30), "0.1234567890123456789012": "0.1234567890123456789012", `"NaN"`: misfit}},
	{"spma", "DOUBLE PRECISION", map[string]string{"0.1": "0.1", "9007199254740993": misfit, "1e400": misfit, "1e-400": misfit}},
	{"pma", "FLOAT4", map[string]string{"0.1": "0.1", "16777217": misfit}},
	{"ma", "FLOAT(5,2)", map[string]string{"1.25": "1.25", "1.255": misfit}},
	{"p", "BOOLEAN", map[string]string{"true": "true", "0": "false", "2": misfit, `"yes"`: misfit}},
	{"sma", "BOOLEAN", map[string]string{"true": "1", "false": "0", `"yes"`: misfit}},
	{"spma", "VARCHAR(4)", map[string]string{`"四个字😀"`: "四个字😀", `"007"`: "007", "1.50": "1.50", "true": "true", `"12345"`: misfit, `"1234 "`: misfit}},
	{"spma", "TEXT", map[string]string{"": "2026-03-02T07:59:59.678+08:00", `""`: "", `"\\N\t\r\n\\.\n"`: "\\N\t\r\n\\.\n", `"a\u0000"`: misfit, `"\ud800"`: misfit}},
	{"spma", "VARCHAR(4) NOT NULL", map[string]string{"null": misfit}},
	{"spma", "INTEGER CHECK (v < 5)", map[string]string{"4": "4", "5": misfit}},
	{"ma", "VARCHAR(9) CHARACTER SET utf8mb3", map[string]string{`"字"`: "字", `"😀"`: misfit}},
	{"ma", "TINYTEXT", map[string]string{`"` + strings.Repeat("字", 86) + `"`: misfit}},
	{"ma", "ENUM('a', '3')", map[string]string{"3": "3", `"a"`: "a", "1": misfit, `"A"`: misfit}},
	{"p", "UUID", map[string]string{`"123E4567-e89b-12d3-a456-426614174000"`: "123e4567-e89b-12d3-a456-426614174000", `"x"`: misfit}},
	{"p", "INET", map[string]string{`"10.0.0.1"`: "10.0.0.1/32", `"x"`: misfit}},
	{"p", "BYTEA", map[string]string{`"\\x"`: `\x5c78`}},
	{"s", "STRING", map[string]string{`"a1"`: "a1", `"12"`: "12", `"007"`: misfit, `" 1e3"`: misfit}},
	{"s", "", map[string]string{`"007"`: "007", "1.5": "1.5", "12345678901234567890123": misfit}},
	{"spma", "JSON", map[string]string{`{"a": [1, 0.1, 18446744073709551615]}`: `{"a": [1, 0.1, 18446744073709551615]}`, `"a\"b"`: `"a\"b"`, "12": "12"}},
	{"spa", "JSON", map[string]string{"[12345678901234567890123]": "[12345678901234567890123]"}},
	{"m", "JSON", map[string]string{"[12345678901234567890123]": misfit, `["12345678901234567890123"]`: `["12345678901234567890123"]`}},
	{"p", "JSONB", map[string]string{`{"a":0.10}`: `{"a": 0.10}`, `["\u0000"]`: misfit}},
	{"spma", "DATE", map[string]string{"": "2026-03-02", `"2026-01-31"`: "2026-01-31", `"2026-02-31"`: misfit, `"20260131"`: misfit}},
	{"ma", "DATETIME", map[string]string{
		"": "2026-03-02 07:59:59", `"2026-01-01T00:00:00Z"`: "2026-01-01 08:00:00", `"2026-01-01 00:00:00"`: "2026-01-01 00:00:00",
		"1772409599678": "2026-03-02 07:59:59", "true": misfit, "999999999999999999": misfit,
	}},
	{"sma", "DATETIME(3)", map[string]string{"": "2026-03-02 07:59:59.678"}},
	{"p", "TIMESTAMP", map[string]string{"": "2026-03-02 07:59:59.678"}},
	{"p", "TIMESTAMP(0)", map[string]string{"": "2026-03-02 07:59:59"}},
	{"pma", "TIME(1)", map[string]string{"": "07:59:59.6"}},
	{"pma", instantColumn, map[string]string{"": "1772409599678", `"2026-01-01 08:00:00"`: "1767225600000"}},
	{"ma", "TIMESTAMP NULL", map[string]string{`"2200-01-01"`: misfit}},
}

const instantColumn = "TIMESTAMP(3) NULL"

func TestAValueIsStoredUnchangedOrNotAtAll(t *testing.T) {
	t.Parallel()
	for letter, kind := range map[string]string{"s": testdb.SQLite, "p": testdb.Postgres, "m": testdb.MySQL, "a": testdb.MariaDB} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			url := testdb.URL(t, kind)
			if letter == "m" || letter == "a" { // which then cut and round without an error
				url += "?sql_mode=%27%27&time_zone=%27-03:30%27"
			}
			r := tableRig{t, testdb.Open(t, url)}
			for _, c := range columnCases {
				if strings.Contains(c.on, letter) {
					r.checkColumn(c.column, c.stored)
				}
			}
		})
	}
}

// copied is enough rows for PostgreSQL to get them by COPY.
const copied = 100

// batchSizes has one for each way of sending rows. MySQL is laxer with two than with one.
func (r tableRig) batchSizes() []int {
	if r.store.Backend().Copies {
		return []int{2, copied}
	}
	return []int{2}
}

func TestALargeBatchObeysRulesAndViewsInAnyTransaction(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.Postgres}, func(t *testing.T, url string) {
		r := tableRig{t, testdb.Open(t, url)}
		events := slices.Repeat([]event.Event{readWith("1")}, copied)
		r.run("CREATE TABLE kept (v BIGINT)")
		for _, definition := range []string{
			"CREATE VIEW log AS SELECT v FROM kept",
			"DROP VIEW log; CREATE TABLE log (v BIGINT); CREATE RULE away AS ON INSERT TO log DO INSTEAD INSERT INTO kept VALUES (NEW.v)",
		} {
			r.run(definition, "DELETE FROM kept")
			if err := r.write(r.sink(map[string]string{"v": "params"}), events...); err != nil {
				t.Fatal(err)
			}
			r.expect("SELECT COUNT(*) FROM kept", fmt.Sprint(copied))
		}

		r.run("DROP RULE away ON log", "DROP TABLE log", "CREATE TABLE log (v BIGINT)")
		sink, pool := r.sink(map[string]string{"v": "params"}), get(sql.Open("pgx", url))(t)
		defer pool.Close()
		tx := get(pool.BeginTx(t.Context(), nil))(t)
		if err := errors.Join(sink.Write(t.Context(), r.store.Join(tx), events), tx.Commit()); err != nil {
			t.Fatal(err)
		}
		r.expect("SELECT COUNT(*) FROM log", fmt.Sprint(copied))
	})
}

func (r tableRig) checkColumn(column string, stored map[string]string) {
	read := [...]string{backend.SQLite: "CAST(v AS TEXT)", backend.Postgres: "v::text", backend.MySQL: "v"}[r.store.Backend().Kind]
	if column == instantColumn && read == "v" {
		read = "ROUND(UNIX_TIMESTAMP(v) * 1000)"
	} else if column == instantColumn {
		column, read = "TIMESTAMPTZ", "(extract(epoch FROM v) * 1000)::bigint"
	}
	r.run("DROP TABLE IF EXISTS log", "CREATE TABLE log (v "+column+")")
	ofParams, ofTime := r.sink(map[string]string{"v": "params.v"}), r.sink(map[string]string{"v": "timestamp"})
	for value, want := range stored {
		sink := ofParams
		if value == "" {
			sink = ofTime
		}
		for _, rows := range r.batchSizes() {
			err := r.write(sink, slices.Repeat([]event.Event{readWith(`{"v":` + value + `}`)}, rows)...)
			got := r.rows("SELECT " + read + " FROM log LIMIT 1")
			if errors.Is(err, usertable.ErrMisfit) && got == "" {
				got = misfit
			}
			if got != want {
				r.Errorf("%d of %.60s in %s are %q, want %q (%v)", rows, value, column, got, want, err)
			}
			if err == nil {
				r.run("DELETE FROM log")
			}
		}
	}
}

func TestATimestampColumnLeavesDefaultsInTheConnectionsZone(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.MySQL, testdb.MariaDB}, func(t *testing.T, url string) {
		r := tableRig{t, testdb.Open(t, url+"?time_zone=%27%2B05:45%27")}
		r.run("CREATE TABLE log (v TIMESTAMP NULL, made DATETIME DEFAULT CURRENT_TIMESTAMP)")
		if err := r.write(r.sink(map[string]string{"v": "timestamp"}), readWith("1")); err != nil {
			t.Fatal(err)
		}
		r.expect("SELECT UNIX_TIMESTAMP(v), ABS(TIMESTAMPDIFF(MINUTE, made, NOW())) < 5 FROM log", "1772409599|1")
	})
}

func TestATableIsCheckedBeforeItIsUsed(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		r := tableRig{t, testdb.Open(t, url)}
		r.run("CREATE TABLE log (a INTEGER NOT NULL, b INTEGER, c INTEGER GENERATED ALWAYS AS (b + 1) STORED)")
		type columns = map[string]string
		for want, table := range map[string]event.Table{
			"does not exist":            {Name: "missing", Columns: columns{"a": "id"}},
			"has no column d":           {Name: "log", Columns: columns{"a": "id", "d": "id"}},
			"a of log is NOT NULL":      {Name: "log", Columns: columns{"b": "id"}},
			"c of log is generated":     {Name: "log", Columns: columns{"a": "id", "c": "id"}},
			"is named twice":            {Name: "log", Columns: columns{"a": "id", "A": "id"}},
			"only in another database":  {Name: "log", Columns: columns{"a": "key"}},
			"columns.a must be id":      {Name: "log", Columns: columns{"a": "params..x"}},
			"columns.b must be id":      {Name: "log", Columns: columns{"b": "paramsx"}},
			"must be a column's name":   {Name: "log", Columns: columns{"a`) --": "id"}},
			"must map at least one":     {Name: "log"},
			"name must be a table's na": {Name: "log; DROP", Columns: columns{"a": "id"}},
		} {
			if _, err := event.ToTable(t.Context(), r.store, table); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if err := (event.Table{Name: "log", Columns: columns{"a": "id"}}).Verify(t.Context(), r.store); err != nil {
			t.Error(err)
		}
		r.expect("SELECT COUNT(*) FROM log", "0")
	})
}

func TestEventsAreNotBlamedForTheirTable(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		r := tableRig{t, testdb.Open(t, url)}
		r.run("CREATE TABLE log (v VARCHAR(2) UNIQUE)")
		sink := r.sink(map[string]string{"v": "params"})
		if err := r.write(sink, readWith("1"), readWith("1")); !errors.Is(err, usertable.ErrMisfit) {
			t.Errorf("a broken constraint: got %v", err)
		}
		for _, changed := range []string{"", "(w TEXT)", "(v VARCHAR(2), w INTEGER NOT NULL)"} {
			if r.run("DROP TABLE IF EXISTS log"); changed != "" {
				r.run("CREATE TABLE log " + changed)
			}
			for _, value := range []string{"1", "123"} {
				if err := r.write(sink, readWith(value)); err == nil || errors.Is(err, usertable.ErrMisfit) {
					t.Errorf("%s into log%s: got %v", value, changed, err)
				}
			}
		}
		r.run("DROP TABLE log", "CREATE TABLE log (v VARCHAR(3))")
		if err := r.write(sink, readWith("123")); err != nil {
			if errors.Is(err, usertable.ErrMisfit) || r.write(sink, readWith("123")) != nil {
				t.Errorf("after the column was widened: %v", err)
			}
		}
		r.expect("SELECT v FROM log", "123")
	})
}
