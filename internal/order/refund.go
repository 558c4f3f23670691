package order

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
)

const (
	// firstRefundQuery is later than the 10 seconds that Alipay asks for.
	firstRefundQuery = 15 * time.Second
	// refundLimit is how long a refund may be under way before a person is asked.
	refundLimit = 3 * day
)

// beginRefund starts to return a payment, unless that has begun.
func (o *sheet) beginRefund(p *payment, reason string) {
	if p.status != PaymentReceived {
		return
	}
	p.status, p.changed = PaymentRefunding, true
	if p.role == RolePays {
		o.stopForRefund(reason)
	}
	if p.channel() == External {
		o.raise(about(ProblemRefundByHand, p), "%s, so return %s yuan of %s yourself: Pawl cannot move that money", reason, pay.FormatYuan(p.amount), p.id)
		return
	}
	o.askForRefund(p, reason)
}

// stopForRefund keeps the provider from being called again, and makes the order refunding.
func (o *sheet) stopForRefund(reason string) {
	if o.Delivery.Stage = ended; o.status != Refunding {
		o.moveTo(Refunding, reason)
	}
}

// askForRefund asks for all that is left of a payment. A channel never returns more
// than was paid, so not even two such refunds could return any of it twice.
func (o *sheet) askForRefund(p *payment, reason string) {
	if left := p.amount - p.refunded; p.Number == "" || p.Asked != left {
		o.Refunds++
		p.Number, p.Asked = fmt.Sprintf("%sR%d", o.id, o.Refunds), left
	}
	p.Since, p.changed = o.book.at, true
	o.note(EventRefund, "returning %s yuan of %s as %s: %s", pay.FormatYuan(p.Asked), p.id, p.Number, reason)
	o.start(refundJob(p))
}

func refundJob(p *payment) pawl.Request {
	return pawl.Request{Queue: queueOf(refundTask, ""), Payload: encode(work{Order: p.orderID, Payment: string(p.id)})}
}

// awaitsRefund reports whether Pawl's own refund of p is under way at its channel.
func (o *row) awaitsRefund(p *paymentRow) bool {
	return p.status == PaymentRefunding && p.Number != "" &&
		!o.has(func(q problem) bool { return q.Kind == ProblemRefundFailed && q.Payment == string(p.id) })
}

// observeRefund takes a channel's word on a refund, which may have been made in the merchant's own console.
func (o *sheet) observeRefund(p *payment, r *pay.RefundNotice) {
	if r == nil {
		return
	}
	switch ours := r.ID != "" && r.ID == p.Number; {
	case ours && r.State == pay.RefundFailed && p.status == PaymentRefunding:
		p.Number, p.changed = "", true // the channel would give that number the same answer for ever
		o.refundFailed(p, "the channel closed the refund, or could not reach the buyer's account")
	case r.State != pay.RefundDone:
	case ours:
		o.returned(p, p.amount)
	case r.Amount == 0 && p.role == RolePays && p.status == PaymentReceived:
		o.raise(about(ProblemCheck, p), "%s says that it has refunded %s, and not by how much", p.channel(), p.id)
	case p.channel() == pay.Alipay: // it gives the sum so far
		o.returned(p, r.Amount)
	default:
		if p.Others == nil {
			p.Others = map[string]int64{}
		}
		p.Others[r.ID], p.changed = r.Amount, true
		var sum int64
		for _, amount := range p.Others {
			sum += amount
		}
		o.returned(p, sum)
	}
}

func (o *sheet) refundFailed(p *payment, why string) {
	o.raise(about(ProblemRefundFailed, p), "%s was not refunded: %s", p.id, why)
}

// returned notes that at least so much of a payment has gone back.
func (o *sheet) returned(p *payment, sum int64) {
	if sum = min(sum, p.amount); sum <= p.refunded {
		return
	}
	o.book.total.Returned += sum - p.refunded
	p.refunded, p.changed = sum, true
	o.note(EventRefund, "%s of the %s yuan of %s has gone back", pay.FormatYuan(sum), pay.FormatYuan(p.amount), p.id)
	switch {
	case sum == p.amount:
		if p.status = PaymentRefunded; p.role == RolePays {
			o.endRefunded()
		}
	case p.status == PaymentRefunding:
		// Pawl's own refund asked for more than is left now, so it cannot have succeeded.
		o.solve(func(q problem) bool { return q.Kind == ProblemRefundFailed && q.Payment == string(p.id) })
		o.askForRefund(p, "a part was refunded elsewhere")
	}
}

// endRefunded ends an order whose payment has all gone back. Its item stays sold.
func (o *sheet) endRefunded() {
	if o.status != Refunding {
		if o.owed() && (o.Delivery.Doubt || o.Delivery.inFlight(o.book.at)) {
			o.raise(about(ProblemCheck, nil), "it was refunded at the channel, and the provider may have delivered")
		}
		o.stopForRefund("it was refunded at the channel")
	}
	o.moveTo(Refunded, o.Reason)
}

// refund asks a channel for a refund, and then about it, until that has ended.
func (s *Service) refund(ctx context.Context, job *pawl.Job[work]) error {
	o, err := s.read(ctx, job.Payload.Order)
	if err != nil {
		return unlessGone(err)
	}
	payments, err := selectPayments(ctx, s.store, "WHERE id = ?", query.Raw(job.Payload.Payment))
	if len(payments) == 0 || !o.awaitsRefund(&payments[0]) {
		return err
	}
	asked := &payments[0]
	state, failure := s.sendRefund(ctx, asked, job.Fence > 1)
	switch waited := s.now() - asked.Since; {
	case errors.Is(failure, pay.ErrRefused), failure == nil && (state == pay.RefundDone || state == pay.RefundFailed):
	case failure != nil:
		return failure
	case waited < refundLimit.Milliseconds():
		return pawl.NotBefore(s.store.Now().Add(gapAfter(waited, firstRefundQuery, time.Hour)))
	default:
		failure = fmt.Errorf("the channel has been at it for %v", pawl.Duration(refundLimit))
	}
	_, err = s.change(ctx, o.id, func(o *sheet) error {
		switch p := o.payment(string(asked.id)); {
		case failure == nil && state == pay.RefundDone:
			o.returned(p, p.amount)
		case p.Number != asked.Number || p.status != PaymentRefunding: // overtaken
		case failure != nil:
			o.refundFailed(p, failure.Error())
		default:
			o.observeRefund(p, &pay.RefundNotice{ID: asked.Number, State: state})
		}
		return nil
	})
	return err
}

func (s *Service) sendRefund(ctx context.Context, p *paymentRow, sentBefore bool) (pay.RefundState, error) {
	channel := s.Channel(p.channel())
	if channel == nil {
		return "", fmt.Errorf("%w: %w", pay.ErrRefused, errNoChannel(p.channel()))
	}
	refund := pay.Refund{ID: p.Number, OrderID: p.orderID, TradeNo: p.tradeNo(), Amount: p.Asked, Total: p.amount, NotifyURL: s.notifyURL(p.channel())}
	if sentBefore {
		if state, err := channel.QueryRefund(ctx, refund); err == nil && state != pay.RefundAbsent {
			return state, nil
		}
	}
	return channel.Refund(ctx, refund)
}
