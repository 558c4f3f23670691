package wechat

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testshared"
)

func TestErrorCodes(t *testing.T) {
	w := newWorld(t)
	for _, test := range []struct {
		codes []int
		class Class
		kind  Kind
		wait  time.Duration
	}{
		{[]int{-1}, Passing, KindBusy, 0},
		{[]int{502, 99999}, Passing, KindReply, 0},
		{[]int{45011}, Later, KindRateLimit, time.Minute},
		{[]int{61503}, Later, KindNotReady, time.Hour},
		{[]int{45009}, QuotaSpent, KindQuota, 12*time.Hour + 5*time.Minute},
		{[]int{40164}, Operator, KindIPNotAllowed, 0},
		{[]int{89503}, Operator, KindIPAwaitsApproval, 0},
		{[]int{89507}, Operator, KindIPRefused, time.Hour},
		{[]int{89506}, Operator, KindIPRefused, 24 * time.Hour},
		{[]int{40013}, Operator, KindBadAppID, 0},
		{[]int{40001, 40125}, Operator, KindBadSecret, 0},
		{[]int{40243}, Operator, KindSecretFrozen, 0},
		{[]int{48001}, Operator, KindNoPermission, 0},
		{[]int{48004, 50004}, Operator, KindAPIBanned, 0},
		{[]int{50002, 50007}, Operator, KindAccountRestricted, 0},
		{[]int{47009}, Permanent, KindRetired, 0},
		{[]int{53600, 40007}, Permanent, KindNotFound, 0},
		{[]int{40002, 41001, 43002, 44002, 47001, 61500, 61501}, Permanent, KindBadRequest, 0},
	} {
		for _, code := range test.codes {
			w.official.Fail(PathToken, code, 1)
			e := wantError(t, w.api.Check(t.Context()), test.class, test.kind)
			if e.Wait != test.wait || test.wait > 0 && !e.Until.Equal(noon.Add(test.wait)) {
				t.Errorf("%d: wait %v until %v", code, e.Wait, e.Until)
			}
			if (e.Advice() != "") != (test.class == Operator) || !strings.Contains(e.Error(), e.Advice()) || !strings.Contains(e.Error(), fmt.Sprint(code)) {
				t.Errorf("%d: %v", code, e)
			}
		}
	}
}

func TestOperatorIsToldWhatToDo(t *testing.T) {
	w := newWorld(t)
	_ = wantError(t, w.client.Account(w.official.AppID, "wrong").Check(t.Context()), Operator, KindBadSecret)
	_ = wantError(t, w.client.Account("wx0", w.official.Secret).Check(t.Context()), Operator, KindBadAppID)

	must(t, w.list(t)) // a token in the cache must not make the check pass
	w.official.AllowIPs("203.0.113.7")
	if e := wantError(t, w.api.Check(t.Context()), Operator, KindIPNotAllowed); e.IP != "127.0.0.1" || !strings.Contains(e.Advice(), "Add 127.0.0.1 to") {
		t.Errorf("IP %q: %v", e.IP, e)
	}
	w.official.AllowIPs("127.0.0.1")
	w.official.SetVerified(false)
	must(t, w.api.Check(t.Context()))
	if e := wantError(t, w.list(t), Operator, KindNoPermission); e.Op != PathPublished {
		t.Errorf("about %s", e.Op)
	}
}

func TestSpentQuotaSaysWhenItReturns(t *testing.T) {
	w := newWorld(t)
	w.official.SetQuota(PathPublished, 1)
	must(t, w.list(t))
	if quota, err := w.api.Quota(t.Context(), PathPublished); err != nil || quota != (Quota{Limit: 1, Used: 1}) {
		t.Errorf("%+v, %v", quota, err)
	}
	w.advance(wantError(t, w.list(t), QuotaSpent, KindQuota).Wait)
	must(t, w.list(t))
	if e := codeError(PathPublished, 45009, "", noon.Add(12*time.Hour+time.Minute)); e.Wait != 4*time.Minute {
		t.Errorf("just after midnight it waits %v", e.Wait)
	}
}

func TestNoSecretReachesAnError(t *testing.T) {
	for name, leak := range map[string]func(w http.ResponseWriter, echo string){
		"errmsg": func(w http.ResponseWriter, echo string) { fmt.Fprintf(w, `{"errcode":-1,"errmsg":%q}`, echo) },
		"page":   func(w http.ResponseWriter, echo string) { http.Error(w, echo, http.StatusBadGateway) },
		"hangup": func(http.ResponseWriter, string) { panic(http.ErrAbortHandler) },
		"redirect": func(w http.ResponseWriter, echo string) {
			w.Header().Set("Location", "/elsewhere?"+url.QueryEscape(echo))
			w.WriteHeader(http.StatusTemporaryRedirect)
		},
		"not HTTP": func(w http.ResponseWriter, echo string) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprint(conn, echo, "\r\n\r\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			handler := func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/elsewhere" {
					t.Error("the redirect was followed")
				}
				body, _ := io.ReadAll(r.Body)
				leak(w, r.RequestURI+r.URL.Query().Get("access_token")+string(body))
			}
			for _, err := range []error{
				errorOf(apiOf(t, handler).Published(t.Context(), 0, true)),
				relayTo(t, handler).Account("wx1", cannedSecret).Check(t.Context()),
			} {
				if text := fmt.Sprintf("%v %#v", err, err); err == nil || strings.Contains(text, "TOKEN") || strings.Contains(text, "SECRET") {
					t.Errorf("got %s", text)
				}
			}
		})
	}
}

func TestBrokenReplyIsNotAnEmptyList(t *testing.T) {
	for _, body := range []string{"", "{}", "null", `{"errcode":0,"errmsg":"ok"}`, "<html>gateway</html>", `{"total_count":1,"item":[`, `{"total_count":1,"item":7}`} {
		api := apiOf(t, answering(body))
		for _, err := range []error{
			errorOf(api.Published(t.Context(), 0, true)),
			errorOf(api.Message(t.Context(), "id")),
			errorOf(api.Day(t.Context(), noon)),
			errorOf(api.Quota(t.Context(), PathDay)),
			relayTo(t, answering(body)).Account("wx1", cannedSecret).Check(t.Context()),
			errorOf(relayTo(t, answering(body)).Album(t.Context(), "biz", "1", "")),
		} {
			_ = wantError(t, err, Passing, KindReply)
		}
	}
}

func TestOddJSONIsRead(t *testing.T) {
	page, err := apiOf(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.URL.Query().Get("access_token"); got != cannedToken {
			t.Errorf("token %q", got)
		}
		w.Header().Set("Content-Type", "text/plain; charset=iso-8859-1")
		answering(`{"errcode":0,"total_count":1,"item":[{"update_time":1700000000,"content":{"news_item":[{"title":"茶\ud83d\/"}]}}]}`)(w, r)
	}).Published(t.Context(), 0, true)
	must(t, err)
	if m := page.Messages[0]; m.Articles[0].Title != "茶\uFFFD/" || m.Created.Unix() != 1700000000 || !m.Updated.Equal(m.Created) {
		t.Errorf("%+v", m)
	}
}

func TestRecordedList(t *testing.T) {
	recorded, err := os.ReadFile(testshared.Path(t, "samples/wechat/03-api-freepublish-batchget.json"))
	must(t, err)
	page, err := apiOf(t, answering(string(recorded))).Published(t.Context(), 0, true)
	must(t, err)
	m := page.Messages[0]
	if a := m.Articles[0]; page.Total != 1 || len(m.ArticleID) != 43 || m.Created.Unix() != 1634976306 || m.Updated.Unix() != 1634976318 ||
		a.Author != "dragon" || !strings.HasPrefix(a.URL, "http://mp.weixin.qq.com/s?") || a.CoverURL == "" || a.SourceURL == "" || a.Content == "" {
		t.Errorf("%+v", page)
	}
}

func TestPublishedListPagesAndOmitsMassSent(t *testing.T) {
	w := newWorld(t)
	w.official.MassSend(sim.WeChatStory(0))
	if page, err := w.api.Published(t.Context(), 0, true); err != nil || page.Total != 0 || len(page.Messages) != 0 {
		t.Fatalf("%+v, %v", page, err)
	}
	for n := range 500 {
		w.official.Publish(sim.WeChatStory(2*n), sim.WeChatStory(2*n+1))
	}
	titles := map[string]bool{}
	for offset := 0; offset < 500; offset += PageSize {
		page, err := w.api.Published(t.Context(), offset, false)
		must(t, err)
		for _, m := range page.Messages {
			for _, a := range m.Articles {
				if titles[a.Title] = true; a.Content != "" || page.Total != 500 {
					t.Fatalf("total %d, %+v", page.Total, a)
				}
			}
		}
	}
	if len(titles) != 1000 {
		t.Errorf("%d titles", len(titles))
	}
}

func TestMessageShowsEditsAndDeletions(t *testing.T) {
	w := newWorld(t)
	published := w.official.Publish(sim.WeChatStory(0), sim.WeChatStory(1))
	w.advance(time.Minute)
	published.Articles[0].Delete()
	published.Articles[1].Edit(func(d *sim.WeChatDraft) { d.Body = "<p>new</p>" })
	m, err := w.api.Message(t.Context(), published.ArticleID)
	must(t, err)
	if !m.Articles[0].Deleted || m.Articles[1].Deleted || m.Articles[1].Content != "<p>new</p>" || !m.Created.Equal(noon) || !m.Updated.Equal(w.now()) {
		t.Errorf("%+v", m)
	}
	w.Set(func(s *sim.WeChatSettings) { s.DropDeleted = true })
	published.Articles[1].Ban()
	_ = wantError(t, errorOf(w.api.Message(t.Context(), published.ArticleID)), Permanent, KindNotFound)
}

func TestStatisticsComeInTheMorning(t *testing.T) {
	w := newWorld(t)
	w.advance(-11 * time.Hour) // 01:00 in China, and the day before in UTC
	at := w.now().UTC()
	sent := w.official.MassSend(sim.WeChatStory(0), sim.WeChatStory(1))
	w.advance(25 * time.Hour)
	for _, flag := range []bool{false, true} {
		w.Set(func(s *sim.WeChatSettings) { s.StatisticsDelayFlag = flag })
		if e := wantError(t, errorOf(w.api.Day(t.Context(), at)), Later, KindNotReady); e.Wait != 6*time.Hour {
			t.Errorf("waits %v", e.Wait)
		}
	}
	if latest := LatestStatisticsDay(w.now()); latest.Day() != 9 {
		t.Errorf("at 02:00 the latest day is %v", latest)
	}
	w.advance(6 * time.Hour)
	for _, links := range []bool{true, false} {
		w.Set(func(s *sim.WeChatSettings) { s.StatisticsNoLinks = !links })
		listed, err := w.api.Day(t.Context(), LatestStatisticsDay(w.now()))
		if err != nil || len(listed) != 2 || listed[1].Mid != sent.Mid || listed[1].Idx != 2 || (listed[1].URL != "") != links {
			t.Errorf("%+v, %v", listed, err)
		}
	}
}

func TestDelayHoldsBackOnlyRecentDays(t *testing.T) {
	api := apiOf(t, answering(`{"is_delay":"true","list":[{"msgid":"2247490098_1"}]}`))
	listed, err := api.Day(t.Context(), time.Now().Add(-day))
	if _ = wantError(t, err, Later, KindNotReady); len(listed) != 1 {
		t.Errorf("%+v", listed)
	}
	must(t, errorOf(api.Day(t.Context(), time.Now().Add(-10*day))))
}
