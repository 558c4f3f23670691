package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

func init() { register(func() part { return newOrders() }) }

// orders is a shop for gift cards from stock, top-ups through a slow provider, and game coins through
// an old one that cannot be asked what it did. Buyers click twice, and callbacks come tripled and forged.
type orders struct {
	channels      map[string]sim.PayChannel
	courier       *sim.Courier
	telecom, game *sim.Provider
	wallet        string

	mu sync.Mutex
	// own has the workload's orders, as against visitors'.
	own     map[string]bool
	paid    []string
	repeats int
	// goods has what each fulfilled order got, so that it is read once.
	goods map[string]string
}

func newOrders() *orders { return &orders{own: map[string]bool{}, goods: map[string]string{}} }

var catalogue = []order.Product{
	{SKU: "gift-card", Name: "Gift card ¥50", Price: 4900, Pool: "gift-cards", Public: true},
	{SKU: "top-up", Name: "话费充值 30 元", Price: 2980, Provider: "telecom", Public: true, Inputs: []order.Field{{Name: "phone", Label: "手机号 (11 digits)", Pattern: `\d{11}`}}},
	{SKU: "game-coins", Name: "600 game coins", Price: 600, Provider: "game", Inputs: []order.Field{{Name: "player"}}},
}

// cardsAtOnce is how many gift cards are imported, before each time that the workload sends as many orders.
const cardsAtOnce = 100

func (p *orders) prepare(s *stage) error {
	p.courier = sim.NewCourier(sim.CourierSettings{Triple: 0.3, Forged: 0.1, Retries: []time.Duration{time.Second, 4 * time.Second}})
	s.undo = append(s.undo, p.courier.Close)
	alipay := sim.NewAlipay(sim.AlipayCertificates)
	p.channels = map[string]sim.PayChannel{"alipay": alipay, "wechatpay": sim.NewWeChatPay(sim.WeChatPayBoth)}
	for name, channel := range p.channels {
		channel.OnNotice(p.courier.Deliver)
		url, err := s.simulate(channel)
		if err != nil {
			return err
		}
		settings, err := channel.Config(string(s.folder), url)
		if err != nil {
			return err
		}
		s.configure("orders", "%s: %s", name, settings)
	}
	p.telecom = sim.NewProvider(sim.ProviderSettings{Delay: 1800 * time.Millisecond, Fails: 0.05, SilentBefore: 0.02, SilentAfter: 0.02})
	p.game = sim.NewProvider(sim.ProviderSettings{Delay: 200 * time.Millisecond, Mood: gameMood})
	telecom, err := s.simulate(p.telecom)
	game, err2 := s.simulate(p.game)
	wallet, err3 := s.simulate(sim.Wallet{Channels: p.channels, Shows: p.isVisitors})
	p.wallet = wallet
	alipay.Set(func(c *sim.AlipaySettings) { c.CodeHost = wallet }) // so that no visitor is led to the real one
	s.configure("orders", "providers:\n  telecom: {url: %q, query_url: %q, secret: %q, timeout: 5s, quiet: 2s, retry: [500ms, 1s]}", telecom, telecom+sim.ProviderQueryPath, p.telecom.Secret())
	s.configure("orders", "  game: {url: %q, secret: %q, timeout: 2s, retry: [300ms, 600ms]}", game, p.game.Secret())
	return errors.Join(err, err2, err3)
}

// gameMood leaves two players' orders to a person: one surely failed, and one got no answer. A retry delivers either.
func gameMood(o sim.ProviderOrder, calls int) sim.ProviderMood {
	switch player := string(o.Input); {
	case player == `{"player":"locked-out"}` && calls <= 3:
		return sim.ProviderFails
	case player == `{"player":"unlucky"}` && calls == 1:
		return sim.ProviderSilentBefore
	}
	return sim.ProviderWorks
}

func (p *orders) isVisitors(bill sim.Bill) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.own[bill.Order]
}

func (p *orders) links(s *stage) []link {
	return []link{{"buy", s.url + "/buy/gift-card"}, {"or", s.url + "/buy/top-up"}, {"then pay", p.wallet}}
}

func (p *orders) play(s *stage) {
	s.send(600*time.Millisecond, func(n int) error {
		if n%cardsAtOnce == 1 {
			if err := p.restock(s, n); err != nil {
				return err
			}
		}
		return p.buy(s, n)
	})
}

func (p *orders) restock(s *stage, first int) error {
	cards := make([]string, cardsAtOnce)
	for i := range cards {
		cards[i] = fmt.Sprintf("GIFT-%06d-%s", first+i, rand.Text()[:8])
	}
	err := s.call(http.MethodPost, "/v1/pools/gift-cards/items", map[string][]string{"items": cards}, nil)
	for _, product := range catalogue {
		if first == 1 {
			err = cmp.Or(err, s.call(http.MethodPut, "/v1/products/"+product.SKU, product, nil))
		}
	}
	return err
}

// buy is the nth buyer's visit. Every ninth thinks better of it.
func (p *orders) buy(s *stage, n int) error {
	wish := api.NewOrder{SKU: "gift-card", PayWith: []string{"alipay", "wechatpay"}[n%2]}
	switch {
	case n%100 == 1:
		wish.SKU, wish.Input = "game-coins", order.InputOf(map[string]string{"player": "locked-out"})
	case n%100 == 2:
		wish.SKU, wish.Input = "game-coins", order.InputOf(map[string]string{"player": "unlucky"})
	case n%7 == 0:
		wish.SKU, wish.Input = "game-coins", order.InputOf(map[string]string{"player": fmt.Sprint("player-", n)})
	case n%3 == 1:
		wish.SKU, wish.Input = "top-up", order.InputOf(map[string]string{"phone": fmt.Sprintf("100%08d", n)})
	}
	id, err := p.place(s, client.Keyed{Key: fmt.Sprint("basket-", n), Body: wish}, 1+n%3)
	if err != nil {
		return err
	}
	if n%9 == 0 {
		return s.call(http.MethodPost, "/v1/orders/"+id+"/cancel", nil, nil)
	}
	p.pay(s, p.channels[wish.PayWith], id)
	return nil
}

// pay waits for the order's code, for five seconds at most, since a visitor may have cancelled the order.
func (p *orders) pay(s *stage, channel sim.PayChannel, id string) {
	err := sim.ErrNoCode
	for tries := 0; errors.Is(err, sim.ErrNoCode) && tries < 50 && pause(s.working, 100*time.Millisecond); tries++ {
		_, err = channel.Pay(id)
	}
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.paid = append(p.paid, id)
	}
}

func (p *orders) place(s *stage, wish client.Keyed, clicks int) (id string, err error) {
	placed := make([]order.Order, clicks)
	var clicking errgroup.Group
	for i := range placed {
		clicking.Go(func() error { return s.call(http.MethodPost, "/v1/orders", wish, &placed[i]) })
	}
	if err := clicking.Wait(); err != nil {
		return "", err
	}
	id = placed[0].ID
	if slices.ContainsFunc(placed, func(o order.Order) bool { return o.ID != id }) {
		return "", fmt.Errorf("%s made more than one order", wish.Key)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.own[id], p.repeats = true, p.repeats+clicks-1
	return id, nil
}

// count looks for each order that was paid, and then for its card or its provider's effect.
func (p *orders) count(_ context.Context, s *stage) ([]line, error) {
	p.mu.Lock()
	paid, repeats := slices.Clone(p.paid), p.repeats
	p.mu.Unlock()
	var records []record
	var effects []string
	owners := map[string]string{}
	for cursor := new(""); cursor != nil; {
		var page api.List[order.Order]
		if err := s.call(http.MethodGet, "/v1/orders?limit=200&cursor="+*cursor, nil, &page); err != nil {
			return nil, err
		}
		for _, o := range page.Items {
			state, err := p.stateOf(s, o)
			if err != nil {
				return nil, err
			}
			records = append(records, record{o.ID, state})
			if card := p.goods[o.ID]; o.Pool != "" && card != "" {
				owners[card] = cmp.Or(owners[card], o.ID) // a card that is sold twice counts twice for one order
				effects = append(effects, owners[card])
			}
		}
		cursor = page.Next
	}
	failures, rejected := 0, 0
	for _, provider := range []*sim.Provider{p.telecom, p.game} {
		counts := provider.Counts()
		for id, n := range counts.Effects {
			effects = append(effects, slices.Repeat([]string{id}, n)...)
		}
		failures += counts.Moods[sim.ProviderFails] + counts.Moods[sim.ProviderSilentBefore] + counts.Moods[sim.ProviderSilentAfter]
		rejected += counts.Rejected
	}
	l, callbacks := reconcile("orders, paid", paid, records, effects), p.courier.Counts()
	l.repeats, l.failures = repeats+callbacks.Repeats, failures
	if rejected+callbacks.ForgeriesAccepted > 0 {
		l.fault("%d calls had a bad signature, and %d forged callbacks were accepted", rejected, callbacks.ForgeriesAccepted)
	}
	var report order.Report
	err := s.call(http.MethodGet, "/v1/orders/verify", nil, &report)
	for _, fault := range report.Faults {
		l.fault("order %s: %s", fault.OrderID, fault.Detail)
	}
	return []line{l}, err
}

// stateOf returns the state of a job that is as far along as the order. What a visitor ended by hand is cancelled.
func (p *orders) stateOf(s *stage, o order.Order) (pawl.State, error) {
	switch {
	case o.NeedsPerson:
		return pawl.Dead, nil
	case o.Status == order.Refunded:
		return pawl.Cancelled, nil
	case o.Status != order.Fulfilled:
		return pawl.Running, nil
	}
	if _, known := p.goods[o.ID]; !known {
		var detail api.OrderDetail
		if err := s.call(http.MethodGet, "/v1/orders/"+o.ID, nil, &detail); err != nil {
			return "", err
		}
		p.goods[o.ID] = detail.Goods
	}
	if o.Provider == "" || p.goods[o.ID] == sim.ProviderGoods(o.ID) {
		return pawl.Done, nil
	}
	var timeline api.List[order.Event]
	err := s.call(http.MethodGet, "/v1/orders/"+o.ID+"/timeline", nil, &timeline)
	if slices.ContainsFunc(timeline.Items, func(e order.Event) bool { return e.Kind == order.EventAction }) {
		return pawl.Cancelled, err
	}
	return pawl.Done, err
}
