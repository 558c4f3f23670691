package usertable

import (
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/testdb"
)

func TestStatementFindsOnlyParameters(t *testing.T) {
	for _, c := range []struct {
		kind         backend.Kind
		text, native string
	}{
		{backend.SQLite, `SELECT :key, ':x', 'it''s :x', ":x", [:x], 'a\', :infoId; -- :x`, `SELECT ?, ':x', 'it''s :x', ":x", [:x], 'a\', ?`},
		{backend.SQLite, "SELECT /* :x ' */ :key -- :x ?\n, :KEY", "SELECT /* :x ' */ ? -- :x ?\n, ?"},
		{backend.MySQL, "SELECT 'a\\' :x', \"\\\" :x\", `:x`, @n := 1--:key # :x", "SELECT 'a\\' :x', \"\\\" :x\", `:x`, @n := 1--? # :x"},
		{backend.Postgres, `SELECT :key::int, 'a\', E'\' :x', $$ :x $$, $q$ $$ :x $q$,:key`, `SELECT  $1::int, 'a\', E'\' :x', $$ :x $$, $q$ $$ :x $q$, $2`},
		{backend.Postgres, `SELECT /* /* */ :x */ a[1:n], a[lo:hi], a[:key], doc ? 'k', 标题 FROM t`, `SELECT /* /* */ :x */ a[1:n], a[lo:hi], a[ $1], doc ? 'k', 标题 FROM t`},
	} {
		s, err := ParseStatement(c.kind, c.text, "key", "info_id")
		if err != nil || s.native != c.native {
			t.Errorf("%s: %s became %+v, %v", c.kind, c.text, s, err)
		}
	}
}

func TestStatementRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT :titel":        "unknown parameter :titel; there are :key",
		"SELECT 1; SELECT 2":   "one statement",
		"SELECT 'open":         "never closed",
		"SELECT 1 /* open":     "never closed",
		" -- nothing":          "must be a SQL statement",
		"commit":               "transaction",
		"SELECT ?, $1 FROM it": "as :name",
	} {
		for _, kind := range []backend.Kind{backend.SQLite, backend.Postgres, backend.MySQL} {
			if _, err := ParseStatement(kind, text, "key"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %s gave %v, want %q", kind, text, err, want)
			}
		}
	}
}

func TestStatementBindsText(t *testing.T) {
	kinds := []string{testdb.SQLite, testdb.Postgres, testdb.PgBouncer, testdb.MySQL, testdb.MariaDB}
	testdb.On(t, kinds, func(t *testing.T, url string) {
		ctx, store := t.Context(), testdb.Open(t, url)
		parse := func(text string) *Statement {
			s, err := ParseStatement(store.Backend().Kind, text, "n", "text")
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
		values := Values{"n": "7", "text": `'); DROP TABLE notes; -- \ ? :n $1 你好😀`}
		insert := parse("INSERT INTO notes VALUES (:n, :text, 'why? :n {lock}')")
		for _, s := range []*Statement{parse("CREATE TABLE notes (n INTEGER, a TEXT, b TEXT)"), insert} {
			if err := s.Exec(ctx, store, values); err != nil {
				t.Fatal(err)
			}
		}
		verify := func(s *Statement) error { return store.Tx(ctx, func(tx *db.Tx) error { return s.Verify(ctx, tx) }) }
		if good, bad := verify(insert), verify(parse("UPDATE notes SET a = :text WHERE missing = :n")); good != nil || bad == nil {
			t.Errorf("verifying gave %v and %v", good, bad)
		}
		var got []string
		err := parse("SELECT a, b FROM notes WHERE n = :n").Query(ctx, store, values, func(_ []string, scan func(...any) error) error {
			got = append(got, "", "")
			return scan(&got[0], &got[1])
		})
		if err != nil || !slices.Equal(got, []string{values["text"], "why? :n {lock}"}) {
			t.Errorf("read %q, %v", got, err)
		}
	})
}
