package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	reference "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const testSecret = "whsec_c2lnbmluZy1rZXktZm9yLXRoZS10ZXN0cw=="

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// newSender puts a credential in every part of the URL that can hold one.
func newSender(t *testing.T, server *httptest.Server, secret string, timeout time.Duration) *Sender {
	t.Helper()
	endpoint := strings.Replace(server.URL, "://", "://alice:hunter2@", 1) + "/hooks/path-token?v=1&key=query-token"
	s, err := New(endpoint, secret, timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// failure sends a message that must fail, and checks that the error shows no credential.
func failure(t *testing.T, s *Sender) Error {
	t.Helper()
	_, err := s.Send(t.Context(), "msg_1", []byte("{}"), nil)
	failed, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("Send = %v, want an *Error", err)
	}
	for _, private := range []string{"alice", "hunter2", "hooks", "-token", "c2lnbmlu"} {
		if strings.Contains(err.Error(), private) {
			t.Errorf("%q shows %q", err, private)
		}
	}
	return *failed
}

func TestReferenceLibraryVerifies(t *testing.T) {
	raw := func(secret string) (*reference.Webhook, error) { return reference.NewWebhookRaw([]byte(secret)) }
	for secret, newVerifier := range map[string]func(string) (*reference.Webhook, error){
		testSecret:                 reference.NewWebhook,
		testSecret[len("whsec_"):]: reference.NewWebhook,
		"plain text, not base64":   raw,
	} {
		verifier, err := newVerifier(secret)
		if err != nil {
			t.Fatal(err)
		}
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if err := verifier.Verify(body, r.Header); err != nil {
				t.Errorf("secret %q: %v", secret, err)
			}
			user, password, _ := r.BasicAuth()
			w.WriteHeader(http.StatusAccepted)
			fmt.Fprintln(w, r.Method, r.RequestURI, user, password, r.Header["Webhook-Id"], r.Header["Content-Type"], r.Header["Pawl-Attempt"], string(body))
		})
		header := http.Header{"pawl-attempt": {"2"}, "webhook-id": {"other"}}
		reply, err := newSender(t, server, secret, 0).Send(t.Context(), "msg_1", []byte("\x00棘爪"), header)
		want := "POST /hooks/path-token?v=1&key=query-token alice hunter2 [msg_1] [application/json] [2] \x00棘爪\n"
		if err != nil || reply.Status != http.StatusAccepted || reply.Truncated || string(reply.Body) != want {
			t.Errorf("Send = %d %q, %v; want 202 %q", reply.Status, reply.Body, err, want)
		}
	}
}

func TestNewRefuses(t *testing.T) {
	const endpoint, badURL = "http://app.test/", "url: must be a valid http:// or https:// address with a host"
	for _, c := range []struct {
		url, secret string
		timeout     time.Duration
		want        string
	}{
		{"ftp://app.test/", testSecret, 0, badURL},
		{"http:///path", testSecret, 0, badURL},
		{"http://alice:hunter2@app.test/%zz", testSecret, 0, badURL},
		{endpoint, "", 0, "secret: must not be empty"},
		{endpoint, "whsec_", 0, "secret: must not be empty"},
		{endpoint, "whsec_!", 0, "secret: what follows whsec_ must be base64"},
		{endpoint, testSecret, -1, "timeout: must not be negative"},
	} {
		if _, err := New(c.url, c.secret, c.timeout); err == nil || err.Error() != c.want {
			t.Errorf("New(%q, %q) = %v, want %s", c.url, c.secret, err, c.want)
		}
	}
}

func TestFailedAnswers(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		body   string
		want   Error
	}{
		{http.Header{"Retry-After": {"7"}}, "slow\r\n\x00\xff down\n", Error{Status: 429, Detail: "slow down", RetryAfter: 7 * time.Second}},
		{http.Header{"Location": {"/elsewhere"}}, "", Error{Status: 307}},
		{nil, strings.Repeat("爪", 1000), Error{Status: 500, Detail: strings.Repeat("爪", 170) + "..."}},
		{nil, "Cannot POST /hooks/path-token?v=1&amp;key=query-token", Error{Status: 404, Detail: "Cannot POST [hidden]"}},
		{nil, "alice, hunter2, query-token, " + testSecret, Error{Status: 401, Detail: "[hidden], [hidden], [hidden], [hidden]"}},
	} {
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("the redirect was followed")
			}
			maps.Copy(w.Header(), c.header)
			w.WriteHeader(c.want.Status)
			fmt.Fprint(w, c.body)
		})
		if got := failure(t, newSender(t, server, testSecret, 0)); got != c.want {
			t.Errorf("error = %#v, want %#v", got, c.want)
		}
	}
}

func TestUnreachableOnlyWithoutAConnection(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	s := newSender(t, server, testSecret, 0)
	if got := failure(t, s); got.Unreachable || got.Status != 0 {
		t.Errorf("dropped connection: %#v", got)
	}
	_, err := s.Send(t.Context(), "bad\nid", nil, nil)
	if failed, ok := errors.AsType[*Error](err); !ok || failed.Unreachable {
		t.Errorf("bad id: %#v", err)
	}
	server.Close()
	if got := failure(t, s); !got.Unreachable {
		t.Errorf("closed server: %#v", got)
	}
}

func TestTimeoutAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	})
	if _, err := newSender(t, server, testSecret, 0).Send(ctx, "msg_1", nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled call: %v", err)
	}
	if got := failure(t, newSender(t, server, testSecret, 50*time.Millisecond)); got.Detail != "timed out after 50ms" {
		t.Errorf("slow endpoint: %#v", got)
	}
}

func TestSuccessOutlivesItsBody(t *testing.T) {
	for written, want := range map[int]int{2 * maxReply: maxReply, 10: 10} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(2*maxReply))
			_, _ = w.Write(make([]byte, written))
		})
		reply, err := newSender(t, server, testSecret, 0).Send(t.Context(), "msg_1", nil, nil)
		if err != nil || !reply.Truncated || len(reply.Body) != want {
			t.Errorf("%d bytes written: got %d, truncated %v, %v", written, len(reply.Body), reply.Truncated, err)
		}
	}
}

func TestConcurrentCallsReuseConnections(t *testing.T) {
	const callers = 64
	var (
		arrived sync.WaitGroup
		peers   sync.Map
	)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		arrived.Done()
		arrived.Wait()
		fmt.Fprint(w, "ok")
	})
	s := newSender(t, server, testSecret, 0)
	for range 3 {
		arrived.Add(callers)
		var calls sync.WaitGroup
		for range callers {
			calls.Go(func() {
				if _, err := s.Send(t.Context(), "msg_1", nil, nil); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
	}
	connections := 0
	for range peers.Range {
		connections++
	}
	// net/http drops a connection now and then on a busy machine; without a pool there would be 190.
	if connections > callers*3/2 {
		t.Errorf("%d connections for %d callers", connections, callers)
	}
}
