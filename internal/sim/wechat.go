package sim

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

var china = time.FixedZone("UTC+8", 8*60*60)

// WeChat is the Official Account platform: its API, public pages, albums and image hosts.
// It routes by the Host header, so a client reaches it as a relay. All of it is safe for concurrent use.
type WeChat struct {
	mu       sync.Mutex // also for accounts, messages, articles and albums
	settings WeChatSettings
	counts   WeChatCounts
	fetching int // pages and albums

	accounts []*WeChatAccount
	tokens   map[string]*wechatToken
	articles map[string]*WeChatArticle // by "biz mid idx", and by short path
	albums   map[string]*WeChatAlbum
	broken   map[string]int
	slow     map[string]time.Duration
}

// NewWeChat returns a platform with no accounts, on the real clock.
func NewWeChat() *WeChat {
	return &WeChat{
		settings: WeChatSettings{Now: time.Now},
		counts:   WeChatCounts{API: map[string]int{}, Media: map[string]int{}},
		tokens:   map[string]*wechatToken{},
		articles: map[string]*WeChatArticle{},
		albums:   map[string]*WeChatAlbum{},
		broken:   map[string]int{},
		slow:     map[string]time.Duration{},
	}
}

func (s *WeChat) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Host == "api.weixin.qq.com":
		s.serveAPI(w, r)
	case r.Host == "mp.weixin.qq.com":
		s.servePublic(w, r)
	case r.Host == "res.wx.qq.com" && r.URL.Path == "/voice/getvoice":
		s.serveVoice(w, r)
	case strings.HasSuffix(r.Host, ".qpic.cn"), strings.HasSuffix(r.Host, ".qlogo.cn"):
		s.serveImage(w, r)
	default:
		http.Error(w, "the Host header names none of WeChat's hosts", http.StatusMisdirectedRequest)
	}
}

// WeChatSettings are the platform's moods, and the points on which the real one's behaviour is not known.
type WeChatSettings struct {
	Now          func() time.Time // replaces the clock
	Verification bool             // every page and album redirects to the verification page
	VerifyInline bool             // the verification page is served in place, with no redirect
	PageDelay    time.Duration    // how long a page or album takes
	PagePadding  int              // bytes of script around a page's body; real ones have millions
	SmallImages  bool             // pictures are a tenth as wide, which makes a large import quick
	ErrorStatus  int              // of the pages of articles that are gone, if not 200
	PlainStrings bool             // page data has '…' in place of JsDecode('…')

	OldestFirst         bool // the published list's order
	DropDeleted         bool // deleted articles lose their slot, and wholly deleted messages are unknown
	EditKeepsTime       bool // an edit does not move update_time
	ListOmitsPictures   bool // picture posts are not in the published list
	AllowListEverywhere bool // all endpoints check the IP, and not only the token's
	StaleStableToken    bool // stable_token repeats a revoked token until it is forced
	StatisticsNoLinks   bool // statistics have no title and no URL
	StatisticsShortURLs bool // statistics have short links
	StatisticsDeleted   bool // statistics still list deleted articles
	StatisticsDelayFlag bool // a day that is not ready is is_delay with an empty list, and not error 61503
	MassSendNoURLs      bool // the mass-send event has no URLs
	PlaceholderStatus   int  // of the hot-link placeholder, if not 200
}

// Set changes the settings.
func (s *WeChat) Set(change func(*WeChatSettings)) { s.locked(func() { change(&s.settings) }) }

// WeChatCounts say what was requested.
type WeChatCounts struct {
	API           map[string]int // calls by path, refused ones too
	ForcedTokens  int
	Pages, Albums int
	PagesAtOnce   int            // the most pages and albums that were being fetched together
	Verifications int            // requests that met the verification page or its redirect
	CaptchaVisits int            // requests that followed that redirect
	Media         map[string]int // requests by the name given to WeChatImage, or an audio's id
	HotLinks      int            // requests that got the placeholder
}

// Counts returns a copy of the counters.
func (s *WeChat) Counts() WeChatCounts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := s.counts
	counts.API, counts.Media = maps.Clone(counts.API), maps.Clone(counts.Media)
	return counts
}

func (s *WeChat) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *WeChat) now() time.Time { return s.settings.Now().In(china) }

// A wechatAnswer is made under the lock, and sent outside it.
type wechatAnswer struct {
	status                      int
	contentType, location, body string
}

func (a wechatAnswer) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", a.contentType)
	if a.location != "" {
		w.Header().Set("Location", a.location)
	}
	if a.status != 0 {
		w.WriteHeader(a.status)
	}
	fmt.Fprint(w, a.body)
}

// wechatDigest makes ids that look random, and are the same in every run.
func wechatDigest(parts ...any) []byte {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return sum[:]
}

func wechatHex(length int, parts ...any) string {
	return hex.EncodeToString(wechatDigest(parts...))[:length]
}

func wechatID(length int, parts ...any) string {
	return base64.RawURLEncoding.EncodeToString(wechatDigest(parts...))[:length]
}

// wechatStall reports whether the client is still there after delay.
func wechatStall(r *http.Request, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-r.Context().Done():
		return false
	}
}
