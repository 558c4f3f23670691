package alipay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/pawl/pawl/internal/order/pay"
)

// request is the biz_content of any method.
type request struct {
	OutTradeNo   string `json:"out_trade_no,omitempty"`
	TradeNo      string `json:"trade_no,omitempty"`
	TotalAmount  string `json:"total_amount,omitempty"`
	Subject      string `json:"subject,omitempty"`
	ProductCode  string `json:"product_code,omitempty"`
	TimeExpire   string `json:"time_expire,omitempty"`
	RefundAmount string `json:"refund_amount,omitempty"`
	RefundReason string `json:"refund_reason,omitempty"`
	OutRequestNo string `json:"out_request_no,omitempty"`
	CertSerial   string `json:"alipay_cert_sn,omitempty"`
}

// answer is the response to any method.
type answer struct {
	Code    string `json:"code"`
	Msg     string `json:"msg"`
	SubCode string `json:"sub_code"`
	SubMsg  string `json:"sub_msg"`

	OutTradeNo   string      `json:"out_trade_no"`
	TradeNo      string      `json:"trade_no"`
	TradeStatus  string      `json:"trade_status"`
	TotalAmount  json.Number `json:"total_amount"`
	SendPayDate  string      `json:"send_pay_date"`
	QRCode       string      `json:"qr_code"`
	FundChange   string      `json:"fund_change"`
	RefundFee    json.Number `json:"refund_fee"`
	OutRequestNo string      `json:"out_request_no"`
	RefundStatus string      `json:"refund_status"`
	RefundAmount json.Number `json:"refund_amount"`
	CertContent  string      `json:"alipay_cert_content"`

	// signed is the inner object as it came, and serial names the certificate.
	signed            []byte
	signature, serial string
}

// signedText joins the fields that a signature covers: all but those named.
func signedText(form url.Values, except ...string) []byte {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(form)) {
		if !slices.Contains(except, name) {
			pairs = append(pairs, name+"="+form.Get(name))
		}
	}
	return []byte(strings.Join(pairs, "&"))
}

// form returns a signed request.
func (c *Channel) form(k keys, method string, content request, extra url.Values) (url.Values, error) {
	biz, _ := json.Marshal(content) // strings always can be
	form := url.Values{
		"app_id": {c.config.AppID}, "method": {method}, "format": {"JSON"}, "charset": {"utf-8"}, "sign_type": {"RSA2"},
		"timestamp": {formatTime(c.env.Time())}, "version": {"1.0"}, "biz_content": {string(biz)},
	}
	for name := range extra {
		if extra.Get(name) != "" {
			form[name] = extra[name]
		}
	}
	if k.roots != nil {
		form.Set("app_cert_sn", serials(k.app.certificate))
		form.Set("alipay_root_cert_sn", serials(k.roots...))
	}
	signature, err := pay.Sign(k.app.key, signedText(form))
	if err != nil {
		return nil, pay.Fail(method, pay.ErrRefused, "sign the request: %v", err)
	}
	form.Set("sign", signature)
	return form, nil
}

// call returns a verified answer that reports success, about the trade that was asked for.
func (c *Channel) call(ctx context.Context, method string, content request, extra url.Values) (answer, error) {
	k := c.keys(ctx)
	a, err := c.exchange(ctx, k, method, content, extra)
	if err != nil {
		return a, err
	}
	if err := c.verifyAnswer(ctx, k, method, a); err != nil {
		return a, err
	}
	if differ(a.OutTradeNo, content.OutTradeNo) || differ(a.TradeNo, content.TradeNo) || differ(a.OutRequestNo, content.OutRequestNo) {
		return a, pay.Fail(method, pay.ErrUnknown, "the answer is about another trade or refund")
	}
	if a.Code != "10000" {
		return a, &pay.Error{Call: method, Outcome: a.outcome(), Code: cmp.Or(a.SubCode, a.Code), Detail: cmp.Or(a.SubMsg, a.Msg)}
	}
	return a, nil
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

// names reports whether the answer says that it is about the trade of a refund.
func (a answer) names(r pay.Refund) bool {
	return r.TradeNo != "" && a.TradeNo == r.TradeNo || r.OrderID != "" && a.OutTradeNo == r.OrderID
}

// exchange returns an answer that is not yet verified.
func (c *Channel) exchange(ctx context.Context, k keys, method string, content request, extra url.Values) (answer, error) {
	form, err := c.form(k, method, content, extra)
	if err != nil {
		return answer{}, err
	}
	// The gateway needs the charset before it reads the body.
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.Gateway+"?charset=utf-8", strings.NewReader(form.Encode()))
	if err != nil {
		return answer{}, pay.Fail(method, pay.ErrRefused, "%v", err)
	}
	post.Header.Set("Content-Type", "application/x-www-form-urlencoded;charset=utf-8")
	response, err := c.env.Send(method, post)
	if err != nil {
		return answer{}, err
	}
	a, ok := parseAnswer(method, response.Body)
	if !ok {
		return a, pay.Fail(method, pay.ErrUnknown, "HTTP %d, with a body that is not the gateway's", response.Status)
	}
	return a, nil
}

func parseAnswer(method string, body []byte) (a answer, ok bool) {
	var members map[string]json.RawMessage
	if json.Unmarshal(body, &members) != nil {
		return a, false
	}
	if a.signed, ok = members[strings.ReplaceAll(method, ".", "_")+"_response"]; !ok {
		a.signed = members["error_response"]
	}
	// Without these the answer fails verification.
	_ = json.Unmarshal(members["sign"], &a.signature)
	_ = json.Unmarshal(members["alipay_cert_sn"], &a.serial)
	text := string(a.signed)
	if !utf8.ValidString(text) {
		text = fromGBK(text) // errors come so, whatever was asked for
	}
	return a, json.Unmarshal([]byte(text), &a) == nil
}

func (c *Channel) verifyAnswer(ctx context.Context, k keys, method string, a answer) error {
	switch {
	case a.signature == "":
		return a.unverified(method, "it is unsigned")
	case pay.Signed(k.alipay.PublicKey.PublicKey, a.signed, a.signature):
		return nil
	case c.downloaded != nil && a.serial != "" && a.serial != serials(k.alipay.Certificate):
		certificate, err := c.downloaded.ForAnswer(ctx, a.serial, named(a.serial))
		if err != nil {
			return a.unverified(method, err.Error())
		} else if pay.Signed(certificate.PublicKey, a.signed, a.signature) {
			return nil
		}
	}
	return a.unverified(method, "alipay_key does not verify its signature")
}

// unverified gives no code, so that nothing acts on one. It quotes the answer, which often says what is misconfigured.
func (a answer) unverified(method, why string) error {
	return pay.Fail(method, pay.ErrUnknown, "the answer is of no use: %s. It says %s", why, fmt.Sprint(a.Code, " ", a.SubCode, " ", cmp.Or(a.SubMsg, a.Msg)))
}

func (a answer) outcome() error {
	switch {
	case strings.HasSuffix(a.SubCode, "SYSTEM_ERROR"):
		return pay.ErrUnknown
	case a.Code == "40005", a.SubCode == "ACQ.SELLER_BALANCE_NOT_ENOUGH":
		return pay.ErrLater
	case a.SubCode == "ACQ.TRADE_HAS_SUCCESS":
		return pay.ErrPaid
	case a.SubCode == "ACQ.TRADE_HAS_CLOSE":
		return pay.ErrClosed
	case slices.Contains([]string{"20001", "40001", "40002", "40003", "40004", "40006"}, a.Code):
		return pay.ErrRefused
	}
	return pay.ErrUnknown
}

// fromGBK also reads GB2312 and GB18030. It replaces what is invalid, and so cannot fail.
func fromGBK(text string) string {
	text, _ = simplifiedchinese.GB18030.NewDecoder().String(text)
	return text
}

func formatTime(t time.Time) string { return t.In(pay.China).Format(time.DateTime) }

// parseTime returns zero for what it cannot read: no payment is refused over its time.
func parseTime(text string) time.Time {
	t, _ := time.ParseInLocation(time.DateTime, text, pay.China)
	return t
}
