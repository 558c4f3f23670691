package sim

import (
	_ "embed" // for the pages
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
	"text/template"
	"time"
)

//go:embed wechat_pages.tmpl
var wechatPageSource string

var wechatPages = template.Must(template.New("").Parse(wechatPageSource))

const wechatCaptchaPath = "/mp/wappoc_appmsgcaptcha"

func (s *WeChat) servePublic(w http.ResponseWriter, r *http.Request) {
	var delay time.Duration
	s.locked(func() {
		s.fetching++
		s.counts.PagesAtOnce, delay = max(s.counts.PagesAtOnce, s.fetching), s.settings.PageDelay
	})
	wechatStall(r, delay)
	var answer wechatAnswer
	s.locked(func() {
		s.fetching-- // before the answer, which lets the client start its next fetch
		answer = s.publicAnswer(r)
	})
	answer.send(w)
}

func (s *WeChat) publicAnswer(r *http.Request) wechatAnswer {
	path, query := r.URL.Path, r.URL.Query()
	isAlbum := path == "/mp/appmsgalbum" && query.Get("action") == "getalbum" && query.Get("f") == "json"
	switch {
	case path == wechatCaptchaPath:
		s.counts.CaptchaVisits++
		return wechatPage(0, "verification", nil)
	case isAlbum:
		s.counts.Albums++
	case path == "/s" || strings.HasPrefix(path, "/s/"):
		s.counts.Pages++
	default:
		return wechatAnswer{status: http.StatusNotFound, contentType: "text/plain", body: "not found"}
	}
	if s.settings.Verification || !strings.HasPrefix(r.UserAgent(), "Mozilla/") || path == "/s" && query.Get("chksm") == "" {
		s.counts.Verifications++
		if s.settings.VerifyInline {
			return wechatPage(0, "verification", nil)
		}
		target := url.Values{"poc_token": {wechatID(40, r.URL)}, "target_url": {"https://mp.weixin.qq.com" + r.URL.RequestURI()}}
		return wechatAnswer{status: http.StatusFound, contentType: "text/html", location: "https://mp.weixin.qq.com" + wechatCaptchaPath + "?" + target.Encode()}
	}
	if isAlbum {
		return wechatAnswer{contentType: "application/json", body: wechatJSON(s.albumList(query))}
	}
	return s.articleAnswer(path, query)
}

func (s *WeChat) articleAnswer(path string, query url.Values) wechatAnswer {
	a := s.articles[path]
	if path == "/s" {
		a = s.articles[query.Get("__biz")+" "+query.Get("mid")+query.Get("appmsgid")+" "+query.Get("idx")+query.Get("itemidx")]
	}
	switch {
	case a == nil, path == "/s" && a.sn != query.Get("sn")+query.Get("sign"):
		return wechatPage(0, "notice", "参数错误")
	case a.deleted:
		return wechatPage(s.settings.ErrorStatus, "notice", "该内容已被发布者删除")
	case a.banned:
		return wechatPage(s.settings.ErrorStatus, "banned", nil)
	case a.unavailable:
		return wechatPage(s.settings.ErrorStatus, "unavailable", nil)
	}
	view := wechatView{
		WeChatDraft: a.draft, Account: a.message.account, Message: a.message, Idx: a.Idx, Sn: a.sn, Link: a.ShortURL,
		Shown: a.draft.title(), ShowType: a.draft.showType(), Reposted: a.draft.Type == WeChatRepost, plain: s.settings.PlainStrings,
	}
	if path == "/s" {
		view.Link = overHTTP(a.LongURL)
	}
	const filler = "window.__report && window.__report('idle', 0);\n"
	view.Padding = strings.Repeat(filler, s.settings.PagePadding/2/len(filler))
	return wechatPage(0, "article", view)
}

func wechatPage(status int, name string, data any) wechatAnswer {
	var page strings.Builder
	if err := wechatPages.ExecuteTemplate(&page, name, data); err != nil {
		return wechatAnswer{status: http.StatusInternalServerError, contentType: "text/plain", body: err.Error()}
	}
	return wechatAnswer{status: status, contentType: "text/html; charset=UTF-8", body: page.String()}
}

// A wechatView is what the article's template sees.
type wechatView struct {
	WeChatDraft
	Account                  *WeChatAccount
	Message                  *WeChatMessage
	Idx, ShowType            int
	Sn, Link, Shown, Padding string
	Reposted                 bool

	plain bool
}

// Escaped writes text for the inside of a script's string.
func (v wechatView) Escaped(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune("\n\r\"&'<>\\", r) {
			fmt.Fprintf(&out, `\x%02x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Raw writes a string of the page's data.
func (v wechatView) Raw(text string) string {
	if v.plain {
		return "'" + v.Escaped(text) + "'"
	}
	return "JsDecode('" + v.Escaped(text) + "')"
}

// Text writes a string of the page's data that is escaped for HTML as well.
func (v wechatView) Text(text string) string { return v.Raw(html.EscapeString(text)) }
