package storm

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/internal/sim"
)

// crowd is the buyers, and what they were told.
type crowd struct {
	*shop
	placed, soldOut, forged, paidLate atomic.Int64
	// dawdlers have cancelled and kept their codes. One pays each time that a buyer finds the stock gone.
	dawdlers chan visit

	mu       sync.Mutex
	answers  map[string][]string
	received map[string]string
	// elsewhere is the ledger of payments that the shop took by itself.
	elsewhere []sim.Payment
}

func newCrowd(s *shop) *crowd {
	return &crowd{shop: s, dawdlers: make(chan visit, fullSize.orders), answers: map[string][]string{}, received: map[string]string{}}
}

// visit is one buyer with an order, whose code is ready to scan.
type visit struct {
	*crowd
	order
	channel sim.PayChannel
	dice    *rand.Rand
}

// Buyers take these in turn, so that even a small storm has them all. The rest simply pay.
var habits = [23]func(visit){
	0: visit.walkAway, 1: visit.walkAway, 2: visit.scanAndWalkAway, 3: visit.cancelThenPay, 4: visit.cancelThenPay, 5: visit.cancelWhilePaying,
	6: visit.payTwice, 7: visit.refundAtOnce, 8: visit.refundOnDelivery, 9: visit.payAndFinish, 10: visit.retryOnFailure,
	11: visit.cancelAndDawdle,
}

// buy is the nth buyer's whole visit.
func (c *crowd) buy(n int) {
	dice := rand.New(rand.NewPCG(*seed, uint64(n)))
	way := []string{"alipay", "wechatpay"}[dice.IntN(2)]
	o := c.place(fmt.Sprint("basket-", n), products[dice.IntN(len(products))], way, []int{1, 1, 2, 3}[dice.IntN(4)])
	if o.ID == "" {
		c.soldOut.Add(1)
		select {
		case v := <-c.dawdlers:
			if v.pay() {
				c.paidLate.Add(1)
			}
		default:
		}
		return
	}
	c.placed.Add(1)
	v := visit{c, o, c.channels()[way], dice}
	if !v.awaitCode() {
		return
	}
	if habit := habits[n%len(habits)]; habit != nil {
		habit(v)
	} else {
		v.pay()
	}
}

// place clicks several times at once. It returns no order if every click found the stock gone.
func (c *crowd) place(key, sku, way string, clicks int) (placed order) {
	var clicking sync.WaitGroup
	var created atomic.Int64
	for range clicks {
		clicking.Go(func() {
			var o order
			in := map[string]string{"sku": sku, "pay_with": way}
			status := c.call(request{method: http.MethodPost, path: "/v1/orders", key: key, in: in, out: &o, mayConflict: true})
			if status == http.StatusCreated && created.Add(1) > 1 {
				c.fail("two clicks on %s were each told that they made the order", key)
			}
			if status/100 == 2 {
				c.mu.Lock()
				defer c.mu.Unlock()
				placed, c.answers[key] = o, append(c.answers[key], o.ID)
			}
		})
	}
	clicking.Wait()
	return placed
}

// awaitCode watches the checkout page as its script does. The order may expire first, while its node is dead.
func (v visit) awaitCode() (ready bool) {
	var page struct{ Stage string }
	if !v.await(2*time.Minute, func() bool {
		v.call(request{method: http.MethodGet, path: strings.TrimPrefix(v.CheckoutURL, v.cluster.URL) + "/status", out: &page})
		return page.Stage != "preparing" && page.Stage != "no_code"
	}) {
		v.fail("order %s got no code, and did not expire", v.ID)
	}
	return page.Stage == "payable"
}

func (v visit) pay() (paid bool) {
	_, err := v.channel.Pay(v.ID)
	if err != nil && !errors.Is(err, sim.ErrNotPayable) {
		v.fail("pay for %s: %v", v.ID, err)
	}
	return err == nil
}

func (v visit) act(action string, in any) (done bool) {
	return v.call(request{method: http.MethodPost, path: "/v1/orders/" + v.ID + "/" + action, in: in, mayConflict: true})/100 == 2
}

// walkAway pays nothing, and has a cheat say otherwise. Money for another
// amount is left out: the channel signs for it, so it is real, and is not in its ledger.
func (v visit) walkAway() {
	notice, _ := v.channel.Forge(v.ID, sim.Forgeries[v.dice.IntN(len(sim.Forgeries)-1)])
	v.forged.Add(1)
	if accepted, _ := notice.Send(v.ctx); accepted {
		v.fail("forgery %d for %s was accepted", notice.Forgery, v.ID)
	}
}

func (v visit) scanAndWalkAway() { _ = v.alipay.Scan(v.ID) } // WeChat Pay knows nothing of scans

// cancelThenPay works where the code outlives its order: at Alipay, and at WeChat Pay until it has been told.
func (v visit) cancelThenPay() {
	v.act("cancel", nil)
	v.pay()
}

func (v visit) cancelAndDawdle() {
	v.act("cancel", nil)
	v.dawdlers <- v
}

func (v visit) cancelWhilePaying() {
	var both sync.WaitGroup
	both.Go(func() { v.act("cancel", nil) })
	v.pay()
	both.Wait()
}

// payTwice pays at the counter too, which is the only way: a channel takes one payment for a number.
func (v visit) payTwice() {
	v.payAtTheCounter()
	v.pay()
}

func (v visit) payAtTheCounter() {
	if reference := "counter-" + v.ID; v.act("paid", map[string]string{"reference": reference}) {
		v.mu.Lock()
		v.elsewhere = append(v.elsewhere, sim.Payment{Channel: "external", Order: v.ID, Trade: reference, Amount: v.Amount})
		v.mu.Unlock()
	}
}

// refundAtOnce races the delivery.
func (v visit) refundAtOnce() {
	if v.pay() {
		v.await(time.Second, func() bool { return v.act("refund", nil) })
	}
}

func (v visit) refundOnDelivery() {
	o := v.payAndWatch()
	if o.Status == "fulfilled" && o.Provider == "" {
		v.mu.Lock()
		v.received[v.ID] = o.Goods
		v.mu.Unlock()
	}
	v.act("refund", nil)
	v.act("refund", nil)
}

// retryOnFailure presses Retry only where that is safe whatever became of the earlier calls.
func (v visit) retryOnFailure() {
	if o := v.payAndWatch(); o.Status == "failed" && o.Provider == idempotent {
		v.act("retry", nil)
	}
}

// payAndWatch returns the order once it has settled, or the buyer has tired of waiting.
func (v visit) payAndWatch() (o order) {
	if v.pay() {
		v.await(3*time.Second, func() bool {
			o = v.shop.order(v.ID)
			return o.settled()
		})
	}
	return o
}

func (v visit) payAndFinish() {
	v.pay()
	_, _ = v.alipay.Finish(v.ID) // WeChat Pay has no such notification
}
