package wechatpay

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
)

// resource is something that WeChat Pay has encrypted with the APIv3 key.
type resource struct {
	Algorithm      string `json:"algorithm"`
	Ciphertext     string `json:"ciphertext"`
	Nonce          string `json:"nonce"`
	AssociatedData string `json:"associated_data"`
}

func (r resource) open(key string) ([]byte, error) {
	block, err := aes.NewCipher([]byte(key))
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	sealed, err := base64.StdEncoding.DecodeString(r.Ciphertext)
	if err != nil || r.Algorithm != "AEAD_AES_256_GCM" || len(r.Nonce) != gcm.NonceSize() {
		return nil, errors.New("the resource is not AEAD_AES_256_GCM in base64, with a nonce of 12 bytes")
	}
	plain, err := gcm.Open(nil, []byte(r.Nonce), sealed, []byte(r.AssociatedData))
	if err != nil {
		return nil, errors.New("api_v3_key does not decrypt it: give the APIv3 key that is now set in WeChat Pay's console, and not the APIv2 one")
	}
	return plain, nil
}

// record is a transaction or a refund, in an answer or a notification.
type record struct {
	MchID       string `json:"mchid"`
	AppID       string `json:"appid"`
	OrderID     string `json:"out_trade_no"`
	TradeNo     string `json:"transaction_id"`
	TradeState  string `json:"trade_state"`
	SuccessTime string `json:"success_time"`
	Amount      amount `json:"amount"`
	RefundID    string `json:"out_refund_no"`
	// A refund's state is Status in an answer, and RefundStatus in a notification.
	Status       string `json:"status"`
	RefundStatus string `json:"refund_status"`
}

var states = map[string]pay.State{
	"SUCCESS": pay.Paid, "REFUND": pay.Refunded, "CLOSED": pay.Closed, "REVOKED": pay.Closed,
	"NOTPAY": pay.Unpaid, "USERPAYING": pay.Unpaid, "PAYERROR": pay.Unpaid,
}

// checkParties checks the merchant and the app. Only a payment must name both.
func (c *Channel) checkParties(r record, paid bool) error {
	switch {
	case r.MchID != c.config.MchID && (paid || r.MchID != ""):
		return pay.Reject(pay.StepMerchant, "it is for merchant %q, and not the configured mch_id", r.MchID).For(r.OrderID)
	case r.AppID != c.config.AppID && (paid || r.AppID != ""):
		return pay.Reject(pay.StepApp, "it is for app %q, and not the configured app_id", r.AppID).For(r.OrderID)
	}
	return nil
}

func (c *Channel) readTrade(r record) (pay.Trade, error) {
	paidAt, _ := time.Parse(time.RFC3339, r.SuccessTime) // no payment is refused over its time
	trade := pay.Trade{OrderID: r.OrderID, State: states[r.TradeState], TradeNo: r.TradeNo, Amount: r.Amount.Total, PaidAt: paidAt}
	switch err := c.checkParties(r, trade.State == pay.Paid); {
	case err != nil:
		return pay.Trade{}, err
	case trade.State == "":
		return pay.Trade{}, pay.Reject(pay.StepContent, "trade_state %q is none that Pawl knows", r.TradeState).For(r.OrderID)
	case trade.State == pay.Paid && (r.OrderID == "" || r.TradeNo == "" || len(r.TradeNo) > 64 || r.Amount.Total < 1):
		return pay.Trade{}, pay.Reject(pay.StepContent, "a payment needs out_trade_no, transaction_id and amount.total").For(r.OrderID)
	case cmp.Or(r.Amount.Currency, currency) != currency:
		return pay.Trade{}, pay.Reject(pay.StepAmount, "the currency is %q, and not %s", r.Amount.Currency, currency).For(r.OrderID)
	}
	return trade, nil
}

// Verify implements [pay.Channel].
func (c *Channel) Verify(ctx context.Context, header http.Header, body []byte) (pay.Notice, error) {
	if len(body) > pay.MaxBody {
		return pay.Notice{}, pay.Reject(pay.StepFormat, "the body is over %d KiB", pay.MaxBody>>10)
	}
	err := c.verify(ctx, header, body, func(serial string) (*x509.Certificate, error) {
		return c.downloaded.ForCallback(ctx, named(serial))
	})
	if err != nil {
		return pay.Notice{}, err
	}
	var envelope struct {
		ID       string   `json:"id"`
		Event    string   `json:"event_type"`
		Resource resource `json:"resource"`
	}
	if err := json.Unmarshal(body, &envelope); err != nil {
		return pay.Notice{}, pay.Reject(pay.StepFormat, "%v", err)
	}
	plain, err := envelope.Resource.open(c.config.APIv3Key)
	if err != nil {
		return pay.Notice{}, pay.Reject(pay.StepDecrypt, "%v", err)
	}
	notice, err := c.readNotice(envelope.Event, plain)
	if err == nil {
		notice.ID, notice.Event = pay.Clean(envelope.ID, 128), pay.Clean(envelope.Event, 64)
	}
	return notice, err
}

func (c *Channel) readNotice(event string, plain []byte) (pay.Notice, error) {
	var r record
	isPayment, isRefund := event == "TRANSACTION.SUCCESS", strings.HasPrefix(event, "REFUND.")
	// Other products' events may use the same names for other types.
	if err := json.Unmarshal(plain, &r); err != nil && (isPayment || isRefund) {
		return pay.Notice{}, pay.Reject(pay.StepContent, "%v", err)
	}
	if isPayment {
		trade, err := c.readTrade(r)
		return pay.Notice{Trade: trade}, err
	}
	if err := c.checkParties(r, false); err != nil || !isRefund {
		return pay.Notice{}, err
	}
	state := refundStates[r.RefundStatus]
	if state == "" || r.MchID == "" || r.OrderID == "" || r.RefundID == "" {
		return pay.Notice{}, pay.Reject(pay.StepContent, "a refund needs mchid, out_trade_no, out_refund_no and a known refund_status").For(r.OrderID)
	}
	return pay.Notice{
		Trade:  pay.Trade{OrderID: r.OrderID, State: pay.Refunded, TradeNo: r.TradeNo, Amount: r.Amount.Total},
		Refund: &pay.RefundNotice{ID: r.RefundID, State: state, Amount: r.Amount.Refund},
	}, nil
}

// Reply implements [pay.Channel].
func (c *Channel) Reply(w http.ResponseWriter, err error) {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	status, message := pay.Refusal(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}{"FAIL", message})
}
