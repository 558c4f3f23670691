package order

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/slice"
)

// MaxGoods is the size in bytes of the largest goods that a person can give.
const MaxGoods = 64 << 10

func (s *Service) act(ctx context.Context, c *change) (Order, error) {
	o, err := s.commit(ctx, c)
	if err != nil {
		return Order{}, err
	}
	return s.view(o), nil
}

type callerKey struct{}

// CalledBy has [Service.MarkPaid] and [Service.Cancel] put a caller's name in the timeline.
func CalledBy(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callerKey{}, name)
}

func (o *sheet) noteCaller(ctx context.Context, deed string) {
	if name, given := ctx.Value(callerKey{}).(string); given {
		o.note(EventAction, "%s by %s", deed, name)
	}
}

func (o *row) refuse(action string) error {
	return fmt.Errorf("order %s is %s, and cannot be %s: %w", o.id, o.status, action, ErrWrongStatus)
}

func (o *sheet) checkAtRest() error {
	if o.Delivery.inFlight(o.book.at) {
		return fmt.Errorf("order %s: %w", o.id, ErrInFlight)
	}
	return nil
}

var (
	retriable = ofKind(ProblemFailed, ProblemUnknown, ProblemStalled, ProblemRefundFailed)
	// unreturned is a refund that is left to a person.
	unreturned = func(p problem) bool {
		return p.Kind == ProblemRefundFailed || p.Kind == ProblemRefundByHand || p.Task == refundTask
	}
)

// dismissible includes the watch of a channel that will never answer again.
func (o *row) dismissible(p problem) bool {
	return p.Kind == ProblemCheck || p.Kind == ProblemUnmatched || p.Task == watchTask && o.status != Pending
}

func (o *row) actions(now int64) (actions []Action) {
	atRest := !o.Delivery.inFlight(now)
	for _, a := range []struct {
		action  Action
		offered bool
	}{
		{ActionMarkPaid, o.status == Pending || o.status == Closed},
		{ActionCancel, o.status == Pending},
		{ActionRetry, o.has(retriable) && atRest},
		{ActionMarkFulfilled, o.owed() && atRest},
		{ActionRefund, (o.owed() || o.status == Fulfilled) && atRest},
		{ActionMarkRefunded, o.has(unreturned)},
		{ActionDismiss, o.has(o.dismissible)},
	} {
		if a.offered {
			actions = append(actions, a.action)
		}
	}
	return actions
}

// MarkPaid records an [External] payment of the order's amount. A repeat of the
// reference changes nothing. Like any payment, one for a closed order gets a fresh
// item, and one that finds none, or the order paid already, has to be returned.
func (s *Service) MarkPaid(ctx context.Context, id, reference string) (Order, error) {
	reference = strings.TrimSpace(reference)
	if reference == "" || len(reference) > maxTradeNo || !utf8.ValidString(reference) || strings.ContainsFunc(reference, unicode.IsControl) {
		return Order{}, invalid("reference", "is required, and must be one line of at most %d bytes", maxTradeNo)
	}
	name := paymentID(External, reference)
	return s.act(ctx, &change{id: id, payment: name, apply: func(o *sheet) error {
		if used := o.book.payments[name]; used != nil && used.orderID != o.id {
			return fmt.Errorf("%w: %s", ErrReferenceUsed, used.orderID)
		}
		for _, p := range o.payments {
			if p.id == name || p.role != RoleUnmatched && p.tradeNo() == reference {
				return nil
			}
		}
		o.noteCaller(ctx, "marked paid")
		o.accept(o.record(name, o.amount))
		o.hurryWatch()
		return nil
	}})
}

// Cancel closes a pending order and frees its item. A repeat changes nothing. A
// buyer who pays all the same is served, or refunded, as after any closing.
func (s *Service) Cancel(ctx context.Context, id string) (Order, error) {
	return s.act(ctx, &change{id: id, apply: func(o *sheet) error {
		switch o.status {
		case Pending:
			o.noteCaller(ctx, "cancelled")
			o.close("it was cancelled")
			o.hurryWatch()
		case Closed:
		default:
			return o.refuse("cancelled")
		}
		return nil
	}})
}

// Refund returns an order's payment. A repeat changes nothing. For an [External]
// payment it only records that the shop has returned the money. The item stays sold.
func (s *Service) Refund(ctx context.Context, id string) (Order, error) {
	return s.act(ctx, &change{id: id, apply: func(o *sheet) error {
		if p := o.paying(); p != nil {
			return o.refundOnRequest(p)
		}
		return o.refuse("refunded")
	}})
}

// RefundPayment is [Service.Refund] for any of an order's payments, by its [Payment.ID].
func (s *Service) RefundPayment(ctx context.Context, id, payment string) (Order, error) {
	return s.act(ctx, &change{id: id, apply: func(o *sheet) error {
		if p := o.payment(payment); p != nil {
			return o.refundOnRequest(p)
		}
		return notFound("payment", payment)
	}})
}

func (o *sheet) refundOnRequest(p *payment) error {
	const reason = "a refund was asked for"
	if p.role == RolePays && p.status == PaymentReceived {
		if err := o.checkAtRest(); err != nil {
			return err
		}
		o.stopForRefund(reason)
	}
	if p.channel() == External {
		o.returnedByHand(p)
	} else {
		o.beginRefund(p, reason)
	}
	return nil
}

func (o *sheet) returnedByHand(p *payment) {
	if p.status != PaymentRefunded {
		o.note(EventAction, "the shop says that it has returned %s itself: Pawl moved no money", p.id)
		o.returned(p, p.amount)
	}
}

// MarkRefunded records that a person has returned the money that Pawl could not.
func (s *Service) MarkRefunded(ctx context.Context, id string) (Order, error) {
	return s.act(ctx, &change{id: id, apply: func(o *sheet) error {
		left := o.solve(unreturned)
		for _, p := range left {
			o.returnedByHand(o.payment(p.Payment))
		}
		if len(left) == 0 && !o.hasPayment(PaymentRefunded) {
			return fmt.Errorf("order %s has no refund that waits for a person: %w", o.id, ErrWrongStatus)
		}
		return nil
	}})
}

func (o *sheet) hasPayment(status PaymentStatus) bool {
	return len(slice.Filter(o.payments, func(p *payment) bool { return p.status == status })) > 0
}

// Retry starts again whatever has stopped: fulfilment, a refund, or a stalled job.
// A failed order stays failed until it succeeds. After an unknown outcome the provider
// is asked if it can be, and is called again unless it says "done" or "pending".
func (s *Service) Retry(ctx context.Context, id string) (Order, error) {
	return s.act(ctx, &change{id: id, apply: func(o *sheet) error {
		if !o.has(retriable) {
			if o.status == Failed || o.hasPayment(PaymentRefunding) && !o.has(unreturned) { // under way again already
				return nil
			}
			return o.refuse("retried")
		}
		if o.has(ofKind(ProblemFailed, ProblemUnknown)) {
			if err := o.checkAtRest(); err != nil {
				return err
			}
		}
		o.note(EventAction, "retried")
		for _, p := range o.solve(retriable) {
			switch p.Kind {
			case ProblemStalled:
				o.restart(p)
			case ProblemRefundFailed:
				o.askForRefund(o.payment(p.Payment), "it was retried")
			default:
				o.beginRound(s.providers[o.provider])
			}
		}
		return nil
	}})
}

// MarkFulfilled records that the order was delivered in some other way. goods, if
// any, are shown to the buyer. A repeat changes nothing.
func (s *Service) MarkFulfilled(ctx context.Context, id, goods string) (Order, error) {
	if len(goods) > MaxGoods || !utf8.ValidString(goods) {
		return Order{}, invalid("goods", "must be at most %d bytes of UTF-8", MaxGoods)
	}
	sealed, err := s.sealGoods(id, goods)
	if err != nil {
		return Order{}, err
	}
	return s.act(ctx, &change{id: id, apply: func(o *sheet) error {
		switch {
		case o.status == Fulfilled:
			return nil
		case !o.owed() || o.Delivery.inFlight(o.book.at):
			return cmp.Or(o.checkAtRest(), o.refuse("marked fulfilled"))
		}
		o.note(EventAction, "marked fulfilled")
		o.delivered(sealed)
		return nil
	}})
}

// Dismiss ends the problems that only ask a person to look. An unmatched payment is kept.
func (s *Service) Dismiss(ctx context.Context, id string) (Order, error) {
	return s.act(ctx, &change{id: id, apply: func(o *sheet) error {
		for _, p := range o.solve(o.dismissible) {
			o.note(EventAction, "dismissed: %s", p.Detail)
		}
		return nil
	}})
}
