package order

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// step is how many orders a long read takes at a time.
const step = 500

// Get returns an order.
func (s *Service) Get(ctx context.Context, id string) (Order, error) {
	o, err := s.read(ctx, id)
	if err != nil {
		return Order{}, err
	}
	return s.view(o), nil
}

// Filter chooses orders. A zero field chooses all.
type Filter struct {
	Status      Status
	SKU         string
	NeedsPerson bool
	// From and To bound the time of placing. To is not included.
	From, To time.Time
	// Search is the whole of an id, a key, a trade number or a reference.
	Search string
}

// List returns a page of orders, newest first, and the cursor of the next page,
// which is empty after the last.
func (s *Service) List(ctx context.Context, f Filter, page pawl.Page) (orders []Order, next string, err error) {
	rows, next, err := s.list(ctx, f, page)
	return slice.Map(rows, func(o row) Order { return s.view(&o) }), next, err
}

func (s *Service) list(ctx context.Context, f Filter, page pawl.Page) (rows []row, next string, err error) {
	limit, err := limitOf(page)
	if err != nil {
		return nil, "", err
	}
	below := "Z" // above every id
	if !f.To.IsZero() {
		below = firstIDAt(f.To)
	}
	if page.Cursor != "" {
		if below = min(below, page.Cursor); !isID(page.Cursor) {
			return nil, "", errCursor
		}
	}
	rest, args, err := s.match(ctx, f, below)
	if err != nil {
		return nil, "", err
	}
	if rows, err = selectOrders(ctx, s.store, rest+" ORDER BY id DESC LIMIT ?", append(args, limit+1)...); len(rows) > limit {
		rows, next = rows[:limit], rows[limit-1].id
	}
	return rows, next, err
}

// match returns the condition for a filter, led by the index that serves it best.
func (s *Service) match(ctx context.Context, f Filter, below string) (rest string, args []any, err error) {
	index, where, args := "{primary}", " WHERE id >= ? AND id < ?", []any{firstIDAt(f.From), below}
	if f.SKU != "" {
		if err := checkName("sku", f.SKU); err != nil {
			return "", nil, err
		}
		index, where, args = "{index pawl_orders_sku}", where+" AND sku = ?", append(args, f.SKU)
	}
	if f.Status != "" {
		if !slices.Contains(Statuses(), f.Status) {
			return "", nil, invalid("status", "must be one of %v", Statuses())
		}
		if where, args = where+" AND status = ?", append(args, string(f.Status)); f.SKU == "" || f.Status != Fulfilled && f.Status != Closed {
			index = "{index pawl_orders_status}"
		}
	}
	if f.NeedsPerson {
		index, where = "{primary}", where+" AND id IN (SELECT order_id FROM pawl_order_troubles)"
	}
	if text := strings.TrimSpace(f.Search); text != "" {
		var ids []string
		ids, err = s.search(ctx, text)
		index, where, args = "{primary}", where+" AND id IN (?)", append(args, ids)
	}
	return index + where, args, err
}

func (s *Service) search(ctx context.Context, text string) ([]string, error) {
	ids, err := query.Column[string](ctx, s.store,
		"SELECT id FROM pawl_orders WHERE order_key = ? UNION ALL SELECT order_id FROM pawl_order_payments WHERE id IN (?)",
		query.Raw(shopKey+text), []query.Raw{paymentID(pay.Alipay, text), paymentID(pay.WeChatPay, text), paymentID(External, text), query.Raw(text)})
	if id := strings.ToUpper(text); isID(id) {
		ids = append(ids, id)
	}
	return ids, err
}

// Record is an order with its payments.
type Record struct {
	Order
	Payments []Payment `json:"payments"`
}

// Export yields every order that f chooses, newest first, a page at a time in
// memory. It ends after an error.
func (s *Service) Export(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		err := s.eachPage(ctx, f, func(rows []row, payments map[string][]paymentRow) error {
			for i := range rows {
				if !yield(Record{s.view(&rows[i]), slice.Map(payments[rows[i].id], paymentRow.view)}, nil) {
					return errEnough
				}
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			yield(Record{}, err)
		}
	}
}

var errEnough = errors.New("the reader has stopped")

func (s *Service) eachPage(ctx context.Context, f Filter, visit func([]row, map[string][]paymentRow) error) error {
	for page := (pawl.Page{Limit: step}); ; {
		rows, next, err := s.list(ctx, f, page)
		if err != nil {
			return err
		}
		payments, err := paymentsOf(ctx, s.store, slice.Map(rows, idOf))
		if err != nil {
			return err
		}
		if err := visit(rows, payments); err != nil || next == "" {
			return err
		}
		page.Cursor = next
	}
}

// Payments returns an order's payments, oldest first.
func (s *Service) Payments(ctx context.Context, id string) ([]Payment, error) {
	if _, err := s.read(ctx, id); err != nil {
		return nil, err
	}
	payments, err := paymentsOf(ctx, s.store, []string{id})
	return slice.Map(payments[id], paymentRow.view), err
}

// Timeline returns what has happened to an order, oldest first.
func (s *Service) Timeline(ctx context.Context, id string) ([]Event, error) {
	o, err := s.read(ctx, id)
	if err != nil {
		return nil, err
	}
	rows, err := eventRows.Select(ctx, s.store, "WHERE order_id = ? ORDER BY line", id)
	placed := Event{At: timeOf(o.createdAt), Kind: EventPlaced, Detail: fmt.Sprintf("%s for %s yuan, paying with %s", o.sku, pay.FormatYuan(o.amount), o.payWith)}
	return append([]Event{placed}, slice.Map(rows, func(e eventRow) Event { return Event{timeOf(e.at), e.kind, e.status, string(e.detail)} })...), err
}

// Goods returns what the buyer got, which is a secret, or "" if nothing was handed over.
func (s *Service) Goods(ctx context.Context, id string) (string, error) {
	o, err := s.read(ctx, id)
	if err != nil {
		return "", err
	}
	return s.goodsOf(ctx, o)
}

// Checkout is what the buyer's page shows. Of the Order, keep Reason and Problems from the buyer.
type Checkout struct {
	Order
	// QR is the text of the code to scan, and PayURL the channel's page. Both are
	// empty until the channel has answered, and once the order cannot be paid.
	QR, PayURL string
	// Trouble says that the channel has so far failed to give either.
	Trouble bool
	// Goods is set while the order is fulfilled.
	Goods string
}

// Checkout returns the page for a token, with no outside call.
func (s *Service) Checkout(ctx context.Context, token string) (c Checkout, err error) {
	o, err := s.read(ctx, token[:min(len(token), idLength)])
	switch {
	case errors.Is(err, pawl.ErrNotFound), err == nil && subtle.ConstantTimeCompare([]byte(token[idLength:]), []byte(o.secret)) != 1:
		return Checkout{}, fmt.Errorf("checkout: %w", pawl.ErrNotFound)
	case err != nil:
		return Checkout{}, err
	case o.status == Pending && s.now() < o.expiresAt:
		c.QR, c.PayURL, c.Trouble = o.Trade.QR, o.Trade.URL, o.Trade.Trouble
	case o.status == Fulfilled:
		c.Goods, err = s.goodsOf(ctx, o)
	}
	c.Order = s.view(o)
	return c, err
}
