// Package pay is what the order service knows of a payment provider, and what
// the providers' packages share. All amounts are in fen.
package pay

import (
	"context"
	"net/http"
	"time"
)

// The names of the channels, as in pay_with and in the callback's path.
const (
	Alipay    = "alipay"
	WeChatPay = "wechatpay"
)

// MaxBody is the size of the largest notification or answer that a channel reads.
const MaxBody = 256 << 10

// Channel is one merchant account at one provider. It is safe for concurrent use.
//
// An order id is 6 to 32 letters, digits or underscores, and a refund id 1 to
// 64. A request to the provider gets 10 seconds, and is not retried. Any call may
// be repeated with the same arguments. Its error matches exactly one of
// [ErrUnknown], [ErrLater] and [ErrRefused].
type Channel interface {
	// Name is [Alipay] or [WeChatPay].
	Name() string
	// Begin lets the buyer pay. Keep its result: a repeat must have the same
	// arguments, and at WeChat Pay it voids the earlier QR code. The error for a
	// trade that is over also matches [ErrPaid] or [ErrClosed].
	Begin(ctx context.Context, payment Payment) (Checkout, error)
	// Query asks what became of an order.
	Query(ctx context.Context, orderID string) (Trade, error)
	// Close stops payment. It returns nil for a trade that is closed already or
	// [Absent], though an Alipay code that nobody has scanned can then still be
	// paid. If the buyer has paid, the error also matches [ErrPaid].
	Close(ctx context.Context, orderID string) error
	// Refund returns money, once for each refund id.
	Refund(ctx context.Context, refund Refund) (RefundState, error)
	// QueryRefund asks what became of a refund. Wait 10 seconds before asking.
	QueryRefund(ctx context.Context, refund Refund) (RefundState, error)
	// Verify checks a notification's signature, and then its merchant and app.
	// The order and the amount are the caller's to check. Every error is a [*Rejection].
	Verify(ctx context.Context, header http.Header, body []byte) (Notice, error)
	// Reply answers a notification. With a nil error the provider stops sending
	// it, so commit first; with any other it comes again.
	Reply(w http.ResponseWriter, err error)
}

// Payment is what a buyer is asked to pay.
type Payment struct {
	OrderID string
	Amount  int64
	// Subject names the goods. It is cut and cleaned to suit the provider.
	Subject string
	// Expires is when the provider should stop taking payment.
	Expires time.Time
	// NotifyURL receives notifications, and has no query. If it is empty, Alipay
	// sends none and WeChat Pay refuses the payment.
	NotifyURL string
	// ReturnURL is where a provider's page sends the buyer afterwards, if anywhere.
	ReturnURL string
}

// Checkout is the way to pay: a QR code, or a page of the provider's.
type Checkout struct {
	// QR is the text to draw as a QR code, or empty.
	QR string
	// URL is the page to send the buyer to, or empty.
	URL string
	// Expires is the payment's expiry, or the QR code's if that is sooner.
	Expires time.Time
}

// State is how a trade stands.
type State string

// The states of a trade.
const (
	// Absent means that the provider knows no such trade. That is so at Alipay
	// until the buyer scans the code, so it may yet be paid.
	Absent State = "absent"
	Unpaid State = "unpaid"
	// Paid is the only state that proves a payment. Query also gives it for an
	// Alipay trade that is refunded in part.
	Paid State = "paid"
	// Closed was not paid, and no longer can be.
	Closed State = "closed"
	// Refunded was paid, and a refund of all or part of it has been made or begun.
	Refunded State = "refunded"
)

// Trade is the provider's record of an order.
type Trade struct {
	OrderID string
	State   State
	// TradeNo is the provider's number, and Amount the total before any coupon.
	// Both are always set in a trade that is [Paid].
	TradeNo string
	Amount  int64
	// PaidAt is zero if the provider did not say.
	PaidAt time.Time
}

// Notice is a verified notification. One about anything but a trade has an
// empty Trade, and should be acknowledged.
type Notice struct {
	Trade
	// ID is the provider's, for the log. It may change from one retry to the next.
	ID string
	// Event is the provider's word, such as TRADE_FINISHED or REFUND.SUCCESS.
	Event   string
	Subject string
	// Refund is set if State is [Refunded].
	Refund *RefundNotice
}

// RefundNotice tells how a refund went. It may have been made outside Pawl.
type RefundNotice struct {
	// ID is [Refund.ID]. Alipay may leave it out.
	ID    string
	State RefundState
	// Amount is this refund's at WeChat Pay, and all refunds' so far at Alipay.
	Amount int64
}

// Refund asks for money to be returned.
type Refund struct {
	// ID must never change from one attempt to the next.
	ID      string
	OrderID string
	// TradeNo chooses the payment. If it is empty, OrderID does.
	TradeNo string
	// Amount is returned, of the Total that was paid.
	Amount, Total int64
	// Reason may be shown to the buyer.
	Reason string
	// NotifyURL is optional. Alipay uses the payment's.
	NotifyURL string
}

// RefundState is how a refund stands.
type RefundState string

// The states of a refund.
const (
	// RefundAbsent means that the provider shows no such refund: send it again.
	RefundAbsent RefundState = "absent"
	// RefundPending means ask again later.
	RefundPending RefundState = "pending"
	RefundDone    RefundState = "done"
	// RefundFailed means that the provider closed the refund or could not reach
	// the buyer's account. It needs a person.
	RefundFailed RefundState = "failed"
)
