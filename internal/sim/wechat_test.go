package sim

import (
	"bytes"
	"image"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/internal/article/content"
)

// The API, albums and events are tested against the client, in internal/article/wechat.

func browse(s *WeChat, link string, header ...string) *httptest.ResponseRecorder {
	link, _, _ = strings.Cut(link, "#")
	r, w := httptest.NewRequest(http.MethodGet, link, nil), httptest.NewRecorder()
	r.Header.Set("User-Agent", "Mozilla/5.0")
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	s.ServeHTTP(w, r)
	return w
}

func readPage(t *testing.T, s *WeChat, link string) *content.Page {
	t.Helper()
	page, err := content.ReadPage(browse(s, link).Body.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func TestWeChatPagesReadAsRealOnesDo(t *testing.T) {
	s := NewWeChat()
	account := s.AddAccount("茶 & 水")
	album := account.AddAlbum("茶事")
	kinds := map[WeChatType]content.Kind{WeChatOrdinary: content.KindArticle, WeChatRepost: content.KindRepost, WeChatPictures: content.KindPicture, WeChatText: content.KindText}
	for n := range 20 {
		s.Set(func(s *WeChatSettings) { s.PlainStrings, s.PagePadding = n >= 10, 1000*n })
		story := WeChatStory(n)
		if story.Album = album; story.Title != "" || n >= 10 {
			story.Title += `<a> & 'b' "c" \`
		}
		message := account.MassSend(WeChatStory(0), story)
		for _, link := range []string{message.Articles[1].LongURL, message.Articles[1].ShortURL} {
			page := readPage(t, s, link)
			if page.ID != (content.ID{Biz: account.Biz, Mid: message.Mid, Idx: 2}) || page.Kind != kinds[story.Type] || story.Title != "" && page.Title != story.Title ||
				page.Account != account.Name || page.AccountID != account.UserName || !page.PublishedAt.Equal(message.At) || len(page.AlbumIDs) != 1 ||
				!strings.Contains(page.Body.HTML, wechatTopics[n%10][3]) || story.Type != WeChatText && len(page.Body.Media) < 2 {
				t.Errorf("story %d: %+v", n, page)
			}
		}
	}
}

func TestWeChatPageStates(t *testing.T) {
	s := NewWeChat()
	articles := s.AddAccount("茶").Publish(WeChatStory(0), WeChatStory(1), WeChatStory(2), WeChatStory(3)).Articles
	articles[0].Delete()
	articles[1].Ban()
	articles[2].SetUnavailable(true)
	for link, want := range map[string]content.State{
		articles[0].ShortURL: content.Deleted,
		articles[1].ShortURL: content.Removed,
		articles[2].ShortURL: content.Unavailable,
		strings.Replace(articles[3].LongURL, "sn=", "sn=0", 1):                         content.BadLink,
		browse(s, articles[3].ShortURL, "User-Agent", "curl").Header().Get("Location"): content.Verification,
	} {
		if got := readPage(t, s, link).State; got != want {
			t.Errorf("%s is %s, want %s", link, got, want)
		}
	}
}

func TestWeChatCountsPagesAtOnce(t *testing.T) {
	s := NewWeChat()
	link := s.AddAccount("茶").Publish(WeChatStory(0)).Articles[0].ShortURL
	browse(s, link)
	browse(s, link)
	if counts := s.Counts(); counts.Pages != 2 || counts.PagesAtOnce != 1 {
		t.Errorf("%+v", counts)
	}
	s.Set(func(s *WeChatSettings) { s.PageDelay = time.Second })
	synctest.Test(t, func(*testing.T) {
		var readers sync.WaitGroup
		for range 3 {
			readers.Go(func() { browse(s, link) })
		}
		readers.Wait()
	})
	if got := s.Counts().PagesAtOnce; got != 3 {
		t.Errorf("%d at once", got)
	}
}

func TestWeChatBlocksHotLinks(t *testing.T) {
	s := NewWeChat()
	for referer, want := range map[string]int{"": 720, "https://mp.weixin.qq.com/": 720, "https://example.com/": 140} {
		if picture, _, err := image.DecodeConfig(browse(s, WeChatImage("a"), "Referer", referer).Body); err != nil || picture.Width != want {
			t.Errorf("from %q: width %d, %v", referer, picture.Width, err)
		}
	}
	if counts := s.Counts(); counts.HotLinks != 1 || counts.Media["a"] != 3 {
		t.Errorf("%+v", counts)
	}
	if a := wechatPicture("a", true); !bytes.Equal(a, wechatPicture("a", true)) || bytes.Equal(a, wechatPicture("b", true)) {
		t.Error("a picture must follow from its name")
	}
}

func TestWeChatCryptoMatchesPublishedVectors(t *testing.T) {
	if got := wechatSignature("AAAAA", "1714036504", "1514711492"); got != "f464b24fc39322e44b38aa78f5edd27bd1441696" {
		t.Error(got)
	}
	got := wechatEncrypt("abcdefghijklmnopqrstuvwxyz0123456789ABCDEFG", "wxb11529c136998cb6", "aaaabbbbccccdddd", "我是中文abcd123")
	if got != "jn1L23DB+6ELqJ+6bruv21Y6MD7KeIfP82D6gU39rmkgczbWwt5+3bnyg5K55bgVtVzd832WzZGMhkP72vVOfg==" {
		t.Error(got)
	}
}

func TestWeChatSendsCallbacks(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, r.FormValue("echostr"))
	}))
	defer receiver.Close()
	account := NewWeChat().AddAccount("茶")
	if reply, err := account.URLCheck("42").Send(t.Context(), receiver.URL); reply != "42" || err != nil {
		t.Errorf("%q, %v", reply, err)
	}
	if _, err := account.FollowerText(WeChatSafe, "hi").Send(t.Context(), receiver.URL); err == nil {
		t.Error("a refusal passed for a reply")
	}
}
