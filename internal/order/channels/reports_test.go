package channels

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testpay"
)

// Each test here is a fault that users of other payment libraries have reported.

func alipayWith(t *testing.T, change func(*sim.AlipaySettings)) (*rig, *sim.Alipay) {
	alipay := sim.NewAlipay(sim.AlipayPublicKey)
	alipay.Set(change)
	return newRig(t, alipay), alipay
}

func asUsual(*sim.AlipaySettings) {}

func TestGBKIsVerifiedAndThenConverted(t *testing.T) {
	r, _ := alipayWith(t, func(s *sim.AlipaySettings) { s.GBK = true })
	if got := r.expectNotice(r.pay("order1"), pay.Paid); got.Subject != "话费充值" {
		t.Errorf("the subject is %q", got.Subject)
	}
	r.sim.Refuse(sim.AlipayQuery, "ACQ.ACCESS_FORBIDDEN")
	if _, err := r.Query(t.Context(), "order1"); pay.Code(err) != "ACQ.ACCESS_FORBIDDEN" || !strings.Contains(err.Error(), "业务处理失败") {
		t.Errorf("got %v", err)
	}
}

func TestNothingTouchesValuesBeforeTheCheck(t *testing.T) {
	r, _ := alipayWith(t, func(s *sim.AlipaySettings) { s.NotifyScans = true })
	paid := r.pay("order1")
	r.expectNotice(r.sim.Notices("order1")[0], pay.Unpaid)
	r.expectNotice(paid, pay.Paid)
	header, body := paid.Message()
	if _, err := r.Verify(t.Context(), header, bytes.ReplaceAll(body, []byte("%22"), []byte("%26quot%3B"))); testpay.Step(err) != pay.StepSignature {
		t.Errorf("with the quotes of fund_bill_list escaped: %v", err)
	}
}

func TestUnknownEmptyAndPercentEncodedFieldsAreSigned(t *testing.T) {
	r, _ := alipayWith(t, func(s *sim.AlipaySettings) { s.OddFields, s.ShortAmounts, s.ZeroRefundFee = true, true, true })
	r.expectNotice(r.pay("order1"), pay.Paid)
}

func TestALateTradeFinishedIsTheSamePayment(t *testing.T) {
	r, alipay := alipayWith(t, asUsual)
	first := r.expectNotice(r.pay("order1"), pay.Paid)
	r.clock.Advance(90 * day)
	if late := r.expectNotice(testpay.Must(alipay.Finish("order1")), pay.Paid); late.Trade != first.Trade {
		t.Errorf("%+v, and then %+v", first, late)
	}
}

func TestTradeClosedIsARefundOrATimeOut(t *testing.T) {
	r, alipay := alipayWith(t, asUsual)
	r.pay("refunded")
	r.expectNotice(testpay.Must(alipay.Refund("refunded", 2000)), pay.Refunded)
	r.begin("unpaid")
	if err := alipay.Scan("unpaid"); err != nil {
		t.Fatal(err)
	}
	r.clock.Advance(day)
	r.expectTrade("unpaid", pay.Closed)
	r.expectNotice(alipay.Notices("unpaid")[0], pay.Closed)
}

func TestAnUnscannedCodeIsAbsentAndStillPayable(t *testing.T) {
	r, alipay := alipayWith(t, asUsual)
	r.begin("order1")
	r.expectTrade("order1", pay.Absent)
	if err := r.Close(t.Context(), "order1"); err != nil {
		t.Fatal(err)
	}
	r.expectNotice(testpay.Must(alipay.Pay("order1")), pay.Paid)
}

func TestAPaymentAndTwoRefundsAllVerify(t *testing.T) {
	r, alipay := alipayWith(t, asUsual)
	r.expectNotice(r.pay("order1"), pay.Paid)
	part, rest := r.expectNotice(testpay.Must(alipay.Refund("order1", 500)), pay.Refunded), r.expectNotice(testpay.Must(alipay.Refund("order1", 1500)), pay.Refunded)
	if part.Event != "TRADE_SUCCESS" || part.Refund.Amount != 500 || rest.Event != "TRADE_CLOSED" || rest.Refund.Amount != 2000 {
		t.Errorf("%+v, and then %+v", part.Refund, rest.Refund)
	}
}

func TestTheMerchantsOwnCertificateIsRefusedAtStart(t *testing.T) {
	r := newRig(t, sim.NewWeChatPay(sim.WeChatPayCertificates))
	for _, id := range []string{"PUB_KEY_ID_01", "ABC", r.config.WeChatPay.Serial} {
		r.config.WeChatPay.PublicKeys = map[string]string{id: filepath.Join(r.dir, "apiclient_cert.pem")}
		if _, err := r.config.open(pay.Env{}); err == nil || !strings.HasPrefix(err.Error(), "orders.wechatpay.public_keys") || !strings.Contains(err.Error(), "merchant's own") {
			t.Errorf("%s: %v", id, err)
		}
	}
}

func TestBothKindsOfWeChatKeyWorkAtOnce(t *testing.T) {
	r := newRig(t, sim.NewWeChatPay(sim.WeChatPayBoth))
	paid, serials := r.pay("order1"), map[string]bool{}
	for range 4 {
		header, body := paid.Message()
		serials[header.Get("Wechatpay-Serial")] = true
		testpay.Must(r.Verify(t.Context(), header, body))
	}
	if len(serials) != 2 {
		t.Errorf("only %v signed", serials)
	}
}

func TestWhatDecryptsMustStillVerifyAndErrorsNameTheStep(t *testing.T) {
	inEveryMode(t, func(t *testing.T, r *rig) {
		genuine := r.pay("order1")
		for how, want := range map[sim.Forgery]pay.Step{
			sim.StrangersKey: pay.StepSignature, sim.Tampered: pay.StepSignature, sim.Unsigned: pay.StepSignature,
			sim.Probe: pay.Step(r.pick("signature", "probe")), sim.OtherMerchant: pay.StepMerchant, sim.OtherApp: pay.StepApp,
		} {
			if got, err := r.verify(testpay.Must(r.sim.Forge("order1", how))); testpay.Step(err) != want || got != (pay.Notice{}) {
				t.Errorf("forgery %d: %+v, %v", how, got, err)
			}
		}
		r.expectNotice(genuine, pay.Paid)
	})
}
