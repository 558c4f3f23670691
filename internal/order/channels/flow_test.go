package channels

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testpay"
)

func TestPayAndRefund(t *testing.T) {
	inEveryMode(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		r.expectTrade("order1", pay.Absent)
		notice := r.expectNotice(r.pay("order1"), pay.Paid)
		if trade := r.expectTrade("order1", pay.Paid); trade.TradeNo != notice.TradeNo || trade.Amount != 2000 || trade.PaidAt.Unix() != r.clock.Now().Unix() {
			t.Errorf("got %+v", trade)
		}
		if _, err := r.Begin(ctx, r.payment("order1")); !errors.Is(err, pay.ErrPaid) {
			t.Errorf("begin again: %v", err)
		}
		if err := r.Close(ctx, "order1"); !errors.Is(err, pay.ErrPaid) {
			t.Errorf("close: %v", err)
		}
		refund := pay.Refund{ID: "r1", OrderID: "order1", TradeNo: notice.TradeNo, Amount: 2000, Total: 2000, Reason: strings.Repeat("缺货", 50), NotifyURL: r.url + "/cb"}
		if state, err := r.QueryRefund(ctx, refund); state != pay.RefundAbsent {
			t.Errorf("before the refund: %s, %v", state, err)
		}
		for _, fault := range []sim.PayFaults{{DropAfter: 1}, {Muddled: 1}, {BadlySigned: 1}, {Busy: 1}} {
			r.sim.SetFaults(fault)
			if _, err := r.Refund(ctx, refund); !errors.Is(err, pay.ErrUnknown) {
				t.Errorf("%+v: %v", fault, err)
			}
		}
		r.sim.SetFaults(sim.PayFaults{})
		if state, err := r.Refund(ctx, refund); state != pay.RefundDone && state != pay.RefundPending {
			t.Errorf("a repeat: %s, %v", state, err)
		}
		if state, err := r.QueryRefund(ctx, refund); state != pay.RefundDone || r.sim.Ledger()[0].Refunded != 2000 {
			t.Errorf("after the refund: %s, %v, %+v", state, err, r.sim.Ledger())
		}
		r.expectTrade("order1", pay.Refunded)
		if got := r.expectNotice(r.sim.Notices("order1")[1], pay.Refunded); *got.Refund != (pay.RefundNotice{ID: "r1", State: pay.RefundDone, Amount: 2000}) {
			t.Errorf("got %+v", got.Refund)
		}
		refund.Amount = 1
		if _, err := r.QueryRefund(ctx, refund); !errors.Is(err, pay.ErrRefused) {
			t.Errorf("the same id for another amount: %v", err)
		}
	})
}

func TestClose(t *testing.T) {
	inEveryMode(t, func(t *testing.T, r *rig) {
		r.begin("order1")
		if alipay, ok := r.sim.(*sim.Alipay); ok {
			if err := alipay.Scan("order1"); err != nil {
				t.Fatal(err)
			}
		}
		r.expectTrade("order1", pay.Unpaid)
		for _, order := range []string{"order1", "order1", "unknown"} {
			if err := r.Close(t.Context(), order); err != nil {
				t.Errorf("%s: %v", order, err)
			}
		}
		r.expectTrade("order1", pay.Closed)
		if _, err := r.Begin(t.Context(), r.payment("order1")); !errors.Is(err, pay.ErrClosed) {
			t.Errorf("begin again: %v", err)
		}
	})
}

func TestRefusalsAreToldApart(t *testing.T) {
	inEveryMode(t, func(t *testing.T, r *rig) {
		r.pay("order1")
		codes := map[string]error{"40005": pay.ErrLater, "ACQ.SELLER_BALANCE_NOT_ENOUGH": pay.ErrLater, "20000": pay.ErrUnknown, "ACQ.TRADE_HAS_FINISHED": pay.ErrRefused, "ACQ.TRADE_STATUS_ERROR": pay.ErrRefused}
		if wechat, ok := r.sim.(*sim.WeChatPay); ok {
			codes = map[string]error{"FREQUENCY_LIMITED": pay.ErrLater, "NOT_ENOUGH": pay.ErrLater, "SYSTEM_ERROR": pay.ErrUnknown, "USER_ACCOUNT_ABNORMAL": pay.ErrRefused}
			wechat.Set(func(s *sim.WeChatPaySettings) { s.TerseCodes = true })
		}
		for code, want := range codes {
			r.sim.Refuse(r.pick(sim.AlipayRefund, sim.WeChatPayRefund), code)
			if _, err := r.Refund(t.Context(), pay.Refund{ID: "r1", OrderID: "order1", Amount: 1, Total: 2000}); !errors.Is(err, want) {
				t.Errorf("%s: %v", code, err)
			}
		}
		if _, err := r.Query(t.Context(), "../../certificates"); !errors.Is(err, pay.ErrRefused) {
			t.Errorf("a bad id: %v", err)
		}
	})
}

func TestWeChatRefundsThatFail(t *testing.T) {
	wechat := sim.NewWeChatPay(sim.WeChatPayPublicKey)
	wechat.Set(func(s *sim.WeChatPaySettings) { s.HoldRefunds = true })
	r := newRig(t, wechat)
	for _, status := range []string{"CLOSED", "ABNORMAL"} {
		r.pay(status)
		refund := pay.Refund{ID: status, OrderID: status, Amount: 2000, Total: 2000}
		first := testpay.Must(r.Refund(t.Context(), refund))
		notice := r.expectNotice(testpay.Must(wechat.SettleRefund(status, status)), pay.Refunded)
		if last := testpay.Must(r.QueryRefund(t.Context(), refund)); first != pay.RefundPending || notice.Refund.State != pay.RefundFailed || last != pay.RefundFailed {
			t.Errorf("%s: %s, %+v, %s", status, first, notice.Refund, last)
		}
	}
}

func TestOnlyAStoredNotificationIsAcknowledged(t *testing.T) {
	inEveryMode(t, func(t *testing.T, r *rig) {
		notice := r.pay("order1")
		for _, outcome := range []error{nil, pay.Reject(pay.StepAmount, "private"), errors.New("private")} {
			shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { r.Reply(w, outcome) }))
			notice.URL = shop.URL
			accepted, recorder := testpay.Must(notice.Send(t.Context())), httptest.NewRecorder()
			shop.Close()
			if r.Reply(recorder, outcome); accepted != (outcome == nil) || strings.Contains(recorder.Body.String(), "private") {
				t.Errorf("%v was answered with %s", outcome, recorder.Body)
			}
		}
	})
}

func TestAnySubjectCanBePaid(t *testing.T) {
	inEveryMode(t, func(t *testing.T, r *rig) {
		for order, subject := range map[string]string{"order1": "🎁", "order2": strings.Repeat("充值卡", 100), "order3": "a&trade_status=b\n<\"c\">"} {
			payment := r.payment(order)
			payment.Subject = subject
			testpay.Must(r.Begin(t.Context(), payment))
			if got := r.expectNotice(testpay.Must(r.sim.Pay(order)), pay.Paid); strings.ContainsAny(got.Subject, "&=") {
				t.Errorf("the subject came back as %q", got.Subject)
			}
		}
	})
}

func TestAlipayPage(t *testing.T) {
	for _, mode := range []sim.AlipayMode{sim.AlipayPublicKey, sim.AlipayCertificates} {
		r := newRig(t, sim.NewAlipay(mode))
		r.config.Alipay.Checkout = "page"
		r.open(pay.Env{})
		payment := r.payment("order1")
		payment.ReturnURL = r.url + "/pay/token?a=1&b=2"
		checkout := testpay.Must(r.Begin(t.Context(), payment))
		page, err := http.Get(checkout.URL)
		if err != nil {
			t.Fatal(err)
		}
		if html := testpay.Must(io.ReadAll(page.Body)); page.Body.Close() != nil || !strings.Contains(string(html), payment.Subject) || checkout.QR != "" {
			t.Fatalf("the provider found %q", r.sim.Rejected())
		}
		r.expectNotice(testpay.Must(r.sim.Pay("order1")), pay.Paid)
	}
}
