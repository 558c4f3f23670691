package alipay

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/testpay"
)

func plainConfig() Config {
	return Config{AppID: "2021", SellerID: "2088", PrivateKey: testpay.Private("app"), AlipayKey: testpay.Public("alipay")}
}

const paid = "app_id=2021&out_trade_no=order1&seller_id=2088&total_amount=20&trade_no=T1&trade_status=TRADE_SUCCESS"

func signedForm(fields string) string {
	form := testpay.Must(url.ParseQuery(fields))
	return fields + "&sign_type=RSA2&sign=" + url.QueryEscape(testpay.Must(pay.Sign(testpay.Key("alipay"), signedText(form))))
}

func TestNotificationsNameTheFailingStep(t *testing.T) {
	c := testpay.Must(New(plainConfig(), pay.Env{Transport: testpay.Down}))
	changed := func(old, with string) string { return signedForm(strings.Replace(paid, old, with, 1)) }
	for body, want := range map[string]pay.Step{
		signedForm(paid):                                     "",
		`{"trade_status":"TRADE_SUCCESS"}`:                   pay.StepSignature,
		"a=%zz":                                              pay.StepFormat,
		signedForm(paid) + "&total_amount=1":                 pay.StepFormat,
		signedForm(paid) + "&unsigned=":                      pay.StepSignature,
		strings.Repeat("a", pay.MaxBody+1):                   pay.StepFormat,
		strings.Replace(signedForm(paid), "RSA2", "RSA", 1):  pay.StepSignature,
		strings.Replace(signedForm(paid), "2088", "2089", 1): pay.StepSignature,
		changed("seller_id=2088", "seller_id=2089"):          pay.StepMerchant,
		changed("&seller_id=2088", ""):                       pay.StepMerchant,
		changed("app_id=2021", "auth_app_id=2021"):           pay.StepApp,
		changed("total_amount=20", "total_amount=20.001"):    pay.StepContent,
		changed("&trade_no=T1", ""):                          pay.StepContent,
		signedForm(paid + "&refund_fee=some"):                pay.StepContent,
	} {
		if _, err := c.Verify(t.Context(), nil, []byte(body)); testpay.Step(err) != want {
			t.Errorf("%.150s: want %q, got %v", body, want, err)
		}
	}
}

func TestAnyOneMarkMakesARefund(t *testing.T) {
	c := testpay.Must(New(plainConfig(), pay.Env{Transport: testpay.Down}))
	for mark, want := range map[string]pay.State{
		"refund_fee=0.00": pay.Paid, "out_biz_no=": pay.Paid,
		"refund_fee=0.01": pay.Refunded, "out_biz_no=r1": pay.Refunded, "gmt_refund=2021-07-14+09:51:36.631": pay.Refunded,
	} {
		if got, err := c.Verify(t.Context(), nil, []byte(signedForm(paid+"&"+mark))); got.State != want || got.Amount != 2000 {
			t.Errorf("%s: %+v, %v", mark, got, err)
		}
	}
}

func TestASignatureFitsOnlyOneWayOfCuttingItsFields(t *testing.T) {
	c := testpay.Must(New(plainConfig(), pay.Env{Transport: testpay.Down}))
	const words = "x&out_trade_no=order1&seller_id=2088&total_amount=20&trade_no=T1&trade_status=TRADE_SUCCESS&z="
	for name, test := range map[string]struct {
		signed string
		recut  url.Values
	}{
		"a refund as a payment": {paid + "&point_amount=0&refund_fee=5", url.Values{"point_amount": {"0&refund_fee=5"}}},
		"a buyer's words as fields": {
			"app_id=2021&body=" + url.QueryEscape(words) + "&out_trade_no=theirs&trade_status=TRADE_CLOSED",
			url.Values{"body": {"x"}, "z": {"&out_trade_no=theirs&trade_status=TRADE_CLOSED"}},
		},
	} {
		genuine, forged := testpay.Must(url.ParseQuery(signedForm(test.signed))), testpay.Must(url.ParseQuery(paid))
		maps.Copy(forged, test.recut)
		forged["sign"], forged["sign_type"] = genuine["sign"], genuine["sign_type"]
		if !bytes.Equal(signedText(forged, "sign", "sign_type"), signedText(genuine, "sign", "sign_type")) {
			t.Fatalf("%s: the signature would not fit", name)
		}
		if got, err := c.Verify(t.Context(), nil, []byte(forged.Encode())); testpay.Step(err) != pay.StepFormat {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, err := c.Verify(t.Context(), nil, []byte(signedForm(paid+"&subject=R%26D+a%3Db"))); got.State != pay.Paid {
		t.Errorf("an innocent subject: %v", err)
	}
}

func TestOnlyAnAnswerAboutARefundProvesIt(t *testing.T) {
	refund := pay.Refund{ID: "R2", OrderID: "order1", TradeNo: "T1", Amount: 1500, Total: 2000}
	for fields, want := range map[string]bool{
		`"trade_no":"T1","refund_fee":"20.00","refund_amount":"15.00"`:                       true,
		`"out_trade_no":"order1","refund_fee":15,"refund_amount":15`:                         true,
		`"refund_fee":"20.00","refund_amount":"15.00"`:                                       false,
		`"trade_no":"T2","refund_fee":"20.00","refund_amount":"15.00"`:                       false,
		`"trade_no":"T1","refund_fee":"5.00","refund_amount":"5.00"`:                         false,
		`"trade_no":"T1","out_request_no":"R1","refund_fee":"20.00","refund_amount":"15.00"`: false,
	} {
		inner := `{"code":"10000","fund_change":"Y","refund_status":"REFUND_SUCCESS",` + fields + `}`
		c := testpay.Must(New(plainConfig(), pay.Env{Transport: testpay.Provider(func(r *http.Request) (int, http.Header, string) {
			return 200, nil, fmt.Sprintf(`{"%s_response":%s,"sign":%q}`,
				strings.ReplaceAll(r.FormValue("method"), ".", "_"), inner, testpay.Must(pay.Sign(testpay.Key("alipay"), []byte(inner))))
		})}))
		if state, err := c.Refund(t.Context(), refund); (state == pay.RefundDone) != want {
			t.Errorf("refund, %s: %q, %v", fields, state, err)
		}
		if state, err := c.QueryRefund(t.Context(), refund); (state == pay.RefundDone) != want {
			t.Errorf("query, %s: %q, %v", fields, state, err)
		}
	}
}

// pki has an authority for Alipay's certificates and another for merchants', as the real one does.
type pki struct{ root, forAlipay, forApps, alipay, app testpay.Certificate }

func newPKI() (p pki) {
	p.root = testpay.Certificate{}.Issue("root", "root", func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true })
	p.forAlipay, p.forApps = p.root.Issue("class 2", "authority"), p.root.Issue("class 1", "authority")
	p.alipay, p.app = p.forAlipay.Issue("Alipay", "alipay"), p.forApps.Issue("app", "app")
	return p
}

func (p pki) config() Config {
	c := plainConfig()
	c.AlipayKey, c.AppCert, c.RootCert = p.alipay.PEM()+p.forAlipay.PEM(), p.app.PEM(), p.root.PEM()
	return c
}

func TestMisconfigurationsSayWhatToDo(t *testing.T) {
	p := newPKI()
	for want, change := range map[string]func(*Config){
		"seller_id is required":                func(c *Config) { c.SellerID = "" },
		"alipay_key is the app's own":          func(c *Config) { c.AlipayKey, c.AppCert, c.RootCert = testpay.Public("app"), "", "" },
		"give Alipay's":                        func(c *Config) { c.AlipayKey = c.AppCert },
		"alipay_key must be a certificate":     func(c *Config) { c.AlipayKey = testpay.Public("alipay") },
		"alipay_key is a root":                 func(c *Config) { c.AlipayKey = c.RootCert },
		"app_cert needs root_cert":             func(c *Config) { c.RootCert = "" },
		"app_cert is not the certificate of":   func(c *Config) { c.AppCert = c.AlipayKey },
		"root_cert holds no RSA root":          func(c *Config) { c.RootCert = c.AppCert },
		"private_key holds a public key":       func(c *Config) { c.PrivateKey = testpay.Public("app") },
		"private_key (app.pem) cannot be read": func(c *Config) { c.PrivateKey = "app.pem" },
		"gateway must be":                      func(c *Config) { c.Gateway = "openapi.example/gateway.do" },
		"checkout must be":                     func(c *Config) { c.Checkout = "wap" },
	} {
		config := p.config()
		change(&config)
		if _, err := New(config, pay.Env{Transport: testpay.Down}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestADownloadedCertificateIsVerifiedBeforeUse(t *testing.T) {
	p := newPKI()
	falseAuthority := testpay.Certificate{}.Issue("root", "stranger").Issue("class 2", "stranger")
	merchant := p.forApps.Issue("another app", "stranger")
	expired := func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) }
	for why, chain := range map[string][]testpay.Certificate{
		"":                       {p.forAlipay.Issue("Alipay", "stranger")},
		"is valid only":          {p.forAlipay.Issue("Alipay", "stranger", expired), p.forAlipay},
		"lead to a root":         {falseAuthority.Issue("Alipay", "stranger"), falseAuthority},
		"another name or issuer": {merchant, p.forApps},
		"another name":           {p.forAlipay.Issue("another app", "stranger")},
		"or issuer":              {p.forApps.Issue("Alipay", "stranger"), p.forApps},
		"in root_cert":           {merchant.Issue("Alipay", "stranger"), merchant, p.forApps},
	} {
		var file string
		for _, c := range chain {
			file += c.PEM()
		}
		c := testpay.Must(New(p.config(), pay.Env{Transport: testpay.Provider(func(r *http.Request) (int, http.Header, string) {
			inner := fmt.Sprintf(`{"code":"10000","out_trade_no":"order1","trade_no":"T1","trade_status":"TRADE_SUCCESS","total_amount":0.29,"alipay_cert_content":%q}`,
				base64.StdEncoding.EncodeToString([]byte(file)))
			return 200, nil, fmt.Sprintf(`{"%s_response":%s,"alipay_cert_sn":%q,"sign":%q}`,
				strings.ReplaceAll(r.FormValue("method"), ".", "_"), inner, serials(chain[0].Certificate), testpay.Must(pay.Sign(chain[0].Key, []byte(inner))))
		})}))
		trade, err := c.Query(t.Context(), "order1")
		if why == "" && (err != nil || trade.Amount != 29) || why != "" && (!errors.Is(err, pay.ErrUnknown) || !strings.Contains(err.Error(), why)) {
			t.Errorf("want %q, got %+v, %v", why, trade, err)
		}
	}
}

func TestAnUnsignedAnswerDecidesNothing(t *testing.T) {
	for _, member := range []string{"alipay_trade_query_response", "alipay_trade_close_response", "error_response"} {
		c := testpay.Must(New(plainConfig(), pay.Env{Transport: testpay.Provider(func(*http.Request) (int, http.Header, string) {
			return 200, nil, `{"` + member + `":{"code":"40004","sub_code":"ACQ.TRADE_NOT_EXIST"}}`
		})}))
		if _, err := c.Query(t.Context(), "order1"); !errors.Is(err, pay.ErrUnknown) {
			t.Errorf("query, %s: %v", member, err)
		}
		if err := c.Close(t.Context(), "order1"); !errors.Is(err, pay.ErrUnknown) {
			t.Errorf("close, %s: %v", member, err)
		}
	}
}

func FuzzMessages(f *testing.F) {
	c := testpay.Must(New(plainConfig(), pay.Env{Transport: testpay.Down}))
	f.Add(paid + "&sign_type=RSA2&sign=AAAA&charset=GBK&subject=%B2%E2&refund_fee=0.00")
	f.Add(`{"error_response":{"code":"40002","sub_msg":"` + "\xb2\xe2" + `"},"sign":"AAAA"}`)
	f.Fuzz(func(t *testing.T, body string) {
		if _, err := c.Verify(t.Context(), nil, []byte(body)); testpay.Step(err) != pay.StepFormat && testpay.Step(err) != pay.StepSignature {
			t.Errorf("got %v", err)
		}
		if form, err := parseForm([]byte(body)); err == nil {
			if n, err := c.readNotice(form); err == nil && n.State == pay.Paid && (n.OrderID == "" || n.TradeNo == "" || n.Refund != nil) {
				t.Errorf("got %+v", n)
			}
		}
		if a, ok := parseAnswer(methodQuery, []byte(body)); ok && !strings.Contains(body, string(a.signed)) {
			t.Errorf("%q would be verified, and never came", a.signed)
		}
	})
}
