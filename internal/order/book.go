package order

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/state"
	"github.com/pawl/pawl/stock"
)

var errRaced = errors.New("another transaction took the same key or trade number")

// transact runs fn again if it loses a race for a key. It then sees the winner's row, so that ends.
func (s *Service) transact(ctx context.Context, fn func(*db.Tx) error) error {
	for {
		if err := s.store.Tx(ctx, fn); !errors.Is(err, errRaced) {
			return err
		}
	}
}

// change is one step for one order.
type change struct {
	id string
	// payment, if set, is one that apply must know of, whichever order it is for.
	payment query.Raw
	// apply works in memory, and may be run again on a fresh sheet. Its error is an
	// answer to the caller: whatever it did is still committed.
	apply func(*sheet) error

	// order is as the transaction left it.
	order   *row
	refusal error
}

func (*change) Weight() (rows, bytes int) { return 1, 0 }

// change commits one step, in a transaction that concurrent ones share.
func (s *Service) change(ctx context.Context, id string, apply func(*sheet) error) (*row, error) {
	return s.commit(ctx, &change{id: id, apply: apply})
}

func (s *Service) commit(ctx context.Context, c *change) (*row, error) {
	if err := s.changes.Do(ctx, c); err != nil {
		return nil, err
	}
	return c.order, c.refusal
}

func (s *Service) commitChanges(ctx context.Context, changes []*change) error {
	return s.transact(ctx, func(tx *db.Tx) error { return s.changeTx(ctx, tx, changes...) })
}

// changeTx locks the orders of changes, applies each in turn, and writes what came of them.
func (s *Service) changeTx(ctx context.Context, tx *db.Tx, changes ...*change) error {
	b := &book{Service: s, ctx: ctx, tx: tx, sheets: map[string]*sheet{}, payments: map[query.Raw]*payment{}}
	if err := b.open(changes); err != nil {
		return err
	}
	for _, c := range changes {
		o := b.sheets[c.id]
		if o == nil {
			c.order, c.refusal = nil, notFound("order", c.id)
			continue
		}
		c.order, c.refusal = o.row, c.apply(o)
		if o.dropSolved(); b.err != nil {
			return b.err
		}
	}
	return b.write()
}

// book is one transaction's work on orders. Its statements do not grow in
// number with its changes, but for those of late payments and alerts.
type book struct {
	*Service
	ctx context.Context
	tx  *db.Tx
	at  int64
	// err is the database's, met inside a change.
	err error

	sheets   map[string]*sheet
	payments map[query.Raw]*payment

	sold, released []stock.Claim
	reports        []state.Report
	events         []eventRow
	jobs           []pawl.Request
	raised         []alert.Alert
	total          Total
	sealed         bool
}

// sheet is a locked order.
type sheet struct {
	*row
	book     *book
	payments []*payment
	// was is the order as it was locked.
	was row
}

type payment struct {
	paymentRow
	stored, changed bool
}

func (b *book) open(changes []*change) error {
	var ids []string
	var named []query.Raw
	for _, c := range changes {
		if isID(c.id) {
			ids = append(ids, c.id)
		}
		if c.payment != "" {
			named = append(named, c.payment)
		}
	}
	slices.Sort(ids)
	rows, err := selectOrders(b.ctx, b.tx, "{primary} WHERE id IN (?) ORDER BY id {lock}", slices.Compact(ids))
	if err != nil {
		return err
	}
	b.at = b.now()
	known, err := paymentsOf(b.ctx, b.tx, slice.Map(slice.Filter(rows, func(o row) bool { return o.Payments > 0 }), idOf))
	if err != nil {
		return err
	}
	for i := range rows {
		o := &sheet{row: &rows[i], book: b, was: rows[i]}
		b.sheets[o.id] = o
		for _, p := range known[o.id] {
			b.payments[p.id] = &payment{paymentRow: p, stored: true}
			o.payments = append(o.payments, b.payments[p.id])
		}
	}
	if named = slice.Filter(named, func(id query.Raw) bool { return b.payments[id] == nil }); len(named) == 0 {
		return nil
	}
	others, err := selectPayments(b.ctx, b.tx, "{primary} WHERE id IN (?)", named)
	for _, p := range others {
		b.payments[p.id] = &payment{paymentRow: p, stored: true}
	}
	return err
}

func (b *book) write() error {
	for _, step := range []func() error{b.writePayments, b.writeStock, b.writeOrders, b.writeStatuses, b.writeAlerts} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := eventRows.Insert(b.ctx, b.tx, b.events); err != nil {
		return err
	}
	if err := b.enqueue(b.ctx, b.tx, b.jobs); err != nil {
		return err
	}
	return b.addTotal(b.ctx, b.tx, changingLane, b.total)
}

func (b *book) writePayments() error {
	var added, changed []paymentRow
	for _, p := range b.payments {
		if p.encoded = encode(p.refunds); !p.stored {
			added = append(added, p.paymentRow)
		} else if p.changed {
			changed = append(changed, p.paymentRow)
		}
	}
	slices.SortFunc(added, func(a, b paymentRow) int { return cmp.Compare(a.id, b.id) })
	if n, err := paymentRows.InsertMissing(b.ctx, b.tx, added); err != nil || n < int64(len(added)) {
		return cmp.Or(err, errRaced)
	}
	return paymentRows.Update(b.ctx, b.tx, changed)
}

func (b *book) writeStock() error {
	sold, released := b.sold, b.released
	b.sold, b.released = nil, nil
	if err := b.stock.Release(b.ctx, b.tx, released...); err != nil {
		return err
	}
	return b.stock.Sell(b.ctx, b.tx, sold...)
}

// holdAgain finds an item for an order that has lost its own, and reports whether there was one.
func (o *sheet) holdAgain() bool {
	b := o.book
	if b.err = b.writeStock(); b.err != nil { // this book may be the one that frees it
		return false
	}
	var claims []stock.Claim
	if claims, b.err = b.stock.Hold(b.ctx, b.tx, o.pool, o.id); len(claims) > 0 {
		o.item = claims[0].Item
	}
	return o.item != 0
}

type troubleRow struct {
	orderID string
	since   int64
}

var troubleRows = query.NewTable("pawl_order_troubles", "order_id, since", func(t *troubleRow) []any { return []any{&t.orderID, &t.since} })

func (b *book) writeOrders() error {
	var changed []row
	var troubled []troubleRow
	var solved, paidOrClosed []string
	for _, o := range b.sheets {
		// Whatever else changes, an event is counted in the progress.
		if o.encoded = encode(o.progress); string(o.encoded) == cmp.Or(string(o.was.encoded), "{}") {
			continue
		}
		o.updatedAt = b.at
		changed = append(changed, *o.row)
		switch had, has := len(o.was.Problems) > 0, len(o.Problems) > 0; {
		case has && !had:
			troubled = append(troubled, troubleRow{o.id, b.at})
		case had && !has:
			solved = append(solved, o.id)
		}
		if o.fromVisitor() && o.was.status == Pending && o.status != Pending {
			paidOrClosed = append(paidOrClosed, o.id)
		}
	}
	if err := changedOrders.Update(b.ctx, b.tx, changed); err != nil {
		return err
	}
	if err := troubleRows.Insert(b.ctx, b.tx, troubled); err != nil {
		return err
	}
	if err := query.Delete(b.ctx, b.tx, troubleRows, solved); err != nil {
		return err
	}
	if err := query.Delete(b.ctx, b.tx, visitorRows, paidOrClosed); err != nil || !b.sealed {
		return err
	}
	return b.key.Bind(b.ctx, b.tx)
}

// writeStatuses has the machine take each step, so a step that it does not allow commits nothing.
func (b *book) writeStatuses() error {
	if len(b.reports) == 0 {
		return nil
	}
	results, err := b.machine.ReportManyTx(b.ctx, b.tx, b.reports)
	for i, result := range results {
		if r := b.reports[i]; result.Outcome != state.Applied {
			return fmt.Errorf("order %s cannot go from %s to %s: %s", r.ID, r.From, r.Status, cmp.Or(result.Reason, string(result.Outcome)))
		}
	}
	b.tx.AfterCommit(func() {
		b.counted.add(func(stats *Stats) {
			for _, r := range b.reports {
				stats.Changes[Status(r.Status)]++
			}
		})
	})
	return err
}

func (b *book) writeAlerts() error {
	for _, a := range b.raised {
		if err := b.alerts.RaiseTx(b.ctx, b.tx, a); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) enqueue(ctx context.Context, tx *db.Tx, jobs []pawl.Request) error {
	_, err := s.client.EnqueueTx(system.Allow(ctx), tx, jobs...)
	return err
}

// notification is the data of a [state.Change] in the Notify queue. Whoever can
// read jobs can read it, so it has no input, goods or checkout address.
type notification struct {
	SKU     string `json:"sku"`
	Amount  int64  `json:"amount"`
	PayWith string `json:"pay_with"`
	Key     string `json:"key,omitempty"`
}

func (o *sheet) moveTo(status Status, reason string) {
	b := o.book
	b.reports = append(b.reports, state.Report{
		ID: o.id, From: string(o.status), Status: string(status), Data: encode(notification{o.sku, o.amount, o.payWith, o.shownKey()}),
	})
	o.status, o.Reason = status, reason
	o.note(EventStatus, "%s", reason)
	b.events[len(b.events)-1].status = status
	b.total.count(status)
}

// note adds a line to the timeline.
func (o *sheet) note(kind EventKind, format string, args ...any) {
	o.Events++
	o.book.events = append(o.book.events, eventRow{orderID: o.id, line: o.Events, at: o.book.at, kind: kind, detail: query.Raw(fmt.Sprintf(format, args...))})
}

func (o *sheet) dropLastNote() {
	o.Events--
	o.book.events = o.book.events[:len(o.book.events)-1]
}

func (o *sheet) start(jobs ...pawl.Request) { o.book.jobs = append(o.book.jobs, jobs...) }
