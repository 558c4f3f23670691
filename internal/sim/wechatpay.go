package sim

import (
	"crypto/rsa"
	"crypto/x509/pkix"
	"fmt"
	"time"
)

// WeChatPayKeys are the kinds of key with which WeChat Pay signs for a merchant.
type WeChatPayKeys int

// The kinds. With both, as in a migration, notifications alternate, and an answer follows its request's Wechatpay-Serial.
const (
	WeChatPayPublicKey WeChatPayKeys = iota
	WeChatPayCertificates
	WeChatPayBoth
)

// WeChatPay is API v3, with one merchant and any number of buyers. It is safe for concurrent use.
type WeChatPay struct {
	till
	MchID, AppID, APIv3Key, PublicKeyID string

	settings               WeChatPaySettings
	authority, merchant    credential
	platform               []credential // the last one signs
	signed                 int          // notifications
	orders, ordersByTheirs map[string]*wechatPayOrder
	refunds                map[string]*wechatPayRefund
}

// WeChatPaySettings are the merchant's choices, and the points on which the real service varies.
type WeChatPaySettings struct {
	Now  func() time.Time // replaces the clock, for signatures too
	Keys WeChatPayKeys
	// HoldRefunds keeps refunds PROCESSING until SettleRefund. Otherwise each succeeds just after its answer.
	HoldRefunds bool
	TerseCodes  bool // error codes have no underscores
}

type wechatPayOrder struct {
	Bill
	number, state, attach, notifyURL string
	codes                            int
	expires, paid                    time.Time
	payment                          *Payment
	promised                         int64 // in refunds that are not closed
}

type wechatPayRefund struct {
	order                             *wechatPayOrder
	number, theirs, status, notifyURL string
	amount                            int64
	created, succeeded                time.Time
}

// NewWeChatPay returns a service with no orders.
func NewWeChatPay(keys WeChatPayKeys) *WeChatPay {
	s := &WeChatPay{
		till: newTill(), MchID: "1900000001", AppID: "wx0000000000000001", APIv3Key: wechatHex(32, "APIv3"),
		PublicKeyID: "PUB_KEY_ID_0119000000012025010100000000000001", settings: WeChatPaySettings{Now: time.Now, Keys: keys},
		orders: map[string]*wechatPayOrder{}, ordersByTheirs: map[string]*wechatPayOrder{}, refunds: map[string]*wechatPayRefund{},
	}
	s.authority = newAuthority(nil, "root", pkix.Name{CommonName: "Simulated Tenpay Root CA"})
	s.merchant = s.authority.certify("wechatpay merchant", certificateTemplate(pkix.Name{CommonName: s.MchID}, certificateLife))
	s.Rotate(certificateLife)
	return s
}

// Rotate has WeChat Pay sign with a new platform certificate, which lasts for life. Older ones are listed until they expire.
func (s *WeChatPay) Rotate(life time.Duration) {
	s.locked(func() {
		template := certificateTemplate(pkix.Name{CommonName: "Tenpay.com sign"}, life)
		s.platform = append(s.platform, s.authority.certify(fmt.Sprint("wechatpay ", len(s.platform)), template))
	})
}

func wechatPaySerial(c credential) string { return fmt.Sprintf("%X", c.certificate.SerialNumber) }

// signer chooses a key. The preference counts only during a migration.
func (s *WeChatPay) signer(preferPublicKey bool) (key *rsa.PrivateKey, serial string) {
	if keys := s.settings.Keys; keys == WeChatPayPublicKey || keys == WeChatPayBoth && preferPublicKey {
		return rsaKey("wechatpay public key"), s.PublicKeyID
	}
	newest := s.platform[len(s.platform)-1]
	return newest.key, wechatPaySerial(newest)
}

// Config implements [PayChannel]. It also writes the merchant's own apiclient_cert.pem, which verifies nothing.
func (s *WeChatPay) Config(folder, url string) (string, error) {
	files, publicKeys := keyFiles{folder: folder}, ""
	s.locked(func() {
		if key, serial := s.signer(true); serial == s.PublicKeyID {
			publicKeys = fmt.Sprintf("public_keys: {%s: %q}, ", serial, files.write("pub_key.pem", armour("PUBLIC KEY", publicDER(key))))
		}
	})
	files.write("apiclient_cert.pem", s.merchant.pem())
	private := files.write("apiclient_key.pem", privatePEM(s.merchant.key))
	return fmt.Sprintf("{mch_id: %q, app_id: %q, serial: %q, private_key: %q, api_v3_key: %q, %surl: %q}",
		s.MchID, s.AppID, wechatPaySerial(s.merchant), private, s.APIv3Key, publicKeys, url), files.err
}

// Set changes the settings.
func (s *WeChatPay) Set(change func(*WeChatPaySettings)) { s.locked(func() { change(&s.settings) }) }

func (s *WeChatPay) now() time.Time { return s.settings.Now().In(china) }

// payable is false once time_expire has passed, though that closes nothing.
func (s *WeChatPay) payable(o *wechatPayOrder) bool {
	return o.state == "NOTPAY" && s.now().Before(o.expires) && s.now().Sub(o.At) < 2*time.Hour
}

// Bills implements [PayChannel].
func (s *WeChatPay) Bills() (bills []Bill) {
	s.locked(func() {
		for _, o := range s.orders {
			if s.payable(o) {
				bills = append(bills, o.Bill)
			}
		}
	})
	return newestFirst(bills)
}

// Pay implements [PayChannel], with the order's newest code.
func (s *WeChatPay) Pay(order string) (Notice, error) { return s.PayCode(order, "") }

// PayCode is like Pay for a buyer who scanned code, which fails if the merchant has ordered again since.
func (s *WeChatPay) PayCode(order, code string) (n Notice, err error) {
	s.locked(func() {
		switch o := s.orders[order]; {
		case o == nil, code != "" && code != o.Code:
			err = ErrNoCode
		case !s.payable(o):
			err = ErrNotPayable
		default:
			o.state, o.paid, o.payment = "SUCCESS", s.now(), &Payment{Channel: "wechatpay", Order: order, Trade: o.number, Amount: o.Amount}
			s.payments = append(s.payments, o.payment)
			n = s.notify(s.paidNotice(*o))
		}
	})
	return n, err
}

// Forge implements [PayChannel].
func (s *WeChatPay) Forge(order string, how Forgery) (n Notice, err error) {
	s.locked(func() {
		if s.orders[order] == nil {
			err = ErrNoCode
			return
		}
		pretended := *s.orders[order]
		pretended.state, pretended.paid = "SUCCESS", s.now()
		n = s.paidNotice(pretended)
		n.Forgery = how
	})
	return n, err
}

// SettleRefund moves an order's unfinished refund to SUCCESS, CLOSED or ABNORMAL. From the last it can move again.
func (s *WeChatPay) SettleRefund(order, status string) (n Notice, err error) {
	err = fmt.Errorf("order %s has no unfinished refund", order)
	s.locked(func() {
		for _, r := range s.refunds {
			if r.order.Order == order && (r.status == "PROCESSING" || r.status == "ABNORMAL") {
				n, err = s.settle(r, status), nil
				return
			}
		}
	})
	return n, err
}

func (s *WeChatPay) settle(r *wechatPayRefund, status string) Notice {
	switch r.status = status; status {
	case "SUCCESS":
		r.succeeded = s.now()
		r.order.payment.Refunded += r.amount
	case "CLOSED":
		r.order.promised -= r.amount
	}
	return s.notify(s.refundNotice(*r))
}
