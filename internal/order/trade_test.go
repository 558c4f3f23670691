package order

import (
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

func TestAPaymentWithNoCallbackIsFound(t *testing.T) {
	r := onSQLite(t, onlyAlipay)
	id := r.order("card", pay.Alipay)
	r.advance(3 * time.Minute)
	r.expect(id, Pending)
	if polls := r.alipay.count(id, "query"); polls < 8 || polls > 12 {
		t.Errorf("%d polls in 3 minutes", polls)
	}
	r.alipay.trades[id] = paidNotice(id).Trade
	r.advance(30 * time.Second)
	r.expect(id, Fulfilled)
	calls := len(r.alipay.calls[id])
	r.accepted(pay.Alipay, paidNotice(id))
	r.advance(time.Hour)
	r.equal("calls and payments", []int{len(r.alipay.calls[id]), len(r.money(id))}, []int{calls, 1})
}

func TestClosingAsksOnceMoreAndClosesTheTrade(t *testing.T) {
	r := onSQLite(t)
	unpaid, lastMoment := r.order("card", pay.WeChatPay), r.order("card", pay.WeChatPay)
	r.wechat.beforeClose = func(id string) {
		if id == lastMoment {
			r.wechat.trades[id] = paidNotice(id).Trade
		}
	}
	r.advance(0)
	r.skip(15*time.Minute - time.Millisecond)
	r.expect(unpaid, Pending)
	clear(r.wechat.calls)
	r.advance(time.Millisecond)
	r.expect(unpaid, Closed)
	r.expect(lastMoment, Fulfilled)
	r.advance(3 * time.Hour)
	r.equal("calls", r.wechat.calls[unpaid], "[query close]")
	r.expectPool("card", 19, 0, 1)
}

func TestAnUnscannedCodeIsWatchedAfterClosing(t *testing.T) {
	r := onSQLite(t, onlyAlipay)
	late, never := r.order("card", pay.Alipay), r.order("card", pay.Alipay)
	r.advance(0)
	r.skip(15 * time.Minute)
	r.skip(45 * time.Minute)
	r.expect(late, Closed)
	r.alipay.trades[late] = paidNotice(late).Trade
	r.advance(4 * time.Hour)
	r.expect(late, Fulfilled)
	r.expect(never, Closed)
	r.equal("watches", len(r.jobs("pawl.order.watch.alipay", pawl.Waiting)), 0)
}

func TestCancelClosesTheTrade(t *testing.T) {
	r := onSQLite(t)
	id := r.order("card", pay.WeChatPay)
	r.advance(0)
	o := must(r.Cancel(r.ctx, id))
	r.equal("the code", must(r.Checkout(r.ctx, o.Token)).QR, "")
	r.advance(0)
	r.equal("calls", r.wechat.calls[id], "[begin query close]")
}

func TestAChannelThatIsDownHoldsNoStock(t *testing.T) {
	r := onSQLite(t)
	paid, unpaid := r.order("card", pay.WeChatPay), r.order("card", pay.WeChatPay)
	r.advance(0)
	r.wechat.down = pay.ErrUnknown
	codeless := r.order("card", pay.WeChatPay)
	r.advance(time.Second)
	r.equal("trouble on the page", must(r.Checkout(r.ctx, must(r.Get(r.ctx, codeless)).Token)).Trouble, true)
	r.skip(15*time.Minute - time.Second)
	r.advance(2 * time.Minute)
	r.expectPool("card", 20, 0, 0)

	r.skip(watchLimit)
	r.expect(paid, Closed, ProblemStalled)
	r.expect(codeless, Closed)
	r.wechat.down, r.wechat.trades[paid] = nil, paidNotice(paid).Trade
	must(r.Retry(r.ctx, paid))
	must(r.Dismiss(r.ctx, unpaid))
	r.advance(0)
	r.expect(paid, Fulfilled)
	r.expect(unpaid, Closed)
}

func TestTheChannelIsAskedFirstAfterDowntime(t *testing.T) {
	r := onSQLite(t, onlyAlipay)
	id := r.order("card", pay.Alipay)
	r.advance(0)
	r.alipay.trades[id] = paidNotice(id).Trade
	r.clock.Add(day.Milliseconds())
	must(0, r.client.Pause(r.ctx, "pawl.order.watch.alipay"))
	r.advance(time.Minute)
	r.expect(id, Pending)
	must(0, r.client.Resume(r.ctx, "pawl.order.watch.alipay"))
	r.advance(0)
	r.expect(id, Fulfilled)
}

func TestPartiesThatLeaveTheConfiguration(t *testing.T) {
	r := onSQLite(t)
	pending, refunded := r.order("card", pay.Alipay), r.paid("card")
	r.advance(0)
	owed := r.paid("topup")
	bare := r.node(func(c *Config) { c.Channels, c.Providers = nil, nil })
	must(bare.Refund(r.ctx, refunded))
	bare.skip(20 * time.Minute)
	bare.skip(channelGrace)
	r.expect(pending, Closed, ProblemStalled)
	r.expect(refunded, Refunding, ProblemRefundFailed)
	r.expect(owed, Failed, ProblemFailed)
	if _, _, err := bare.Place(r.ctx, Request{Key: "k", SKU: "topup"}); err == nil || !strings.Contains(err.Error(), "not in the configuration") {
		t.Errorf("an order for a provider that is gone got %v", err)
	}
	_, _, err := bare.Place(r.ctx, Request{Key: must(r.Get(r.ctx, owed)).Key, SKU: "topup", PayWith: pay.Alipay})
	r.is(err, nil)
}

func TestOperatorsActOnJobs(t *testing.T) {
	onEach(t, func(r *rig) {
		each := func(queue string, state pawl.State, act func(pawl.ID) error) {
			r.t.Helper()
			jobs := r.jobs("pawl.order."+queue, state)
			r.equal("jobs in "+queue, len(jobs), 1)
			must(0, act(jobs[0].ID))
		}
		retry := func(id pawl.ID) error { return r.client.Retry(r.ctx, id) }
		cancel := func(id pawl.ID) error { return r.client.Cancel(r.ctx, id) }

		id := r.order("both", External)
		each("close", pawl.Waiting, retry)
		r.advance(0)
		r.expect(id, Pending)
		each("close", pawl.Waiting, cancel)
		r.expect(id, Pending, ProblemStalled)
		must(r.MarkPaid(r.ctx, id, "bank"))
		each("fulfil", pawl.Ready, cancel)
		r.expect(id, Paid, ProblemStalled)
		r.upstream.will("failed")
		must(r.Retry(r.ctx, id))
		each("fulfil", pawl.Cancelled, retry)
		r.advance(0)
		each("provider.up", pawl.Waiting, retry)
		r.advance(0)
		r.equal("calls before the gap is over", r.upstream.heard(), "[call]")
		each("provider.up", pawl.Waiting, cancel)
		r.expect(id, Paid, ProblemStalled)
		must(r.Retry(r.ctx, id))
		each("provider.up", pawl.Cancelled, retry)
		r.advance(5 * time.Second)
		r.expect(id, Fulfilled)
		r.equal("calls", r.upstream.heard(), "[call call]")
	})
}

func TestOrdersPlacedTogetherShareAJobForTheirCodes(t *testing.T) {
	r := onSQLite(t, onlyAlipay)
	all := slice.Map([]string{"a", "b", "c"}, func(key string) *placing {
		return &placing{Request: Request{SKU: "card"}, key: query.Raw(shopKey + key)}
	})
	must(0, r.placeAll(r.ctx, all))
	r.equal("jobs", len(r.jobs("pawl.order.code.alipay", "")), 1)
	r.alipay.down = pay.ErrLater
	r.advance(2 * time.Second)
	r.alipay.down = nil
	r.advance(time.Second)
	for _, p := range all {
		r.equal("the code", must(r.Checkout(r.ctx, p.order.id+p.order.secret)).QR, "qr:"+p.order.id)
	}
	r.equal("watches", len(r.jobs("pawl.order.watch.alipay", "")), len(all))
}
