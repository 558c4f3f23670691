package storm

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

type tableSize struct {
	wave, rounds int
	// share is how many deliveries a node must complete before it is killed, and the others before it is back.
	share int
}

var (
	smallTable = tableSize{48, 1, 10}
	fullTable  = tableSize{800, 3, 600}
)

// writeBackWaits counts the write-backs that wait for a row which the asking transaction has locked.
var writeBackWaits = map[string]string{
	testdb.Postgres: "SELECT count(*) FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))",
	testdb.MySQL:    "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'UPDATE order_info SET oms_synced%' AND time > 0",
}

func TestTableOnThreeNodes(t *testing.T) {
	t.Parallel()
	size := smallTable
	if *full {
		size = fullTable
	}
	sideBySide(t, []string{testdb.Postgres, testdb.MySQL}, func(t *testing.T, kind string) {
		openLegacy(t, testdb.URL(t, kind), 3, size.wave, "cursor: changed\n      sweep: 2s").weather(size, writeBackWaits[kind])
	})
}

func (l *legacy) weather(size tableSize, waits string) {
	began, seen := time.Now(), map[string]int{}
	stopWorkers := l.startWorkers()
	stopProgram := l.background(1, func(int) { l.step() })
	for range size.rounds {
		for i, victim := range l.cluster.Nodes {
			l.require("a node to do its share", func() bool { return l.deliveredBy(victim) >= size.share })
			seen[fmt.Sprint("deliveries that node ", i+1, " completed")] += l.deliveredBy(victim)
			l.killInWriteBack(victim, waits)
			// Orders that are made from now on must be found and delivered without it.
			newest, err := query.Value[int](l.ctx, l.database, "SELECT max(id) FROM order_info")
			l.require("the other nodes to go on", func() bool { return err != nil || l.completedAfter(newest) >= size.share })
			if err := errors.Join(err, victim.Start()); err != nil {
				l.fail("%v", err)
			}
		}
	}
	stopProgram()
	e := l.settle(stopWorkers)
	if l.ctx.Err() != nil {
		return
	}
	if f := e.judge(); f != nil {
		f.report(l.t)
	}
	l.t.Logf("after %v: %d orders, and %d deliveries", time.Since(began).Round(time.Second), len(e.rows), len(e.completed))
	seen["kills inside a write-back"], seen["transactions that committed late"] = l.kills, int(l.overtaken.Load())
	seen["cancelled jobs"], seen["dead letters"] = l.queue(oms).Counts.Cancelled, len(e.dead)
	l.expectSome(seen)
}

// startWorkers first has some orders stop matching while their jobs wait, and returns once those jobs are cancelled.
func (l *legacy) startWorkers() (stop func()) {
	perLife := l.wave / int(lives)
	l.require("the first orders to be found", func() bool { return l.queue(oms).Counts.Ready == l.wave-perLife })
	l.followUp(0)
	l.firstWave = l.wave
	stop = l.background(6, func(i int) { l.work(destinations[i%len(destinations)]) })
	l.require("withdrawn orders to be cancelled", func() bool { return l.queue(oms).Counts.Cancelled == 2*perLife })
	return stop
}

func (l *legacy) deliveredBy(node *testnode.Node) (sum int) {
	for _, queue := range destinations {
		sum += l.metric(node, "pawl_attempts_total", `queue="`+queue+`"`, `outcome="done"`)
	}
	return sum
}

func (l *legacy) completedAfter(id int) (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for d := range l.completed {
		if d.id > id {
			count++
		}
	}
	return count
}

// killInWriteBack locks an order, has victim complete its job, and kills it while the write-back
// waits for that lock. The worker then repeats its report to another node.
func (l *legacy) killInWriteBack(victim *testnode.Node, waits string) {
	var job claimed[orderRow]
	for held := false; !held; {
		select {
		case job = <-l.loans:
		case <-time.After(time.Minute):
			l.fail("no worker has had a job for a minute")
		case <-l.ctx.Done():
			return
		}
		extend := request{method: http.MethodPost, path: "/v1/jobs/" + job.ID + "/extend", in: map[string]string{"token": job.Token, "lease": "5m"}, mayConflict: true}
		held = l.call(extend) == http.StatusOK
	}
	lock, err := l.database.DB().BeginTx(l.ctx, nil)
	if err != nil {
		l.fail("%v", err)
		return
	}
	l.exec(lock, fmt.Sprintf("SELECT id FROM order_info WHERE id = %d FOR UPDATE", job.Payload.ID))
	var answer sync.WaitGroup
	answer.Go(func() {
		done := request{method: http.MethodPost, path: "/v1/jobs/" + job.ID + "/done", in: map[string]string{"token": job.Token}, node: victim}
		if status, body, err := l.send(done); err == nil {
			l.fail("order %d was locked, and the node answered %d %s", job.Payload.ID, status, body)
		}
	})
	l.require("the write-back to begin", func() bool {
		var waiting int
		if err := lock.QueryRowContext(l.ctx, waits).Scan(&waiting); err != nil {
			l.fail("%v", err)
		}
		return waiting > 0
	})
	victim.Kill()
	l.kills++
	answer.Wait()
	_ = lock.Rollback() // a lock that stayed would stop the storm
	l.report(job)
}

// settle lets the program finish, and returns the evidence once polls find nothing more to deliver.
func (l *legacy) settle(stopWorkers func()) tableEvidence {
	l.followUp(l.waves)
	l.await(time.Minute, func() bool { return !l.gather().judge().has("lost") }) // the judge says which, if this fails
	// Two more orders that only a sweep can find show that a whole sweep has had the chance to send the others again.
	for i := range 2 {
		id := (l.waves*l.wave + i) * 3 * int(lives) // plain, and not for the factory
		l.exec(l.database, fmt.Sprintf("INSERT INTO order_info (id, status, enabled, quote_type, changed) VALUES (%d, 'DONE', 1, 2, 0)", id))
		l.require("a sweep", func() bool { return l.timesCompleted(delivery{oms, id}) > 0 })
	}
	l.require("the queues to empty", func() bool { return l.queue(oms).unfinished()+l.queue(factory).unfinished() == 0 })
	stopWorkers()
	return l.gather()
}

func (l *legacy) gather() tableEvidence {
	rows, err := query.Select(l.ctx, l.database, func(r *writtenBack) []any { return []any{&r.id, &r.oms, &r.factory, &r.lastError} },
		"SELECT id, oms_synced, factory_synced, coalesce(last_error, '') FROM order_info")
	if err != nil {
		l.fail("read the table: %v", err)
	}
	dead := map[delivery]int{}
	for _, queue := range destinations {
		for _, job := range pages[storedJob[struct{ Key string }]](l.site, "/v1/jobs?limit=1000&state=dead&queue="+queue) {
			id, _ := strconv.Atoi(job.Payload.Key) // a wrong key shows as a lost order
			dead[delivery{queue, id}]++
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return tableEvidence{rows, maps.Clone(l.handedOut), maps.Clone(l.completed), dead, l.firstWave}
}

// The fault here is real, and the configuration's: with a version column, each edit is a delivery.
func TestTheStormFindsADoubledRow(t *testing.T) {
	t.Parallel()
	l := openLegacy(t, testdb.URL(t, testdb.SQLite), 1, int(lives), "version: changed")
	stopWorkers := l.startWorkers()
	d := delivery{oms, int(edited)}
	l.require("the order", func() bool { return l.timesCompleted(d) == 1 })
	l.followUp(1)
	l.require("its edit", func() bool { return l.timesCompleted(d) == 2 })
	stopWorkers()
	if f := l.gather().judge(); !slices.Contains(f, "doubled: order 4 reached oms 2 times") {
		t.Errorf("the findings are %q", f)
	}
}
