package sim

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testshared"
)

func TestAlipayAgreesWithRealSamples(t *testing.T) {
	read := func(name string) []byte { return surely(os.ReadFile(testshared.Path(t, "samples/pay/"+name))) }
	fields := surely(url.ParseQuery(string(read("alipay-2-paid-plus.form"))))
	if got := alipayContent(fields, func(name string) bool { return name == "sign_type" }); got != string(read("alipay-2-paid-plus.signed.txt")) {
		t.Errorf("it would sign %s", got)
	}
	block, _ := pem.Decode(read("alipay-sn-platform.cert.pem"))
	if got := alipaySN(credential{certificate: surely(x509.ParseCertificate(block.Bytes))}); got != "7513daaaa48aa3ba2e4018d84402479c" {
		t.Errorf("the certificate's SN is %s", got)
	}
}

func alipayForm(s *Alipay, method, content string) url.Values {
	form := url.Values{
		"app_id": {s.AppID}, "method": {method}, "charset": {"utf-8"}, "sign_type": {"RSA2"}, "version": {"1.0"},
		"timestamp": {"2026-01-02 03:04:05"}, "biz_content": {content},
	}
	if s.mode == AlipayCertificates {
		form["app_cert_sn"], form["alipay_root_cert_sn"] = []string{alipaySN(s.app)}, []string{s.rootSN}
	}
	form.Set("sign", rsaSign(s.app.key, alipayContent(form, func(string) bool { return false })))
	return form
}

func askAlipay(t *testing.T, s *Alipay, form url.Values) (answer alipayAnswer) {
	t.Helper()
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/gateway.do?"+form.Encode(), nil))
	var outer map[string]json.RawMessage
	var signature string
	err := json.Unmarshal(recorder.Body.Bytes(), &outer)
	inner := outer[strings.ReplaceAll(form.Get("method"), ".", "_")+"_response"]
	if errors.Join(err, json.Unmarshal(inner, &answer), json.Unmarshal(outer["sign"], &signature)) != nil || !rsaSigned(s.signer().key, string(inner), signature) {
		t.Fatalf("the answer is not signed: %s", recorder.Body)
	}
	return answer
}

func events(notices []Notice) (names []string) {
	for _, n := range notices {
		names = append(names, n.Event)
	}
	return names
}

func TestAlipayFollowsATrade(t *testing.T) {
	s := NewAlipay(AlipayPublicKey)
	expect := func(method, content, field, want string) {
		t.Helper()
		if answer := askAlipay(t, s, alipayForm(s, method, `{"out_trade_no":"order_1"`+content+`}`)); answer[field] != want {
			t.Errorf("%s %s: %s is not %q in %v", method, content, field, want, answer)
		}
	}
	expect(AlipayPrecreate, `,"total_amount":"20","subject":"茶"`, "code", "10000")
	expect(AlipayPrecreate, `,"total_amount":"21","subject":"茶"`, "sub_code", "ACQ.CONTEXT_INCONSISTENT")
	expect(AlipayQuery, "", "sub_code", "ACQ.TRADE_NOT_EXIST")
	expect(AlipayClose, "", "sub_code", "ACQ.TRADE_NOT_EXIST")
	surely(s.Pay("order_1"))
	if _, err := s.Pay("order_1"); !errors.Is(err, ErrNotPayable) {
		t.Errorf("paying again: %v", err)
	}
	expect(AlipayQuery, "", "total_amount", "20.00")
	expect(AlipayClose, "", "sub_code", "ACQ.TRADE_STATUS_ERROR")
	s.Refuse(AlipayRefund, "ACQ.SELLER_BALANCE_NOT_ENOUGH")
	const part = `,"out_request_no":"r1","refund_amount":"0.5"`
	expect(AlipayRefund, part, "sub_code", "ACQ.SELLER_BALANCE_NOT_ENOUGH")
	expect(AlipayRefundQuery, part, "refund_status", "")
	expect(AlipayRefund, part, "fund_change", "Y")
	expect(AlipayRefund, part, "fund_change", "N")
	expect(AlipayRefundQuery, part, "refund_status", "REFUND_SUCCESS")
	expect(AlipayRefund, `,"out_request_no":"r1","refund_amount":"1"`, "sub_code", "ACQ.DISCORDANT_REPEAT_REQUEST")
	expect(AlipayRefund, `,"out_request_no":"r2","refund_amount":"20"`, "sub_code", "ACQ.REASON_TRADE_REFUND_FEE_ERR")
	expect(AlipayRefund, `,"out_request_no":"r2","refund_amount":"19.50"`, "refund_fee", "20.00")
	got, ledger := events(s.Notices("order_1")), s.Ledger()
	if !slices.Equal(got, []string{alipayPaid, alipayPaid, alipayClosed}) || len(ledger) != 1 || ledger[0].Refunded != 2000 || s.Rejected() != nil {
		t.Errorf("notified %v, with the ledger %v and %v", got, ledger, s.Rejected())
	}
}

func TestAlipayCodesExpire(t *testing.T) {
	for _, ignore := range []bool{false, true} {
		s := NewAlipay(AlipayPublicKey)
		askAlipay(t, s, alipayForm(s, AlipayPrecreate, `{"out_trade_no":"a","total_amount":1,"subject":"a","timeout_express":"5m"}`))
		s.Set(func(c *AlipaySettings) {
			c.IgnoreExpiry, c.Now = ignore, func() time.Time { return time.Now().Add(time.Hour) }
		})
		if _, err := s.Pay("a"); (err == nil) != ignore {
			t.Errorf("with IgnoreExpiry %v: %v", ignore, err)
		}
	}
}

func TestAlipayChecksEveryCommonParameter(t *testing.T) {
	s := NewAlipay(AlipayCertificates)
	for _, name := range []string{"charset", "version", "timestamp", "sign_type", "app_cert_sn", "alipay_root_cert_sn", "sign", "notify_url"} {
		form := alipayForm(s, AlipayQuery, `{"out_trade_no":"a"}`)
		if form.Set(name, "x"); askAlipay(t, s, form)["code"] != "40002" {
			t.Errorf("a wrong %s passed", name)
		}
	}
	if got := s.Rejected(); len(slices.Compact(got)) != 7 {
		t.Errorf("the reasons were %v", s.Rejected())
	}
}

func TestAlipayRotatesWithinItsChain(t *testing.T) {
	s := NewAlipay(AlipayCertificates)
	old := s.signer()
	s.Rotate(time.Hour)
	answer := askAlipay(t, s, alipayForm(s, AlipayDownload, `{"alipay_cert_sn":"`+alipaySN(s.signer())+`"}`))
	chain := surely(base64.StdEncoding.DecodeString(answer["alipay_cert_content"]))
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM([]byte(s.rootBundle))
	options.Intermediates.AppendCertsFromPEM(chain)
	block, _ := pem.Decode(chain)
	leaf := surely(x509.ParseCertificate(block.Bytes))
	if _, err := leaf.Verify(options); err != nil || old.key.PublicKey.Equal(leaf.PublicKey) {
		t.Errorf("the new certificate has the old key, or: %v", err)
	}
	sm2, _ := pem.Decode([]byte(s.rootBundle))
	if _, err := x509.ParseCertificate(sm2.Bytes); err == nil {
		t.Error("the bundle's first root parses")
	}
}

func TestAlipaySignsGBKBytesAndForgesBadly(t *testing.T) {
	s := NewAlipay(AlipayPublicKey)
	askAlipay(t, s, alipayForm(s, AlipayPrecreate, `{"out_trade_no":"a","total_amount":1,"subject":"茶"}`))
	s.Set(func(c *AlipaySettings) { c.GBK, c.OddFields = true, true })
	for _, how := range append([]Forgery{Genuine}, Forgeries...) {
		_, body := surely(s.Forge("a", how)).Message()
		fields := surely(url.ParseQuery(string(body)))
		signed := rsaSigned(s.signer().key, alipayContent(fields, func(name string) bool { return name == "sign_type" }), fields.Get("sign"))
		ours := fields.Get("seller_id") == s.SellerID && fields.Get("app_id") == s.AppID && fields.Get("total_amount") == "1.00"
		if fields.Get("subject") != "\xb2\xe8" || signed != (how == Genuine || how >= OtherMerchant) || ours != (how < OtherMerchant) {
			t.Errorf("forgery %d is %s", how, body)
		}
	}
}
