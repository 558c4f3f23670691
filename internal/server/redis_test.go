package server

import (
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/testdb"
)

func TestANodeOutlastsItsRedis(t *testing.T) {
	const adminKey = "the-admin-key-of-this-test"
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	proxy, folder := testdb.NewProxy(t, testdb.Server(t, "redis")), t.TempDir()
	proxy.SetDown(true)
	file := filepath.Join(folder, "pawl.yaml")
	must(os.WriteFile(file, []byte("locks: {store: redis}\nredis: "+proxy.URL+"?prefix=test-"+rand.Text()), 0o600))
	cfg, err := config.Load(config.Overrides{File: file, Data: folder, Listen: "127.0.0.1:0"})
	must(err)
	redisFinding := func() error {
		for _, finding := range Check(t.Context(), cfg) {
			if finding.Subject == "redis" {
				return finding.Err
			}
		}
		t.Fatal("Redis is not checked")
		return nil
	}

	ctx, stop := context.WithCancel(t.Context())
	ready := make(chan Addresses, 1)
	var running sync.WaitGroup
	running.Go(func() {
		defer close(ready)
		if err := Run(ctx, cfg, Options{AdminKey: adminKey, Log: slog.New(slog.DiscardHandler), Ready: func(at Addresses) { ready <- at }}); err != nil {
			t.Error(err)
		}
	})
	defer running.Wait()
	defer stop()
	origin := (<-ready).Main.URL
	jar, err := cookiejar.New(nil)
	must(err)
	expect := func(method, path, body string, status int, has string) string {
		t.Helper()
		request, err := http.NewRequest(method, origin+path, strings.NewReader(body))
		must(err)
		request.Header.Set("Authorization", "Bearer "+adminKey)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := (&http.Client{Jar: jar}).Do(request)
		must(err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if must(err); response.StatusCode != status || !strings.Contains(string(text), has) {
			t.Fatalf("%s: got %d, and want %d with %q:\n%s", path, response.StatusCode, status, has, text)
		}
		return string(text)
	}

	const warning, acquire = "Redis is unavailable", "/v1/locks/%3Cb%3Etill/acquire"
	expect("POST", "/console/sign-in", "key="+adminKey, 200, warning)
	expect("GET", "/console/locks", "", 200, warning)
	expect("POST", acquire, `{"owner":"me"}`, 503, "redis_unavailable")
	expect("POST", "/v1/queues/q/jobs", `{"payload":1}`, 201, "")
	if redisFinding() == nil {
		t.Error("the check passes while Redis is down")
	}

	proxy.SetDown(false)
	must(redisFinding())
	expect("GET", "/console/locks", "", 200, "No lock is held")
	token := strings.Split(expect("POST", acquire, `{"owner":"me"}`, 200, `{"token":`), `"`)[3]
	if page := expect("GET", "/console/locks", "", 200, "&lt;b&gt;till"); strings.Contains(page, token) {
		t.Error("the console shows the token")
	}
	if strings.Contains(expect("GET", "/console/", "", 200, ""), warning) {
		t.Error("the warning outlasts the outage")
	}
	expect("POST", "/v1/locks/%3Cb%3Etill/release", `{"token":"`+token+`"}`, 200, `"count":0`)
}
