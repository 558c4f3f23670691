package order

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
)

func TestFulfilment(t *testing.T) {
	onEach(t, aProviderDelivers, forgedJobsDoNothing, aLostRunIsAnUnknownOutcome, aPersonDecides)
}

func aProviderDelivers(r *rig) {
	o, _, err := r.Place(r.ctx, Request{Key: "k", SKU: "both", PayWith: External, Input: Input(`{"phone":"138"}`)})
	id := must(o, err).ID
	must(r.MarkPaid(r.ctx, id, "bank"))
	var refusals []error
	r.upstream.during = func() { refusals = []error{errorOf(r.Refund(r.ctx, id)), errorOf(r.MarkFulfilled(r.ctx, id, ""))} }
	r.advance(0)
	r.upstream.during = nil
	r.is(refusals[0], ErrInFlight)
	r.is(refusals[1], ErrInFlight)
	r.expect(id, Fulfilled)
	r.equal("the call", r.upstream.bodies, []string{`{"order_id":"` + id + `","sku":"both","input":{"phone":"138"},"item":"SECRET-both-0"}`})
	r.equal("its key", r.upstream.header.Get("Idempotency-Key"), id)
	r.equal("the goods", must(r.Checkout(r.ctx, o.Token)).Goods, "PIN-1234")
	if stored := must(r.read(r.ctx, id)); bytes.Contains(append(stored.goods, stored.encoded...), []byte("PIN")) {
		r.t.Error("the goods are stored in the clear")
	}
}

func forgedJobsDoNothing(r *rig) {
	r.upstream.will()
	unpaid, paid, refunded := r.order("both", External), r.paid("both"), r.paid("both")
	must(r.Refund(r.ctx, refunded))
	for _, id := range slices.Repeat([]string{unpaid, paid, refunded, "nobody\x00"}, 3) {
		must(r.client.Enqueue(system.Allow(r.ctx), pawl.Request{Queue: "pawl.order.fulfil", Payload: encode(work{Order: id, Round: 1})}))
	}
	r.advance(0)
	r.expect(unpaid, Pending)
	r.expect(paid, Fulfilled)
	r.expect(refunded, Refunded)
	r.equal("calls", r.upstream.heard(), "[call]")
}

// crashInCall leaves an order as a node does that dies after the mark.
func (r *rig) crashInCall(sku string) string {
	const queue = "pawl.order.provider.up"
	id := r.paid(sku)
	must(0, r.client.Pause(r.ctx, queue))
	r.advance(0)
	must(0, r.client.Resume(r.ctx, queue))
	r.equal("claims", len(must(r.client.Claim(system.Allow(r.ctx), queue, pawl.ClaimOptions{}))), 1)
	must(0, r.store.Tx(r.ctx, func(tx *db.Tx) error {
		return r.changeTx(r.ctx, tx, &change{id: id, apply: func(o *sheet) error { o.mark(time.Minute); return nil }})
	}))
	return id
}

func aLostRunIsAnUnknownOutcome(r *rig) {
	r.upstream.will()
	id := r.crashInCall("both")
	r.skip(20 * time.Second)
	r.expect(id, Failed, ProblemUnknown)
	r.is(errorOf(r.Refund(r.ctx, id)), ErrInFlight) // the lost run may still be in its call
	r.is(errorOf(r.Retry(r.ctx, id)), ErrInFlight)
	r.clock.Add(time.Minute.Milliseconds())
	before := must(r.stock.Pool(r.ctx, "both"))
	must(r.Refund(r.ctx, id))
	r.advance(0)
	r.expect(id, Refunded)
	r.equal("calls", r.upstream.heard(), "[]")
	r.equal("the pool", must(r.stock.Pool(r.ctx, "both")), before)
}

func aPersonDecides(r *rig) {
	r.upstream.will("500", "hang up")
	id := r.paid("topup")
	r.advance(0)
	r.equal("actions", r.expect(id, Failed, ProblemUnknown).Actions, "[retry fulfilled refund]")
	must(r.Retry(r.ctx, id))
	must(r.Retry(r.ctx, id))
	r.expect(id, Failed)
	r.advance(0)
	r.expect(id, Failed, ProblemUnknown)
	r.equal("calls", r.upstream.heard(), "[call call]")
	must(r.MarkFulfilled(r.ctx, id, "by hand"))
	must(r.MarkFulfilled(r.ctx, id, "again"))
	r.expect(id, Fulfilled)
	r.equal("the goods", must(r.Goods(r.ctx, id)), "by hand")
	r.is(errorOf(r.Retry(r.ctx, id)), ErrWrongStatus)
}

func TestWhatFollowsEachAnswer(t *testing.T) {
	r := onSQLite(t, noChannels, func(c *Config) { c.CloseAfter = day })
	r.sell("many", "up", 50)
	plain, again, asking, both := r, r.node(idempotent), r.node(queryable), r.node(idempotent, queryable)
	unreachable := r.node(withProvider(func(p *Provider) {
		gone := newUpstream(t)
		gone.Close()
		p.URL = gone.URL
	}))
	brief := r.node(queryable, withProvider(func(p *Provider) { p.PendingFor = 3 * time.Second }))
	type script struct {
		node    *rig
		answers string
		heard   string
		problem ProblemKind
	}
	scripts := []script{
		{plain, "failed|failed|done", "call call call", ""},
		{plain, "failed|failed|failed", "call call call", ProblemFailed},
		{plain, `{"status":"failed","reason":"bad ECRET-many"}|500`, "call call", ProblemUnknown},
		{plain, "hang up", "call", ProblemUnknown},
		{plain, "unknown", "call", ProblemUnknown},
		{plain, "pending", "call", ProblemUnknown},
		{plain, "", "call", ProblemUnknown},
		{plain, "503", "call", ProblemUnknown},
		{plain, "429|401|429", "call call call", ProblemFailed},
		{plain, `{"status":"not taken"}`, "call", ProblemUnknown},
		{plain, `{"status":"failed"`, "call", ProblemUnknown},
		{unreachable, "", "", ProblemFailed},
		{again, "500|unknown|done", "call call call", ""},
		{again, "500|500|500", "call call call", ProblemUnknown},
		{again, "500|500|failed", "call call call", ProblemFailed},
		{again, "pending|pending|pending|pending|done", "call call call call call", ""},
		{asking, "500|done", "call query", ""},
		{asking, "500|failed|done", "call query call", ""},
		{asking, "500|failed|500|failed|500|failed", "call query call query call query", ProblemFailed},
		{asking, "500|unknown", "call query", ProblemUnknown},
		{asking, "500|404|429|500", "call query query query", ProblemUnknown},
		{asking, "500|pending|pending|done", "call query query query", ""},
		{asking, "pending|failed|done", "call query query", ""}, // too soon to be believed
		{brief, "pending|pending|pending", "call query query", ProblemUnknown},
		{both, "500|500|500|done", "call call call query", ""},
	}
	for _, node := range []*rig{plain, unreachable, again, asking, brief, both} {
		// A node's orders run side by side, and so share the steps of the clock.
		own := slice.Filter(scripts, func(s script) bool { return s.node == node })
		ids, providers := make([]string, len(own)), make([]*upstream, len(own))
		for i, test := range own {
			ids[i] = r.order("many", External)
			providers[i] = r.upstream.willFor(ids[i], strings.Split(test.answers, "|")...)
			must(r.MarkPaid(r.ctx, ids[i], ids[i]))
		}
		node.advance(2 * time.Minute)
		for i, test := range own {
			r.equal("requests for "+test.answers, providers[i].heard(), "["+test.heard+"]")
			if test.problem == "" {
				r.expect(ids[i], Fulfilled)
			} else {
				r.expect(ids[i], Failed, test.problem)
			}
			if shown := must(json.Marshal([]any{must(r.Get(r.ctx, ids[i])), must(r.Timeline(r.ctx, ids[i]))})); bytes.Contains(shown, []byte("ECRET")) {
				t.Errorf("%s shows the item: %s", test.answers, shown)
			}
		}
	}
}

func TestTheQueryWaitsForQuiet(t *testing.T) {
	r := onSQLite(t, onlyAlipay, queryable)
	r.upstream.will("failed")
	id := r.crashInCall("both")
	r.advance(90*time.Second - time.Millisecond) // the call's minute, and then the quiet time
	r.equal("requests", r.upstream.heard(), "[]")
	r.is(errorOf(r.Refund(r.ctx, id)), ErrInFlight)
	r.advance(time.Millisecond)
	r.equal("requests", r.upstream.heard(), "[query call]")
	r.equal("the query", r.upstream.bodies[0], `{"order_id":"`+id+`","sku":"both","input":{}}`)
	r.expect(id, Fulfilled)

	// A person's retry asks first, too.
	r.upstream.will("500", "unknown", "done")
	id = r.paid("both")
	r.advance(time.Minute)
	must(r.Retry(r.ctx, id))
	r.advance(0)
	r.equal("requests", r.upstream.heard(), "[call query query]")
	r.expect(id, Fulfilled)
}

func TestATimeOutIsUnknown(t *testing.T) {
	r := onSQLite(t, withProvider(func(p *Provider) { p.Timeout = 300 * time.Millisecond }))
	release := make(chan struct{})
	defer close(release)
	r.upstream.during = func() { <-release }
	id := r.paid("topup")
	r.advance(time.Minute)
	r.equal("attempts", r.expect(id, Failed, ProblemUnknown).Attempts, 1)
}

// net/http would send the second call again by itself, if it reused the first one's connection.
func TestABrokenConnectionIsNotRetried(t *testing.T) {
	r := onSQLite(t)
	r.upstream.will("done", "hang up")
	p, o := r.providers["up"], must(r.read(r.ctx, r.paid("topup")))
	r.equal("outcomes", []outcome{p.call(r.ctx, o, "").outcome, p.call(r.ctx, o, "").outcome}, []outcome{saidDone, noAnswer})
	r.equal("calls", r.upstream.heard(), "[call call]")
}

func TestWhatHappensDuringACall(t *testing.T) {
	r := onSQLite(t)
	id := r.paid("both")
	r.upstream.during = func() { _ = r.notify(pay.Alipay, refundNotice(id, "console", pay.RefundDone, price)) }
	r.advance(0)
	r.expect(id, Refunded, ProblemCheck)

	id = r.paid("both")
	r.upstream.will("hang up")
	r.upstream.during = func() {
		_, _ = r.client.CancelAll(context.Background(), pawl.Filter{Queue: "pawl.order.provider.up", State: pawl.Running}, nil)
	}
	r.advance(time.Minute)
	r.expect(id, Failed, ProblemUnknown)
	r.equal("redriven", must(r.client.RetryAll(r.ctx, pawl.Filter{Queue: "pawl.order.provider.up", State: pawl.Cancelled}, nil)), 1)
	r.advance(time.Minute)
	r.equal("calls", r.upstream.heard(), "[call]")
}

func TestAlerts(t *testing.T) {
	r := onSQLite(t, noChannels)
	r.robot = newUpstream(t).URL
	r = r.node()
	raised := func() []string {
		r.advance(0)
		r.skip(30 * time.Second)
		r.skip(30 * time.Second)
		logged, _, err := r.alerts.Recent(r.ctx, "en", pawl.Page{Limit: 100})
		return slice.Map(must(logged, err), func(a alert.LoggedAlert) string { return string(a.Kind) + " " + a.Subject })
	}
	r.equal("alerts", raised(), "[]")
	r.sell("few", "up", 1)
	r.equal("alerts", raised(), "[low_stock few]")
	r.upstream.will("500")
	id := r.order("few", External)
	must(r.MarkPaid(r.ctx, id, "bank"))
	r.equal("alerts", slices.Sorted(slices.Values(raised())), []string{"low_stock few", "low_stock few", "order_needs_person " + id})
	r.equal("alerts a minute later", len(raised()), 3)
}
