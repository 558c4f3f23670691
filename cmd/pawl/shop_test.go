//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

// shop is a server with both channels and a provider, all simulated. It sells card from a pool, and topup through the provider.
type shop struct {
	*user
	node     *node
	public   string
	channels map[string]sim.PayChannel
	provider *sim.Provider
}

func openShop(t *testing.T, alipayCheckout string) *shop {
	s := &shop{
		user: newUser(t, "PAWL_LOG_LEVEL=debug"), provider: sim.NewProvider(sim.ProviderSettings{}),
		channels: map[string]sim.PayChannel{pay.Alipay: sim.NewAlipay(sim.AlipayPublicKey), pay.WeChatPay: sim.NewWeChatPay(sim.WeChatPayPublicKey)},
	}
	host := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	text := fmt.Sprintf("public: {listen: \"127.0.0.1:0\", proxies: [127.0.0.1]}\norders:\n  providers: {up: {url: %q, secret: %q, retry: []}}\n",
		host(s.provider), s.provider.Secret())
	for name, channel := range s.channels {
		settings, err := channel.Config(s.dir, host(channel))
		must(t, err)
		text += "  " + name + ": " + strings.Replace(settings, "gateway:", "checkout: "+alipayCheckout+", gateway:", 1) + "\n"
	}
	s.write("pawl.yaml", text)
	s.node = s.serve()
	s.public = s.node.printed(`public port  (\S+)`)
	var codes []string
	for i := range 100 {
		codes = append(codes, fmt.Sprintf(`"<b>CODE</b>-%04d"`, i))
	}
	post[struct{}](s.node, "/v1/pools/cards/items", `{"items":[`+strings.Join(codes, ",")+`]}`)
	s.pawl("products", "set", "card", "--name", "视频会员月卡 <i>30</i>", "--yuan", "19.9", "--pool", "cards", "--public")
	s.pawl("products", "set", "topup", "--name", "话费充值 Top-up", "--yuan", "50", "--provider", "up", "--input", "phone=手机号 Phone", "--public")
	return s
}

type page struct {
	status int
	header http.Header
	body   string
}

// fetch follows no redirect. With a body it posts a form.
func (s *shop) fetch(address, body string, header ...string) page {
	request, _ := http.NewRequest(http.MethodGet, address, strings.NewReader(body))
	if body != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return page{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return page{response.StatusCode, response.Header, string(text)}
}

func (s *shop) expect(got page, status int, parts ...string) page {
	s.t.Helper()
	if got.status != status {
		s.t.Errorf("got %d, want %d: %s", got.status, status, got.body[max(0, strings.Index(got.body, "<main")):])
	}
	contains(s.t, got.body, parts...)
	return got
}

var ticketField = regexp.MustCompile(`name="ticket" value="(\w+)"`)

// form loads a product's form, and returns it as a browser would send it.
func (s *shop) form(sku string) string {
	return "ticket=" + ticketField.FindStringSubmatch(s.expect(s.fetch(s.public+"/buy/"+sku, ""), 200).body)[1]
}

func (s *shop) orders() []order.Order {
	var list api.List[order.Order]
	must(s.t, s.node.client.Call(s.t.Context(), http.MethodGet, "/v1/orders", nil, &list))
	return list.Items
}

// bill waits until a channel has asked for an order's money.
func (s *shop) bill(channel, id string) (found sim.Bill) {
	s.t.Helper()
	if !eventually(func() bool {
		for _, found = range s.channels[channel].Bills() {
			if found.Order == id {
				return true
			}
		}
		return false
	}) {
		s.t.Fatalf("%s has no bill for %s:\n%s", channel, id, &s.node.stderr)
	}
	return found
}

// pay has the buyer pay, and the channel send its callback.
func (s *shop) pay(channel, id string) {
	s.t.Helper()
	notice, err := s.channels[channel].Pay(id)
	must(s.t, err)
	if accepted, err := notice.Send(s.t.Context()); !accepted {
		s.t.Fatalf("the callback was not accepted: %v", err)
	}
}

func (s *shop) awaitOrder(id string, status order.Status) {
	s.t.Helper()
	var o order.Order
	if !eventually(func() bool {
		must(s.t, s.node.client.Call(s.t.Context(), http.MethodGet, "/v1/orders/"+id, nil, &o))
		return o.Status == status
	}) {
		s.t.Fatalf("the order is not %s: %+v", status, o)
	}
}

func TestOrderForm(t *testing.T) {
	t.Parallel()
	s := openShop(t, "qr")
	card, topup := s.public+"/buy/card", s.public+"/buy/topup"

	form, places := s.form("card"), make([]string, 30)
	var clicks sync.WaitGroup
	for i := range places {
		clicks.Go(func() { places[i] = s.expect(s.fetch(card, form+"&amount=1"), 303).header.Get("Location") })
	}
	clicks.Wait()
	orders := s.orders()
	if len(orders) != 1 || orders[0].Amount != 1990 || strings.Count(strings.Join(places, " "), places[0]) != len(places) {
		t.Fatalf("one form made %+v, and led to %q", orders, places)
	}
	checkout := s.expect(s.fetch(orders[0].CheckoutURL, ""), 200, "&lt;i&gt;30", "¥19.90", `<noscript><meta http-equiv="refresh"`)
	missing := s.expect(s.fetch(s.public+"/pay/unknown", "", "Accept-Language", "fr, zh-TW;q=0.8, en;q=0.5"), 404, "页面不存在")
	for _, got := range []page{checkout, missing} {
		contains(t, fmt.Sprint(got.header), "Cache-Control:[no-store]", "Referrer-Policy:[no-referrer]", "X-Robots-Tag:[noindex", "default-src 'none'")
	}

	s.expect(s.fetch(topup, s.form("topup")+"&input.phone=+"), 422, "Please fill this in")
	s.expect(s.fetch(topup, s.form("topup")+"&input.phone="+strings.Repeat("1", order.MaxValue+1)), 422, "does not look right")
	s.expect(s.fetch(topup, s.form("topup")+"&input.phone=%ff"), 400)
	s.expect(s.fetch(topup, s.form("topup")+"&input.phone="+strings.Repeat("1", 200<<10)), 400)
	s.expect(s.fetch(topup, "ticket=short&input.phone="+url.QueryEscape(`"><p>`)), 400, `value="&#34;&gt;&lt;p&gt;"`)
	s.expect(s.fetch(card, s.form("card"), "Sec-Fetch-Site", "cross-site"), 400, "press Buy")

	for i, status := range []int{303, 303, 303, 429} {
		s.expect(s.fetch(card, s.form("card"), "X-Forwarded-For", fmt.Sprintf("203.0.113.%d, 2001:db8::%d", i, i)), status)
	}
	s.expect(s.fetch(card, s.form("card"), "X-Forwarded-For", "2001:db8:0:1::1"), 303)

	s.pawl("products", "set", "card", "--no-public")
	s.expect(s.fetch(card, ""), 404)
	s.expect(s.fetch(card, form), 404)
	s.pawl("products", "set", "card", "--public", "--pool", "empty")
	lacks(t, s.expect(s.fetch(card, ""), 200, "Sold out").body, "<form")

	_, token, _ := strings.Cut(orders[0].CheckoutURL, "/pay/")
	metrics := s.expect(s.fetch(s.node.url+"/metrics", "", "Authorization", "Bearer "+s.node.key), 200, `route="GET /pay/{token}"`)
	lacks(t, metrics.body+s.node.stderr.String(), token)
}

func TestPaymentCallbacks(t *testing.T) {
	t.Parallel()
	s := openShop(t, "qr")
	contains(t, s.pawl("check"), "alipay", "wechatpay", "it answers a signed query", "public.url is not set", "provider up")
	for _, c := range []struct {
		channel, receipt, refusal string
		status                    int
	}{{pay.Alipay, "success", "fail", 200}, {pay.WeChatPay, "", `"code":"FAIL"`, 204}} {
		s.expect(s.fetch(s.public+"/buy/card", s.form("card")+"&pay_with="+c.channel), 303)
		id := s.orders()[0].ID
		s.bill(c.channel, id)
		send := func(notice sim.Notice, query string) page {
			header, body := notice.Message()
			var pairs []string
			for name := range header {
				pairs = append(pairs, name, header.Get(name))
			}
			return s.fetch(notice.URL+query, string(body), pairs...)
		}
		forged, err := s.channels[c.channel].Forge(id, sim.StrangersKey)
		must(t, err)
		for _, got := range []page{send(forged, ""), s.fetch(forged.URL, strings.Repeat("x", 2*pay.MaxBody))} {
			if got.status/100 != 4 || !strings.Contains(got.body, c.refusal) {
				t.Errorf("%s: a bad callback got %d %s", c.channel, got.status, got.body)
			}
		}
		notice, err := s.channels[c.channel].Pay(id)
		must(t, err)
		for _, query := range []string{"?total_amount=0.01", ""} {
			if got := send(notice, query); got.status != c.status || got.body != c.receipt {
				t.Errorf("%s: a true callback got %d %q", c.channel, got.status, got.body)
			}
		}
		s.awaitOrder(id, order.Fulfilled)
		contains(t, s.pawl("orders", "show", id), "fulfilled", "<b>CODE</b>", c.channel+":", "callback")
	}
	contains(t, s.pawl("orders", "refused"), "signature", "over 256 KiB")
	contains(t, s.pawl("orders", "verify"), "¥39.80", "agree")

	lacks(t, s.pawl("orders", "refund", s.orders()[0].ID), "yourself")
	s.expect(s.fetch(s.public+"/buy/card", s.form("card")+"&pay_with=alipay"), 303)
	s.pawl("orders", "paid", s.orders()[0].ID, "--reference", "bank-1")
	contains(t, s.pawl("orders", "refund", s.orders()[0].ID), "return it yourself")

	s.write("alipay-app.pem", "not a key")
	for _, command := range []string{"check", "serve"} {
		contains(t, s.fails(command), "pawl.yaml, line ", "orders.alipay.private_key")
	}
}
