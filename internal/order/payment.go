package order

import (
	"fmt"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
)

const maxTradeNo = 200

// payment returns one of the order's own payments, or nil.
func (o *sheet) payment(id string) *payment {
	if p := o.book.payments[query.Raw(id)]; p != nil && p.orderID == o.id {
		return p
	}
	return nil
}

// paying returns the payment that pays for the order, or nil.
func (o *sheet) paying() *payment {
	for _, p := range o.payments {
		if p.role == RolePays {
			return p
		}
	}
	return nil
}

// observe takes what a channel says of the order, in a callback or an answer. Each
// thing that it can say only adds to what is known, so their order does not matter.
func (o *sheet) observe(channel string, n pay.Notice) error {
	switch {
	case n.State == pay.Paid || n.State == pay.Refunded:
		return o.observeMoney(channel, n)
	case n.Amount != 0 && n.Amount != o.amount:
		return o.wrongAmount(n)
	case n.State == pay.Closed && channel == o.payWith:
		o.Trade.Over = true
		if o.book.at >= o.expiresAt {
			return expire(o)
		}
		o.close(channel + " closed the trade")
	}
	return nil
}

func (o *sheet) wrongAmount(n pay.Notice) error {
	return pay.Reject(pay.StepAmount, "the trade is for %s yuan, and the order for %s", pay.FormatYuan(max(0, n.Amount)), pay.FormatYuan(o.amount)).For(o.id)
}

// observeMoney takes a payment, or a refund, which proves its payment too.
func (o *sheet) observeMoney(channel string, n pay.Notice) error {
	id := paymentID(channel, n.TradeNo)
	p := o.book.payments[id]
	switch {
	case n.TradeNo == "" || len(n.TradeNo) > maxTradeNo || n.Amount <= 0:
		o.raise(about(ProblemCheck, nil), "%s says that the trade is %s, with no usable trade number or amount", channel, n.State)
		return pay.Reject(pay.StepContent, "the trade has no usable number or amount").For(o.id)
	case p != nil && p.orderID != o.id:
		o.raise(about(ProblemCheck, p), "%s says that trade %s is for this order, and said before that it is for %s", channel, n.TradeNo, p.orderID)
		return pay.Reject(pay.StepOrder, "the trade number belongs to another order").For(o.id)
	case p == nil:
		p = o.record(id, n.Amount)
	case p.amount == n.Amount:
		o.observeRefund(p, n.Refund)
		if n.State == pay.Paid && n.Amount != o.amount {
			return o.wrongAmount(n)
		}
		return nil
	case n.Amount == o.amount && p.role == RoleUnmatched && p.status == PaymentReceived && p.refunded == 0:
		// A message with a wrong amount never uses up the place of the right one.
		o.book.total.Received += n.Amount - p.amount
		p.amount, p.changed = n.Amount, true
	default:
		return pay.Reject(pay.StepAmount, "the trade was for %s yuan before, and is for %s now", pay.FormatYuan(p.amount), pay.FormatYuan(n.Amount)).For(o.id)
	}
	o.observeRefund(p, n.Refund)
	if p.amount != o.amount {
		o.setAside(p, fmt.Sprintf("%s yuan came, and the order is for %s", pay.FormatYuan(p.amount), pay.FormatYuan(o.amount)))
		return o.wrongAmount(n)
	}
	o.Trade.Over = o.Trade.Over || channel == o.payWith
	switch {
	case n.State == pay.Refunded && (n.Refund == nil || n.Refund.State == pay.RefundDone && n.Refund.Amount == 0):
		o.setAside(p, "it was paid and then refunded at "+channel+", which does not say by how much")
	case o.payment(string(paymentID(External, n.TradeNo))) != nil:
		o.setAside(p, "the order was marked paid with this trade's number, so this is probably the same money")
	default:
		o.accept(p)
	}
	return nil
}

// record adds a payment, which has no part in the order yet.
func (o *sheet) record(id query.Raw, amount int64) *payment {
	p := &payment{paymentRow: paymentRow{id: id, orderID: o.id, amount: amount, role: RoleUnmatched, status: PaymentReceived, at: o.book.at}}
	o.book.payments[id], o.payments = p, append(o.payments, p)
	o.Payments++
	o.book.total.Received += amount
	o.note(EventPayment, "%s yuan came as %s", pay.FormatYuan(amount), id)
	return p
}

// setAside leaves a payment to a person, unless it has all gone back.
func (o *sheet) setAside(p *payment, why string) {
	if p.status == PaymentReceived {
		o.raise(about(ProblemUnmatched, p), "%s", why)
	}
}

// accept gives a payment of the right amount its part in the order.
func (o *sheet) accept(p *payment) {
	if o.status != Pending && o.status != Closed {
		p.role = RoleExtra
		o.beginRefund(p, "the order was paid already")
		return
	}
	p.role, o.paidAt = RolePays, o.book.at
	switch {
	case p.status == PaymentRefunded: // the refund was heard of first
		o.close("it was refunded before Pawl heard of the payment")
		o.endRefunded()
	case o.pool != "" && o.item == 0 && !o.holdAgain():
		o.beginRefund(p, "it was paid after closing, and the product is sold out")
	default:
		if o.item != 0 {
			o.book.sold = append(o.book.sold, o.claim())
		}
		o.moveTo(Paid, "")
		o.start(o.book.firstFulfilmentJobs(o.row)...)
	}
}
