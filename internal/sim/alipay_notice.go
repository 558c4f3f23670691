package sim

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// alipayContent is the text under a signature: the fields in order, less those left out.
func alipayContent(fields url.Values, leftOut func(name string) bool) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "sign" && !leftOut(name) {
			pairs = append(pairs, name+"="+fields.Get(name))
		}
	}
	return strings.Join(pairs, "&")
}

// seal signs a form that goes to the merchant.
func (s *Alipay) seal(fields url.Values, how Forgery) string {
	sign := func(message string) string { return rsaSign(s.signer().key, message) }
	if signature := how.signature(sign, alipayContent(fields, func(string) bool { return false })); signature != "" {
		fields.Set("sign", signature)
	}
	fields.Set("sign_type", "RSA2")
	return fields.Encode()
}

func inGBK(text string) string {
	return surely(encoding.ReplaceUnsupported(simplifiedchinese.GBK.NewEncoder()).String(text))
}

func (s *Alipay) amount(fen int64) string {
	if s.settings.ShortAmounts {
		return strings.TrimSuffix(yuan(fen), ".00")
	}
	return yuan(fen)
}

func (s *Alipay) parties(t *alipayTrade) url.Values {
	return url.Values{
		"app_id": {s.AppID}, "auth_app_id": {s.AppID}, "seller_id": {s.SellerID}, "version": {"1.0"}, "charset": {"utf-8"},
		"out_trade_no": {t.Order}, "trade_no": {t.number}, "total_amount": {s.amount(t.Amount)},
	}
}

// notice tells of a trade as it is now, or of the refund with a number.
func (s *Alipay) notice(t *alipayTrade, refund string) Notice {
	fields := s.noticeFields(t, refund)
	otherAmount := yuan(t.Amount + 1)
	write := func(how Forgery) (http.Header, []byte) {
		fields := maps.Clone(fields)
		s.locked(func() { fields.Set("notify_time", s.now().Format(time.DateTime)) })
		switch how {
		case OtherMerchant:
			fields.Set("seller_id", "2088000000000002")
		case OtherApp:
			fields["app_id"], fields["auth_app_id"] = []string{"2021000000000002"}, []string{"2021000000000002"}
		case OtherAmount:
			fields.Set("total_amount", otherAmount)
		}
		return http.Header{"Content-Type": {"application/x-www-form-urlencoded; charset=" + fields.Get("charset")}}, []byte(s.seal(fields, how))
	}
	accepted := func(status int, body string) bool { return status == http.StatusOK && body == "success" }
	return Notice{Order: t.Order, Event: t.status, URL: t.notifyURL, write: write, accepted: accepted}
}

func (s *Alipay) noticeFields(t *alipayTrade, refund string) url.Values {
	fields := s.parties(t)
	fields.Set("notify_id", wechatHex(34, t.number, t.status, refund))
	fields.Set("notify_type", "trade_status_sync")
	fields.Set("trade_status", t.status)
	fields.Set("subject", t.Subject)
	fields.Set("buyer_id", "2088000000000009")
	for name, at := range map[string]time.Time{"gmt_create": t.scanned, "gmt_payment": t.paid, "gmt_close": t.closed} {
		if !at.IsZero() {
			fields.Set(name, at.Format(time.DateTime))
		}
	}
	if t.passback != "" {
		fields.Set("passback_params", t.passback)
	}
	switch {
	case refund != "":
		fields.Set("out_biz_no", refund)
		fields.Set("refund_fee", yuan(t.payment.Refunded))
		fields.Set("gmt_refund", s.now().Format(time.DateTime+".000"))
	case t.status == alipayClosed:
		fields.Set("refund_fee", "0.00")
	case t.status != alipayWaiting:
		for _, name := range []string{"receipt_amount", "buyer_pay_amount", "invoice_amount"} {
			fields.Set(name, yuan(lessCoupon(t.Amount)))
		}
		fields.Set("point_amount", "0.00")
		fields.Set("fund_bill_list", `[{"amount":"`+yuan(lessCoupon(t.Amount))+`","fundChannel":"ALIPAYACCOUNT"}]`)
		if s.settings.ZeroRefundFee {
			fields.Set("refund_fee", "0.00")
		}
	}
	if s.settings.OddFields {
		fields.Set("body", "")
		fields.Set("charge_flags", "bluesea_1+a&b=%2B")
	}
	if s.settings.GBK {
		fields.Set("charset", "GBK")
		fields.Set("subject", inGBK(t.Subject))
	}
	return fields
}

// lessCoupon is what a buyer parts with. Each has a coupon for a tenth, so that it differs from the order's amount.
func lessCoupon(fen int64) int64 { return fen - fen/10 }

// wayBack returns where the buyer's browser goes after paying on Alipay's page, if anywhere.
func (s *Alipay) wayBack(order string) string {
	var fields url.Values
	var address string
	s.locked(func() {
		t := s.trades[order]
		fields, address = s.parties(t), t.returnURL
		fields.Set("method", AlipayPagePay+".return")
		fields.Set("timestamp", s.now().Format(time.DateTime))
	})
	switch {
	case address == "":
		return ""
	case strings.Contains(address, "?"):
		return address + "&" + s.seal(fields, Genuine)
	}
	return address + "?" + s.seal(fields, Genuine)
}
