package wechat

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
)

const somePage = "https://mp.weixin.qq.com/s/abc"

func TestVerificationIsReportedAndNeverFollowed(t *testing.T) {
	w := newWorld(t)
	album := w.official.AddAlbum("a")
	article := w.official.MassSend(sim.WeChatStory(0)).Articles[0]
	must(t, errorOf(w.client.Page(t.Context(), article.LongURL)))

	noChecksum, _, _ := strings.Cut(article.LongURL, "&chksm")
	if e := wantError(t, errorOf(w.client.Page(t.Context(), noChecksum)), Later, KindVerification); e.Wait <= 0 {
		t.Errorf("waits %v", e.Wait)
	}
	for _, inline := range []bool{false, true} {
		w.Set(func(s *sim.WeChatSettings) { s.Verification, s.VerifyInline = true, inline })
		_ = wantError(t, errorOf(w.client.Album(t.Context(), w.official.Biz, album.ID, "")), Later, KindVerification)
	}
	_ = wantError(t, errorOf(w.client.Page(t.Context(), "https://mp.weixin.qq.com/mp/wappoc_appmsgcaptcha?poc_token=1")), Permanent, KindBadRequest)
	if counts := w.Counts(); counts.CaptchaVisits != 0 || counts.Verifications != 3 {
		t.Errorf("%+v", counts)
	}
}

func TestNoticeIsReturnedWhateverItsStatus(t *testing.T) {
	w := newWorld(t)
	article := w.official.MassSend(sim.WeChatStory(0)).Articles[0]
	article.Delete()
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		w.Set(func(s *sim.WeChatSettings) { s.ErrorStatus = status })
		if page, err := w.client.Page(t.Context(), article.ShortURL); !bytes.Contains(page, []byte("该内容已被发布者删除")) {
			t.Errorf("%d: %s, %v", status, page, err)
		}
	}
	if e := wantError(t, errorOf(relayTo(t, http.NotFound).Page(t.Context(), somePage)), Passing, KindReply); e.Status != http.StatusNotFound {
		t.Errorf("status %d", e.Status)
	}
}

func TestTooManyRequestsMeansLater(t *testing.T) {
	client := relayTo(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "90")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	if e := wantError(t, errorOf(client.Page(t.Context(), somePage)), Later, KindRateLimit); e.Wait != 90*time.Second {
		t.Errorf("waits %v", e.Wait)
	}
}

func TestAlbumPagesDownToASingleObject(t *testing.T) {
	w := newWorld(t)
	album := w.official.AddAlbum("茶事")
	for n := range 2*PageSize + 1 {
		story := sim.WeChatStory(n)
		story.Album = album
		w.official.MassSend(sim.WeChatStory(100+n), story)
	}
	mids := map[int64]bool{}
	for cursor, more := AlbumCursor(""), true; more; more = cursor != "" {
		page, err := w.client.Album(t.Context(), w.official.Biz, album.ID, cursor)
		must(t, err)
		for _, a := range page.Articles {
			if mids[a.Mid] = true; a.Idx != 2 || a.Title == "" || !a.Time.Equal(noon) || !strings.Contains(a.URL, "chksm=") || page.Title != "茶事" {
				t.Fatalf("%+v in %q", a, page.Title)
			}
		}
		cursor = page.Next
	}
	if len(mids) != 2*PageSize+1 || w.Counts().Albums != 3 {
		t.Errorf("%d articles in %d pages", len(mids), w.Counts().Albums)
	}
	_ = wantError(t, errorOf(w.client.Album(t.Context(), w.official.Biz, "1", "")), Permanent, KindNotFound)
	if page, err := w.client.Album(t.Context(), w.official.Biz, w.official.AddAlbum("").ID, ""); err != nil || page.Articles != nil || page.Next != "" {
		t.Errorf("an empty album: %+v, %v", page, err)
	}
}

func TestAlbumThatDoesNotAdvanceIsAnError(t *testing.T) {
	client := relayTo(t, answering(`{"base_resp":{"ret":0},"getalbum_resp":{"article_list":{"msgid":"5","itemidx":"1"},"continue_flag":"1"}}`))
	page, err := client.Album(t.Context(), "biz", "1", "")
	must(t, err)
	_ = wantError(t, errorOf(client.Album(t.Context(), "biz", "1", page.Next)), Passing, KindReply)
}

func TestMediaAreSniffed(t *testing.T) {
	w := newWorld(t)
	w.Set(func(s *sim.WeChatSettings) { s.SmallImages = true })
	for link, want := range map[string]string{
		sim.WeChatImage("a"):                               "image/jpeg .jpg",
		sim.WeChatImage("a-png"):                           "image/png .png",
		sim.WeChatImage("a-gif"):                           "image/gif .gif",
		sim.WeChatImage("a-svg"):                           "image/svg+xml .svg",
		"http://mmecoa.qpic.cn/mmbiz_png/b/0?wx_fmt=png":   "image/jpeg .jpg",
		"https://res.wx.qq.com/voice/getvoice?mediaid=abc": "audio/mpeg .mp3",
	} {
		if medium, err := w.client.Media(t.Context(), link); err != nil || medium.Type+" "+medium.Ext != want {
			t.Errorf("%s: %s %s, %v", link, medium.Type, medium.Ext, err)
		}
	}
	if w.Counts().HotLinks != 0 {
		t.Error("a placeholder was fetched")
	}
	for _, body := range []string{
		`<!DOCTYPE html><svg xmlns="http://www.w3.org/2000/svg"/>`, `{"errcode":40007}`, "%PDF-1.7", "<?php echo 1;", `<?xml version="1.0"?><a/>`,
	} {
		client := relayTo(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "image/png")
			answering(body)(w, r)
		})
		_ = wantError(t, errorOf(client.Media(t.Context(), sim.WeChatImage("a"))), Permanent, KindNotMedia)
	}
}

func TestDeadAndSlowImagesMayPass(t *testing.T) {
	w := newWorld(t)
	w.BreakImage("a", 1)
	_ = wantError(t, errorOf(w.client.Media(t.Context(), sim.WeChatImage("a"))), Passing, KindReply)
	must(t, errorOf(w.client.Media(t.Context(), sim.WeChatImage("a"))))

	w.SlowImage("b-svg", time.Hour)
	brief := forMedia
	brief.timeout = 100 * time.Millisecond
	if e := wantError(t, errorOf(w.client.get(t.Context(), brief, sim.WeChatImage("b-svg"))), Passing, KindNetwork); !errors.Is(e, context.DeadlineExceeded) {
		t.Errorf("got %v", e)
	}
}

func TestSizeIsLimited(t *testing.T) {
	small := purpose{op: "page", size: 1 << 20, timeout: time.Minute}
	for name, handler := range map[string]http.HandlerFunc{
		"announced": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(small.size+1))
		},
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		},
		"inflated": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			defer packed.Close()
			_, _ = packed.Write(make([]byte, small.size+1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			_ = wantError(t, errorOf(relayTo(t, handler).get(t.Context(), small, somePage)), Permanent, KindTooLarge)
		})
	}
	must(t, errorOf(relayTo(t, answering(strings.Repeat("x", 1<<20))).get(t.Context(), small, somePage)))
}

func TestTruncatedPageIsAnError(t *testing.T) {
	client := relayTo(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100")
		answering("<html>")(w, r)
	})
	_ = wantError(t, errorOf(client.Page(t.Context(), somePage)), Passing, KindNetwork)
}
