package order

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/state"
)

func TestPlacing(t *testing.T) {
	onEach(t, aSaleFromStartToEnd, keysNeverExpire, clicksRaceOnTwoNodes, visitorsAreLimitedOnTwoNodes, listing, unpaidOrdersClose)
}

func aSaleFromStartToEnd(r *rig) {
	id := r.order("card", "")
	o := r.expect(id, Pending)
	if !regexp.MustCompile(`^[A-Z0-9]{26}$`).MatchString(id) || o.CheckoutURL != "https://shop.test/pay/"+o.Token || len(o.Token) < len(id)+26 {
		r.t.Fatalf("the order is %+v", o)
	}
	r.equal("the order", fmt.Sprint(o.Amount, o.PayWith, o.ExpiresAt.Sub(o.CreatedAt)), fmt.Sprint(price, pay.Alipay, 15*time.Minute))
	r.equal("calls before the answer", r.alipay.calls[id], []string{})
	r.expectPool("card", 19, 1, 0)
	r.advance(0)
	page := must(r.Checkout(r.ctx, o.Token))
	r.equal("the unpaid page", page.QR+page.Goods, "qr:"+id)
	for _, token := range []string{"", id, o.Token[:len(o.Token)-1], o.Token + "A", id + strings.Repeat("A", 26)} {
		r.is(errorOf(r.Checkout(r.ctx, token)), pawl.ErrNotFound)
	}

	r.accepted(pay.Alipay, paidNotice(id))
	r.expectPool("card", 19, 0, 1)
	r.equal("fulfilment jobs committed with the payment", len(r.jobs("pawl.order.fulfil", pawl.Ready)), 1)
	r.advance(0)
	page = must(r.Checkout(r.ctx, o.Token))
	r.equal("the paid page", page.QR+page.Goods, "SECRET-card-0")

	var told []string
	for _, job := range r.jobs("changed", "") {
		var change state.Change
		must(0, json.Unmarshal(job.Payload, &change))
		told = append(told, fmt.Sprint(job.Group == id, change.Version, change.Status, string(change.Data)))
	}
	data := `{"sku":"card","amount":990,"pay_with":"alipay","key":"key-1"}`
	r.equal("notifications", told, []string{"true 1paid" + data, "true 2fulfilled" + data})
	r.equal("the timeline", slice.Map(must(r.Timeline(r.ctx, id)), func(e Event) string { return string(e.Kind) + string(e.Status) }),
		"[placed callback payment statuspaid statusfulfilled]")
}

func keysNeverExpire(r *rig) {
	r.sell("last", "", 1)
	request := Request{Key: "once", SKU: "last", PayWith: External, Input: Input(`{"a": 12345678901234567890, "b": "x"}`)}
	first, _, err := r.Place(r.ctx, request)
	must(0, err)
	_, _, err = r.Place(r.ctx, Request{Key: "ONCE", SKU: "last"})
	r.is(err, ErrSoldOut)
	must(0, r.DeleteProduct(r.ctx, "last"))
	request.Input = Input(`{"b":"x","a":12345678901234567890}`)
	again, created, err := r.Place(r.ctx, request)
	r.equal("the repeat", fmt.Sprint(again.ID, again.Amount, created, err, string(again.Input)), fmt.Sprint(first.ID, price, false, nil, `{"a":12345678901234567890,"b":"x"}`))
	for _, change := range []func(*Request){
		func(q *Request) { q.SKU = "card" },
		func(q *Request) { q.PayWith = pay.Alipay },
		func(q *Request) { q.Input = Input(`{"b":"x","a":12345678901234567891}`) },
		func(q *Request) { q.ReturnURL = "https://shop.test/" },
	} {
		other := request
		change(&other)
		_, _, err := r.Place(r.ctx, other)
		r.is(err, ErrKeyConflict)
	}
	visitors, created, err := r.PlacePublic(r.ctx, Request{Key: "once", SKU: "card"}, netip.MustParseAddr("192.0.2.1"))
	if err != nil || !created || visitors.Key != "" {
		r.t.Fatalf("a visitor with the shop's key got %+v, %v", visitors, err)
	}
}

func clicksRaceOnTwoNodes(r *rig) {
	const items, buyers = 30, 50
	r.sell("rush", "", items)
	nodes := []*rig{r, r.node()}
	var answers [buyers][4]string
	var created [buyers][4]bool
	var clicks sync.WaitGroup
	for buyer := range buyers {
		for click := range 4 {
			clicks.Go(func() {
				o, made, err := nodes[click%2].Place(r.ctx, Request{Key: fmt.Sprint("rush-", buyer), SKU: "rush", PayWith: External})
				if answers[buyer][click], created[buyer][click] = o.ID, made; err != nil && !errors.Is(err, ErrSoldOut) {
					r.t.Error(err)
				}
			})
		}
	}
	clicks.Wait()
	var served, made int64
	for buyer, ids := range answers {
		// A click may hear "sold out" while the other node is slow to commit, and no click may hear another id.
		id := max(ids[0], ids[1], ids[2], ids[3])
		for click := range ids {
			if made += oneIf(created[buyer][click]); ids[click] != id && ids[click] != "" {
				r.t.Fatalf("one key made the orders %v", ids)
			}
		}
		served += oneIf(id != "")
	}
	r.equal("buyers served and orders made", []int64{served, made}, []int{items, items})
	r.expectPool("rush", 0, items, 0)
}

func visitorsAreLimitedOnTwoNodes(r *rig) {
	r.sell("form", "", 20)
	nodes := []*rig{r, r.node()}
	rush := func(address func(int) string, refusal error) (ids []string) {
		var mu sync.Mutex
		var clicks sync.WaitGroup
		for i := range 24 {
			clicks.Go(func() {
				o, _, err := nodes[i%2].PlacePublic(r.ctx, Request{Key: r.newKey(), SKU: "form"}, netip.MustParseAddr(address(i)))
				mu.Lock()
				defer mu.Unlock()
				if err == nil {
					ids = append(ids, o.ID)
				} else if !errors.Is(err, refusal) {
					r.t.Error(err)
				}
			})
		}
		clicks.Wait()
		return ids
	}
	oneNetwork := func(i int) string { return fmt.Sprintf("2001:db8::%x", i) }
	mine := rush(oneNetwork, ErrTooManyUnpaid)
	r.equal("one visitor's orders", len(mine), 3)
	must(r.Cancel(r.ctx, mine[0]))
	r.accepted(pay.Alipay, paidNotice(mine[1]))
	r.equal("and after two have ended", len(rush(oneNetwork, ErrTooManyUnpaid)), 2)
	rush(func(i int) string { return fmt.Sprint("198.51.100.", i) }, ErrReserved)
	r.expectPool("form", 9, 10, 1)
	r.order("form", External)
}

func listing(r *rig) {
	r.advance(time.Second)
	from := r.store.Now()
	r.sell("listed", "", 5)
	a, b := r.order("listed", External), r.paid("listed")
	r.advance(time.Second)
	c := r.order("listed", External)
	must(r.MarkPaid(r.ctx, c, "bank 17"))
	must(r.MarkPaid(r.ctx, c, "bank 18"))
	for _, test := range []struct {
		filter Filter
		want   []string
	}{
		{Filter{SKU: "listed"}, []string{c, b, a}},
		{Filter{From: from}, []string{c, b, a}},
		{Filter{From: from, To: from.Add(time.Second)}, []string{b, a}},
		{Filter{From: from.Add(time.Millisecond)}, []string{c}},
		{Filter{SKU: "listed", Status: Pending}, []string{a}},
		{Filter{NeedsPerson: true}, []string{c}},
		{Filter{Search: " " + strings.ToLower(a)}, []string{a}},
		{Filter{Search: must(r.Get(r.ctx, a)).Key}, []string{a}},
		{Filter{Search: "T" + b}, []string{b}},
		{Filter{Search: "bank 17", Status: Paid}, []string{c}},
		{Filter{Search: "\x00\xff%"}, nil},
	} {
		var listed, exported []string
		for page := (pawl.Page{Limit: 2}); ; {
			orders, next, err := r.List(r.ctx, test.filter, page)
			listed = append(listed, slice.Map(must(orders, err), func(o Order) string { return o.ID })...)
			if page.Cursor = next; next == "" {
				break
			}
		}
		for record, err := range r.Export(r.ctx, test.filter) {
			exported = append(exported, must(record, err).ID)
		}
		r.equal(fmt.Sprintf("%+v", test.filter), [][]string{listed, exported}, [][]string{test.want, test.want})
	}
	r.equal("orders that need a person", must(r.Open(r.ctx)).NeedsPerson, 1)
}

func unpaidOrdersClose(r *rig) {
	r.sell("slow", "", 2)
	id := r.order("slow", External)
	r.skip(15*time.Minute - time.Millisecond)
	r.expect(id, Pending)
	r.advance(time.Millisecond)
	r.expect(id, Closed)
	r.expectPool("slow", 2, 0, 0)
}

func TestOneVisitorCannotShutOthersOut(t *testing.T) {
	r := onSQLite(t)
	for i, items := range []int{2, 6} {
		sku := fmt.Sprint("small", items)
		r.sell(sku, "", items)
		visit := func(host byte) error {
			_, _, err := r.PlacePublic(r.ctx, Request{Key: r.newKey(), SKU: sku}, netip.AddrFrom4([4]byte{10, 0, byte(i), host}))
			return err
		}
		for range 4 {
			_ = visit(1)
		}
		r.expectPool(sku, int64(items/2), int64(items/2), 0)
		r.is(visit(2), nil)
		r.is(visit(3), []error{ErrSoldOut, ErrReserved}[i])
	}
}

func TestABatchHasOneClosingJob(t *testing.T) {
	r := onSQLite(t)
	var all []*placing
	for i := range 30 {
		all = append(all, &placing{Request: Request{SKU: "card", PayWith: External}, key: query.Raw(fmt.Sprint(shopKey, i%25))})
	}
	must(0, r.placeAll(r.ctx, all))
	r.equal("orders", len(slice.Filter(all, func(p *placing) bool { return p.created })), 20)
	r.equal("a double click", all[25].order.id, all[0].order.id)
	r.is(all[24].refusal, ErrSoldOut)
	r.equal("jobs", len(r.jobs("pawl.order.close", "")), 1)
	r.advance(15 * time.Minute)
	r.expectPool("card", 20, 0, 0)
}

func TestALostCommitIsRepeatedSafely(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		r := newRig(t, proxy.URL)
		request := Request{Key: "lost", SKU: "card"}
		proxy.LoseCommitReply("pawl_order_totals")
		_, _, err := r.Place(r.ctx, request)
		r.is(err, pawl.ErrUnknown)
		o, created, err := r.Place(r.ctx, request)
		r.equal("the repeat", fmt.Sprint(created, err), "false <nil>")
		proxy.LoseCommitReply("pawl_order_events")
		r.is(r.notify(pay.Alipay, paidNotice(o.ID)), pawl.ErrUnknown)
		r.accepted(pay.Alipay, paidNotice(o.ID))
		r.equal("fulfilment jobs", len(r.jobs("pawl.order.fulfil", "")), 1)
		r.expectPool("card", 19, 0, 1)
	})
}

func TestBadRequests(t *testing.T) {
	r := onSQLite(t)
	var product Product
	must(0, json.Unmarshal([]byte(`{"sku":"phone","name":"Phone","price":1,"public":true,"inputs":["note",{"name":"phone","pattern":"1\\d{3}|0","optional":true}]}`), &product))
	must(r.PutProduct(r.ctx, product))
	visit := func(q Request) error {
		_, _, err := r.PlacePublic(r.ctx, q, netip.MustParseAddr("192.0.2.1"))
		return err
	}
	put := func(change func(*Product)) error {
		changed := product
		change(&changed)
		return errorOf(r.PutProduct(r.ctx, changed))
	}
	for i, test := range []struct {
		field string
		err   error
	}{
		{"Idempotency-Key", visit(Request{SKU: "card"})},
		{"Idempotency-Key", visit(Request{SKU: "card", Key: strings.Repeat("k", 256)})},
		{"sku", visit(Request{Key: "k"})},
		{"pay_with", visit(Request{Key: "k", SKU: "card", PayWith: External})},
		{"return_url", visit(Request{Key: "k", SKU: "card", ReturnURL: "javascript:alert(1)"})},
		{"input", visit(Request{Key: "k", SKU: "card", Input: Input(`{"price":1}`)})},
		{"input", visit(Request{Key: "k", SKU: "card", Input: Input(`{} 1`)})},
		{"input.note", visit(Request{Key: "k", SKU: "phone", Input: InputOf(map[string]string{"note": " "})})},
		{"input.phone", visit(Request{Key: "k", SKU: "phone", Input: InputOf(map[string]string{"note": "x", "phone": "12340"})})},
		{"price", put(func(p *Product) { p.Price = 0 })},
		{"name", put(func(p *Product) { p.Name = "" })},
		{"provider", put(func(p *Product) { p.Provider = "gone" })},
		{"inputs[1].name", put(func(p *Product) { p.Inputs = []Field{{Name: "a"}, {Name: "a"}} })},
		{"inputs[0].pattern", put(func(p *Product) { p.Inputs = []Field{{Name: "a", Pattern: "("}} })},
		{"reference", errorOf(r.MarkPaid(r.ctx, "", " "))},
		{"providers.a.url", Config{Providers: map[string]Provider{"a": {URL: "upstream", Secret: "s"}}}.Check()},
		{"providers.a.secret", Config{Providers: map[string]Provider{"a": {URL: "http://127.0.0.1/"}}}.Check()},
		{"notify", Config{Notify: "pawl.order.fulfil"}.Check()},
	} {
		if bad, ok := errors.AsType[*pawl.InvalidError](test.err); !ok || bad.Field != test.field {
			t.Errorf("case %d: got %v, want an error about %s", i, test.err, test.field)
		}
	}
	r.is(visit(Request{Key: "k", SKU: "topup"}), pawl.ErrNotFound)
	r.is(visit(Request{Key: "k", SKU: "phone", Input: InputOf(map[string]string{"note": "x", "phone": "1234"})}), nil)
	r.key = nil
	r.is(visit(Request{Key: "k2", SKU: "both"}), seal.ErrNoKey)
}

func TestTotalsFollowTheZone(t *testing.T) {
	r := onSQLite(t, func(c *Config) { c.Zone = time.FixedZone("Kathmandu", (5*60+45)*60) })
	r.clock.Add((18*time.Hour + 15*time.Minute - time.Millisecond).Milliseconds())
	id := r.paid("card")
	r.advance(time.Millisecond)
	must(r.Refund(r.ctx, id))
	r.advance(0)
	totals := must(r.Totals(r.ctx, 3))
	r.equal("today", totals[0].Day.Format(time.DateTime), "2024-01-02 00:00:00")
	for i, want := range []Total{{Refunded: 1, Returned: price}, {Placed: 1, Paid: 1, Fulfilled: 1, Received: price}, {}} {
		want.Day = totals[i].Day
		r.equal("a day's total", totals[i], want)
	}
}

func TestVerifyFindsFaults(t *testing.T) {
	r := onSQLite(t)
	tampering := map[string]string{
		"UPDATE pawl_orders SET item = 0 WHERE id = ?":                           "no such order has that item",
		"UPDATE pawl_orders SET item = 1 + item WHERE id = ?":                    "belongs to",
		"UPDATE pawl_orders SET status = 'pending' WHERE id = ?":                 "is sold",
		"UPDATE pawl_orders SET amount = 1 WHERE id = ?":                         "it is for 1 fen",
		"UPDATE pawl_order_payments SET refunded = amount WHERE order_id = ?":    "990 of 990 fen returned",
		"UPDATE pawl_order_payments SET role = 'extra' WHERE order_id = ?":       "is not being returned",
		"DELETE FROM pawl_order_payments WHERE order_id = ?":                     "0 payments pay for it",
		"DELETE FROM pawl_orders WHERE id = ?":                                   "has no order",
		"INSERT INTO pawl_order_troubles (order_id, since) VALUES (?, 0)":        "need a person",
		"UPDATE pawl_orders SET status = 'failed', progress = NULL WHERE id = ?": "neither a job nor a person",
	}
	want := map[string]string{"": "the totals have"}
	for statement, fault := range tampering {
		id := r.paid("card")
		r.exec(statement, id)
		want[id] = fault
	}
	sound := r.paid("card")
	for _, fault := range must(r.Verify(r.ctx)).Faults {
		if fault.OrderID == sound {
			t.Errorf("a sound order has the fault %q", fault.Detail)
		} else if strings.Contains(fault.Detail, want[fault.OrderID]) {
			delete(want, fault.OrderID)
		}
	}
	r.equal("faults that were not found", want, map[string]string{})
}
