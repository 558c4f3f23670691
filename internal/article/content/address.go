package content

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// idPrefix keeps an article's ids apart from those of the page around it.
const idPrefix = "pawl_"

var (
	// What WeChat's own script adds to a picture's address. tp asks for another format.
	viewerParameters = set("tp wxfrom wx_lazy wx_co retryload")
	inlinePicture    = regexp.MustCompile(`^data:image/(?:png|jpe?g|gif|webp|avif);base64,[A-Za-z0-9+/=]+$`)
	// escapeAddress encodes all that could end an address in CSS or Markdown, or begin a template's tag.
	escapeAddress = strings.NewReplacer(" ", "%20", `"`, "%22", "'", "%27", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E",
		`\`, "%5C", "`", "%60", "{", "%7B", "|", "%7C", "}", "%7D", "\n", "", "\r", "", "\t", "", "\f", "")
)

func isWeb(scheme string) bool { return scheme == "http" || scheme == "https" }

func isWeChatMedia(host string) bool {
	return strings.HasSuffix(host, ".qpic.cn") || strings.HasSuffix(host, ".qlogo.cn") || host == "res.wx.qq.com"
}

// resolve parses an address against base, which may be nil. It returns nil for one that is malformed.
func resolve(base *url.URL, address string) *url.URL {
	if len(address) > maxURLSize {
		return nil
	}
	parsed, err := url.Parse(escapeAddress.Replace(strings.TrimSpace(address)))
	if err != nil {
		return nil
	}
	if base != nil {
		parsed = base.ResolveReference(parsed)
	} else if parsed.Scheme == "" && parsed.Host != "" {
		parsed.Scheme = "https"
	}
	// The zone of an IPv6 address is written back unescaped, brackets and quotes included.
	if isWeb(parsed.Scheme) && parsed.Host == "" || strings.Contains(parsed.Host, "%") {
		return nil
	}
	return parsed
}

func (c *cleaner) resolve(address string) *url.URL {
	parsed := resolve(c.base, address)
	if parsed != nil {
		c.addresses += len(parsed.Host) + len(parsed.Path) + len(parsed.RawQuery)
	}
	return parsed
}

// webURL returns address if it is absolute HTTP or HTTPS, or else "".
func webURL(address string) string {
	if parsed := resolve(nil, address); parsed != nil && isWeb(parsed.Scheme) {
		return parsed.String()
	}
	return ""
}

// MediaURL returns a medium's address as [Body.Media] lists it, or "" if it is not absolute HTTP or HTTPS.
func MediaURL(address string) string { return mediaURL(resolve(nil, address)) }

func mediaURL(parsed *url.URL) string {
	if parsed == nil || !isWeb(parsed.Scheme) {
		return ""
	}
	parsed.Fragment = ""
	if isWeChatMedia(parsed.Host) {
		parsed.Scheme = "https"
		fields := slices.DeleteFunc(strings.Split(unescapeURL(parsed.RawQuery), "&"), func(field string) bool {
			name, _, _ := strings.Cut(field, "=")
			return name == "" || viewerParameters[name]
		})
		parsed.RawQuery, parsed.ForceQuery = strings.Join(fields, "&"), false
	}
	return parsed.String()
}

// medium lists a medium, and returns the address to load it from, or "" if there is none.
func (c *cleaner) medium(address string, kind MediumKind) string {
	if address == "" {
		return ""
	}
	if strings.HasPrefix(address, "data:") {
		if address = strings.Join(strings.Fields(address), ""); kind == Image && inlinePicture.MatchString(address) {
			return address
		}
		return ""
	}
	medium := Medium{mediaURL(c.resolve(address)), kind}
	key := cmp.Or(medium.URL, address)
	source, known := c.sources[key]
	switch {
	case known:
		return source
	case medium.URL == "":
		c.unresolved = append(c.unresolved, shorten(oneLine(address), 200))
	case c.to.Media == nil:
		c.media, source = append(c.media, medium), medium.URL
	default:
		source = escapeAddress.Replace(c.to.Media(medium))
	}
	c.sources[key] = source
	return source
}

// href returns where a link may lead, or "".
func (c *cleaner) href(address string) string {
	if anchor, local := strings.CutPrefix(address, "#"); local {
		if id := localID(anchor); id != "" {
			return "#" + id
		}
		return ""
	}
	parsed := c.resolve(address)
	if address == "" || parsed == nil || !isWeb(parsed.Scheme) && !slices.Contains([]string{"", "mailto", "tel"}, parsed.Scheme) {
		return ""
	}
	return parsed.String()
}

var idPattern = regexp.MustCompile(`^[\pL\pN_:.-]{1,100}$`)

func localID(id string) string {
	if !idPattern.MatchString(id) {
		return ""
	}
	return idPrefix + strings.TrimPrefix(id, idPrefix)
}
