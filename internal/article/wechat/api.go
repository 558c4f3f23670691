// Package wechat speaks to WeChat.
package wechat

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"
)

var errUnbuilt = errors.New("not built yet")

// China is the zone of WeChat's days: statistics and quotas follow it.
var China = time.FixedZone("UTC+8", 8*60*60)

// FirstStatisticsDay is the first day that [Account.Day] can list.
var FirstStatisticsDay = time.Date(2025, time.November, 1, 0, 0, 0, 0, China)

// LatestStatisticsDay returns the start of the last day whose statistics should be ready at now: yesterday, from 08:00 in China.
func LatestStatisticsDay(now time.Time) time.Time { return now }

// The endpoints, as Error.Op and [Account.Quota] name them.
const (
	PathToken     = "/cgi-bin/stable_token"
	PathPublished = "/cgi-bin/freepublish/batchget"
	PathMessage   = "/cgi-bin/freepublish/getarticle"
	PathDay       = "/datacube/getarticletotaldetail"
	PathQuota     = "/cgi-bin/openapi/quota/get"
)

// PageSize is the most messages that one call of [Account.Published] gives.
const PageSize = 20

// Options configure a [Client]. The zero value speaks to WeChat directly.
type Options struct {
	// Via is the URL of a relay that gets every request to WeChat's hosts, with the real host in the Host header.
	Via string
	// Now replaces time.Now for the life of tokens and the end of waits.
	Now func() time.Time
}

// Client makes all requests. It is safe for concurrent use.
type Client struct{}

// New returns a client. It fails only on a bad Via.
func New(options Options) (*Client, error) { return &Client{}, nil }

// Close drops idle connections.
func (c *Client) Close() {}

// Page fetches a public page of mp.weixin.qq.com. The caller paces its calls, and reads the article's state from the HTML.
// The redirect to the verification page is an error of KindVerification. Keep chksm in link: without it WeChat always verifies.
func (c *Client) Page(ctx context.Context, link string) ([]byte, error) { return nil, errUnbuilt }

// Medium is an image or a sound.
type Medium struct {
	Data []byte
	Type string // sniffed from Data, such as "image/png"
	Ext  string // with its dot
}

// Media fetches an image or a sound from WeChat's hosts or any public address.
func (c *Client) Media(ctx context.Context, link string) (Medium, error) { return Medium{}, errUnbuilt }

// AlbumCursor is a place in an album, which may be stored. The empty one is the start.
type AlbumCursor string

// AlbumPage is a part of an album, in the album's own order.
type AlbumPage struct {
	Title    string // may be empty after the first page
	Articles []Listed
	Next     AlbumCursor // empty on the last page
}

// Listed is an article in a list that has no bodies.
type Listed struct {
	Mid   int64
	Idx   int
	Title string
	URL   string    // statistics may lack both this and Title
	Time  time.Time // from statistics, only the start of the day
}

// Album fetches one page of an album. It needs no credentials, and is paced like [Client.Page].
func (c *Client) Album(ctx context.Context, biz, albumID string, after AlbumCursor) (AlbumPage, error) {
	return AlbumPage{}, errUnbuilt
}

// Account calls the official API. It holds the token, so keep one for each account.
type Account struct{}

// Account returns the API of the account with these credentials.
func (c *Client) Account(appID, secret string) *Account { return &Account{} }

// Check asks WeChat for a token, which tests the credentials and the IP allow-list. It spends no list quota.
func (a *Account) Check(ctx context.Context) error { return errUnbuilt }

// Message is what was published at once: one or more articles.
type Message struct {
	ArticleID        string // names the whole message
	Created, Updated time.Time
	Articles         []Article
}

// Article is one of a message. Its identity is in URL, and not its position: a deleted one may lose its slot.
type Article struct {
	Title     string `json:"title"`
	Author    string `json:"author"`
	Digest    string `json:"digest"`
	Content   string `json:"content"`            // HTML, or plain text for a text post
	SourceURL string `json:"content_source_url"` // the target of "read the original"
	CoverURL  string `json:"thumb_url"`
	URL       string `json:"url"`
	Deleted   bool   `json:"is_deleted"`
}

// MessagePage is a part of the published list. Its order is not documented.
type MessagePage struct {
	Total    int // of messages
	Messages []Message
}

// Published lists up to [PageSize] quietly published messages from offset. Mass-sent ones are never listed.
// Without content, only Article.Content is left out. A new account may call it 100 times a day.
func (a *Account) Published(ctx context.Context, offset int, content bool) (MessagePage, error) {
	return MessagePage{}, errUnbuilt
}

// Message reads a quietly published message. A new account may call it 100 times a day.
func (a *Account) Message(ctx context.Context, articleID string) (Message, error) {
	return Message{}, errUnbuilt
}

// Day lists all that was published on the day, in China, that holds t, mass-sent or not.
// A day that is not ready is an error of KindNotReady.
func (a *Account) Day(ctx context.Context, t time.Time) ([]Listed, error) { return nil, errUnbuilt }

// Quota is an endpoint's allowance for today.
type Quota struct {
	Limit  int `json:"daily_limit"`
	Used   int `json:"used"`
	Remain int `json:"remain"`
}

// Quota reads the allowance of an endpoint, such as [PathPublished].
func (a *Account) Quota(ctx context.Context, path string) (Quota, error) { return Quota{}, errUnbuilt }

// The errors of callbacks.
var (
	// ErrSignature is returned for a request that WeChat did not sign.
	ErrSignature = errors.New("the callback's signature is wrong")
	// ErrBodyTooLarge is returned for a body over [MaxCallback].
	ErrBodyTooLarge = errors.New("the callback's body is over 256 KiB")
	// ErrUnreadable is returned for a body that cannot be received, decrypted or parsed.
	ErrUnreadable = errors.New("the callback's body is unreadable")
)

// MaxCallback is the limit in bytes on a callback's body, and on a reply to it.
const MaxCallback = 256 << 10

// CallbackOptions are an account's callback settings. Plain mode needs only Token.
type CallbackOptions struct {
	Token, AppID           string
	AESKey, PreviousAESKey string
}

// Callback checks and reads what WeChat sends to an account's callback URL, in any mode.
type Callback struct{}

// NewCallback fails on an empty token, a malformed key, or a key without an AppID.
func NewCallback(options CallbackOptions) (*Callback, error) { return &Callback{}, nil }

// CheckURL returns the answer to WeChat's GET, to be sent as text/plain with nosniff, or ErrSignature.
func (c *Callback) CheckURL(query url.Values) (echo string, err error) { return "", errUnbuilt }

// Delivery is a POST with a good signature.
type Delivery struct{}

// Receive reads a POST and checks its signature. Call it first: the time for [Forwarder.Forward] runs from here.
func (c *Callback) Receive(r *http.Request) (*Delivery, error) { return nil, errUnbuilt }

// The events that announce articles.
const (
	EventPublished = "PUBLISHJOBFINISH"
	EventMassSent  = "MASSSENDJOBFINISH"
)

// Event is a callback's message, reduced to what finds articles.
type Event struct {
	// Name is EventPublished, EventMassSent, another event's name, or empty for a follower's message.
	Name string
	// Authenticated is false in plain mode, where whoever has seen one signed URL can send any body.
	Authenticated bool
	// Account is the receiver's "gh_" name.
	Account string
	Time    time.Time
	// Key is the same for each repeat of a job-finished event, and 32 characters long. Other messages have none.
	Key string
	// ArticleID names a quietly published message for [Account.Message].
	ArticleID string
	// URLs are the articles on mp.weixin.qq.com. A failed job has none, and a successful mass send may have none.
	URLs []string
}

// Event decrypts and parses the body, or returns ErrUnreadable. An unreadable delivery can still be forwarded.
func (d *Delivery) Event() (Event, error) { return Event{}, errUnbuilt }

// Forwarder passes callbacks to the system that had the callback URL before.
type Forwarder struct{}

// NewForwarder fails if target is no http or https URL. It comes from the operator, so it may be private.
func NewForwarder(target string) (*Forwarder, error) { return &Forwarder{}, nil }

// Close drops idle connections.
func (f *Forwarder) Close() {}

// Reply is an answer to a callback.
type Reply struct {
	Status      int
	ContentType string
	Body        []byte
}

// Success returns the reply that tells WeChat that there is nothing to say.
func Success() Reply { return Reply{} }

// Send writes the reply.
func (r Reply) Send(w http.ResponseWriter) {}

// Forward sends the query and body unchanged, and returns the reply, whatever its status. It gives up 4.5 s after Receive.
// With an error it returns a 502 reply: sending that has WeChat deliver the message again.
func (f *Forwarder) Forward(ctx context.Context, d *Delivery) (Reply, error) {
	return Reply{}, errUnbuilt
}
