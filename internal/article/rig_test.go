package article

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/pawltest"
)

const (
	acme = "acme"
	day  = 24 * time.Hour
)

// start is noon in China, a few days after statistics began, so that an import is short.
var start = time.Date(2025, time.November, 6, 12, 0, 0, 0, wechat.China)

// world is WeChat, an account on it, and a site that records what it is sent.
type world struct {
	t        *testing.T
	platform *sim.WeChat
	account  *sim.WeChatAccount
	hook     *recorder
	config   Config
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, platform: sim.NewWeChat(), hook: new(recorder)}
	w.account = w.platform.AddAccount("Acme")
	a := w.account
	w.config = Config{
		Via: serve(t, w.platform), PageRate: pawl.Rate{Limit: 1000, Per: time.Second},
		Accounts: map[string]AccountConfig{acme: {AppID: a.AppID, Secret: a.Secret, Token: a.Token, AESKey: a.AESKey}},
		Sites: map[string]site.Config{
			"hook": {Webhook: &site.Webhook{URL: serve(t, w.hook), Secret: sim.NewWebhook().Secret()}},
			"own":  {Builtin: &site.Builtin{}},
		},
	}
	return w
}

func (w *world) configure(change func(*AccountConfig)) {
	account := w.config.Accounts[acme]
	change(&account)
	w.config.Accounts[acme] = account
}

func withoutAPI(w *world) { w.configure(func(a *AccountConfig) { a.Secret = "" }) }

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// sent is one call of the site's webhook.
type sent struct{ Action, InfoID, Channel, Title, HTML string }

type recorder struct {
	mu     sync.Mutex
	calls  []sent
	status int
	// during runs inside each call.
	during func(sent)
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var call sent
	_ = json.NewDecoder(request.Body).Decode(&call)
	r.mu.Lock()
	status, during := r.status, r.during
	if status == 0 {
		r.calls = append(r.calls, call)
	}
	r.mu.Unlock()
	if during != nil {
		during(call)
	}
	if status != 0 {
		w.WriteHeader(status)
		return
	}
	fmt.Fprintf(w, `{"url":"https://example.com/%s"}`, call.InfoID)
}

func (r *recorder) set(status int, during func(sent)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status, r.during = status, during
}

func (r *recorder) all() []sent {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// expect compares all that the site was sent, as "action title", in any order.
func (w *world) expect(want ...string) {
	w.t.Helper()
	var got []string
	for _, call := range w.hook.all() {
		got = append(got, call.Action+" "+call.Title)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.t.Fatalf("the site was sent %q, and not %q", got, want)
	}
}

// node is the service on one engine.
type node struct {
	*world
	*Service
}

func (w *world) open(engine *pawl.Client) *node {
	service, err := Open(w.t.Context(), w.config, Options{Engine: engine, Log: slog.New(slog.DiscardHandler), PublicURL: "https://pawl.example", Timezone: "Asia/Shanghai"})
	must(w.t, err)
	w.t.Cleanup(service.Close)
	return &node{w, service}
}

// rig is a node on a stopped clock, which WeChat shares.
type rig struct {
	*node
	*pawltest.Env
	t *testing.T
}

func newRig(t *testing.T, changes ...func(*world)) *rig {
	t.Parallel()
	env, w := pawltest.NewAt(t, start, pawl.WithLogger(slog.New(slog.DiscardHandler))), newWorld(t)
	w.platform.Set(func(s *sim.WeChatSettings) { s.Now = env.Now })
	for _, change := range changes {
		change(w)
	}
	return &rig{w.open(env.Client), env, t}
}

// ready returns a rig whose account is set up and has had its first scan.
func ready(t *testing.T, changes ...func(*world)) *rig {
	r := newRig(t, changes...)
	r.setUp(Setup{})
	r.Drain()
	return r
}

func (n *node) setUp(u Setup) StoredSetup {
	n.t.Helper()
	if u.Account = acme; u.Site == "" {
		u.Site = "hook"
	}
	if u.Channel == "" {
		u.Channel = "news"
	}
	stored, err := n.SetUp(n.t.Context(), u)
	must(n.t, err)
	return stored
}

func (r *rig) scan() {
	r.t.Helper()
	must(r.t, r.ScanNow(r.t.Context(), acme))
	r.Drain()
}

func (n *node) paste(link string) string {
	n.t.Helper()
	receipt, err := n.Submit(n.t.Context(), Submission{Account: acme, URL: link})
	must(n.t, err)
	if receipt.Article == nil {
		return ""
	}
	return receipt.InfoID
}

func (n *node) hurry(infoID string, force bool) Outcome {
	n.t.Helper()
	receipt, err := n.Sync(n.t.Context(), infoID, force)
	must(n.t, err)
	return receipt.Outcome
}

func (n *node) deliver(callback sim.WeChatCallback) (wechat.Reply, error) {
	return n.Receive(n.t.Context(), acme, httptest.NewRequest(callback.Method, "/?"+callback.Query, bytes.NewReader(callback.Body)))
}

func (n *node) callBack(callback sim.WeChatCallback) {
	n.t.Helper()
	_, err := n.deliver(callback)
	must(n.t, err)
}

func (n *node) row(infoID string) *Article {
	n.t.Helper()
	a, err := n.Article(n.t.Context(), infoID)
	must(n.t, err)
	return a
}

// has checks an article's status, and that its message holds a text.
func (n *node) has(infoID string, status Status, message string) *Article {
	n.t.Helper()
	a := n.row(infoID)
	if a.Status != status || !strings.Contains(a.Error, message) || message == "" && a.Error != "" {
		n.t.Fatalf("the article is %v with %q, and not %v with %q", a.Status, a.Error, status, message)
	}
	return a
}

func (n *node) rows() []*Article {
	n.t.Helper()
	log, err := n.Log(n.t.Context(), Filter{}, 0, 1000)
	must(n.t, err)
	return log.Items
}

func (n *node) standing() Standing {
	n.t.Helper()
	standing, err := n.Standing(n.t.Context(), acme)
	must(n.t, err)
	return standing
}

// warned returns the message of the warning of a kind, or "".
func (n *node) warned(kind string) string {
	for _, w := range n.standing().Warnings {
		if w.Kind == kind {
			return w.Message
		}
	}
	return ""
}

func (n *node) deadLetters() (dead int64) {
	queues, err := n.engine.Queues(n.t.Context())
	must(n.t, err)
	for _, queue := range queues {
		dead += queue.Counts.Dead
	}
	return dead
}

func (n *node) visit(path string) (status int, page string) {
	answer := httptest.NewRecorder()
	n.Sites().Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	body, _ := io.ReadAll(answer.Body)
	return answer.Code, string(body)
}

func story(title string) sim.WeChatDraft {
	return sim.WeChatDraft{Title: title, Author: "Acme", Body: "<p>About " + title + ".</p>"}
}

func (w *world) massSend(title string) *sim.WeChatArticle {
	return w.account.MassSend(story(title)).Articles[0]
}

func (w *world) calls(path string) int { return w.platform.Counts().API[path] }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in %q", part, text)
	}
}
