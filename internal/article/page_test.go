package article

import (
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
)

func TestAnArticleWithdrawnBeforeItWasReadIsStillOnePost(t *testing.T) {
	r := ready(t, withoutAPI)
	article := r.massSend("a")
	_, err := r.Withdraw(t.Context(), r.paste(article.ShortURL))
	must(t, err)
	r.Advance(2 * day)
	r.paste(article.ShortURL)
	r.Drain()
	r.paste(article.LongURL)
	r.Drain()
	r.expect("publish a")
}

func TestAnArticleWhoseUpdateFailedIsStillWithdrawn(t *testing.T) {
	r := ready(t, withoutAPI)
	article := r.massSend("a")
	id := r.paste(article.ShortURL)
	r.Drain()
	r.hook.set(http.StatusGone, nil)
	article.Edit(func(d *sim.WeChatDraft) { d.Title = "b" })
	r.scan()
	r.has(id, Failed, "410")
	r.hook.set(0, nil)
	article.Delete()
	r.Advance(day)
	r.expect("publish a", "withdraw b")
}

func TestForcingFindsABanThatOnlyThePageShows(t *testing.T) {
	var shownInstead atomic.Pointer[url.URL]
	r := ready(t, func(w *world) {
		w.config.Via = serve(t, http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
			if page := shownInstead.Load(); page != nil && r.Host == page.Host {
				r.URL = page
			}
			w.platform.ServeHTTP(answer, r)
		}))
	})
	r.account.Publish(story("a"))
	r.scan()
	id := r.rows()[0].InfoID
	r.platform.Set(func(s *sim.WeChatSettings) { s.Verification = true })
	r.hurry(id, true)
	r.Drain()
	r.has(id, Success, "")
	r.platform.Set(func(s *sim.WeChatSettings) { s.Verification = false })
	banned := r.platform.AddAccount("Other").MassSend(story("banned")).Articles[0]
	banned.Ban()
	page, err := url.Parse(banned.ShortURL)
	must(t, err)
	shownInstead.Store(page)
	r.hurry(id, true)
	r.Drain()
	r.expect("publish a", "update a", "withdraw a")

	shownInstead.Store(nil) // the ban is lifted
	r.hurry(id, true)
	r.Drain()
	r.expect("publish a", "update a", "withdraw a", "publish a")
}

func TestAChannelThatIsNamedLateIsFollowed(t *testing.T) {
	r := newRig(t, withoutAPI)
	r.setUp(Setup{Source: "jobs", Channel: "careers"})
	pasteInJobs := func(link string) {
		if _, err := r.Submit(t.Context(), Submission{Account: acme, URL: link, Source: "jobs"}); err != nil {
			t.Error(err)
		}
	}
	waiting := r.massSend("waiting").ShortURL
	id := r.paste(waiting)
	r.Drain()
	r.has(id, Pending, "no set-up")
	pasteInJobs(waiting)
	r.Drain()
	r.has(id, Success, "")

	r.setUp(Setup{})
	running := r.massSend("running").ShortURL
	r.hook.set(0, func(sent) { pasteInJobs(running) })
	id = r.paste(running)
	r.Drain()
	equal(t, "channel", r.has(id, Success, "").Channel, "careers")
}

func TestHintsThatNeverOpenDoNotPileUp(t *testing.T) {
	r := ready(t, withoutAPI)
	checksum := regexp.MustCompile(`chksm=\w+`)
	for range 4 {
		callback := r.account.Publish(story("a")).Callback(sim.WeChatPlain)
		callback.Body = checksum.ReplaceAll(callback.Body, nil)
		r.callBack(callback)
	}
	r.Advance(time.Hour)
	equal(t, "rows", len(r.rows()), 4)
	if met := r.platform.Counts().Verifications; met > 12 {
		t.Errorf("%d requests met the verification page in an hour", met)
	}
	r.Advance(8 * day)
	equal(t, "rows after a week", len(r.rows()), 0)
	contains(t, r.warned(WarnHint), "verification")
}
