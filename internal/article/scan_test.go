package article

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/sim"
)

// backlog publishes n messages quietly, one a day, the last of them 40 days ago.
func (r *rig) backlog(n int) (messages []*sim.WeChatMessage) {
	for i := range n {
		draft := story(fmt.Sprint("old ", i))
		draft.At = r.Now().AddDate(0, 0, i+1-n-40)
		messages = append(messages, r.account.Publish(draft))
	}
	return messages
}

func TestEveryArticleOfAMessageCounts(t *testing.T) {
	r := ready(t)
	r.account.Publish(story("a"), story("b"), story("c"))
	r.callBack(r.account.MassSend(story("d"), story("e"), story("f")).Callback(sim.WeChatSafe))
	r.scan()
	r.expect("publish a", "publish b", "publish c", "publish d", "publish e", "publish f")
}

func TestMassSentArticlesComeWithTheMorningsStatistics(t *testing.T) {
	for _, flag := range []bool{false, true} {
		t.Run(fmt.Sprint("is_delay=", flag), func(t *testing.T) {
			r := ready(t)
			r.platform.Set(func(s *sim.WeChatSettings) { s.StatisticsDelayFlag = flag })
			r.massSend("mass")
			r.account.Publish(story("quiet"))
			r.Advance(15 * time.Hour) // to 03:00
			r.expect("publish quiet")
			lists := r.calls(wechat.PathPublished)
			r.Advance(6 * time.Hour)
			r.expect("publish quiet", "publish mass")
			equal(t, "calls of the published list in the morning", r.calls(wechat.PathPublished), lists)
		})
	}
}

func TestLateStatisticsAreAskedForAgain(t *testing.T) {
	r := ready(t)
	r.massSend("mass")
	r.account.Fail(wechat.PathDay, 61503, -1)
	r.Advance(21 * time.Hour) // to 09:00
	r.account.Fail(wechat.PathDay, 0, 0)
	r.Advance(4 * time.Hour)
	r.expect("publish mass")
}

func TestPicturePostsAreFoundWhetherOrNotTheListHasThem(t *testing.T) {
	for _, omitted := range []bool{false, true} {
		t.Run(fmt.Sprint("omitted=", omitted), func(t *testing.T) {
			r := ready(t)
			r.platform.Set(func(s *sim.WeChatSettings) { s.ListOmitsPictures = omitted })
			r.account.Publish(sim.WeChatDraft{Type: sim.WeChatPictures, Title: "pictures", Body: "A caption",
				Pictures: []string{sim.WeChatImage("one"), sim.WeChatImage("two")}})
			r.account.Publish(sim.WeChatDraft{Type: sim.WeChatText, Body: "Only words"})
			r.Advance(3 * day)
			r.expect("publish pictures", "publish Only words")
			for _, call := range r.hook.all() {
				if call.Title == "pictures" {
					equal(t, "pictures", strings.Count(call.HTML, "<img"), 2)
				}
			}
		})
	}
}

func TestAnEmptyListIsReportedAndWithdrawsNothing(t *testing.T) {
	r := ready(t)
	contains(t, r.warned(WarnEmptyList), "mass-sent")
	r.account.Publish(story("a"))
	r.scan()
	equal(t, "warning", r.warned(WarnEmptyList), "")
	for _, code := range []int{-1, 502, 48001, 53600} {
		r.account.Fail(wechat.PathPublished, code, -1)
		r.Advance(day)
		equal(t, fmt.Sprint("warnings after ", code), len(r.standing().Warnings), 1)
	}
	r.expect("publish a")
	equal(t, "dead letters", r.deadLetters(), 0)
}

func TestAnImportStaysInsideItsQuotaAndResumes(t *testing.T) {
	for _, oldestFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("oldestFirst=", oldestFirst), func(t *testing.T) {
			r := newRig(t, func(w *world) { w.configure(func(a *AccountConfig) { a.DailyQuota = 2 }) })
			r.platform.Set(func(s *sim.WeChatSettings) { s.OldestFirst, s.DropDeleted = oldestFirst, true })
			messages := r.backlog(70)
			r.setUp(Setup{Cron: "0 0 0/8 * * ?"})
			r.Advance(11 * time.Hour)
			equal(t, "calls on the first day", r.calls(wechat.PathPublished), 2)
			progress := r.standing().Import
			equal(t, "progress", [3]any{progress.MessagesRead, progress.MessagesTotal, progress.Done}, [3]any{40, 70, false})
			contains(t, r.warned(string(wechat.KindQuota)), "midnight")

			// A deletion among what has been read moves the rest of the list up.
			messages[35].Articles[0].Delete()
			r.Advance(2 * day)
			equal(t, "posts", len(r.hook.all()), 70)
			equal(t, "done", r.standing().Import.Done, true)
			contains(t, r.standing().Import.Unreachable, "before 2025-11-01")
			r.account.Publish(story("new"))
			r.Advance(3 * day)
			equal(t, "posts", len(r.hook.all()), 71)
		})
	}
}

func TestAScanOfAKnownListCostsOneCall(t *testing.T) {
	r := newRig(t)
	r.backlog(50)
	r.setUp(Setup{})
	r.Drain()
	equal(t, "calls for the import", r.calls(wechat.PathPublished), 3)
	r.account.Publish(story("new"))
	r.scan()
	equal(t, "calls", r.calls(wechat.PathPublished), 4)
	equal(t, "posts", len(r.hook.all()), 51)
}

func TestWeChatsOwnQuotaErrorStopsCallsUntilMidnight(t *testing.T) {
	r := newRig(t)
	r.account.SetQuota(wechat.PathPublished, 1)
	r.backlog(30)
	r.setUp(Setup{Cron: "0 0/30 * * * ?"})
	r.Advance(11 * time.Hour)
	equal(t, "calls", r.calls(wechat.PathPublished), 2)
	for _, job := range r.Jobs(scanQueue) {
		equal(t, "failed attempts", len(job.Errors), 0)
	}
	r.Advance(2 * time.Hour)
	equal(t, "posts", len(r.hook.all()), 30)
}

func TestSinceLimitsTheImport(t *testing.T) {
	r := newRig(t)
	r.backlog(60)
	r.setUp(Setup{Since: start.AddDate(0, 0, -44).Format(time.DateOnly)})
	r.Drain()
	equal(t, "posts", len(r.hook.all()), 5)
	equal(t, "calls", r.calls(wechat.PathPublished), 1)
	r.setUp(Setup{})
	r.Drain()
	equal(t, "posts once it is lifted", len(r.hook.all()), 60)
}

func TestTheOperatorIsToldWhatToDo(t *testing.T) {
	for kind, c := range map[wechat.Kind]struct {
		spoil func(*world)
		says  string
	}{
		wechat.KindIPNotAllowed: {func(w *world) { w.account.AllowIPs("203.0.113.7") }, "127.0.0.1"},
		wechat.KindBadSecret:    {func(w *world) { w.configure(func(a *AccountConfig) { a.Secret = "wrong-secret" }) }, "secret"},
		wechat.KindNoPermission: {func(w *world) { w.account.SetVerified(false) }, "verified"},
	} {
		t.Run(string(kind), func(t *testing.T) {
			r := ready(t, c.spoil)
			r.Advance(time.Hour)
			message := r.warned(string(kind))
			contains(t, message, c.says)
			equal(t, "a secret is shown", strings.Contains(message, r.world.config.Accounts[acme].Secret), false)
			equal(t, "dead letters", r.deadLetters(), 0)
			r.paste(r.massSend("a").ShortURL)
			r.Drain()
			r.expect("publish a")
		})
	}
}

func TestStatisticsWithoutLinksAreShownUntilPasted(t *testing.T) {
	r := ready(t)
	r.platform.Set(func(s *sim.WeChatSettings) { s.StatisticsNoLinks = true })
	r.account.Publish(story("quiet"))
	article := r.massSend("mass")
	r.Advance(day)
	equal(t, "unlinked", len(r.standing().Import.Unlinked), 1)
	r.paste(article.ShortURL)
	r.Drain()
	equal(t, "unlinked", len(r.standing().Import.Unlinked), 0)
}

func TestAnArticleFollowsTheMostSpecificSetUp(t *testing.T) {
	r := newRig(t)
	album := r.account.AddAlbum("Jobs")
	inAlbum := func(title string) sim.WeChatDraft {
		draft := story(title)
		draft.Album = album
		return draft
	}
	r.account.Publish(inAlbum("careers quiet"), story("news quiet"))
	r.setUp(Setup{Source: album.ID, Channel: "careers"})
	r.setUp(Setup{})
	r.Drain()
	r.account.MassSend(inAlbum("careers mass"))
	r.Advance(15 * time.Hour)
	r.expect("publish careers quiet", "publish news quiet", "publish careers mass")
	for _, call := range r.hook.all() {
		equal(t, "channel", call.Channel, strings.Fields(call.Title)[0])
	}
}

func TestAnUnknownAlbumIsReported(t *testing.T) {
	r := ready(t)
	album := r.account.AddAlbum("Jobs")
	r.paste(strings.Replace(album.URL, album.ID, "1234567890123", 1))
	r.Advance(time.Hour)
	contains(t, r.warned(WarnAlbum), "1234567890123")
}
