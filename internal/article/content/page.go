package content

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// State is what a public page says of its article.
type State string

// The states of a page.
const (
	Live           State = "live"
	Deleted        State = "deleted"         // by its author
	Removed        State = "removed"         // by WeChat
	Unavailable    State = "unavailable"     // for now, or for a reason that is not known
	Verification   State = "verification"    // WeChat wants a person: try later
	AccountBlocked State = "account_blocked" // the account is blocked or closed
	AccountMoved   State = "account_moved"   // the account has moved to another
	BadLink        State = "bad_link"        // WeChat does not accept the link
	ExpiredLink    State = "expired_link"    // a temporary link has run out
)

// Gone reports whether the article is certainly gone, and so should be withdrawn.
func (s State) Gone() bool { return s == Deleted || s == Removed }

// Basic returns Live, Deleted, Removed or Verification as they are, and Unavailable for every other state.
func (s State) Basic() State {
	if s == Live || s == Verification || s.Gone() {
		return s
	}
	return Unavailable
}

// Kind is the layout of an article.
type Kind string

// The kinds of article.
const (
	KindArticle Kind = "article"
	KindRepost  Kind = "repost"
	KindPicture Kind = "picture"
	KindText    Kind = "text"
	KindOther   Kind = "other" // video, audio and the rest: their text, their cover and a link
)

// Page is a public page. Unless State is Live, only State and Notice are set.
// Its strings are plain text, but for Body.HTML.
type Page struct {
	State  State
	Notice string // WeChat's own words for a state other than Live

	ID          ID // zero only in a copy that was saved without its scripts
	Kind        Kind
	Title       string // one line; made from the text of a post that has none
	Author      string // may be empty
	Account     string // the account's name
	AccountID   string // "gh_..." (other forms on old accounts), as in a callback's ToUserName
	Summary     string
	Cover       string // an address that is also in Body.Media, or empty
	PublishedAt time.Time
	URL         string   // the permanent link that the page gives for itself, as Link.URL, or empty
	SourceURL   string   // the target of "read the original", or empty
	AlbumIDs    []string // the albums that the page names
	Paid        bool     // Body is only the free part
	Body        Body
}

// ReadPage reads a page as WeChat serves it or as a browser saves it. A notice,
// such as that of a deletion, is a Page and no error. The errors wrap
// [ErrUnknownPage] or [ErrTooLarge].
func ReadPage(data []byte) (*Page, error) {
	if len(data) > MaxPageSize {
		return nil, fmt.Errorf("%w: the page is over %d MiB", ErrTooLarge, MaxPageSize>>20)
	}
	doc, err := outline(data)
	if err != nil {
		return nil, err
	}
	if doc.bodyTag == "" && doc.byID("js_article") == nil {
		if page := doc.notice(); page != nil {
			return page, nil
		}
		// A post that fills the screen has neither element.
		if !doc.data.has("content_noencode") && (doc.field("item_show_type", "item_show_type") == "" || doc.describe().ID.IsZero()) {
			return nil, fmt.Errorf("%w: it has neither an article nor a notice", ErrUnknownPage)
		}
	}
	page := doc.describe()
	if err := doc.fill(page); err != nil {
		return nil, err
	}
	return page, nil
}

// describe reads all but the body.
func (d *document) describe() *Page {
	page := &Page{
		State:       Live,
		Title:       cmp.Or(unescape(d.field("title", "msg_title")), d.meta("og:title"), textOf(d.byID("activity-name"))),
		Author:      oneLine(cmp.Or(unescape(d.field("author", "author")), d.meta("author"), d.oldByline())),
		Account:     oneLine(cmp.Or(unescape(d.field("nick_name", "nickname", "nick_name")), textOf(d.byID("js_name")))),
		AccountID:   d.field("user_name", "user_name"),
		Summary:     oneLine(inlineTag.ReplaceAllString(unescape(d.field("desc", "msg_desc")), "")),
		Cover:       MediaURL(unescapeURL(cmp.Or(d.field("cdn_url", "msg_cdn_url"), d.meta("og:image")))),
		SourceURL:   webURL(unescapeURL(d.field("source_url", "msg_source_url"))),
		PublishedAt: d.publishedAt(),
		AlbumIDs:    d.albums(),
		Paid:        d.field("is_pay_subscribe", "is_pay_subscribe") == "1" && d.data.get("user_info", "is_paid").text != "1",
	}
	own, _ := ParseLink(cmp.Or(d.field("link", "msg_link"), d.meta("og:url")))
	id, _ := NewID(d.field("bizuin", "biz", "appuin"), d.field("mid", "mid", "appmsgid"), d.field("idx", "idx", "itemidx"))
	page.ID = cmp.Or(id, own.ID)
	if own.Permanent() {
		page.URL = own.URL
	}
	return page
}

var chinaTime = time.FixedZone("", 8*60*60)

func (d *document) publishedAt() time.Time {
	unix := cmp.Or(d.field("ori_create_time", "ct", "oriCreateTime", "create_time"), d.data.get("create_timestamp").text)
	if seconds, err := strconv.ParseUint(unix, 10, 33); err == nil && seconds > 0 {
		return time.Unix(int64(seconds), 0).UTC()
	}
	shown := cmp.Or(d.data.get("create_time").text, textOf(d.byID("publish_time")), textOf(d.byID("post-date")))
	for _, layout := range []string{"2006-01-02 15:04", "2006年1月2日 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, shown, chinaTime); err == nil {
			return at.UTC()
		}
	}
	return time.Time{}
}

func (d *document) albums() []string {
	named := []value{d.data.get("appmsgalbuminfo", "album_id")}
	for _, tag := range d.data.get("public_tag_info", "tags").items {
		named = append(named, tag.get("album_id"))
	}
	if d.data.fields == nil {
		for _, album := range d.variable("album_info_list").items {
			named = append(named, album.get("albumId"), album.get("id"))
		}
	}
	var ids []string
	for _, id := range named[:min(len(named), 100)] {
		if albumNumber.MatchString(id.text) && id.text != "0" && !slices.Contains(ids, id.text) {
			ids = append(ids, id.text)
		}
	}
	return ids
}

// oldByline finds the author in the layout of 2018, where it follows the date.
func (d *document) oldByline() string {
	date := d.byID("post-date")
	if date == nil {
		return textOf(d.byID("js_author_name"))
	}
	for n := date.NextSibling; n != nil; n = n.NextSibling {
		if n.Data == "em" && strings.Contains(attr(n, "class"), "rich_media_meta_text") {
			return textOf(n)
		}
	}
	return ""
}
