package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
)

func init() { register(func() part { return new(legacyOrders) }) }

// legacyOrders is an old program that only writes its own table, in its own
// database. Finished orders go to an OMS, and those made to order to a factory
// too. Each write-back raises the row's version, and must not send it again.
type legacyOrders struct {
	store                    *db.Store
	oms, factory             *queue
	omsService, plantService sim.Journal
}

const legacyTables = `
	CREATE TABLE order_info (id INTEGER PRIMARY KEY, status TEXT NOT NULL, made_to_order BOOLEAN NOT NULL,
		total DECIMAL(10,2) NOT NULL, version INTEGER NOT NULL DEFAULT 1, synced_by TEXT, last_error TEXT);
	CREATE TRIGGER raise_version AFTER UPDATE ON order_info BEGIN UPDATE order_info SET version = old.version + 1 WHERE id = old.id; END`

func (p *legacyOrders) prepare(s *stage) (err error) {
	if p.store, err = dburl.Open(s.working, "sqlite:"+s.folder.Path("legacy.db"), db.NoMigrate()); err != nil {
		return err
	}
	s.undo = append(s.undo, func() { _ = p.store.Close() })
	p.oms, p.factory = s.queue("oms", "lease: 2s"), s.queue("factory", "lease: 2s")
	s.configure("sources", `finished-orders:
  table: {database: "sqlite:legacy.db", name: order_info, key: id, where: "status = 'DONE'", version: version, start: all, every: 500ms}
  to:
    - {queue: oms, on_done: "UPDATE order_info SET synced_by = :worker WHERE id = :key"}
    - {queue: factory, where: made_to_order, on_fail: "UPDATE order_info SET last_error = :error WHERE id = :key"}`)
	_, err = p.store.ExecContext(s.working, legacyTables)
	return err
}

func firstJobOf(order int) string { return fmt.Sprintf("pawl.row/finished-orders/%d/1", order) }

func (p *legacyOrders) play(s *stage) {
	s.send(400*time.Millisecond, func(n int) error {
		madeToOrder := n%3 == 1
		_, err := query.Exec(s.working, p.store, "INSERT INTO order_info (id, status, made_to_order, total) VALUES (?, 'NEW', ?, ?)",
			n, madeToOrder, fmt.Sprintf("%d.95", 20+n%80))
		if err != nil || n%4 == 0 { // which is never finished
			return err
		}
		if _, err := query.Exec(s.working, p.store, "UPDATE order_info SET status = 'DONE' WHERE id = ?", n); err != nil {
			return err
		}
		if p.oms.expect(firstJobOf(n)); madeToOrder {
			p.factory.expect(firstJobOf(n))
		}
		return nil
	})
	p.oms.workers(2, 80*time.Millisecond, "the OMS is taking stock", &p.omsService)
	p.factory.workers(1, 200*time.Millisecond, "the production line is full", &p.plantService)
}

// expect notes a job that a source is to make.
func (q *queue) expect(key string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.acknowledged = append(q.acknowledged, key)
}

func (p *legacyOrders) count(ctx context.Context, _ *stage) ([]line, error) {
	oms, err := countRows(ctx, "old orders, to the OMS", p.oms, &p.omsService)
	if err != nil {
		return nil, err
	}
	factory, err := countRows(ctx, "old orders, to the factory", p.factory, &p.plantService)
	if err != nil {
		return nil, err
	}
	records, _, err := p.oms.records(ctx)
	if err != nil {
		return nil, err
	}
	done := len(slice.Filter(records, func(r record) bool { return r.state == pawl.Done && strings.HasPrefix(r.subject, system.RowKey) }))
	written, err := query.Value[int](ctx, p.store, "SELECT COUNT(synced_by) FROM order_info")
	unwritten := min(max(0, done-written), oms.effective)
	oms.effective, oms.pending = oms.effective-unwritten, oms.pending+unwritten
	return []line{oms, factory}, err
}

// countRows takes a row that no poll has found yet as pending, and a second job for one as doubled.
func countRows(ctx context.Context, name string, q *queue, service *sim.Journal) (line, error) {
	sent, _ := q.sent()
	records, failures, err := q.records(ctx)
	found := map[string]bool{}
	for i, r := range records {
		var order int
		if _, err := fmt.Sscanf(r.subject, "pawl.row/finished-orders/%d/", &order); err == nil {
			records[i].subject, found[firstJobOf(order)] = firstJobOf(order), true
		}
	}
	polled := slices.DeleteFunc(slices.Clone(sent), func(key string) bool { return !found[key] })
	l := reconcile(name, polled, records, service.Effects())
	l.sent, l.pending, l.failures = len(sent), l.pending+len(sent)-len(polled), failures
	return l, err
}
