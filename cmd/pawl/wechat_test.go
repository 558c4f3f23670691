//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testdb"
)

func simulate(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (n *node) articles() (log api.Envelope[article.Log]) {
	must(n.t, n.client.Call(n.t.Context(), http.MethodGet, "/wechat/sync/logs", nil, &log))
	return log
}

func (n *node) page(path string) string {
	response, err := http.Get(n.url + path)
	must(n.t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(n.t, err)
	return string(page)
}

// TestKillingASyncLeavesNoDoubleAndNoHalfPage kills the server while an import is under way,
// and while a webhook has taken a post and not yet answered.
func TestKillingASyncLeavesNoDoubleAndNoHalfPage(t *testing.T) {
	testdb.On(t, []string{testdb.SQLite, testdb.Postgres}, func(t *testing.T, database string) {
		const total = 24
		platform := sim.NewWeChat()
		platform.Set(func(s *sim.WeChatSettings) { s.SmallImages = true })
		account := platform.AddAccount("Acme")
		for i := range total {
			account.Publish(sim.WeChatDraft{Title: fmt.Sprint("Story ", i), Body: fmt.Sprintf(`<img data-src=%q><p>The end.</p>`, sim.WeChatImage(fmt.Sprint("p", i)))})
		}
		platform.SlowImage("p20", time.Minute)
		var received sim.Journal
		var first sync.Once
		hook := simulate(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var post struct{ Action string }
			body, _ := io.ReadAll(r.Body)
			_ = json.Unmarshal(body, &post)
			received.Apply(r.Header.Get("Webhook-Id"), post.Action)
			first.Do(func() { <-r.Context().Done() })
		}))
		u := userOf(t, database)
		u.write("pawl.yaml", fmt.Sprintf(`wechat:
  via: %q
  accounts: {acme: {app_id: %q, secret: %q}, cms: {}}
  sites: {own: {builtin: {}}, hook: {webhook: {url: %q, secret: %q}}}`, simulate(t, platform), account.AppID, account.Secret, hook, sim.NewWebhook().Secret()))
		n := u.serve()
		post[struct{}](n, "/wechat/sync/setup", `{"webappcode":"cms","syncWebappCode":"hook","syncChannelCode":"news"}`)
		post[struct{}](n, "/wechat/sync/articles", `{"webappcode":"cms","infoId":"1","title":"Own","html":"<p>Text</p>"}`)
		post[struct{}](n, "/wechat/sync/setup",
			fmt.Sprintf(`{"webappcode":"acme","syncWebappCode":"own","syncChannelCode":"news","since":%q}`, time.Now().AddDate(0, 0, -2).Format(time.DateOnly)))
		if !eventually(func() bool { return platform.Counts().Media["p20"] > 0 && len(received.Effects()) > 0 }) {
			t.Fatalf("the syncs did not start: %s", &n.stderr)
		}
		n.kill()
		platform.SlowImage("p20", 0)

		n = u.serve()
		if !eventually(func() bool {
			synced := 0
			for _, a := range n.articles().Data.Items {
				if a.Status == article.Success {
					synced++
				}
			}
			return synced == total+1
		}) {
			t.Fatalf("the syncs did not end: %s", &n.stderr)
		}
		for _, a := range n.articles().Data.Items {
			if a.Account == "acme" {
				contains(t, n.page(a.URL), a.Title, `src="/media/`, "The end.", "</html>")
			}
		}
		if pages := strings.Count(n.page("/site/own/sitemap.xml"), "<lastmod>"); pages != total || n.articles().Data.Total != total+1 {
			t.Errorf("%d pages, and %d rows", pages, n.articles().Data.Total)
		}
		if effects := received.Effects(); len(effects) != 1 || effects[0] != "publish" {
			t.Errorf("the webhook was sent %q", effects)
		}
	})
}

func TestCheckingTheWeChatSection(t *testing.T) {
	t.Parallel()
	platform := sim.NewWeChat()
	account, via, u := platform.AddAccount("Acme"), simulate(t, platform), newUser(t)
	write := func(secret string) {
		u.write("pawl.yaml", fmt.Sprintf("wechat:\n  via: %q\n  accounts: {acme: {app_id: %q, secret: %q}, links: }\n  sites: {blog: {markdown: {dir: posts}}}", via, account.AppID, secret))
	}
	write(account.Secret)
	contains(t, u.pawl("check"), "wechat account acme", "accepts its credentials", "only pasted links", "posts will be created")
	if _, err := os.Stat(u.path("posts")); err == nil {
		t.Error("the check made the folder")
	}
	write("a-wrong-secret")
	printed := u.fails("check")
	contains(t, printed, "secret")
	lacks(t, printed, "a-wrong-secret")

	for section, says := range map[string]string{
		"default_cron: daily":        "line 2: wechat.default_cron",
		"via: nowhere":               "wechat.via",
		"page_rate: fast":            "wechat.page_rate",
		"accounts: {a: {secret: s}}": "wechat.accounts.a.secret needs app_id",
		"accounts: {a: {app_id: x, token: t, aes_key: short}}": "wechat.accounts.a.aes_key",
		"accounts: {a: {biz: '!'}}":                            "wechat.accounts.a.biz",
		"accounts: {a/b: {}}":                                  "letters, digits",
		"sites: {s: {}}":                                       "wechat.sites.s",
	} {
		u.write("pawl.yaml", "wechat:\n  "+section)
		contains(t, u.fails("check"), says)
	}
}
