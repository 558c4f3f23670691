package table

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/testdb"
)

type sample struct{ declared, literal, want string }

var samples = [...][]sample{
	backend.SQLite: {
		{"DECIMAL(10,2)", "12.50", `"12.5"`},
		{"DECIMAL(10,2)", "12", `"12"`},
		{"REAL", "0.1", `0.1`},
		{"BOOLEAN", "TRUE", `true`},
		{"DATE", "'0000-00-00'", `"0000-00-00"`},
		{"DATETIME", "'2024-02-29 23:59:59.120+08:00'", `"2024-02-29 23:59:59.120+08:00"`},
		{"BLOB", "x'00ff'", `"AP8="`},
		{"BLOB", "x''", `""`},
	},
	backend.Postgres: {
		{"NUMERIC(40,10)", "123456789012345678901234567890.01", `"123456789012345678901234567890.0100000000"`},
		{"REAL", "0.1", `0.1`},
		{"FLOAT8", "'-Infinity'", `"-Infinity"`},
		{"FLOAT8", "'NaN'", `"NaN"`},
		{"BOOLEAN", "TRUE", `true`},
		{"DATE", "'0001-01-01'", `"0001-01-01"`},
		{"TIMESTAMP", "'2024-02-29 23:59:59.123456'", `"2024-02-29T23:59:59.123456"`},
		{"TIMESTAMPTZ", "'2024-03-01 07:00:00+08'", `"2024-02-29T23:00:00Z"`},
		{"TIMESTAMPTZ", "'infinity'", `"infinity"`},
		{"TIME", "'23:59:59.5'", `"23:59:59.5"`},
		{"BYTEA", `'\x00ff'`, `"AP8="`},
		{"JSONB", "'[12345678901234567890.10]'", `[12345678901234567890.10]`},
		{"UUID", "'6f1c0a52-7d3e-4b8a-9c21-0e5d4f3a2b10'", `"6f1c0a52-7d3e-4b8a-9c21-0e5d4f3a2b10"`},
		{"INT[]", "'{1,2}'", `"{1,2}"`},
	},
	backend.MySQL: {
		{"DECIMAL(40,10)", "123456789012345678901234567890.01", `"123456789012345678901234567890.0100000000"`},
		{"BIGINT UNSIGNED", "18446744073709551615", `"18446744073709551615"`},
		{"BIGINT UNSIGNED", "7", `7`},
		{"INT(6) ZEROFILL", "42", `42`},
		{"FLOAT", "0.1", `0.1`},
		{"FLOAT", "123456.7", `123456.7`}, // the server's text has six digits
		{"FLOAT(10,2)", "19.95", `19.95`},
		{"BOOLEAN", "TRUE", `1`},
		{"BIT(9)", "b'100000001'", `257`},
		{"DATE", "'0000-00-00'", `"0000-00-00"`},
		{"DATETIME", "'0000-00-00 00:00:00'", `"0000-00-00T00:00:00"`},
		{"DATETIME(6)", "'2024-02-29 23:59:59.123456'", `"2024-02-29T23:59:59.123456"`},
		{"TIMESTAMP NULL", "'2024-02-29 23:59:59'", `"2024-02-29T23:59:59"`},
		{"TIME", "'-838:59:59'", `"-838:59:59"`},
		{"BLOB", "x'00ff'", `"AP8="`},
		{"VARBINARY(4)", "'ab'", `"YWI="`},
		{"VARCHAR(4) COLLATE utf8mb4_bin", "'ab'", `"ab"`},
		{"ENUM('a','b')", "'b'", `"b"`},
	},
}

var commonSamples = []sample{
	{"BIGINT", "9007199254740991", `9007199254740991`},
	{"BIGINT", "-9223372036854775807", `"-9223372036854775807"`},
	{"INT", "NULL", `null`},
	{"TEXT", `'<订单> "🎉" '`, `"<订单> \"🎉\" "`},
	{"TEXT", "'12'", `"12"`},
	{"JSON", `'{"n": 9007199254740993}'`, `{"n": 9007199254740993}`},
}

func TestValuesArriveExactly(t *testing.T) {
	each(t, checkValues)
	t.Run("with parseTime", func(t *testing.T) {
		r := newRig(t, testdb.URL(t, testdb.SQLite), testdb.URL(t, testdb.MySQL))
		r.tableURL += "?parseTime=true"
		checkValues(r)
	})
}

func checkValues(r *rig) {
	all := append(commonSamples[:len(commonSamples):len(commonSamples)], samples[r.kind()]...)
	columns, literals := []string{"id INT PRIMARY KEY", r.by("`a (b).c`", `"a (b).c"`, "`a (b).c`") + " INT"}, []string{"1", "2"}
	for i, s := range all {
		columns, literals = append(columns, fmt.Sprintf("c%d %s", i, s.declared)), append(literals, s.literal)
	}
	r.exec("CREATE TABLE kinds ("+strings.Join(columns, ", ")+")", "INSERT "+r.by("", "", "IGNORE")+" INTO kinds VALUES ("+strings.Join(literals, ", ")+")")
	// On MySQL the include is prepared, for its FLOAT, and so uses the other protocol.
	r.start(Source{Name: "kinds", To: []Destination{{Queue: "oms"}}, Table: Config{Name: "kinds", Key: "id", Start: All, Include: map[string]string{
		"children": "SELECT * FROM kinds WHERE id = :key",
	}}})
	r.poll()
	payload := r.take("oms", "1")[0].Payload
	var row map[string]json.RawMessage
	var included struct{ Children []map[string]json.RawMessage }
	r.ok(json.Unmarshal(payload, &row))
	r.ok(json.Unmarshal(payload, &included))
	equal(r, string(row["a (b).c"]), "2")
	isMariaDB := r.kind() == backend.MySQL && strings.Contains(r.text("SELECT VERSION()"), "MariaDB")
	for place, members := range map[string]map[string]json.RawMessage{"row": row, "include": included.Children[0]} {
		for i, s := range all {
			if s.declared == "JSON" && isMariaDB && place != "row" {
				s.want = fmt.Sprintf("%q", s.want)
			}
			if got := string(members[fmt.Sprint("c", i)]); got != s.want {
				r.t.Errorf("%s: the %s %s is %s, want %s", place, s.declared, s.literal, got, s.want)
			}
		}
	}
}
