//go:build unix

package main

import (
	"context"
	"encoding/base64"
	"image/png"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	qr "github.com/piglig/go-qr"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testbrowser"
)

func scan(t *testing.T, b *testbrowser.Browser) string {
	t.Helper()
	b.Await(`document.querySelector("img").naturalWidth`)
	_, data, _ := strings.Cut(testbrowser.Eval[string](b, `document.querySelector("img").src`), ",")
	image, err := png.Decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	must(t, err)
	text, err := qr.Decode(image)
	must(t, err)
	return text
}

func TestBuyingInABrowser(t *testing.T) {
	t.Parallel()
	b := testbrowser.New(t)
	s := openShop(t, "qr")
	shoot := func(name string) {
		t.Helper()
		if testbrowser.Eval[bool](b, "document.documentElement.scrollWidth > innerWidth") {
			t.Errorf("%s is wider than the screen", name)
		}
		b.Screenshot("shop-" + name)
	}
	buy := func(channel string) (id string) {
		t.Helper()
		b.Click(`[value="` + channel + `"]`)
		b.Follow("button")
		id = s.orders()[0].ID
		if got, want := scan(t, b), s.bill(channel, id).Code; got != want {
			t.Errorf("the QR code says %q, not %q", got, want)
		}
		return id
	}

	b.Be(testbrowser.Reader{Chinese: true, Phone: true})
	b.Visit(s.public + "/buy/topup")
	b.Fill(`[name="input.phone"]`, "13800138000")
	shoot("form")
	id := buy(pay.Alipay)
	b.See("dl", "13800138000")
	b.Await(`document.querySelector("time").textContent !== "` + testbrowser.Eval[string](b, `document.querySelector("time").textContent`) + `"`)
	shoot("alipay")
	s.provider.Set(func(p *sim.ProviderSettings) { p.Fails = 1 })
	s.pay(pay.Alipay, id)
	b.See("h2", "发货延迟")
	shoot("failed")
	contains(t, s.pawl("orders", "--needs-person"), id, string(order.ProblemFailed))
	s.provider.Set(func(p *sim.ProviderSettings) { p.Fails = 0 })
	s.pawl("orders", "retry", id)
	s.awaitOrder(id, order.Fulfilled)
	b.Visit(s.orders()[0].CheckoutURL)
	b.See("#goods", sim.ProviderGoods(id))

	b.Be(testbrowser.Reader{Dark: true})
	b.Visit(s.public + "/buy/card")
	id = buy(pay.WeChatPay)
	shoot("wechatpay")
	s.pay(pay.WeChatPay, id)
	b.See("#goods", "<b>CODE</b>")
	b.Be(testbrowser.Reader{Phone: true})
	shoot("goods")

	b.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
		return err
	}))
	b.Visit(s.public + "/buy/card")
	s.pay(pay.WeChatPay, buy(pay.WeChatPay))
	b.See("#goods", "<b>CODE</b>")
	b.Await(`document.querySelector("button").hidden`) // which the script would have shown
}

func TestCheckoutWithAlipaysPage(t *testing.T) {
	t.Parallel()
	s := openShop(t, "page")
	s.expect(s.fetch(s.node.url+"/v1/orders", `{"sku":"card","return_url":"https://shop.example/back?a=1","input":{"internal":"our cost"}}`,
		"Authorization", "Bearer "+s.node.key, "Idempotency-Key", "k"), 201)
	placed := s.orders()[0]
	eventually(func() bool { return strings.Contains(s.fetch(placed.CheckoutURL+"/status", "").body, "payable") })
	lacks(t, s.expect(s.fetch(placed.CheckoutURL, ""), 200, "alipay.trade.page.pay", "Pay in Alipay").body, "<img", "our cost", "CODE")
	s.pawl("orders", "cancel", placed.ID)
	lacks(t, s.expect(s.fetch(placed.CheckoutURL, ""), 200, "is closed", `href="https://shop.example/back?a=1"`).body, "alipay.trade.page.pay")
}
