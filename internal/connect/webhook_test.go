package connect

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	reference "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.opentelemetry.io/otel/propagation"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/webhook"
)

const (
	secret  = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	payload = `{"n": 12345678901234567890, "html": "<a>"}`
	parent  = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
)

// deliver works one job, with up to three attempts, until nothing is due.
func deliver(t *testing.T, url string) *pawl.JobInfo {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	client, err := pawl.New(t.Context(), testdb.Open(t, testdb.URL(t, testdb.SQLite)), pawl.WithLogger(slog.New(slog.DiscardHandler)))
	must(err)
	must(client.Configure(t.Context(), "q", pawl.Settings{Retry: pawl.RetryPolicy{Gaps: []pawl.Duration{0, 0}}}))
	sender, err := webhook.New(url, secret, 0)
	must(err)
	defer sender.Close()
	New(client, nil).Webhook("q", "app", sender)
	traced := propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{"traceparent": parent})
	receipts, err := client.Enqueue(traced, pawl.Request{Queue: "q", Payload: json.RawMessage(payload)})
	must(err)
	_, err = client.Drain(t.Context())
	must(err)
	job, err := client.Job(t.Context(), receipts[0].ID)
	must(err)
	return job
}

func TestWebhookOutcomes(t *testing.T) {
	verifier, err := reference.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		statuses   []int
		retryAfter string
		state      pawl.State
	}{
		"succeeds at last": {[]int{500, 404, 204}, "", pawl.Done},
		"keeps failing":    {[]int{500, 302, 429}, "", pawl.Dead},
		"is gone":          {[]int{410}, "", pawl.Dead},
		"asks for an hour": {[]int{503}, "3600", pawl.Waiting},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ids := make(chan string, 3)
			endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if err := verifier.Verify(body, r.Header); err != nil || string(body) != payload || r.Header.Get("Traceparent") != parent {
					t.Errorf("got %s with %v: %v", body, r.Header, err)
				}
				w.Header().Set("Retry-After", test.retryAfter)
				w.WriteHeader(test.statuses[len(ids)])
				ids <- r.Header.Get("Webhook-Id")
			}))
			defer endpoint.Close()
			job := deliver(t, endpoint.URL)
			if job.State != test.state || job.Attempts != len(test.statuses) || job.State == pawl.Waiting && time.Until(job.RunAt) < 59*time.Minute {
				t.Errorf("got %+v", job)
			}
			for first := <-ids; len(ids) > 0; {
				if id := <-ids; id != first {
					t.Errorf("the id changed from %s to %s", first, id)
				}
			}
		})
	}
}

func TestAnUnreachableWebhookEndsInADeadLetter(t *testing.T) {
	endpoint := httptest.NewServer(nil)
	endpoint.Close()
	if job := deliver(t, endpoint.URL); job.State != pawl.Dead || job.Attempts != 3 || !strings.Contains(job.Cause, "unreachable") {
		t.Errorf("got %+v", job)
	}
}
