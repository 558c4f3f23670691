package sim

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// askWeChatPay signs body, and sends it with tail added.
func askWeChatPay(s *WeChatPay, call, number, body, tail string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(strings.Replace(call, "{no}", number, 1), " ")
	if call == WeChatPayQuery {
		path += "?mchid=" + s.MchID
	}
	now := time.Now().Unix()
	request, answer := httptest.NewRequest(method, path, strings.NewReader(body+tail)), httptest.NewRecorder()
	request.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}, "Authorization": {fmt.Sprintf(
		`WECHATPAY2-SHA256-RSA2048 mchid="%s",nonce_str="n",timestamp="%d",serial_no="%s",signature="%s"`,
		s.MchID, now, wechatPaySerial(s.merchant), rsaSign(s.merchant.key, fmt.Sprintf("%s\n%s\n%d\nn\n%s\n", method, path, now, body)))}}
	s.ServeHTTP(answer, request)
	return answer
}

func nativeOrder(s *WeChatPay, order, notifyURL string) string {
	return fmt.Sprintf(`{"appid":%q,"mchid":%q,"description":"茶","out_trade_no":%q,"notify_url":%q,"amount":{"total":100}}`, s.AppID, s.MchID, order, notifyURL)
}

func TestWeChatPayFollowsAnOrder(t *testing.T) {
	s := NewWeChatPay(WeChatPayPublicKey)
	s.Set(func(c *WeChatPaySettings) { c.HoldRefunds = true })
	expect := func(call, body string, status int, want string) {
		t.Helper()
		if answer := askWeChatPay(s, call, "order_1", body, ""); answer.Code != status || !strings.Contains(answer.Body.String(), want) {
			t.Errorf("%s %s: got %d %s", call, body, answer.Code, answer.Body)
		}
	}
	order, merchant := nativeOrder(s, "order_1", "http://127.0.0.1/cb"), `{"mchid":"`+s.MchID+`"}`
	expect(WeChatPayQuery, "", 404, "ORDER_NOT_EXIST")
	expect(WeChatPayDownload, "", 404, "RESOURCE_NOT_EXISTS")
	expect(WeChatPayNative, order, 200, "weixin://")
	first := s.Bills()[0].Code
	expect(WeChatPayNative, order, 200, "weixin://")
	expect(WeChatPayNative, strings.Replace(order, ":100", ":101", 1), 403, "OUT_TRADE_NO_USED")
	if _, err := s.PayCode("order_1", first); !errors.Is(err, ErrNoCode) {
		t.Errorf("paying the replaced code: %v", err)
	}
	surely(s.Pay("order_1"))
	expect(WeChatPayClose, merchant, 400, "ORDER_PAID")
	const refund = `{"out_trade_no":"order_1","out_refund_no":"order_1","amount":{"refund":100,"total":100,"currency":"CNY"}}`
	s.Refuse(WeChatPayRefund, "FREQUENCY_LIMITED")
	expect(WeChatPayRefund, refund, 429, "FREQUENCY_LIMITED")
	expect(WeChatPayRefund, refund, 200, "PROCESSING")
	expect(WeChatPayRefund, strings.Replace(refund, `refund_no":"order_1`, `refund_no":"other`, 1), 400, "INVALID_REQUEST")
	surely(s.SettleRefund("order_1", "ABNORMAL"))
	expect(WeChatPayRefundQuery, "", 200, "ABNORMAL")
	before := s.Ledger()[0].Refunded
	surely(s.SettleRefund("order_1", "SUCCESS"))
	expect(WeChatPayRefund, refund, 200, `"SUCCESS"`)
	expect(WeChatPayQuery, "", 200, `"REFUND"`)
	got := events(s.Notices("order_1"))
	if !slices.Equal(got, []string{"TRANSACTION.SUCCESS", "REFUND.ABNORMAL", "REFUND.SUCCESS"}) || before != 0 || s.Ledger()[0].Refunded != 100 || s.Rejected() != nil {
		t.Errorf("notified %v, with the ledger %v and %v", got, s.Ledger(), s.Rejected())
	}
}

func TestWeChatPayRefusesWhatBreaksTheProtocol(t *testing.T) {
	s := NewWeChatPay(WeChatPayPublicKey)
	good := nativeOrder(s, "order_1", "http://127.0.0.1/cb")
	if answer := askWeChatPay(s, WeChatPayNative, "", good, " "); answer.Code != http.StatusUnauthorized {
		t.Errorf("a changed body got %d", answer.Code)
	}
	for _, body := range []string{
		nativeOrder(s, "short", "http://127.0.0.1/cb"), nativeOrder(s, "order_1", "http://127.0.0.1/cb?a=b"),
		`{"attach":null,` + good[1:], `{"reason":"of another call",` + good[1:], strings.Replace(good, `"total"`, `"sum":1,"total"`, 1),
	} {
		if answer := askWeChatPay(s, WeChatPayNative, "", body, ""); !strings.Contains(answer.Body.String(), "PARAM_ERROR") {
			t.Errorf("%s got %s", body, answer.Body)
		}
	}
}

func TestWeChatPayNotifiesUnderBothKindsOfKey(t *testing.T) {
	s := NewWeChatPay(WeChatPayBoth)
	s.Rotate(time.Hour)
	askWeChatPay(s, WeChatPayNative, "", nativeOrder(s, "order_1", "http://127.0.0.1/cb"), "")
	notice := surely(s.Pay("order_1"))
	for _, preferPublicKey := range []bool{false, true} {
		key, serial := s.signer(preferPublicKey)
		header, body := notice.Message()
		signed := header.Get("Wechatpay-Timestamp") + "\n" + header.Get("Wechatpay-Nonce") + "\n" + string(body) + "\n"
		if header.Get("Wechatpay-Serial") != serial || !rsaSigned(key, signed, header.Get("Wechatpay-Signature")) {
			t.Errorf("it is not signed by %s: %v", serial, header)
		}
		var envelope struct{ Resource map[string]string }
		err := json.Unmarshal(body, &envelope)
		r, gcm := envelope.Resource, surely(cipher.NewGCM(surely(aes.NewCipher([]byte(s.APIv3Key)))))
		plain, err2 := gcm.Open(nil, []byte(r["nonce"]), surely(base64.StdEncoding.DecodeString(r["ciphertext"])), []byte(r["associated_data"]))
		if err := errors.Join(err, err2); err != nil || !strings.Contains(string(plain), `"payer_total":90,"total":100`) {
			t.Errorf("it says %s: %v", plain, err)
		}
	}
	if list := askWeChatPay(s, WeChatPayDownload, "", "", "").Body.String(); strings.Count(list, "serial_no") != 2 {
		t.Errorf("the certificates are %s", list)
	}
}

func TestFaultsFollowTheirSeed(t *testing.T) {
	statuses := func(seed uint64) (all []int) {
		s := NewWeChatPay(WeChatPayPublicKey)
		s.SetFaults(PayFaults{Seed: seed, Busy: 0.5})
		for range 16 {
			all = append(all, askWeChatPay(s, WeChatPayQuery, "order_1", "", "").Code)
		}
		return all
	}
	if first := statuses(1); !slices.Equal(first, statuses(1)) || slices.Equal(first, statuses(2)) {
		t.Errorf("seed 1 gave %v", first)
	}
}

func TestCourierRepeatsForgesAndRetries(t *testing.T) {
	var tries atomic.Int64
	merchant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) == 2 {
			w.WriteHeader(http.StatusAccepted) // which is no receipt
		}
	}))
	defer merchant.Close()
	s, courier := NewWeChatPay(WeChatPayPublicKey), NewCourier(CourierSettings{Triple: 1, Forged: 1, Retries: []time.Duration{0}})
	defer courier.Close()
	s.OnNotice(courier.Deliver)
	askWeChatPay(s, WeChatPayNative, "", nativeOrder(s, "order_1", merchant.URL+"/cb"), "")
	surely(s.Pay("order_1"))
	courier.sending.Wait()
	if got := courier.Counts(); tries.Load() != 5 || got != (CourierCounts{Notices: 1, Repeats: 2, Forged: 1, ForgeriesAccepted: 1}) {
		t.Errorf("%d tries, and %+v", tries.Load(), got)
	}
}
