package table

import (
	"fmt"
	"testing"

	"github.com/pawl/pawl/internal/testdb"
)

func TestAPollReadsAgainWhatAWriteBackOverlaps(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.URL(t, testdb.SQLite), testdb.URL(t, testdb.SQLite))
	r.raiseVersions()
	r.exec("INSERT INTO orders (id) VALUES (1), (2)")
	given := versioned(writing("oms"))
	r.start(given)
	r.poll()
	running := r.take("oms", "1 2")
	r.exec("UPDATE orders SET note = 'changed'")

	given.Store = r.legacy
	p, err := newPlan(r.ctx, given)
	r.ok(err)
	s, keys := &source{plan: p, own: r.Store()}, []string{"1", "2"}
	changed, err := s.byKeys(r.ctx, s.Store, keys, 0)
	r.ok(err)
	var asked [][]string
	rows, unsure, err := s.lookUntilSure(r.ctx, keys, func(keys []string) (map[string]row, error) {
		if asked = append(asked, keys); len(asked) == 1 {
			r.report(running[:1], nil)
			r.pass(0)
		}
		return s.byKeys(r.ctx, s.Store, keys, 0)
	})
	r.ok(err)
	for _, key := range keys {
		equal(r, unsure[key], false)
		equal(r, rows[key].stamp, changed[key].stamp)
	}
	equal(r, asked, [][]string{keys, {member(running[:1], "id")}})
}

func TestNoPlacementOfTicksHidesAChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.URL(t, testdb.SQLite), testdb.URL(t, testdb.SQLite))
	r.exec("INSERT INTO orders (id) VALUES (1)", "ALTER TABLE orders ADD COLUMN touched DATETIME",
		"CREATE TABLE clock (second INT)", "INSERT INTO clock VALUES (0)",
		`CREATE TRIGGER touch AFTER UPDATE ON orders BEGIN
			UPDATE orders SET touched = (SELECT datetime(second, 'unixepoch') FROM clock) WHERE id = OLD.id; END`)
	source := orders(writing("oms"))
	source.Table.Version = "touched"
	r.start(source)
	r.expect("oms", "1")
	r.expect("oms", "")
	const writes = 5
	for placement := range 1 << writes {
		mayTickBefore := func(write int) {
			r.exec(fmt.Sprint("UPDATE clock SET second = second + ", placement>>write&1))
		}
		mayTickBefore(0)
		r.exec("UPDATE orders SET note = 'just after a write-back'")
		r.poll()
		mayTickBefore(1)
		r.report(r.take("oms", "1"), errBusy)
		r.poll()
		running := r.take("oms", "1")
		mayTickBefore(2)
		r.exec("UPDATE orders SET note = 'just before one'")
		mayTickBefore(3)
		r.report(running, nil)
		r.expect("oms", "1")
		mayTickBefore(4)
		r.expect("oms", "")
		r.expect("oms", "")
	}
	equal(r, r.text("SELECT kind FROM orders"), fmt.Sprint(1+3<<writes))
}
