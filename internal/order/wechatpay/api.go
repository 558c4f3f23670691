package wechatpay

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/order/pay"
)

const (
	scheme      = "WECHATPAY2-SHA256-RSA2048"
	probePrefix = "WECHATPAY/SIGNTEST/"
	maxSkew     = 300 * time.Second
)

// lines returns what is signed: each part, and a line end after it.
func lines(parts ...string) []byte { return []byte(strings.Join(parts, "\n") + "\n") }

// verify checks the signature of a notification or an answer. platform finds a
// certificate that the configuration lacks. The error is a [*pay.Rejection].
func (c *Channel) verify(ctx context.Context, header http.Header, body []byte, platform func(serial string) (*x509.Certificate, error)) error {
	signature, serial := header.Get("Wechatpay-Signature"), header.Get("Wechatpay-Serial")
	timestamp, nonce := header.Get("Wechatpay-Timestamp"), header.Get("Wechatpay-Nonce")
	seconds, err := strconv.ParseUint(timestamp, 10, 40)
	skew := c.env.Time().Sub(time.Unix(int64(seconds), 0)).Abs()
	switch kind := header.Get("Wechatpay-Signature-Type"); {
	case strings.HasPrefix(signature, probePrefix):
		return pay.Reject(pay.StepProbe, "WeChat Pay is testing that a wrong signature is refused")
	case signature == "" || serial == "" || nonce == "" || timestamp == "":
		return pay.Reject(pay.StepSignature, "a Wechatpay-Signature, -Serial, -Nonce or -Timestamp header is missing: a proxy may be dropping it")
	case kind != "" && kind != scheme:
		return pay.Reject(pay.StepSignature, "Wechatpay-Signature-Type must be %s", scheme)
	case err != nil:
		return pay.Reject(pay.StepTimestamp, "Wechatpay-Timestamp is not a number of seconds")
	case skew >= maxSkew:
		return pay.Reject(pay.StepTimestamp, "it is %s from now, and must be under %s: a replay, or the database's clock is wrong", skew.Truncate(time.Second), maxSkew)
	}
	message := lines(timestamp, nonce, string(body))
	var valid bool
	if key := c.findConfigured(ctx, serial); key != nil {
		valid = pay.Signed(key, message, signature)
	} else if !hexadecimal.MatchString(serial) {
		return pay.Reject(pay.StepSerial, "%.80q is not in public_keys: add that key from WeChat Pay's console", serial)
	} else if certificate, err := platform(serial); err != nil {
		return pay.Reject(pay.StepSerial, "certificate %s: %v", serial, err)
	} else {
		valid = pay.Signed(certificate.PublicKey, message, signature)
	}
	if !valid {
		return pay.Reject(pay.StepSignature, "key %s does not verify it: the message is forged, or a proxy changed the body, or the key's file is wrong", serial)
	}
	return nil
}

// call makes a request, verifies the answer, and decodes it into result unless that is nil.
func (c *Channel) call(ctx context.Context, call, method, path string, content, result any) error {
	var body []byte
	if content != nil {
		body, _ = json.Marshal(content) // strings and numbers always can be
	}
	answer, err := c.exchange(ctx, call, method, path, body)
	if err != nil {
		return err
	}
	err = c.verify(ctx, answer.Header, answer.Body, func(serial string) (*x509.Certificate, error) {
		return c.downloaded.ForAnswer(ctx, serial, named(serial))
	})
	if err != nil {
		return unverified(call, err)
	} else if result == nil {
		return nil
	}
	return decode(call, answer.Body, result)
}

func unverified(call string, err error) error {
	return pay.Fail(call, pay.ErrUnknown, "the answer's %v", err)
}

func decode(call string, body []byte, result any) error {
	if err := json.Unmarshal(body, result); err != nil {
		return pay.Fail(call, pay.ErrUnknown, "read the answer: %v", err)
	}
	return nil
}

var staleSerial = pay.Trouble{
	Field:   section + ".serial",
	Text:    "private_key has changed, and WeChat Pay refuses it with the old serial. The key from before stays in use. Set the new serial, or cert in its place, and restart.",
	Chinese: "private_key 已更换，但 serial 仍是旧的，微信支付拒绝了新密钥。仍在使用原来的密钥。请填写新的 serial（或改用 cert）后重启。",
}

// exchange returns a 2xx answer that is not yet verified.
func (c *Channel) exchange(ctx context.Context, call, method, path string, body []byte) (pay.Answer, error) {
	answer, err := c.send(ctx, c.merchant.Get(ctx), call, method, path, body)
	// A new key has a new serial, and the one in the configuration cannot change with the file.
	if old := c.merchant.Previous(); old != nil && c.config.Cert == "" && hasCode(err, "SIGN_ERROR") {
		if answer, err = c.send(ctx, *old, call, method, path, body); !hasCode(err, "SIGN_ERROR") && c.reminders.AllowN(c.env.Time(), 1) {
			c.env.Raise(ctx, staleSerial)
		}
	}
	return answer, err
}

func (c *Channel) send(ctx context.Context, s signer, call, method, path string, body []byte) (pay.Answer, error) {
	timestamp, nonce := strconv.FormatInt(c.env.Time().Unix(), 10), rand.Text()
	signature, err := pay.Sign(s.key, lines(method, path, timestamp, nonce, string(body)))
	if err != nil {
		return pay.Answer{}, pay.Fail(call, pay.ErrRefused, "sign the request: %v", err)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.config.URL+path, bytes.NewReader(body))
	if err != nil {
		return pay.Answer{}, pay.Fail(call, pay.ErrRefused, "%v", err)
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", fmt.Sprintf(`%s mchid="%s",nonce_str="%s",timestamp="%s",serial_no="%s",signature="%s"`,
		scheme, c.config.MchID, nonce, timestamp, s.serial, signature))
	if c.preferred != "" {
		request.Header.Set("Wechatpay-Serial", c.preferred)
	}
	answer, err := c.env.Send(call, request)
	if err != nil || answer.Status/100 == 2 {
		return answer, err
	}
	return answer, readFailure(call, answer)
}

// readFailure reads an error, which WeChat Pay need not sign. So no error is ever taken as proof of payment.
func readFailure(call string, answer pay.Answer) error {
	var body struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	if json.Unmarshal(answer.Body, &body) != nil || body.Code == "" {
		return pay.Fail(call, pay.ErrUnknown, "HTTP %d, with a body that is not WeChat Pay's", answer.Status)
	}
	err := &pay.Error{Call: call, Outcome: pay.ErrRefused, Code: pay.Clean(body.Code, 64), Detail: body.Message}
	switch {
	case answer.Status/100 != 4, hasCode(err, "SYSTEM_ERROR"):
		err.Outcome = pay.ErrUnknown
	case answer.Status == http.StatusTooManyRequests, hasCode(err, "FREQUENCY_LIMITED"), hasCode(err, "NOT_ENOUGH"):
		err.Outcome = pay.ErrLater
	case hasCode(err, "ORDER_PAID"):
		err.Outcome = pay.ErrPaid
	case hasCode(err, "ORDER_CLOSED"):
		err.Outcome = pay.ErrClosed
	}
	return err
}

// hasCode ignores underscores, which WeChat Pay sometimes leaves out.
func hasCode(err error, code string) bool {
	return strings.ReplaceAll(pay.Code(err), "_", "") == strings.ReplaceAll(code, "_", "")
}
