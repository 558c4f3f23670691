// Package order sells digital goods, so that each order is paid once, gets one
// item and is delivered once.
//
// An order's row is the truth about it. Whatever changes an order locks that
// row in a book (book.go), which is one transaction's work: callbacks,
// people's actions and what jobs have learnt all meet there. Jobs hold only
// ids, so a repeated or stale one finds nothing to do. All amounts are in fen.
package order

import (
	"errors"
	"time"
)

// Status is where an order is in its life.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Paid      Status = "paid"
	Fulfilled Status = "fulfilled"
	Failed    Status = "failed"
	Closed    Status = "closed"
	Refunding Status = "refunding"
	Refunded  Status = "refunded"
)

// Statuses returns every status.
func Statuses() []Status {
	return []Status{Pending, Paid, Fulfilled, Failed, Closed, Refunding, Refunded}
}

// External is the way to pay for shops that take the money elsewhere. Pawl
// only records such payments and their refunds, and cannot move that money.
const External = "external"

// Bad input is a [pawl.InvalidError], and a missing product, order or payment is [pawl.ErrNotFound].
var (
	// ErrSoldOut is returned when a product's pool has no free item.
	ErrSoldOut = errors.New("sold out")
	// ErrKeyConflict is returned for a key that made an order with other content.
	ErrKeyConflict = errors.New("the key belongs to an order with other content")
	// ErrTooManyUnpaid is returned to a visitor whose address has too many unpaid orders.
	ErrTooManyUnpaid = errors.New("too many unpaid orders from this address")
	// ErrReserved is returned to a visitor while visitors' unpaid orders hold
	// as much of the pool as they may.
	ErrReserved = errors.New("other buyers' unpaid orders hold the stock: try again in a few minutes")
	// ErrWrongStatus is returned when an order's status does not allow the action.
	ErrWrongStatus = errors.New("the order's status does not allow that")
	// ErrInFlight is returned while the provider may be working on the order.
	ErrInFlight = errors.New("a call to the provider is in flight")
	// ErrReferenceUsed is returned for a reference that has paid for another order.
	ErrReferenceUsed = errors.New("the reference has paid for another order")
)

// Order is an order as it was when it was read. It holds no goods.
type Order struct {
	// ID is also the out_trade_no.
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Key is the Idempotency-Key. An order from the public form shows none.
	Key    string `json:"key,omitempty"`
	Public bool   `json:"public,omitempty"`

	// These are the product's when the order was placed.
	SKU      string `json:"sku"`
	Name     string `json:"name"`
	Amount   int64  `json:"amount"`
	Pool     string `json:"pool,omitempty"`
	Provider string `json:"provider,omitempty"`

	PayWith   string `json:"pay_with"`
	Input     Input  `json:"input,omitempty"`
	ReturnURL string `json:"return_url,omitempty"`
	// CheckoutURL and Token lead to the goods. Clear both for a caller who may only read.
	CheckoutURL string `json:"checkout_url,omitempty"`
	Token       string `json:"-"`

	// Attempts counts the calls that asked the provider to deliver.
	Attempts int `json:"attempts"`
	// InFlight says that the provider may be working on the order.
	InFlight bool `json:"in_flight,omitempty"`
	// Reason says why the order is failed, closed, refunding or refunded.
	Reason      string    `json:"reason,omitempty"`
	NeedsPerson bool      `json:"needs_person"`
	Problems    []Problem `json:"problems,omitempty"`
	// Actions are those that would do something now.
	Actions []Action `json:"actions,omitempty"`

	CreatedAt   time.Time `json:"created_at"`
	ExpiresAt   time.Time `json:"expires_at"`
	PaidAt      time.Time `json:"paid_at,omitzero"`
	FulfilledAt time.Time `json:"fulfilled_at,omitzero"`
	UpdatedAt   time.Time `json:"updated_at"`
}

// Action is something that a person can do to an order.
type Action string

// The actions, each named after its method.
const (
	ActionMarkPaid      Action = "paid"
	ActionCancel        Action = "cancel"
	ActionRefund        Action = "refund"
	ActionRetry         Action = "retry"
	ActionMarkFulfilled Action = "fulfilled"
	ActionMarkRefunded  Action = "refunded"
	ActionDismiss       Action = "dismiss"
)

// Problem is why an order needs a person.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Payment is the [Payment.ID] that it is about, if any.
	Payment string    `json:"payment,omitempty"`
	Detail  string    `json:"detail"`
	At      time.Time `json:"at"`
}

// ProblemKind is a sort of [Problem].
type ProblemKind string

// The kinds of problem, with the actions that end them.
const (
	// ProblemFailed: the provider certainly did not deliver. Retry, MarkFulfilled or Refund.
	ProblemFailed ProblemKind = "fulfilment_failed"
	// ProblemUnknown: the provider may have delivered. Ask it, and then act as for ProblemFailed.
	ProblemUnknown ProblemKind = "outcome_unknown"
	// ProblemStalled: one of the order's jobs is dead or was cancelled. Retry.
	ProblemStalled ProblemKind = "stalled"
	// ProblemUnmatched: money came that does not fit the order. RefundPayment or Dismiss.
	ProblemUnmatched ProblemKind = "unmatched_payment"
	// ProblemRefundFailed: the channel did not return the money. Retry or MarkRefunded.
	ProblemRefundFailed ProblemKind = "refund_failed"
	// ProblemRefundByHand: an external payment has to be returned. MarkRefunded.
	ProblemRefundByHand ProblemKind = "refund_by_hand"
	// ProblemCheck: something happened that Pawl cannot judge or undo. Dismiss.
	ProblemCheck ProblemKind = "check"
)

// Payment is money that came for an order.
type Payment struct {
	// ID is the channel, a colon and the trade number.
	ID      string `json:"id"`
	OrderID string `json:"order_id"`
	Channel string `json:"channel"`
	// TradeNo is the channel's number, or an external payment's reference.
	TradeNo string `json:"trade_no"`
	Amount  int64  `json:"amount"`
	// Refunded is how much has gone back.
	Refunded int64         `json:"refunded"`
	Role     Role          `json:"role"`
	Status   PaymentStatus `json:"status"`
	At       time.Time     `json:"at"`
}

// Role is what a payment is to its order.
type Role string

// The roles of a payment.
const (
	// RolePays is the one payment that the order's status is about.
	RolePays Role = "pays"
	// RoleExtra came for an order that was paid already, and is refunded.
	RoleExtra Role = "extra"
	// RoleUnmatched does not fit its order, and is a person's to decide on.
	RoleUnmatched Role = "unmatched"
)

// PaymentStatus is where a payment's money is.
type PaymentStatus string

// The statuses of a payment. One that is refunded in part is still received.
const (
	PaymentReceived  PaymentStatus = "received"
	PaymentRefunding PaymentStatus = "refunding"
	PaymentRefunded  PaymentStatus = "refunded"
)

// Event is one line of an order's timeline.
type Event struct {
	At   time.Time `json:"at"`
	Kind EventKind `json:"kind"`
	// Status is the new one, in an [EventStatus].
	Status Status `json:"status,omitempty"`
	// Detail is in English, and holds no secret.
	Detail string `json:"detail,omitempty"`
}

// EventKind is a sort of [Event].
type EventKind string

// The kinds of event.
const (
	EventPlaced   EventKind = "placed"
	EventStatus   EventKind = "status"
	EventCallback EventKind = "callback" // a verified notification, repeats included
	EventPayment  EventKind = "payment"
	EventCall     EventKind = "call"   // the provider is about to be called
	EventAnswer   EventKind = "answer" // what came of a call, or of a query
	EventRefund   EventKind = "refund"
	EventProblem  EventKind = "problem"
	EventAction   EventKind = "action" // a person's
)
