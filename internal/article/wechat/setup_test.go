package wechat

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
)

// errWouldDial stops a connection that the guard let through, before it is made.
var errWouldDial = errors.New("the test would have dialled")

// sealedClient can reach nothing but via, a server of the test's own. Names resolve by fakeResolver.
func sealedClient(t *testing.T, options Options) *Client {
	t.Helper()
	allowed := ""
	if via, ok := parseHTTP(options.Via); ok {
		allowed = via.Host
	}
	c, err := newClient(options, net.Dialer{Resolver: fakeResolver(), Control: func(_, address string, _ syscall.RawConn) error {
		if address == allowed {
			return nil
		}
		return errors.Join(errWouldDial, errors.New(address))
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// relayTo returns a client for which handler plays all of WeChat.
func relayTo(t *testing.T, handler http.HandlerFunc) *Client {
	return sealedClient(t, Options{Via: serve(t, handler)})
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

const (
	cannedToken  = "TOKEN+a/b"
	cannedSecret = "SECRET-0123456789"
)

// apiOf returns an account that gets a token, and whose other calls go to handler.
func apiOf(t *testing.T, handler http.HandlerFunc) *Account {
	return relayTo(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == PathToken {
			answering(`{"access_token":"`+cannedToken+`","expires_in":7200}`)(w, r)
			return
		}
		handler(w, r)
	}).Account("wx1", cannedSecret)
}

// A world is a client and the simulator, on one clock.
type world struct {
	*sim.WeChat
	official *sim.WeChatAccount
	client   *Client
	api      *Account
	elapsed  atomic.Int64
}

var noon = time.Date(2026, time.March, 10, 12, 0, 0, 0, China)

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{WeChat: sim.NewWeChat()}
	w.Set(func(s *sim.WeChatSettings) { s.Now = w.now })
	w.official = w.AddAccount("茶")
	w.client = sealedClient(t, Options{Via: serve(t, w.ServeHTTP), Now: w.now})
	w.api = w.client.Account(w.official.AppID, w.official.Secret)
	return w
}

func (w *world) now() time.Time          { return noon.Add(time.Duration(w.elapsed.Load())) }
func (w *world) advance(d time.Duration) { w.elapsed.Add(int64(d)) }

func wantError(t *testing.T, err error, class Class, kind Kind) *Error {
	t.Helper()
	e := AsError(err)
	if e == nil || e.Class != class || e.Kind != kind {
		t.Fatalf("got %#v (%v), want %s %s", e, err, class, kind)
	}
	return e
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }
