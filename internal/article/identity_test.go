package article

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testdb"
)

func TestAnArticleIsOnePostInWhateverOrderItArrives(t *testing.T) {
	r := ready(t)
	r.platform.Set(func(s *sim.WeChatSettings) { s.StatisticsShortURLs = true })
	random := rand.New(rand.NewPCG(1, 2))
	var want []string
	for i := range 16 {
		draft := story(fmt.Sprint("story ", i))
		draft.At = r.Now().Add(-day)
		message := r.account.Publish(draft)
		article := message.Articles[0]
		var infoIDs []string
		arrivals := []func(){
			func() { infoIDs = append(infoIDs, r.paste(article.ShortURL)) },
			func() { infoIDs = append(infoIDs, r.paste(article.LongURL)) },
			func() { infoIDs = append(infoIDs, r.paste(strings.Replace(article.LongURL, "&", "&scene=21&amp;", 1))) },
			func() { r.callBack(message.Callback(sim.WeChatPlain)) },
			func() { r.callBack(message.Callback(sim.WeChatSafe)) },
			func() { must(t, r.ScanNow(t.Context(), acme)) },
		}
		for _, j := range random.Perm(len(arrivals)) {
			if arrivals[j](); random.IntN(3) == 0 {
				r.Drain()
			}
		}
		r.Advance(time.Second)
		want = append(want, "publish "+draft.Title)
		r.expect(want...)
		equal(t, "rows", len(r.rows()), i+1)
		for _, infoID := range infoIDs {
			equal(t, "the row of an infoId", r.has(infoID, Success, "").ID, r.row(infoIDs[0]).ID)
			equal(t, "its length", len(infoID), 32)
		}
	}
}

// cluster is two running nodes on one database, on the real clock.
func cluster(t *testing.T, url string) (*world, [2]*node) {
	w := newWorld(t)
	var nodes [2]*node
	var running sync.WaitGroup
	for i := range nodes {
		engine, err := pawl.New(t.Context(), testdb.Open(t, url), pawl.WithLogger(slog.New(slog.DiscardHandler)))
		must(t, err)
		nodes[i] = w.open(engine)
		running.Go(func() { _ = engine.Run(t.Context()) })
	}
	t.Cleanup(running.Wait)
	return w, nodes
}

// await returns once no job is due or running. Every job of the service is enqueued before its maker ends.
func (n *node) await() {
	n.t.Helper()
	for limit, tick := time.After(time.Minute), time.Tick(20*time.Millisecond); ; {
		queues, err := n.engine.Queues(n.t.Context())
		must(n.t, err)
		var busy int64
		for _, q := range queues {
			busy += q.Counts.Ready + q.Counts.Running + q.Counts.Blocked
		}
		if busy == 0 {
			return
		}
		select {
		case <-tick:
		case <-limit:
			n.t.Fatalf("the work does not end: %+v", queues)
		}
	}
}

func daysAgo(n int) string {
	return time.Now().In(wechat.China).AddDate(0, 0, -n).Format(time.DateOnly)
}

func TestFiftyTriggersOverTwoNodesMakeOnePost(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		w, nodes := cluster(t, url)
		nodes[0].setUp(Setup{Since: daysAgo(3)})
		var want []string
		for round := range 3 {
			draft := story(fmt.Sprint("story ", round))
			draft.At = time.Now().Add(-2 * day)
			message := w.account.Publish(draft)
			infoIDs, errs := make([]string, 50), make([]error, 50)
			var triggers sync.WaitGroup
			for i := range 50 {
				n := nodes[i%2]
				submit := func(link string) {
					receipt, err := n.Submit(t.Context(), Submission{Account: acme, URL: link})
					if errs[i] = err; err == nil {
						infoIDs[i] = receipt.InfoID
						_, errs[i] = n.Sync(t.Context(), receipt.InfoID, false)
					}
				}
				triggers.Go(func() {
					switch i % 5 {
					case 0, 1:
						submit(message.Articles[0].ShortURL)
					case 2:
						submit(message.Articles[0].LongURL)
					case 3:
						_, errs[i] = n.deliver(message.Callback(sim.WeChatMode(i % 3)))
					default:
						errs[i] = n.ScanNow(t.Context(), acme)
					}
				})
			}
			triggers.Wait()
			nodes[0].await()
			want = append(want, "publish "+draft.Title)
			w.expect(want...)
			equal(t, "rows", len(nodes[1].rows()), round+1)
			for i, infoID := range infoIDs {
				if must(t, errs[i]); infoID != "" {
					equal(t, "the row of an infoId", nodes[1].has(infoID, Success, "").ID, nodes[0].row(infoIDs[0]).ID)
				}
			}
		}
		equal(t, "pages at once", w.platform.Counts().PagesAtOnce <= 1, true)
		equal(t, "dead letters", nodes[0].deadLetters(), 0)
	})
}

// TestTheWholeLifeOnEveryDatabase runs each statement that the tests on a stopped clock run only on SQLite.
func TestTheWholeLifeOnEveryDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		w, nodes := cluster(t, url)
		a, b, ctx := nodes[0], nodes[1], t.Context()
		w.account.Fail(wechat.PathPublished, 45009, 1)
		a.setUp(Setup{Since: daysAgo(3), Site: "own"})
		a.await()
		contains(t, b.warned(string(wechat.KindQuota)), "quota")

		must(t, b.Enable(ctx, acme, false))
		edited, deleted := w.account.Publish(story("标题 🎉")).Articles[0], w.massSend("deleted")
		first, second := a.paste(edited.ShortURL), a.paste(deleted.LongURL)
		a.has(first, Pending, "disabled")
		must(t, b.Enable(ctx, acme, true))
		b.callBack(underSignature(w.account.FollowerText(sim.WeChatPlain, "hi"), w.platform.AddAccount("Other").MassSend(story("foreign"))))
		a.await()
		equal(t, "title", b.has(first, Success, "").Title, "标题 🎉")
		hinted := b.has(b.rows()[0].InfoID, Pending, "quota")

		edited.Edit(func(d *sim.WeChatDraft) { d.Title = "edited" })
		deleted.Delete()
		must(t, a.ScanNow(ctx, acme))
		a.await()
		b.hurry(hinted.InfoID, false)
		a.await()
		contains(t, b.warned(WarnHint), "another account")
		equal(t, "the edited title", b.has(first, Success, "").Title, "edited")
		equal(t, "the deleted one's address", b.has(second, Success, "").URL, "")
		equal(t, "quota warning", b.warned(string(wechat.KindQuota)), "")
		equal(t, "import done", b.standing().Import.Done, true)

		today := daysAgo(0)
		stats, err := b.Statistics(ctx, Filter{Account: acme, From: daysAgo(1), To: today})
		must(t, err)
		equal(t, "counts", stats.Counts, Counts{Total: 2, Success: 2})
		equal(t, "the series", stats.Daily[0].Success+stats.Daily[1].Success, 2)
		log, err := b.Log(ctx, Filter{Account: acme, Status: "2", To: today}, 1, 5)
		must(t, err)
		equal(t, "total and page", [2]int{int(log.Total), len(log.Items)}, [2]int{2, 1})
		must(t, a.RemoveSetup(ctx, acme, ""))
		equal(t, "set-ups", len(b.standing().Setups), 0)
	})
}
