package api

import (
	"errors"
	"io"
	"net/http"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/server/shop"
)

type refusedCallback order.Refusal

func (a *API) publicOrderRoutes() {
	a.callbackRoute(pay.Alipay, "receiveAlipayCallback", "Take Alipay's signed notification, and answer success or fail", http.StatusOK)
	a.callbackRoute(pay.WeChatPay, "receiveWeChatPayCallback", "Take WeChat Pay's signed notification", http.StatusNoContent)
	handle(a, readers, route{
		pattern: "GET /v1/callbacks/refused", id: "listRefusedCallbacks", summary: "List refused payment callbacks, newest first", params: pageParams,
	}, func(c *call, _ *none) (list List[refusedCallback], err error) {
		page, err := c.page(100)
		if err != nil {
			return list, err
		}
		refusals, next, err := a.Orders.Refusals(c.ctx, page)
		for _, refused := range refusals {
			list.Items = append(list.Items, refusedCallback(refused))
		}
		return listOf(list.Items, next), err
	})
	for pattern, handler := range shop.New(shop.Options{Orders: a.Orders, Log: a.Log, Now: a.Engine.Store().Now, Proxies: a.Proxies}).Routes() {
		a.serveFiles(pattern, handler)
	}
}

// callbackRoute leaves every answer to the channel, since its provider reads no other kind.
func (a *API) callbackRoute(name, id, summary string, status int) {
	a.add(anyone, &route{pattern: "POST /cb/" + name, id: id, summary: summary, status: status, maxBody: pay.MaxBody + 1}, nil, nil, func(c *call) error {
		channel := a.Orders.Channel(name)
		if channel == nil {
			return refusal(http.StatusNotFound, "orders.%s is not in the configuration", name)
		}
		body, err := c.receiveStart()
		if err == nil {
			err = c.admitted(func() error { return a.Orders.Callback(c.ctx, name, c.request.Header, body) })
		}
		if _, refused := errors.AsType[*pay.Rejection](err); err != nil && !refused {
			err = a.explain(c, err) // which logs the cause, and keeps it from the sender
		}
		c.status = http.StatusOK
		c.limitWriting()
		channel.Reply(statusNoter{c.writer, &c.status}, err)
		return nil
	})
}

// receiveStart cuts a body that is over the route's limit, so that it is refused
// and logged as any other bad callback is.
func (c *call) receiveStart() ([]byte, error) {
	limit, start := int64(c.route.maxBody), *c.request
	start.Body, start.ContentLength = io.NopCloser(io.LimitReader(start.Body, limit)), min(start.ContentLength, limit)
	c.request = &start
	return c.receive()
}
