//go:build unix

package main

import (
	"fmt"
	"testing"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/state"
)

func TestStatusesInATableOfAnotherDatabase(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		u, there := newUser(t), testdb.Open(t, url)
		configure := func(machine string) {
			u.write("pawl.yaml", fmt.Sprintf(`states:
  transaction:
    table: {database: %q, name: transactions, id: ref, status: status, version: version, values: {CREATED: 0, PAID: 1}}
    %s
`, url, machine))
		}
		configure("edges: {CREATED: [PAID], PAID: [CREATED]}")
		contains(t, u.fails("check"), "line 4", "states.transaction.edges must have no cycle")
		configure("statuses: [CREATED, PAID]")
		contains(t, u.fails("check"), "the table transactions does not exist")
		contains(t, u.fails("serve"), "machine transaction: the table transactions does not exist")
		for _, statement := range []string{"CREATE TABLE transactions (ref BIGINT, status INT, version INT)", "INSERT INTO transactions VALUES (7, 0, 3)"} {
			_, err := there.ExecContext(t.Context(), statement)
			must(t, err)
		}
		contains(t, u.pawl("check"), "table of transaction", "no index begins with ref")

		result := post[state.Result](u.serve(), "/v1/states/transaction/7", `{"status":"PAID"}`)
		stored, err := query.Value[int](t.Context(), there, "SELECT status * 10 + version FROM transactions")
		if result.Outcome != state.Applied || result.Version != 4 || stored != 14 {
			t.Error(result, stored, err)
		}
	})
}
