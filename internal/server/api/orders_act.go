package api

import (
	"context"

	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/server/operator"
)

// ExternalPayment says that the shop has taken an order's amount elsewhere.
type ExternalPayment struct {
	Reference input.Exact `json:"reference" doc:"The payment's own number. It pays for one order, once."`
}

// OrderRefund asks for money to be returned.
type OrderRefund struct {
	Payment *input.Exact `json:"payment,omitempty" doc:"The id of one of the order's payments. The default is the one that paid for it."`
}

// OrderDelivery says that an order was delivered in some other way.
type OrderDelivery struct {
	Goods string `json:"goods,omitempty" doc:"Shown to the buyer."`
}

func (a *API) orderActionRoutes() {
	onID := func(act func(context.Context, string) (order.Order, error)) func(*call, *none) (order.Order, error) {
		return func(c *call, _ *none) (order.Order, error) { return act(c.ctx, c.path("id")) }
	}
	// A shop's system calls these two for every order, which would flush the action log. The timeline names their callers instead.
	handle(a, admins, route{pattern: "POST /v1/orders/{id}/paid", id: "markOrderPaid", summary: "Record a payment that was taken elsewhere"},
		func(c *call, in *ExternalPayment) (order.Order, error) {
			return a.Orders.MarkPaid(order.CalledBy(c.ctx, c.key.Name), c.path("id"), string(in.Reference))
		})
	handle(a, shops, route{pattern: "POST /v1/orders/{id}/cancel", id: "cancelOrder", summary: "Close an unpaid order, and free its item"},
		onOrder(func(c *call, o order.Order) (order.Order, error) {
			if err := c.key.Permit(apikey.Order, o.SKU); err != nil {
				return order.Order{}, err
			}
			return a.Orders.Cancel(order.CalledBy(c.ctx, c.key.Name), o.ID)
		}))
	handle(a, admins, route{pattern: "POST /v1/orders/{id}/refund", id: "refundOrder", summary: "Return an order's money"}, a.refund)
	handleOrderAction(a, "retry", operator.RetryOrder, "retryOrder", "Start a stopped fulfilment or refund again", onID(a.Orders.Retry))
	handleOrderAction(a, "fulfilled", operator.MarkOrderFulfilled, "markOrderFulfilled", "Record that an order was delivered in some other way",
		func(c *call, in *OrderDelivery) (order.Order, error) {
			return a.Orders.MarkFulfilled(c.ctx, c.path("id"), in.Goods)
		})
	handleOrderAction(a, "refunded", operator.MarkOrderRefunded, "markOrderRefunded", "Record a refund that was made by hand", onID(a.Orders.MarkRefunded))
	handleOrderAction(a, "dismiss", operator.DismissProblem, "dismissOrder", "End the problems that only ask a person to look", onID(a.Orders.Dismiss))
}

func (a *API) refund(c *call, in *OrderRefund) (order.Order, error) {
	id := c.path("id")
	if in.Payment != nil {
		changed, err := a.Orders.RefundPayment(c.ctx, id, string(*in.Payment))
		return changed, c.operator().Record(c.ctx, operator.RefundPayment, id, err)
	}
	changed, err := a.Orders.Refund(c.ctx, id)
	return changed, c.operator().Record(c.ctx, operator.RefundOrder, id, err)
}

// handleOrderAction adds a route by which an admin acts on an order, and logs who did.
func handleOrderAction[In any](a *API, name string, logged operator.Action, id, summary string, act func(*call, *In) (order.Order, error)) {
	handle(a, admins, route{pattern: "POST /v1/orders/{id}/" + name, id: id, summary: summary}, func(c *call, in *In) (order.Order, error) {
		changed, err := act(c, in)
		return changed, c.operator().Record(c.ctx, logged, c.path("id"), err)
	})
}
