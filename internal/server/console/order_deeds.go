package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/server/operator"
)

// deed is something that a person does to an order, after a question. Its
// messages are "deed.NAME" (the button), "deed.NAME.ask" and "done.order_NAME".
type deed struct {
	Name string
	// Style is that of the button that confirms it.
	Style  string
	logged operator.Action
	do     func(c *call, orders *order.Service, id string) (order.Order, error)
}

// refundPayment is offered for a payment, and the other deeds are among [order.Order.Actions].
const refundPayment = "refund_payment"

var deeds = []deed{
	{string(order.ActionRetry), "primary", operator.RetryOrder, func(c *call, orders *order.Service, id string) (order.Order, error) {
		return orders.Retry(c.ctx, id)
	}},
	{string(order.ActionMarkFulfilled), "primary", operator.MarkOrderFulfilled, func(c *call, orders *order.Service, id string) (order.Order, error) {
		return orders.MarkFulfilled(c.ctx, id, strings.ReplaceAll(c.field("goods"), "\r\n", "\n"))
	}},
	{string(order.ActionMarkPaid), "primary", operator.MarkOrderPaid, func(c *call, orders *order.Service, id string) (order.Order, error) {
		return orders.MarkPaid(c.ctx, id, c.field("reference"))
	}},
	{string(order.ActionMarkRefunded), "primary", operator.MarkOrderRefunded, func(c *call, orders *order.Service, id string) (order.Order, error) {
		return orders.MarkRefunded(c.ctx, id)
	}},
	{string(order.ActionRefund), "danger", operator.RefundOrder, func(c *call, orders *order.Service, id string) (order.Order, error) {
		return orders.Refund(c.ctx, id)
	}},
	{refundPayment, "danger", operator.RefundPayment, func(c *call, orders *order.Service, id string) (order.Order, error) {
		return orders.RefundPayment(c.ctx, id, c.query.Get("payment"))
	}},
	{string(order.ActionCancel), "danger", operator.CancelOrder, func(c *call, orders *order.Service, id string) (order.Order, error) {
		return orders.Cancel(c.ctx, id)
	}},
	{string(order.ActionDismiss), "primary", operator.DismissProblem, func(c *call, orders *order.Service, id string) (order.Order, error) {
		return orders.Dismiss(c.ctx, id)
	}},
}

// Deeds names those that the order allows now, in the order of their buttons.
func (v orderView) Deeds() (names []string) {
	for _, d := range deeds {
		if slices.Contains(v.Actions, order.Action(d.Name)) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Remedies are the deeds that would end a problem. Refunding the order ends none that is about a payment.
func (v orderView) Remedies() []string {
	owed := v.Status == order.Paid || v.Status == order.Failed
	return slices.DeleteFunc(v.Deeds(), func(name string) bool { return name == string(order.ActionRefund) && !owed })
}

func (v orderView) has(kind order.ProblemKind) bool {
	return slices.ContainsFunc(v.Problems, func(p order.Problem) bool { return p.Kind == kind })
}

// Seen stands for all that a question about the order depends on.
func (v orderView) Seen() string {
	seen := fmt.Sprint(v.Status, " ", v.Attempts)
	for _, p := range v.Problems {
		seen += " " + string(p.Kind) + p.Payment
	}
	return seen
}

type deedPage struct {
	form
	deed
	Order orderView
	// Payment is the one that would be refunded.
	Payment order.Payment
	// Others says that the order has another payment, for which it could be mistaken.
	Others   bool
	Possible bool
	// Effects and Risks end the ids of the messages "effect.NAME".
	Effects, Risks []string
	Back           string
}

// Amount is the money that the question is about.
func (p deedPage) Amount() int64 {
	if p.Payment.ID == "" {
		return p.Order.Amount
	}
	return p.Payment.Amount - p.Payment.Refunded
}

func (s shop) ask(c *call, d deed, o order.Order, f form) error {
	page := deedPage{form: f, deed: d, Order: viewOrder(o), Possible: slices.Contains(o.Actions, order.Action(d.Name)), Back: c.backFrom(o)}
	if d.Name == refundPayment || d.Name == string(order.ActionRefund) {
		payments, err := s.orders.Payments(c.ctx, o.ID)
		if err != nil {
			return err
		}
		page.Others = len(payments) > 1
		for _, p := range payments {
			if d.Name != refundPayment && p.Role == order.RolePays {
				page.Payment = p
			} else if d.Name == refundPayment && p.Role != order.RolePays && p.ID == c.query.Get("payment") {
				page.Payment, page.Possible = p, p.Status == order.PaymentReceived
			}
		}
	}
	page.foretell()
	return c.show("order_deed", page)
}

// backFrom is where a person was when they chose a deed.
func (c *call) backFrom(o order.Order) string {
	if c.query.Get("from") == "list" {
		return problemsPath
	}
	return orderLink(o.ID)
}

// foretell says what the deed would do to this order, as it is now.
func (p *deedPage) foretell() {
	o, unknown := p.Order, p.Order.has(order.ProblemUnknown)
	when := func(applies bool, list *[]string, effect string) {
		if applies {
			*list = append(*list, effect)
		}
	}
	switch order.Action(p.Name) {
	case order.ActionRetry:
		when(unknown, &p.Risks, "retry.twice")
		when(unknown || o.has(order.ProblemFailed), &p.Effects, "retry.call")
		when(unknown, &p.Effects, "retry.query")
		when(o.has(order.ProblemRefundFailed), &p.Effects, "retry.refund")
		when(o.has(order.ProblemStalled), &p.Effects, "retry.job")
	case order.ActionRefund, refundPayment:
		whole, external := p.Name != refundPayment, p.Payment.Channel == order.External
		when(whole && unknown, &p.Risks, "refund.unknown")
		when(whole && o.Status == order.Fulfilled, &p.Risks, "refund.delivered")
		when(whole && p.Others, &p.Risks, "refund.others")
		when(external, &p.Risks, "refund.external")
		when(!external, &p.Effects, "refund.channel")
		when(whole, &p.Effects, "refund.order")
		when(whole && o.Pool != "", &p.Effects, "refund.item")
		when(!whole, &p.Effects, "refund.payment")
	default:
		p.Effects = []string{p.Name}
		when(o.Status == order.Closed && o.Pool != "" && p.Name == string(order.ActionMarkPaid), &p.Effects, "paid.closed")
	}
}

// obstacles are why an order refuses a deed: the messages "deed.refused.NAME".
var obstacles = map[error]string{order.ErrWrongStatus: "changed", order.ErrInFlight: "in_flight", order.ErrReferenceUsed: "reference"}

// carryOut asks again if the order is no longer as the question had it, since the answer might differ.
func (s shop) carryOut(c *call, d deed, o order.Order) error {
	err := order.ErrWrongStatus
	if c.field("seen") == viewOrder(o).Seen() {
		_, err = d.do(c, s.orders, o.ID)
	}
	if err := c.operator().Record(c.ctx, d.logged, o.ID, err); err == nil {
		return c.done("order_"+d.Name, c.backFrom(o))
	}
	f, unexplained := c.refused("deed", err)
	for obstacle, name := range obstacles {
		if errors.Is(err, obstacle) {
			c.status, f.Fault, unexplained = http.StatusConflict, fault{Text: c.t("deed.refused." + name)}, nil
		}
	}
	o, err = s.orders.Get(c.ctx, o.ID)
	if err := cmp.Or(unexplained, err); err != nil {
		return err
	}
	return s.ask(c, d, o, f)
}
