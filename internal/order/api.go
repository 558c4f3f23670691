package order

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/state"
	"github.com/pawl/pawl/stock"
)

var errUnwritten = errors.New("not written yet")

func statusMachine(notify string) state.Definition {
	return state.Definition{Name: "pawl.orders", Statuses: []string{"a", "b"}, Notify: notify}
}

func (s *Service) canSell(Product) error { return nil }

// Parts are the other parts of Pawl that orders use.
type Parts struct {
	Stock *stock.Stock
	// Key seals the goods that providers return. It is nil if no secret key was given.
	Key    *seal.Key
	Alerts *alert.Service
	Log    *slog.Logger
}

// Service takes orders and sees them through. It is safe for concurrent use.
type Service struct{ store *db.Store }

// New creates or upgrades the tables, and gives client the handlers. Every node
// needs one, even with an empty Config.
func New(ctx context.Context, client *pawl.Client, parts Parts, config Config) (*Service, error) {
	return &Service{client.Store()}, nil
}

// Close releases idle connections.
func (s *Service) Close() {}

// Channel returns the configured channel of that name, or nil.
func (s *Service) Channel(name string) pay.Channel { return nil }

// WaysToPay returns what a visitor may choose as PayWith: the channels, or
// [External] if there are none. The first is the default.
func (s *Service) WaysToPay() []string { return nil }

// Providers returns the names of the configured providers, sorted.
func (s *Service) Providers() []string { return nil }

// Request asks for an order.
type Request struct {
	// Key is the Idempotency-Key: 1 to 255 bytes. It never expires.
	Key string `json:"-"`
	SKU string `json:"sku"`
	// PayWith is a channel's name or [External]. The default is the first of [Service.WaysToPay].
	PayWith string `json:"pay_with,omitempty"`
	Input   Input  `json:"input,omitempty"`
	// ReturnURL is where the checkout page leads back to.
	ReturnURL string `json:"return_url,omitempty"`
}

// Place makes an order and holds its item, with no outside call. A repeat gets
// the first order as it is now, and created is false. After [pawl.ErrUnknown], repeat it.
func (s *Service) Place(ctx context.Context, r Request) (o Order, created bool, err error) {
	return Order{}, false, errUnwritten
}

// PlacePublic is [Service.Place] for a visitor to the order form, whose keys are
// apart from the shop's. A product that is not public is not found. The key leads to
// the order's checkout, so the form must make it unguessable.
func (s *Service) PlacePublic(ctx context.Context, r Request, from netip.Addr) (o Order, created bool, err error) {
	return Order{}, false, errUnwritten
}

// InStock reports whether an order for the product would find an item.
func (s *Service) InStock(ctx context.Context, p Product) (bool, error) { return false, errUnwritten }

// Get returns an order.
func (s *Service) Get(ctx context.Context, id string) (Order, error) { return Order{}, errUnwritten }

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
	return nil, "", errUnwritten
}

// Record is an order with its payments.
type Record struct {
	Order
	Payments []Payment `json:"payments"`
}

// Export yields every order that f chooses, newest first, a page at a time in
// memory. It ends after an error.
func (s *Service) Export(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) { yield(Record{}, errUnwritten) }
}

// Payments returns an order's payments, oldest first.
func (s *Service) Payments(ctx context.Context, id string) ([]Payment, error) {
	return nil, errUnwritten
}

// Timeline returns what has happened to an order, oldest first.
func (s *Service) Timeline(ctx context.Context, id string) ([]Event, error) { return nil, errUnwritten }

// Goods returns what the buyer got, which is a secret, or "" if nothing was handed over.
func (s *Service) Goods(ctx context.Context, id string) (string, error) { return "", errUnwritten }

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
func (s *Service) Checkout(ctx context.Context, token string) (Checkout, error) {
	return Checkout{}, errUnwritten
}

// Callback verifies a channel's notification and commits what follows from it.
// Give the result to that channel's Reply. A refusal is a [*pay.Rejection], and
// a channel that is not configured is [pawl.ErrNotFound].
func (s *Service) Callback(ctx context.Context, channel string, header http.Header, body []byte) error {
	return errUnwritten
}

// Refusal is a callback that was refused.
type Refusal struct {
	At      time.Time `json:"at"`
	Channel string    `json:"channel"`
	Step    pay.Step  `json:"step"`
	Reason  string    `json:"reason"`
	// OrderID is set only if the signature was good.
	OrderID string `json:"order_id,omitempty"`
}

// Refusals returns a page of refused callbacks, newest first, and the cursor of the next page.
func (s *Service) Refusals(ctx context.Context, page pawl.Page) (refusals []Refusal, next string, err error) {
	return nil, "", errUnwritten
}

// MarkPaid records an [External] payment of the order's amount. A repeat of the
// reference changes nothing.
func (s *Service) MarkPaid(ctx context.Context, id, reference string) (Order, error) {
	return Order{}, errUnwritten
}

// Cancel closes a pending order and frees its item. A repeat changes nothing.
func (s *Service) Cancel(ctx context.Context, id string) (Order, error) { return Order{}, errUnwritten }

// Refund returns an order's payment. A repeat changes nothing. For an [External]
// payment it only records that the shop has returned the money.
func (s *Service) Refund(ctx context.Context, id string) (Order, error) { return Order{}, errUnwritten }

// RefundPayment returns one payment, by its [Payment.ID].
func (s *Service) RefundPayment(ctx context.Context, id, payment string) (Order, error) {
	return Order{}, errUnwritten
}

// Retry starts again whatever has stopped: fulfilment, a refund, or a stalled job.
func (s *Service) Retry(ctx context.Context, id string) (Order, error) { return Order{}, errUnwritten }

// MarkFulfilled records that the order was delivered in some other way. goods, if
// any, are shown to the buyer.
func (s *Service) MarkFulfilled(ctx context.Context, id, goods string) (Order, error) {
	return Order{}, errUnwritten
}

// MarkRefunded records that a person has returned the money that Pawl could not.
func (s *Service) MarkRefunded(ctx context.Context, id string) (Order, error) {
	return Order{}, errUnwritten
}

// Dismiss ends the problems that only ask a person to look.
func (s *Service) Dismiss(ctx context.Context, id string) (Order, error) {
	return Order{}, errUnwritten
}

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

// Totals returns today's total and those of the days before, newest first: at most 366.
func (s *Service) Totals(ctx context.Context, days int) ([]Total, error) { return nil, errUnwritten }

// Open counts the orders that are not at an end.
type Open struct {
	Pending     int64 `json:"pending"`
	Paid        int64 `json:"paid"`
	Failed      int64 `json:"failed"`
	Refunding   int64 `json:"refunding"`
	NeedsPerson int64 `json:"needs_person"`
}

// Open counts open orders, on all nodes, from indexes.
func (s *Service) Open(ctx context.Context) (Open, error) { return Open{}, errUnwritten }

// Stats counts what this process has done since [New].
type Stats struct {
	// These count answers to requests for an order.
	Placed, Repeated, SoldOut, Limited int64
	// Changes counts changes of status, by the new one.
	Changes map[Status]int64
	// Callbacks counts those that were accepted, and Refused the others by step.
	Callbacks int64
	Refused   map[pay.Step]int64
	// Calls counts calls to providers by outcome: done, failed, pending or unknown.
	Calls map[string]int64
}

// Stats returns the counters, for metrics.
func (s *Service) Stats() Stats { return Stats{} }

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
	OrderID string `json:"order_id"`
	Detail  string `json:"detail"`
}

// Verify checks that money, orders and stock agree. It changes nothing, and may
// run while the shop is busy.
func (s *Service) Verify(ctx context.Context) (Report, error) { return Report{}, errUnwritten }
