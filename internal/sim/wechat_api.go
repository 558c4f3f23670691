package sim

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	wechatTokenPath   = "/cgi-bin/stable_token"
	wechatListPath    = "/cgi-bin/freepublish/batchget"
	wechatMessagePath = "/cgi-bin/freepublish/getarticle"
	wechatDayPath     = "/datacube/getarticletotaldetail"
	wechatQuotaPath   = "/cgi-bin/openapi/quota/get"
)

// A wechatObject is JSON on its way out.
type wechatObject = map[string]any

// A wechatRequest has the fields of every endpoint.
type wechatRequest struct {
	GrantType string `json:"grant_type"`
	AppID     string `json:"appid"`
	Secret    string `json:"secret"`
	Force     bool   `json:"force_refresh"`
	Offset    int    `json:"offset"`
	Count     int    `json:"count"`
	NoContent int    `json:"no_content"`
	ArticleID string `json:"article_id"`
	Begin     string `json:"begin_date"`
	End       string `json:"end_date"`
	Path      string `json:"cgi_path"`
}

// Each endpoint returns its reply, or an errcode.
var wechatEndpoints = map[string]func(*WeChatAccount, wechatRequest) (wechatObject, int){
	wechatTokenPath:   (*WeChatAccount).stableToken,
	wechatListPath:    (*WeChatAccount).publishedList,
	wechatMessagePath: (*WeChatAccount).publishedMessage,
	wechatDayPath:     (*WeChatAccount).statistics,
	wechatQuotaPath:   (*WeChatAccount).quota,
}

var wechatErrors = map[int]string{
	-1:    "system error",
	40001: "invalid credential, access_token is invalid or not latest",
	40002: "invalid argument",
	40013: "invalid appid",
	40125: "invalid appsecret",
	41001: "access_token missing",
	41002: "appid missing",
	41004: "appsecret missing",
	42001: "access_token expired",
	43002: "require POST method",
	44002: "empty post data",
	45009: "reach max api daily quota limit",
	45011: "api minute-quota reach limit",
	47001: "data format error",
	48001: "api unauthorized",
	53600: "Article ID 无效",
	61500: "date format error",
	61501: "date range error",
	61503: "data not ready",
	76021: "cgi_path not found",
}

func (s *WeChat) serveAPI(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil || wechatEndpoints[r.URL.Path] == nil {
		http.NotFound(w, r)
		return
	}
	ip, _, _ := net.SplitHostPort(r.RemoteAddr)
	var reply wechatObject
	var code int
	s.locked(func() { reply, code = s.call(r, ip, body) })
	if code/100 == 5 {
		wechatAnswer{status: code, contentType: "text/html", body: "<html><body><h1>" + http.StatusText(code) + "</h1></body></html>"}.send(w)
		return
	}
	if code != 0 {
		text := cmp.Or(wechatErrors[code], "refused")
		if code == 40164 {
			text = fmt.Sprintf("invalid ip %s ipv6 ::ffff:%[1]s, not in whitelist", ip)
		}
		rid := wechatHex(24, rand.Text())
		reply = wechatObject{"errcode": code, "errmsg": fmt.Sprintf("%s rid: %s-%s-%s", text, rid[:8], rid[8:16], rid[16:])}
	}
	wechatAnswer{contentType: "text/plain", body: wechatJSON(reply)}.send(w)
}

func wechatJSON(object wechatObject) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(object) // it holds only strings, numbers and their containers
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "/", `\/`)
}

func (s *WeChat) call(r *http.Request, ip string, body []byte) (wechatObject, int) {
	path := r.URL.Path
	s.counts.API[path]++
	var request wechatRequest
	switch {
	case r.Method != http.MethodPost:
		return nil, 43002
	case len(body) == 0:
		return nil, 44002
	case json.Unmarshal(body, &request) != nil:
		return nil, 47001
	}
	a, code := s.accountOfToken(r.URL.Query().Get("access_token"))
	if path == wechatTokenPath {
		a, code = s.accountOfSecret(request)
	}
	if code == 0 {
		code = a.admit(path, ip)
	}
	if code != 0 {
		return nil, code
	}
	return wechatEndpoints[path](a, request)
}

// admit spends a call of the quota, or returns why not.
func (a *WeChatAccount) admit(path, ip string) int {
	if fault := a.faults[path]; fault.times != 0 {
		a.faults[path] = wechatFault{fault.code, fault.times - 1}
		return fault.code
	}
	limit, limited := a.quotas[path]
	switch {
	case len(a.allowed) > 0 && !slices.Contains(a.allowed, ip) && (path == wechatTokenPath || a.platform.settings.AllowListEverywhere):
		return 40164
	case !a.verified && path != wechatTokenPath && path != wechatQuotaPath:
		return 48001
	case limited && a.used[a.today(path)] >= limit:
		return 45009
	}
	a.used[a.today(path)]++
	return 0
}

func (a *WeChatAccount) today(path string) string {
	return a.platform.now().Format(time.DateOnly) + path
}

func (a *WeChatAccount) quota(request wechatRequest) (wechatObject, int) {
	limit, known := a.quotas[request.Path]
	if !known {
		return nil, 76021
	}
	used := a.used[a.today(request.Path)]
	return wechatObject{"errcode": 0, "errmsg": "ok",
		"quota":      wechatObject{"daily_limit": limit, "used": used, "remain": max(0, limit-used)},
		"rate_limit": wechatObject{"call_count": 10_000, "refresh_second": 60}}, 0
}

type wechatToken struct {
	text    string
	account *WeChatAccount
	expires time.Time
	revoked bool
}

func (s *WeChat) accountOfToken(text string) (*WeChatAccount, int) {
	token := s.tokens[text]
	switch {
	case text == "":
		return nil, 41001
	case token == nil || token.revoked:
		return nil, 40001
	case !s.now().Before(token.expires):
		return nil, 42001
	}
	return token.account, 0
}

func (s *WeChat) accountOfSecret(request wechatRequest) (*WeChatAccount, int) {
	i := slices.IndexFunc(s.accounts, func(a *WeChatAccount) bool { return a.AppID == request.AppID })
	switch {
	case request.AppID == "":
		return nil, 41002
	case i < 0:
		return nil, 40013
	case request.GrantType != "client_credential":
		return nil, 40002
	case request.Secret == "":
		return nil, 41004
	case request.Secret != s.accounts[i].Secret:
		return nil, 40125
	}
	return s.accounts[i], 0
}

func (a *WeChatAccount) stableToken(request wechatRequest) (wechatObject, int) {
	s := a.platform
	now := s.now()
	if request.Force {
		s.counts.ForcedTokens++
		if a.used[a.today("forced")]++; a.used[a.today("forced")] > 20 {
			return nil, 45009
		}
		if now.Sub(a.forcedAt) >= 30*time.Second {
			a.revokeTokens()
			a.token, a.forcedAt = nil, now
		}
	}
	if t := a.token; t == nil || t.expires.Sub(now) < 5*time.Minute || t.revoked && !s.settings.StaleStableToken {
		a.token = &wechatToken{text: "90_" + strings.Repeat(rand.Text(), 6), account: a, expires: now.Add(2 * time.Hour)}
		s.tokens[a.token.text] = a.token
	}
	return wechatObject{"access_token": a.token.text, "expires_in": int(a.token.expires.Sub(now).Seconds())}, 0
}
