package sim

import (
	"crypto/md5"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"time"
)

// AlipayMode is how a merchant and Alipay know each other's keys.
type AlipayMode int

// The modes.
const (
	AlipayPublicKey AlipayMode = iota
	AlipayCertificates
)

// The states of a trade. There is none until the buyer has scanned the code.
const (
	alipayUnscanned = ""
	alipayWaiting   = "WAIT_BUYER_PAY"
	alipayPaid      = "TRADE_SUCCESS"
	alipayFinished  = "TRADE_FINISHED"
	alipayClosed    = "TRADE_CLOSED"
)

// Alipay is the gateway, with one merchant and any number of buyers. It is safe for concurrent use.
type Alipay struct {
	till
	AppID, SellerID string

	mode                   AlipayMode
	settings               AlipaySettings
	issuer, app            credential
	rootBundle, rootSN     string
	platform               []credential // the last one signs
	trades, tradesByTheirs map[string]*alipayTrade
}

// AlipaySettings are the points on which the real gateway varies, or its behaviour is not known.
type AlipaySettings struct {
	Now           func() time.Time // replaces the clock
	CodeHost      string           // where QR codes lead, in place of https://qr.alipay.com
	GBK           bool             // notifications and the text of errors are in GBK
	NotifyScans   bool             // WAIT_BUYER_PAY is notified
	NoRefunds     bool             // a payment goes straight to TRADE_FINISHED
	IgnoreExpiry  bool             // a code that was not scanned is good for two hours, whatever its order said
	ShortAmounts  bool             // whole amounts are written as 20, and not 20.00
	ZeroRefundFee bool             // a payment's notification has refund_fee=0.00
	OddFields     bool             // notifications have an empty field, and one that no document names
	QuietRefunds  bool             // a refund that moved money has no fund_change
}

type alipayTrade struct {
	Bill
	number, status, passback string
	notifyURL, returnURL     string
	expires                  time.Time
	scanned, paid, closed    time.Time
	payment                  *Payment
	refunds                  map[string]int64
}

// NewAlipay returns a gateway with no trades.
func NewAlipay(mode AlipayMode) *Alipay {
	s := &Alipay{
		till: newTill(), AppID: "2021000000000001", SellerID: "2088000000000001", mode: mode, settings: AlipaySettings{Now: time.Now},
		trades: map[string]*alipayTrade{}, tradesByTheirs: map[string]*alipayTrade{},
	}
	authority := func(name string) pkix.Name {
		return alipayName("Simulated Financial", "Certification Authority", "Simulated Financial Certification Authority "+name)
	}
	root, otherRoot := newAuthority(nil, "root", authority("R1")), newAuthority(nil, "issuer", authority("R2"))
	ecdsaRoot, sm2Root := curveRoots(authority("E1"))
	s.rootBundle, s.rootSN = sm2Root+"\n"+root.pem()+"\n"+ecdsaRoot+"\n"+otherRoot.pem(), alipaySN(root)+"_"+alipaySN(otherRoot)
	s.issuer = newAuthority(&root, "issuer", authority("Class 2 R1"))
	s.app = s.issuer.certify("merchant", certificateTemplate(alipayName("示例商店", "Alipay", s.SellerID+"-"+s.AppID), certificateLife))
	s.Rotate(certificateLife)
	return s
}

func alipayName(organization, unit, name string) pkix.Name {
	return pkix.Name{Country: []string{"CN"}, Organization: []string{organization}, OrganizationalUnit: []string{unit}, CommonName: name}
}

func alipaySN(c credential) string {
	by := c.certificate.Issuer
	sum := md5.Sum(fmt.Appendf(nil, "CN=%s,OU=%s,O=%s,C=%s%d", by.CommonName, by.OrganizationalUnit[0], by.Organization[0], by.Country[0], c.certificate.SerialNumber))
	return hex.EncodeToString(sum[:])
}

// Rotate has Alipay sign with a new key, whose certificate lasts for life. A merchant learns of it from
// the files that Config writes next, or in certificate mode from the next answer.
func (s *Alipay) Rotate(life time.Duration) {
	s.locked(func() {
		subject := alipayName("示例商店", "Alipay", "支付宝(中国)网络技术有限公司-"+s.SellerID)
		s.platform = append(s.platform, s.issuer.certify(fmt.Sprint("alipay ", len(s.platform)), certificateTemplate(subject, life)))
	})
}

func (s *Alipay) signer() (c credential) {
	s.locked(func() { c = s.platform[len(s.platform)-1] })
	return c
}

// Config implements [PayChannel]. In public-key mode the keys are bare, as Alipay's console shows them.
func (s *Alipay) Config(folder, url string) (string, error) {
	files, signer := keyFiles{folder: folder}, s.signer()
	var keys string
	if s.mode == AlipayCertificates {
		keys = fmt.Sprintf("alipay_key: %q, app_cert: %q, root_cert: %q", files.write("alipayCertPublicKey_RSA2.crt", signer.pem()+s.issuer.pem()),
			files.write("appCertPublicKey.crt", s.app.pem()), files.write("alipayRootCert.crt", s.rootBundle))
	} else {
		keys = fmt.Sprintf("alipay_key: %q", files.write("alipayPublicKey_RSA2.txt", base64.StdEncoding.EncodeToString(publicDER(signer.key))))
	}
	private := files.write("alipay-app.pem", privatePEM(s.app.key))
	return fmt.Sprintf("{app_id: %q, seller_id: %q, private_key: %q, %s, gateway: %q}", s.AppID, s.SellerID, private, keys, url+alipayGatewayPath), files.err
}

// Set changes the settings.
func (s *Alipay) Set(change func(*AlipaySettings)) { s.locked(func() { change(&s.settings) }) }

func (s *Alipay) now() time.Time { return s.settings.Now().In(china) }

// Bills implements [PayChannel].
func (s *Alipay) Bills() (bills []Bill) {
	s.locked(func() {
		for _, t := range s.trades {
			if s.payable(t) {
				bills = append(bills, t.Bill)
			}
		}
	})
	return newestFirst(bills)
}

// payable first closes a trade whose time is up.
func (s *Alipay) payable(t *alipayTrade) bool {
	now := s.now()
	if t.status == alipayWaiting && !now.Before(t.expires) {
		s.closeUnpaid(t)
	}
	fresh := now.Sub(t.At) < 2*time.Hour && (s.settings.IgnoreExpiry || now.Before(t.expires))
	return t.status == alipayWaiting || t.status == alipayUnscanned && fresh
}

func (s *Alipay) closeUnpaid(t *alipayTrade) {
	t.status, t.closed = alipayClosed, s.now()
	s.notify(s.notice(t, ""))
}

// change does something to a trade, under the lock.
func (s *Alipay) change(order string, do func(*alipayTrade) (Notice, error)) (n Notice, err error) {
	err = ErrNoCode
	s.locked(func() {
		if t := s.trades[order]; t != nil {
			n, err = do(t)
		}
	})
	return n, err
}

// Scan has a buyer open the order's code, which makes the trade.
func (s *Alipay) Scan(order string) error {
	_, err := s.change(order, func(t *alipayTrade) (Notice, error) { return Notice{}, s.scan(t) })
	return err
}

func (s *Alipay) scan(t *alipayTrade) error {
	if !s.payable(t) {
		return ErrNotPayable
	}
	if t.status == alipayUnscanned {
		if t.status, t.scanned = alipayWaiting, s.now(); s.settings.IgnoreExpiry {
			t.expires = t.At.Add(2 * time.Hour)
		}
		if s.settings.NotifyScans {
			s.notify(s.notice(t, ""))
		}
	}
	return nil
}

// Pay implements [PayChannel]. A code that nobody had scanned can be paid even after the merchant tried to close it.
func (s *Alipay) Pay(order string) (Notice, error) {
	return s.change(order, func(t *alipayTrade) (Notice, error) {
		if err := s.scan(t); err != nil {
			return Notice{}, err
		}
		t.status, t.paid, t.payment = alipayPaid, s.now(), &Payment{Channel: "alipay", Order: order, Trade: t.number, Amount: t.Amount}
		if s.payments = append(s.payments, t.payment); s.settings.NoRefunds {
			t.status = alipayFinished
		}
		return s.notify(s.notice(t, "")), nil
	})
}

// Finish ends a paid trade's time for refunds, as happens months later.
func (s *Alipay) Finish(order string) (Notice, error) {
	return s.change(order, func(t *alipayTrade) (Notice, error) {
		if t.status != alipayPaid {
			return Notice{}, fmt.Errorf("the trade is %q", t.status)
		}
		t.status, t.closed = alipayFinished, s.now()
		return s.notify(s.notice(t, "")), nil
	})
}

// Refund gives money back as a person would in Alipay's own console, unasked by the merchant's system.
func (s *Alipay) Refund(order string, fen int64) (Notice, error) {
	return s.change(order, func(t *alipayTrade) (Notice, error) {
		if code := s.giveBack(t, fmt.Sprint("console_", len(t.refunds)), fen); code != "" {
			return Notice{}, fmt.Errorf("the refund was refused with %s", code)
		}
		return s.notices[order][len(s.notices[order])-1], nil
	})
}

// giveBack returns a sub_code, or nothing if the money moved.
func (s *Alipay) giveBack(t *alipayTrade, number string, fen int64) string {
	switch {
	case t.status == alipayFinished:
		return "ACQ.TRADE_HAS_FINISHED"
	case t.status != alipayPaid:
		return "ACQ.TRADE_STATUS_ERROR"
	case fen <= 0 || fen > t.Amount-t.payment.Refunded:
		return "ACQ.REASON_TRADE_REFUND_FEE_ERR"
	}
	t.refunds[number] = fen
	if t.payment.Refunded += fen; t.payment.Refunded == t.Amount {
		t.status, t.closed = alipayClosed, s.now()
	}
	s.notify(s.notice(t, number))
	return ""
}

// Forge implements [PayChannel].
func (s *Alipay) Forge(order string, how Forgery) (Notice, error) {
	return s.change(order, func(t *alipayTrade) (Notice, error) {
		pretended := *t
		pretended.status, pretended.scanned, pretended.paid, pretended.closed = alipayPaid, s.now(), s.now(), time.Time{}
		n := s.notice(&pretended, "")
		n.Forgery = how
		return n, nil
	})
}
