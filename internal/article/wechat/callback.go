package wechat

import (
	"crypto/sha1"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// The errors of callbacks.
var (
	// ErrSignature is returned for a request that WeChat did not sign.
	ErrSignature = errors.New("the callback's signature is wrong")
	// ErrBodyTooLarge is returned for a body over [MaxCallback].
	ErrBodyTooLarge = errors.New("the callback's body is over 256 KiB")
	// ErrUnreadable is returned for a body that cannot be received, decrypted or parsed.
	ErrUnreadable = errors.New("the callback's body is unreadable")
)

// MaxCallback is the limit in bytes on a callback's body, and on a reply to it.
const MaxCallback = 256 << 10

// CallbackOptions are an account's callback settings. Plain mode needs only Token.
type CallbackOptions struct {
	Token, AppID           string
	AESKey, PreviousAESKey string
}

// Callback checks and reads what WeChat sends to an account's callback URL, in any mode.
// It does not check a request's age: a replayed event has the same Event.Key.
type Callback struct {
	token, appID string
	keys         []aesKey
}

// NewCallback fails on an empty token, a malformed key, or a key without an AppID.
func NewCallback(options CallbackOptions) (*Callback, error) {
	if options.Token == "" {
		return nil, errors.New("callbacks need a token")
	}
	c := &Callback{token: options.Token, appID: options.AppID}
	for _, encoded := range []string{options.AESKey, options.PreviousAESKey} {
		if encoded == "" {
			continue
		}
		key, err := parseAESKey(encoded)
		if err != nil {
			return nil, err
		}
		c.keys = append(c.keys, key)
	}
	if c.keys != nil && c.appID == "" {
		return nil, errors.New("an AES key needs the account's AppID")
	}
	return c, nil
}

// CheckURL returns the answer to WeChat's GET, to be sent as text/plain with nosniff, or ErrSignature.
func (c *Callback) CheckURL(query url.Values) (echo string, err error) {
	if !c.signed(query, "signature", "") {
		return "", ErrSignature
	}
	return query.Get("echostr"), nil
}

func (c *Callback) signed(query url.Values, parameter, encrypted string) bool {
	parts := []string{c.token, query.Get("timestamp"), query.Get("nonce"), encrypted}
	slices.Sort(parts)
	sum := sha1.Sum([]byte(strings.Join(parts, "")))
	return subtle.ConstantTimeCompare([]byte(hex.EncodeToString(sum[:])), []byte(query.Get(parameter))) == 1
}

// Delivery is a POST with a good signature.
type Delivery struct {
	callback           *Callback
	received           time.Time
	query, contentType string
	body               []byte
	encrypted          string // the signed part of body, if it has one
}

// Receive reads a POST and checks its signature. Call it first: the time for [Forwarder.Forward] runs from here.
func (c *Callback) Receive(r *http.Request) (*Delivery, error) {
	d := &Delivery{callback: c, received: time.Now(), query: r.URL.RawQuery, contentType: r.Header.Get("Content-Type")}
	query := r.URL.Query()
	sealed := query.Get("encrypt_type") == "aes" || query.Get("msg_signature") != ""
	if !sealed && !c.signed(query, "signature", "") {
		return nil, ErrSignature
	}
	var err error
	if d.body, err = readLimited(r.Body, r.ContentLength, MaxCallback); errors.Is(err, errOverLimit) {
		return nil, ErrBodyTooLarge
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	if sealed {
		var envelope struct{ Encrypt string }
		if decode(d.body, &envelope) != nil || envelope.Encrypt == "" || !c.signed(query, "msg_signature", envelope.Encrypt) {
			return nil, ErrSignature
		}
		d.encrypted = envelope.Encrypt
	}
	return d, nil
}

// Event decrypts and parses the body, or returns ErrUnreadable. An unreadable delivery can still be forwarded.
func (d *Delivery) Event() (Event, error) {
	c := d.callback
	if d.encrypted == "" {
		return parseEvent(d.body, false)
	}
	if c.keys == nil { // compatible mode has a plain copy, which is not signed
		event, err := parseEvent(d.body, false)
		if err == nil && event.Time.IsZero() {
			return Event{}, fmt.Errorf("%w: it is encrypted, and the account has no aes_key", ErrUnreadable)
		}
		return event, err
	}
	for _, key := range c.keys {
		if plain, ok := key.decrypt(d.encrypted); ok {
			if message, ok := unframe(plain, c.appID); ok {
				return parseEvent(message, true)
			}
		}
	}
	return Event{}, fmt.Errorf("%w: it was not encrypted with the account's aes_key and app_id", ErrUnreadable)
}
