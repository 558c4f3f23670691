package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testbrowser"
)

// newsSite has the account acme, which has credentials, and links, which has none.
type newsSite struct {
	*site
	service  *article.Service
	platform *sim.WeChat
	account  *sim.WeChatAccount
}

func withArticles(t *testing.T) newsSite { return addArticles(onSQLite(t)) }

func addArticles(base *site) newsSite {
	t := base.t
	s := newsSite{site: base, platform: sim.NewWeChat()}
	s.account = s.platform.AddAccount("山间茶舍")
	via := httptest.NewServer(s.platform)
	t.Cleanup(via.Close)
	s.service = must(article.Open(t.Context(), article.Config{
		Via: via.URL, PageRate: pawl.Rate{Limit: 1000, Per: time.Second},
		Accounts: map[string]article.AccountConfig{"acme": {AppID: s.account.AppID, Secret: s.account.Secret, Token: s.account.Token}, "links": {}},
	}, article.Options{Engine: s.Engine, Log: s.Log}))
	t.Cleanup(s.service.Close)
	s.ShowArticles(s.service)
	return s
}

func TestConnectingAnAccountInChromium(t *testing.T) {
	s := withArticles(t)
	for i := range 6 {
		s.account.Publish(sim.WeChatStory(i))
	}
	s.platform.BreakImage("photo-2", -1)
	b := s.browse()
	b.Tolerate("status of 422")
	b.Visit(s.url + accountsPath)
	b.Follow("#new")
	b.Fill("#code", "teashop")
	b.See("#lines", "/cb/wechat/teashop")

	s.account.AllowIPs("203.0.113.7")
	b.Follow("#try")
	b.See(".findings", "127.0.0.1")
	s.account.AllowIPs()
	b.Follow("#try")
	b.See(".findings", "Daily statistics")
	b.Click(`[data-fills=cron][value="0 0 2 * * MON"]`)
	b.Fill("#since", "yesterday")
	b.Follow("#save")
	b.See("#since-note", "must be a date")
	b.Fill("#since", time.Now().AddDate(0, 0, -3).Format(time.DateOnly))
	b.Follow("#save")
	s.pass(0)
	b.See("#account-acme", "6 of 6 synced")
	b.See("#account-acme", "0 0 2 * * MON")

	unavailable := s.account.MassSend(sim.WeChatStory(7)).Articles[0]
	unavailable.SetUnavailable(true)
	b.Visit(s.url + articlesPath)
	b.Fill("#url", unavailable.ShortURL)
	b.Follow("#paste")
	s.pass(0)
	b.See("tbody", "Retrying")
	s.account.SetVerified(false)
	s.check(s.service.ScanNow(t.Context(), "acme"))
	s.pass(0)
	log := must(s.service.Log(t.Context(), article.Filter{Status: "2"}, 0, 10))
	s.tourArticles(b, log.Items[0].InfoID)

	unavailable.SetUnavailable(false)
	b.Be(testbrowser.Reader{})
	b.Visit(s.url + articlesPath + "?status=4")
	b.Follow(".row-actions button")
	s.pass(0)
	b.See("#live", "No article matches")
	b.Visit(s.url + articlesPath + "/" + log.Items[0].InfoID)
	b.Await(`document.getElementById("preview").contentDocument.querySelector("img")?.naturalWidth > 0`)
	b.Follow("#withdraw")
	b.See("h1", "Withdraw “"+log.Items[0].Title)
	b.Follow("#confirm")
	s.pass(0)
	b.See(".page-head", "Withdrawn")
}

func (s newsSite) tourArticles(b *testbrowser.Browser, infoID string) {
	for name, reader := range map[string]testbrowser.Reader{"en-desk": {}, "zh-phone": {Chinese: true, Dark: true, Phone: true}} {
		b.Be(reader)
		for page, path := range map[string]string{
			"articles": articlesPath, "article": articlesPath + "/" + infoID, "article-statistics": articleStatsPath, "wechat": accountsPath, "wechat-setup": setupPath,
		} {
			b.Visit(s.url + path)
			s.inspect(b, reader, page+"-"+name)
		}
	}
}

func TestArticlesStayTextAndTheirPreviewRunsNothing(t *testing.T) {
	s := withArticles(t)
	must(s.service.Submit(t.Context(), article.Submission{Account: "links", InfoID: "1", Title: "<i>title", HTML: `<p style="color: red">text<script>x()</script>`}))
	reader := s.signedIn(s.newKey("reader", "read"))
	for _, path := range []string{articlesPath, articlesPath + "/1"} {
		reader.get(path).is(http.StatusOK, "&lt;i&gt;title", "Waits for a set-up").lacks("<i>", `method="post" action="/console/articles`)
	}
	preview := reader.get(articlesPath+"/1/preview").is(http.StatusOK, "red").lacks("x()")
	if policy := preview.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "sandbox") || strings.Contains(policy, "script") {
		t.Errorf("the policy is %s", policy)
	}
	s.stranger().get(articlesPath + "/1/preview").is(http.StatusSeeOther)
	reader.post(articlesPath + "/1/sync").is(http.StatusForbidden)
	s.admin().post(articlesPath, "account", "links", "url", s.account.MassSend(sim.WeChatStory(0)).Articles[0].ShortURL+" https://example.com").
		is(http.StatusUnprocessableEntity, "Nothing was taken")
	if total := must(s.service.Counts(t.Context(), article.Filter{})).Total; total != 1 {
		t.Errorf("%d articles", total)
	}
}

func TestThePrintedLinesAreAValidConfiguration(t *testing.T) {
	s := withArticles(t)
	secrets := strings.NewReplacer("${WX_AES_KEY}", strings.Repeat("A", 43), "${", "a-long-enough-secret-for-", "_SECRET}", "", "_TOKEN}", "", "_PASSWORD}", "")
	for _, example := range siteLines {
		lines := s.admin().get(setupPath + "?" + url.Values{"kind": {example.Kind}, "code": {"my shop\n"}}.Encode()).is(http.StatusOK).find(`(?s)<pre tabindex="0">(.*?)</pre>`)
		file := filepath.Join(t.TempDir(), "pawl.yaml")
		s.check(os.WriteFile(file, []byte(secrets.Replace(lines)), 0o600))
		loaded, err := config.Load(config.Overrides{File: file})
		s.check(err)
		if loaded.WeChat.Sites["site001"].Kind() != example.Kind || loaded.WeChat.Accounts["myshop"].Token == "" {
			t.Errorf("%s: %+v", example.Kind, loaded.WeChat)
		}
	}
}

func TestEveryWarningOfTheSyncHasItsMessages(t *testing.T) {
	for _, language := range languages {
		messages := string(must(messageFiles.ReadFile("messages/articles." + language.Code + ".yaml")))
		for kind := range syncLevels {
			if !strings.Contains(messages, fmt.Sprintf("warning.wechat_%s.advice:", kind)) {
				t.Errorf("%s lacks %s", language.Code, kind)
			}
		}
	}
}
