package table

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

func versioned(to ...Destination) Source {
	source := orders(to...)
	source.Table.Version = "v"
	return source
}

func writing(queue string) Destination {
	const statement = "UPDATE orders SET kind = kind + 1 WHERE id = :key"
	return Destination{Queue: queue, OnDone: statement, OnFail: statement}
}

// raiseVersions has a trigger raise v in every update.
func (r *rig) raiseVersions() {
	r.exec(r.by("", "CREATE FUNCTION raise_v() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.v = OLD.v + 1; RETURN NEW; END $$", ""), r.by(
		"CREATE TRIGGER raise_v AFTER UPDATE ON orders BEGIN UPDATE orders SET v = OLD.v + 1 WHERE id = OLD.id; END",
		"CREATE TRIGGER raise_v BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION raise_v()",
		"CREATE TRIGGER raise_v BEFORE UPDATE ON orders FOR EACH ROW SET NEW.v = OLD.v + 1"))
}

func TestEachChangeIsSentOnceAndInOrder(t *testing.T) {
	each(t, func(r *rig) {
		r.exec("INSERT INTO orders (id, seq) VALUES (1, 1), (2, 2)")
		change := func() {
			r.exec("UPDATE orders SET v = v + 1, seq = (SELECT * FROM (SELECT MAX(seq) + 1 FROM orders) m) WHERE id = 1")
		}
		source := versioned(Destination{Queue: "oms", Where: "id = 1"})
		source.Table.Cursor = "seq"
		r.start(source)
		r.poll()
		change() // before its turn
		first := r.take("oms", "1")
		equal(r, member(first, "v"), "2")
		r.report(first, nil)
		r.exec("UPDATE orders SET note = 'no new version'")
		r.expect("oms", "")

		change()
		r.poll()
		running := r.take("oms", "1")
		change() // during the run, and the cursor goes past it
		r.exec("UPDATE orders SET seq = 100 WHERE id = 2")
		for range 3 {
			r.expect("oms", "")
		}
		r.report(running, nil)
		r.poll()
		failing := r.take("oms", "1")
		equal(r, member(failing, "v"), "4")
		r.report(failing, errBusy)
		r.poll()
		again := r.take("oms", "1")
		equal(r, again[0].IdempotencyKey(), failing[0].IdempotencyKey())
		r.report(again, errBusy)
		change() // between attempts
		r.poll()
		last := r.take("oms", "1")
		equal(r, last[0].IdempotencyKey() != failing[0].IdempotencyKey(), true)
		r.report(last, errBusy)
		r.expect("oms", "")
		equal(r, r.counts("oms"), pawl.Counts{Done: 2, Dead: 1})

		change() // after its death
		r.poll()
		change()
		r.poll()
		r.ok(r.Cancel(r.ctx, r.jobOf("oms", "1/4").ID))
		r.expect("oms", "")
		change()
		r.expect("oms", "1")
	})
}

func TestANewVersionColumnSendsNothingAgain(t *testing.T) {
	r := newRig(t, testdb.URL(t, testdb.SQLite), testdb.URL(t, testdb.SQLite))
	r.exec("INSERT INTO orders (id) VALUES (1), (2)")
	r.start(orders())
	r.expect("oms", "1 2")
	r.start(versioned())
	r.expect("oms", "")
	r.exec("UPDATE orders SET v = 2 WHERE id = 2")
	r.expect("oms", "2")
}

func TestAWriteBackIsNoChangeAndHidesNone(t *testing.T) {
	for name, prepare := range map[string]func(*rig) string{
		"trigger": func(r *rig) string { r.raiseVersions(); return "v" },
		// All of this test's writes fall in a few of its ticks.
		"seconds": func(r *rig) string {
			r.exec("ALTER TABLE orders ADD COLUMN touched "+r.by("DATETIME", "TIMESTAMPTZ(0)", "TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP"),
				r.by("", "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.touched = now(); RETURN NEW; END $$", ""),
				r.by("CREATE TRIGGER touch AFTER UPDATE ON orders BEGIN UPDATE orders SET touched = CURRENT_TIMESTAMP WHERE id = OLD.id; END",
					"CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch()", ""))
			return "touched"
		},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(r *rig) {
				r.exec("INSERT INTO orders (id) VALUES (1)")
				source, sibling := orders(writing("oms"), writing("factory")), orders(writing("audit"))
				source.Table.Version = prepare(r)
				sibling.Name, sibling.Table = "sibling", source.Table
				r.start(source, sibling)
				all := func(ids string) {
					r.t.Helper()
					for _, queue := range []string{"oms", "factory", "audit"} {
						r.expect(queue, ids)
					}
				}
				all("1")
				all("")
				r.exec("UPDATE orders SET note = 'just after a write-back'")
				r.poll()
				r.report(r.take("oms", "1"), errBusy)
				r.poll()
				running := r.take("oms", "1")
				r.exec("UPDATE orders SET note = 'just before one'")
				r.report(running, nil)
				all("1")
				all("")
				equal(r, r.text("SELECT kind FROM orders"), "8")
			})
		})
	}
}

func TestAWriteBackThatDidNotCommitHidesNoChange(t *testing.T) {
	t.Parallel()
	testdb.On(t, []string{testdb.Postgres}, func(t *testing.T, url string) {
		r := newRig(t, testdb.URL(t, testdb.SQLite), url)
		r.raiseVersions()
		r.exec("ALTER TABLE orders ADD UNIQUE (kind) DEFERRABLE INITIALLY DEFERRED", "INSERT INTO orders (id, kind, status) VALUES (1, 0, 'DONE'), (2, 1, 'NEW')")
		r.start(versioned(writing("oms")))
		r.expect("oms", "1")
		r.expect("oms", "")
		equal(r, r.text("SELECT v FROM orders WHERE id = 1"), "1")
		r.exec("UPDATE orders SET note = 'has the version that the write-back had' WHERE id = 1")
		r.expect("oms", "1")
		r.exec("DELETE FROM orders WHERE id = 2")
		r.expect("oms", "")
		r.expect("oms", "")
		equal(r, r.text("SELECT kind FROM orders"), "2")
	})
}

// Each real change raises seq, so a destination must see it rise strictly, up to its last value.
func TestTwoNodesRaceWithChangesAndWriteBacks(t *testing.T) {
	everywhere(t, func(r *rig) {
		const rows, changes = 4, 30
		r.clock = nil
		r.raiseVersions()
		r.insert("orders (id, seq)", rows, func(i int) string { return fmt.Sprint(i, ", 0") })
		source := versioned(writing("oms"), writing("factory"))
		source.Table.Every = pawl.Duration(50 * time.Millisecond)
		ctx, stop := context.WithCancel(r.ctx)
		var running sync.WaitGroup
		var mu sync.Mutex
		seen := map[string]int{}
		var nodes []*rig
		for range 2 {
			n, open := r.node(source)
			r.ok(open(ctx))
			for _, to := range source.To {
				pawl.NewQueue[json.RawMessage](n.Client, to.Queue).Handle(func(_ context.Context, job *pawl.Job[json.RawMessage]) error {
					mu.Lock()
					defer mu.Unlock()
					subject := job.Queue + member([]*pawl.Lease{job.Lease}, "id")
					seq, _ := strconv.Atoi(member([]*pawl.Lease{job.Lease}, "seq"))
					if last, before := seen[subject]; before && seq <= last {
						r.t.Errorf("%s got %d after %d", subject, seq, last)
					}
					seen[subject] = seq
					return nil
				})
			}
			nodes = append(nodes, n)
		}
		for _, n := range nodes {
			running.Go(func() { _ = n.Run(ctx) })
		}
		defer running.Wait()
		defer stop()
		random, want := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		for i := range changes {
			id := 1 + random.IntN(rows)
			r.exec(fmt.Sprintf("UPDATE orders SET seq = %d WHERE id = %d", i+1, id))
			want[fmt.Sprint("oms", id)], want[fmt.Sprint("factory", id)] = i+1, i+1
			time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond)
		}
		for giveUp := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			left, err := query.Value[int](ctx, nodes[0].Store(), "SELECT COUNT(*) FROM pawl_jobs WHERE queue <> 'pawl.table.orders'")
			r.ok(err)
			mu.Lock()
			got := fmt.Sprint(seen)
			mu.Unlock()
			if left == 0 && got == fmt.Sprint(want) {
				return
			}
			if time.Now().After(giveUp) {
				r.t.Fatalf("with %d jobs left, got %v, want %v", left, got, want)
			}
		}
	})
}
