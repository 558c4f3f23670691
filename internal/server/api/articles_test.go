package api

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/sim"
)

// syncFixture has the accounts a, whose callbacks come from account, and b.
type syncFixture struct {
	fixture
	account *sim.WeChatAccount
}

func withArticles(t *testing.T) syncFixture {
	platform := sim.NewWeChat()
	account, via := platform.AddAccount("Acme"), httptest.NewServer(platform)
	t.Cleanup(via.Close)
	return syncFixture{onSQLite(t, func(o *Options) {
		var err error
		o.Articles, err = article.Open(t.Context(), article.Config{
			Via: via.URL, PageRate: pawl.Rate{Limit: 100, Per: time.Second},
			Accounts: map[string]article.AccountConfig{"a": {AppID: account.AppID, Token: account.Token, AESKey: account.AESKey}, "b": {}},
		}, article.Options{Engine: o.Engine, Log: o.Log})
		must(t, err)
		t.Cleanup(o.Articles.Close)
		o.Metrics.WatchArticles(o.Articles)
	}), account}
}

// sync checks an answer under /wechat/sync, and its envelope.
func (f fixture) sync(request, body string, status int, has string) answer {
	f.t.Helper()
	got := f.send(strings.Replace(request, " /", " "+syncRoot, 1), strings.NewReader(body))
	envelope := parse[Envelope[json.RawMessage]](f.t, got)
	right := envelope.Code == 0 && envelope.Message == "success"
	if status != 200 {
		right = envelope.Code == status && envelope.Message != "" && string(envelope.Data) == "null"
	}
	if !right || got.status != status || !strings.Contains(got.body, has) || got.header.Get("Content-Type") != "application/json" {
		f.t.Errorf("%s %.200s\n got %d %.600s\nwant %d with %s", request, body, got.status, got.body, status, has)
	}
	return got
}

func (f fixture) awaitSynced(infoID string) (a article.Article) {
	f.t.Helper()
	eventually(f.t, func() bool {
		a = parse[Envelope[article.Article]](f.t, f.sync("GET /articles/"+infoID, "", 200, "")).Data
		return a.Status == article.Success
	})
	return a
}

const setUpA = `{"webappcode":"a","syncWebappCode":"default","syncChannelCode":"news"`

func TestSettingUpTheSync(t *testing.T) {
	f := withArticles(t)
	f.sync("GET /config?webappcode=a", "", 404, "set-up")
	f.sync("POST /enable?webappcode=a", "", 404, "set-up")
	for body, says := range map[string]string{
		`{}`: "webappcode is required",
		`{"webappcode":"a","syncWebappCode":"default"}`: "syncChannelCode is required",
		setUpA + `,"syncCron":"every day"}`:             "syncCron is not valid",
		setUpA + `,"since":"last year"}`:                "since must be a date",
		setUpA + `,"wechatChannelCode":"a b"}`:          "wechatChannelCode must be",
		setUpA + `,"secret":"x"}`:                       "secret",
	} {
		f.sync("POST /setup", body, 422, says)
	}
	f.sync("POST /setup", `{`, 400, "")
	f.sync("POST /setup", `{"webappcode":"c","syncWebappCode":"default","syncChannelCode":"news"}`, 404, "wechat.accounts")
	f.sync("POST /setup", `{"webappcode":"a","syncWebappCode":"other","syncChannelCode":"news"}`, 404, "wechat.sites")
	first := parse[Envelope[article.StoredSetup]](t, f.sync("POST /setup", setUpA+`}`, 200, `"syncCron":"0 0 2 * * ?","since":"","draft":false,"syncEnabled":1`)).Data
	f.sync("POST /setup", setUpA+`,"syncCron":"0 0 * * * ?"}`, 200, `"id":"`+first.ID+`"`)
	f.expect("GET /v1/schedules/"+first.Schedule, "", 200, "0 0 * * * ?")
	f.sync("POST /disable", `{"webappcode":"a"}`, 200, `"syncEnabled":0`)
	f.sync("GET /config?webappcode=a", "", 200, `"syncEnabled":0,"syncTimerRuleId":"`+first.Schedule)
	f.sync("POST /enable?webappcode=a", "", 200, `"syncEnabled":1`)
	f.sync("DELETE /setup?webappcode=a", "", 200, "")
	f.expect("GET /v1/schedules/"+first.Schedule, "", 404, "")
	f.sync("GET /cron-templates", "", 200, `"cron":"0 0 2,14 * * ?"`)
	f.sync("GET /nothing", "", 404, "no route")
	f.sync("PUT /setup", "", 405, "POST")
}

func TestSubmittingAndListingArticles(t *testing.T) {
	f := withArticles(t)
	f.sync("POST /setup", setUpA+`}`, 200, "")
	for body, says := range map[string]string{
		`{"url":"https://mp.weixin.qq.com/s/AAAAAAAAAAAAAAAAAAAAAA"}`: "webappcode is required",
		`{"webappcode":"a"}`:                                                                   "url is required",
		`{"webappcode":"a","url":"https://example.com"}`:                                       "not a link",
		`{"webappcode":"a","url":"x","title":"t"}`:                                             "together",
		`{"webappcode":"a","infoId":"1","html":"h"}`:                                           "title is required",
		`{"webappcode":"a","infoId":"` + strings.Repeat("x", 33) + `","title":"t","html":"h"}`: "1 to 32",
	} {
		f.sync("POST /articles", body, 422, says)
	}
	link := f.account.MassSend(sim.WeChatStory(0)).Articles[0].ShortURL
	pasted := parse[Envelope[article.Article]](t, f.sync("POST /articles", fmt.Sprintf(`{"webappcode":"a","url":%q}`, link), 200, `"outcome":"queued"`)).Data
	f.sync("POST /articles", `{"webappcode":"b","infoId":"own","title":"t","html":"h"}`, 200, `"outcome":"waiting"`)
	f.sync("POST /articles", `{"webappcode":"a","infoId":"own","title":"t","html":"h"}`, 409, "another article")
	synced := f.awaitSynced(pasted.InfoID)

	for _, port := range []fixture{f.as(""), f.at(f.Public).as("")} {
		page := port.expect("GET "+synced.URL, "", 200, synced.Title).body
		_, file, _ := strings.Cut(page, `src="/media/`)
		file, _, _ = strings.Cut(file, `"`)
		if got := port.expect("GET /media/"+file, "", 200, ""); got.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("headers: %v", got.header)
		}
	}
	f.sync("POST /manual/"+pasted.InfoID, "", 200, `"outcome":"skipped"`)
	f.sync("POST /retry/"+pasted.InfoID+"?force=maybe", "", 422, "force")
	f.sync("POST /manual/"+pasted.InfoID+"?force=true", "", 200, `"outcome":"queued"`)
	f.sync("POST /retry/unknown", "", 404, "not found")
	f.awaitSynced(pasted.InfoID)

	f.sync("GET /logs", "", 200, `"total":2`)
	f.sync("GET /logs?pageSize=1&page=2", "", 200, `"total":2,"items":[{"id":"1"`)
	f.sync("GET /logs?webappcode=b&syncStatus=0", "", 200, `"syncStatus":0,"retryCount":0,"lastRetryTime":null,"errorMsg":"waiting: no set-up`)
	f.sync("GET /logs?endDate=2020-01-01", "", 200, `{"total":0,"items":[]}`)
	for _, query := range []string{"syncStatus=5", "page=0", "pageSize=1001", "startDate=soon"} {
		name, _, _ := strings.Cut(query, "=")
		f.sync("GET /logs?"+query, "", 422, name)
	}
	f.sync("GET /statistics", "", 200, `{"total":2,"pending":1,"syncing":0,"success":1,"failed":0,"retrying":0,"successRate":100,"daily":[{"date"`)
	f.sync("GET /statistics?startDate=2000-01-01", "", 422, "366 days")
	f.expect("GET /metrics", "", 200, `pawl_wechat_articles{account="a",status="success"} 1`)
}

func TestEverySyncRouteChecksItsKeyAndScope(t *testing.T) {
	f := withArticles(t)
	own := `{"webappcode":"a","infoId":"own","title":"t","html":"h"}`
	f.sync("POST /articles", own, 200, "")
	allowed := map[string][]apikey.Scope{
		"POST /setup": nil, "DELETE /setup": nil, "POST /enable": nil, "POST /disable": nil, "POST /scan": nil,
		"POST /articles": {"sync:a"}, "POST /manual/own": {"sync:a"}, "POST /retry/own": {"sync:a"}, "DELETE /articles/own": {"sync:a"},
		"GET /config": {"sync:a", "read"}, "GET /articles/own": {"sync:a", "read"}, "GET /logs": {"sync:a", "read"},
		"GET /statistics": {"sync:a", "read"}, "GET /cron-templates": {"sync:a", "sync:b", "read"},
	}
	if described := strings.Count(f.expect("GET /openapi.json", "", 200, "").body, `"tags":["articles"]`); described != len(allowed) {
		t.Errorf("%d routes are described, and %d listed", described, len(allowed))
	}
	for _, scope := range []apikey.Scope{"read", "sync:a", "sync:b", "enqueue:a"} {
		caller := f.withKey("key-"+string(scope), scope)
		for route, scopes := range allowed {
			request, body := route+"?webappcode=a", map[string]string{"POST /articles": own}[route]
			f.as("").sync(request, body, 401, "Bearer")
			f.at(f.Public).sync(request, body, 404, "no route")
			if !slices.Contains(scopes, scope) {
				caller.sync(request, body, 403, "needs the scope")
			} else if route != "GET /config" {
				caller.sync(request, body, 200, "")
			}
		}
		if scope != "read" {
			caller.sync("GET /logs", "", 403, "")
		}
	}
}

func TestWeChatCallbacksNeedNoKeyOnEitherPort(t *testing.T) {
	f := withArticles(t)
	for _, port := range []fixture{f.as(""), f.at(f.Public).as("")} {
		for want, callback := range map[string]sim.WeChatCallback{
			"<b>echo": f.account.URLCheck("<b>echo"), "success": f.account.MassSend(sim.WeChatStory(0)).Callback(sim.WeChatSafe),
		} {
			request := callback.Method + " /cb/wechat/a?"
			if got := port.expect(request+callback.Query, string(callback.Body), 200, want); got.body != want || !strings.HasPrefix(got.header.Get("Content-Type"), "text/plain") {
				t.Errorf("%q, %v", got.body, got.header)
			}
			port.expect(request+strings.ReplaceAll(callback.Query, "nonce=", "nonce=1"), string(callback.Body), 403, "signature")
			port.expect(callback.Method+" /cb/wechat/b?"+callback.Query, string(callback.Body), 404, "token")
		}
	}
	f.sync("GET /logs", "", 200, `"total":2`)
}
