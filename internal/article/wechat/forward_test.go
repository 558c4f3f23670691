package wechat

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
)

// forward passes on a follower's message that was received some time ago.
func forward(t *testing.T, age time.Duration, handler func(http.ResponseWriter, *http.Request, sim.WeChatCallback)) (Reply, error) {
	account := sim.NewWeChat().AddAccount("茶")
	sent := account.FollowerText(sim.WeChatSafe, "你好")
	sent.Query += "&openid=%6f+1"
	f, err := NewForwarder(serve(t, func(w http.ResponseWriter, r *http.Request) { handler(w, r, sent) }) + "/wx?key=SECRET")
	must(t, err)
	t.Cleanup(f.Close)
	d, err := newCallback(t, CallbackOptions{Token: account.Token}).Receive(requestOf(sent)) // forwarding needs no key
	must(t, err)
	d.received = d.received.Add(-age)
	return f.Forward(t.Context(), d)
}

func TestForwardChangesNothing(t *testing.T) {
	reply, err := forward(t, 0, func(w http.ResponseWriter, r *http.Request, sent sim.WeChatCallback) {
		body, _ := io.ReadAll(r.Body)
		if r.RequestURI != "/wx?key=SECRET&"+sent.Query || !bytes.Equal(body, sent.Body) || r.Header.Get("Content-Type") != sent.ContentType {
			t.Errorf("got %s %s", r.RequestURI, body)
		}
		w.Header().Set("Content-Type", "application/xml")
		w.WriteHeader(http.StatusAccepted)
		answering("<xml>欢迎</xml>")(w, r)
	})
	must(t, err)
	got := httptest.NewRecorder()
	reply.Send(got)
	if got.Code != http.StatusAccepted || got.Body.String() != "<xml>欢迎</xml>" || got.Header().Get("Content-Type") != "application/xml" {
		t.Errorf("%+v", got)
	}
}

func TestForwardGivesUpInsideFiveSeconds(t *testing.T) {
	start := time.Now()
	reply, err := forward(t, 4400*time.Millisecond, func(_ http.ResponseWriter, r *http.Request, _ sim.WeChatCallback) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	if !errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), "SECRET") || reply.Status != http.StatusBadGateway || time.Since(start) > 4*time.Second {
		t.Errorf("%+v, %v, after %v", reply, err, time.Since(start))
	}
}

func TestForwardBoundsTheReply(t *testing.T) {
	reply, err := forward(t, 0, func(w http.ResponseWriter, _ *http.Request, _ sim.WeChatCallback) {
		_, _ = w.Write(make([]byte, MaxCallback+1))
	})
	if !errors.Is(err, errOverLimit) || reply.Status != http.StatusBadGateway {
		t.Errorf("status %d, %v", reply.Status, err)
	}
}
