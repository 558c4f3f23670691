package article

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/sim"
)

func TestCallbacksInEveryMode(t *testing.T) {
	for _, mode := range []sim.WeChatMode{sim.WeChatPlain, sim.WeChatCompatible, sim.WeChatSafe, sim.WeChatSafe | sim.WeChatJSON} {
		t.Run(fmt.Sprint(mode), func(t *testing.T) {
			r := ready(t)
			for _, message := range []*sim.WeChatMessage{r.account.Publish(story("a"), story("b")), r.account.MassSend(story("c"))} {
				callback := message.Callback(mode)
				for range 3 {
					reply, err := r.deliver(callback)
					must(t, err)
					equal(t, "reply", string(reply.Body), "success")
				}
			}
			equal(t, "rows stored before the answer", len(r.rows()), 3)
			r.Drain()
			r.expect("publish a", "publish b", "publish c")
			equal(t, "calls for the quiet message", r.calls(wechat.PathMessage), 1)
			equal(t, "pages", r.platform.Counts().Pages, 1)
		})
	}
}

func TestAQuietArticleComesFromItsPageIfTheAPIFails(t *testing.T) {
	r := ready(t)
	r.account.Fail(wechat.PathMessage, 45009, -1)
	r.callBack(r.account.Publish(story("a")).Callback(sim.WeChatSafe))
	r.Drain()
	r.expect("publish a")
}

func TestAWrongSignatureStoresNothing(t *testing.T) {
	r := ready(t)
	for _, mode := range []sim.WeChatMode{sim.WeChatPlain, sim.WeChatSafe} {
		if _, err := r.deliver(r.platform.AddAccount("Other").MassSend(story("a")).Callback(mode)); !errors.Is(err, wechat.ErrSignature) {
			t.Error(err)
		}
	}
	equal(t, "rows", len(r.rows()), 0)
}

// underSignature is a message's plain event, sent to an address that was signed for something else.
func underSignature(signed sim.WeChatCallback, m *sim.WeChatMessage) sim.WeChatCallback {
	callback := m.Callback(sim.WeChatPlain)
	callback.Query = signed.Query
	return callback
}

func TestAPlainCallbackCannotPublishAnotherAccountsArticle(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world)
		teach  func(*rig)
	}{
		"by the file":            {func(w *world) { withoutAPI(w); w.configure(func(a *AccountConfig) { a.Biz = w.account.Biz }) }, func(*rig) {}},
		"by the list":            {func(*world) {}, func(r *rig) { r.account.Publish(story("own")) }},
		"by a safe callback":     {withoutAPI, func(r *rig) { r.callBack(r.account.MassSend(story("own")).Callback(sim.WeChatSafe)) }},
		"by an earlier callback": {withoutAPI, func(r *rig) { r.callBack(r.account.MassSend(story("own")).Callback(sim.WeChatPlain)) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := ready(t, c.change)
			c.teach(r)
			r.Drain()
			before, other := len(r.rows()), r.platform.AddAccount("Other")
			for _, m := range []*sim.WeChatMessage{other.MassSend(story("foreign")), other.Publish(story("foreign"))} {
				r.callBack(underSignature(r.account.FollowerText(sim.WeChatPlain, "hi"), m))
			}
			r.Advance(time.Hour)
			equal(t, "rows", len(r.rows()), before)
			equal(t, "posts", len(r.hook.all()), before)
			contains(t, r.warned(WarnHint), "another account")
		})
	}
}

func TestWithNothingKnownASignatureThatWasSeenProvesNothing(t *testing.T) {
	r := ready(t, withoutAPI)
	other := r.platform.AddAccount("Other")
	text, check, stale := r.account.FollowerText(sim.WeChatPlain, "hi"), r.account.URLCheck("echo"), r.account.FollowerText(sim.WeChatPlain, "old")
	r.callBack(text)
	query, _ := url.ParseQuery(check.Query)
	echo, err := r.CheckURL(t.Context(), acme, query)
	must(t, err)
	equal(t, "echo", echo, "echo")
	r.callBack(underSignature(text, other.MassSend(story("foreign"))))
	r.callBack(underSignature(check, other.MassSend(story("foreign"))))
	r.Advance(time.Hour)
	r.callBack(underSignature(stale, other.MassSend(story("foreign"))))
	r.Drain()
	contains(t, r.warned(WarnHint), "set biz")
	r.callBack(r.account.MassSend(story("own")).Callback(sim.WeChatPlain))
	r.Drain()
	r.expect("publish own")
}

func TestAReplayedSignatureCausesBoundedWork(t *testing.T) {
	r := ready(t)
	known := r.account.MassSend(story("own"))
	signed := known.Callback(sim.WeChatPlain)
	r.account.Publish(story("listed"))
	r.callBack(signed)
	r.scan()
	before, other := r.platform.Counts().Pages, r.platform.AddAccount("Other")
	for range 2 * hintsPerDay {
		r.callBack(signed)
		r.callBack(underSignature(signed, other.MassSend(story("foreign"))))
	}
	r.Advance(time.Minute)
	equal(t, "pages", r.platform.Counts().Pages-before, hintsPerDay-1)
	r.callBack(r.account.MassSend(story("next")).Callback(sim.WeChatPlain))
	r.Drain()
	r.expect("publish own", "publish listed", "publish next")
}

func TestEveryMessageIsForwarded(t *testing.T) {
	bodies := make(chan string, 2)
	r := ready(t, func(w *world) {
		target := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if strings.Contains(string(body), "hang up") {
				panic(http.ErrAbortHandler)
			}
			bodies <- string(body)
			fmt.Fprint(w, "<xml>theirs</xml>")
		}))
		w.configure(func(a *AccountConfig) { a.ForwardTo = target })
	})
	for _, callback := range []sim.WeChatCallback{r.account.FollowerText(sim.WeChatSafe, "hi"), r.account.MassSend(story("a")).Callback(sim.WeChatSafe)} {
		reply, err := r.deliver(callback)
		must(t, err)
		equal(t, "reply", string(reply.Body), "<xml>theirs</xml>")
		equal(t, "body", <-bodies, string(callback.Body))
	}
	r.callBack(r.account.FollowerText(sim.WeChatPlain, "hang up"))
	contains(t, r.warned(WarnForward), "forward_to")
	r.Drain()
	r.expect("publish a")
}

func TestAForgedLinkDoesNotOutliveTheRealOne(t *testing.T) {
	r := ready(t, withoutAPI)
	message := r.account.Publish(story("a"))
	forged := message.Callback(sim.WeChatPlain)
	forged.Body = regexp.MustCompile(`\bsn=\w+`).ReplaceAll(forged.Body, []byte("sn="+strings.Repeat("0", 32)))
	r.callBack(forged)
	r.paste(message.Articles[0].ShortURL)
	r.Drain()
	message.Articles[0].Delete()
	r.Advance(day)
	r.expect("publish a", "withdraw a")
}
