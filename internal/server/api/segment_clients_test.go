package api

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/segmentio/analytics-go/v3"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/testbrowser"
	"github.com/pawl/pawl/internal/testdb"
)

// losingFirstAnswer is the public port behind a proxy that fails the first request after passing it on.
func (f fixture) losingFirstAnswer(requests *atomic.Int32) fixture {
	return f.at(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 {
			f.Public.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		f.Public.ServeHTTP(w, r)
	}))
}

func (f fixture) expectParams(e event.Stored, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(e.Params), part) {
			f.t.Errorf("%s lacks %s", e.Params, part)
		}
	}
}

// deliveries receives the outcome of each message.
type deliveries chan error

func (d deliveries) Success(analytics.Message)              { d <- nil }
func (d deliveries) Failure(_ analytics.Message, err error) { d <- err }

func TestGoClient(t *testing.T) {
	var requests atomic.Int32
	f := withTopics(t).losingFirstAnswer(&requests)
	happened := time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC)
	messages := []analytics.Message{
		analytics.Track{UserId: "u", Event: "Signed Up", Timestamp: happened, Properties: analytics.Properties{"plan": "pro"}, Context: &analytics.Context{Locale: "zh"}},
		analytics.Track{UserId: strings.Repeat("u", 300), Event: "Rejected"},
		analytics.Identify{UserId: "u"}, analytics.Page{AnonymousId: "a"}, analytics.Screen{UserId: "u"},
		analytics.Group{UserId: "u", GroupId: "g"}, analytics.Alias{UserId: "u", PreviousId: "a"},
	}
	outcomes := make(deliveries, len(messages))
	client, err := analytics.NewWithConfig(writeKey, analytics.Config{
		Endpoint: f.url, BatchSize: len(messages), Callback: outcomes, Logger: analytics.StdLogger(log.New(io.Discard, "", 0)),
		DefaultContext: &analytics.Context{Locale: "en", Timezone: "UTC"},
	})
	must(t, err)
	defer client.Close()
	for _, message := range messages {
		must(t, client.Enqueue(message))
	}
	for range messages {
		must(t, <-outcomes)
	}
	f.expectStored("segment", 5)
	signup := f.expectStored("signup", 1)[0]
	f.expectParams(signup, `"properties":{"plan":"pro"}`, `"locale":"zh"`, `"timezone":"UTC"`, `"name":"analytics-go"`)
	if !signup.Time.Equal(happened) || requests.Load() != 2 || !strings.Contains(f.rejects()[0].Body, "Rejected") {
		t.Errorf("after %d requests its time is %v, and the rejects are %+v", requests.Load(), signup.Time, f.rejects())
	}
}

func TestGoClientsStaleSentAtIsNoSkew(t *testing.T) {
	f := withTopics(t).as("")
	sent := time.Now().Add(-time.Minute).Truncate(time.Second)
	body := fmt.Sprintf(`{"writeKey":%q,"event":"Signed Up","userId":"u","timestamp":%[2]q,"sentAt":%[2]q}`, writeKey, sent.Format(time.RFC3339))
	f.check(exchange{request: "POST /v1/track", body: body, header: []string{"User-Agent", "analytics-go (version: 3.0.0)"}, status: 200})
	f.expect("POST /v1/track", body, 200, "")
	if events := f.expectStored("signup", 2); !events[1].Time.Equal(sent) || events[0].Time.Sub(sent) < 55*time.Second {
		t.Errorf("sent at %v, and stored at %v and %v", sent, events[1].Time, events[0].Time)
	}
}

// The large events pass the client's own count, and together make a batch that Segment would refuse.
const nodeProgram = `
const {Analytics} = require("@segment/analytics-node")
const analytics = new Analytics({writeKey: process.argv[1], host: process.argv[2], flushAt: 100})
analytics.on("error", error => { console.error(error); process.exitCode = 1 })
analytics.track({userId: "u", event: "Signed Up", properties: {plan: "专业"}})
analytics.track({userId: "u", event: "Rejected", properties: {text: "x".repeat(40000)}})
for (let i = 0; i < 20; i++) analytics.page({anonymousId: "a", properties: {text: "x".repeat(30000)}})
analytics.identify({userId: "u"})
analytics.screen({userId: "u"})
analytics.group({userId: "u", groupId: "g"})
analytics.alias({userId: "u", previousId: "a"})
analytics.closeAndFlush({timeout: 30000})
`

func TestNodeClient(t *testing.T) {
	modules := testdb.Server(t, "segment")
	var requests atomic.Int32
	f := withTopics(t).losingFirstAnswer(&requests)
	node := exec.CommandContext(t.Context(), "node", "-e", nodeProgram, writeKey, f.url)
	node.Env = append(os.Environ(), "NODE_PATH="+modules)
	if output, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	f.expectStored("segment", 24)
	f.expectParams(f.expectStored("signup", 1)[0], `"plan":"专业"`, "@segment/analytics-node")
	if requests.Load() != 2 || !strings.Contains(f.rejects()[0].Body, "Rejected") {
		t.Errorf("after %d requests the rejects are %+v", requests.Load(), f.rejects())
	}
}

// browserPage can reach no host but the test's.
const browserPage = `<!doctype html><meta http-equiv="Content-Security-Policy" content="default-src http://127.0.0.1:* data:">
<link rel="icon" href="data:,"><script src="/umd/index.js"></script>`

func TestBrowser(t *testing.T) {
	bundle := filepath.Join(testdb.Server(t, "segment"), "@segment", "analytics-next", "dist")
	f := withTopics(t)
	pawlURL, pages := f.at(f.Public).url, http.NewServeMux()
	pages.Handle("/umd/", http.FileServer(http.Dir(bundle)))
	pages.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, browserPage) })
	site, b := f.at(pages).url, testbrowser.New(t)
	b.Visit(site)
	run := func(script string) {
		t.Helper()
		values, _ := json.Marshal([]string{pawlURL, writeKey})
		if !testbrowser.Eval[bool](b, fmt.Sprintf(`(async (pawl, writeKey) => { %s })(...%s)`, script, values)) {
			t.Fatalf("%s gave false", script)
		}
	}
	run(`const answer = await fetch(pawl + "/v1/track", {
		method: "POST", headers: {Authorization: "Basic " + btoa(writeKey + ":"), "Content-Type": "application/json"},
		body: JSON.stringify({userId: "u", event: "Fetched"}),
	})
	return (await answer.json()).accepted === 1`)
	run(`const [analytics] = await AnalyticsNext.AnalyticsBrowser.load({
		writeKey,
		cdnSettings: {integrations: {"Segment.io": {apiKey: writeKey, apiHost: new URL(pawl).host + "/v1", protocol: "http"}}, metrics: {sampleRate: 0}},
	})
	await analytics.track("Signed Up", {plan: "pro"})
	return true`)
	run(`const body = event => JSON.stringify({writeKey, anonymousId: "a", event})
	addEventListener("pagehide", () => navigator.sendBeacon(pawl + "/v1/t", body("Left")))
	return navigator.sendBeacon(pawl + "/v1/t", new Blob([body("Typed")], {type: "application/json"}))`)
	b.Visit(site + "/next")
	eventually(t, func() bool { return len(f.stored("segment")) == 3 })
	f.expectParams(f.expectStored("signup", 1)[0], `"plan":"pro"`, `"name":"analytics.js"`)
}
