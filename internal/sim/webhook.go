package sim

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Webhook is an endpoint that takes Standard Webhooks, and is flaky. The subject
// of an effect is the "ref" in the body.
type Webhook struct {
	Journal
	// Down has every call answered with 503.
	Down atomic.Bool
	// Gone, if set before the first call, chooses the subjects that are answered with 410.
	Gone func(subject string) bool

	key           []byte
	calls, forged atomic.Int64
}

// NewWebhook returns an endpoint with a secret of its own.
func NewWebhook() *Webhook { return &Webhook{key: []byte(rand.Text())} }

// Secret returns what a sender must sign with.
func (h *Webhook) Secret() string { return "whsec_" + base64.StdEncoding.EncodeToString(h.key) }

// Forged counts the calls whose signature or timestamp was wrong.
func (h *Webhook) Forged() int { return int(h.forged.Load()) }

func (h *Webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 2<<20))
	if err != nil {
		http.Error(w, "the body is broken or too long", http.StatusBadRequest)
		return
	}
	if !h.genuine(r.Header, body) {
		if r.Method == http.MethodPost { // editors probe new ports with a GET
			h.forged.Add(1)
		}
		http.Error(w, "bad signature", http.StatusUnauthorized)
		return
	}
	var message struct{ Ref string }
	_ = json.Unmarshal(body, &message) // any other body has no subject
	switch call := h.calls.Add(1); {
	case h.Down.Load():
		w.Header().Set("Retry-After", "1")
		http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
	case h.Gone != nil && h.Gone(message.Ref):
		http.Error(w, "the recipient's account is closed", http.StatusGone)
	case call%11 == 0:
		http.Error(w, "internal error", http.StatusInternalServerError)
	case call%17 == 0:
		w.Header().Set("Retry-After", "2")
		http.Error(w, "slow down", http.StatusTooManyRequests)
	default:
		h.Apply(r.Header.Get("Webhook-Id"), message.Ref)
		if call%13 == 0 { // the worst case: it took effect, and the sender is told otherwise
			http.Error(w, "upstream timed out", http.StatusGatewayTimeout)
		}
	}
}

func (h *Webhook) genuine(header http.Header, body []byte) bool {
	id, timestamp := header.Get("Webhook-Id"), header.Get("Webhook-Timestamp")
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if id == "" || err != nil || time.Since(time.Unix(seconds, 0)).Abs() > 5*time.Minute {
		return false
	}
	mac := hmac.New(sha256.New, h.key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(got string) bool {
		return hmac.Equal([]byte(got), []byte(want))
	})
}
