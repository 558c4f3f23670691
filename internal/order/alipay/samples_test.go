package alipay

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/testpay"
)

func sandbox(t testing.TB) *Channel {
	config := Config{AppID: "9021000122682882", SellerID: "2088721003899159", PrivateKey: testpay.Private("app"), AlipayKey: testpay.Sample(t, "alipay-2.cert.pem")}
	return testpay.Must(New(config, pay.Env{Transport: testpay.Down}))
}

func TestSamplePayment(t *testing.T) {
	body := testpay.Sample(t, "alipay-2-paid-plus.form")
	want := pay.Notice{
		Trade: pay.Trade{OrderID: "1703147160", State: pay.Paid, TradeNo: "2023122122001499160501589436", Amount: 1, PaidAt: time.Date(2023, 12, 21, 16, 26, 43, 0, pay.China)},
		ID:    "2023122101222162644199160501632046", Event: "TRADE_SUCCESS", Subject: "yansongda+测试 - 1",
	}
	if got, err := sandbox(t).Verify(t.Context(), nil, []byte(body)); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for name := range testpay.Must(url.ParseQuery(body)) {
		form := testpay.Must(url.ParseQuery(body))
		form.Set(name, form.Get(name)+"0")
		if _, err := sandbox(t).Verify(t.Context(), nil, []byte(form.Encode())); testpay.Step(err) != pay.StepSignature {
			t.Errorf("with %s changed: %v", name, err)
		}
	}
}

func TestSampleReturnIsNoPayment(t *testing.T) {
	if got, err := sandbox(t).Verify(t.Context(), nil, []byte(testpay.Sample(t, "alipay-2-return.query"))); got.Trade != (pay.Trade{}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSampleResponse(t *testing.T) {
	inner, signature := testpay.Sample(t, "alipay-3-response.signed.txt"), testpay.Sample(t, "alipay-3-response.sig.b64")
	c := testpay.Must(New(Config{AppID: "1", SellerID: "2", PrivateKey: testpay.Private("app"), AlipayKey: testpay.Sample(t, "alipay-3.pub.pem")}, pay.Env{
		Transport: testpay.Provider(func(r *http.Request) (int, http.Header, string) {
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
	c := testpay.Must(New(Config{
		AppID: "1", SellerID: "2", PrivateKey: testpay.Private("app"), AppCert: testpay.Certificate{}.Issue("app", "app").PEM(), Checkout: "page",
		AlipayKey: testpay.Sample(t, "alipay-sn-platform.cert.pem"), RootCert: testpay.Sample(t, "alipay-sn-root.cert.pem"),
	}, pay.Env{Transport: testpay.Down}))
	if got := serials(c.alipay.Last().Certificate); got != "7513daaaa48aa3ba2e4018d84402479c" {
		t.Errorf("the certificate's is %s", got)
	}
	checkout := testpay.Must(c.Begin(t.Context(), pay.Payment{OrderID: "order1", Amount: 1, Expires: time.Now()}))
	if got := testpay.Must(url.Parse(checkout.URL)).Query().Get("alipay_root_cert_sn"); got != "687b59193f3f462dd5336e5abf83c5d8_02941eef3187dddf3d3b83462e1dfcf6" {
		t.Errorf("the roots' is %s", got)
	}
}

// The sample's authority is not marked as one, and must still vouch for its certificate.
func TestSampleChain(t *testing.T) {
	file := []byte(testpay.Sample(t, "alipay-2.cert.pem"))
	chain, then := pay.ParseBundle(file), time.Date(2023, 12, 21, 0, 0, 0, 0, time.UTC)
	k := sandbox(t).keys(t.Context())
	k.roots = chain[1:]
	if _, err := k.trust(file, serials(chain[0]), then); err != nil {
		t.Error(err)
	}
	k.roots = pay.ParseBundle([]byte(testpay.Sample(t, "alipay-sn-root.cert.pem")))
	if _, err := k.trust(file, serials(chain[0]), then); err == nil {
		t.Error("the real roots vouched for the sandbox")
	}
}
