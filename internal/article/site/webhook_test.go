package site_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pawl/pawl/internal/article/site"
)

var secret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("the test's own signing key"))

type call struct {
	id, uri, body string
	Action        string   `json:"action"`
	Images        []string `json:"images"`
}

// receiver takes signed calls, and answers what the test has set.
type receiver struct {
	*httptest.Server
	mu     sync.Mutex
	calls  []call
	status int
	answer string
	during func(call)
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{status: 200}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body := must(io.ReadAll(request.Body))
		c := call{id: request.Header.Get("Webhook-Id"), uri: request.RequestURI, body: string(body)}
		if err := must(standardwebhooks.NewWebhook(secret)).Verify(body, request.Header); err != nil || json.Unmarshal(body, &c) != nil {
			t.Errorf("a bad call: %v: %s", err, body)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.calls = append(r.calls, c); r.during != nil {
			r.during(c)
		}
		w.WriteHeader(r.status)
		_, _ = io.WriteString(w, r.answer)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) set(status int, answer string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status, r.answer = status, answer
}

func (r *receiver) seen() []call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

func TestWebhookHasOneIDForEachVersion(t *testing.T) {
	end := newReceiver(t)
	r := onSQLite(t, site.Config{Webhook: &site.Webhook{URL: end.URL, Secret: secret}})
	end.during = func(c call) {
		for _, image := range c.Images {
			if got := r.get(image); got.Code != 200 {
				t.Errorf("%s answered %d during the call", image, got.Code)
			}
		}
	}
	a := r.article("a1")
	a.withdraw() // of nothing
	end.set(503, "")
	if !failure(t, a.tryPublish(), "503").Down {
		t.Error("503 is not an outage")
	}
	end.set(200, `{"url": "https://cms.example.com/1"}`)
	a.crash(2)
	a.publish()
	a.publish() // nothing new
	end.set(200, `{"url": "javascript:alert(1)"}`)
	original := a.Title
	a.Title = "edited"
	if got := a.publish().URL; got != "https://cms.example.com/1" {
		t.Errorf("the URL is %q", got)
	}
	a.Title = original
	a.publish()
	a.withdraw()
	a.withdraw()
	r.wantPage(a.Media[photoURL].Path(), 404)
	a.publish()
	a.force = true
	a.publish()

	var story, ids []string
	for _, c := range end.seen() {
		if !slices.Contains(ids, c.id) {
			ids = append(ids, c.id)
		}
		story = append(story, fmt.Sprint(c.Action, slices.Index(ids, c.id)))
	}
	if got := fmt.Sprint(story); got != "[publish0 publish0 publish0 update1 update2 withdraw3 publish4 update5]" {
		t.Errorf("the calls were %s", got)
	}
	photo, cover := publicURL+a.Media[photoURL].Path(), publicURL+a.Media[coverURL].Path()
	wantText(t, end.seen()[0].body, `"infoId":"a1"`, `"channel":"news"`, `"title":"新品发布 <b>&"`, `src=\"`+photo,
		`"cover":"`+cover+`"`, `"images":["`+photo+`","`+cover+`"]`, `"publishedAt":"2023-05-07T07:08:09+08:00"`)
	wantText(t, end.seen()[5].body, `"infoId":"a1"`, `"images":[]`)

	if err := r.Check(t.Context(), "news"); err != nil {
		t.Error(err)
	}
	end.Close()
	failure(t, r.Check(t.Context(), "news"), "cannot be reached")
}
