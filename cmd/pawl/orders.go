package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/server/api"
)

type ordersCommand struct {
	remoteFlags
	List      ordersList      `cmd:"" default:"withargs" help:"List orders, newest first. This is the default."`
	Show      ordersShow      `cmd:"" help:"Show an order, with its payments and timeline."`
	Verify    ordersVerify    `cmd:"" help:"Check that money, orders and stock agree, and exit with 1 if not."`
	Refused   ordersRefused   `cmd:"" help:"List the latest payment callbacks that were refused."`
	Paid      ordersPaid      `cmd:"" help:"Record a payment that was taken elsewhere."`
	Cancel    ordersCancel    `cmd:"" help:"Close an unpaid order, and free its item."`
	Retry     ordersRetry     `cmd:"" help:"Start a stopped fulfilment or refund again."`
	Fulfilled ordersFulfilled `cmd:"" help:"Record that an order was delivered in some other way."`
	Refund    ordersRefund    `cmd:"" help:"Return an order's money. For an external payment, only record that you have."`
	Refunded  ordersRefunded  `cmd:"" help:"Record a refund that was made by hand."`
	Dismiss   ordersDismiss   `cmd:"" help:"End the problems that only ask a person to look."`
}

func (ordersCommand) Help() string {
	return "For the filters of the list, see: pawl orders list --help"
}

type ordersList struct {
	Status      exact  `short:"s" placeholder:"STATUS" help:"pending, paid, fulfilled, failed, closed, refunding or refunded."`
	SKU         exact  `name:"sku" placeholder:"SKU" help:"Only orders for this product."`
	NeedsPerson bool   `help:"Only orders that need a person."`
	Search      exact  `placeholder:"TEXT" help:"The whole of an id, an idempotency key, a trade number or a reference."`
	Since       moment `placeholder:"TIME" help:"Only orders placed since a time in RFC 3339, or a duration ago."`
	Until       moment `placeholder:"TIME" help:"Only orders placed before a time in RFC 3339, or a duration ago."`
	Limit       int    `short:"n" default:"50" help:"The most orders to list, up to 1000."`
	Cursor      string `placeholder:"CURSOR" help:"Go on from an earlier list."`
}

func (c *ordersList) Run(r *remote) error {
	query := url.Values{
		"status": {string(c.Status)}, "sku": {string(c.SKU)}, "search": {string(c.Search)}, "needs_person": {strconv.FormatBool(c.NeedsPerson)},
		"since": {c.Since.String()}, "until": {c.Until.String()}, "limit": {strconv.Itoa(c.Limit)}, "cursor": {c.Cursor},
	}
	if !c.NeedsPerson {
		query.Del("needs_person")
	}
	return show(r, http.MethodGet, "/v1/orders?"+query.Encode(), nil, func(page api.List[order.Order]) {
		rows := table{{"ID", "STATUS", "SKU", "AMOUNT", "PAY WITH", "PLACED", "NEEDS A PERSON"}}
		for _, o := range page.Items {
			problem := ""
			if len(o.Problems) > 0 {
				problem = string(o.Problems[0].Kind)
			}
			rows.add(o.ID, string(o.Status), o.SKU, yuan(o.Amount), o.PayWith, localTime(o.CreatedAt), problem)
		}
		rows.printList("No orders match.")
		if page.Next != nil {
			fmt.Fprintln(os.Stderr, "There are more: add --cursor", printable(*page.Next))
		}
	})
}

func yuan(fen int64) string { return "¥" + pay.FormatYuan(fen) }

type orderArgument struct {
	ID exact `arg:"" help:"The order's id."`
}

func (a orderArgument) act(r *remote, action order.Action, body any) error {
	return show(r, http.MethodPost, client.Path("orders", string(a.ID), string(action)), body, func(o order.Order) {
		fmt.Printf("Order %s is %s.\n", printable(o.ID), printable(string(o.Status)))
		for _, problem := range o.Problems {
			fmt.Println("It needs a person:", printable(problem.Detail))
		}
	})
}

type ordersShow struct{ orderArgument }

func (c *ordersShow) Run(r *remote) error {
	if err := show(r, http.MethodGet, client.Path("orders", string(c.ID)), nil, printOrder); err != nil || r.json {
		return err
	}
	return showAll(r, client.Path("orders", string(c.ID), "timeline"), func(events []order.Event) {
		rows := table{{"TIME", "EVENT", "DETAIL"}}
		for _, event := range events {
			what := string(event.Kind)
			if event.Status != "" {
				what = string(event.Status)
			}
			rows.add(localTime(event.At), what, event.Detail)
		}
		fmt.Println()
		rows.print()
	})
}

func printOrder(o api.OrderDetail) {
	rows := table{{"id", o.ID}, {"status", string(o.Status)}}
	rows.field("reason", o.Reason)
	rows.add("product", o.SKU+" ("+o.Name+")")
	rows.add("amount", yuan(o.Amount))
	rows.add("pay with", o.PayWith)
	rows.field("key", o.Key)
	rows.field("input", string(o.Input))
	rows.field("pool", o.Pool)
	rows.field("provider", o.Provider)
	rows.field("attempts", number(o.Attempts))
	rows.field("checkout", o.CheckoutURL)
	rows.field("goods", o.Goods)
	if o.Status == order.Pending {
		rows.add("closes", localTime(o.ExpiresAt))
	}
	for _, problem := range o.Problems {
		rows.add("problem", string(problem.Kind)+": "+problem.Detail)
	}
	for _, action := range o.Actions {
		rows.add("you can", "pawl orders "+string(action)+" "+o.ID)
	}
	rows.print()
	if len(o.Payments) > 0 {
		payments := table{{"PAYMENT", "AMOUNT", "REFUNDED", "ROLE", "STATUS", "TIME"}}
		for _, p := range o.Payments {
			payments.add(p.ID, yuan(p.Amount), yuan(p.Refunded), string(p.Role), string(p.Status), localTime(p.At))
		}
		fmt.Println()
		payments.print()
	}
}

type ordersVerify struct{}

func (ordersVerify) Run(r *remote) error {
	var answer json.RawMessage
	var report order.Report
	if err := r.call(http.MethodGet, "/v1/orders/verify", nil, &answer); err != nil {
		return err
	}
	if err := json.Unmarshal(answer, &report); err != nil {
		return err
	}
	if err := present(r, answer, printVerified); err != nil || report.FaultCount == 0 {
		return err
	}
	return fmt.Errorf("money, orders and stock do not agree (faults: %d)", report.FaultCount)
}

func printVerified(report order.Report) {
	count := func(n int64) string { return strconv.FormatInt(n, 10) }
	table{
		{"orders", count(report.Orders)}, {"payments", count(report.Payments)}, {"items held or sold", count(report.Items)},
		{"received", yuan(report.Received)}, {"returned", yuan(report.Returned)}, {"need a person", count(report.NeedsPerson)},
	}.print()
	fmt.Println()
	if report.FaultCount == 0 {
		fmt.Println("Money, orders and stock agree.")
		return
	}
	faults := table{{"ORDER", "FAULT"}}
	for _, fault := range report.Faults {
		faults.add(fault.OrderID, fault.Detail)
	}
	faults.print()
}

type ordersRefused struct {
	Limit int `short:"n" default:"50" help:"The most callbacks to list, up to 1000."`
}

func (c *ordersRefused) Run(r *remote) error {
	return show(r, http.MethodGet, "/v1/callbacks/refused?limit="+strconv.Itoa(c.Limit), nil, func(page api.List[order.Refusal]) {
		rows := table{{"TIME", "CHANNEL", "STEP", "ORDER", "REASON"}}
		for _, refused := range page.Items {
			rows.add(localTime(refused.At), refused.Channel, string(refused.Step), refused.OrderID, refused.Reason)
		}
		rows.printList("No callback has been refused.")
	})
}

type ordersPaid struct {
	orderArgument
	Reference exact `required:"" placeholder:"TEXT" help:"The payment's own number. It pays for one order, once."`
}

func (c *ordersPaid) Run(r *remote) error {
	return c.act(r, order.ActionMarkPaid, api.ExternalPayment{Reference: input.Exact(c.Reference)})
}

type ordersCancel struct{ orderArgument }

func (c *ordersCancel) Run(r *remote) error { return c.act(r, order.ActionCancel, nil) }

type ordersRetry struct{ orderArgument }

func (c *ordersRetry) Run(r *remote) error { return c.act(r, order.ActionRetry, nil) }

type ordersFulfilled struct {
	orderArgument
	Goods exact `placeholder:"TEXT" help:"What the checkout page is to show the buyer."`
}

func (c *ordersFulfilled) Run(r *remote) error {
	return c.act(r, order.ActionMarkFulfilled, api.OrderDelivery{Goods: string(c.Goods)})
}

type ordersRefund struct {
	orderArgument
	Payment exact `placeholder:"ID" help:"One of the order's payments. The default is the one that paid for it."`
}

func (c *ordersRefund) Run(r *remote) error {
	if err := c.act(r, order.ActionRefund, api.OrderRefund{Payment: c.Payment.ifGiven()}); err != nil || r.json {
		return err
	}
	// The payment decides, and not pay_with: any order can be marked paid.
	return showAll(r, client.Path("orders", string(c.ID), "payments"), func(payments []order.Payment) {
		for _, p := range payments {
			if p.Channel == order.External && (p.ID == string(c.Payment) || c.Payment == "" && p.Role == order.RolePays) {
				fmt.Println("Pawl moves no money for an external payment: return it yourself.")
			}
		}
	})
}

type ordersRefunded struct{ orderArgument }

func (c *ordersRefunded) Run(r *remote) error { return c.act(r, order.ActionMarkRefunded, nil) }

type ordersDismiss struct{ orderArgument }

func (c *ordersDismiss) Run(r *remote) error { return c.act(r, order.ActionDismiss, nil) }
