package sim

import (
	"context"
	"net/http"
	"time"
)

// WeChat is the Official Account platform: its API, public pages, albums and image hosts.
// It routes by the Host header, so a client reaches it as a relay. All of it is safe for concurrent use.
type WeChat struct{}

// NewWeChat returns a platform with no accounts, on the real clock.
func NewWeChat() *WeChat { return &WeChat{} }

func (s *WeChat) ServeHTTP(w http.ResponseWriter, r *http.Request) {}

// WeChatSettings are the platform's moods, and the points on which the real one's behaviour is not known.
type WeChatSettings struct {
	Now          func() time.Time // replaces the clock
	Verification bool             // every page and album redirects to the verification page
	VerifyInline bool             // the verification page is served in place, with no redirect
	PageDelay    time.Duration    // how long a page or album takes
	PagePadding  int              // bytes of script around a page's body; real ones have millions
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
func (s *WeChat) Set(change func(*WeChatSettings)) {}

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
func (s *WeChat) Counts() WeChatCounts { return WeChatCounts{} }

// WeChatImage returns the URL of a picture that the platform draws from name, which is made of letters, digits, "-" and "_".
// It is a JPEG, unless name ends in "-png", "-gif" or "-svg". The SVG holds a script.
func WeChatImage(name string) string { return "" }

// BreakImage has the next requests for an image answered with 404: that many, or all if times is negative.
func (s *WeChat) BreakImage(name string, times int) {}

// SlowImage has an image stall for delay after its first bytes.
func (s *WeChat) SlowImage(name string, delay time.Duration) {}

// WeChatAccount is an Official Account. Its fields are for reading.
type WeChatAccount struct {
	Name, UserName, Biz string
	AppID, Secret       string
	Token, AESKey       string // for callbacks
}

// AddAccount makes a verified account that allows every IP, with the quotas of a new one.
func (s *WeChat) AddAccount(name string) *WeChatAccount { return &WeChatAccount{} }

// AllowIPs sets the allow-list. With no addresses, every one is allowed.
func (a *WeChatAccount) AllowIPs(addresses ...string) {}

// SetVerified gives or takes the permission for the published list and statistics.
func (a *WeChatAccount) SetVerified(verified bool) {}

// SetQuota sets the daily limit of an API path. Use starts again at midnight in China.
func (a *WeChatAccount) SetQuota(path string, limit int) {}

// Fail answers the next calls of an API path with an errcode: that many, or all if times is negative.
// A code from 500 to 599 is a gateway's HTML page with that status.
func (a *WeChatAccount) Fail(path string, code, times int) {}

// RevokeTokens kills the account's tokens, as another system's forced refresh does.
func (a *WeChatAccount) RevokeTokens() {}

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

// WeChatStory returns the nth of an endless series of illustrated drafts with distinct titles, from 0.
// Most are ordinary articles, and each other layout comes once in ten.
func WeChatStory(n int) WeChatDraft { return WeChatDraft{} }

// WeChatMessage is what was published at once. Its fields are for reading.
type WeChatMessage struct {
	Mid       int64
	ArticleID string
	MassSent  bool
	At        time.Time
	Articles  []*WeChatArticle
}

// Publish publishes a message quietly. It sends no callback: see [WeChatMessage.Callback].
func (a *WeChatAccount) Publish(drafts ...WeChatDraft) *WeChatMessage { return nil }

// MassSend sends a message to the followers, which keeps it out of the published list.
func (a *WeChatAccount) MassSend(drafts ...WeChatDraft) *WeChatMessage { return nil }

// WeChatArticle is a published article. Its fields are for reading.
type WeChatArticle struct {
	Idx               int
	LongURL, ShortURL string
}

// Edit changes the article.
func (a *WeChatArticle) Edit(change func(*WeChatDraft)) {}

// Delete deletes the article, as its author.
func (a *WeChatArticle) Delete() {}

// Ban takes the article down, as the platform.
func (a *WeChatArticle) Ban() {}

// SetUnavailable has the page say that it cannot be viewed for now.
func (a *WeChatArticle) SetUnavailable(unavailable bool) {}

// WeChatAlbum is a public list of articles, which join it by WeChatDraft.Album. Its fields are for reading.
type WeChatAlbum struct{ ID, Title, URL string }

// AddAlbum makes an empty album.
func (a *WeChatAccount) AddAlbum(title string) *WeChatAlbum { return nil }

// WeChatMode is how callbacks are written.
type WeChatMode int

// The modes. WeChatJSON is added to one of the others, with "|".
const (
	WeChatPlain      WeChatMode = 0
	WeChatCompatible WeChatMode = 1
	WeChatSafe       WeChatMode = 2
	WeChatJSON       WeChatMode = 4
)

// WeChatCallback is a signed request to an account's callback URL. Sending it again is WeChat's retry.
type WeChatCallback struct {
	Method, Query, ContentType string
	Body                       []byte
}

// Callback returns the job-finished event of the message.
func (m *WeChatMessage) Callback(mode WeChatMode) WeChatCallback { return WeChatCallback{} }

// FollowerText returns the callback for a text that a follower sends.
func (a *WeChatAccount) FollowerText(mode WeChatMode, text string) WeChatCallback {
	return WeChatCallback{}
}

// URLCheck returns the request that tests a callback URL, whose reply must be echo.
func (a *WeChatAccount) URLCheck(echo string) WeChatCallback { return WeChatCallback{} }

// Send delivers the callback once, and returns the reply. A status other than 200, or no reply in five seconds, is an error.
func (c WeChatCallback) Send(ctx context.Context, url string) (reply string, err error) {
	return "", nil
}
