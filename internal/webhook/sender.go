// Package webhook posts messages signed as Standard Webhooks. It makes one
// attempt and describes the outcome; retrying is for the caller.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	defaultTimeout = 30 * time.Second
	maxReply       = 1 << 20
	idleConns      = 64
)

// A Sender posts to one endpoint. It is safe for concurrent use.
type Sender struct {
	url     *url.URL
	key     key
	timeout time.Duration
	// transport is used without a Client, which would follow redirects and put the URL in its errors.
	transport *http.Transport
	redactor  redactor
}

// A Reply is a 2xx answer.
type Reply struct {
	Status int
	Header http.Header
	// Body is at most 1 MiB. Truncated says that there was more, or that it broke off.
	Body      []byte
	Truncated bool
}

// New returns a Sender for an http or https URL, whose userinfo is sent as
// basic authentication. The timeout covers one whole call; zero means 30 seconds.
//
// The secret is "whsec_" and the key in base64. As in the reference libraries,
// the prefix may be left out, so a secret that is valid base64 is always
// decoded. Any other text is itself the key, and receivers pass it to their
// library's raw constructor (NewWebhookRaw in Go). An empty secret is an error.
func New(endpoint, secret string, timeout time.Duration) (*Sender, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("url: must be a valid http:// or https:// address with a host")
	}
	if timeout < 0 {
		return nil, errors.New("timeout: must not be negative")
	}
	timeout = cmp.Or(timeout, defaultTimeout)
	k, err := parseSecret(secret)
	if err != nil {
		return nil, err
	}
	return &Sender{url: u, key: k, timeout: timeout, redactor: newRedactor(u, secret), transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: timeout}).DialContext,
		TLSHandshakeTimeout:    timeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    idleConns,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}}, nil
}

// Send posts body once, with a fresh timestamp and signature. The id must be
// the same in every attempt, since receivers recognize repeats by it.
// The header may be nil; Content-Type defaults to application/json.
//
// Any outcome but a 2xx answer is an [*Error], and so is a redirect, which is
// not followed. If ctx ends first, the error is ctx.Err().
func (s *Sender) Send(ctx context.Context, id string, body []byte, header http.Header) (Reply, error) {
	if id == "" {
		return Reply{}, errors.New("webhook id: must not be empty")
	}
	call, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	// Neither is set when the request is refused before a connection is sought.
	var sought, connected atomic.Bool
	call = httptrace.WithClientTrace(call, &httptrace.ClientTrace{
		GetConn: func(string) { sought.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := s.request(call, id, body, header)
	if err != nil {
		return Reply{}, err
	}

	response, err := s.transport.RoundTrip(request)
	if err != nil {
		if ctx.Err() != nil {
			return Reply{}, ctx.Err()
		}
		detail := s.redactor.excerpt(err.Error())
		if call.Err() != nil {
			detail = "timed out after " + s.timeout.String()
		}
		return Reply{}, &Error{Unreachable: sought.Load() && !connected.Load(), Detail: detail}
	}
	defer response.Body.Close()

	// The status decides the outcome: a body that breaks off must not cause a second delivery.
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if response.StatusCode/100 != 2 {
		return Reply{}, &Error{
			Status:     response.StatusCode,
			Detail:     s.redactor.excerpt(string(answer)),
			RetryAfter: retryAfter(response.Header, time.Now()),
		}
	}
	return Reply{
		Status:    response.StatusCode,
		Header:    response.Header,
		Body:      answer[:min(len(answer), maxReply)],
		Truncated: err != nil || len(answer) > maxReply,
	}, nil
}

func (s *Sender) request(ctx context.Context, id string, body []byte, header http.Header) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("build webhook request: " + s.redactor.excerpt(err.Error()))
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Pawl")
	if user := s.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, values := range header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", s.key.sign(id, timestamp, body))
	return request, nil
}

// Close releases the idle connections.
func (s *Sender) Close() { s.transport.CloseIdleConnections() }
