package content

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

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
func ParseLink(address string) (Link, error) {
	parsed, err := parseWeChatURL(address)
	if err != nil {
		return Link{}, fmt.Errorf("%w: %w", ErrLink, err)
	}
	link, err := classify(strings.TrimSuffix(parsed.Path, "/"), parsed.Query())
	if err != nil {
		return Link{}, fmt.Errorf("%w: %w", ErrLink, err)
	}
	return link, nil
}

const origin = "https://" + Host

var (
	shortPath   = regexp.MustCompile(`^/s/[\w-]{1,64}$`)
	albumNumber = regexp.MustCompile(`^\d{1,24}$`)
	ampersand   = regexp.MustCompile(`(?:&|\\x26|\\u0026)(?:amp;|#38;)*`)
)

// unescapeURL undoes the escapes, often several deep, that an address gathers in pages and scripts.
func unescapeURL(address string) string {
	return strings.ReplaceAll(ampersand.ReplaceAllString(strings.TrimSpace(address), "&"), `\/`, "/")
}

// parseWeChatURL never quotes the query in its errors, for it may hold a reader's session.
func parseWeChatURL(address string) (*url.URL, error) {
	if len(address) > maxURLSize {
		return nil, fmt.Errorf("it is longer than %d bytes", maxURLSize)
	}
	address, _, _ = strings.Cut(unescapeURL(address), "#")
	if strings.HasPrefix(strings.ToLower(address), Host) {
		address = "//" + address
	}
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Host == "" || parsed.User != nil || !isWeb(cmp.Or(parsed.Scheme, "https")):
		return nil, fmt.Errorf("it must begin with %s/", origin)
	case !strings.EqualFold(strings.TrimSuffix(parsed.Host, ":443"), Host):
		return nil, fmt.Errorf("its host is %.80q, and must be %s", parsed.Host, Host)
	}
	return parsed, nil
}

func classify(path string, query url.Values) (Link, error) {
	if shortPath.MatchString(path) {
		return Link{Kind: LinkShort, URL: origin + path, Key: path[1:]}, nil
	}
	biz, _ := canonicalBiz(query.Get("__biz"))
	switch {
	case path == "/mp/appmsgalbum":
		album := query.Get("album_id")
		if !albumNumber.MatchString(album) {
			return Link{}, errors.New("the album's link has no album_id")
		}
		address := origin + path + encodeQuery("__biz", biz, "action", "getalbum", "album_id", album)
		return Link{Kind: LinkAlbum, Biz: biz, AlbumID: album, URL: address, Key: "album/" + album}, nil
	case path == "/mp/wappoc_appmsgcaptcha" && query.Has("target_url"):
		// What the address bar shows while WeChat asks for verification.
		if target, err := parseWeChatURL(query.Get("target_url")); err == nil && target.Path != path {
			return classify(target.Path, target.Query())
		}
		return Link{}, errors.New("it leads to a verification page")
	case path != "/s" && path != "/mp/appmsg/show":
		return Link{}, fmt.Errorf("%.80q is not the path of one", cmp.Or(path, "/"))
	case query.Get("tempkey") != "":
		key := query.Get("tempkey")
		address := origin + "/s" + encodeQuery("__biz", biz, "tempkey", key, "chksm", query.Get("chksm"))
		return Link{Kind: LinkPreview, Biz: biz, URL: address, Key: "preview/" + key}, nil
	case query.Get("signature") != "" && !query.Has("mid"):
		signature := query.Get("signature")
		address := origin + "/s" + encodeQuery("src", query.Get("src"), "timestamp", query.Get("timestamp"),
			"ver", query.Get("ver"), "signature", signature, "new", query.Get("new"))
		return Link{Kind: LinkExpiring, URL: address, Key: "search/" + signature}, nil
	}
	either := func(name, old string) string { return cmp.Or(query.Get(name), query.Get(old)) }
	id, err := NewID(query.Get("__biz"), either("mid", "appmsgid"), either("idx", "itemidx"))
	if err != nil {
		return Link{}, err
	}
	address := longURL(id, either("sn", "sign"), query.Get("chksm"))
	return Link{Kind: LinkLong, ID: id, Biz: id.Biz, URL: address, Key: id.String()}, nil
}

func longURL(id ID, sn, chksm string) string {
	return origin + "/s" + encodeQuery("__biz", id.Biz, "mid", strconv.FormatInt(id.Mid, 10), "idx", strconv.Itoa(id.Idx), "sn", sn, "chksm", chksm)
}

// asWeChatWrites leaves alone the signs that WeChat does not escape in its own links.
var asWeChatWrites = strings.NewReplacer("%3D", "=", "%2A", "*", "+", "%2B")

// encodeQuery writes names and values in the given order, leaving out empty values.
func encodeQuery(pairs ...string) string {
	var fields []string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			fields = append(fields, pair[0]+"="+asWeChatWrites.Replace(url.QueryEscape(pair[1])))
		}
	}
	return "?" + strings.Join(fields, "&")
}
