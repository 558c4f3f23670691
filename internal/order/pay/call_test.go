package pay_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/testpay"
)

func TestSendTellsWhatMayHaveHappened(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "/long":
			_, _ = w.Write(make([]byte, pay.MaxBody+1))
		case "/cut":
			panic(http.ErrAbortHandler)
		default:
			t.Errorf("a request reached %s", r.URL.Path)
		}
	}))
	send := func(path string) error {
		_, err := pay.Env{}.Send("test", testpay.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+path, nil)))
		return err
	}
	for _, path := range []string{"/redirect", "/long", "/cut"} {
		if err := send(path); !errors.Is(err, pay.ErrUnknown) {
			t.Errorf("%s: %v", path, err)
		}
	}
	server.Close()
	if err := send("/closed"); !errors.Is(err, pay.ErrLater) {
		t.Errorf("with no connection: %v", err)
	}
}
