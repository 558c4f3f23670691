package article

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/sim"
)

func TestWithNoConfigurationAPastedLinkReachesTheBuiltInSite(t *testing.T) {
	r := newRig(t, func(w *world) { w.config = Config{Via: w.config.Via} })
	queues, err := r.Client.Queues(t.Context())
	must(t, err)
	equal(t, "queues before the first use", len(queues), 0)
	receipt, err := r.Submit(t.Context(), Submission{URL: r.massSend("Hello").ShortURL})
	must(t, err)
	r.Drain()
	status, page := r.visit(strings.TrimPrefix(r.has(receipt.InfoID, Success, "").URL, "https://pawl.example"))
	equal(t, "status", status, http.StatusOK)
	contains(t, page, "About Hello.")
	_, page = r.visit("/site/default/news/")
	contains(t, page, "Hello")
}

func TestFailuresAreRetriedAfter1And5And30Minutes(t *testing.T) {
	r := ready(t)
	r.hook.set(http.StatusInternalServerError, nil)
	id := r.paste(r.massSend("a").ShortURL)
	r.Drain()
	for i, gap := range []time.Duration{time.Minute, 5 * time.Minute, 30 * time.Minute} {
		r.Advance(gap - time.Second)
		equal(t, "retries", r.has(id, Retrying, "500").Retries, i+1)
		r.Advance(time.Second)
		equal(t, "the last retry", *r.row(id).RetriedAt, r.Now())
	}
	equal(t, "retries", r.has(id, Failed, "500").Retries, 3)
	equal(t, "dead letters", r.deadLetters(), 1)

	// Failing all over again leaves one dead letter, and succeeding leaves none.
	equal(t, "outcome", r.hurry(id, false), Queued)
	equal(t, "dead letters", r.deadLetters(), 0)
	r.Advance(time.Hour)
	equal(t, "dead letters", r.deadLetters(), 1)
	r.hook.set(0, nil)
	r.Advance(day)
	r.has(id, Success, "")
	r.expect("publish a")
	equal(t, "dead letters after the scheduled run", r.deadLetters(), 0)
}

func TestALastingFailureWaitsForAPerson(t *testing.T) {
	r := ready(t)
	r.hook.set(http.StatusGone, nil)
	id := r.paste(r.massSend("a").ShortURL)
	r.Drain()
	r.hook.set(0, nil)
	r.Advance(2 * day)
	job := r.has(id, Failed, "410").Job
	must(t, r.Client.Retry(t.Context(), job))
	r.Drain()
	r.has(id, Success, "")
	r.expect("publish a")
}

func TestManualSync(t *testing.T) {
	r := ready(t)
	article := r.massSend("a")
	r.hook.set(http.StatusInternalServerError, nil)
	id := r.paste(article.LongURL)
	r.Drain()
	var whileRunning Receipt
	r.hook.set(0, func(sent) { whileRunning, _ = r.Sync(t.Context(), id, true) })
	equal(t, "between attempts", r.hurry(id, false), Queued)
	r.Drain()
	equal(t, "while running", whileRunning.Outcome, Running)
	equal(t, "when finished", r.hurry(id, false), Skipped)
	r.Advance(time.Hour)
	r.expect("publish a")

	r.hurry(id, true)
	r.Drain()
	article.Edit(func(d *sim.WeChatDraft) { d.Title = "b" })
	r.hurry(id, true)
	r.Drain()
	r.expect("publish a", "update a", "update b")
	if _, err := r.Sync(t.Context(), "nothing", false); !errors.Is(err, pawl.ErrNotFound) {
		t.Fatal(err)
	}
}

func TestArticlesWaitUntilSetUpAndWhileDisabled(t *testing.T) {
	r := newRig(t)
	early := r.paste(r.massSend("early").ShortURL)
	r.Advance(time.Hour)
	r.has(early, Pending, "no set-up")
	r.setUp(Setup{})
	r.Drain()
	queued := r.paste(r.massSend("queued").ShortURL)
	must(t, r.Enable(t.Context(), acme, false))
	r.account.Publish(story("listed"))
	r.Advance(2 * day)
	equal(t, "outcome", r.hurry(queued, false), Waiting)
	r.has(queued, Pending, "disabled")
	r.expect("publish early")
	must(t, r.Enable(t.Context(), acme, true))
	r.Drain()
	r.expect("publish early", "publish queued", "publish listed")
	equal(t, "rows", len(r.rows()), 3)
}

func TestAVerificationPageMeansLater(t *testing.T) {
	for _, inline := range []bool{false, true} {
		t.Run(fmt.Sprint("inline=", inline), func(t *testing.T) {
			r := ready(t, withoutAPI)
			published := r.paste(r.massSend("published").ShortURL)
			r.Drain()
			r.platform.Set(func(s *sim.WeChatSettings) { s.Verification, s.VerifyInline = true, inline })
			waiting := r.paste(r.massSend("waiting").ShortURL)
			r.Advance(2 * day)
			equal(t, "retries", r.has(waiting, Pending, "verification").Retries, 0)
			equal(t, "state", r.has(published, Success, "").State, content.Live)
			contains(t, r.warned(string(wechat.KindVerification)), "verification")
			counts := r.platform.Counts()
			equal(t, "few requests, and none for the captcha", counts.Verifications < 30 && counts.CaptchaVisits == 0, true)
			r.platform.Set(func(s *sim.WeChatSettings) { s.Verification = false })
			r.Advance(5 * time.Hour)
			r.expect("publish published", "publish waiting")
			equal(t, "warning", r.warned(string(wechat.KindVerification)), "")
		})
	}
}

func TestALinkWithoutItsChecksumHoldsNothingUp(t *testing.T) {
	r := ready(t, withoutAPI)
	article := r.massSend("a")
	bare, _, _ := strings.Cut(article.LongURL, "&chksm")
	id := r.paste(bare)
	r.Drain()
	r.paste(r.massSend("b").ShortURL)
	r.Drain()
	r.has(id, Pending, "verification")
	r.paste(article.ShortURL)
	r.Drain()
	r.has(id, Success, "")
	r.expect("publish a", "publish b")
}

func TestEditsAndDeletionsAreCarriedOver(t *testing.T) {
	r := ready(t)
	quiet := r.account.Publish(story("quiet edited"), story("quiet deleted"), story("quiet banned"), story("quiet same")).Articles
	mass := r.account.MassSend(story("edited"), story("deleted"), story("banned"), story("unavailable")).Articles
	r.Advance(day)
	var want []string
	for _, row := range r.rows() {
		want = append(want, "publish "+row.Title)
	}
	equal(t, "articles", len(want), 8)
	r.Advance(2 * day)
	r.expect(want...)

	for _, articles := range [][]*sim.WeChatArticle{quiet, mass} {
		articles[0].Edit(func(d *sim.WeChatDraft) { d.Body = "<p>Corrected.</p>" })
		articles[1].Delete()
		articles[2].Ban()
	}
	mass[3].SetUnavailable(true)
	r.Advance(3 * day)
	r.expect(append(want, "update quiet edited", "withdraw quiet deleted", "withdraw quiet banned", "update edited", "withdraw deleted", "withdraw banned")...)
	equal(t, "dead letters", r.deadLetters(), 0)

	r.Advance(30 * day)
	pages := r.platform.Counts().Pages
	r.Advance(5 * day)
	equal(t, "pages read once nothing is recent", r.platform.Counts().Pages, pages)
}

func TestAnEditDuringASyncIsNotLost(t *testing.T) {
	r := ready(t)
	post := func(title string) error {
		_, err := r.Submit(t.Context(), Submission{InfoID: "42", Title: title, HTML: "<p>text</p>"})
		return err
	}
	r.hook.set(http.StatusInternalServerError, func(sent) {
		r.hook.set(0, nil)
		if err := post("second"); err != nil {
			t.Error(err)
		}
	})
	must(t, post("first"))
	r.Drain()
	r.has("42", Success, "")
	r.Advance(time.Hour)
	r.expect("publish second")
}

func TestAPostWhoseReplyWasLostIsStillWithdrawn(t *testing.T) {
	r := ready(t)
	article := r.account.Publish(story("a")).Articles[0]
	r.hook.set(http.StatusBadGateway, nil)
	r.scan()
	article.Delete()
	r.hook.set(0, nil)
	r.scan()
	r.Advance(time.Hour)
	r.expect("withdraw a")
}

func TestAWithdrawnArticleStaysOffUntilAPersonAsks(t *testing.T) {
	r := ready(t)
	article := r.account.Publish(story("a")).Articles[0]
	r.scan()
	id := r.rows()[0].InfoID
	_, err := r.Withdraw(t.Context(), id)
	must(t, err)
	r.Drain()
	article.Edit(func(d *sim.WeChatDraft) { d.Title = "b" })
	r.Advance(2 * day)
	r.expect("publish a", "withdraw a")
	equal(t, "withdrawn", r.has(id, Success, "").Withdrawn, true)
	r.paste(article.ShortURL)
	r.Drain()
	r.expect("publish a", "withdraw a", "publish b")
}

func TestAnArticleThatIsAlreadyGoneIsNotPublished(t *testing.T) {
	r := ready(t)
	article := r.massSend("a")
	article.Delete()
	id := r.paste(article.ShortURL)
	r.Advance(2 * day)
	r.has(id, Failed, "deleted")
	r.expect()
	equal(t, "dead letters", r.deadLetters(), 0)
}

func TestAFailedImageDoesNotHoldBackTheText(t *testing.T) {
	r := ready(t, withoutAPI)
	draft := story("a")
	draft.Body += fmt.Sprintf(`<img data-src=%q><section style="background-image: url(%s)">x</section><img data-src=%q>`,
		sim.WeChatImage("late"), sim.WeChatImage("dead"), sim.WeChatImage("fine"))
	r.platform.BreakImage("late", 2)
	r.platform.BreakImage("dead", -1)
	id := r.paste(r.account.MassSend(draft).Articles[0].ShortURL)
	r.Drain()
	r.expect("publish a")
	equal(t, "missing", r.has(id, Success, "late").Missing, 2)
	r.Advance(time.Hour)
	r.expect("publish a", "update a")
	equal(t, "missing", r.has(id, Success, "dead").Missing, 1)
	equal(t, "dead letters", r.deadLetters(), 0)

	r.platform.BreakImage("dead", 0)
	r.Advance(day)
	r.has(id, Success, "")
	html := r.hook.all()[2].HTML
	equal(t, "copies", strings.Count(html, "https://pawl.example/media/"), 3)
	equal(t, "hot links", strings.Contains(html, "qpic.cn") || r.platform.Counts().HotLinks > 0, false)
	equal(t, "fetches of the image that came", r.platform.Counts().Media["fine"], 1)
}

func TestArticlesFromTheUsersOwnCMS(t *testing.T) {
	r := ready(t, func(w *world) { w.config.Accounts["other"] = AccountConfig{} })
	r.setUp(Setup{Source: "jobs", Channel: "careers"})
	own := Submission{Account: acme, InfoID: "cms-1", Title: "Hiring", HTML: `<p onclick="x()">Join us</p><script>x()</script>`, Source: "jobs"}
	for range 2 {
		_, err := r.Submit(t.Context(), own)
		must(t, err)
		r.Drain()
	}
	r.expect("publish Hiring")
	equal(t, "what was sent", r.hook.all()[0], sent{"publish", "cms-1", "careers", "Hiring", r.hook.all()[0].HTML})
	equal(t, "script", strings.Contains(r.hook.all()[0].HTML, "x()"), false)
	own.Source = "unknown"
	_, err := r.Submit(t.Context(), own)
	must(t, err)
	r.Drain()
	equal(t, "the channel for all others", r.hook.all()[1].Channel, "news")

	for _, taken := range []Submission{
		{Account: "other", InfoID: "cms-1", Title: "t", HTML: "h"},
		{Account: acme, InfoID: r.paste(r.massSend("a").LongURL), Title: "t", HTML: "h"},
	} {
		if _, err := r.Submit(t.Context(), taken); !errors.Is(err, ErrTaken) {
			t.Errorf("%+v: %v", taken, err)
		}
	}
}

func TestAnArticleFollowsItsSetUpToAnotherSite(t *testing.T) {
	r := ready(t)
	id := r.paste(r.massSend("a").ShortURL)
	r.Drain()
	before, after := r.standing().Setups[0], r.setUp(Setup{Site: "own", Cron: "0 0 * * * ?"})
	equal(t, "the replaced set-up's id and schedule", after.ID+after.Schedule, before.ID+before.Schedule)
	r.Advance(2 * time.Hour)
	r.expect("publish a")
	r.hurry(id, true)
	r.Drain()
	r.expect("publish a", "withdraw a")
	contains(t, r.row(id).URL, "/site/own/news/")
}

func TestAPastedLinkOvertakesAnImport(t *testing.T) {
	r := ready(t, func(w *world) { w.config.PageRate = pawl.Rate{} })
	album := r.account.AddAlbum("All")
	var articles []*sim.WeChatArticle
	for i := range 45 {
		draft := story(fmt.Sprint("old ", i))
		draft.Album = album
		articles = append(articles, r.account.MassSend(draft).Articles[0])
	}
	r.paste(album.URL)
	r.Advance(10 * time.Second)
	counts := r.platform.Counts()
	equal(t, "requests in ten seconds", counts.Pages+counts.Albums, 6)

	r.account.Publish(story("needs no page"))
	r.scan()
	equal(t, "the last post", r.hook.all()[len(r.hook.all())-1].Title, "needs no page")
	urgent, queued := r.paste(r.massSend("urgent").ShortURL), r.paste(articles[22].LongURL)
	r.Advance(4 * time.Second)
	r.has(urgent, Success, "")
	r.has(queued, Success, "")
	r.Advance(2 * time.Minute)
	equal(t, "posts", len(r.hook.all()), 47)
}
