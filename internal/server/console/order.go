package console

import (
	"net/url"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/server/operator"
)

func (s shop) orderPages(con *Console) {
	con.handle(readers, "GET "+ordersPath+"/{id}", s.onOrder(s.showOrder))
	con.handle(admins, "GET "+ordersPath+"/{id}/goods", s.onOrder(s.showGoods))
	for _, d := range deeds {
		path := ordersPath + "/{id}/" + d.Name
		con.handle(admins, "GET "+path, s.onOrder(func(c *call, o order.Order) error { return s.ask(c, d, o, newForm("deed")) }))
		con.handle(admins, "POST "+path, s.onOrder(func(c *call, o order.Order) error { return s.carryOut(c, d, o) }))
		con.linkActions(ordersPath, d.logged)
	}
}

func (s shop) onOrder(handler func(*call, order.Order) error) func(*call) error {
	return func(c *call) error {
		o, err := s.orders.Get(c.ctx, c.path("id"))
		if err != nil {
			return err
		}
		return handler(c, o)
	}
}

type orderPage struct {
	orderView
	Payments []order.Payment
	Timeline []event
}

func (p orderPage) ProductLink() string { return productsPath + "/" + url.PathEscape(p.SKU) }

func (s shop) showOrder(c *call, o order.Order) (err error) {
	page := orderPage{orderView: viewOrder(o)}
	if page.Payments, err = s.orders.Payments(c.ctx, o.ID); err != nil {
		return err
	}
	events, err := s.orders.Timeline(c.ctx, o.ID)
	if err != nil {
		return err
	}
	entries, err := c.console.Desk.Entries(c.ctx, operator.Search{Target: o.ID}, pageSize)
	if err != nil {
		return err
	}
	slices.Reverse(entries)
	page.Timeline = c.orderTimeline(events, entries)
	if o.Status == order.Pending {
		page.Timeline = append(page.Timeline, event{At: o.ExpiresAt, Tone: "quiet", Title: c.t("order.closes"), Coming: true})
	}
	return c.show("order", page)
}

var eventTones = map[order.EventKind]string{
	order.EventPayment: "good", order.EventRefund: "blocked", order.EventProblem: "bad", order.EventAction: "info",
}

// orderTimeline words an order's events, and puts among them the log's entries,
// oldest first. The order knows what happened to it, and the log knows who did it.
func (c *call) orderTimeline(events []order.Event, entries []operator.Entry) (timeline []event) {
	take := func(n int) {
		for _, e := range events[:n] {
			shown := event{At: e.At, Tone: eventTones[e.Kind], Title: c.t("order.event." + string(e.Kind)), Note: e.Detail}
			if e.Kind == order.EventStatus {
				shown.Tone, shown.Title = orderTones[e.Status], c.t("order.status."+string(e.Status))
			}
			timeline = append(timeline, shown)
		}
		events = events[n:]
	}
	for _, entry := range entries {
		shown := event{At: entry.At, Tone: "info", Title: c.actionName(entry), Note: c.t("job.by", "Name", entry.By)}
		// An action is logged after its effects, and belongs before them.
		if first := slices.IndexFunc(events, func(e order.Event) bool { return began(entry, e) }); first >= 0 {
			take(first)
			if shown.At = events[0].At; events[0].Kind == order.EventAction {
				events = events[1:]
			}
		} else {
			for len(events) > 0 && !events[0].At.After(entry.At) {
				take(1)
			}
		}
		timeline = append(timeline, shown)
	}
	take(len(events))
	return timeline
}

// began reports whether e is the first effect of a logged action.
func began(entry operator.Entry, e order.Event) bool {
	const longestLag = 10 * time.Second
	if lag := entry.At.Sub(e.At); lag < 0 || lag > longestLag {
		return false
	}
	switch entry.Action {
	case operator.MarkOrderPaid:
		return e.Kind == order.EventPayment
	case operator.CancelOrder:
		return e.Status == order.Closed
	case operator.RefundOrder, operator.RefundPayment:
		return e.Status == order.Refunding || e.Kind == order.EventRefund || e.Kind == order.EventAction
	default:
		return e.Kind == order.EventAction
	}
}

type goodsPage struct {
	orderView
	Goods, Checkout string
}

// showGoods is a page of its own, so that a secret is on the screen only when it is asked for.
func (s shop) showGoods(c *call, o order.Order) error {
	goods, err := s.orders.Goods(c.ctx, o.ID)
	if err != nil {
		return err
	}
	return c.show("order_goods", goodsPage{viewOrder(o), goods, o.CheckoutURL})
}
