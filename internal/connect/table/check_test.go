package table

import (
	"strings"
	"testing"
)

func TestCheckCountsAndNamesWhatIsWrong(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("INSERT INTO orders (id, kind, v, status) VALUES (1, 1, 1, 'DONE'), (2, 0, 2, 'DONE'), (3, 1, 3, 'NEW')",
			"CREATE UNIQUE INDEX pairs ON orders (kind, v)", "ALTER TABLE orders ADD COLUMN weight FLOAT")
		check := func(change func(*Source)) string {
			source := orders(Destination{Queue: "oms"}, Destination{Queue: "factory", Where: "kind = 1"})
			source.Store = r.legacy
			change(&source)
			report, err := Check(r.ctx, source, r.legacy)
			if err != nil {
				return err.Error()
			}
			return report
		}
		include := func(statement string) func(*Source) {
			return func(s *Source) { s.Table.Include = map[string]string{"parts": statement} }
		}
		equal(r, check(func(*Source) {}), "2 rows of orders match already: 2 will be sent to oms, 1 will be sent to factory")
		for i, c := range []struct {
			change func(*Source)
			want   string
		}{
			{func(s *Source) { s.Table.Start = Now }, "2 will be passed over for oms"},
			{func(s *Source) { s.Table.Key, s.Table.Cursor = "v", "seq" }, "; no unique index keeps v unique; no index begins with the cursor seq"},
			{func(s *Source) { s.Table.Name = "ordres" }, "table.name is wrong: the table ordres does not exist"},
			{func(s *Source) { s.Table.Key = "kind" }, `table.key is not unique: 2 rows have the kind "1"`},
			{func(s *Source) { s.Table.Key = "seq" }, "table.key is NULL in a row that matches"},
			{func(s *Source) { s.Table.Key = "weight" }, "table.key must be a column of whole numbers"},
			{func(s *Source) { s.Table.Version = "rev" }, "table.version is wrong: the table orders has no column rev"},
			{func(s *Source) { s.Table.Columns = []string{"id", "total"} }, "table.columns[1] is wrong: the table orders has no column total"},
			{func(s *Source) { s.Table.Columns = []string{"id", "ID"} }, "table.columns[1] must name a column that is not listed yet"},
			{func(s *Source) { s.Table.Where = "state = 1" }, "table.where was refused by the database"},
			{func(s *Source) { s.Table.Where = "kind = 1) OR (kind = 2" }, "table.where was refused by the database"},
			{func(s *Source) { s.Table.Where = "1 = 1; DELETE FROM orders" }, "table.where must be one SQL condition"},
			{func(s *Source) { s.To[1].Where = "id = :key" }, "to[1].where must be one SQL condition, with no parameters"},
			{func(s *Source) { s.To[1].OnFail = "UPDATE orders SET oops = :error WHERE id = :key" }, "to[1].on_fail was refused by the database"},
			{func(s *Source) { s.To[0].OnDone = "UPDATE orders SET note = :error WHERE id = :key" }, "to[0].on_done has the unknown parameter :error"},
			{func(s *Source) { s.To[0].OnDone = "UPDATE orders SET kind = 2" }, "to[0].on_done must use :key"},
			{include("SELECT * FROM nowhere"), "table.include.parts was refused by the database"},
			{include("DELETE FROM orders"), "table.include.parts must be a SELECT"},
			{include("SELECT a.id, b.id FROM orders a, orders b"), "table.include.parts has two columns named id"},
			{func(s *Source) { s.Table.Include = map[string]string{"note": "SELECT 1"} }, "table.include.note has the name of a column"},
		} {
			if got := check(c.change); !strings.Contains(got, c.want) {
				r.t.Errorf("%d: got %q, want %q", i, got, c.want)
			}
		}
		r.start(orders())
		equal(r, check(func(*Source) {}), "2 rows of orders match already: 2 for oms, which has started, 1 will be sent to factory")
	})
}
