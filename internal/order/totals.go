package order

import (
	"context"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

// A node's batches of orders and of changes run side by side, so each has its own row of totals.
const (
	placingLane = iota
	changingLane
	lanesPerNode
)

const quarter = 15 * time.Minute

// Total is what happened on one day. Money counts on the day that Pawl learnt of it.
type Total struct {
	// Day is its first moment, in the configured zone.
	Day time.Time `json:"day"`
	// These count orders that reached each status.
	Placed    int64 `json:"placed"`
	Paid      int64 `json:"paid"`
	Fulfilled int64 `json:"fulfilled"`
	Failed    int64 `json:"failed"`
	Closed    int64 `json:"closed"`
	Refunded  int64 `json:"refunded"`
	// Received and Returned are money, of all payments.
	Received int64 `json:"received"`
	Returned int64 `json:"returned"`
}

func (t *Total) count(reached Status) {
	switch reached {
	case Paid:
		t.Paid++
	case Fulfilled:
		t.Fulfilled++
	case Failed:
		t.Failed++
	case Closed:
		t.Closed++
	case Refunded:
		t.Refunded++
	}
}

func (t *Total) figures() []any {
	return []any{&t.Placed, &t.Paid, &t.Fulfilled, &t.Failed, &t.Closed, &t.Refunded, &t.Received, &t.Returned}
}

type totalRow struct {
	quarter, lane int64
	Total
}

var totalRows = query.NewTable("pawl_order_totals", "quarter, lane, placed, paid, fulfilled, failed, closed, refunded, received, returned",
	func(t *totalRow) []any { return append([]any{&t.quarter, &t.lane}, t.figures()...) })

// addTotal comes last in its transaction, so that it holds its row only for the commit.
func (s *Service) addTotal(ctx context.Context, tx *db.Tx, lane int64, t Total) error {
	if t == (Total{}) {
		return nil
	}
	return totalRows.Upsert(ctx, tx, []totalRow{{s.store.Now().Truncate(quarter).UnixMilli(), s.lane + lane, t}}, 2,
		"placed = old.placed + new.placed, paid = old.paid + new.paid, fulfilled = old.fulfilled + new.fulfilled, "+
			"failed = old.failed + new.failed, closed = old.closed + new.closed, refunded = old.refunded + new.refunded, "+
			"received = old.received + new.received, returned = old.returned + new.returned")
}

// Totals returns today's total and those of the days before, newest first: at most 366.
func (s *Service) Totals(ctx context.Context, days int) ([]Total, error) {
	if err := checkCount("days", days, 1, 366); err != nil {
		return nil, err
	}
	totals := make([]Total, days)
	year, month, today := s.store.Now().In(s.config.Zone).Date()
	for i := range totals {
		totals[i].Day = time.Date(year, month, today-i, 0, 0, 0, 0, s.config.Zone)
	}
	rows, err := totalRows.Select(ctx, s.store, "WHERE quarter >= ? ORDER BY quarter DESC", totals[days-1].Day.UnixMilli())
	i := 0
	for _, r := range rows {
		for r.quarter < totals[i].Day.UnixMilli() {
			i++
		}
		sums := totals[i].figures()
		for j, figure := range r.figures() {
			*sums[j].(*int64) += *figure.(*int64)
		}
	}
	return totals, err
}

// Open counts the orders that are not at an end.
type Open struct {
	Pending     int64 `json:"pending"`
	Paid        int64 `json:"paid"`
	Failed      int64 `json:"failed"`
	Refunding   int64 `json:"refunding"`
	NeedsPerson int64 `json:"needs_person"`
}

// Open counts open orders, on all nodes, from indexes.
func (s *Service) Open(ctx context.Context) (Open, error) {
	by, err := countBy(ctx, s.store, "pawl_orders {index pawl_orders_status}", "status", []string{string(Pending), string(Paid), string(Failed), string(Refunding)})
	if err != nil {
		return Open{}, err
	}
	troubled, err := query.Value[int64](ctx, s.store, "SELECT COUNT(*) FROM pawl_order_troubles")
	return Open{by[string(Pending)], by[string(Paid)], by[string(Failed)], by[string(Refunding)], troubled}, err
}
