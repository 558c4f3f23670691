package sim

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// WeChatAccount is an Official Account. Its fields are for reading.
type WeChatAccount struct {
	Name, UserName, Biz string
	AppID, Secret       string
	Token, AESKey       string // for callbacks

	platform *WeChat
	messages []*WeChatMessage // oldest first
	allowed  []string
	verified bool
	quotas   map[string]int
	used     map[string]int // by day and path
	faults   map[string]wechatFault
	token    *wechatToken
	forcedAt time.Time
}

type wechatFault struct{ code, times int }

// AddAccount makes a verified account that allows every IP, with the quotas of a new one.
func (s *WeChat) AddAccount(name string) *WeChatAccount {
	s.mu.Lock()
	defer s.mu.Unlock()
	number := 3_900_000_001 + int64(len(s.accounts))
	a := &WeChatAccount{
		Name:     name,
		UserName: "gh_" + wechatHex(12, "user", number),
		Biz:      base64.StdEncoding.EncodeToString(strconv.AppendInt(nil, number, 10)),
		AppID:    "wx" + wechatHex(16, "app", number),
		Secret:   wechatHex(32, rand.Text()),
		Token:    rand.Text(),
		AESKey:   (rand.Text() + strings.ToLower(rand.Text()))[:43],
		platform: s,
		verified: true,
		quotas:   map[string]int{wechatListPath: 100, wechatMessagePath: 100, wechatDayPath: 10_000, wechatTokenPath: 500_000},
		used:     map[string]int{},
		faults:   map[string]wechatFault{},
	}
	s.accounts = append(s.accounts, a)
	return a
}

// AllowIPs sets the allow-list. With no addresses, every one is allowed.
func (a *WeChatAccount) AllowIPs(addresses ...string) {
	a.platform.locked(func() { a.allowed = slices.Clone(addresses) })
}

// SetVerified gives or takes the permission for the published list and statistics.
func (a *WeChatAccount) SetVerified(verified bool) {
	a.platform.locked(func() { a.verified = verified })
}

// SetQuota sets the daily limit of an API path. Use starts again at midnight in China.
func (a *WeChatAccount) SetQuota(path string, limit int) {
	a.platform.locked(func() { a.quotas[path] = limit })
}

// Fail answers the next calls of an API path with an errcode: that many, or all if times is negative.
// A code from 500 to 599 is a gateway's HTML page with that status.
func (a *WeChatAccount) Fail(path string, code, times int) {
	a.platform.locked(func() { a.faults[path] = wechatFault{code, times} })
}

// RevokeTokens kills the account's tokens, as another system's forced refresh does.
func (a *WeChatAccount) RevokeTokens() { a.platform.locked(a.revokeTokens) }

func (a *WeChatAccount) revokeTokens() {
	for _, token := range a.platform.tokens {
		token.revoked = token.revoked || token.account == a
	}
}

// WeChatType is the layout of a page.
type WeChatType int

// The layouts.
const (
	WeChatOrdinary WeChatType = iota
	WeChatRepost
	WeChatPictures
	WeChatText
)

// WeChatDraft is what an author writes.
type WeChatDraft struct {
	Type                  WeChatType
	Title, Author, Digest string // a text post needs no title
	Body                  string // HTML with images in data-src; plain text for picture and text posts
	Cover, SourceURL      string
	Pictures              []string // of a picture post
	Album                 *WeChatAlbum
	At                    time.Time // in a message's first draft, backdates the message
}

func (d WeChatDraft) title() string {
	if d.Type == WeChatText && d.Title == "" {
		return d.Body
	}
	return d.Title
}

func (d WeChatDraft) showType() int {
	return map[WeChatType]int{WeChatPictures: 8, WeChatText: 10}[d.Type]
}

// WeChatMessage is what was published at once. Its fields are for reading.
type WeChatMessage struct {
	Mid       int64
	ArticleID string
	MassSent  bool
	At        time.Time
	Articles  []*WeChatArticle

	account *WeChatAccount
	edited  time.Time
}

// Publish publishes a message quietly. It sends no callback: see [WeChatMessage.Callback].
func (a *WeChatAccount) Publish(drafts ...WeChatDraft) *WeChatMessage { return a.post(false, drafts) }

// MassSend sends a message to the followers, which keeps it out of the published list.
func (a *WeChatAccount) MassSend(drafts ...WeChatDraft) *WeChatMessage { return a.post(true, drafts) }

func (a *WeChatAccount) post(massSent bool, drafts []WeChatDraft) *WeChatMessage {
	s := a.platform
	s.mu.Lock()
	defer s.mu.Unlock()
	m := &WeChatMessage{Mid: 2_247_483_700 + 7*int64(len(a.messages)), MassSent: massSent, At: drafts[0].At, account: a}
	if m.At.IsZero() {
		m.At = s.now()
	}
	m.At = m.At.Truncate(time.Second).In(china)
	m.ArticleID, m.edited = wechatID(43, "message", a.Biz, m.Mid), m.At
	for i, draft := range drafts {
		key := fmt.Sprintf("%s %d %d", a.Biz, m.Mid, i+1)
		article := &WeChatArticle{Idx: i + 1, message: m, draft: draft, sn: wechatHex(32, "sn", key)}
		article.LongURL = fmt.Sprintf("https://mp.weixin.qq.com/s?__biz=%s&mid=%d&idx=%d&sn=%s&chksm=%s#rd",
			a.Biz, m.Mid, article.Idx, article.sn, wechatHex(64, "chksm", key))
		short := "/s/" + wechatID(22, "short", key)
		article.ShortURL = "https://mp.weixin.qq.com" + short
		s.articles[key], s.articles[short], m.Articles = article, article, append(m.Articles, article)
	}
	place := len(a.messages)
	for place > 0 && a.messages[place-1].At.After(m.At) {
		place--
	}
	a.messages = slices.Insert(a.messages, place, m)
	return m
}

// WeChatArticle is a published article. Its fields are for reading.
type WeChatArticle struct {
	Idx               int
	LongURL, ShortURL string

	message                      *WeChatMessage
	draft                        WeChatDraft
	sn                           string
	deleted, banned, unavailable bool
}

func (a *WeChatArticle) gone() bool { return a.deleted || a.banned }

func (a *WeChatArticle) platform() *WeChat { return a.message.account.platform }

// Edit changes the article. The function must not call the simulator's methods.
func (a *WeChatArticle) Edit(change func(*WeChatDraft)) {
	s := a.platform()
	s.locked(func() {
		change(&a.draft)
		if m := a.message; !s.settings.EditKeepsTime {
			m.edited = time.Unix(max(s.now().Unix(), m.edited.Unix()+1), 0)
		}
	})
}

// Delete deletes the article, as its author.
func (a *WeChatArticle) Delete() { a.platform().locked(func() { a.deleted = true }) }

// Ban takes the article down, as the platform.
func (a *WeChatArticle) Ban() { a.platform().locked(func() { a.banned = true }) }

// SetUnavailable has the page say that it cannot be viewed for now.
func (a *WeChatArticle) SetUnavailable(unavailable bool) {
	a.platform().locked(func() { a.unavailable = unavailable })
}

// overHTTP writes a link as the API, albums and callbacks do.
func overHTTP(link string) string { return strings.Replace(link, "https://", "http://", 1) }

// WeChatAlbum is a public list of articles, which join it by WeChatDraft.Album. Its fields are for reading.
type WeChatAlbum struct {
	ID, Title, URL string

	account *WeChatAccount
}

// AddAlbum makes an empty album.
func (a *WeChatAccount) AddAlbum(title string) *WeChatAlbum {
	s := a.platform
	s.mu.Lock()
	defer s.mu.Unlock()
	id := strconv.FormatInt(4_100_000_000_000_000_001+int64(len(s.albums)), 10)
	s.albums[id] = &WeChatAlbum{ID: id, Title: title, account: a,
		URL: "https://mp.weixin.qq.com/mp/appmsgalbum?__biz=" + a.Biz + "&action=getalbum&album_id=" + id + "#wechat_redirect"}
	return s.albums[id]
}
