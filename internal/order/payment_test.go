package order

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

func TestPayments(t *testing.T) {
	onEach(t, refusedCallbacks, secondPayments, latePayments, externalPayments, cancelsRacePayments, oneReferenceOnTwoNodes, func(r *rig) { noticesInAnyOrder(r, 2) })
}

func refusedCallbacks(r *rig) {
	id := r.order("card", pay.Alipay)
	r.refusedAt(r.Callback(r.ctx, pay.Alipay, http.Header{}, []byte("{}")), pay.StepSignature)
	r.is(r.notify("paypal", paidNotice(id)), pawl.ErrNotFound)
	r.refusedAt(r.notify(pay.Alipay, paidNotice("nobody\x00")), pay.StepOrder)
	r.expect(id, Pending)

	short := paidNotice(id)
	short.Amount, short.TradeNo = 1, "short"
	for range 2 {
		r.refusedAt(r.notify(pay.Alipay, short), pay.StepAmount)
	}
	r.expect(id, Pending, ProblemUnmatched)
	refusals, _, err := r.Refusals(r.ctx, pawl.Page{})
	r.equal("the log", slice.Map(must(refusals, err), func(f Refusal) string { return string(f.Step) + f.OrderID }),
		[]string{"amount" + id, "ordernobody", "signature"})
	r.clock.Add(refusalWindow.Milliseconds())
	r.refusedAt(r.notify(pay.Alipay, paidNotice("nobody\x00")), pay.StepOrder)
	refusals, _, err = r.Refusals(r.ctx, pawl.Page{})
	r.equal("the log after a replay", slice.Map(must(refusals, err), func(f Refusal) pay.Step { return f.Step }), "[order amount signature]")
	r.accepted(pay.Alipay, paidNotice(id))
	must(r.RefundPayment(r.ctx, id, "alipay:short"))
	r.advance(0)
	r.expect(id, Fulfilled)
	r.equal("payments", r.money(id), "[pays received 0 unmatched refunded 1]")

	// A wrong amount does not use up its trade number, and a trade pays for one order.
	other := r.order("card", pay.Alipay)
	wrong := paidNotice(other)
	wrong.Amount++
	r.refusedAt(r.notify(pay.Alipay, wrong), pay.StepAmount)
	r.accepted(pay.Alipay, paidNotice(other))
	r.refusedAt(r.notify(pay.Alipay, wrong), pay.StepAmount)
	r.expect(other, Paid)
	stolen := paidNotice(r.order("card", pay.Alipay))
	stolen.TradeNo = "T" + id
	r.refusedAt(r.notify(pay.Alipay, stolen), pay.StepOrder)
	r.expect(stolen.OrderID, Pending, ProblemCheck)
	must(r.Dismiss(r.ctx, stolen.OrderID))
	r.expect(stolen.OrderID, Pending)
}

func secondPayments(r *rig) {
	id := r.paid("card")
	for range 2 {
		r.accepted(pay.WeChatPay, paidNotice(id))
	}
	r.advance(0)
	r.expect(id, Fulfilled)
	r.equal("payments", r.money(id), "[extra refunded 990 pays received 0]")
	r.equal("refunds", [][]int64{r.alipay.refunded(id), r.wechat.refunded(id)}, "[[] [990]]")

	// Whoever marked this one paid had seen the channel's own payment.
	id = r.order("card", pay.Alipay)
	must(r.MarkPaid(r.ctx, id, "T"+id))
	r.accepted(pay.Alipay, paidNotice(id))
	r.advance(0)
	r.expect(id, Fulfilled, ProblemUnmatched)
	r.equal("refunds", r.alipay.refunded(id), "[]")
}

func latePayments(r *rig) {
	r.sell("late", "", 2)
	a, b := r.order("late", pay.Alipay), r.order("late", pay.Alipay)
	must(r.Cancel(r.ctx, a))
	must(r.Cancel(r.ctx, b))
	other := r.paid("late")
	r.accepted(pay.Alipay, paidNotice(a))
	r.accepted(pay.Alipay, paidNotice(b))
	r.expect(b, Refunding)
	r.advance(0)
	r.expect(a, Fulfilled)
	r.expect(b, Refunded)
	r.equal("goods", slice.Map([]string{other, a, b}, func(id string) string { return must(r.Goods(r.ctx, id)) }), []string{"SECRET-late-0", "SECRET-late-1", ""})

	// Closed and paid in one transaction, an order finds the item that it has just freed.
	r.sell("only", "", 1)
	id := r.order("only", pay.Alipay)
	must(0, r.commitChanges(r.ctx, []*change{{id: id, apply: expire}, {id: id, apply: func(o *sheet) error { return o.observe(pay.Alipay, paidNotice(id)) }}}))
	r.expect(id, Paid)
	r.expectPool("only", 0, 0, 1)
}

func externalPayments(r *rig) {
	id := r.order("card", External)
	r.is(errorOf(r.Refund(r.ctx, id)), ErrWrongStatus)
	must(r.MarkPaid(r.ctx, id, "bank 1"))
	must(r.MarkPaid(r.ctx, id, "bank 1"))
	r.is(errorOf(r.MarkPaid(r.ctx, r.order("card", External), "bank 1")), ErrReferenceUsed)
	r.is(errorOf(r.Cancel(r.ctx, id)), ErrWrongStatus)
	r.is(errorOf(r.MarkRefunded(r.ctx, id)), ErrWrongStatus)
	must(r.MarkPaid(r.ctx, id, "bank 2"))
	r.advance(0)
	r.expect(id, Fulfilled, ProblemRefundByHand)
	must(r.MarkRefunded(r.ctx, id))
	r.expect(id, Fulfilled)
	before := must(r.stock.Pool(r.ctx, "card"))
	for range 2 {
		must(r.Refund(r.ctx, id))
	}
	o := r.expect(id, Refunded)
	r.equal("payments", r.money(id), "[extra refunded 990 pays refunded 990]")
	r.equal("the pool", must(r.stock.Pool(r.ctx, "card")), before)
	r.equal("goods on the page", must(r.Checkout(r.ctx, o.Token)).Goods, "")
}

func cancelsRacePayments(r *rig) {
	const orders = 15
	r.sell("race", "", orders)
	nodes := []*rig{r, r.node()}
	var racing sync.WaitGroup
	var ids []string
	for range orders {
		ids = append(ids, r.order("race", pay.WeChatPay))
	}
	for _, id := range ids {
		for _, node := range nodes {
			racing.Go(func() {
				if err := node.notify(pay.WeChatPay, paidNotice(id)); err != nil {
					r.t.Error(err)
				}
			})
			racing.Go(func() {
				if _, err := node.Cancel(r.ctx, id); err != nil && !errors.Is(err, ErrWrongStatus) {
					r.t.Error(err)
				}
			})
		}
	}
	r.equal("faults meanwhile", must(r.Verify(r.ctx)).Faults, "[]")
	racing.Wait()
	r.advance(0)
	goods := map[string]bool{}
	for _, id := range ids {
		r.expect(id, Fulfilled)
		goods[must(r.Goods(r.ctx, id))] = true
	}
	r.equal("distinct goods", len(goods), orders)
}

func oneReferenceOnTwoNodes(r *rig) {
	nodes := []*rig{r, r.node()}
	errs := make([]error, 8)
	ids := slice.Map(errs, func(error) string { return r.order("topup", External) })
	var racing sync.WaitGroup
	for i, id := range ids {
		racing.Go(func() { _, errs[i] = nodes[i%2].MarkPaid(r.ctx, id, "contested") })
	}
	racing.Wait()
	r.equal("refusals", len(slice.Filter(errs, func(err error) bool { return errors.Is(err, ErrReferenceUsed) })), len(ids)-1)
	r.equal("winners", len(slice.Filter(errs, func(err error) bool { return err == nil })), 1)
}

var stories = flag.Uint64("stories", 10, "how many orderings of notices to try")

func TestNoticesInAnyOrder(t *testing.T) { noticesInAnyOrder(onSQLite(t), *stories) }

// noticesInAnyOrder delivers one trade's story shuffled and repeated, with jobs
// and a cancel in between. The end depends on the story alone.
func noticesInAnyOrder(r *rig, stories uint64) {
	r.sell("story", "", int(stories))
	for seed := range stories {
		random := rand.New(rand.NewPCG(seed, 6))
		channel := []string{pay.Alipay, pay.WeChatPay}[random.IntN(2)]
		id := r.order("story", channel)
		scanned, finished, second := paidNotice(id), paidNotice(id), paidNotice(id)
		scanned.State, finished.Event, second.TradeNo = pay.Unpaid, "TRADE_FINISHED", "second"+id
		notices := []pay.Notice{scanned, paidNotice(id), finished}
		var refunded int64
		for i, part := range [][]int64{nil, {300}, {price}, {300, price - 300}}[random.IntN(4)] {
			if refunded += part; channel == pay.Alipay {
				part = refunded
			}
			notices = append(notices, refundNotice(id, fmt.Sprint("console", i), pay.RefundDone, part))
		}
		if random.IntN(3) == 0 {
			notices = append(notices, refundNotice(id, "abnormal", pay.RefundFailed, price))
		}
		notices = slices.Repeat(notices, 1+random.IntN(2))
		random.Shuffle(len(notices), func(i, j int) { notices[i], notices[j] = notices[j], notices[i] })
		for _, n := range notices {
			switch random.IntN(6) {
			case 0:
				r.advance(0)
			case 1:
				_, _ = r.Cancel(r.ctx, id)
			}
			r.accepted(channel, n)
		}
		r.accepted(channel, second)
		r.advance(0)

		status, first := Fulfilled, fmt.Sprint("pays received ", refunded)
		if refunded == price {
			status, first = Refunded, "pays refunded 990"
		}
		r.expect(id, status)
		r.equal(fmt.Sprint("the payments of story ", seed), r.money(id), []string{"extra refunded 990", first})
		r.equal("Pawl's own refunds", append(r.alipay.refunded(id), r.wechat.refunded(id)...), "[990]")
		if n := len(slice.Filter(must(r.Timeline(r.ctx, id)), func(e Event) bool { return e.Status == Paid })); n > 1 {
			r.t.Fatalf("story %d was paid %d times", seed, n)
		}
	}
}

func TestAnOrderRefundedFirstIsNeverFulfilled(t *testing.T) {
	r := onSQLite(t)
	id := r.order("both", pay.Alipay)
	r.accepted(pay.Alipay, refundNotice(id, "", pay.RefundDone, price))
	r.accepted(pay.Alipay, paidNotice(id))
	// Nor is one whose refund is of an unknown amount.
	vague := paidNotice(r.order("both", pay.WeChatPay))
	vague.State = pay.Refunded
	r.wechat.trades[vague.OrderID] = vague.Trade
	r.advance(firstPoll)
	r.skip(20 * time.Minute)
	r.skip(channelGrace)
	r.expect(id, Refunded)
	r.expect(vague.OrderID, Closed, ProblemUnmatched)
	r.equal("the provider heard", r.upstream.heard(), "[]")
	r.expectPool("both", 20, 0, 0)
}

func TestTheLogOfRefusalsIsBounded(t *testing.T) {
	r := onSQLite(t)
	count := func() int { return must(query.Value[int](r.ctx, r.store, "SELECT COUNT(*) FROM pawl_order_refusals")) }
	r.refusedAt(r.notify(pay.Alipay, paidNotice("genuine")), pay.StepOrder)
	for range refusalBurst + 20 {
		r.refusedAt(r.Callback(r.ctx, pay.Alipay, nil, nil), pay.StepSignature)
	}
	r.equal("logged and counted", []int64{int64(count()), r.Stats().Refused[pay.StepSignature]}, []int{1 + refusalBurst, refusalBurst + 20})
	must(0, r.storeRefusals(r.ctx, make([]refusalRow, keptRefusals)))
	r.equal("kept", count(), 1+keptRefusals)
	r.equal("the genuine one", must(query.Value[int](r.ctx, r.store, "SELECT SUM(genuine) FROM pawl_order_refusals")), 1)
}

func TestReplaysPushNoEvidenceOut(t *testing.T) {
	r := onSQLite(t)
	for range refusalBurst + 1 {
		r.refusedAt(r.notify(pay.Alipay, paidNotice("replayed")), pay.StepOrder)
	}
	r.refusedAt(r.notify(pay.Alipay, paidNotice("new")), pay.StepOrder)
	r.logRefusal(r.ctx, pay.WeChatPay, pay.Reject(pay.StepDecrypt, "it names no order"))
	r.equal("genuine refusals", must(query.Column[string](r.ctx, r.store, "SELECT step FROM pawl_order_refusals WHERE genuine = 1 ORDER BY id")), "[order order decrypt]")

	id := r.paid("card")
	must(r.change(r.ctx, id, func(o *sheet) error { o.Callbacks = maxCallbackLines; return nil }))
	before := len(must(r.Timeline(r.ctx, id)))
	for _, n := range []pay.Notice{paidNotice(id), refundNotice(id, "console", pay.RefundDone, 90), paidNotice(id)} {
		r.accepted(pay.Alipay, n)
	}
	r.equal("lines past the limit", slice.Map(must(r.Timeline(r.ctx, id))[before:], func(e Event) EventKind { return e.Kind }), "[callback refund]")
}

func TestRefunds(t *testing.T) {
	r := onSQLite(t, onlyAlipay)
	refund := func(state pay.RefundState, err error) string {
		id := r.paid("card")
		r.alipay.refundState, r.alipay.refundErr = state, err
		must(r.Refund(r.ctx, id))
		must(r.Refund(r.ctx, id))
		r.advance(0)
		return id
	}
	mend := func() { r.alipay.refundState, r.alipay.refundErr = pay.RefundDone, nil }

	id := refund(pay.RefundDone, pay.ErrUnknown)
	r.expect(id, Refunding)
	r.advance(time.Minute)
	r.expect(id, Refunded)
	r.equal("requests after a lost answer", r.alipay.count(id, "refund"), 1)

	id = refund(pay.RefundPending, nil)
	r.advance(9 * time.Second)
	r.equal("early queries", r.alipay.count(id, "query refund"), 0)
	r.advance(time.Minute)
	r.accepted(pay.Alipay, refundNotice(id, id+"R1", pay.RefundFailed, price))
	r.expect(id, Refunding, ProblemRefundFailed)
	r.accepted(pay.Alipay, refundNotice(id, id+"R1", pay.RefundDone, price))
	r.accepted(pay.Alipay, refundNotice(id, id+"R1", pay.RefundFailed, price))
	r.expect(id, Refunded)

	id = refund(pay.RefundFailed, nil)
	r.expect(id, Refunding, ProblemRefundFailed)
	must(r.MarkRefunded(r.ctx, id))
	r.expect(id, Refunded)

	id = refund("", pay.ErrRefused)
	r.expect(id, Refunding, ProblemRefundFailed)
	mend()
	must(r.Retry(r.ctx, id))
	r.advance(0)
	r.expect(id, Refunded)
	r.equal("the number after a refusal", r.alipay.refunds[id+"R1"].Amount, price)

	// It was refused for being too large, as the notice of an earlier refund then shows.
	id = refund("", pay.ErrRefused)
	mend()
	r.accepted(pay.Alipay, refundNotice(id, "console", pay.RefundDone, 90))
	r.advance(0)
	r.expect(id, Refunded)
	r.equal("the rest", r.alipay.refunded(id), "[900]")

	id = refund("", pay.ErrLater)
	for range 11 {
		r.skip(time.Hour)
	}
	r.expect(id, Refunding, ProblemStalled)
	mend()
	must(r.Retry(r.ctx, id))
	r.advance(0)
	r.expect(id, Refunded)

	id = refund(pay.RefundPending, nil)
	r.skip(refundLimit)
	r.expect(id, Refunding, ProblemRefundFailed)
}
