package wechatpay

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/testpay"
)

const (
	v3Key = "0123456789abcdef0123456789abcdef"
	keyID = "PUB_KEY_ID_01"
	paid  = `{"mchid":"1900","appid":"wx1","out_trade_no":"order1","transaction_id":"T1","trade_state":"SUCCESS","amount":{"total":100,"payer_total":90,"currency":"CNY"}}`
)

func config() Config {
	return Config{MchID: "1900", AppID: "wx1", Serial: "5157F", PrivateKey: testpay.Private("merchant"), APIv3Key: v3Key, PublicKeys: map[string]string{keyID: testpay.Public("wechat")}}
}

func sampleHeader(t *testing.T, name string) http.Header {
	var values map[string]string
	if err := json.Unmarshal([]byte(testpay.Sample(t, name)), &values); err != nil {
		t.Fatal(err)
	}
	header := http.Header{}
	for name, value := range values {
		header.Set(name, value)
	}
	return header
}

func TestSampleNotification(t *testing.T) {
	header, body := sampleHeader(t, "wechat-1-notify.headers.json"), testpay.Sample(t, "wechat-1-notify.body.json")
	settings, signedAt := config(), time.Unix(1624523846, 0)
	settings.MchID, settings.AppID = "1234567890", "054aa7d7a2a54ab5898df65bd96f001c"
	settings.PublicKeys["D7CE59D1F522D701"] = testpay.Sample(t, "wechat-1.cert.pem")
	verify := func(skew time.Duration, body string) (pay.Notice, error) {
		c := testpay.Must(New(settings, pay.Env{Transport: testpay.Down, Now: testpay.NewClock(signedAt.Add(skew)).Now}))
		c.config.APIv3Key = "testMchAPIv3Key0" // too short to be configured
		return c.Verify(t.Context(), header, []byte(body))
	}
	if got, err := verify(0, body); got != (pay.Notice{ID: "3119dfba-e649-5eec-ab1e-3412bc4d2e17", Event: "PAYSCORE.USER_OPEN_SERVICE"}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := verify(0, body+"\n"); testpay.Step(err) != pay.StepSignature {
		t.Errorf("with a line end added: %v", err)
	}
	for seconds, want := range map[time.Duration]pay.Step{299: "", -299: "", 300: pay.StepTimestamp, -300: pay.StepTimestamp} {
		if _, err := verify(seconds*time.Second, body); testpay.Step(err) != want {
			t.Errorf("after %d s: %v", seconds, err)
		}
	}
	var envelope struct{ Resource resource }
	_ = json.Unmarshal([]byte(body), &envelope)
	if plain, err := envelope.Resource.open("testMchAPIv3Key0"); string(plain) != testpay.Sample(t, "wechat-1-notify.plaintext.json") {
		t.Errorf("decrypted to %s, %v", plain, err)
	}
}

func TestSampleResponse(t *testing.T) {
	header, body := sampleHeader(t, "wechat-2-response.headers.json"), testpay.Sample(t, "wechat-2-response.body.json")
	settings, now := config(), time.Unix(1722850421, 0)
	settings.PublicKeys[header.Get("Wechatpay-Serial")] = testpay.Sample(t, "wechat-2.pub.pem")
	c := testpay.Must(New(settings, pay.Env{Now: testpay.NewClock(now).Now, Transport: testpay.Provider(func(r *http.Request) (int, http.Header, string) {
		if r.URL.String() != "https://api.mch.weixin.qq.com/v3/pay/transactions/native" {
			t.Errorf("the default address is %s", r.URL)
		}
		return 200, header, body
	})}))
	payment := pay.Payment{OrderID: "order1", Amount: 1, Expires: now.Add(24 * time.Hour), NotifyURL: "https://shop.example/cb/wechatpay"}
	if got, err := c.Begin(t.Context(), payment); got.QR != "weixin://wxpay/bizpayurl?pr=JyC91EIz1" || !got.Expires.Equal(now.Add(2*time.Hour)) {
		t.Errorf("got %+v, %v", got, err)
	}
	body = strings.Replace(body, "Jy", "Xy", 1)
	if _, err := c.Begin(t.Context(), payment); !errors.Is(err, pay.ErrUnknown) {
		t.Errorf("with another code: %v", err)
	}
}

func sealed(key, plain string) string {
	const nonce = "123456789012"
	data := testpay.Must(cipher.NewGCM(testpay.Must(aes.NewCipher([]byte(key))))).Seal(nil, []byte(nonce), []byte(plain), nil)
	return fmt.Sprintf(`{"algorithm":"AEAD_AES_256_GCM","nonce":%q,"ciphertext":%q}`, nonce, base64.StdEncoding.EncodeToString(data))
}

func envelopeOf(resource string) string {
	return `{"event_type":"TRANSACTION.SUCCESS","resource":` + resource + `}`
}

func signedBy(key, serial, body string) http.Header {
	now := fmt.Sprint(time.Now().Unix())
	return http.Header{
		"Wechatpay-Serial": {serial}, "Wechatpay-Timestamp": {now}, "Wechatpay-Nonce": {"n"},
		"Wechatpay-Signature": {testpay.Must(pay.Sign(testpay.Key(key), lines(now, "n", body)))},
	}
}

func TestNotificationsNameTheFailingStep(t *testing.T) {
	c := testpay.Must(New(config(), pay.Env{Transport: testpay.Down}))
	good := envelopeOf(sealed(v3Key, paid))
	changed := func(old, with string) string { return envelopeOf(sealed(v3Key, strings.Replace(paid, old, with, 1))) }
	for body, want := range map[string]pay.Step{
		good: "",
		"[]": pay.StepFormat,
		envelopeOf(sealed(strings.ToUpper(v3Key), paid)): pay.StepDecrypt,
		strings.Replace(good, "123456789012", "1", 1):    pay.StepDecrypt,
		changed(`"mchid":"1900",`, ""):                   pay.StepMerchant,
		changed(`"appid":"wx1",`, ""):                    pay.StepApp,
		changed("CNY", "HKD"):                            pay.StepAmount,
		changed("100", "100.5"):                          pay.StepContent,
		changed("T1", ""):                                pay.StepContent,
	} {
		if _, err := c.Verify(t.Context(), signedBy("wechat", keyID, body), []byte(body)); testpay.Step(err) != want {
			t.Errorf("%s: want %q, got %v", body, want, err)
		}
	}
	for _, test := range []struct {
		name, value string
		want        pay.Step
	}{
		{"Serial", "PUB_KEY_ID_02", pay.StepSerial}, {"Serial", "ABC", pay.StepSerial}, {"Serial", "", pay.StepSignature},
		{"Timestamp", "soon", pay.StepTimestamp}, {"Timestamp", "1099511627775", pay.StepTimestamp},
		{"Signature-Type", "WECHATPAY2-SM2-WITH-SM3", pay.StepSignature}, {"Signature", probePrefix + "AAAA", pay.StepProbe},
	} {
		header := signedBy("wechat", keyID, good)
		header.Set("Wechatpay-"+test.name, test.value)
		if _, err := c.Verify(t.Context(), header, []byte(good)); testpay.Step(err) != test.want {
			t.Errorf("%v: %v", test, err)
		}
	}
	unpaid := changed("SUCCESS", "NOTPAY")
	if got, err := c.Verify(t.Context(), signedBy("wechat", keyID, unpaid), []byte(unpaid)); got.State != pay.Unpaid {
		t.Errorf("the event's name decided: %+v, %v", got, err)
	}
}

func TestMisconfigurationsSayWhatToDo(t *testing.T) {
	for want, change := range map[string]func(*Config){
		"api_v3_key must be the 32":      func(c *Config) { c.APIv3Key += "\n" },
		"serial must be":                 func(c *Config) { c.Serial = keyID },
		"give only one":                  func(c *Config) { c.Cert = "cert.pem" },
		"cert is not the certificate of": func(c *Config) { c.Serial, c.Cert = "", testpay.Certificate{}.Issue("other", "wechat").PEM() },
		"same name as serial":            func(c *Config) { c.PublicKeys["05157f"] = testpay.Public("wechat") },
		"must be named by its id":        func(c *Config) { c.PublicKeys["main"] = testpay.Public("wechat") },
		"needs its whole id":             func(c *Config) { c.PublicKeys["011900000001202501010000"] = testpay.Public("wechat") },
		"holds a private key":            func(c *Config) { c.PublicKeys[keyID] = c.PrivateKey },
		"url must be":                    func(c *Config) { c.URL = "https://pay.example/?key=" + v3Key },
	} {
		settings := config()
		change(&settings)
		if _, err := New(settings, pay.Env{Transport: testpay.Down}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), v3Key) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestADownloadedCertificateIsVerifiedBeforeUse(t *testing.T) {
	platform := testpay.Certificate{}.Issue("platform", "wechat", func(c *x509.Certificate) { c.SerialNumber = big.NewInt(0x0ABC) })
	body := envelopeOf(sealed(v3Key, paid))
	for _, test := range []struct {
		encryptedWith, listedAs, signedBy string
		want                              string
	}{
		{v3Key, "0ABC", "wechat", ""},
		{strings.ToUpper(v3Key), "0ABC", "wechat", "api_v3_key does not decrypt"},
		{v3Key, "0ABD", "wechat", "the serial that it claims"},
		{v3Key, "0ABC", "merchant", "does not verify"},
	} {
		list := fmt.Sprintf(`{"data":[{"serial_no":%q,"encrypt_certificate":%s}]}`, test.listedAs, sealed(test.encryptedWith, platform.PEM()))
		c := testpay.Must(New(config(), pay.Env{Transport: testpay.Provider(func(*http.Request) (int, http.Header, string) {
			return 200, signedBy(test.signedBy, "0ABC", list), list
		})}))
		if _, err := c.Verify(t.Context(), signedBy("wechat", "abc", body), []byte(body)); (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("want %q, got %v", test.want, err)
		}
	}
}

func FuzzMessages(f *testing.F) {
	c := testpay.Must(New(config(), pay.Env{Transport: testpay.Down}))
	f.Add(paid, "TRANSACTION.SUCCESS")
	f.Add(sealed(v3Key, paid), "REFUND.SUCCESS")
	f.Fuzz(func(t *testing.T, body, word string) {
		header := http.Header{"Wechatpay-Serial": {word}, "Wechatpay-Timestamp": {fmt.Sprint(time.Now().Unix())}, "Wechatpay-Nonce": {word}, "Wechatpay-Signature": {body}}
		if _, err := c.Verify(t.Context(), header, []byte(body)); err == nil || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v", err)
		}
		if n, err := c.readNotice(word, []byte(body)); err == nil && n.State == pay.Paid && (n.OrderID == "" || n.TradeNo == "" || n.Amount < 1) {
			t.Errorf("got %+v", n)
		}
		var r resource
		_ = json.Unmarshal([]byte(body), &r)
		if plain, err := r.open(v3Key); err == nil && string(plain) != paid {
			t.Errorf("decrypted to %q", plain)
		}
	})
}
