package alipay

import (
	"context"
	"crypto"
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/pawl/pawl/internal/order/pay"
)

// Verify implements [pay.Channel]. It reads the body alone, since nothing else is signed.
func (c *Channel) Verify(ctx context.Context, _ http.Header, body []byte) (pay.Notice, error) {
	form, err := parseForm(body)
	if err != nil {
		return pay.Notice{}, err
	}
	if err := c.verifyForm(ctx, form); err != nil {
		return pay.Notice{}, err
	}
	return c.readNotice(form)
}

func parseForm(body []byte) (url.Values, error) {
	if len(body) > pay.MaxBody {
		return nil, pay.Reject(pay.StepFormat, "the body is over %d KiB", pay.MaxBody>>10)
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, pay.Reject(pay.StepFormat, "the body is not a URL-encoded form")
	}
	for _, values := range form {
		if len(values) > 1 {
			return nil, pay.Reject(pay.StepFormat, "a field is given twice")
		}
	}
	return form, nil
}

func (c *Channel) verifyForm(ctx context.Context, form url.Values) error {
	signature := form.Get("sign")
	if signature == "" {
		return pay.Reject(pay.StepSignature, "sign is missing")
	} else if form.Get("sign_type") != "RSA2" {
		return pay.Reject(pay.StepSignature, "sign_type must be RSA2")
	}
	text := signedText(form, "sign", "sign_type")
	if name := hiddenField(form, text); name != "" {
		return pay.Reject(pay.StepFormat, "%s is inside another field", name)
	}
	signedBy := func(key crypto.PublicKey) bool {
		// Some messages that are not about trades sign their sign_type too.
		return pay.Signed(key, text, signature) || !form.Has("trade_status") && pay.Signed(key, signedText(form, "sign"), signature)
	}
	if signedBy(c.keys(ctx).alipay.PublicKey.PublicKey) {
		return nil
	}
	if c.downloaded != nil {
		// A notification names no serial, so a new certificate shows only as a wrong signature.
		if _, err := c.downloaded.ForCallback(ctx, func(x *x509.Certificate) bool { return signedBy(x.PublicKey) }); err != nil {
			return pay.Reject(pay.StepSignature, "alipay_key does not verify it, and %v", err)
		}
		return nil
	}
	return pay.Reject(pay.StepSignature, "alipay_key does not verify it: the message is forged or altered, or that is not Alipay's key for this app")
}

// deciding are the fields that say what a notification is.
var deciding = []string{"notify_id", "app_id", "seller_id", "out_trade_no", "trade_no", "trade_status", "total_amount", "out_biz_no", "gmt_refund", "refund_fee"}

// hiddenField returns a deciding field that the signed text has in a place where the form does not.
// That text escapes nothing, so one signature fits every way of cutting it into fields: a refund's
// marks could be hidden in their neighbours, or a buyer's words in a subject be read as fields.
func hiddenField(form url.Values, text []byte) string {
	joined := "&" + string(text)
	for _, name := range deciding {
		if strings.Count(joined, "&"+name+"=") != len(form[name]) {
			return name
		}
	}
	return ""
}

func (c *Channel) readNotice(form url.Values) (pay.Notice, error) {
	orderID, status, seller := form.Get("out_trade_no"), form.Get("trade_status"), c.config.SellerID
	switch {
	case (status != "" || form.Has("seller_id")) && form.Get("seller_id") != seller && form.Get("seller_email") != seller:
		return pay.Notice{}, pay.Reject(pay.StepMerchant, "the payee is %q, and not the configured seller_id", form.Get("seller_id")).For(orderID)
	case form.Get("app_id") != c.config.AppID:
		return pay.Notice{}, pay.Reject(pay.StepApp, "it is for app %q, and not the configured app_id", form.Get("app_id")).For(orderID)
	}
	subject := form.Get("subject")
	if strings.HasPrefix(strings.ToUpper(form.Get("charset")), "GB") {
		subject = fromGBK(subject)
	}
	notice := pay.Notice{ID: pay.Clean(form.Get("notify_id"), 128), Event: pay.Clean(status, 64), Subject: pay.Clean(subject, 1024)}
	if states[status] == "" {
		return notice, nil
	}
	var err error
	if notice.Trade, err = readTrade(orderID, form.Get("trade_no"), status, form.Get("total_amount"), form.Get("gmt_payment")); err != nil {
		return pay.Notice{}, pay.Reject(pay.StepContent, "%v", err).For(orderID)
	}
	// refund_fee=0.00 also comes with payments and with time-outs.
	refunded, err := pay.ParseYuan(form.Get("refund_fee"))
	if err != nil && form.Get("refund_fee") != "" {
		return pay.Notice{}, pay.Reject(pay.StepContent, "refund_fee is %v", err).For(orderID)
	}
	if refunded > 0 || form.Get("out_biz_no") != "" || form.Get("gmt_refund") != "" {
		notice.State = pay.Refunded
		notice.Refund = &pay.RefundNotice{ID: pay.Clean(form.Get("out_biz_no"), 64), State: pay.RefundDone, Amount: refunded}
	}
	return notice, nil
}

// Reply implements [pay.Channel].
func (c *Channel) Reply(w http.ResponseWriter, err error) {
	status, text := http.StatusOK, "success"
	if err != nil {
		status, _ = pay.Refusal(err)
		text = "fail"
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text)
}
