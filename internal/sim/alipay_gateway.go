package sim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The gateway's methods, as Calls and Refuse name them. Refuse takes a sub_code of 40004, or another code.
const (
	AlipayPrecreate   = "alipay.trade.precreate"
	AlipayPagePay     = "alipay.trade.page.pay"
	AlipayQuery       = "alipay.trade.query"
	AlipayClose       = "alipay.trade.close"
	AlipayRefund      = "alipay.trade.refund"
	AlipayRefundQuery = "alipay.trade.fastpay.refund.query"
	AlipayDownload    = "alipay.open.app.alipaycert.download"
)

const (
	alipayGatewayPath = "/gateway.do"
	alipayCashierPath = "/cashier"
)

// An alipayRequest has the biz_content of every method.
type alipayRequest struct {
	Order       string      `json:"out_trade_no"`
	Trade       string      `json:"trade_no"`
	Amount      json.Number `json:"total_amount"`
	Subject     string      `json:"subject"`
	Product     string      `json:"product_code"`
	Passback    string      `json:"passback_params"`
	ExpiresAt   string      `json:"time_expire"`
	ExpiresIn   string      `json:"timeout_express"`
	Refund      string      `json:"out_request_no"`
	GiveBack    json.Number `json:"refund_amount"`
	Certificate string      `json:"alipay_cert_sn"`

	form url.Values
}

// An alipayAnswer is the inner object of a response. One with no code is a success.
type alipayAnswer map[string]string

var alipayMethods = map[string]func(*Alipay, alipayRequest) alipayAnswer{
	AlipayPrecreate:   (*Alipay).open,
	AlipayPagePay:     (*Alipay).open,
	AlipayQuery:       onAlipayTrade((*Alipay).query),
	AlipayClose:       onAlipayTrade((*Alipay).close),
	AlipayRefund:      onAlipayTrade((*Alipay).refund),
	AlipayRefundQuery: onAlipayTrade((*Alipay).refundQuery),
	AlipayDownload:    (*Alipay).download,
}

func alipayError(code string) alipayAnswer {
	if strings.HasPrefix(code, "ACQ.") {
		return alipayAnswer{"code": "40004", "msg": "Business Failed", "sub_code": code, "sub_msg": "业务处理失败"}
	}
	return alipayAnswer{"code": code, "msg": "Service Currently Unavailable", "sub_code": "isp.unknow-error", "sub_msg": "系统繁忙"}
}

// invalid records a call that broke the protocol.
func (s *Alipay) invalid(what string) alipayAnswer {
	s.rejected = append(s.rejected, "invalid "+what)
	return alipayAnswer{"code": "40002", "msg": "Invalid Arguments", "sub_code": "isv.invalid-" + what, "sub_msg": "参数无效"}
}

func (s *Alipay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
	switch {
	case r.ParseForm() != nil:
		http.Error(w, "the form is broken or too long", http.StatusBadRequest)
	case r.URL.Path == alipayGatewayPath:
		s.serveGateway(w, r)
	case r.URL.Path == alipayCashierPath && r.Method == http.MethodPost:
		_, err := s.Pay(r.Form.Get("order"))
		if err == nil {
			if back := s.wayBack(r.Form.Get("order")); back != "" {
				http.Redirect(w, r, back, http.StatusSeeOther)
				return
			}
		}
		showWallet(w, walletPage{Outcome: paymentOutcome(err)})
	default:
		http.NotFound(w, r)
	}
}

func (s *Alipay) serveGateway(w http.ResponseWriter, r *http.Request) {
	method, request := r.Form.Get("method"), alipayRequest{form: r.Form}
	flaw := s.flaw(r.Form, json.Unmarshal([]byte(r.Form.Get("biz_content")), &request))
	fate, refusal := s.admit(r, method, request.Order+request.Trade)
	var answer alipayAnswer
	var page walletPage
	var gbk bool
	s.locked(func() {
		switch gbk = s.settings.GBK; {
		case flaw != "":
			answer = s.invalid(flaw)
		case refusal != "":
			answer = alipayError(refusal)
		case fate == busyMishap:
			answer = alipayError("20000")
		default:
			if answer = alipayMethods[method](s, request); fate == muddledMishap {
				answer = alipayError("ACQ.SYSTEM_ERROR")
			}
		}
		if method == AlipayPagePay && answer["code"] == "" {
			page.Bills = []walletBill{{s.trades[request.Order].Bill, "alipay", alipayCashierPath}}
		}
	})
	switch {
	case fate == dropAfter:
		panic(http.ErrAbortHandler)
	case method == AlipayPagePay:
		page.Outcome = answer["sub_code"]
		showWallet(w, page)
	case flaw == "method" || flaw == "app-id": // Alipay cannot tell whose key to sign with
		s.respond(w, "error", answer, gbk, false)
	default:
		s.respond(w, strings.ReplaceAll(method, ".", "_"), answer, gbk, fate != badlySigned)
	}
}

// flaw names the first common parameter that is wrong.
func (s *Alipay) flaw(form url.Values, content error) string {
	_, stamp := time.Parse(time.DateTime, form.Get("timestamp"))
	var appSN, rootSN string
	if s.mode == AlipayCertificates {
		appSN, rootSN = alipaySN(s.app), s.rootSN
	}
	for _, check := range []struct {
		name string
		ok   bool
	}{
		{"method", alipayMethods[form.Get("method")] != nil},
		{"app-id", form.Get("app_id") == s.AppID},
		{"format", strings.EqualFold(cmp.Or(form.Get("format"), "JSON"), "JSON")},
		{"charset", strings.EqualFold(form.Get("charset"), "utf-8")},
		{"version", form.Get("version") == "1.0"},
		{"timestamp", stamp == nil},
		{"signature-type", form.Get("sign_type") == "RSA2"},
		{"app-cert-sn", form.Get("app_cert_sn") == appSN},
		{"alipay-root-cert-sn", form.Get("alipay_root_cert_sn") == rootSN},
		{"signature", rsaSigned(s.app.key, alipayContent(form, func(name string) bool { return form.Get(name) == "" }), form.Get("sign"))},
		{"biz-content", content == nil},
	} {
		if !check.ok {
			return check.name
		}
	}
	return ""
}

// respond escapes slashes as Alipay does, so a merchant that encodes the object again gets other bytes.
func (s *Alipay) respond(w http.ResponseWriter, name string, answer alipayAnswer, gbk, signed bool) {
	failed, charset := answer["code"] != "", "utf-8"
	if !failed {
		answer["code"], answer["msg"] = "10000", "Success"
	}
	inner := strings.ReplaceAll(string(surely(json.Marshal(answer))), "/", `\/`)
	if failed && gbk {
		inner, charset = inGBK(inner), "GBK"
	}
	body := `{"` + name + `_response":` + inner
	if signer := s.signer(); signed {
		if s.mode == AlipayCertificates {
			body += `,"alipay_cert_sn":"` + alipaySN(signer) + `"`
		}
		body += `,"sign":"` + rsaSign(signer.key, inner) + `"`
	}
	wechatAnswer{contentType: "text/html;charset=" + charset, body: body + "}"}.send(w)
}

var (
	alipayNumber  = regexp.MustCompile(`^\w{1,64}$`)
	alipayAmount  = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,2}))?$`)
	alipayTimeout = regexp.MustCompile(`^([1-9]\d{0,4})([mhd])$`)
)

// alipayFen returns 0 for an amount that is not valid.
func alipayFen(amount json.Number) int64 {
	parts := alipayAmount.FindStringSubmatch(string(amount))
	if parts == nil {
		return 0
	}
	if fen := surely(strconv.ParseInt(parts[1]+(parts[2] + "00")[:2], 10, 64)); fen <= 100_000_000_00 {
		return fen
	}
	return 0
}

func (r alipayRequest) expiry(now time.Time) (at time.Time, ok bool) {
	const longest = 15 * 24 * time.Hour
	switch parts := alipayTimeout.FindStringSubmatch(r.ExpiresIn); {
	case r.ExpiresAt != "":
		at, err := time.ParseInLocation(time.DateTime, r.ExpiresAt, china)
		return at, err == nil
	case r.ExpiresIn == "1c":
		return time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, china), true
	case parts != nil:
		life := time.Duration(surely(strconv.Atoi(parts[1]))) * map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}[parts[2]]
		return now.Add(life), life <= longest
	}
	return now.Add(longest), r.ExpiresIn == ""
}

// open makes a code or a cashier's page, and no trade yet.
func (s *Alipay) open(r alipayRequest) alipayAnswer {
	amount, now := alipayFen(r.Amount), s.now()
	expires, ok := r.expiry(now)
	switch {
	case !alipayNumber.MatchString(r.Order):
		return s.invalid("out-trade-no")
	case amount == 0:
		return s.invalid("total-amount")
	case r.Subject == "":
		return s.invalid("subject")
	case !ok:
		return s.invalid("expiry")
	case (r.form.Get("method") == AlipayPagePay) != (r.Product == "FAST_INSTANT_TRADE_PAY"):
		return s.invalid("product-code")
	}
	t := s.trades[r.Order]
	if t == nil {
		t = &alipayTrade{number: fmt.Sprintf("%s22%018d", now.Format("20060102"), len(s.trades)+1), refunds: map[string]int64{}}
		t.Bill = Bill{Order: r.Order, Subject: r.Subject, Amount: amount, Code: cmp.Or(s.settings.CodeHost, "https://qr.alipay.com") + "/bax" + wechatHex(21, r.Order)}
		s.trades[r.Order], s.tradesByTheirs[t.number] = t, t
	}
	switch s.payable(t); {
	case t.status == alipayClosed:
		return alipayError("ACQ.TRADE_HAS_CLOSE")
	case t.payment != nil:
		return alipayError("ACQ.TRADE_HAS_SUCCESS")
	case t.Amount != amount || t.Subject != r.Subject:
		return alipayError("ACQ.CONTEXT_INCONSISTENT")
	}
	t.At, t.expires, t.passback, t.notifyURL, t.returnURL = now, expires, r.Passback, r.form.Get("notify_url"), r.form.Get("return_url")
	return alipayAnswer{"out_trade_no": t.Order, "qr_code": t.Code}
}

// onAlipayTrade finds a method's trade, and adds its numbers to a success.
func onAlipayTrade(method func(*Alipay, *alipayTrade, alipayRequest) alipayAnswer) func(*Alipay, alipayRequest) alipayAnswer {
	return func(s *Alipay, r alipayRequest) alipayAnswer {
		t := s.trades[r.Order]
		if r.Trade != "" {
			t = s.tradesByTheirs[r.Trade]
		} else if r.Order == "" {
			return s.invalid("out-trade-no")
		}
		if t == nil || t.status == alipayUnscanned {
			return alipayError("ACQ.TRADE_NOT_EXIST")
		}
		s.payable(t)
		answer := method(s, t, r)
		if answer["code"] == "" {
			answer["out_trade_no"], answer["trade_no"] = t.Order, t.number
		}
		return answer
	}
}

func (s *Alipay) query(t *alipayTrade, _ alipayRequest) alipayAnswer {
	answer := alipayAnswer{"trade_status": t.status, "total_amount": s.amount(t.Amount), "buyer_pay_amount": "0.00"}
	if t.payment != nil {
		answer["buyer_pay_amount"], answer["send_pay_date"] = yuan(lessCoupon(t.Amount)), t.paid.Format(time.DateTime)
	}
	return answer
}

func (s *Alipay) close(t *alipayTrade, _ alipayRequest) alipayAnswer {
	if t.status != alipayWaiting {
		return alipayError("ACQ.TRADE_STATUS_ERROR")
	}
	s.closeUnpaid(t)
	return alipayAnswer{}
}

func (s *Alipay) refund(t *alipayTrade, r alipayRequest) alipayAnswer {
	number, amount := cmp.Or(r.Refund, t.Order), alipayFen(r.GiveBack)
	switch earlier, repeated := t.refunds[number]; {
	case len(number) > 64:
		return s.invalid("out-request-no")
	case repeated && earlier != amount:
		return alipayError("ACQ.DISCORDANT_REPEAT_REQUEST")
	case repeated:
		return alipayAnswer{"fund_change": "N", "refund_fee": yuan(t.payment.Refunded)}
	case r.Refund == "" && amount != t.Amount:
		return alipayError("ACQ.REFUND_AMT_NOT_EQUAL_TOTAL")
	}
	if code := s.giveBack(t, number, amount); code != "" {
		return alipayError(code)
	}
	answer := alipayAnswer{"refund_fee": yuan(t.payment.Refunded)}
	if !s.settings.QuietRefunds {
		answer["fund_change"] = "Y"
	}
	return answer
}

// refundQuery succeeds, with no refund_status, for a refund that never was.
func (s *Alipay) refundQuery(t *alipayTrade, r alipayRequest) alipayAnswer {
	if r.Refund == "" {
		return s.invalid("out-request-no")
	}
	amount, ok := t.refunds[r.Refund]
	if !ok {
		return alipayAnswer{}
	}
	return alipayAnswer{"out_request_no": r.Refund, "refund_status": "REFUND_SUCCESS", "refund_amount": yuan(amount), "total_amount": yuan(t.Amount)}
}

func (s *Alipay) download(r alipayRequest) alipayAnswer {
	for _, c := range s.platform {
		if s.mode == AlipayCertificates && alipaySN(c) == r.Certificate {
			return alipayAnswer{"alipay_cert_content": base64.StdEncoding.EncodeToString([]byte(c.pem() + s.issuer.pem()))}
		}
	}
	return alipayAnswer{"code": "40004", "msg": "Business Failed", "sub_code": "CERT_NOT_EXIST", "sub_msg": "证书不存在"}
}
