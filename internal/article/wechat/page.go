package wechat

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	// WeChat shows its verification page to anything that does not name itself as a browser.
	userAgent = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"

	maxRedirects     = 5
	verificationPath = "/mp/wappoc_appmsgcaptcha"
	verificationMark = "secitptpage/verify"
	verificationWait = 10 * time.Minute
)

var forPage = purpose{op: "page", size: 16 << 20, timeout: time.Minute}

// Page fetches a public page of mp.weixin.qq.com. The caller paces its calls, and reads the
// article's state from the HTML. The redirect to the verification page is an error of
// KindVerification. Keep chksm in link: without it WeChat always verifies.
func (c *Client) Page(ctx context.Context, link string) ([]byte, error) {
	reply, err := c.get(ctx, forPage, link)
	if err != nil {
		return nil, err
	}
	switch {
	case reply.status == http.StatusOK, isNotice(reply):
		return reply.body, nil
	case bytes.Contains(reply.body, []byte(verificationMark)):
		return nil, c.verification(forPage)
	}
	return nil, c.statusError(forPage.op, reply)
}

// isNotice spots WeChat's own page about an article that is gone, whose status is not documented.
func isNotice(reply response) bool {
	gone := []int{http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusUnavailableForLegalReasons}
	return slices.Contains(gone, reply.status) &&
		(bytes.Contains(reply.body, []byte("weui-msg__title")) || bytes.Contains(reply.body, []byte("mesg-block")))
}

func (c *Client) verification(p purpose) *Error {
	return failure(Later, KindVerification, p.op, "WeChat asks for a human verification; this usually passes with time").
		waiting(c.now(), verificationWait)
}

// get fetches a link as a browser with no cookies and no Referer would, guarding each hop.
func (c *Client) get(ctx context.Context, p purpose, link string) (response, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	next, ok := parseHTTP(link)
	if !ok {
		return response{}, failure(Permanent, KindForbidden, p.op, "the link is no http or https URL")
	}
	if isVerification(next) {
		return response{}, failure(Permanent, KindBadRequest, p.op, "the link is to WeChat's verification page, not to an article")
	}
	for range maxRedirects + 1 {
		target, e := p.admit(*next)
		if e != nil {
			return response{}, e
		}
		request := &http.Request{Method: http.MethodGet, URL: target, Header: http.Header{"User-Agent": {userAgent}, "Accept": {"*/*"}}}
		reply, e := c.exchange(p, request.WithContext(ctx))
		if e != nil {
			return response{}, e
		}
		location := reply.header.Get("Location")
		if reply.status/100 != 3 || location == "" {
			return reply, nil
		}
		var err error
		if next, err = target.Parse(location); err != nil {
			return response{}, failure(Passing, KindReply, p.op, "a redirect names no valid URL")
		}
		if isVerification(next) && isWeChat(target.Host) {
			return response{}, c.verification(p)
		}
	}
	return response{}, failure(Passing, KindReply, p.op, "too many redirects")
}

func isVerification(u *url.URL) bool { return u.Path == verificationPath }
