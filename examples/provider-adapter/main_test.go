package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const secret = "whsec_YW4gZXhhbXBsZSdzIHNlY3JldCwgMzIgYnl0ZXMuLi4="

// start runs the adapter before a service that behaves as act says, and counts its top-up calls.
func start(t *testing.T, timeout time.Duration, act http.HandlerFunc) (url string, recharges *atomic.Int64) {
	recharges = new(atomic.Int64)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("merchant_order") == "" || r.Header.Get("Authorization") != "Bearer key" {
			t.Errorf("the service got %v", r.PostForm)
		}
		if r.URL.Path == "/recharge" && r.PostFormValue("mobile") == "13800000000" {
			recharges.Add(1)
		}
		act(w, r)
	}))
	t.Cleanup(service.Close)
	pawl, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(adapter(pawl, upstream{service.URL, "key", timeout}))
	t.Cleanup(server.Close)
	return server.URL, recharges
}

// says answers a top-up with one code, and a query with another.
func says(recharge, status string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"code":%q,"voucher":"V1"}`, map[string]string{"/recharge": recharge, "/status": status}[r.URL.Path])
	}
}

// ask returns the body of the adapter's answer.
func ask(t *testing.T, url, secret string) string {
	t.Helper()
	const body = `{"order_id":"o1","sku":"topup-50","input":{"phone":"13800000000"}}`
	signer, _ := standardwebhooks.NewWebhook(secret)
	now := time.Now()
	signature, _ := signer.Sign("o1", now, []byte(body))
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	request.Header = http.Header{"Webhook-Id": {"o1"}, "Webhook-Timestamp": {fmt.Sprint(now.Unix())}, "Webhook-Signature": {signature}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func TestOnlyACertainRefusalIsAFailure(t *testing.T) {
	const isDone = `"done","goods":"V1"`
	for name, test := range map[string]struct {
		service         http.HandlerFunc
		delivery, query string
	}{
		"success":          {says("OK", "OK"), isDone, isDone},
		"later":            {says("PROCESSING", "PROCESSING"), "pending", "pending"},
		"a refusal":        {says("NO_BALANCE", "NO_SUCH_ORDER"), "failed", "failed"},
		"a repeat":         {says("DUPLICATE_ORDER", "OK"), isDone, isDone},
		"a contradiction":  {says("DUPLICATE_ORDER", "NO_SUCH_ORDER"), "unknown", "failed"},
		"an unlisted code": {says("E9999", "E9999"), "unknown", "unknown"},
		"an error page": {func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"code":"NO_BALANCE"}`, http.StatusBadGateway)
		}, "unknown", "unknown"},
		"half an answer":   {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"code":"NO_BALANCE"`) }, "unknown", "unknown"},
		"a redirect":       {http.RedirectHandler("/recharge", http.StatusTemporaryRedirect).ServeHTTP, "unknown", "unknown"},
		"a cut connection": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "unknown", "unknown"},
		"silence":          {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "unknown", "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			timeout := time.Minute
			if name == "silence" {
				timeout = time.Second
			}
			url, recharges := start(t, timeout, test.service)
			delivery, query := ask(t, url+"/deliver", secret), ask(t, url+"/query", secret)
			if !strings.Contains(delivery, test.delivery) || !strings.Contains(query, test.query) || recharges.Load() != 1 {
				t.Errorf("got %s and then %s, after %d top-up calls", delivery, query, recharges.Load())
			}
		})
	}
}

func TestAStrangerOrdersNothing(t *testing.T) {
	url, recharges := start(t, time.Minute, says("OK", "OK"))
	if answer := ask(t, url+"/deliver", "whsec_b3RoZXI="); !strings.Contains(answer, "signature") || recharges.Load() != 0 {
		t.Errorf("got %s, after %d top-up calls", answer, recharges.Load())
	}
}
