package storm

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
)

// shop is a site among the simulators of payments and providers.
type shop struct {
	*site
	alipay    *sim.Alipay
	wechatPay *sim.WeChatPay
	courier   *sim.Courier
	providers map[string]*sim.Provider
}

const (
	price = 1990
	// "card" has no provider. Each other product has the one of its name.
	card, idempotent, queried, mute = "card", "idempotent", "queried", "mute"
)

var products = []string{card, idempotent, queried, mute}

func openShop(t *testing.T, database string, size size) *shop {
	s := &shop{
		site:   newSite(t, database),
		alipay: sim.NewAlipay(sim.AlipayCertificates), wechatPay: sim.NewWeChatPay(sim.WeChatPayBoth), providers: map[string]*sim.Provider{},
		courier: sim.NewCourier(sim.CourierSettings{Seed: *seed, Lost: 0.1, Triple: 0.4, Forged: 0.25, Retries: []time.Duration{
			0, 200 * time.Millisecond, 500 * time.Millisecond, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 16 * time.Second,
		}}),
	}
	t.Cleanup(s.courier.Close)
	s.alipay.Set(func(c *sim.AlipaySettings) {
		c.GBK, c.NotifyScans, c.OddFields, c.ZeroRefundFee, c.IgnoreExpiry = true, true, true, true, true
	})

	var file strings.Builder
	fmt.Fprintf(&file, "public: {url: %q}\norders:\n  close_after: %v\n", s.cluster.URL, size.closeAfter)
	for name, channel := range s.channels() {
		channel.OnNotice(s.courier.Deliver)
		settings, err := channel.Config(s.cluster.Folder, s.simulate(channel))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&file, "  %s: %s\n", name, settings)
	}
	file.WriteString("  providers:\n")
	for _, name := range products[1:] {
		provider := sim.NewProvider(sim.ProviderSettings{
			Idempotent: name == idempotent, Delay: size.providerDelay, Seed: *seed,
			Fails: 0.08, SilentBefore: 0.06, SilentAfter: 0.06, BreaksAfter: 0.03, Defers: 0.03, Forgets: 0.01,
		})
		url, query := s.simulate(provider), ""
		if name == queried {
			query = fmt.Sprintf(", query_url: %q", url+sim.ProviderQueryPath)
		}
		s.providers[name] = provider
		fmt.Fprintf(&file, "    %s: {url: %q, secret: %q, idempotent: %v, timeout: %v, retry: [100ms, 300ms], quiet: %v%s}\n",
			name, url, provider.Secret(), name == idempotent, size.providerTimeout, size.providerTimeout, query)
	}
	s.cluster.Start(file.String())
	return s
}

func (s *shop) channels() map[string]sim.PayChannel {
	return map[string]sim.PayChannel{"alipay": s.alipay, "wechatpay": s.wechatPay}
}

// fill puts items in the one pool from which every product sells, and returns them.
func (s *shop) fill(items int) map[string]bool {
	stock, list := map[string]bool{}, make([]string, items)
	for i := range list {
		list[i] = fmt.Sprintf("%08d-secret", i)
		stock[list[i]] = true
	}
	s.call(request{method: http.MethodPost, path: "/v1/pools/cards/items", in: map[string][]string{"items": list}})
	for _, sku := range products {
		product := struct {
			Name     string `json:"name"`
			Price    int64  `json:"price"`
			Pool     string `json:"pool"`
			Provider string `json:"provider,omitempty"`
		}{"充值卡 " + sku, price, "cards", sku}
		if sku == card {
			product.Provider = ""
		}
		s.call(request{method: http.MethodPut, path: "/v1/products/" + sku, in: product})
	}
	return stock
}

func (s *shop) order(id string) (o order) {
	s.call(request{method: http.MethodGet, path: "/v1/orders/" + id, out: &o})
	return o
}

// list returns the orders that a query chooses, without their payments and goods.
func (s *shop) list(query string) []order { return pages[order](s.site, "/v1/orders?limit=200&"+query) }
