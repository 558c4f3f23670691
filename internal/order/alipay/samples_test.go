package alipay

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/order/pay/paytest"
)

func sandbox(t testing.TB) *Channel {
	config := Config{AppID: "9021000122682882", SellerID: "2088721003899159", PrivateKey: paytest.Private("app"), AlipayKey: paytest.Sample(t, "alipay-2.cert.pem")}
	return paytest.Must(New(config, pay.Env{Transport: paytest.Down}))
}

func TestSamplePayment(t *testing.T) {
	body := paytest.Sample(t, "alipay-2-paid-plus.form")
	want := pay.Notice{
		Trade: pay.Trade{OrderID: "1703147160", State: pay.Paid, TradeNo: "2023122122001499160501589436", Amount: 1, PaidAt: time.Date(2023, 12, 21, 16, 26, 43, 0, pay.China)},
		ID:    "2023122101222162644199160501632046", Event: "TRADE_SUCCESS", Subject: "yansongda+测试 - 1",
	}
	if got, err := sandbox(t).Verify(t.Context(), nil, []byte(body)); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for name := range paytest.Must(url.ParseQuery(body)) {
		form := paytest.Must(url.ParseQuery(body))
		form.Set(name, form.Get(name)+"0")
		if _, err := sandbox(t).Verify(t.Context(), nil, []byte(form.Encode())); paytest.Step(err) != pay.StepSignature {
			t.Errorf("with %s changed: %v", name, err)
		}
	}
}

func TestSampleReturnIsNoPayment(t *testing.T) {
	if got, err := sandbox(t).Verify(t.Context(), nil, []byte(paytest.Sample(t, "alipay-2-return.query"))); got.Trade != (pay.Trade{}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSampleResponse(t *testing.T) {
	inner, signature := paytest.Sample(t, "alipay-3-response.signed.txt"), paytest.Sample(t, "alipay-3-response.sig.b64")
	c := paytest.Must(New(Config{AppID: "1", SellerID: "2", PrivateKey: paytest.Private("app"), AlipayKey: paytest.Sample(t, "alipay-3.pub.pem")}, pay.Env{
		Transport: paytest.Provider(func(r *http.Request) (int, http.Header, string) {
			if r.URL.String() != "https://openapi.alipay.com/gateway.do?charset=utf-8" {
				t.Errorf("the default gateway is %s", r.URL)
			}
			return 200, nil, `{"alipay_trade_pay_response": ` + inner + ` ,"sign":"` + signature + `"}`
		}),
	}))
	if a, err := c.call(t.Context(), "alipay.trade.pay", request{OutTradeNo: "GZ201901301040361012"}, nil); err != nil || a.TotalAmount != "0.01" {
		t.Errorf("got %+v, %v", a, err)
	}
	if _, err := c.call(t.Context(), "alipay.trade.pay", request{OutTradeNo: "another"}, nil); !errors.Is(err, pay.ErrUnknown) {
		t.Errorf("replayed for another order: %v", err)
	}
	inner = strings.Replace(inner, ",", ", ", 1)
	if _, err := c.call(t.Context(), "alipay.trade.pay", request{}, nil); !errors.Is(err, pay.ErrUnknown) {
		t.Errorf("with a space added: %v", err)
	}
}

func TestSampleSerials(t *testing.T) {
	c := paytest.Must(New(Config{
		AppID: "1", SellerID: "2", PrivateKey: paytest.Private("app"), AppCert: paytest.Certificate{}.Issue("app", "app").PEM(), Checkout: "page",
		AlipayKey: paytest.Sample(t, "alipay-sn-platform.cert.pem"), RootCert: paytest.Sample(t, "alipay-sn-root.cert.pem"),
	}, pay.Env{Transport: paytest.Down}))
	if got := serials(c.alipay.Last().Certificate); got != "7513daaaa48aa3ba2e4018d84402479c" {
		t.Errorf("the certificate's is %s", got)
	}
	checkout := paytest.Must(c.Begin(t.Context(), pay.Payment{OrderID: "order1", Amount: 1, Expires: time.Now()}))
	if got := paytest.Must(url.Parse(checkout.URL)).Query().Get("alipay_root_cert_sn"); got != "687b59193f3f462dd5336e5abf83c5d8_02941eef3187dddf3d3b83462e1dfcf6" {
		t.Errorf("the roots' is %s", got)
	}
}

// The sample's authority is not marked as one, and must still vouch for its certificate.
func TestSampleChain(t *testing.T) {
	file := []byte(paytest.Sample(t, "alipay-2.cert.pem"))
	chain, then := pay.ParseBundle(file), time.Date(2023, 12, 21, 0, 0, 0, 0, time.UTC)
	k := sandbox(t).keys(t.Context())
	k.roots = chain[1:]
	if _, err := k.trust(file, serials(chain[0]), then); err != nil {
		t.Error(err)
	}
	k.roots = pay.ParseBundle([]byte(paytest.Sample(t, "alipay-sn-root.cert.pem")))
	if _, err := k.trust(file, serials(chain[0]), then); err == nil {
		t.Error("the real roots vouched for the sandbox")
	}
}
