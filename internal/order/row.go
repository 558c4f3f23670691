package order

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/stock"
)

// A stored key begins with one of these, so a visitor can never use up or repeat a key of the shop's.
const (
	shopKey    = "s"
	visitorKey = "v"
)

// row is an order as it is stored.
type row struct {
	id     string
	status Status
	key    query.Raw
	// secret follows the id in the checkout's token.
	secret                       string
	sku, pool, provider, payWith string
	name, input, returnURL       query.Raw
	amount, createdAt, expiresAt int64

	// item is the one that the order holds or bought, or 0.
	item                           int64
	updatedAt, paidAt, fulfilledAt int64
	goods, encoded                 []byte
	progress
}

// progress is what Pawl keeps about an order that no query looks for.
type progress struct {
	Reason   string    `json:"reason,omitempty"`
	Trade    trade     `json:"trade,omitzero"`
	Delivery delivery  `json:"delivery,omitzero"`
	Problems []problem `json:"problems,omitempty"`
	// These count the order's rows in other tables, and its refund numbers.
	Events    int64 `json:"events,omitempty"`
	Callbacks int   `json:"callbacks,omitempty"`
	Payments  int   `json:"payments,omitempty"`
	Refunds   int   `json:"refunds,omitempty"`
}

const (
	placedColumns  = "id, item, status, order_key, secret, sku, name, amount, pool, provider, pay_with, input, return_url, created_at, expires_at"
	changedColumns = "updated_at, paid_at, fulfilled_at, goods, progress"
)

func (o *row) placedFields() []any {
	return []any{&o.id, &o.item, (*string)(&o.status), &o.key, &o.secret, &o.sku, &o.name, &o.amount, &o.pool, &o.provider,
		&o.payWith, &o.input, &o.returnURL, &o.createdAt, &o.expiresAt}
}

func (o *row) changedFields() []any {
	return []any{&o.updatedAt, &o.paidAt, &o.fulfilledAt, &o.goods, &o.encoded}
}

var (
	newOrders     = query.NewTable("pawl_orders", placedColumns, (*row).placedFields)
	storedOrders  = query.NewTable("pawl_orders", placedColumns+", "+changedColumns, func(o *row) []any { return append(o.placedFields(), o.changedFields()...) })
	changedOrders = query.NewTable("pawl_orders", "id, item, "+changedColumns, func(o *row) []any { return append([]any{&o.id, &o.item}, o.changedFields()...) })
)

func selectOrders(ctx context.Context, on query.On, rest string, args ...any) ([]row, error) {
	rows, err := storedOrders.Select(ctx, on, rest, args...)
	for i := range rows {
		if o := &rows[i]; len(o.encoded) > 0 {
			if err := json.Unmarshal(o.encoded, &o.progress); err != nil {
				return nil, fmt.Errorf("read the progress of order %s: %w", o.id, err)
			}
		}
	}
	return rows, err
}

func (s *Service) read(ctx context.Context, id string) (*row, error) {
	if !isID(id) {
		return nil, notFound("order", id)
	}
	rows, err := selectOrders(ctx, s.store, "WHERE id = ?", id)
	if len(rows) == 0 {
		return nil, cmp.Or(err, notFound("order", id))
	}
	return &rows[0], nil
}

func (o *row) claim() stock.Claim { return stock.Claim{Item: o.item, Owner: o.id} }

func (o *row) fromVisitor() bool { return strings.HasPrefix(string(o.key), visitorKey) }

// shownKey is empty for a visitor's order, whose key leads to the goods.
func (o *row) shownKey() string {
	if o.fromVisitor() {
		return ""
	}
	return string(o.key[len(shopKey):])
}

// owed reports whether the buyer has paid and still waits for the goods.
func (o *row) owed() bool { return o.status == Paid || o.status == Failed }

func (s *Service) checkoutURL(o *row) string { return s.config.PublicURL + "/pay/" + o.id + o.secret }

func (s *Service) view(o *row) Order {
	now := s.now()
	order := Order{
		ID: o.id, Status: o.status, Key: o.shownKey(), Public: o.fromVisitor(),
		SKU: o.sku, Name: string(o.name), Amount: o.amount, Pool: o.pool, Provider: o.provider,
		PayWith: o.payWith, ReturnURL: string(o.returnURL), CheckoutURL: s.checkoutURL(o), Token: o.id + o.secret,
		Attempts: o.Delivery.Attempts, InFlight: o.Delivery.inFlight(now), Reason: o.Reason,
		NeedsPerson: len(o.Problems) > 0, Actions: o.actions(now),
		CreatedAt: timeOf(o.createdAt), ExpiresAt: timeOf(o.expiresAt), UpdatedAt: timeOf(max(o.createdAt, o.updatedAt)),
		PaidAt: timeOf(o.paidAt), FulfilledAt: timeOf(o.fulfilledAt),
	}
	if o.input != "" {
		order.Input = Input(o.input)
	}
	for _, p := range o.Problems {
		order.Problems = append(order.Problems, p.Problem)
	}
	return order
}

// paymentRow is a payment as it is stored.
type paymentRow struct {
	id                   query.Raw
	orderID              string
	amount, refunded, at int64
	role                 Role
	status               PaymentStatus
	encoded              []byte
	refunds
}

// refunds is what Pawl knows of a payment's refunds.
type refunds struct {
	// Number and Asked are the id and the amount of Pawl's own, and Since is when it began.
	Number string `json:"number,omitempty"`
	Asked  int64  `json:"asked,omitempty"`
	Since  int64  `json:"since,omitempty"`
	// Others has the amounts of the rest by id, where a channel tells of each one alone.
	Others map[string]int64 `json:"others,omitempty"`
}

var paymentRows = query.NewTable("pawl_order_payments", "id, order_id, amount, refunded, role, status, at, refunds", func(p *paymentRow) []any {
	return []any{&p.id, &p.orderID, &p.amount, &p.refunded, (*string)(&p.role), (*string)(&p.status), &p.at, &p.encoded}
})

func selectPayments(ctx context.Context, on query.On, rest string, args ...any) ([]paymentRow, error) {
	rows, err := paymentRows.Select(ctx, on, rest, args...)
	for i := range rows {
		if p := &rows[i]; len(p.encoded) > 0 {
			if err := json.Unmarshal(p.encoded, &p.refunds); err != nil {
				return nil, fmt.Errorf("read the refunds of payment %s: %w", p.id, err)
			}
		}
	}
	return rows, err
}

// paymentsOf returns the payments of orders, oldest first.
func paymentsOf(ctx context.Context, on query.On, ids []string) (map[string][]paymentRow, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := selectPayments(ctx, on, "{index pawl_order_payments_order} WHERE order_id IN (?) ORDER BY at, id", ids)
	byOrder := map[string][]paymentRow{}
	for _, p := range rows {
		byOrder[p.orderID] = append(byOrder[p.orderID], p)
	}
	return byOrder, err
}

func paymentID(channel, tradeNo string) query.Raw { return query.Raw(channel + ":" + tradeNo) }

func (p *paymentRow) channel() string {
	channel, _, _ := strings.Cut(string(p.id), ":")
	return channel
}

func (p *paymentRow) tradeNo() string { return string(p.id[len(p.channel())+1:]) }

func (p paymentRow) view() Payment {
	return Payment{
		ID: string(p.id), OrderID: p.orderID, Channel: p.channel(), TradeNo: p.tradeNo(),
		Amount: p.amount, Refunded: p.refunded, Role: p.role, Status: p.status, At: timeOf(p.at),
	}
}

type eventRow struct {
	orderID  string
	line, at int64
	kind     EventKind
	status   Status
	detail   query.Raw
}

var eventRows = query.NewTable("pawl_order_events", "order_id, line, at, kind, status, detail", func(e *eventRow) []any {
	return []any{&e.orderID, &e.line, &e.at, (*string)(&e.kind), (*string)(&e.status), &e.detail}
})

func idOf(o row) string { return o.id }
