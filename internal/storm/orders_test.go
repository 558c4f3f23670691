package storm

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testdb"
)

type size struct {
	clients, orders, items, kills              int
	closeAfter, providerDelay, providerTimeout time.Duration
	// patience is how long the work may take to settle after the last buyer.
	patience time.Duration
}

var (
	smallSize = size{20, 240, 120, 2, 4 * time.Second, 50 * time.Millisecond, time.Second, 2 * time.Minute}
	fullSize  = size{200, 10_000, 5_000, 10, 30 * time.Second, 1800 * time.Millisecond, 5 * time.Second, 10 * time.Minute}
)

func TestOrders(t *testing.T) {
	t.Parallel()
	size := smallSize
	if *full {
		size = fullSize
	}
	onEachDatabase(t, func(t *testing.T, database string) { weather(t, database, size) })
}

func weather(t *testing.T, database string, size size) {
	began := time.Now()
	c := newCrowd(openShop(t, database, size))
	stock := c.fill(size.items)
	c.storm(size)
	t.Logf("after %v: %d orders placed, %d sold out, %d paid after that, %d calls repeated",
		time.Since(began).Round(time.Second), c.placed.Load(), c.soldOut.Load(), c.paidLate.Load(), c.unanswered.Load())
	e := c.settle(stock, size.patience)
	if c.ctx.Err() != nil {
		return
	}
	if f := e.judge(); f != nil {
		f.report(t)
		c.explain(e, f[:min(len(f), 5)])
	}
	c.checkSimulators(e)
	verified, err := c.cluster.Run("orders", "verify")
	if err != nil {
		t.Errorf("pawl orders verify: %v", err)
	}
	t.Logf("after %v: %s", time.Since(began).Round(time.Second), verified)
	for _, n := range c.cluster.Nodes {
		if strings.Contains(n.Log(), "-secret") {
			t.Error("an item is in a node's log")
		}
	}
}

// The fault here is real, and the configuration's: it calls a provider idempotent that is not.
func TestTheStormFindsADoubledEffect(t *testing.T) {
	t.Parallel()
	size := smallSize
	size.closeAfter = time.Hour
	c := newCrowd(openShop(t, testdb.URL(t, testdb.SQLite), size))
	stock := c.fill(1)
	c.providers[idempotent].Set(func(p *sim.ProviderSettings) {
		p.Idempotent, p.Mood = false, func(sim.ProviderOrder, int) sim.ProviderMood { return sim.ProviderBreaksAfter }
	})
	o := c.place("basket", idempotent, "external", 1)
	visit{crowd: c, order: o}.payAtTheCounter()
	c.await(time.Minute, func() bool { return c.order(o.ID).settled() })
	if f := c.gather(stock).judge(); !slices.Equal(f, findings{"doubled effect: order " + o.ID + " had 3"}) {
		t.Errorf("the findings are %v", f)
	}
}

// storm lets the buyers in, and kills nodes while the stock sells. Halfway, both channels change their keys.
func (c *crowd) storm(size size) {
	for _, channel := range c.channels() {
		channel.SetFaults(sim.PayFaults{Seed: *seed, Busy: 0.01, Muddled: 0.01, DropBefore: 0.005, DropAfter: 0.005, BadlySigned: 0.005})
	}
	var next atomic.Int64
	var buyers sync.WaitGroup
	for range size.clients {
		buyers.Go(func() {
			for n := int(next.Add(1)); n <= size.orders && c.ctx.Err() == nil; n = int(next.Add(1)) {
				c.buy(n)
			}
		})
	}
	for kill := 1; kill <= size.kills && c.ctx.Err() == nil; kill++ {
		if !c.await(size.patience, func() bool { return int(c.placed.Load()) >= kill*size.items/(size.kills+1) }) {
			c.fail("only %d orders were placed", c.placed.Load())
		}
		if kill == size.kills/2 {
			c.alipay.Rotate(365 * 24 * time.Hour)
			c.wechatPay.Rotate(365 * 24 * time.Hour)
		}
		c.killNode()
	}
	buyers.Wait()
}

// settle returns the evidence once nothing is under way and it is sound, or else when patience ends.
// A refund of an extra payment, or a poll for a lost one, shows in no status, so only the judge can tell.
func (c *crowd) settle(stock map[string]bool, patience time.Duration) (e evidence) {
	for _, channel := range c.channels() {
		channel.SetFaults(sim.PayFaults{})
	}
	quiet := func() bool {
		return c.courier.Counts().Pending == 0 && !slices.ContainsFunc([]string{"pending", "paid", "refunding", "failed"}, func(status string) bool {
			return slices.ContainsFunc(c.list("status="+status), func(o order) bool { return !o.settled() })
		})
	}
	if !c.await(patience, func() bool {
		if !quiet() {
			return false
		}
		e = c.gather(stock)
		return e.judge() == nil
	}) {
		e = c.gather(stock)
	}
	return e
}

func (c *crowd) gather(stock map[string]bool) evidence {
	e := evidence{
		orders: map[string]order{}, stock: stock, answers: c.answers, received: c.received,
		effects: map[string]int{}, used: map[string][]string{},
	}
	for _, o := range c.list("") {
		e.orders[o.ID] = c.order(o.ID)
	}
	c.call(request{method: http.MethodGet, path: "/v1/pools/cards", out: &e.pool})
	e.ledger = slices.Concat(c.alipay.Ledger(), c.wechatPay.Ledger(), c.elsewhere)
	for _, provider := range c.providers {
		counts := provider.Counts()
		for id, n := range counts.Effects {
			e.effects[id] += n
		}
		for item, ids := range counts.Items {
			e.used[item] = append(e.used[item], ids...)
		}
	}
	return e
}

// explain logs the timelines of the orders that findings name.
func (c *crowd) explain(e evidence, f findings) {
	text := strings.Join(f, "\n")
	for id := range e.orders {
		if strings.Contains(text, id) {
			var timeline json.RawMessage
			c.call(request{method: http.MethodGet, path: "/v1/orders/" + id + "/timeline", out: &timeline})
			c.t.Logf("order %s: %s", id, timeline)
		}
	}
}

// checkSimulators fails if Pawl broke a protocol, or if the storm was too mild to show anything.
func (c *crowd) checkSimulators(e evidence) {
	if rejected := distinct(slices.Concat(c.alipay.Rejected(), c.wechatPay.Rejected())); rejected != nil {
		c.t.Errorf("the channels rejected calls: %v", rejected)
	}
	notices := c.courier.Counts()
	if notices.ForgeriesAccepted > 0 {
		c.t.Errorf("%d forged callbacks were accepted", notices.ForgeriesAccepted)
	}
	seen := map[string]int{
		"payments": len(e.ledger), "lost callbacks": notices.Lost, "repeated callbacks": notices.Repeats,
		"forged callbacks": notices.Forged + int(c.forged.Load()),
		"sold out":         int(c.soldOut.Load()), "fulfilled": 0, "closed": 0, "refunded": 0,
	}
	for name, provider := range c.providers {
		counts := provider.Counts()
		if counts.Rejected > 0 {
			c.t.Errorf("provider %s rejected %d calls", name, counts.Rejected)
		}
		seen["provider time-outs"] += counts.Moods[sim.ProviderSilentBefore] + counts.Moods[sim.ProviderSilentAfter]
	}
	forPeople := 0
	for _, o := range e.orders {
		if seen[o.Status]++; o.NeedsPerson {
			forPeople++
		}
		for _, problem := range o.Problems {
			seen["problems of kind "+problem.Kind]++
		}
	}
	c.expectSome(seen)
	// Asking a person about everything would keep every promise.
	if c.t.Logf("%7d need a person", forPeople); forPeople > len(e.ledger)/4 {
		c.t.Errorf("%d orders need a person, of %d payments", forPeople, len(e.ledger))
	}
}
