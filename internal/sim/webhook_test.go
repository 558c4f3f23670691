package sim

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// post signs body with the reference library, and sends sent.
func post(t *testing.T, h *Webhook, secret, id string, at time.Time, body, sent string) *httptest.ResponseRecorder {
	t.Helper()
	signer, err := standard.NewWebhook(secret)
	signature, err2 := signer.Sign(id, at, []byte(body))
	if err := errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	request, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(sent)), httptest.NewRecorder()
	request.Header = http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {"v1,old " + signature}}
	h.ServeHTTP(answer, request)
	return answer
}

func TestWebhookTakesOnlyWhatIsSigned(t *testing.T) {
	const body = `{"ref":"a"}`
	h, now := NewWebhook(), time.Now()
	for name, answer := range map[string]*httptest.ResponseRecorder{
		"another secret": post(t, h, NewWebhook().Secret(), "1", now, body, body),
		"a changed body": post(t, h, h.Secret(), "1", now, body, `{"ref":"b"}`),
		"an old call":    post(t, h, h.Secret(), "1", now.Add(-time.Hour), body, body),
	} {
		if answer.Code != http.StatusUnauthorized {
			t.Errorf("%s got %d", name, answer.Code)
		}
	}
	for _, id := range []string{"1", "1", "2"} {
		post(t, h, h.Secret(), id, now, body, body)
	}
	if effects := h.Effects(); h.Forged() != 3 || !slices.Equal(effects, []string{"a", "a"}) {
		t.Errorf("%d forged calls, and effects %v", h.Forged(), effects)
	}
}

func TestWebhookMisbehaves(t *testing.T) {
	h, statuses := NewWebhook(), map[int]bool{}
	h.Gone = func(subject string) bool { return subject == "3" }
	for n := range 20 {
		id := strconv.Itoa(n)
		body := `{"ref":"` + id + `"}`
		h.Down.Store(n == 1)
		answer := post(t, h, h.Secret(), id, time.Now(), body, body)
		status := answer.Code
		statuses[status] = true
		if slices.Contains(h.Effects(), id) != (status == 200 || status == 504) || (answer.Header().Get("Retry-After") != "") != (status == 429 || status == 503) {
			t.Errorf("call %d got %d %v, with effects %v", n, status, answer.Header(), h.Effects())
		}
	}
	if len(statuses) != 6 {
		t.Errorf("got only %v", statuses)
	}
}
