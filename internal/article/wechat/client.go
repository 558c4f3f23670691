package wechat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"code.dny.dev/ssrf"
)

// Options configure a [Client]. The zero value speaks to WeChat directly.
type Options struct {
	// Via is the URL of a relay that gets every request to WeChat's hosts, with the real host in the Host header.
	Via string
	// Now replaces time.Now for the life of tokens and the end of waits.
	Now func() time.Time
}

// Client makes all requests. It is safe for concurrent use.
type Client struct {
	via             *url.URL
	now             func() time.Time
	trusted, public *http.Transport
}

// New returns a client. It fails only on a bad Via.
func New(options Options) (*Client, error) { return newClient(options, net.Dialer{}) }

func newClient(options Options, dialer net.Dialer) (*Client, error) {
	c := &Client{now: options.Now, trusted: newTransport(dialer), public: newTransport(publicOnly(dialer))}
	if c.now == nil {
		c.now = time.Now
	}
	if options.Via != "" {
		var ok bool
		if c.via, ok = parseHTTP(options.Via); !ok || c.via.RawQuery != "" {
			return nil, errors.New("via must be an http or https URL with no query")
		}
	}
	return c, nil
}

// newTransport returns a transport that uses no proxy. Transports are called directly, because an
// http.Client would quote the URL, token and all, in its errors, and add a Referer to redirects.
func newTransport(dialer net.Dialer) *http.Transport {
	dialer.Timeout = 10 * time.Second
	return &http.Transport{
		DialContext:            dialer.DialContext,
		TLSHandshakeTimeout:    10 * time.Second,
		IdleConnTimeout:        30 * time.Second,
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    16,
		MaxResponseHeaderBytes: 256 << 10,
	}
}

// Close drops idle connections.
func (c *Client) Close() {
	c.trusted.CloseIdleConnections()
	c.public.CloseIdleConnections()
}

// A purpose is a sort of request, with its limits.
type purpose struct {
	op      string
	size    int64 // of the reply, after inflating
	timeout time.Duration
	anyHost bool // public addresses are allowed too
}

// A response has been read in full.
type response struct {
	status int
	header http.Header
	body   []byte
}

// exchange sends one request whose URL has passed the guard, and follows no redirect.
func (c *Client) exchange(p purpose, request *http.Request) (response, *Error) {
	transport := c.public
	if host := request.URL.Host; isWeChat(host) {
		transport = c.trusted
		if c.via != nil {
			request = c.relayed(request)
		}
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return response{}, networkError(request.Context(), p, err)
	}
	defer reply.Body.Close()
	body, err := readLimited(reply.Body, reply.ContentLength, p.size)
	switch {
	case errors.Is(err, errOverLimit):
		return response{}, failure(Permanent, KindTooLarge, p.op, fmt.Sprintf("the reply is over the limit of %d MiB", p.size>>20))
	case err != nil:
		return response{}, networkError(request.Context(), p, err)
	}
	return response{reply.StatusCode, reply.Header, body}, nil
}

func (c *Client) relayed(request *http.Request) *http.Request {
	relayed := request.Clone(request.Context())
	relayed.Host = request.URL.Host
	u := relayed.URL
	u.RawPath = strings.TrimSuffix(c.via.EscapedPath(), "/") + u.EscapedPath()
	u.Scheme, u.Host, u.Path = c.via.Scheme, c.via.Host, strings.TrimSuffix(c.via.Path, "/")+u.Path
	authorize(relayed, c.via.User)
	return relayed
}

func authorize(request *http.Request, user *url.Userinfo) {
	if user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
}

var errOverLimit = errors.New("the body is too large")

// readLimited reads a body of the announced length, which is negative if unknown.
func readLimited(body io.Reader, length, limit int64) ([]byte, error) {
	if length > limit {
		return nil, errOverLimit
	}
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, errOverLimit
	}
	return data, err
}

// networkError keeps only the text of err, which the API's caller can then clear of secrets.
func networkError(ctx context.Context, p purpose, err error) *Error {
	if errors.Is(err, ssrf.ErrProhibitedIP) {
		return failure(Permanent, KindForbidden, p.op, "the link leads to an address that is not public")
	}
	e := failure(Passing, KindNetwork, p.op, err.Error())
	if e.cause = ctx.Err(); errors.Is(e.cause, context.DeadlineExceeded) {
		e.Detail = "no complete reply came in time"
	}
	return e
}

// statusError is for a reply whose body explains nothing.
func (c *Client) statusError(op string, reply response) *Error {
	e := failure(Passing, KindReply, op, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", reply.status, http.StatusText(reply.status))))
	e.Status = reply.status
	if reply.status != http.StatusTooManyRequests {
		return e
	}
	e.Class, e.Kind = Later, KindRateLimit
	seconds, err := strconv.Atoi(reply.header.Get("Retry-After"))
	if err != nil || seconds < 1 {
		seconds = 60
	}
	return e.waiting(c.now(), time.Duration(min(seconds, 3600))*time.Second)
}
