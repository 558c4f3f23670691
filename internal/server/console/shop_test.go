package console

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/alipay"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/stock"
)

const shopKey = "a-secret-key-that-is-long-enough-for-tests"

// shopSite has a simulated provider, and Alipay once it is open for trade.
type shopSite struct {
	*site
	orders   *order.Service
	stock    *stock.Stock
	provider *sim.Provider
	alipay   *sim.Alipay
	placed   int
}

func addShop(base *site, channels ...pay.Channel) *shopSite {
	s, ctx := &shopSite{site: base, provider: sim.NewProvider(sim.ProviderSettings{})}, base.t.Context()
	upstream := httptest.NewServer(s.provider)
	s.t.Cleanup(upstream.Close)
	s.stock = must(stock.New(ctx, s.Engine, shopKey))
	parts := order.Parts{Stock: s.stock, Key: must(seal.Open(ctx, s.Engine.Store(), shopKey)), Log: s.Log}
	s.orders = must(order.New(ctx, s.Engine, parts, order.Config{
		PublicURL: s.url, Zone: must(time.LoadLocation("Asia/Shanghai")), Channels: channels,
		Providers: map[string]order.Provider{"topup": {URL: upstream.URL, Secret: s.provider.Secret(), Retry: []time.Duration{0, 0}}},
	}))
	s.t.Cleanup(s.orders.Close)
	s.ShowOrders(s.orders, s.stock, s.url)
	return s
}

// addTradingShop sells card, from the pool cards, and topup, through the provider.
func addTradingShop(base *site) *shopSite {
	channel := sim.NewAlipay(sim.AlipayPublicKey)
	gateway := httptest.NewServer(channel)
	base.t.Cleanup(gateway.Close)
	var settings alipay.Config
	base.check(json.Unmarshal(must(yaml.YAMLToJSON([]byte(must(channel.Config(base.t.TempDir(), gateway.URL))))), &settings))
	s := addShop(base, must(alipay.New(settings, pay.Env{})))
	s.alipay = channel
	var cards []string
	for i := range 12 {
		cards = append(cards, fmt.Sprintf("CARD-SECRET-%04d", i))
	}
	must(s.stock.Import(s.t.Context(), "cards", cards))
	must(s.orders.PutProduct(s.t.Context(), order.Product{SKU: "card", Name: "视频会员月卡", Price: 1990, Pool: "cards", Public: true}))
	must(s.orders.PutProduct(s.t.Context(), order.Product{
		SKU: "topup", Name: "话费充值 100 元", Price: 9950, Provider: "topup", Inputs: []order.Field{{Name: "phone", Label: "手机号", Pattern: `1\d{10}`}},
	}))
	return s
}

func (s *shopSite) place(sku, payWith string) string {
	s.t.Helper()
	s.placed++
	request := order.Request{Key: fmt.Sprint("cart-", s.placed), SKU: sku, PayWith: payWith}
	if sku == "topup" {
		request.Input = order.Input(`{"phone":"13800138000"}`)
	}
	o, _, err := s.orders.Place(s.t.Context(), request)
	s.check(err)
	s.pass(0)
	return o.ID
}

func (s *shopSite) notify(n sim.Notice) error {
	header, body := n.Message()
	return s.orders.Callback(s.t.Context(), pay.Alipay, header, body)
}

func (s *shopSite) feel(mood sim.ProviderMood) {
	s.provider.Set(func(p *sim.ProviderSettings) { p.Mood = func(sim.ProviderOrder, int) sim.ProviderMood { return mood } })
}

// buy pays for a new order at Alipay, and waits until it has a status.
func (s *shopSite) buy(sku string, mood sim.ProviderMood, want order.Status) string {
	s.t.Helper()
	s.feel(mood)
	id := s.place(sku, pay.Alipay)
	s.check(s.notify(must(s.alipay.Pay(id))))
	s.await(id, want)
	return id
}

func (s *shopSite) get(id string) order.Order { return must(s.orders.Get(s.t.Context(), id)) }

func (s *shopSite) await(id string, want order.Status) {
	s.t.Helper()
	eventually(s.t, "the order to be "+string(want), func() bool {
		s.pass(time.Second)
		return s.get(id).Status == want
	})
}

// day is a shop with an order of each kind.
type day struct {
	*shopSite
	pending, sold, failed, unknown string
}

func trade(base *site) day {
	d := day{shopSite: addTradingShop(base)}
	d.sold = d.buy("card", sim.ProviderWorks, order.Fulfilled)
	d.check(d.notify(d.alipay.Notices(d.sold)[0]))
	must(d.orders.MarkPaid(d.t.Context(), d.sold, "bank-2031-0042"))
	d.failed = d.buy("topup", sim.ProviderFails, order.Failed)
	d.unknown = d.buy("topup", sim.ProviderBreaksAfter, order.Failed)
	must(d.orders.Cancel(d.t.Context(), d.place("card", order.External)))
	d.buy("card", sim.ProviderWorks, order.Fulfilled)
	d.pending = d.place("card", pay.Alipay)
	for _, how := range []sim.Forgery{sim.StrangersKey, sim.OtherApp} {
		if d.notify(must(d.alipay.Forge(d.pending, how))) == nil {
			d.t.Fatal("a false callback was accepted")
		}
	}
	d.shift.Store(0)
	return d
}

func (d day) tour() [][2]string {
	return [][2]string{
		{"shop-overview", Root}, {"orders", ordersPath}, {"order-sold", orderLink(d.sold)}, {"order-unknown", orderLink(d.unknown)},
		{"order-pending", orderLink(d.pending)}, {"order-goods", orderLink(d.sold) + "/goods"}, {"order-refund", orderLink(d.unknown) + "/refund"},
		{"order-fulfil", orderLink(d.failed) + "/fulfilled"}, {"problems", problemsPath}, {"refusals", refusalsPath}, {"totals", totalsPath},
		{"products", productsPath}, {"product", productsPath + "/topup"}, {"pools", poolsPath}, {"pool", poolsPath + "/cards"},
		{"pool-secrets", poolsPath + "/cards/secrets?status=sold"},
	}
}
