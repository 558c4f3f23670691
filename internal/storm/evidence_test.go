package storm

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/sim"
)

// order and payment are what the API says. They are declared here so that the storm shares no code with orders.
type order struct {
	ID          string                  `json:"id"`
	Status      string                  `json:"status"`
	Key         string                  `json:"key"`
	Amount      int64                   `json:"amount"`
	Provider    string                  `json:"provider"`
	CheckoutURL string                  `json:"checkout_url"`
	NeedsPerson bool                    `json:"needs_person"`
	Goods       string                  `json:"goods"`
	Payments    []payment               `json:"payments"`
	Problems    []struct{ Kind string } `json:"problems"`
}

type payment struct {
	Channel string `json:"channel"`
	Trade   string `json:"trade_no"`
}

type pool struct{ Free, Held, Sold int }

// evidence is what each party knows at the end.
type evidence struct {
	// Pawl's side.
	orders map[string]order
	pool   pool
	// The buyers' side.
	stock    map[string]bool
	answers  map[string][]string // for each key, the order in each answer
	received map[string]string   // by order, an item that its buyer saw before asking for a refund
	// The simulators' side.
	ledger  []sim.Payment
	effects map[string]int      // by order
	used    map[string][]string // by item, the orders for which a provider used it
}

// findings are sorted lines, each beginning with the promise that was broken.
type findings []string

func (f *findings) add(promise, format string, args ...any) {
	*f = append(*f, promise+": "+fmt.Sprintf(format, args...))
}

func (e evidence) judge() (f findings) {
	e.judgeKeys(&f)
	e.judgeItems(&f)
	e.judgeMoney(&f)
	for id, effects := range e.effects {
		if effects > 1 {
			f.add("doubled effect", "order %s had %d", id, effects)
		}
	}
	for id, o := range e.orders {
		if !o.settled() {
			f.add("stuck", "order %s is %s, and no person is asked", id, o.Status)
		}
		if o.Status == "fulfilled" && o.Provider != "" && (e.effects[id] == 0 || o.Goods != sim.ProviderGoods(id)) {
			f.add("not delivered", "order %s is fulfilled with %q, after %d effects", id, o.Goods, e.effects[id])
		}
	}
	slices.Sort(f)
	return f
}

func (o order) settled() bool {
	return o.NeedsPerson || o.Status == "fulfilled" || o.Status == "closed" || o.Status == "refunded"
}

func (e evidence) judgeKeys(f *findings) {
	made := map[string][]string{}
	for id, o := range e.orders {
		made[o.Key] = append(made[o.Key], id)
	}
	for key, ids := range e.answers {
		for _, id := range ids {
			if _, kept := e.orders[id]; !kept {
				f.add("lost order", "%s was acknowledged", id)
			}
		}
		made[key] = append(made[key], ids...)
	}
	for key, ids := range made {
		if ids = distinct(ids); len(ids) > 1 {
			f.add("doubled order", "key %s made %v", key, ids)
		}
	}
}

func (e evidence) judgeItems(f *findings) {
	owners := map[string][]string{}
	maps.Copy(owners, e.used)
	for id, item := range e.received {
		owners[item] = append(slices.Clip(owners[item]), id)
	}
	mayOwn := 0
	for id, o := range e.orders {
		if o.Status == "fulfilled" && o.Provider == "" {
			owners[o.Goods] = append(slices.Clip(owners[o.Goods]), id)
		}
		if o.Status != "closed" {
			mayOwn++
		}
	}
	for item, ids := range owners {
		if ids = distinct(ids); !e.stock[item] {
			f.add("not delivered", "%v got %q, which was never in stock", ids, item)
		} else if len(ids) > 1 {
			f.add("sold twice", "%s went to %v", item, ids)
		}
	}
	if p := e.pool; p.Held > 0 || p.Free+p.Sold != len(e.stock) || p.Sold < len(owners) || p.Sold > mayOwn {
		f.add("stock", "%+v of %d items, with %d handed over and %d orders that were paid", p, len(e.stock), len(owners), mayOwn)
	}
}

func (e evidence) judgeMoney(f *findings) {
	kept, taken := map[string]int64{}, map[payment]bool{}
	for _, p := range e.ledger {
		key := payment{p.Channel, p.Trade}
		kept[p.Order], taken[key] = kept[p.Order]+p.Amount-p.Refunded, true
		if !slices.Contains(e.orders[p.Order].Payments, key) {
			f.add("lost payment", "%+v is not on its order, which is %q", p, e.orders[p.Order].Status)
		}
	}
	for id, o := range e.orders {
		for i, p := range o.Payments {
			if !taken[p] || slices.Contains(o.Payments[:i], p) {
				f.add("false payment", "order %s has %+v", id, p)
			}
		}
		var due int64
		if o.Status == "fulfilled" {
			due = o.Amount
		}
		if kept[id] < due || kept[id] > due && !o.NeedsPerson {
			f.add("money", "order %s is %s, and the shop has %d fen of its %d", id, o.Status, kept[id], o.Amount)
		}
		if e.effects[id] > 0 && len(o.Payments) == 0 {
			f.add("money", "order %s was delivered unpaid", id)
		}
	}
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// soundEvidence has a card that was handed over, a top-up, a refund, a closed order and one for a person.
func soundEvidence() evidence {
	e := evidence{
		orders: map[string]order{
			"card":     {Status: "fulfilled", Goods: "i1"},
			"topup":    {Status: "fulfilled", Provider: "p", Goods: sim.ProviderGoods("topup")},
			"refunded": {Status: "refunded"},
			"unknown":  {Status: "failed", Provider: "p", NeedsPerson: true},
			"closed":   {Status: "closed"},
		},
		pool:  pool{Free: 1, Sold: 4},
		stock: map[string]bool{"i1": true, "i2": true, "i3": true, "i4": true, "i5": true}, answers: map[string][]string{},
		received: map[string]string{"refunded": "i3"}, effects: map[string]int{"topup": 1}, used: map[string][]string{"i2": {"topup"}},
	}
	for _, id := range []string{"card", "topup", "refunded", "unknown", "closed"} {
		e.edit(id, func(o *order) { o.Key, o.Amount = id, 100 })
		if e.answers[id] = []string{id, id}; id != "closed" {
			e.ledger = append(e.ledger, sim.Payment{Channel: "alipay", Order: id, Trade: id, Amount: 100})
			e.edit(id, func(o *order) { o.Payments = []payment{{"alipay", id}} })
		}
	}
	e.ledger[2].Refunded = 100
	return e
}

func (e evidence) edit(id string, change func(*order)) {
	o := e.orders[id]
	change(&o)
	e.orders[id] = o
}

func TestTheJudgeCanFail(t *testing.T) {
	if f := soundEvidence().judge(); f != nil {
		t.Fatalf("sound evidence: %v", f)
	}
	pay := func(e *evidence, id string) {
		e.ledger = append(e.ledger, sim.Payment{Channel: "wechatpay", Order: id, Trade: "second", Amount: 100})
	}
	record := func(o *order) { o.Payments = append(o.Payments, payment{"wechatpay", "second"}) }
	for name, test := range map[string]struct {
		spoil func(*evidence)
		want  string
	}{
		"a provider gets a sold item":   {func(e *evidence) { e.used["i1"] = []string{"unknown"} }, "sold twice"},
		"a refunded item is sold again": {func(e *evidence) { e.received["refunded"] = "i1" }, "sold twice"},
		"a second effect":               {func(e *evidence) { e.effects["topup"] = 2 }, "doubled effect"},
		"no effect":                     {func(e *evidence) { delete(e.effects, "topup") }, "not delivered"},
		"no goods":                      {func(e *evidence) { e.edit("card", func(o *order) { o.Goods = "" }) }, "not delivered"},
		"two answers to one key":        {func(e *evidence) { e.answers["card"][1] = "closed" }, "doubled order"},
		"two orders with one key":       {func(e *evidence) { e.orders["twin"] = order{Key: "card", Status: "closed"} }, "doubled order"},
		"an order vanishes":             {func(e *evidence) { delete(e.orders, "closed") }, "lost order"},
		"a late payment is missed":      {func(e *evidence) { pay(e, "closed") }, "lost payment"},
		"a second payment is kept":      {func(e *evidence) { pay(e, "card"); e.edit("card", record) }, "money"},
		"a refund moves no money":       {func(e *evidence) { e.ledger[2].Refunded = 0 }, "money"},
		"a sale is refunded":            {func(e *evidence) { e.ledger[0].Refunded = 100 }, "money"},
		"an unpaid order is delivered":  {func(e *evidence) { e.effects["closed"] = 1 }, "money"},
		"a forgery is believed":         {func(e *evidence) { e.edit("card", record) }, "false payment"},
		"nobody is asked":               {func(e *evidence) { e.edit("unknown", func(o *order) { o.NeedsPerson = false }) }, "stuck"},
		"an item stays held":            {func(e *evidence) { e.pool = pool{Held: 1, Sold: 4} }, "stock"},
		"a used item is free":           {func(e *evidence) { e.pool = pool{Free: 3, Sold: 2} }, "stock"},
	} {
		e := soundEvidence()
		test.spoil(&e)
		if f := e.judge(); !slices.ContainsFunc(f, func(line string) bool { return strings.HasPrefix(line, test.want+": ") }) {
			t.Errorf("%s: got %v, and want %s", name, f, test.want)
		}
	}
}
