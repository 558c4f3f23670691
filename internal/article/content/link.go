package content

// Host is the only host that articles and albums have.
const Host = "mp.weixin.qq.com"

// LinkKind is the form of a [Link].
type LinkKind string

// The forms of link.
const (
	LinkLong     LinkKind = "long"     // permanent, and carries the ID
	LinkShort    LinkKind = "short"    // permanent; the ID is only in the page
	LinkExpiring LinkKind = "expiring" // from a search; the ID is only in the page
	LinkPreview  LinkKind = "preview"  // a draft's temporary preview, which is no published article
	LinkAlbum    LinkKind = "album"    // a list of articles
)

// Link is the address of an article or an album.
type Link struct {
	Kind    LinkKind
	ID      ID     // set for LinkLong alone
	Biz     string // the account, where the link names it
	AlbumID string // set for LinkAlbum alone
	// URL is the address to fetch: HTTPS, with what WeChat needs to open it
	// (sn, chksm), and without tracking or session parameters. It is no key.
	URL string
	// Key is the same for all links of one Kind to the same thing, and is
	// case-sensitive. For LinkLong it is ID.String().
	Key string
}

// Permanent reports whether the link opens its article for as long as that exists.
func (l Link) Permanent() bool { return l.Kind == LinkLong || l.Kind == LinkShort }

// ParseLink reads an address as people paste it and as WeChat writes it. Its errors wrap [ErrLink].
func ParseLink(address string) (Link, error) { return Link{}, ErrLink }
