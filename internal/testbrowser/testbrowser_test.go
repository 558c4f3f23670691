package testbrowser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// witness collects the errors that would fail a test.
type witness struct {
	testing.TB
	errors chan string
}

func (w witness) Errorf(format string, args ...any) { w.errors <- fmt.Sprintf(format, args...) }

func TestAPagesErrorsFailTheTest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", "script-src 'nonce-a'")
		fmt.Fprint(w, `<!doctype html><script>forbidden</script><script nonce="a">throw new Error("thrown")</script>`)
	}))
	defer server.Close()
	w := witness{t, make(chan string, 10)}
	New(w).Visit(server.URL)
	for seen := ""; !strings.Contains(seen, "Content Security Policy") || !strings.Contains(seen, "thrown"); {
		select {
		case text := <-w.errors:
			seen += text
		case <-time.After(patience):
			t.Fatalf("saw only %q", seen)
		}
	}
}
