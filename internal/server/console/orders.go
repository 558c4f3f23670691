package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/stock"
)

const (
	ordersPath   = "/console/orders"
	problemsPath = "/console/needs-a-person"
	refusalsPath = "/console/refused-callbacks"
)

var shopGroup = group{"shop", 30}

// shop is the pages of orders, products and stock.
type shop struct {
	orders *order.Service
	stock  *stock.Stock
	// publicURL is where buyers reach Pawl.
	publicURL string
}

// ShowOrders adds orders and what they are made of: products, stock and callbacks.
func (con *Console) ShowOrders(orders *order.Service, items *stock.Stock, publicURL string) {
	s := shop{orders, items, strings.TrimRight(publicURL, "/")}
	con.section(section{shopGroup, readers, "nav.orders", ordersPath, "M3.5 2h9v12l-2.2-1.4L8 14l-2.3-1.4L3.5 14zM6 5.5h4M6 8.5h4"})
	con.section(section{shopGroup, readers, "nav.problems", problemsPath, "M8 2.5a2.5 2.5 0 1 0 0 5a2.5 2.5 0 0 0 0-5zM3 13.5a5 4 0 0 1 10 0"})
	con.handle(readers, "GET "+ordersPath, s.listOrders)
	con.handle(readers, "GET "+ordersPath+"/export.csv", s.export)
	con.handle(readers, "GET "+problemsPath, s.listProblems)
	s.orderPages(con)
	s.productPages(con)
	s.poolPages(con)
	s.totalPages(con)
	con.section(section{shopGroup, readers, "nav.refusals", refusalsPath, "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11zM4.2 4.2l7.6 7.6"})
	con.handle(readers, "GET "+refusalsPath, s.listRefusals)
	con.watch(watcherFunc(func(ctx context.Context, _ survey) ([]warning, error) {
		open, err := orders.Open(ctx)
		if err != nil || open.NeedsPerson == 0 {
			return nil, err
		}
		return []warning{{Level: failed, Kind: "needs_person", Count: open.NeedsPerson, Link: problemsPath}}, nil
	}))
}

// money writes fen as yuan.
func money(fen int64) string {
	if fen < 0 {
		return "−" + money(-fen)
	}
	return numbers.Sprintf("¥%d.%02d", fen/100, fen%100)
}

// orderView is an order less the address of its checkout, which leads to the goods.
type orderView struct {
	order.Order
	Link string
}

func orderLink(id string) string { return ordersPath + "/" + url.PathEscape(id) }

func viewOrder(o order.Order) orderView {
	o.CheckoutURL, o.Token = "", ""
	return orderView{o, orderLink(o.ID)}
}

var orderTones = map[order.Status]string{
	order.Pending: "warn", order.Paid: "info", order.Fulfilled: "good", order.Failed: "bad",
	order.Closed: "quiet", order.Refunding: "blocked", order.Refunded: "quiet",
}

func (v orderView) Tone() string { return orderTones[v.Status] }

// orderFilter reads one from the query. Both of its times are included, to the second.
func (c *call) orderFilter() (order.Filter, error) {
	f := order.Filter{
		Status: order.Status(c.query.Get("status")), SKU: strings.TrimSpace(c.query.Get("sku")), Search: strings.TrimSpace(c.query.Get("q")),
	}
	if f.Status != "" && !slices.Contains(order.Statuses(), f.Status) {
		return f, input.Invalid("status", "is not an order's status")
	}
	err := cmp.Or(c.readTime("since", &f.From), c.readTime("until", &f.To))
	if !f.To.IsZero() {
		f.To = f.To.Add(time.Second)
	}
	return f, err
}

// orderList is a page of orders.
type orderList struct {
	Items        []orderView
	Cursor, Next string
}

func (s shop) list(c *call, f order.Filter) (orderList, error) {
	list := orderList{Cursor: c.query.Get("cursor")}
	orders, next, err := s.orders.List(c.ctx, f, pawl.Page{Limit: pageSize, Cursor: list.Cursor})
	for _, o := range orders {
		list.Items = append(list.Items, viewOrder(o))
	}
	list.Next = next
	return list, err
}

type statusTab struct {
	Status order.Status
	// Count is 0 for a status that is an end, since those are not counted.
	Count int64
}

type ordersPage struct {
	orderList
	order.Filter
	Since, Until, Export string
	// Narrowed says that more than the status is chosen.
	Narrowed    bool
	Tabs        []statusTab
	NeedsPerson int64
}

func (s shop) listOrders(c *call) error {
	f, err := c.orderFilter()
	if err != nil {
		return err
	}
	page := ordersPage{Filter: f, Narrowed: f != order.Filter{Status: f.Status}, Export: amend(ordersPath+"/export.csv", c.query, "cursor", "")}
	if !f.From.IsZero() {
		page.Since = f.From.In(c.zone).Format(localTime)
	}
	if !f.To.IsZero() {
		page.Until = f.To.Add(-time.Second).In(c.zone).Format(localTime)
	}
	if page.orderList, err = s.list(c, f); err != nil {
		return err
	}
	open, err := s.orders.Open(c.ctx)
	if err != nil {
		return err
	}
	counts := map[order.Status]int64{order.Pending: open.Pending, order.Paid: open.Paid, order.Failed: open.Failed, order.Refunding: open.Refunding}
	for _, status := range order.Statuses() {
		page.Tabs = append(page.Tabs, statusTab{status, counts[status]})
	}
	page.NeedsPerson = open.NeedsPerson
	return c.show("orders", page)
}

func (s shop) listProblems(c *call) error {
	list, err := s.list(c, order.Filter{NeedsPerson: true})
	if err != nil {
		return err
	}
	return c.show("problems", list)
}

type refusalView struct {
	order.Refusal
	Tone string
}

type refusalsPage struct {
	Items        []refusalView
	Cursor, Next string
}

func (s shop) listRefusals(c *call) error {
	page := refusalsPage{Cursor: c.query.Get("cursor")}
	refused, next, err := s.orders.Refusals(c.ctx, pawl.Page{Limit: pageSize, Cursor: page.Cursor})
	if err != nil {
		return err
	}
	for _, r := range refused {
		view := refusalView{r, "warn"}
		switch {
		case r.Step == pay.StepProbe:
			view.Tone = "quiet"
		case r.Step.AfterSignature(): // truly the channel's, so money may have moved
			view.Tone = "bad"
		}
		page.Items = append(page.Items, view)
	}
	page.Next = next
	return c.show("refusals", page)
}
