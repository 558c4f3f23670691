package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"

	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order"
)

// NewOrder asks for an order. Its price is the product's.
type NewOrder struct {
	SKU       string          `json:"sku"`
	PayWith   string          `json:"pay_with,omitempty" enum:"alipay,wechatpay,external" doc:"The default is the first of these that is configured."`
	Input     json.RawMessage `json:"input,omitempty" doc:"An object that answers the product's inputs. It goes to the provider."`
	ReturnURL string          `json:"return_url,omitempty" doc:"Where the checkout page leads back to: http or https."`
}

// OrderDetail is an order with what came of it.
type OrderDetail struct {
	order.Order
	Goods    string          `json:"goods,omitempty" doc:"What the buyer got. Like checkout_url, it needs the scope order:{sku}."`
	Payments []order.Payment `json:"payments" nullable:"false"`
}

// These rename the service's types in the API's description, where each name must be unique.
type (
	// OrderEvent is one line of an order's timeline.
	OrderEvent order.Event
	// OrderReport says whether money, orders and stock agree.
	OrderReport  order.Report
	orderProblem order.Problem
	dailyTotal   order.Total
)

const everyProduct = "*"

var (
	shops = onEach(apikey.Order, "sku")
	// readersAndShops must be followed by [call.mayReadOrders].
	readersAndShops = access{readers.scope, readers.action, func(c *call) error {
		if shops.permit(c) == nil {
			return nil
		}
		return readers.permit(c)
	}}
)

// mayReadOrders lets a key read a product and its orders, though not their secrets.
func (c *call) mayReadOrders(sku string) error {
	if readers.permit(c) == nil {
		return nil
	}
	return c.key.Permit(apikey.Order, sku)
}

func (c *call) seesGoods(o order.Order) bool { return c.key.Permit(apikey.Order, o.SKU) == nil }

// shown returns an order without what leads to its goods, unless the key may see those.
func (c *call) shown(o order.Order) order.Order {
	if !c.seesGoods(o) {
		o.CheckoutURL = ""
	}
	return o
}

func (a *API) orderRoutes() {
	if a.Orders == nil {
		return
	}
	a.spec.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[order.Problem](), reflect.TypeFor[orderProblem]())
	a.productRoutes()
	a.orderActionRoutes()
	a.publicOrderRoutes()
	handle(a, shops, route{
		pattern: "POST /v1/orders", id: "placeOrder", summary: "Place an order, and hold its item", status: http.StatusCreated, repeats: true,
		params: []param{{"header", keyHeader, "string", "Required. One key makes one order, and never expires."}}, maxBody: 2 * order.MaxInput,
	}, a.placeOrder)
	handle(a, readersAndShops, route{
		pattern: "GET /v1/orders", id: "listOrders", summary: "List orders, newest first", large: true,
		params: append([]param{
			queryParam("status", "pending, paid, fulfilled, failed, closed, refunding or refunded."), queryParam("sku", ""),
			{"query", "needs_person", "boolean", "With true, only the orders that need a person."},
			queryParam("search", "The whole of an id, a key, a trade number or a reference."),
			queryParam("since", "Placed at or after this time."), queryParam("until", "Placed before this time."),
		}, pageParams...),
	}, a.listOrders)
	handle(a, readersAndShops, route{pattern: "GET /v1/orders/{id}", id: "getOrder", summary: "Read an order, with its payments and goods"},
		onOrder(a.detailOf))
	handle(a, readersAndShops, route{
		pattern: "GET /v1/orders/{id}/payments", id: "listPayments", summary: "List an order's payments, oldest first", params: pageParams,
	}, onOrder(func(c *call, o order.Order) (List[order.Payment], error) {
		payments, err := a.Orders.Payments(c.ctx, o.ID)
		if err != nil {
			return List[order.Payment]{}, err
		}
		return pageByPlace(c, payments, func(p order.Payment) order.Payment { return p })
	}))
	handle(a, readersAndShops, route{
		pattern: "GET /v1/orders/{id}/timeline", id: "listOrderEvents", summary: "List what has happened to an order, oldest first", params: pageParams,
	}, onOrder(func(c *call, o order.Order) (List[OrderEvent], error) {
		events, err := a.Orders.Timeline(c.ctx, o.ID)
		if err != nil {
			return List[OrderEvent]{}, err
		}
		return pageByPlace(c, events, func(e order.Event) OrderEvent { return OrderEvent(e) })
	}))
	handle(a, readers, route{
		pattern: "GET /v1/orders/totals", id: "listOrderTotals", summary: "List each day's orders and money, newest first",
		params: append([]param{{"query", "days", "integer", "How many days, from 1 to 366. The default is 30."}}, pageParams...),
	}, a.listTotals)
	handle(a, readers, route{
		pattern: "GET /v1/orders/verify", id: "verifyOrders", summary: "Check that money, orders and stock agree", timeout: bulkTimeout, large: true,
	}, func(c *call, _ *none) (OrderReport, error) {
		report, err := a.Orders.Verify(c.ctx)
		report.Faults = listOf(report.Faults, "").Items
		return OrderReport(report), err
	})
}

func (a *API) placeOrder(c *call, in *NewOrder) (order.Order, error) {
	if err := cmp.Or(input.CheckName("sku", in.SKU), c.key.Permit(apikey.Order, in.SKU), input.CheckDepth("input", in.Input)); err != nil {
		return order.Order{}, err
	}
	key, err := idempotencyKey(c.request.Header, "")
	if err == nil && key == "" {
		err = refusal(http.StatusBadRequest, "send the header %s, with a value that is the same in each try at this order and in no other", keyHeader)
	}
	if err != nil {
		return order.Order{}, err
	}
	placed, created, err := a.Orders.Place(c.ctx, order.Request{Key: key, SKU: in.SKU, PayWith: in.PayWith, Input: in.Input, ReturnURL: in.ReturnURL})
	if !created {
		c.status = http.StatusOK
	}
	return c.shown(placed), err
}

func (a *API) listOrders(c *call, _ *none) (List[order.Order], error) {
	filter := order.Filter{Status: order.Status(c.query.Get("status")), SKU: c.query.Get("sku"), Search: c.query.Get("search")}
	page, err := c.page(100)
	err = cmp.Or(c.mayReadOrders(cmp.Or(filter.SKU, everyProduct)), err, c.timeParam("since", &filter.From), c.timeParam("until", &filter.To))
	if wanted := c.query.Get("needs_person"); wanted != "" && wanted != "true" {
		err = cmp.Or(err, input.Invalid("needs_person", "must be true, or left out"))
	} else {
		filter.NeedsPerson = wanted != ""
	}
	if err != nil {
		return List[order.Order]{}, err
	}
	orders, next, err := a.Orders.List(c.ctx, filter, page)
	for i, o := range orders {
		orders[i] = c.shown(o)
	}
	return listOf(orders, next), err
}

// onOrder returns a handler that is given the order in the path, if the key may read it.
func onOrder[Out any](handler func(*call, order.Order) (Out, error)) func(*call, *none) (Out, error) {
	return func(c *call, _ *none) (out Out, err error) {
		o, err := c.api.Orders.Get(c.ctx, c.path("id"))
		if err == nil {
			err = c.mayReadOrders(o.SKU)
		}
		if err != nil {
			return out, err
		}
		return handler(c, o)
	}
}

func (a *API) detailOf(c *call, o order.Order) (OrderDetail, error) {
	payments, err := a.Orders.Payments(c.ctx, o.ID)
	detail := OrderDetail{Order: c.shown(o), Payments: listOf(payments, "").Items}
	if err == nil && c.seesGoods(o) && !o.FulfilledAt.IsZero() {
		detail.Goods, err = a.Orders.Goods(c.ctx, o.ID)
	}
	return detail, err
}

func (a *API) listTotals(c *call, _ *none) (List[dailyTotal], error) {
	days, _ := strconv.Atoi(cmp.Or(c.query.Get("days"), "30"))
	if days < 1 || days > 366 {
		return List[dailyTotal]{}, input.Invalid("days", "must be from 1 to 366")
	}
	totals, err := a.Orders.Totals(c.ctx, days)
	if err != nil {
		return List[dailyTotal]{}, err
	}
	return pageByPlace(c, totals, func(t order.Total) dailyTotal { return dailyTotal(t) })
}

// pageByPlace returns the page that the call asks for, of a list that is held whole and keeps its order.
func pageByPlace[T, Shown any](c *call, all []T, show func(T) Shown) (List[Shown], error) {
	page, err := c.page(1000)
	from, unreadable := strconv.ParseUint(cmp.Or(page.Cursor, "0"), 10, 31)
	if unreadable != nil {
		err = input.Invalid("cursor", "must be the next of an earlier page")
	}
	var items []Shown
	for i := int(from); err == nil && i < len(all); i++ {
		if len(items) == page.Limit {
			return listOf(items, strconv.Itoa(i)), nil
		}
		items = append(items, show(all[i]))
	}
	return listOf(items, ""), err
}
