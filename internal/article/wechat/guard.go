package wechat

import (
	"net"
	"net/url"
	"regexp"
	"strings"
	"syscall"

	"code.dny.dev/ssrf"
)

const (
	apiHost  = "api.weixin.qq.com"
	pageHost = "mp.weixin.qq.com"
)

// WeChat's hosts are trusted by name and certificate, whatever their address: some networks
// resolve them to a private gateway. The pattern is strict because a mere suffix would also
// match an address with a zone, such as [::1%.qpic.cn].
var isWeChat = regexp.MustCompile(`^((api|mp)\.weixin\.qq\.com|res\.wx\.qq\.com|wxapp\.tc\.qq\.com|y\.gtimg\.cn|` +
	`finder(mp)?\.video\.qq\.com|[a-z0-9-]+\.(qpic|qlogo)\.cn)$`).MatchString

// publicOnly checks each address as it is dialled, so a name cannot pass a check and then resolve elsewhere.
func publicOnly(dialer net.Dialer) net.Dialer {
	guard, next := ssrf.New(), dialer.Control
	dialer.Control = func(network, address string, conn syscall.RawConn) error {
		if err := guard.Safe(network, address, conn); err != nil || next == nil {
			return err
		}
		return next(network, address, conn)
	}
	return dialer
}

func parseHTTP(link string) (*url.URL, bool) {
	u, err := url.Parse(strings.TrimSpace(link))
	return u, err == nil && isHTTP(u)
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// admit returns the URL to request for a link, or refuses it.
func (p purpose) admit(link url.URL) (*url.URL, *Error) {
	host, port := strings.ToLower(link.Hostname()), link.Port()
	refusal := ""
	switch {
	case !isHTTP(&link):
		refusal = "only http and https links are fetched"
	case link.User != nil:
		refusal = "a link with a user name is not fetched"
	case port != "" && port != "80" && port != "443":
		refusal = "only ports 80 and 443 are used"
	case !p.anyHost && host != pageHost:
		refusal = "the link leads away from " + pageHost
	}
	if refusal != "" {
		return nil, failure(Permanent, KindForbidden, p.op, refusal)
	}
	if isWeChat(host) {
		link.Scheme, link.Host = "https", host
	}
	link.RawQuery = strings.ReplaceAll(link.RawQuery, " ", "%20")
	return &link, nil
}
