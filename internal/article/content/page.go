package content

import "time"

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

	ID          ID
	Kind        Kind
	Title       string // one line; made from the text of a post that has none
	Author      string // may be empty
	Account     string // the account's name
	AccountID   string // "gh_...", as in a callback's ToUserName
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
func ReadPage(data []byte) (*Page, error) { return nil, ErrUnknownPage }
