package sim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// WeChat Pay's calls, as Calls and Refuse name them. Refuse takes an error code.
const (
	WeChatPayNative      = "POST /v3/pay/transactions/native"
	WeChatPayQuery       = "GET /v3/pay/transactions/out-trade-no/{no}"
	WeChatPayClose       = "POST /v3/pay/transactions/out-trade-no/{no}/close"
	WeChatPayRefund      = "POST /v3/refund/domestic/refunds"
	WeChatPayRefundQuery = "GET /v3/refund/domestic/refunds/{no}"
	WeChatPayDownload    = "GET /v3/certificates"
)

// A wechatPayRequest has the fields of every call.
type wechatPayRequest struct {
	AppID       string    `json:"appid"`
	MchID       string    `json:"mchid"`
	Description string    `json:"description"`
	Order       string    `json:"out_trade_no"`
	Trade       string    `json:"transaction_id"`
	Refund      string    `json:"out_refund_no"`
	Reason      string    `json:"reason"`
	Attach      string    `json:"attach"`
	NotifyURL   string    `json:"notify_url"`
	Expires     time.Time `json:"time_expire"`
	Amount      struct {
		Total    int64  `json:"total"`
		Refund   int64  `json:"refund"`
		Currency string `json:"currency"`
	} `json:"amount"`

	number string // from the path
}

// Each call has the fields that its body may have, and returns its reply or an error code.
var wechatPayCalls = map[string]struct {
	fields string
	do     func(*WeChatPay, wechatPayRequest) (wechatObject, string)
}{
	WeChatPayNative:      {"appid mchid description out_trade_no notify_url amount time_expire attach", (*WeChatPay).native},
	WeChatPayQuery:       {"", (*WeChatPay).query},
	WeChatPayClose:       {"mchid", (*WeChatPay).close},
	WeChatPayRefund:      {"out_trade_no transaction_id out_refund_no amount reason notify_url", (*WeChatPay).refund},
	WeChatPayRefundQuery: {"", (*WeChatPay).refundQuery},
	WeChatPayDownload:    {"", (*WeChatPay).download},
}

// Any other code comes with 400.
var wechatPayStatuses = map[string]int{
	"SIGN_ERROR": 401, "OUT_TRADE_NO_USED": 403, "NO_AUTH": 403, "RULE_LIMIT": 403, "TRADE_ERROR": 403, "NOT_ENOUGH": 403,
	"USER_ACCOUNT_ABNORMAL": 403, "ORDER_NOT_EXIST": 404, "RESOURCE_NOT_EXISTS": 404, "FREQUENCY_LIMITED": 429, "SYSTEM_ERROR": 500,
}

func (s *WeChatPay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	routes := http.NewServeMux()
	for call := range wechatPayCalls {
		routes.HandleFunc(call, s.serveCall)
	}
	routes.ServeHTTP(w, r)
}

func (s *WeChatPay) serveCall(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil {
		http.Error(w, "the body is broken or too long", http.StatusBadRequest)
		return
	}
	request := wechatPayRequest{number: r.PathValue("no"), MchID: r.URL.Query().Get("mchid")}
	genuine, flaw := s.authorized(r, body), request.read(r, body, wechatPayCalls[r.Pattern].fields)
	fate, code := s.admit(r, r.Pattern, request.number+request.Order+request.Trade)
	var reply wechatObject
	var terse bool
	s.locked(func() {
		switch terse = s.settings.TerseCodes; {
		case !genuine:
			reply, code = s.invalid("SIGN_ERROR", "Authorization")
		case flaw != "":
			reply, code = s.invalid("PARAM_ERROR", flaw)
		case fate == busyMishap:
			code = "SYSTEM_ERROR"
		case code == "":
			if reply, code = wechatPayCalls[r.Pattern].do(s, request); fate == muddledMishap {
				code = "SYSTEM_ERROR"
			}
		}
	})
	if fate == dropAfter {
		panic(http.ErrAbortHandler)
	}
	if code != "" {
		status := cmp.Or(wechatPayStatuses[code], http.StatusBadRequest)
		if terse {
			code = strings.ReplaceAll(code, "_", "")
		}
		wechatAnswer{status: status, contentType: "application/json", body: `{"code":"` + code + `","message":"请求未能完成"}`}.send(w)
		return
	}
	answer, how := wechatAnswer{status: http.StatusNoContent, contentType: "application/json"}, Genuine
	if reply != nil {
		answer.status, answer.body = http.StatusOK, string(surely(json.Marshal(reply)))
	}
	if fate == badlySigned {
		how = Probe
	}
	maps.Copy(w.Header(), s.seal([]byte(answer.body), r.Header.Get("Wechatpay-Serial") == s.PublicKeyID, how))
	answer.send(w)
}

// invalid records a call that broke the protocol.
func (s *WeChatPay) invalid(code, what string) (wechatObject, string) {
	s.rejected = append(s.rejected, "invalid "+what)
	return nil, code
}

var (
	wechatPayPair         = regexp.MustCompile(`(\w+)="([^"]*)"`)
	wechatPayOrderNumber  = regexp.MustCompile(`^[\w|*-]{6,32}$`)
	wechatPayRefundNumber = regexp.MustCompile(`^[\w|*@-]{1,64}$`)
	wechatPayNull         = regexp.MustCompile(`[^\\]"\s*:\s*null\b`)
)

func (s *WeChatPay) authorized(r *http.Request, body []byte) bool {
	pairs, ok := strings.CutPrefix(r.Header.Get("Authorization"), "WECHATPAY2-SHA256-RSA2048 ")
	given := map[string]string{}
	for _, pair := range wechatPayPair.FindAllStringSubmatch(pairs, -1) {
		given[pair[1]] = pair[2]
	}
	seconds, err := strconv.ParseInt(given["timestamp"], 10, 64)
	var age time.Duration
	s.locked(func() { age = s.now().Sub(time.Unix(seconds, 0)).Abs() })
	message := fmt.Sprintf("%s\n%s\n%s\n%s\n%s\n", r.Method, r.RequestURI, given["timestamp"], given["nonce_str"], body)
	return ok && err == nil && age < 5*time.Minute && given["nonce_str"] != "" && given["mchid"] == s.MchID &&
		given["serial_no"] == wechatPaySerial(s.merchant) && rsaSigned(s.merchant.key, message, given["signature"])
}

// read fills the request, and names what is wrong with its form.
func (request *wechatPayRequest) read(r *http.Request, body []byte, allowed string) (flaw string) {
	if !strings.Contains(r.Header.Get("Accept"), "application/json") {
		return "Accept"
	}
	if r.Method == http.MethodGet {
		return ""
	}
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return "Content-Type"
	}
	var fields map[string]json.RawMessage
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	if json.Unmarshal(body, &fields) != nil || strict.Decode(request) != nil || wechatPayNull.Match(body) {
		return "body"
	}
	for name, value := range fields {
		if !slices.Contains(strings.Fields(allowed), name) || string(value) == `""` {
			return name
		}
	}
	return ""
}

// notifiable takes plain HTTP too, unlike the real service.
func notifiable(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && len(u.Path) > 1 && u.RawQuery == ""
}

func (s *WeChatPay) native(r wechatPayRequest) (wechatObject, string) {
	switch {
	case r.MchID != s.MchID:
		return s.invalid("MCH_NOT_EXISTS", "mchid")
	case r.AppID != s.AppID:
		return s.invalid("APPID_MCHID_NOT_MATCH", "appid")
	case !wechatPayOrderNumber.MatchString(r.Order):
		return s.invalid("PARAM_ERROR", "out_trade_no")
	case r.Description == "" || utf8.RuneCountInString(r.Description) > 127 || len(r.Attach) > 128:
		return s.invalid("PARAM_ERROR", "description or attach")
	case r.Amount.Total <= 0 || cmp.Or(r.Amount.Currency, "CNY") != "CNY":
		return s.invalid("PARAM_ERROR", "amount")
	case !notifiable(r.NotifyURL):
		return s.invalid("PARAM_ERROR", "notify_url")
	}
	const week = 7 * 24 * time.Hour
	o, now := s.orders[r.Order], s.now()
	switch {
	case o == nil:
		o = &wechatPayOrder{number: fmt.Sprintf("42%026d", len(s.orders)+1), state: "NOTPAY", attach: r.Attach, notifyURL: r.NotifyURL}
		o.Bill, o.expires = Bill{Order: r.Order, Subject: r.Description, Amount: r.Amount.Total}, now.Add(week)
		if !r.Expires.IsZero() {
			o.expires = now.Add(min(max(r.Expires.Sub(now), time.Minute), week))
		}
		s.orders[r.Order], s.ordersByTheirs[o.number] = o, o
	case o.state == "CLOSED":
		return nil, "ORDER_CLOSED"
	case o.payment != nil:
		return nil, "ORDER_PAID"
	case o.Amount != r.Amount.Total || o.Subject != r.Description || o.attach != r.Attach || o.notifyURL != r.NotifyURL:
		return nil, "OUT_TRADE_NO_USED"
	}
	o.codes++
	o.At, o.Code = now, "weixin://wxpay/bizpayurl?pr="+wechatHex(9, o.Order, o.codes)
	return wechatObject{"code_url": o.Code}, ""
}

func (s *WeChatPay) query(r wechatPayRequest) (wechatObject, string) {
	switch o := s.orders[r.number]; {
	case r.MchID != s.MchID:
		return s.invalid("PARAM_ERROR", "mchid")
	case o == nil:
		return nil, "ORDER_NOT_EXIST"
	default:
		return o.transaction(s.MchID, s.AppID, o.Amount), ""
	}
}

func (s *WeChatPay) close(r wechatPayRequest) (wechatObject, string) {
	if _, code := s.query(r); code != "" {
		return nil, code
	}
	if s.orders[r.number].payment != nil {
		return nil, "ORDER_PAID"
	}
	s.orders[r.number].state = "CLOSED"
	return nil, ""
}

func (s *WeChatPay) refund(r wechatPayRequest) (wechatObject, string) {
	o, earlier := cmp.Or(s.ordersByTheirs[r.Trade], s.orders[r.Order]), s.refunds[r.Refund]
	switch {
	case !wechatPayRefundNumber.MatchString(r.Refund):
		return s.invalid("PARAM_ERROR", "out_refund_no")
	case r.Amount.Refund <= 0 || r.Amount.Currency != "CNY":
		return s.invalid("PARAM_ERROR", "amount")
	case utf8.RuneCountInString(r.Reason) > 80 || r.NotifyURL != "" && !notifiable(r.NotifyURL):
		return s.invalid("PARAM_ERROR", "reason or notify_url")
	case o == nil || o.payment == nil:
		return nil, "RESOURCE_NOT_EXISTS"
	case r.Amount.Total != o.Amount, earlier != nil && (earlier.order != o || earlier.amount != r.Amount.Refund):
		return s.invalid("INVALID_REQUEST", "refund: it differs from its order, or from an earlier one with its number")
	case earlier != nil:
		return earlier.answer(), ""
	case r.Amount.Refund > o.Amount-o.promised || s.now().After(o.paid.AddDate(1, 0, 0)):
		return nil, "INVALID_REQUEST"
	}
	refund := &wechatPayRefund{
		order: o, number: r.Refund, theirs: fmt.Sprintf("50%027d", len(s.refunds)+1), status: "PROCESSING",
		notifyURL: r.NotifyURL, amount: r.Amount.Refund, created: s.now(),
	}
	s.refunds[r.Refund], o.state, o.promised = refund, "REFUND", o.promised+refund.amount
	answer := refund.answer()
	if !s.settings.HoldRefunds {
		s.settle(refund, "SUCCESS")
	}
	return answer, ""
}

func (r wechatPayRefund) answer() wechatObject {
	object := r.object(r.order.Amount)
	object["status"], object["channel"], object["create_time"] = r.status, "ORIGINAL", r.created.Format(time.RFC3339)
	return object
}

func (s *WeChatPay) refundQuery(r wechatPayRequest) (wechatObject, string) {
	if refund := s.refunds[r.number]; refund != nil {
		return refund.answer(), ""
	}
	return nil, "RESOURCE_NOT_EXISTS"
}

func (s *WeChatPay) download(wechatPayRequest) (wechatObject, string) {
	if s.settings.Keys == WeChatPayPublicKey {
		return nil, "RESOURCE_NOT_EXISTS"
	}
	list := []wechatObject{}
	for _, c := range s.platform {
		if from, until := c.certificate.NotBefore.In(china), c.certificate.NotAfter.In(china); s.now().Before(until) {
			list = append(list, wechatObject{
				"serial_no": wechatPaySerial(c), "effective_time": from.Format(time.RFC3339), "expire_time": until.Format(time.RFC3339),
				"encrypt_certificate": s.encrypt("certificate", []byte(c.pem())),
			})
		}
	}
	return wechatObject{"data": list}, ""
}
