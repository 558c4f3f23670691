package sim

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// seal returns the headers that sign body.
func (s *WeChatPay) seal(body []byte, preferPublicKey bool, how Forgery) http.Header {
	var key *rsa.PrivateKey
	var serial, timestamp string
	s.locked(func() {
		key, serial = s.signer(preferPublicKey)
		timestamp = fmt.Sprint(s.now().Unix())
	})
	nonce := rand.Text()
	header := http.Header{
		"Content-Type": {"application/json"}, "Wechatpay-Timestamp": {timestamp}, "Wechatpay-Nonce": {nonce},
		"Wechatpay-Serial": {serial}, "Wechatpay-Signature-Type": {"WECHATPAY2-SHA256-RSA2048"},
	}
	sign := func(message string) string { return rsaSign(key, message) }
	if signature := how.signature(sign, fmt.Sprintf("%s\n%s\n%s\n", timestamp, nonce, body)); signature != "" {
		header.Set("Wechatpay-Signature", signature)
	}
	return header
}

func (s *WeChatPay) encrypt(kind string, plain []byte) wechatObject {
	nonce := rand.Text()[:12]
	sealed := surely(cipher.NewGCM(surely(aes.NewCipher([]byte(s.APIv3Key))))).Seal(nil, []byte(nonce), plain, []byte(kind))
	return wechatObject{"algorithm": "AEAD_AES_256_GCM", "nonce": nonce, "associated_data": kind, "ciphertext": base64.StdEncoding.EncodeToString(sealed)}
}

// notice fills in n, whose resource is what content returns for a merchant, an app and an order's amount.
func (s *WeChatPay) notice(n Notice, kind string, amount int64, content func(mchID, appID string, amount int64) wechatObject) Notice {
	created := s.now().Format(time.RFC3339)
	n.accepted = func(status int, _ string) bool { return status == http.StatusOK || status == http.StatusNoContent }
	n.write = func(how Forgery) (http.Header, []byte) {
		mchID, appID, amount := s.MchID, s.AppID, amount
		switch how {
		case OtherMerchant:
			mchID = "1900000002"
		case OtherApp:
			appID = "wx0000000000000002"
		case OtherAmount:
			amount++
		}
		resource := s.encrypt(kind, surely(json.Marshal(content(mchID, appID, amount))))
		resource["original_type"] = kind
		// Indented, so a merchant that encodes it again gets other bytes.
		body := surely(json.MarshalIndent(wechatObject{
			"id": wechatHex(32, n.Order, n.Event), "create_time": created, "resource_type": "encrypt-resource",
			"event_type": n.Event, "summary": "状态更新", "resource": resource,
		}, "", " "))
		var turn int
		s.locked(func() { s.signed++; turn = s.signed })
		return s.seal(body, turn%2 == 0, how), body
	}
	return n
}

func (s *WeChatPay) paidNotice(o wechatPayOrder) Notice {
	return s.notice(Notice{Order: o.Order, Event: "TRANSACTION.SUCCESS", URL: o.notifyURL}, "transaction", o.Amount, o.transaction)
}

// transaction has no amount and no transaction_id until the order is paid.
func (o wechatPayOrder) transaction(mchID, appID string, amount int64) wechatObject {
	object := wechatObject{"appid": appID, "mchid": mchID, "out_trade_no": o.Order, "trade_state": o.state, "trade_state_desc": "订单状态", "attach": o.attach}
	if !o.paid.IsZero() {
		object["transaction_id"], object["trade_type"], object["bank_type"] = o.number, "NATIVE", "OTHERS"
		object["success_time"], object["payer"] = o.paid.Format(time.RFC3339), wechatObject{"openid": "o" + wechatID(27, o.Order)}
		object["amount"] = wechatObject{"total": amount, "payer_total": lessCoupon(amount), "currency": "CNY", "payer_currency": "CNY"}
	}
	return object
}

func (s *WeChatPay) refundNotice(r wechatPayRefund) Notice {
	n := Notice{Order: r.order.Order, Event: "REFUND." + r.status, URL: r.notifyURL}
	return s.notice(n, "refund", r.order.Amount, func(mchID, _ string, amount int64) wechatObject {
		object := r.object(amount)
		object["mchid"], object["refund_status"] = mchID, r.status
		return object
	})
}

// object is what a refund's notification and its answers share.
func (r wechatPayRefund) object(total int64) wechatObject {
	object := wechatObject{
		"out_trade_no": r.order.Order, "transaction_id": r.order.number, "out_refund_no": r.number, "refund_id": r.theirs,
		"user_received_account": "支付用户零钱",
		"amount":                wechatObject{"total": total, "refund": r.amount, "payer_total": lessCoupon(total), "payer_refund": lessCoupon(r.amount)},
	}
	if !r.succeeded.IsZero() {
		object["success_time"] = r.succeeded.Format(time.RFC3339)
	}
	return object
}
