package storm

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/testdb"
)

const oms, factory = "oms", "factory"

var destinations = []string{oms, factory}

// The write-back adds, so it shows a second run that setting a flag would hide.
const legacyFile = `
queues:
  oms: {lease: 3s, retry: {attempts: 100, first: 50ms, factor: 2, max: 1s}}
  factory: {lease: 3s, retry: {attempts: 100, first: 50ms, factor: 2, max: 1s}}
sources:
  finished-orders:
    table:
      name: order_info
      key: id
      where: "status = 'DONE' AND enabled = 1"
      columns: [id, status, enabled, quote_type]
      start: all
      every: 200ms
      %s
    to:
      - queue: oms
        on_done: "UPDATE order_info SET oms_synced = oms_synced + 1 WHERE id = :key"
      - queue: factory
        where: "quote_type = 1"
        on_done: "UPDATE order_info SET factory_synced = factory_synced + 1 WHERE id = :key"
        on_fail: "UPDATE order_info SET last_error = :error WHERE id = :key"
`

// life is what happens to an order. It follows from the order's id.
type life int

const (
	plain       life = iota
	neverDone        // stays NEW
	withdrawn        // is done, and then disabled
	restored         // is done, disabled, and enabled again
	edited           // is changed again and again once it is done
	doneLate         // is done by a transaction that commits after later ones
	refusedOnce      // fails its first attempt at the factory
	refused          // is refused by the factory for good
	lives
)

func lifeOf(id int) life { return life(id) % lives }

// isFor is the destinations' own conditions.
func isFor(destination string, id int) bool { return destination == oms || id%3 != 0 }

func refusalOf(id int) string { return fmt.Sprintf("no mould for order '%d'", id) }

type orderRow struct {
	ID        int
	Status    string
	Enabled   int
	QuoteType int `json:"quote_type"`
}

// legacy is a site on an old program's database, that program, and the workers of two other systems.
type legacy struct {
	*site
	database *db.Store
	// wave is the number of orders in one step of the program, and a multiple of lives.
	wave, waves int
	// clock is the program's value for the column changed.
	clock atomic.Int64
	// overtaken counts the transactions that committed after a later one's order was delivered.
	overtaken atomic.Int64
	// loans takes a job off a worker's hands, whenever someone is waiting for one.
	loans chan claimed[orderRow]

	mu sync.Mutex
	tableEvidence
}

// openLegacy starts nodes on a table that has a wave of finished orders already. more is a line for the table's settings.
func openLegacy(t *testing.T, database string, nodes, wave int, more string) *legacy {
	l := &legacy{database: testdb.Open(t, database), wave: wave, loans: make(chan claimed[orderRow])}
	l.site, l.handedOut, l.completed = newSite(t, database), map[delivery][]orderRow{}, map[delivery]int{}
	for len(l.cluster.Nodes) < nodes {
		l.cluster.AddNode()
	}
	l.exec(l.database, `CREATE TABLE order_info (id BIGINT PRIMARY KEY, status VARCHAR(8) NOT NULL, enabled INT NOT NULL, quote_type INT NOT NULL,
		changed BIGINT NOT NULL, oms_synced INT NOT NULL DEFAULT 0, factory_synced INT NOT NULL DEFAULT 0, last_error VARCHAR(200))`)
	l.exec(l.database, "CREATE INDEX order_info_changed ON order_info (changed)")
	l.insert(0)
	l.finish(0)
	l.commit(l.updates(0, "status = 'DONE'", doneLate))
	l.cluster.Start(fmt.Sprintf(legacyFile, more))
	return l
}

type execer interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}

func (l *legacy) exec(on execer, statement string) {
	if _, err := on.ExecContext(l.ctx, statement); err != nil {
		l.fail("%.100s: %v", statement, err)
	}
}

func (l *legacy) insert(wave int) {
	rows := make([]string, l.wave)
	for i := range rows {
		id, quoteType := wave*l.wave+i, 2
		if isFor(factory, id) {
			quoteType = 1
		}
		rows[i] = fmt.Sprintf("(%d, 'NEW', 1, %d, %d)", id, quoteType, l.clock.Add(1))
	}
	l.exec(l.database, "INSERT INTO order_info (id, status, enabled, quote_type, changed) VALUES "+strings.Join(rows, ", "))
	l.waves++
}

// updates returns a statement for each order of a wave that has one of some lives.
func (l *legacy) updates(wave int, set string, some ...life) (statements []string) {
	for id := max(0, wave*l.wave); id < (wave+1)*l.wave; id++ {
		if slices.Contains(some, lifeOf(id)) {
			statements = append(statements, fmt.Sprintf("UPDATE order_info SET %s, changed = %d WHERE id = %d", set, l.clock.Add(1), id))
		}
	}
	return statements
}

// commit runs statements in one transaction, which a deadlock with a write-back makes it repeat.
func (l *legacy) commit(statements []string) {
	err := l.database.Tx(l.ctx, func(tx *db.Tx) (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			_, err = tx.ExecContext(l.ctx, statements[i])
		}
		return err
	})
	if err != nil {
		l.fail("change orders: %v", err)
	}
}

func (l *legacy) finish(wave int) {
	l.commit(l.updates(wave, "status = 'DONE'", plain, withdrawn, restored, edited, refusedOnce, refused))
}

// followUp moves on the orders of a wave, and of the two before it.
func (l *legacy) followUp(wave int) {
	l.commit(slices.Concat(
		l.updates(wave-2, "status = status", edited), l.updates(wave-1, "status = status", edited),
		l.updates(wave-1, "enabled = 1", restored), l.updates(wave, "enabled = 0", withdrawn, restored),
	))
}

// step is the program's work on one more wave.
func (l *legacy) step() {
	wave := l.waves
	l.insert(wave)
	late, err := l.database.DB().BeginTx(l.ctx, nil)
	if err != nil {
		l.fail("%v", err)
		return
	}
	for _, statement := range l.updates(wave, "status = 'DONE'", doneLate) {
		l.exec(late, statement)
	}
	l.finish(wave)
	// Once an order of this wave is delivered, the cursor has passed the late ones.
	if l.await(5*time.Second, func() bool { return l.timesCompleted(delivery{oms, wave * l.wave}) > 0 }) {
		l.overtaken.Add(1)
	}
	if err := late.Commit(); err != nil {
		l.fail("%v", err)
	}
	l.followUp(wave)
}

func (l *legacy) timesCompleted(d delivery) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.completed[d]
}

// work is one round of a remote worker.
func (l *legacy) work(destination string) {
	jobs := claim[orderRow](l.site, destination, 50)
	l.mu.Lock()
	for _, job := range jobs {
		d := delivery{destination, job.Payload.ID}
		l.handedOut[d] = append(l.handedOut[d], job.Payload)
	}
	l.mu.Unlock()
	l.report(slices.DeleteFunc(jobs, l.lend)...)
}

func (l *legacy) lend(job claimed[orderRow]) (taken bool) {
	if job.Queue == oms {
		select {
		case l.loans <- job:
			return true
		default:
		}
	}
	return false
}

func (l *legacy) report(jobs ...claimed[orderRow]) {
	verdicts := make([]verdict, len(jobs))
	for i, job := range jobs {
		verdicts[i] = verdict{ID: job.ID, Token: job.Token}
		if life := lifeOf(job.Payload.ID); job.Queue == factory && (life == refused || life == refusedOnce && job.Attempt == 1) {
			verdicts[i].Error, verdicts[i].Permanent = refusalOf(job.Payload.ID), life == refused
		}
	}
	completed := l.submit(verdicts...)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, job := range jobs {
		if completed[job.ID] {
			l.completed[delivery{job.Queue, job.Payload.ID}]++
		}
	}
}
