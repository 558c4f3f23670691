package order

import (
	"context"
	"fmt"
	"slices"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/stock"
)

const maxFaults = 1000

// Report is what [Service.Verify] found.
type Report struct {
	Orders   int64 `json:"orders"`
	Payments int64 `json:"payments"`
	// Items counts those that are held or sold.
	Items    int64 `json:"items"`
	Received int64 `json:"received"`
	Returned int64 `json:"returned"`
	// NeedsPerson counts orders that are listed for a person, which is no fault.
	NeedsPerson int64 `json:"needs_person"`
	// FaultCount counts disagreements, and Faults has the first 1,000.
	FaultCount int64   `json:"fault_count"`
	Faults     []Fault `json:"faults"`
}

// Fault is one way in which money, orders and stock disagree.
type Fault struct {
	// OrderID is empty for a fault in the totals.
	OrderID string `json:"order_id"`
	Detail  string `json:"detail"`
}

func (r *Report) add(id string, details ...string) {
	for _, detail := range details {
		if r.FaultCount++; len(r.Faults) < maxFaults {
			r.Faults = append(r.Faults, Fault{id, detail})
		}
	}
}

// Verify checks that money, orders and stock agree. It changes nothing, and may
// run while the shop is busy: what looks wrong is read again under the order's lock.
func (s *Service) Verify(ctx context.Context) (Report, error) {
	r := Report{Faults: []Fault{}}
	for _, check := range []func(context.Context, *Report) error{s.verifyOrders, s.verifyItems, s.verifyMoney} {
		if err := check(ctx, &r); err != nil {
			return Report{}, err
		}
	}
	return r, nil
}

func (s *Service) verifyOrders(ctx context.Context, r *Report) error {
	return s.eachPage(ctx, Filter{}, func(rows []row, payments map[string][]paymentRow) error {
		for _, o := range rows {
			r.Orders++
			r.NeedsPerson += oneIf(len(o.Problems) > 0)
			for _, p := range payments[o.id] {
				r.Payments, r.Received, r.Returned = r.Payments+1, r.Received+p.amount, r.Returned+p.refunded
			}
		}
		suspects, err := s.faultsOf(ctx, s.store, rows, payments)
		if err != nil || len(suspects) == 0 {
			return err
		}
		return s.underLock(ctx, r, suspects, func(tx *db.Tx, rows []row) ([]Fault, error) {
			payments, err := paymentsOf(ctx, tx, slice.Map(rows, idOf))
			if err != nil {
				return nil, err
			}
			return s.faultsOf(ctx, tx, rows, payments)
		})
	})
}

// underLock reports the faults that find sees while the suspects' orders cannot change.
func (s *Service) underLock(ctx context.Context, r *Report, suspects []Fault, find func(*db.Tx, []row) ([]Fault, error)) error {
	ids := slices.Compact(slices.Sorted(slices.Values(slice.Map(suspects, func(f Fault) string { return f.OrderID }))))
	var faults []Fault
	err := s.store.Tx(ctx, func(tx *db.Tx) error {
		rows, err := selectOrders(ctx, tx, "{primary} WHERE id IN (?) ORDER BY id {lock}", ids)
		if err == nil {
			faults, err = find(tx, rows)
		}
		return err
	})
	for _, f := range faults {
		r.add(f.OrderID, f.Detail)
	}
	return err
}

func (s *Service) faultsOf(ctx context.Context, on query.On, rows []row, payments map[string][]paymentRow) (faults []Fault, err error) {
	items, err := s.stock.Get(ctx, slice.Map(rows, func(o row) int64 { return o.item })...)
	if err != nil {
		return nil, err
	}
	byID := make(map[int64]stock.Item, len(items))
	for _, item := range items {
		byID[item.ID] = item
	}
	listed, err := countBy(ctx, on, "pawl_order_troubles", "order_id", slice.Map(rows, idOf))
	for i := range rows {
		o := &rows[i]
		details := append(o.moneyFaults(payments[o.id]), o.itemFaults(byID[o.item])...)
		if (listed[o.id] > 0) != (len(o.Problems) > 0) {
			details = append(details, "the list of orders that need a person is wrong about it")
		}
		if o.status == Failed && !o.Delivery.active() && len(o.Problems) == 0 {
			details = append(details, "it has failed, and neither a job nor a person has it")
		}
		for _, detail := range details {
			faults = append(faults, Fault{o.id, detail})
		}
	}
	return faults, err
}

func (o *row) moneyFaults(payments []paymentRow) (faults []string) {
	fault := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	want := map[Status]PaymentStatus{Paid: PaymentReceived, Failed: PaymentReceived, Fulfilled: PaymentReceived, Refunding: PaymentRefunding, Refunded: PaymentRefunded}[o.status]
	var paying int64
	for _, p := range payments {
		paying += oneIf(p.role == RolePays)
		switch {
		case p.refunded < 0 || p.refunded > p.amount || (p.refunded == p.amount) != (p.status == PaymentRefunded):
			fault("payment %s is %s, with %d of %d fen returned", p.id, p.status, p.refunded, p.amount)
		case p.role == RolePays && p.amount != o.amount:
			fault("it is for %d fen, and payment %s for %d", o.amount, p.id, p.amount)
		case p.role == RolePays && p.status != want:
			fault("it is %s, and payment %s is %s", o.status, p.id, p.status)
		case p.role == RoleExtra && p.status == PaymentReceived:
			fault("the second payment %s is not being returned", p.id)
		}
	}
	if paying != oneIf(want != "") {
		fault("it is %s, and %d payments pay for it", o.status, paying)
	} else if len(payments) != o.Payments {
		fault("it has had %d payments, and %d are stored", o.Payments, len(payments))
	}
	return faults
}

// itemFaults holds the order against the item that it names, which is zero if there is none.
func (o *row) itemFaults(item stock.Item) []string {
	var fault string
	switch {
	case o.item == 0:
		if o.pool != "" && (o.status == Pending || o.owed() || o.fulfilledAt != 0) {
			fault = fmt.Sprintf("it is %s, and has no item", o.status)
		}
	case item.Owner != o.id:
		fault = fmt.Sprintf("its item %d belongs to %q", o.item, item.Owner)
	case o.status == Closed || (item.Status == stock.Held) != (o.status == Pending):
		fault = fmt.Sprintf("it is %s, and its item %d is %s", o.status, o.item, item.Status)
	}
	if fault == "" {
		return nil
	}
	return []string{fault}
}

// verifyItems looks for items that their owners do not know of.
func (s *Service) verifyItems(ctx context.Context, r *Report) error {
	var page []stock.Item
	for item, err := range s.stock.All(ctx) {
		if err != nil {
			return err
		}
		if !isID(item.Owner) { // it is free, or not an order's
			continue
		}
		if r.Items, page = r.Items+1, append(page, item); len(page) == step {
			if err := s.verifyOwners(ctx, r, page); err != nil {
				return err
			}
			page = page[:0]
		}
	}
	return s.verifyOwners(ctx, r, page)
}

func (s *Service) verifyOwners(ctx context.Context, r *Report, items []stock.Item) error {
	rows, err := selectOrders(ctx, s.store, "{primary} WHERE id IN (?)", slice.Map(items, func(item stock.Item) string { return item.Owner }))
	suspects := strayItems(items, rows)
	if err != nil || len(suspects) == 0 {
		return err
	}
	return s.underLock(ctx, r, suspects, func(_ *db.Tx, rows []row) ([]Fault, error) {
		now, err := s.stock.Get(ctx, slice.Map(items, func(item stock.Item) int64 { return item.ID })...)
		return strayItems(slice.Filter(now, func(item stock.Item) bool {
			return slices.ContainsFunc(suspects, func(f Fault) bool { return f.OrderID == item.Owner })
		}), rows), err
	})
}

func strayItems(items []stock.Item, owners []row) (faults []Fault) {
	named := make(map[string]int64, len(owners))
	for _, o := range owners {
		named[o.id] = o.item
	}
	for _, item := range items {
		if named[item.Owner] != item.ID {
			faults = append(faults, Fault{item.Owner, fmt.Sprintf("item %d of %s is %s for it, and no such order has that item", item.ID, item.Pool, item.Status)})
		}
	}
	return faults
}

// verifyMoney looks for payments with no order, and holds the totals against all payments.
func (s *Service) verifyMoney(ctx context.Context, r *Report) error {
	strays, err := selectPayments(ctx, s.store, "p WHERE NOT EXISTS (SELECT 1 FROM pawl_orders o WHERE o.id = p.order_id) LIMIT ?", maxFaults)
	if err != nil {
		return err
	}
	for _, p := range strays {
		r.add(p.orderID, fmt.Sprintf("payment %s has no order", p.id))
	}
	type sums struct{ received, returned, paid, refunded int64 }
	// One statement, so that both sides are of one moment.
	rows, err := query.Select(ctx, s.store, func(t *sums) []any { return []any{&t.received, &t.returned, &t.paid, &t.refunded} },
		`SELECT a, b, c, d FROM (SELECT COALESCE(SUM(received), 0) AS a, COALESCE(SUM(returned), 0) AS b FROM pawl_order_totals) totals,
			(SELECT COALESCE(SUM(amount), 0) AS c, COALESCE(SUM(refunded), 0) AS d FROM pawl_order_payments) payments`)
	for _, t := range rows {
		if t.received != t.paid || t.returned != t.refunded {
			r.add("", fmt.Sprintf("the totals have %d fen received and %d returned, and the payments %d and %d", t.received, t.returned, t.paid, t.refunded))
		}
	}
	return err
}
