package sim

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// askProvider waits for a minute at most, and returns the answer's body.
func askProvider(p *Provider, secret, path, key string) string {
	const body = `{"order_id":"a","sku":"topup","input":{},"item":"card"}`
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	request, answer := httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header = http.Header{
		"Idempotency-Key": {key}, "Webhook-Id": {"1"}, "Webhook-Timestamp": {fmt.Sprint(time.Now().Unix())},
		"Webhook-Signature": {surely(surely(standard.NewWebhook(secret)).Sign("1", time.Now(), []byte(body)))},
	}
	p.ServeHTTP(answer, request)
	return answer.Body.String()
}

func TestProviderMoods(t *testing.T) {
	for mood, want := range map[ProviderMood]struct {
		answer, later string
		effects       int
	}{
		ProviderWorks:        {ProviderGoods("a"), "done", 1},
		ProviderFails:        {"failed", "failed", 0},
		ProviderSilentBefore: {"", "failed", 0},
		ProviderSilentAfter:  {"", "done", 1},
		ProviderBreaksAfter:  {"bad gateway", "done", 1},
		ProviderDefers:       {"pending", "done", 1},
		ProviderForgets:      {"unknown", "unknown", 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := NewProvider(ProviderSettings{Delay: time.Second, Mood: func(ProviderOrder, int) ProviderMood { return mood }})
			answer := askProvider(p, p.Secret(), "/", "a")
			time.Sleep(time.Minute)
			later, counts := askProvider(p, p.Secret(), ProviderQueryPath, ""), p.Counts()
			if !strings.Contains(answer, want.answer) || (answer == "") != (want.answer == "") || !strings.Contains(later, want.later) || counts.Effects["a"] != want.effects {
				t.Errorf("mood %d answered %q and then %q, with %+v", mood, answer, later, counts)
			}
		})
	}
}

func TestOnlyAnIdempotentProviderDropsRepeats(t *testing.T) {
	for idempotent, want := range map[bool]int{true: 1, false: 2} {
		p := NewProvider(ProviderSettings{Idempotent: idempotent})
		askProvider(p, NewWebhook().Secret(), "/", "a")
		for _, key := range []string{"a", "another key", "a"} {
			askProvider(p, p.Secret(), "/", key)
		}
		if c := p.Counts(); c.Effects["a"] != want || len(c.Items["card"]) != want || c.Rejected != 2 {
			t.Errorf("idempotent %v: %+v", idempotent, c)
		}
	}
}
